//! The calls that are tried at a position, and what the search learns of each tool as it goes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use runthrough_lang::schema::Schema;
use runthrough_results::{Json, ToolCall, json};
use runthrough_search::{Atlas, Drawer, Lately, examples, literals_of_rules};
use runthrough_spec::Suite;
use runthrough_spec::trace::result_text;
use serde_json::{Map, Value};

use super::link::Offered;

/// Draws for one tool at one position: when it is first met, later, and once it has never written in many calls.
const FIRST_DRAWS: usize = 160;
const LATER_DRAWS: usize = 24;
const DRAWS_OF_A_READER: usize = 3;

/// Of one tool's results, so many are read for values.
const MOST_HEARD: usize = 40;
const SHOWN_VALUES: usize = 8;

pub struct Chooser<'a> {
    suite: &'a Suite,
    atlas: Atlas,
    clocks: Vec<String>,
    pub tools: BTreeMap<String, Experience>,
}

/// Of one tool.
pub struct Experience {
    pub offered: Arc<Offered>,
    schema: Option<Schema>,
    drawer: Drawer,
    /// Those of which the outcome is known.
    pub calls: usize,
    heard: usize,
    pub has_worked: bool,
    has_written: bool,
    /// The arguments of the first ordinary call that worked and wrote.
    pub first_write: Option<Value>,
    /// A few of the values that each argument was given.
    pub values: BTreeMap<String, BTreeSet<String>>,
}

impl Experience {
    pub fn takes(&self, arguments: &Value) -> bool {
        self.schema.as_ref().is_none_or(|schema| schema.check(arguments).is_ok())
    }

    /// It has worked and never written, in many calls.
    pub fn seems_to_read(&self) -> bool {
        self.calls >= FIRST_DRAWS && self.has_worked && !self.has_written && !self.offered.is_handoff
    }
}

impl<'a> Chooser<'a> {
    pub fn new<'s>(suite: &'a Suite, stores: impl Iterator<Item = &'s Json>, clocks: Vec<String>) -> Self {
        let (mut atlas, mut known) = (Atlas::default(), Vec::new());
        for store in stores {
            if !known.contains(&store) {
                atlas.add("", store);
                known.push(store);
            }
        }
        Self { suite, atlas, clocks, tools: BTreeMap::new() }
    }

    pub fn has_much_data(&self) -> bool {
        self.atlas.len() > 2_000
    }

    /// A tool may have another schema in another state, as a transfer does. Returns the key under which it is known.
    pub fn meet(&mut self, offered: Offered) -> String {
        let key = format!("{} {}", offered.name, runthrough_lang::text::digest(&json::compact(&offered.parameters)));
        self.tools.entry(key.clone()).or_insert_with(|| {
            let literals = literals_of_rules(self.suite, &offered.name).into_iter().chain(offered.literals.clone());
            let (extra, clocks) = (self.suite.explore.values.clone(), self.clocks.clone());
            let mut drawer = Drawer::new(offered.parameters.clone(), literals.collect(), extra, clocks);
            examples(self.suite, &offered.name).iter().for_each(|example| drawer.earlier.add_working(example));
            let schema = Schema::new(offered.parameters.clone()).ok();
            let (calls, heard, has_worked, has_written, first_write, values) = Default::default();
            Experience {
                offered: offered.into(),
                schema,
                drawer,
                calls,
                heard,
                has_worked,
                has_written,
                first_write,
                values,
            }
        });
        key
    }

    /// With `only_one`, as for a walk. The plainest come first, so that they are what a witness shows.
    pub fn calls(&mut self, key: &str, lately: &Lately, only_one: bool, rng: &mut Rng) -> Vec<Arc<ToolCall>> {
        let own = self.tools.get_mut(key).expect("it was met");
        let draws = match own.calls {
            _ if only_one || !own.drawer.takes_arguments() => 1,
            ..FIRST_DRAWS if lately.is_empty() => FIRST_DRAWS,
            _ if own.seems_to_read() => DRAWS_OF_A_READER,
            _ => LATER_DRAWS,
        };
        let known = if own.calls == 0 { examples(self.suite, &own.offered.name) } else { Vec::new() };
        let (mut seen, mut all) = (BTreeSet::new(), known);
        all.extend((0..draws).map(|_| own.drawer.draw(&self.atlas, lately, rng)));
        all.retain(|arguments| own.takes(arguments) && (only_one || seen.insert(json::compact(arguments))));
        all.sort_by_cached_key(|arguments| oddness(arguments, &self.atlas));
        let call = |arguments: Value| ToolCall {
            name: own.offered.name.clone(),
            arguments: arguments.into(),
            ..ToolCall::default()
        };
        all.into_iter().map(call).map(Arc::new).collect()
    }

    pub fn learn(&mut self, key: &str, arguments: &Value, result: &Value, has_worked: bool, has_written: bool) {
        let own = self.tools.get_mut(key).expect("it was met");
        own.calls += 1;
        (own.has_worked, own.has_written) = (own.has_worked || has_worked, own.has_written || has_written);
        for (name, value) in arguments.as_object().into_iter().flatten().filter(|_| own.calls <= FIRST_DRAWS) {
            let shown = own.values.entry(name.clone()).or_default();
            shown.extend((shown.len() < SHOWN_VALUES).then(|| runthrough_lang::text::clip(&json::compact(value))));
        }
        if has_worked && has_written {
            own.drawer.earlier.add_working(arguments);
            own.first_write = own.first_write.take().or_else(|| (!is_odd(arguments)).then(|| arguments.clone()));
        } else if !has_worked || result.is_string() {
            // Many tools refuse in words that are no known shape of failure.
            own.drawer.earlier.add_turned_down(arguments, &result_text(result));
        }
        // What only a lookup shows, a model can use anywhere. What a write returns exists only after it.
        if own.heard < MOST_HEARD && !has_written && !own.offered.is_handoff {
            let told = result.as_str().map_or_else(|| Json::from(result), |text| ids_in(text, arguments));
            if has_news(&told, arguments, &self.atlas) {
                own.heard += 1;
                self.atlas.add(&own.offered.name, &told);
            }
        }
    }
}

