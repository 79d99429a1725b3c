//! Draws a call's arguments at random, for data that has too many values to try them all. The arguments of one call
//! tend to belong together: an order, one of its items, and another item of that item's product.

use std::collections::BTreeMap;

use fastrand::Rng;
use runthrough_results::Json;
use serde_json::{Map, Value};

use crate::arguments::{list, types};
use crate::atlas::{Atlas, Name};
use crate::edges;
use crate::values::{is_named_as_prose, words};
use crate::walk::index_below;

const MOST_DEPTH: usize = 5;
const OF_ANY_THING: [&str; 5] = ["id", "code", "number", "name", "key"];

/// What the calls on the way to a position were given, wrote and returned, each under its name in words. An id
/// that stood in a sentence has none.
pub type Lately = Vec<(String, Value)>;

/// For one tool.
pub struct Drawer {
    schema: Value,
    literals: Vec<Value>,
    extra: BTreeMap<String, Vec<Value>>,
    clocks: Vec<String>,
    /// Calls that a scenario makes or that worked. A draw often changes one argument of one of them.
    pub known: Vec<Value>,
    /// By the name of an argument.
    arguments: BTreeMap<String, Argument>,
}

#[derive(Default)]
struct Argument {
    /// How well each of the atlas's names fits.
    fits: Vec<Fit>,
    /// The values that need no data, by the schema's type.
    edges: BTreeMap<String, Vec<Value>>,
}

/// From the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Name,
    /// It has one of the name's words.
    Word,
    /// It is an id of something, and so is the argument.
    Key,
    None,
}

/// One call in the making.
struct Draw<'d> {
    atlas: &'d Atlas,
    lately: &'d Lately,
    rng: &'d mut Rng,
    /// The places of the values that were chosen so far.
    anchors: Vec<usize>,
    /// Those of the items of the latest list, which the next list may follow item by item.
    items: Vec<Option<usize>>,
    /// The place that the next value should be near.
    focus: Option<usize>,
}

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> Option<&'a T> {
    items.get(index_below(rng, items.len().max(1)))
}

fn fit(argument: &str, name: &str, is_key: bool) -> Fit {
    let own: Vec<&str> = argument.split(' ').collect();
    let theirs: Vec<&str> = name.split(' ').collect();
    let is_an_id = own.last().is_some_and(|last| OF_ANY_THING.contains(last));
    let thing = &own[..own.len() - usize::from(is_an_id)];
    // `new item id` takes an `item id`, and `order id` a key of `orders`.
    let ends_alike = |own: &[&str]| {
        let shortest = if own.last().is_some_and(|last| OF_ANY_THING.contains(last)) { 2.min(own.len()) } else { 1 };
        (shortest..=own.len()).any(|length| theirs.ends_with(&own[own.len() - length..]))
    };
    if ends_alike(&own) || is_key && !thing.is_empty() && ends_alike(thing) {
        Fit::Name
    } else if thing.iter().any(|word| theirs.contains(word)) {
        Fit::Word
    } else if is_an_id && (is_key || theirs.last() == own.last()) {
        Fit::Key
    } else {
        Fit::None
    }
}

impl Drawer {
    /// `literals` are those of the tool's code and of the rules, and `extra` is the pack's `explore.values`.
    pub fn new(schema: Value, literals: Vec<Value>, extra: BTreeMap<String, Vec<Value>>, clocks: Vec<String>) -> Self {
        Self { schema, literals, extra, clocks, known: Vec::new(), arguments: BTreeMap::new() }
    }

    pub fn takes_arguments(&self) -> bool {
        self.schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
    }

    /// The arguments may not fit the schema in full.
    pub fn draw(&mut self, atlas: &Atlas, lately: &Lately, rng: &mut Rng) -> Value {
        let base = pick(rng, &self.known).filter(|_| rng.u8(..4) == 0).and_then(Value::as_object).cloned();
        let mut draw = Draw { atlas, lately, rng, anchors: Vec::new(), items: Vec::new(), focus: None };
        let schema = self.schema.take();
        let drawn = self.object(&schema, &schema, base, &mut draw, 0);
        self.schema = schema;
        drawn
    }

