//! JSON as loggers write it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use runthrough_lang::outside_json;
use runthrough_lang::text::clip;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// Python's `NaN` and `Infinity` are null. A key that comes twice with two values is an error, as one would be lost.
pub fn read(text: &str) -> serde_json::Result<Value> {
    let strictly = |text: &str| serde_json::from_str(&outside_json::mended(text)).map(|Strict(value)| value);
    strictly(text).or_else(|error| without_nan(text).map_or(Err(error), |text| strictly(&text)))
}

/// The keys of a map, with their values unread.
pub fn outline(bytes: &[u8]) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_slice(bytes).ok()
}

/// `None` if the text has none. Every other byte keeps its line.
pub fn without_nan(text: &str) -> Option<String> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).expect("a valid regex"));
    let mended = |token: &Captures<'_>| token.get(1).map_or("null", |text| text.as_str()).to_owned();
    (text.contains("NaN") || text.contains("Infinity")).then(|| TOKEN.replace_all(text, mended).into_owned())
}

struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).map(|item| item.map(|Strict(value)| value)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, Strict(value))) = entries.next_entry::<String, _>()? {
            match map.entry(key) {
                Entry::Vacant(free) => _ = free.insert(value),
                Entry::Occupied(taken) if *taken.get() == value => {}
                Entry::Occupied(taken) => {
                    return Err(A::Error::custom(format!("the key `{}` comes twice", clip(taken.key()))));
                }
            }
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nan_is_null_outside_text_and_no_key_is_lost() {
        assert_eq!(read(r#"[NaN, -Infinity, "\" NaN"]"#).unwrap(), json!([null, null, "\" NaN"]));
        assert_eq!(read(r#"{"a": 1, "a": 1}"#).unwrap(), json!({"a": 1}));
        assert!(read(r#"[{"a": [1], "a": []}]"#).unwrap_err().to_string().contains("`a` comes twice"));
    }
}
