//! The arguments with which a tool is tried.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::json;
use serde_json::{Map, Value, json};

use crate::values::{Fit, Item, Likeness, Pool, words};

/// With more combinations than this, each known call is tried whole and with one argument changed. The first is also
/// tried with two changed, if that makes no more than this many.
const MOST_COMBINATIONS: usize = 128;
/// Of the values lying about, for one argument: those whose name or shape fits, and others if none does.
const MOST_FITTING: usize = 12;
const MOST_OTHERS: usize = 8;
const MOST_DEPTH: usize = 4;
/// Stands for any text that the pack does not know.
const UNKNOWN_TEXT: &str = "x";

pub struct Chosen {
    pub calls: Vec<Value>,
    /// Some fitting values, or some combinations, were left out.
    pub is_a_sample: bool,
}

/// `examples` are the scenarios' calls of the tool, and `extra` is the pack's `explore.values`. The first pool is preferred.
pub fn calls_for(schema: &Value, examples: &[Value], extra: &BTreeMap<String, Vec<Value>>, pools: &[&Pool]) -> Chosen {
    let chooser = Chooser { root: schema, extra, pools, is_a_sample: Cell::new(false) };
    let calls = chooser.objects(schema, &Vec::from_iter(examples), 0);
    Chosen { calls, is_a_sample: chooser.is_a_sample.get() }
}

struct Chooser<'a> {
    root: &'a Value,
    extra: &'a BTreeMap<String, Vec<Value>>,
    pools: &'a [&'a Pool],
    is_a_sample: Cell<bool>,
}

