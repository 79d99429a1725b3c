//! JSON with sorted keys, even when a user's crate switches on `serde_json/preserve_order`.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// Serializes a value with its keys sorted at every depth.
pub struct Sorted<'a>(pub &'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Object(map) if map.keys().is_sorted() => {
                serializer.collect_map(map.iter().map(|(key, value)| (key, Sorted(value))))
            }
            Value::Object(map) => {
                let mut entries: Vec<_> = map.iter().map(|(key, value)| (key, Sorted(value))).collect();
                entries.sort_by_key(|(key, _)| *key);
                serializer.collect_map(entries)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

/// One line of JSON.
pub fn compact(value: &Value) -> String {
    serde_json::to_string(&Sorted(value)).expect("a JSON value serializes")
}

/// JSON indented by two spaces.
pub fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(&Sorted(value)).expect("a JSON value serializes")
}

/// For `#[serde(serialize_with)]`.
pub fn sorted<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    Sorted(value).serialize(serializer)
}

/// For `#[serde(deserialize_with)]` on an `Option` in which `null` and absent differ.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// As [`sorted`], for a value that may be absent.
pub fn sorted_if_present<S: Serializer>(value: &Option<Arc<Value>>, serializer: S) -> Result<S::Ok, S::Error> {
    value.as_deref().map(Sorted).serialize(serializer)
}

/// Deeper than anything that a run can hold: a value from outside, wrapped in a template's, inside an event.
const STORED_DEPTH: usize = 256;

/// Reads a file that Runthrough wrote, which may be nested deeper than `serde_json` allows by itself.
pub fn read_stored<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    if depth(text) <= STORED_DEPTH {
        deserializer.disable_recursion_limit();
    }
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end().map(|()| value)
}

fn depth(text: &str) -> usize {
    let (mut open, mut deepest, mut is_in_text) = (0_usize, 0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_text = !is_in_text,
            b'[' | b'{' if !is_in_text => open += 1,
            b']' | b'}' if !is_in_text => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}

/// As JSON Schema names it.
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
