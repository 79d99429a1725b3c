//! Warns of a key that a check wants absent, and that nothing ever had: it is absent for the wrong reason, as likely
//! as not.

use std::collections::BTreeSet;

use runthrough_lang::text::is_slip_for;
use runthrough_results::{Check, Code, Diagnostic, EventKind, Json, Location, Map, Run, Severity, pointer_steps};
use serde_json::Value;

#[derive(Default)]
pub struct MisspeltKeys {
    doubted: BTreeSet<(String, Option<Location>)>,
    /// These may rightly never be there, so they are doubted only beside a key of nearly the same name.
    optional: BTreeSet<(String, Option<Location>)>,
    present: BTreeSet<String>,
    /// Runs mostly start from the same store, and of each only what is new is read.
    last_store: Map,
}

impl MisspeltKeys {
    pub fn add_check(&mut self, check: &Check) {
        self.doubt(&check.absent_keys, &check.detail.at, false);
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
                EventKind::Assertion(result) => {
                    self.doubt(&result.absent_keys, &result.detail.at, result.invariant.is_some())
                }
                _ => {}
            }
        }
    }

    pub fn warnings(self) -> BTreeSet<Diagnostic> {
        let near = |key: &str| self.present.iter().find(|present| is_slip_for(key, present));
        let warn = |key: &str, at: Option<Location>, message: String| {
            let hint = match near(key) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "if it is right, name it in a tool's `parameters` or `returns`, or in a script".to_owned(),
            };
            Diagnostic::new(Severity::Warning, Code::KeyNeverPresent, at, message).with_hint(hint)
        };
        let mut warnings = BTreeSet::new();
        for (key, at) in self.doubted.iter().filter(|(key, _)| !self.present.contains(key)) {
            let message =
                format!("this `$absent` or negation may be checking a misspelt key: `{key}` never existed in any run");
            warnings.insert(warn(key, at.clone(), message));
        }
        for (key, at) in self.optional.iter().filter(|(key, _)| !self.present.contains(key) && near(key).is_some()) {
            let message = format!("this may be checking a misspelt key: `{key}` never existed in any run");
            warnings.insert(warn(key, at.clone(), message));
        }
        warnings
    }

    fn doubt(&mut self, keys: &[String], at: &Option<Location>, are_optional: bool) {
        for key in keys.iter().filter(|key| !self.present.contains(*key)) {
            // In a suite whose tools all work, nothing has an `error`.
            let list = if are_optional || key == "error" { &mut self.optional } else { &mut self.doubted };
            list.insert((key.clone(), at.clone()));
        }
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
