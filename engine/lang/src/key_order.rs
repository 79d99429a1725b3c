//! The order in which JSON's keys were written. A `Value` forgets it, and a model fills fields in the schema's order.
//!
//! `serde_json/preserve_order` would keep it, but Cargo would switch that on in the user's own crate too.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::outside_json::is_long_number;
use crate::yaml::{Shape, Tree};

#[derive(Clone, Debug, Default)]
pub enum KeyOrder {
    #[default]
    Unknown,
    /// One too long to be held whole is text in a `Value`, and must go out as a number again.
    Number,
    List(Vec<KeyOrder>),
    Map(Vec<(String, KeyOrder)>),
}

impl KeyOrder {
    pub fn of_text(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn of_tree(tree: &Tree) -> Self {
        match &tree.shape {
            Shape::List(items) => Self::List(items.iter().map(Self::of_tree).collect()),
            Shape::Map(entries) => Self::Map(
                entries
                    .iter()
                    .filter_map(|(key, value)| Some((key.text()?.to_owned(), Self::of_tree(value))))
                    .collect(),
            ),
            _ => Self::Unknown,
        }
    }

    /// For a JSON Schema whose text is lost. Its `required` lists still have their fields in the author's order.
    pub fn of_required_fields(schema: &Value) -> Self {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let place = |field: &String| required.iter().position(|name| name == field).unwrap_or(required.len());
        let entry = |(key, value): (&String, &Value)| {
            let mut order = Self::of_required_fields(value);
            if let ("properties", Self::Map(fields)) = (key.as_str(), &mut order) {
                fields.sort_by_key(|(field, _)| place(field));
            }
            (key.clone(), order)
        };
        match schema {
            Value::Array(items) => Self::List(items.iter().map(Self::of_required_fields).collect()),
            Value::Object(map) => Self::Map(map.iter().map(entry).collect()),
            _ => Self::Unknown,
        }
    }

    /// That of the value under a key, or at an index.
    pub fn get(&self, step: &str) -> &Self {
        let found = match self {
            Self::List(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            Self::Map(entries) => entries.iter().find(|(key, _)| key == step).map(|(_, order)| order),
            _ => None,
        };
        found.unwrap_or(&Self::Unknown)
    }

    /// Puts an order at a path, making the way there.
    pub fn set(&mut self, path: &[&str], order: Self) {
        let Some((step, rest)) = path.split_first() else { return *self = order };
        let index = step.parse::<usize>().ok();
        if !matches!(self, Self::List(_) | Self::Map(_)) {
            *self = if index.is_some() { Self::List(Vec::new()) } else { Self::Map(Vec::new()) };
        }
        match (self, index) {
            (Self::List(items), Some(index)) => {
                items.resize(items.len().max(index + 1), Self::Unknown);
                items[index].set(rest, order);
            }
            (Self::Map(entries), _) => {
                let index = entries.iter().position(|(key, _)| key == step).unwrap_or_else(|| {
                    entries.push(((*step).to_owned(), Self::Unknown));
                    entries.len() - 1
                });
                entries[index].1.set(rest, order);
            }
            _ => {}
        }
    }

    /// One line of JSON. Keys that it does not know come last, sorted.
    pub fn write(&self, value: &Value) -> String {
        serde_json::to_string(&InOrder(value, self)).expect("a JSON value serializes")
    }
}

struct InOrder<'a>(&'a Value, &'a KeyOrder);

impl Serialize for InOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (Value::Array(items), KeyOrder::List(orders)) => {
                let orders = orders.iter().chain(std::iter::repeat(&KeyOrder::Unknown));
                serializer.collect_seq(items.iter().zip(orders).map(|(item, order)| InOrder(item, order)))
            }
            (Value::Object(map), KeyOrder::Map(known)) => {
                let mut rest: std::collections::BTreeMap<_, _> = map.iter().collect();
                let mut entries: Vec<_> =
                    known.iter().filter_map(|(key, order)| Some((key, InOrder(rest.remove(key)?, order)))).collect();
                entries.extend(rest.into_iter().map(|(key, value)| (key, InOrder(value, &KeyOrder::Unknown))));
                serializer.collect_map(entries)
            }
            (Value::String(digits), KeyOrder::Number) if is_long_number(digits) => {
                RawValue::from_string(digits.clone()).map_err(serde::ser::Error::custom)?.serialize(serializer)
            }
            (value, _) => runthrough_results::json::sorted(value, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for KeyOrder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(KeyOrder::Unknown)
    }
}

impl<'de> Visitor<'de> for KeyOrder {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Self::Number)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Self::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Self::Map)
    }
}