fn distinct(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    values.into_iter().filter(|value| seen.insert(json::compact(value))).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Chooser<'_> {
    fn objects(&self, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        let maps = || examples.iter().filter_map(|example| example.as_object());
        let declared = schema["properties"].as_object().into_iter().flat_map(Map::keys);
        let required = list(&schema["required"]).iter().filter_map(Value::as_str);
        let names: BTreeSet<&str> =
            declared.chain(maps().flat_map(Map::keys)).map(String::as_str).chain(required.clone()).collect();
        let choices = names.into_iter().map(|name| {
            let own: Vec<&Value> = maps().filter_map(|example| example.get(name)).collect();
            let mut values: Vec<_> =
                self.values(name, &schema["properties"][name], &own, depth + 1).into_iter().map(Some).collect();
            // Where no schema says what is required, a script that needs an argument is not at fault.
            let is_optional =
                schema["properties"].get(name).is_some() && !required.clone().any(|required| required == name);
            values.extend((is_optional || values.is_empty()).then_some(None));
            (name, values)
        });
        let choices: Vec<(&str, Vec<Option<Value>>)> = choices.collect();
        let with = |base: &Value, name: &str, value: &Option<Value>| {
            let mut changed = base.as_object().cloned().unwrap_or_default();
            match value {
                Some(value) => changed.insert(name.to_owned(), value.clone()),
                None => changed.remove(name),
            };
            Value::Object(changed)
        };
        let mut whole: Vec<Value> = maps().map(|example| example.clone().into()).collect();
        let combinations = choices.iter().fold(1_usize, |product, (_, values)| product.saturating_mul(values.len()));
        if combinations <= MOST_COMBINATIONS {
            let all = choices.iter().fold(vec![json!({})], |bases, (name, values)| {
                bases.iter().flat_map(|base| values.iter().map(|value| with(base, name, value))).collect()
            });
            return distinct(whole.into_iter().chain(all));
        }
        self.is_a_sample.set(true);
        if whole.is_empty() {
            whole.push(choices.iter().fold(json!({}), |base, (name, values)| with(&base, name, &values[0])));
        }
        let whole = distinct(whole);
        let changes = || choices.iter().flat_map(|(name, values)| values.iter().map(move |value| (*name, value)));
        let one_changed =
            whole.iter().take(MOST_OTHERS).flat_map(|base| changes().map(move |(name, value)| with(base, name, value)));
        let real_changes = || changes().filter(|(name, value)| whole[0].get(name) != value.as_ref());
        let pairs =
            real_changes().flat_map(|one| real_changes().filter(move |two| one.0 < two.0).map(move |two| (one, two)));
        let is_few = pairs.clone().nth(MOST_COMBINATIONS).is_none();
        let two_changed =
            pairs.take_while(|_| is_few).map(|(one, two)| with(&with(&whole[0], one.0, one.1), two.0, two.1));
        distinct(whole.iter().cloned().chain(one_changed).chain(two_changed))
    }

    fn values(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        let given = examples.iter().copied().chain(self.extra.get(name).into_iter().flatten());
        let own = if depth > MOST_DEPTH {
            Vec::new()
        } else {
            self.of_schema(name, schema, &Vec::from_iter(given.clone()), depth)
        };
        distinct(given.cloned().chain(own))
    }

    fn of_schema(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        if let Some(target) = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?)) {
            return self.values(name, target, examples, depth + 1);
        }
        let options: Vec<&Value> = ["anyOf", "oneOf", "allOf"].iter().flat_map(|key| list(&schema[key])).collect();
        if let Some(listed) = schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()])) {
            return listed;
        } else if !options.is_empty() && schema["type"].is_null() {
            return options.into_iter().flat_map(|option| self.values(name, option, examples, depth + 1)).collect();
        }
        let of_type = |kind: &str| match kind {
            "null" => vec![Value::Null],
            "boolean" => vec![true.into(), false.into()],
            "integer" | "number" => self.numbers(name, schema),
            "array" => self.lists(name, schema, examples, depth),
            "object" => self.at_most(MOST_COMBINATIONS / 4, self.objects(schema, examples, depth)),
            _ => self.texts(name, examples),
        };
        types(schema, examples).into_iter().flat_map(of_type).collect()
    }

    fn numbers(&self, name: &str, schema: &Value) -> Vec<Value> {
        let bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].map(|key| schema[key].as_f64());
        let near = bounds.into_iter().flatten().flat_map(|bound| [bound, bound - 1.0, bound + 1.0]);
        let numbers = [1.0, 0.0, -1.0]
            .into_iter()
            .chain(near)
            .map(|number| runthrough_lang::data::with_whole_numbers(number.into()));
        let [least, most, above, below] = bounds;
        let is_allowed = |value: &Value| {
            value.as_f64().is_some_and(|number| {
                least.is_none_or(|least| number >= least)
                    && most.is_none_or(|most| number <= most)
                    && above.is_none_or(|above| number > above)
                    && below.is_none_or(|below| number < below)
                    && (schema["type"] != "integer" || number.fract() == 0.0)
            })
        };
        self.lying_about(name, &[], is_allowed).into_iter().chain(numbers.filter(is_allowed)).collect()
    }

    fn texts(&self, name: &str, examples: &[&Value]) -> Vec<Value> {
        const OF_PROSE: [&str; 8] =
            ["description", "note", "comment", "message", "summary", "reason", "text", "context"];
        // Each wording of free text would be one more position, and would tell nothing.
        let is_named_so = words(name).rsplit(' ').next().is_some_and(|word| OF_PROSE.contains(&word));
        let has_words = |least| {
            examples.iter().all(|example| example.as_str().is_some_and(|text| text.split(' ').count() >= least))
        };
        let is_prose = if is_named_so { has_words(2) } else { !examples.is_empty() && has_words(4) };
        let found = match is_prose {
            true if !examples.is_empty() => return Vec::new(),
            true => Vec::new(),
            false => self.lying_about(name, examples, Value::is_string),
        };
        found.into_iter().chain([UNKNOWN_TEXT.into()]).collect()
    }

    fn lists(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        let known: Vec<&Value> = examples
            .iter()
            .flat_map(|example| example.as_array().map_or(std::slice::from_ref(*example), Vec::as_slice))
            .collect();
        let own = self.of_schema(name, &schema["items"], &known, depth + 1);
        let items = distinct(known.into_iter().cloned().chain(own));
        let alone = items.iter().map(|item| json!([item]));
        let repeated = items.iter().take(MOST_OTHERS).map(|item| json!([item, item]));
        alone.chain(repeated).chain(items.get(..2).map(Value::from)).chain([json!([])]).collect()
    }

    fn lying_about(&self, name: &str, examples: &[&Value], is_usable: impl Fn(&Value) -> bool) -> Vec<Value> {
        let (likeness, mut found) = (Likeness::new(name, examples, self.pools), Vec::new());
        let usable = |pool: &'_ Pool| {
            pool.items()
                .iter()
                .filter(|item| is_usable(&item.value))
                .map(|item| (item.fit(&likeness), item.clone()))
                .collect::<Vec<(Fit, Item)>>()
        };
        let by_pool: Vec<_> = self.pools.iter().map(|pool| usable(pool)).collect();
        let has_fitting = by_pool.iter().flatten().any(|(fit, _)| *fit <= Fit::Shape);
        for mut items in by_pool {
            items.sort_by_key(|(fit, _)| *fit);
            let wanted =
                items.into_iter().filter(|(fit, _)| !has_fitting || *fit <= Fit::Shape).map(|(_, item)| item.value);
            match has_fitting {
                true => found.extend(self.at_most(MOST_FITTING, distinct(wanted))),
                false => found.extend(distinct(wanted).into_iter().take(MOST_OTHERS)),
            }
        }
        found
    }

    fn at_most(&self, most: usize, mut values: Vec<Value>) -> Vec<Value> {
        if values.len() > most {
            self.is_a_sample.set(true);
            values.truncate(most);
        }
        values
    }
}

/// Those that the schema allows, or else those of the examples.
fn types<'a>(schema: &'a Value, examples: &[&Value]) -> BTreeSet<&'a str> {
    let declared: BTreeSet<&str> =
        list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str).collect();
    match examples {
        _ if !declared.is_empty() => declared,
        [] if schema.get("properties").is_some() => ["object"].into(),
        [] if schema.get("items").is_some() => ["array"].into(),
        [] => ["string"].into(),
        _ => examples.iter().map(|example| json::type_name(example)).collect(),
    }
}
