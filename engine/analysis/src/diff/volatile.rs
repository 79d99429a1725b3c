//! Values as they are compared: without the text that a pack says differs from run to run.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_lang::pattern::Pattern;
use runthrough_results::{Change, Json, Summary, json, pointer_step, pointer_steps};
use runthrough_wire::recording::Masks;
use serde_json::Value;

#[derive(Default)]
pub struct Volatile(Masks);

impl Volatile {
    /// By the pack's name. The newer results decide, so that a pattern counts as soon as it is added or taken away.
    pub fn of_packs(new: &Summary) -> Result<BTreeMap<&str, Self>, String> {
        let mut all = BTreeMap::new();
        for pack in &new.results.packs {
            let patterns = pack.volatile.iter().collect::<BTreeSet<_>>().into_iter().map(|source| Pattern::new(source));
            let volatile = patterns.collect::<Result<_, _>>();
            let volatile = volatile.map_err(|reason| format!("in the `volatile` of `{}`, {reason}", pack.name))?;
            all.insert(pack.name.as_str(), Self(Masks { volatile, redact: Vec::new() }));
        }
        Ok(all)
    }

    pub fn text(&self, text: &str) -> String {
        match self.0.blank_volatile(&text.into()).0 {
            Value::String(blanked) => blanked,
            other => other.to_string(),
        }
    }

    /// As JSON. A map's entries are sorted once they are blanked, as random keys would put them in any order.
    pub fn value(&self, value: &Value) -> String {
        match value {
            _ if self.0.volatile.is_empty() => json::compact(value),
            Value::String(text) => Value::from(self.text(text)).to_string(),
            Value::Number(number) => self.text(&number.to_string()),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.value(item)).collect::<Vec<_>>().join(","))
            }
            Value::Object(map) => {
                let entry = |(key, item): (&String, _)| format!("{}:{}", Value::from(self.text(key)), self.value(item));
                let mut entries: Vec<_> = map.iter().map(entry).collect();
                entries.sort();
                format!("{{{}}}", entries.join(","))
            }
            Value::Null | Value::Bool(_) => value.to_string(),
        }
    }

    fn write(&self, path: &str, value: Option<&Json>) -> String {
        let path: String = pointer_steps(path).map(|step| pointer_step(&self.text(&step))).collect();
        value
            .map_or_else(|| format!("{path} is removed"), |value| format!("{path} = {}", self.value(&value.to_value())))
    }

    pub fn writes(&self, changes: &[Change]) -> String {
        let mut writes: Vec<_> = changes.iter().map(|change| self.write(&change.path, change.after.as_ref())).collect();
        if !self.0.volatile.is_empty() {
            writes.sort();
        }
        writes.join(", ")
    }

    /// It reads only the parts that differ, so that a large store costs no more than its changes.
    pub fn is_same_store(&self, old: &Json, new: &Json) -> bool {
        if self.0.volatile.is_empty() {
            return old == new;
        }
        let changes = Change::between(old, new);
        let side = |of: fn(&Change) -> Option<&Json>| {
            let present = changes.iter().filter(|change| of(change).is_some());
            let mut parts: Vec<_> = present.map(|change| self.write(&change.path, of(change))).collect();
            parts.sort();
            parts
        };
        side(|change| change.before.as_ref()) == side(|change| change.after.as_ref())
    }
}
