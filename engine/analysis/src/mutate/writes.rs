//! Faults in what business logic saves. They go by the shape of a path, so a database's records do not multiply them.

use std::collections::BTreeSet;

use runthrough_drivers::{AgentLink, Host, McpServers, Network, Offline, Secrets};
use runthrough_results::{Change, EventKind, Json, Run, pointer_step, pointer_steps};
use runthrough_session::Functions;
use serde_json::Value;

use super::alter::shifted;
use super::fault::StoreFault;

/// The texts that a run's calls passed around. A key of the store that is one of them was chosen by a call.
pub struct RecordIds(BTreeSet<String>);

impl RecordIds {
    pub fn of(run: &Run) -> Self {
        fn collect(value: &Value, texts: &mut BTreeSet<String>) {
            match value {
                Value::String(text) => _ = texts.insert(text.clone()),
                Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
                Value::Object(map) => map.values().for_each(|item| collect(item, texts)),
                _ => {}
            }
        }
        let mut texts = BTreeSet::new();
        for event in &run.events {
            if let EventKind::ToolCall { arguments: value, .. } | EventKind::ToolResult { result: value, .. } =
                &event.kind
            {
                collect(value, &mut texts);
            }
        }
        Self(texts)
    }

    /// The pointer with `*` for each place in a list and each record's id.
    pub fn shape(&self, pointer: &str) -> String {
        // `line2` is the name of a field, and `W2`, `FH-207` and `ada@example.com` are not.
        let is_field_name = |key: &str| {
            let stem = key.strip_suffix(|c: char| c.is_ascii_digit()).unwrap_or(key);
            !stem.contains(|c: char| c.is_ascii_digit() || c == '@')
                && (stem == key || stem.ends_with(char::is_lowercase))
        };
        starred(pointer, |depth, key| is_index(key) || depth > 0 && (self.0.contains(key) || !is_field_name(key)))
    }
}

/// The pointer with `*` for each place in a list alone. A waiver may name a fault by this too.
pub fn shape_with_ids(pointer: &str) -> String {
    starred(pointer, |_, key| is_index(key))
}

fn is_index(key: &str) -> bool {
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_digit())
}

fn starred(pointer: &str, varies: impl Fn(usize, &str) -> bool) -> String {
    let step = |(depth, key): (usize, String)| if varies(depth, &key) { "/*".to_owned() } else { pointer_step(&key) };
    pointer_steps(pointer).enumerate().map(step).collect()
}

/// The pointer of each number that a change writes.
pub fn numbers(change: &Change) -> Vec<String> {
    fn collect(value: &Json, pointer: String, found: &mut Vec<String>) {
        match value {
            Json::Number(_) => found.push(pointer),
            Json::List(items) => {
                items.iter().enumerate().for_each(|(index, item)| collect(item, format!("{pointer}/{index}"), found));
            }
            Json::Map(map) => {
                map.iter().for_each(|(key, inner)| collect(inner, format!("{pointer}{}", pointer_step(key)), found))
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    change.after.iter().for_each(|value| collect(value, change.path.clone(), &mut found));
    found
}

/// A host with no network, on which the tool or state `by` gets its writes to `path` wrong.
pub struct Miswriting<'a> {
    pub by: &'a str,
    pub path: &'a str,
    pub fault: StoreFault,
    pub ids: &'a RecordIds,
    pub inner: &'a mut dyn Host,
}

impl Host for Miswriting<'_> {
    fn secrets(&self) -> &dyn Secrets {
        self.inner.secrets()
    }

    fn network(&self) -> &dyn Network {
        &Offline
    }

    fn servers(&mut self) -> &mut dyn McpServers {
        self.inner.servers()
    }

    fn agent(&mut self) -> &mut dyn AgentLink {
        self.inner.agent()
    }

    fn nonce(&self) -> &str {
        self.inner.nonce()
    }
}

impl Functions for Miswriting<'_> {
    fn before_save(&self, by: &str, before: &Json, after: &mut Json) {
        if by != self.by {
            return;
        }
        let (changes, is_hit) = (Change::between(before, after), |pointer: &str| self.ids.shape(pointer) == self.path);
        match self.fault {
            StoreFault::WriteDropped => {
                after.clone_from(before);
                changes.iter().filter(|change| !is_hit(&change.path)).for_each(|change| change.apply(after));
            }
            StoreFault::NumberChanged => {
                for pointer in changes.iter().flat_map(numbers).filter(|pointer| is_hit(pointer)) {
                    if let Some(Json::Number(number)) = after.pointer(&pointer) {
                        after.set(&pointer, Some(Json::from(&shifted(number, 1).unwrap_or_default())));
                    }
                }
            }
        }
    }
}
