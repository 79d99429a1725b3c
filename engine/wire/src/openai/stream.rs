//! A whole answer as the chunks of a stream.

use serde_json::{Value, json};

use crate::parts::take_pieces;

pub fn chunks(whole: &Value, with_usage: bool) -> Vec<Value> {
    let mut opening = whole["choices"][0]["message"].clone();
    let calls = opening.as_object_mut().and_then(|message| message.remove("tool_calls"));
    let texts = take_pieces(&mut opening["content"]);
    let mut deltas: Vec<_> =
        std::iter::once(opening).chain(texts.into_iter().map(|text| json!({"content": text}))).collect();
    for (index, mut call) in calls.iter().filter_map(Value::as_array).flatten().cloned().enumerate() {
        let arguments = take_pieces(&mut call["function"]["arguments"]);
        call["index"] = index.into();
        deltas.push(json!({"tool_calls": [call]}));
        deltas.extend(
            arguments
                .into_iter()
                .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let chunk = |choices: Value, usage: &Value| json!({"id": whole["id"], "object": "chat.completion.chunk", "created": 0, "model": whole["model"], "choices": choices, "usage": usage});
    let choice = |delta: Value, finish: &Value| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
    };
    let last = choice(json!({}), &whole["choices"][0]["finish_reason"]);
    let usage = with_usage.then(|| chunk(json!([]), &whole["usage"]));
    deltas.into_iter().map(|delta| choice(delta, &Value::Null)).chain([last]).chain(usage).collect()
}