    /// With a `base`, only one of its properties is drawn anew.
    fn object(
        &mut self,
        root: &Value,
        schema: &Value,
        base: Option<Map<String, Value>>,
        draw: &mut Draw<'_>,
        depth: usize,
    ) -> Value {
        // `required` is in the order of the function's parameters, in which the first tends to lead to the others.
        let required: Vec<&str> = list(&schema["required"]).iter().filter_map(Value::as_str).collect();
        let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let names: Vec<&str> =
            required.iter().copied().chain(declared.filter(|name| !required.contains(name))).collect();
        let (changed, mut object) = (pick(draw.rng, &names).copied(), Map::new());
        for name in names {
            if let Some(base) = base.as_ref().filter(|_| changed != Some(name)) {
                object.extend(base.get(name).map(|value| (name.to_owned(), value.clone())));
                base.get(name).into_iter().for_each(|value| draw.anchor_at(value));
            } else if required.contains(&name) || draw.rng.u8(..3) > 0 {
                object.insert(name.to_owned(), self.value(root, name, &schema["properties"][name], draw, depth + 1));
            }
        }
        object.into()
    }

    fn value(&mut self, root: &Value, name: &str, schema: &Value, draw: &mut Draw<'_>, depth: usize) -> Value {
        if depth > MOST_DEPTH {
            return Value::Null;
        }
        if let Some(given) = self.extra.get(name).filter(|_| schema["type"] != "array" && draw.rng.u8(..3) == 0) {
            return pick(draw.rng, given).cloned().unwrap_or_default();
        }
        if let Some(target) = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?)) {
            return self.value(root, name, target, draw, depth + 1);
        }
        if let Some(listed) = schema.get("const").or_else(|| pick(draw.rng, list(&schema["enum"]))) {
            return listed.clone();
        }
        let options: Vec<&Value> = ["anyOf", "oneOf", "allOf"].iter().flat_map(|key| list(&schema[key])).collect();
        // Of two draws the one that is not null is taken, as a null tells less.
        let twice = [pick(draw.rng, &options).copied(), pick(draw.rng, &options).copied()];
        if let Some(option) = twice.into_iter().flatten().min_by_key(|option| option["type"] == "null") {
            return self.value(root, name, option, draw, depth);
        }
        match pick(draw.rng, &Vec::from_iter(types(schema, &[]))).copied().unwrap_or("string") {
            "null" => Value::Null,
            "boolean" => draw.rng.bool().into(),
            "object" => self.object(root, schema, None, draw, depth),
            "array" => self.list(root, name, schema, draw, depth),
            kind => self.scalar(name, kind, schema, draw),
        }
    }

    fn list(&mut self, root: &Value, name: &str, schema: &Value, draw: &mut Draw<'_>, depth: usize) -> Value {
        let followed = Some(std::mem::take(&mut draw.items)).filter(|items| !items.is_empty() && draw.rng.u8(..8) > 0);
        let usual = *pick(draw.rng, &[1, 1, 1, 1, 2, 2, 2, 2, 3, 0]).unwrap_or(&1);
        let length =
            followed.as_ref().map_or(usual, Vec::len).max(schema["minItems"].as_u64().unwrap_or(0).min(16) as usize);
        let (anchors, mut items, mut places) = (draw.anchors.len(), Vec::new(), Vec::new());
        for index in 0..length {
            draw.focus = followed.as_ref().and_then(|items| *items.get(index)?);
            items.push(self.value(root, name, &schema["items"], draw, depth + 1));
            places.push(draw.anchors.drain(anchors..).next());
        }
        draw.anchors.extend(places.first().copied().flatten());
        (draw.items, draw.focus) = (places, None);
        items.into()
    }

    fn scalar(&mut self, name: &str, kind: &str, schema: &Value, draw: &mut Draw<'_>) -> Value {
        let (own_words, is_text) = (words(name), kind == "string");
        let argument = self.arguments.entry(name.to_owned()).or_default();
        let new_names = draw.atlas.names[argument.fits.len()..].iter();
        argument.fits.extend(new_names.map(|Name { words, is_key, .. }| fit(&own_words, words, *is_key)));
        let edges = argument.edges.entry(kind.to_owned()).or_insert_with(|| match is_text {
            true => texts_for(name, schema, &self.literals, &self.clocks),
            false => numbers_for(schema, kind == "integer", &self.literals),
        });
        let usable = |value: &Json| match value {
            Json::Text(_) => is_text,
            _ => !is_text && edges::allows_number(schema, &value.to_value(), kind == "integer"),
        };
        let has_fitting = argument.fits.contains(&Fit::Name) && !is_named_as_prose(name);
        let from_data = draw.rng.u8(..10) < if has_fitting && is_text { 9 } else { 5 };
        let worst = if has_fitting && draw.rng.u8(..6) > 0 { Fit::Name } else { Fit::Key };
        let found = from_data.then(|| {
            let recent = draw.recent(&own_words, &usable);
            recent
                .or_else(|| draw.near(&argument.fits, worst, &usable))
                .or_else(|| draw.anywhere(&argument.fits, &usable))
        });
        match found.flatten() {
            Some(number) if !is_text && draw.rng.u8(..3) == 0 => {
                pick(draw.rng, &edges::neighbours(&number)).cloned().unwrap_or(number)
            }
            Some(value) => value,
            None => {
                // The earlier ones are the likelier to work.
                let index = index_below(draw.rng, edges.len().max(1));
                let index = if draw.rng.u8(..3) == 0 { index_below(draw.rng, index + 1) } else { index };
                edges.get(index).cloned().unwrap_or_default()
            }
        }
    }
}

