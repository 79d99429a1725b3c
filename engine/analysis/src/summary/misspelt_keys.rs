//! Warns of a key that a check wants absent, and that nothing ever had: it is absent for the wrong reason, as likely
//! as not.

use std::collections::BTreeSet;

use runthrough_results::{Check, Code, Diagnostic, EventKind, Json, Location, Map, Run, Severity, pointer_steps};
use serde_json::Value;

#[derive(Default)]
pub struct MisspeltKeys {
    doubted: BTreeSet<(String, Option<Location>)>,
    present: BTreeSet<String>,
    /// Runs mostly start from the same store, and of each only what is new is read.
    last_store: Map,
}

impl MisspeltKeys {
    pub fn add_check(&mut self, check: &Check) {
        self.doubt(&check.absent_keys, &check.detail.at);
        self.see_value(&check.result);
    }

    pub fn add_run(&mut self, run: &Run) {
        for (key, value) in run.initial_store.as_map().into_iter().flat_map(Map::iter) {
            if self.last_store.get(key) != Some(value) {
                self.see(key);
                self.see_shared(value);
                self.last_store.insert(key, value.clone());
            }
        }
        for event in &run.events {
            match &event.kind {
                EventKind::ToolCall { arguments: value, .. } | EventKind::ToolResult { result: value, .. } => {
                    self.see_value(value);
                }
                EventKind::Artifact { name, .. } => self.see(name),
                EventKind::StoreChange { changes, .. } => {
                    for change in changes {
                        pointer_steps(&change.path).for_each(|key| self.see(&key));
                        change.after.iter().for_each(|value| self.see_shared(value));
                    }
                }
                EventKind::Assertion(result) => self.doubt(&result.absent_keys, &result.detail.at),
                _ => {}
            }
        }
    }

    pub fn warnings(self) -> BTreeSet<Diagnostic> {
        let never_present = self.doubted.into_iter().filter(|(key, _)| !self.present.contains(key));
        let warn = |(key, at)| {
            let message =
                format!("this `$absent` or negation may be checking a misspelt key: `{key}` never existed in any run");
            Diagnostic::new(Severity::Warning, Code::KeyNeverPresent, at, message)
        };
        never_present.map(warn).collect()
    }

    fn doubt(&mut self, keys: &[String], at: &Option<Location>) {
        self.doubted
            .extend(keys.iter().filter(|key| !self.present.contains(*key)).map(|key| (key.clone(), at.clone())));
    }

    fn see(&mut self, key: &str) {
        if !self.present.contains(key) {
            self.present.insert(key.to_owned());
        }
    }

    fn see_value(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| self.see_value(item));
        for (key, inner) in value.as_object().into_iter().flatten() {
            self.see(key);
            self.see_value(inner);
        }
    }

    fn see_shared(&mut self, value: &Json) {
        if let Json::List(list) = value {
            list.iter().for_each(|item| self.see_shared(item));
        }
        for (key, inner) in value.as_map().into_iter().flat_map(Map::iter) {
            self.see(key);
            self.see_shared(inner);
        }
    }
}
