//! Draws a call's arguments at random, for data that has too many values to try them all. The arguments of one call
//! tend to belong together: an order, one of its items, and another item of that item's product.

mod earlier;
mod from_data;

use std::collections::BTreeMap;

use fastrand::Rng;
use runthrough_results::Json;
use serde_json::{Map, Value};

use self::earlier::{Base, Earlier, Part};
use self::from_data::{Draw, Fit, fit};
use crate::arguments::{list, types};
use crate::atlas::{Atlas, Name};
use crate::edges;
use crate::values::{is_named_as_prose, words};
use crate::walk::index_below;

const MOST_DEPTH: usize = 5;

/// What the calls on the way to a position were given, wrote and returned, each under its name in words. An id
/// that stood in a sentence has none.
pub type Lately = Vec<(String, Value)>;

/// For one tool.
pub struct Drawer {
    schema: Value,
    literals: Vec<Value>,
    extra: BTreeMap<String, Vec<Value>>,
    clocks: Vec<String>,
    pub earlier: Earlier,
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

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> Option<&'a T> {
    items.get(index_below(rng, items.len().max(1)))
}

impl Drawer {
    /// `literals` are those of the tool's code and of the rules, and `extra` is the pack's `explore.values`.
    pub fn new(schema: Value, literals: Vec<Value>, extra: BTreeMap<String, Vec<Value>>, clocks: Vec<String>) -> Self {
        let earlier = Earlier::new(names_in_order(&schema).first().unwrap_or(&""));
        Self { schema, literals, extra, clocks, earlier, arguments: BTreeMap::new() }
    }

    pub fn takes_arguments(&self) -> bool {
        self.schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
    }

    /// The arguments may not fit the schema in full.
    pub fn draw(&mut self, atlas: &Atlas, lately: &Lately, rng: &mut Rng) -> Value {
        let schema = self.schema.take();
        let base = self.earlier.pick(&names_in_order(&schema), rng);
        let (anchors, items, begun, former, listed, focus) = Default::default();
        let mut draw = Draw { atlas, lately, rng, anchors, items, begun, former, listed, focus };
        let drawn = self.object(&schema, &schema, base, &mut draw, 0);
        self.schema = schema;
        drawn
    }

