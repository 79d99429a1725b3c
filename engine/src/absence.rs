//! Warns of a key that a check wants absent, and that nothing ever had.

use std::collections::BTreeSet;

use runthrough_results::{Check, Diagnostic, EventKind, Pack, Run, Severity};
use serde_json::Value;

use crate::outcome::assertions;

/// Takes back the warnings that [`keys_never_present`] added.
pub fn drop_derived_warnings(pack: &mut Pack) {
    pack.warnings.retain(|warning| !warning.message.starts_with(NEVER_PRESENT));
}

const NEVER_PRESENT: &str = "this `$absent` or negation may be checking a misspelt key";

/// A key that no run ever had is absent for the wrong reason, as likely as not.
pub fn keys_never_present(runs: &[&Run], checks: &[&Check]) -> BTreeSet<Diagnostic> {
    let events = || runs.iter().flat_map(|run| &run.events).map(|event| &event.kind);
    let mut doubted: Vec<_> = runs
        .iter()
        .flat_map(|run| assertions(run))
        .flat_map(|result| result.absent_keys.iter().map(|key| (key.as_str(), &result.detail.at)))
        .chain(checks.iter().flat_map(|check| check.absent_keys.iter().map(|key| (key.as_str(), &check.detail.at))))
        .collect();
    for value in runs.iter().map(|run| &run.initial_store).chain(checks.iter().map(|check| &check.result)) {
        doubted.retain(|(key, _)| !has_key(value, key));
    }
    for kind in events().take(if doubted.is_empty() { 0 } else { usize::MAX }) {
        doubted.retain(|(key, _)| match kind {
            EventKind::ToolCall { arguments: value, .. } | EventKind::ToolResult { result: value, .. } => {
                !has_key(value, key)
            }
            EventKind::Artifact { name, .. } => name != key,
            EventKind::StoreChange { changes, .. } => !changes.iter().any(|change| {
                change.path.rsplit('/').next() == Some(*key)
                    || change.after.as_ref().is_some_and(|value| has_key(value, key))
            }),
            _ => true,
        });
    }
    let warn = |(key, at): (&str, &Option<_>)| {
        Diagnostic::new(Severity::Warning, at.clone(), format!("{NEVER_PRESENT}: `{key}` never existed in any run"))
    };
    doubted.into_iter().map(warn).collect()
}

fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(map) => map.contains_key(key) || map.values().any(|inner| has_key(inner, key)),
        Value::Array(items) => items.iter().any(|inner| has_key(inner, key)),
        _ => false,
    }
}
