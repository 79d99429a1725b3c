//! The keys and tools that runs have shown, each at its own depth.

use std::collections::BTreeMap;

use runthrough_results::{EventKind, Json, Map, Run, Sought, pointer_steps};
use serde_json::Value;

/// The items of a list are merged, under [`Sought::ANY`].
#[derive(Default)]
pub struct Shape(BTreeMap<String, Shape>);

impl Shape {
    fn enter(&mut self, key: &str) -> &mut Self {
        if !self.0.contains_key(key) {
            self.0.insert(key.to_owned(), Self::default());
        }
        self.0.get_mut(key).expect("it was just added")
    }

    fn add(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| self.enter(Sought::ANY).add(item));
        value.as_object().into_iter().flatten().for_each(|(key, inner)| self.enter(key).add(inner));
    }

    fn add_shared(&mut self, value: &Json) {
        if let Json::List(list) = value {
            list.iter().for_each(|item| self.enter(Sought::ANY).add_shared(item));
        }
        value.as_map().into_iter().flat_map(Map::iter).for_each(|(key, inner)| self.enter(key).add_shared(inner));
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|key| *key != Sought::ANY)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.0.get(key)
    }

    /// What a step leads to. Where `is_record` says that it names one record of a table, the others stand for it too.
    pub fn below(&self, step: &str, is_record: impl Fn(Option<&Self>, &Self) -> bool) -> Vec<&Self> {
        let own = self.0.get(step);
        let fits = |(key, other): &(&String, &Self)| {
            step == Sought::ANY || *key == step || *key != Sought::ANY && is_record(own, other)
        };
        self.0.iter().filter(fits).map(|(_, shape)| shape).collect()
    }

    /// The keys that lead to some key of this name, nearest the top.
    pub fn find(&self, wanted: &str) -> Option<Vec<&str>> {
        let mut level = vec![(Vec::new(), self)];
        while !level.is_empty() {
            let below = level.iter().flat_map(|(path, shape): &(Vec<&str>, &Self)| {
                shape.0.iter().map(move |(key, inner)| ([&path[..], &[key.as_str()]].concat(), inner))
            });
            level = below.collect();
            if let Some((path, _)) = level.iter().find(|(path, _)| path.last() == Some(&wanted)) {
                return Some(path.clone());
            }
        }
        None
    }
}

/// Its keys are the roots of [`Sought`].
#[derive(Default)]
pub struct Seen {
    pub shape: Shape,
    /// Runs mostly start from the same store, and of each only what is new is read.
    last_store: Map,
}

impl Seen {
    pub fn add_returned(&mut self, result: &Value) {
        self.shape.enter(Sought::RETURNED).add(result);
    }

    /// A large store costs its size, so it is read only `with_store`.
    pub fn add_run(&mut self, run: &Run, with_store: bool) {
        for (key, value) in run.initial_store.as_map().filter(|_| with_store).into_iter().flat_map(Map::iter) {
            if self.last_store.get(key) != Some(value) {
                self.shape.enter(Sought::STORE).enter(key).add_shared(value);
                self.last_store.insert(key, value.clone());
            }
        }
        for event in &run.events {
            match &event.kind {
                EventKind::ToolCall { name, arguments, .. } => {
                    self.shape.enter(Sought::TOOL).enter(name);
                    self.shape.enter(Sought::ARGUMENTS).enter(name).add(arguments);
                }
                EventKind::ToolResult { name, result, .. } => self.shape.enter(Sought::RESULT).enter(name).add(result),
                EventKind::Assistant { request: Some(request), .. } => {
                    self.shape.enter(Sought::REQUEST).enter("parameters").add(&request.parameters);
                    request.tools.iter().for_each(|tool| _ = self.shape.enter(Sought::TOOL).enter(tool));
                }
                EventKind::StoreChange { changes, .. } if with_store => {
                    for change in changes {
                        // A pointer does not tell an index from a key, and both stand for any record.
                        let step =
                            |key: String| if key.parse::<usize>().is_ok() { Sought::ANY.to_owned() } else { key };
                        let steps = pointer_steps(&change.path).map(step);
                        let place = steps.fold(self.shape.enter(Sought::STORE), |shape, key| shape.enter(&key));
                        change.after.iter().for_each(|value| place.add_shared(value));
                    }
                }
                _ => {}
            }
        }
    }
}
