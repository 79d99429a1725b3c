//! JSON whose copies share structure, for stores and data of any size.

mod collections;
mod convert;

use std::sync::Arc;

pub use collections::{List, Map};
use serde_json::Number;

/// A JSON value. A clone costs nothing, and a write copies only the way down to what it changes.
/// Equal values hash alike, and a list or map is read for that only once.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Arc<str>),
    List(List),
    Map(Map),
}

/// What every value counts toward [`Json::bytes`], beside its content.
const BYTES_OF_ANY_VALUE: u64 = 8;

impl Json {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The value under `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    /// What a JSON Pointer, such as `/refunds/0`, leads to.
    pub fn pointer(&self, pointer: &str) -> Option<&Self> {
        pointer_steps(pointer).try_fold(self, |value, step| match value {
            Self::List(list) => list.get(step.parse().ok()?),
            _ => value.get(&step),
        })
    }

    /// Puts `value` at a JSON Pointer, or with `None` removes what is there. An index past the end of a list adds to
    /// it. If the way there does not exist, nothing changes.
    pub fn set(&mut self, pointer: &str, value: Option<Self>) {
        self.set_below(&pointer_steps(pointer).collect::<Vec<_>>(), value);
    }

    fn set_below(&mut self, steps: &[String], value: Option<Self>) {
        let Some((step, rest)) = steps.split_first() else {
            *self = value.unwrap_or_default();
            return;
        };
        let new_child = |old: Option<&Self>| {
            if rest.is_empty() {
                return value;
            }
            let mut child = old?.clone();
            child.set_below(rest, value);
            Some(child)
        };
        match self {
            Self::Map(map) => match new_child(map.get(step)) {
                Some(child) => map.insert(step, child),
                None => drop(map.remove(step)),
            },
            Self::List(list) => {
                let index = step.parse().ok().filter(|index| *index < list.len());
                match (index, new_child(index.and_then(|index| list.get(index)))) {
                    (Some(index), Some(child)) => list.set(index, child),
                    (Some(index), None) => drop(list.remove(index)),
                    (None, Some(child)) => list.push(child),
                    (None, None) => {}
                }
            }
            _ => {}
        }
    }

    /// Roughly the bytes of its text, known without reading it.
    pub fn bytes(&self) -> u64 {
        let content = match self {
            Self::Text(text) => text.len() as u64,
            Self::List(list) => list.size().bytes,
            Self::Map(map) => map.size().bytes,
            _ => 0,
        };
        content.saturating_add(BYTES_OF_ANY_VALUE)
    }

    /// Its levels of maps and lists. Removing a deep part does not lower it.
    pub fn height(&self) -> usize {
        match self {
            Self::List(list) => list.size().height + 1,
            Self::Map(map) => map.size().height + 1,
            _ => 0,
        }
    }
}

/// A key as one step of a JSON Pointer.
pub fn pointer_step(key: &str) -> String {
    if key.contains(['~', '/']) {
        format!("/{}", key.replace('~', "~0").replace('/', "~1"))
    } else {
        ["/", key].concat()
    }
}

/// The keys and indexes of a JSON Pointer.
pub fn pointer_steps(pointer: &str) -> impl Iterator<Item = String> {
    let unescaped =
        |step: &str| if step.contains('~') { step.replace("~1", "/").replace("~0", "~") } else { step.to_owned() };
    pointer.split('/').skip(1).map(unescaped)
}