    fn object(&mut self, root: &Value, schema: &Value, base: Option<Base>, draw: &mut Draw<'_>, depth: usize) -> Value {
        let mut object = Map::new();
        for (index, name) in names_in_order(schema).into_iter().enumerate() {
            match base.as_ref().map_or(Part::Anew(None), |base| base.part(index, name)) {
                Part::Kept(value) => {
                    object.extend(value.map(|value| (name.to_owned(), value.clone())));
                    value.into_iter().for_each(|value| draw.anchor_at(value));
                    continue;
                }
                Part::Begun(items) => (draw.begun, draw.former) = (Some(items.to_vec()), None),
                Part::Anew(_) if !list(&schema["required"]).contains(&name.into()) && draw.rng.u8(..3) == 0 => continue,
                Part::Anew(former) => (draw.begun, draw.former) = (None, former.map(Json::from)),
            }
            object.insert(name.to_owned(), self.value(root, name, &schema["properties"][name], draw, depth + 1));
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
        let begun = draw.begun.take();
        let usual = *pick(draw.rng, &[1, 1, 1, 1, 2, 2, 2, 2, 3, 0]).unwrap_or(&1);
        let length = followed.as_ref().map(Vec::len).or(begun.as_ref().map(|items| items.len() + 1)).unwrap_or(usual);
        let length = length.max(schema["minItems"].as_u64().unwrap_or(0).min(16) as usize);
        let (anchors, mut items) = (draw.anchors.len(), begun.unwrap_or_default());
        let mut places = draw.places_of(&items);
        for index in items.len()..length {
            draw.focus = followed.as_ref().and_then(|items| *items.get(index)?);
            draw.listed = places.iter().flatten().copied().filter(|_| followed.is_none()).collect();
            items.push(self.value(root, name, &schema["items"], draw, depth + 1));
            places.push(draw.anchors.drain(anchors..).next());
        }
        draw.anchors.extend(places.first().copied().flatten());
        (draw.items, draw.listed, draw.focus) = (places, Vec::new(), None);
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
        if is_text
            && !has_fitting
            && draw.rng.u8(..3) == 0
            && let Some(told) = pick(draw.rng, &Vec::from_iter(described(schema)))
        {
            return told.clone();
        }
        let from_data = draw.rng.u8(..10) < if has_fitting && is_text { 9 } else { 5 };
        let worst = if has_fitting && draw.rng.u8(..6) > 0 { Fit::Name } else { Fit::Key };
        let found = from_data.then(|| {
            draw.alongside()
                .filter(|value| usable(&value.into()))
                .or_else(|| draw.recent(&own_words, &usable))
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

/// `required` is in the order of the function's parameters, in which the first tends to lead to the others.
fn names_in_order(schema: &Value) -> Vec<&str> {
    let required: Vec<&str> = list(&schema["required"]).iter().filter_map(Value::as_str).collect();
    let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    required.iter().copied().chain(declared.filter(|name| !required.contains(name))).collect()
}

/// A description often gives the choices or the form, as in "such as '#W0000000'".
fn described(schema: &Value) -> impl Iterator<Item = Value> {
    let description = schema["description"].as_str().unwrap_or_default();
    let quoted = ['\'', '"', '`'].into_iter().flat_map(|mark| description.split(mark).skip(1).step_by(2));
    quoted.filter(|text| text.len() <= 40).map(Value::from).chain(list(&schema["examples"]).iter().cloned())
}

fn texts_for(name: &str, schema: &Value, literals: &[Value], clocks: &[String]) -> Vec<Value> {
    let dates = edges::dates(name, schema, &[], clocks, literals);
    let all = dates
        .into_iter()
        .chain(described(schema))
        .chain(literals.iter().cloned())
        .chain(schema.get("default").cloned());
    all.chain(edges::unknown_texts(schema))
        .chain(edges::extreme_texts(schema))
        .filter(edges::text_test(schema))
        .collect()
}

fn numbers_for(schema: &Value, is_whole: bool, literals: &[Value]) -> Vec<Value> {
    let all = edges::numbers(schema).into_iter().chain([2.into()]).chain(literals.iter().flat_map(edges::neighbours));
    all.filter(|value| edges::allows_number(schema, value, is_whole)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each order has two items, and each item's product one other variant.
    fn shop() -> Atlas {
        let (mut orders, mut products) = (Map::new(), Map::new());
        for number in 0..500 {
            let mut items = Vec::new();
            for product in [format!("{number}1"), format!("{number}2")] {
                let variants = json!({format!("{product}01"): {"price": 5}, format!("{product}02"): {"price": 7}});
                products.insert(format!("P{product}"), json!({"variants": variants}));
                items.push(json!({"item_id": format!("{product}01"), "product_id": format!("P{product}")}));
            }
            orders.insert(format!("W{number}"), json!({"items": items, "card_id": format!("C{number}")}));
        }
        let mut atlas = Atlas::default();
        atlas.add("", &Json::from(&json!({"orders": orders, "products": products})));
        atlas
    }

    /// What a tool that exchanges items says against a call.
    fn complaint(call: &Value) -> Option<String> {
        let texts = |name: &str| Vec::from_iter(list(&call[name]).iter().filter_map(Value::as_str));
        let (old, new) = (texts("item_ids"), texts("new_item_ids"));
        let Some(number) = call["order_id"].as_str().unwrap().strip_prefix('W') else {
            return Some("no such order".to_owned());
        };
        if let Some(item) =
            old.iter().find(|item| ![format!("{number}101"), format!("{number}201")].contains(&item.to_string()))
        {
            return Some(format!("{item} was not bought"));
        }
        if old.len() != new.len()
            || old.iter().zip(&new).any(|(old, new)| *new != format!("{}2", &old[..old.len() - 1]))
        {
            return Some("the new item is no other variant".to_owned());
        }
        (call["card_id"] != format!("C{number}")).then(|| "that is another's card".to_owned())
    }

    #[test]
    fn complaints_lead_to_calls_whose_six_values_belong_together() {
        let (atlas, text) = (shop(), json!({"type": "string"}));
        let texts = json!({"type": "array", "items": text});
        let schema = json!({
            "properties": {"order_id": text, "item_ids": texts, "new_item_ids": texts, "card_id": text},
            "required": ["order_id", "item_ids", "new_item_ids", "card_id"],
        });
        for seed in 0..10 {
            let (mut drawer, mut rng) =
                (Drawer::new(schema.clone(), Vec::new(), BTreeMap::new(), Vec::new()), Rng::with_seed(seed));
            let exchanges_two = |_: &u32| {
                let call = drawer.draw(&atlas, &Vec::new(), &mut rng);
                match complaint(&call) {
                    Some(complaint) => drawer.earlier.add_turned_down(&call, &complaint),
                    None => drawer.earlier.add_working(&call),
                }
                complaint(&call).is_none()
                    && list(&call["item_ids"]).len() == 2
                    && call["item_ids"][0] != call["item_ids"][1]
            };
            let draws = (1..5_000).find(exchanges_two);
            assert!(draws.is_some_and(|draws| draws <= 400), "seed {seed} took {draws:?}");
        }
    }
}
