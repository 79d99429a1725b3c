//! Starting points for an author: a tool's arguments, and assertions about a turn.

use std::collections::BTreeSet;

use runthrough_engine::yaml::flow;
use runthrough_results::{Event, EventKind, Run, Status};
use serde_json::{Map, Value, json};

use super::write::literal;

/// A check on more of a reply than this would break at every rewording.
const QUOTED_WORDS: usize = 4;

/// The required arguments, each with an empty value of its type, as one line of YAML.
pub fn arguments(schema: &Value) -> String {
    flow(&Value::Object(required_properties(schema)))
}

fn required_properties(schema: &Value) -> Map<String, Value> {
    let names = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    names.map(|name| (name.to_owned(), empty_value(&schema["properties"][name]))).collect()
}

fn empty_value(schema: &Value) -> Value {
    match (schema["enum"].get(0), schema["type"].as_str()) {
        (Some(first), _) => first.clone(),
        (_, Some("number" | "integer")) => json!(0),
        (_, Some("boolean")) => json!(false),
        (_, Some("array")) => json!([]),
        (_, Some("object")) => Value::Object(required_properties(schema)),
        _ => json!(""),
    }
}

/// Assertions that pin what the last turn of `run` did, each as one line of YAML.
pub fn assertions(turn: &[Event], run: &Run) -> Vec<String> {
    let mut checks: Vec<(&str, Value)> = run.session.state.iter().map(|state| ("state_is", json!(state))).collect();
    let mut changed = BTreeSet::new();
    let mut reply = None;
    for event in turn {
        match &event.kind {
            EventKind::Transition { from, to, event, .. } => {
                checks.push(("transition", json!({"from": from, "event": event, "to": to})));
            }
            EventKind::ToolCall { name, .. } if name.starts_with("workflow__") => {}
            EventKind::ToolCall { name, arguments, .. } if *arguments == json!({}) => {
                checks.push(("tools_called", json!(name)))
            }
            EventKind::ToolCall { name, arguments, .. } => {
                checks.push(("tool_args", json!({"tool_name": name, "expected_args": matcher(arguments)})));
            }
            EventKind::StoreChange { changes, .. } => {
                let keys = changes.iter().filter_map(|change| change.path.split('/').nth(1));
                changed.extend(keys.map(|key| key.replace("~1", "/").replace("~0", "~")));
            }
            EventKind::Assistant { text, .. } if !text.trim().is_empty() => reply = Some(text),
            _ => {}
        }
    }
    let store = &run.session.store;
    if !changed.is_empty() {
        let keys = changed.iter().map(|key| (escaped(key), store.get(key).map_or(json!({"$absent": true}), matcher)));
        checks.push(("store", keys.collect()));
    } else if store.as_object().is_some_and(|store| !store.is_empty()) {
        checks.push(("store_unchanged", json!(true)));
    }
    if let Some(first_line) = reply.and_then(|text| text.trim().lines().next()) {
        let opening: String = first_line.split_inclusive(' ').take(QUOTED_WORDS).collect();
        checks.push(("content_includes", json!(literal(opening.trim_end()))));
    }
    if run.session.state.is_some() {
        checks.push(("completed", json!(run.session.status == Status::Completed)));
    }
    let mut seen = BTreeSet::new();
    checks
        .into_iter()
        .map(|(name, value)| format!("{name}: {}", flow(&value)))
        .filter(|line| seen.insert(line.clone()))
        .collect()
}

/// A matcher that holds for `value`.
fn matcher(value: &Value) -> Value {
    match value {
        Value::String(text) => literal(text).into(),
        Value::Array(items) => items.iter().map(matcher).collect(),
        Value::Object(map) if map.is_empty() => json!({"$length": 0}),
        Value::Object(map) => map.iter().map(|(key, value)| (escaped(key), matcher(value))).collect(),
        scalar => scalar.clone(),
    }
}

fn escaped(key: &str) -> String {
    if key.starts_with('$') { format!("${key}") } else { key.to_owned() }
}
