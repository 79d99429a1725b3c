//! One difference between two versions of the store.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A value that was added (no `before`), removed (no `after`) or replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSON Pointer, such as `/refunds/0`.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none", with = "crate::json::optional")]
    pub before: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none", with = "crate::json::optional")]
    pub after: Option<Value>,
}

impl Change {
    /// The changes that turn `before` into `after` when applied in order.
    pub fn between(before: &Value, after: &Value) -> Vec<Self> {
        let mut changes = Vec::new();
        collect("", Some(before), Some(after), &mut changes);
        changes
    }

    /// Makes the change. A path that `store` lacks is left alone.
    pub fn apply(&self, store: &mut Value) {
        let Some((parent, key)) = self.path.rsplit_once('/') else {
            *store = self.after.clone().unwrap_or_default();
            return;
        };
        match (store.pointer_mut(parent), self.after.clone()) {
            (Some(Value::Object(map)), after) => {
                let key = key.replace("~1", "/").replace("~0", "~");
                match after {
                    Some(value) => map.insert(key, value),
                    None => map.remove(&key),
                };
            }
            (Some(Value::Array(items)), after) => match (key.parse::<usize>().ok().filter(|i| *i < items.len()), after)
            {
                (Some(index), Some(value)) => items[index] = value,
                (Some(index), None) => drop(items.remove(index)),
                (None, value) => items.extend(value),
            },
            _ => {}
        }
    }
}

fn collect(path: &str, before: Option<&Value>, after: Option<&Value>, changes: &mut Vec<Change>) {
    match (before, after) {
        _ if before == after => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<std::collections::BTreeSet<_>>() {
                let path = format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"));
                collect(&path, old.get(key), new.get(key), changes);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            // Removals go last to first, so that each index is still right when it is applied.
            for index in (0..new.len()).chain((new.len()..old.len()).rev()) {
                if old.get(index) != new.get(index) {
                    collect(&format!("{path}/{index}"), old.get(index), new.get(index), changes);
                }
            }
        }
        _ => changes.push(Change { path: path.to_owned(), before: before.cloned(), after: after.cloned() }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn saved_changes_rebuild_the_new_store() {
        let mut store = json!({"a/b": 1, "gone": null, "long": [1, 2, 3], "short": [{"n": 1}]});
        let after = json!({"a/b": 2, "new": null, "long": [1], "short": [{"n": 2}, 5, 6]});
        let saved = serde_json::to_string(&Change::between(&store, &after)).unwrap();
        for change in serde_json::from_str::<Vec<Change>>(&saved).unwrap() {
            change.apply(&mut store);
        }
        assert_eq!(store, after);
    }
}