fn texts_for(name: &str, schema: &Value, literals: &[Value], clocks: &[String]) -> Vec<Value> {
    // A description often gives the form, as in "such as '#W0000000'".
    let description = schema["description"].as_str().unwrap_or_default();
    let quoted = ['\'', '"', '`'].into_iter().flat_map(|mark| description.split(mark).skip(1).step_by(2));
    let told = quoted.filter(|text| text.len() <= 40).map(Value::from).chain(list(&schema["examples"]).iter().cloned());
    let dates = edges::dates(name, schema, &[], clocks, literals);
    let all = dates.into_iter().chain(told).chain(literals.iter().cloned()).chain(schema.get("default").cloned());
    all.chain(edges::unknown_texts(schema))
        .chain(edges::extreme_texts(schema))
        .filter(edges::text_test(schema))
        .collect()
}

fn numbers_for(schema: &Value, is_whole: bool, literals: &[Value]) -> Vec<Value> {
    let all = edges::numbers(schema).into_iter().chain([2.into()]).chain(literals.iter().flat_map(edges::neighbours));
    all.filter(|value| edges::allows_number(schema, value, is_whole)).collect()
}

impl Draw<'_> {
    fn anchor_at(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.anchors.extend(self.atlas.place_of(text, self.rng)),
            Value::Array(items) => {
                self.items = items.iter().map(|item| self.atlas.place_of(item.as_str()?, self.rng)).collect();
            }
            _ => {}
        }
    }

    fn take(&mut self, place: usize) -> Value {
        self.anchors.push(place);
        self.atlas.values[place].value.to_value()
    }

    /// One that the way here has dealt with, as faults come from doing two things to one record.
    fn recent(&mut self, argument: &str, usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let is_first = self.anchors.is_empty();
        if self.lately.is_empty() || self.rng.u8(..10) >= if is_first { 7 } else { 2 } {
            return None;
        }
        let fitting = self.lately.iter().filter(|(name, value)| {
            (name.is_empty() || fit(argument, name, false) == Fit::Name) && usable(&value.into())
        });
        let value = pick(self.rng, &Vec::from_iter(fitting)).map(|(_, value)| value.clone());
        match &value {
            Some(value) => self.anchor_at(value),
            // It may still be in the same record as one of them.
            None => self.anchor_at(&self.lately[0].1),
        }
        value
    }

    /// One from the record of a value that is chosen, or from a record to which that links.
    fn near(&mut self, fits: &[Fit], worst: Fit, usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let atlas = self.atlas;
        for _ in 0..12 {
            let anchor = self.focus.or_else(|| pick(self.rng, &self.anchors).copied())?;
            let mut among = atlas.around(anchor, usize::from(self.rng.u8(..4) == 0));
            for _ in 0..*pick(self.rng, &[0, 0, 0, 1, 1, 2])? {
                let Some(link) = pick(self.rng, &atlas.links(among.clone())).copied() else { break };
                among = atlas.around(link, usize::from(self.rng.u8(..4) == 0));
            }
            // A key counts too, as the ids of `variants` may be what `new_item_id` takes.
            let is_wanted = |place: &usize| {
                let (own, chosen) = (&atlas.values[*place], &atlas.values[anchor].value);
                let is_alike = fits[own.name] == Fit::Key
                    && atlas.values[among.clone()].iter().any(|other| other.value == *chosen);
                let is_sibling = is_alike && fits[atlas.values[anchor].name] == Fit::Name;
                (fits[own.name] <= worst || is_sibling) && own.value != *chosen && usable(&own.value)
            };
            if let Some(place) = pick(self.rng, &Vec::from_iter(among.clone().filter(is_wanted))).copied() {
                return (self.rng.u8(..12) > 0).then(|| self.take(place));
            }
        }
        None
    }

    fn anywhere(&mut self, fits: &[Fit], usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let atlas = self.atlas;
        let is_of_its_type = |name: &Name| name.values.iter().take(4).any(|place| usable(&atlas.values[*place].value));
        let names: Vec<_> = atlas.names.iter().zip(fits).filter(|(name, _)| is_of_its_type(name)).collect();
        let best = names.iter().map(|(_, fit)| **fit).min()?;
        let worst = if self.rng.u8(..8) < if best == Fit::Name { 1 } else { 3 } { Fit::None } else { best };
        let (name, _) = *pick(self.rng, &Vec::from_iter(names.into_iter().filter(|(_, fit)| **fit <= worst)))?;
        let value = &atlas.values[*pick(self.rng, &name.values)?].value;
        let place = value.as_str().and_then(|text| atlas.place_of(text, self.rng));
        self.anchors.extend(place);
        usable(value).then(|| value.to_value())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_follow_the_links_between_records() {
        let (mut orders, mut products) = (Map::new(), Map::new());
        for number in 0..500 {
            let variants = json!({format!("{number}01"): {"price": 5}, format!("{number}02"): {"price": 7}});
            products.insert(format!("P{number}"), json!({"variants": variants}));
            let items = json!([{"item_id": format!("{number}01"), "product_id": format!("P{number}")}]);
            orders.insert(format!("W{number}"), json!({"items": items}));
        }
        let mut atlas = Atlas::default();
        atlas.add("", &Json::from(&json!({"orders": orders, "products": products})));
        let text = json!({"type": "string"});
        let schema = json!({
            "properties": {"order_id": text, "item_id": text, "new_item_id": text},
            "required": ["order_id", "item_id", "new_item_id"],
        });
        let (mut drawer, mut rng) = (Drawer::new(schema, Vec::new(), BTreeMap::new(), Vec::new()), Rng::with_seed(1));
        let belongs_together = |call: &Value| {
            let number = call["order_id"].as_str().unwrap().trim_start_matches('W');
            call["item_id"] == format!("{number}01") && call["new_item_id"] == format!("{number}02")
        };
        let fitting = (0..300).map(|_| drawer.draw(&atlas, &Vec::new(), &mut rng)).filter(belongs_together).count();
        // By chance alone it would be one in a million.
        assert!(fitting >= 15, "only {fitting} of 300");
    }
}
