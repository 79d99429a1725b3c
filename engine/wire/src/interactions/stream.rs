//! A whole interaction as the events of a stream.

use serde_json::{Value, json};

use super::steps::kind;
use crate::parts::{items, pieces};

pub fn events(whole: &Value) -> Vec<Value> {
    let opening = json!({"id": whole["id"], "object": "interaction", "model": whole["model"], "status": "in_progress"});
    let mut events = vec![json!({"event_type": "interaction.created", "interaction": opening})];
    for (index, step) in items(&whole["steps"]).enumerate() {
        let (opening, deltas) = split(step);
        events.push(json!({"event_type": "step.start", "index": index, "step": opening}));
        events.extend(
            deltas.into_iter().map(|delta| json!({"event_type": "step.delta", "index": index, "delta": delta})),
        );
        events.push(json!({"event_type": "step.stop", "index": index}));
    }
    events.push(json!({"event_type": "interaction.completed", "interaction": whole}));
    events
}

/// The step as it starts, and what is then added to it.
fn split(step: &Value) -> (Value, Vec<Value>) {
    match kind(step) {
        "model_output" => {
            let of_part = |part: &Value| match part["text"].as_str() {
                Some(text) => pieces(text).into_iter().map(|text| json!({"type": "text", "text": text})).collect(),
                None => vec![part.clone()],
            };
            (json!({"type": "model_output"}), items(&step["content"]).flat_map(of_part).collect())
        }
        "function_call" => {
            let mut opening = step.clone();
            let arguments = pieces(&std::mem::replace(&mut opening["arguments"], json!({})).to_string());
            (
                opening,
                arguments.into_iter().map(|piece| json!({"type": "arguments_delta", "arguments": piece})).collect(),
            )
        }
        "thought" => {
            let summary = items(&step["summary"]).map(|part| json!({"type": "thought_summary", "content": part}));
            let signed = step.get("signature").map(|mark| json!({"type": "thought_signature", "signature": mark}));
            (json!({"type": "thought"}), summary.chain(signed).collect())
        }
        _ => (step.clone(), Vec::new()),
    }
}
