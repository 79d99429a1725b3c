//! Writes a model's reply as each API would, whole or as a stream of server-sent events.

use runthrough_engine::model::Api;
use runthrough_engine::run::ModelReply;
use runthrough_engine::transcript::openai::write_message;
use runthrough_results::Usage;
use serde_json::{Value, json};

use crate::net::anthropic;

/// Text and arguments stream in pieces this long, so that a client's joining of them is tested too.
const PIECE_CHARS: usize = 12;

pub fn whole(api: Api, asked: &Value, reply: &ModelReply) -> Value {
    let Usage { input_tokens, output_tokens, .. } = reply.usage;
    // Frameworks merge messages by id, so no two replies of a conversation may share one.
    let id = runthrough_engine::text::digest(&asked.to_string());
    match api {
        Api::OpenAi => json!({
            "id": format!("chatcmpl-{id}"),
            "object": "chat.completion",
            "created": 0,
            "model": asked["model"],
            "choices": [{
                "index": 0,
                "message": write_message(&reply.to_message()),
                "finish_reason": if reply.calls.is_empty() { "stop" } else { "tool_calls" },
            }],
            "usage": {"prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": reply.usage.tokens()},
        }),
        Api::Anthropic => json!({
            "id": format!("msg_{id}"),
            "type": "message",
            "role": "assistant",
            "model": asked["model"],
            "content": anthropic::blocks(&reply.to_message()),
            "stop_reason": if reply.calls.is_empty() { "end_turn" } else { "tool_use" },
            "stop_sequence": null,
            "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens},
        }),
    }
}

pub fn stream(api: Api, asked: &Value, reply: &ModelReply) -> String {
    let whole = whole(api, asked, reply);
    match api {
        Api::OpenAi => {
            let chunks = openai_chunks(&whole, asked["stream_options"]["include_usage"] == true);
            chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).chain(["data: [DONE]\n\n".to_owned()]).collect()
        }
        Api::Anthropic => {
            let line =
                |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
            anthropic_events(&whole).iter().map(line).collect()
        }
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(PIECE_CHARS).map(String::from_iter).collect()
}

/// Takes the text at `value` away, and returns it in pieces.
fn take_pieces(value: &mut Value) -> Vec<String> {
    pieces(std::mem::replace(value, "".into()).as_str().unwrap_or_default())
}

fn openai_chunks(whole: &Value, with_usage: bool) -> Vec<Value> {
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

fn anthropic_events(whole: &Value) -> Vec<Value> {
    let mut opening = whole.clone();
    let blocks = std::mem::replace(&mut opening["content"], json!([]));
    let stop_reason = opening["stop_reason"].take();
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, mut block) in blocks.as_array().into_iter().flatten().cloned().enumerate() {
        let (kind, field, parts) = match block["type"].as_str() {
            Some("text") => ("text_delta", "text", take_pieces(&mut block["text"])),
            Some("tool_use") => (
                "input_json_delta",
                "partial_json",
                pieces(&std::mem::replace(&mut block["input"], json!({})).to_string()),
            ),
            _ => ("", "", Vec::new()),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            parts.into_iter().map(
                |part| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": null}, "usage": whole["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}