/// The words of a text that have a digit, as the keys of a table.
pub fn ids_in(text: &str, arguments: &Value) -> Json {
    let echo = arguments.to_string();
    let words = text.split(|c: char| !c.is_alphanumeric() && !"-_#@".contains(c));
    let ids = words.filter(|word| word.contains(|c: char| c.is_ascii_digit()) && !echo.contains(word));
    Json::from(&Value::Object(ids.take(16).map(|id| (id.to_owned(), Value::Null)).collect::<Map<_, _>>()))
}

fn has_news(told: &Json, arguments: &Value, atlas: &Atlas) -> bool {
    let is_new = |text: &str| {
        text.len() <= 40 && !text.ends_with('.') && !atlas.has(text) && !arguments.to_string().contains(text)
    };
    match told {
        Json::Text(text) => is_new(text),
        Json::List(items) => items.iter().take(8).any(|item| has_news(item, arguments, atlas)),
        Json::Map(map) => map.iter().take(16).any(|(key, inner)| {
            key.contains(|c: char| c.is_ascii_digit()) && is_new(key)
                || key != "error" && has_news(inner, arguments, atlas)
        }),
        _ => false,
    }
}

/// From this on, a call is one that no customer would ask for.
const ODD: u32 = 100;

fn oddness(value: &Value, atlas: &Atlas) -> u32 {
    match value {
        Value::String(text) if text.is_empty() || text.len() > 80 => ODD,
        Value::String(text) if atlas.has(text) => 0,
        Value::String(text) => {
            if text.len() == 1 {
                3
            } else {
                1
            }
        }
        Value::Number(number) => match number.as_f64().unwrap_or_default() {
            own if !(1.0..100_000.0).contains(&own) => ODD,
            own => u32::from(own > 10.0) + u32::from(own.fract() != 0.0),
        },
        Value::Array(items) if items.is_empty() => ODD,
        Value::Array(items) => items.iter().map(|item| 1 + oddness(item, atlas)).sum(),
        Value::Object(map) => map.values().map(|inner| oddness(inner, atlas)).sum(),
        Value::Null => 1,
        Value::Bool(_) => 0,
    }
}

/// That a tool takes such a call may itself be a fault, so no generated scenario makes one.
pub fn is_odd(arguments: &Value) -> bool {
    oddness(arguments, &Atlas::default()) >= ODD
}
