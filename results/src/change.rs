//! One difference between two versions of the store.

use serde::{Deserialize, Serialize};

use crate::{Json, pointer_step};

/// A value that was added (no `before`), removed (no `after`) or replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSON Pointer, such as `/refunds/0`.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::json::present")]
    pub before: Option<Json>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::json::present")]
    pub after: Option<Json>,
}

impl Change {
    /// The changes that turn `before` into `after` when applied in order.
    pub fn between(before: &Json, after: &Json) -> Vec<Self> {
        Self::at("", Some(before), Some(after))
    }

    /// As [`Self::between`], for the two versions of what is at `path`.
    pub fn at(path: &str, before: Option<&Json>, after: Option<&Json>) -> Vec<Self> {
        let mut changes = Vec::new();
        collect(path, before, after, &mut changes);
        changes
    }

    /// Makes the change. A path that `store` lacks is left alone.
    pub fn apply(&self, store: &mut Json) {
        store.set(&self.path, self.after.clone());
    }
}

fn collect(path: &str, before: Option<&Json>, after: Option<&Json>, changes: &mut Vec<Change>) {
    match (before, after) {
        (Some(Json::Map(old)), Some(Json::Map(new))) => {
            for key in old.differing_keys(new) {
                collect(&[path, &pointer_step(key)].concat(), old.get(key), new.get(key), changes);
            }
        }
        (Some(Json::List(old)), Some(Json::List(new))) => {
            // Removals go last to first, so that each index is still right when it is applied.
            let (added, removed) = (old.len()..new.len(), (new.len()..old.len()).rev());
            for index in old.differing_indexes(new).into_iter().chain(added).chain(removed) {
                collect(&format!("{path}/{index}"), old.get(index), new.get(index), changes);
            }
        }
        _ if before == after => {}
        _ => changes.push(Change { path: path.to_owned(), before: before.cloned(), after: after.cloned() }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn saved_changes_rebuild_the_new_store() {
        let mut store = Json::from(&json!({"a/b": 1, "gone": null, "long": [1, 2, 3], "short": [{"n": 1}]}));
        let after = Json::from(&json!({"a/b": 2, "new": null, "long": [1], "short": [{"n": 2}, 5, 6]}));
        let saved = serde_json::to_string(&Change::between(&store, &after)).unwrap();
        for change in serde_json::from_str::<Vec<Change>>(&saved).unwrap() {
            change.apply(&mut store);
        }
        assert_eq!(store, after);
    }
}
