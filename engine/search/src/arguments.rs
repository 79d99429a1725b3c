//! The arguments with which a tool is tried.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::json;
use serde_json::{Map, Value, json};

use crate::edges;
use crate::values::{Fit, Item, Likeness, Pool, is_named_as_prose};

/// With more combinations than this, each known call is tried whole and with one argument changed. The first is also
/// tried with two changed, if that makes no more than this many.
const MOST_COMBINATIONS: usize = 256;
/// Of the values lying about, for one argument: those whose name or shape fits, and others if none does.
const MOST_FITTING: usize = 12;
const MOST_OTHERS: usize = 12;
/// The known calls that are varied, and the items that are repeated in a list.
const MOST_BASES: usize = 8;
const MOST_LITERALS: usize = 24;
const MOST_DEPTH: usize = 4;

pub struct Chosen {
    pub calls: Vec<Value>,
    /// Some values, or some combinations, were left out.
    pub is_a_sample: bool,
}

/// Where values come from, beside a tool's schema and its known calls.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// The pack's `explore.values`.
    pub extra: &'a BTreeMap<String, Vec<Value>>,
    /// Those of the tool's script, and of the rules.
    pub literals: &'a [Value],
    pub clocks: &'a [String],
    /// What the conversation has brought. These get no neighbours, or each call would bring new ones without end.
    pub recent: &'a Pool,
    /// What it started with.
    pub first: &'a Pool,
}

/// `examples` are the scenarios' calls of the tool.
pub fn calls_for(schema: &Value, examples: &[Value], sources: Sources<'_>) -> Chosen {
    let chooser = Chooser { root: schema, sources, is_a_sample: Cell::new(false) };
    let calls = chooser.objects(schema, &Vec::from_iter(examples), 0);
    Chosen { calls, is_a_sample: chooser.is_a_sample.get() }
}

struct Chooser<'a> {
    root: &'a Value,
    sources: Sources<'a>,
    is_a_sample: Cell<bool>,
}

fn distinct(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    values.into_iter().filter(|value| seen.insert(json::compact(value))).collect()
}

pub(crate) fn list(value: &Value) -> &[Value] {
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
            whole.iter().take(MOST_BASES).flat_map(|base| changes().map(move |(name, value)| with(base, name, value)));
        let real_changes = || changes().filter(|(name, value)| whole[0].get(name) != value.as_ref());
        let pairs =
            real_changes().flat_map(|one| real_changes().filter(move |two| one.0 < two.0).map(move |two| (one, two)));
        let is_few = pairs.clone().nth(MOST_COMBINATIONS).is_none();
        let two_changed =
            pairs.take_while(|_| is_few).map(|(one, two)| with(&with(&whole[0], one.0, one.1), two.0, two.1));
        distinct(whole.iter().cloned().chain(one_changed).chain(two_changed))
    }

    fn values(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        let given = examples.iter().copied().chain(self.sources.extra.get(name).into_iter().flatten());
        let own = if depth > MOST_DEPTH {
            self.is_a_sample.set(true);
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
            "integer" | "number" => self.numbers(name, schema, kind == "integer"),
            "array" => self.lists(name, schema, examples, depth),
            "object" => self.at_most(MOST_COMBINATIONS / 8, self.objects(schema, examples, depth)),
            _ => self.texts(name, schema, examples, depth),
        };
        types(schema, examples).into_iter().flat_map(of_type).collect()
    }

    fn numbers(&self, name: &str, schema: &Value, is_whole: bool) -> Vec<Value> {
        let is_allowed = |value: &Value| edges::allows_number(schema, value, is_whole);
        let [recent, stored] = self.lying_about(name, &[], Value::is_number);
        let literals = self.literals(Value::is_number);
        let near = stored.iter().chain(&literals).flat_map(edges::neighbours);
        let sum = (stored.len() > 1).then(|| edges::sum(&stored));
        let all = recent.into_iter().chain(stored.clone()).chain(edges::numbers(schema)).chain(near).chain(sum);
        all.filter(is_allowed).collect()
    }

    fn texts(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        // Each wording of free text would be one more position, and would tell nothing.
        let has_words = |least| {
            examples.iter().all(|example| example.as_str().is_some_and(|text| text.split(' ').count() >= least))
        };
        let is_prose = if is_named_as_prose(name) { has_words(2) } else { !examples.is_empty() && has_words(4) };
        let allows = edges::text_test(schema);
        let mut found = Vec::new();
        if !is_prose {
            found.extend(self.lying_about(name, examples, &allows).into_iter().flatten());
        }
        found.extend(self.literals(Value::is_string));
        found.extend(edges::dates(name, schema, examples, self.sources.clocks, self.sources.literals));
        if !is_prose || examples.is_empty() {
            found.extend(edges::unknown_texts(schema));
        }
        // In a list they would be tried three times over.
        found.extend(edges::extreme_texts(schema).into_iter().filter(|_| depth == 1));
        found.into_iter().filter(allows).collect()
    }

    fn literals(&self, is_usable: impl Fn(&Value) -> bool) -> Vec<Value> {
        self.at_most(MOST_LITERALS, distinct(self.sources.literals.iter().filter(|value| is_usable(value)).cloned()))
    }

    fn lists(&self, name: &str, schema: &Value, examples: &[&Value], depth: usize) -> Vec<Value> {
        let known: Vec<&Value> = examples
            .iter()
            .flat_map(|example| example.as_array().map_or(std::slice::from_ref(*example), Vec::as_slice))
            .collect();
        let own = self.of_schema(name, &schema["items"], &known, depth + 1);
        let items = distinct(known.into_iter().cloned().chain(own));
        let alone = items.iter().map(|item| json!([item]));
        let repeated = items.iter().take(MOST_BASES).map(|item| json!([item, item]));
        alone.chain(repeated).chain(items.get(..2).map(Value::from)).chain([json!([])]).collect()
    }

    /// The recent ones, and the first ones.
    fn lying_about(&self, name: &str, examples: &[&Value], is_usable: impl Fn(&Value) -> bool) -> [Vec<Value>; 2] {
        let pools = [self.sources.recent, self.sources.first];
        let likeness = Likeness::new(name, examples, &pools);
        let by_pool = pools.map(|pool| {
            let usable = pool.items().iter().filter(|item| is_usable(&item.value));
            usable.map(|item| (item.fit(&likeness), item)).collect::<Vec<(Fit, &Item)>>()
        });
        let has_fitting = by_pool.iter().flatten().any(|(fit, _)| *fit <= Fit::Shape);
        by_pool.map(|mut items| {
            items.sort_by_key(|(fit, _)| *fit);
            let wanted = items.into_iter().filter(|(fit, _)| !has_fitting || *fit <= Fit::Shape);
            let most = if has_fitting { MOST_FITTING } else { MOST_OTHERS };
            self.at_most(most, distinct(wanted.map(|(_, item)| item.value.clone())))
        })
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
pub(crate) fn types<'a>(schema: &'a Value, examples: &[&Value]) -> BTreeSet<&'a str> {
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
