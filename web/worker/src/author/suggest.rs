//! Starting points for an author: a tool's arguments, and assertions about a turn.

use std::collections::BTreeSet;

use runthrough_engine::formats::write::{CheckDraft, literal_key, literal_matcher, literal_text};
use runthrough_engine::lang::yaml::flow;
use runthrough_engine::spec::{Builtin, Dialect};
use runthrough_results::{Approval, Event, EventKind, Run, Status, pointer_steps};
use serde_json::{Map, Value, json};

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
    let mut checks: Vec<(&'static str, Value)> =
        run.session.state.iter().map(|state| ("state_is", json!(state))).collect();
    let ids = super::ids::Generated::in_run(run);
    let went_wrong = |number: u32| {
        turn.iter()
            .any(|event| matches!(event.kind, EventKind::ToolResult { call, error: Some(_), .. } if call == number))
    };
    let waiting = run.waiting_tools();
    checks.extend((!waiting.is_empty()).then(|| ("awaits_approval", json!({"tools": waiting}))));
    let mut changed = BTreeSet::new();
    let mut reply = None;
    for event in turn {
        match &event.kind {
            EventKind::Transition { from, to, event, .. } => {
                checks.push(("transition", json!({"from": from, "event": event, "to": to})));
            }
            // A refused call is more likely a slip of the author than the thing to keep true.
            EventKind::ToolCall { call, name, .. }
                if Builtin::is_of_workflow(name) || went_wrong(*call) || waiting.contains(name) => {}
            EventKind::Approval { name, status: Approval::Approved, .. } => checks.push(("tools_called", json!(name))),
            EventKind::Approval { name, status: Approval::Denied, .. } => {
                checks.push(("tools_not_called", json!(name)))
            }
            EventKind::ToolCall { name, arguments, .. } if **arguments == json!({}) => {
                checks.push(("tools_called", json!(name)))
            }
            EventKind::ToolCall { name, arguments, .. } => {
                checks.push((
                    "tool_args",
                    json!({"tool_name": name, "expected_args": ids.loosen(&literal_matcher(arguments))}),
                ));
            }
            EventKind::StoreChange { changes, .. } => {
                changed.extend(changes.iter().filter_map(|change| pointer_steps(&change.path).next()));
            }
            EventKind::Assistant { text, .. } if !text.trim().is_empty() => reply = Some(text),
            _ => {}
        }
    }
    let store = &run.session.store;
    if !changed.is_empty() {
        let keys = changed.iter().map(|key| {
            (
                literal_key(key),
                store
                    .get(key)
                    .map_or(json!({"$absent": true}), |value| ids.loosen(&literal_matcher(&value.to_value()))),
            )
        });
        checks.push(("store", keys.collect()));
    } else if store.as_map().is_some_and(|store| !store.is_empty()) {
        checks.push(("store_unchanged", json!(true)));
    }
    if let Some(first_line) = reply.and_then(|text| text.trim().lines().next()) {
        let first_line = &first_line[..ids.find(first_line).map_or(first_line.len(), |(at, _)| at)];
        let opening: String = first_line.split_inclusive(' ').take(QUOTED_WORDS).collect();
        checks.extend((!opening.is_empty()).then(|| ("content_includes", json!(literal_text(opening.trim_end())))));
    }
    if run.session.state.is_some() {
        checks.push(("completed", json!(run.session.status == Status::Completed)));
    }
    let mut seen = BTreeSet::new();
    checks
        .into_iter()
        .map(|(name, value)| CheckDraft::Typed(name, value).line(Dialect::Native))
        .filter(|line| seen.insert(line.clone()))
        .collect()
}
