//! One message in the shape of OpenAI's Chat Completions.

use runthrough_results::{Message, Role, ToolCall};
use serde_json::{Map, Value, json};

use crate::content::{text_of, unread_key, unread_part};
use crate::parts::read_arguments;

/// Fields of a reply that are read here, or that the API does not take back.
const NOT_OPAQUE: [&str; 9] =
    ["role", "content", "tool_calls", "tool_call_id", "refusal", "annotations", "audio", "function_call", "name"];

fn others(object: &Value, known: &[&str]) -> Value {
    let fields = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !known.contains(&key.as_str()) && !value.is_null());
    let fields: Map<_, _> = fields.map(|(key, value)| (key.clone(), value.clone())).collect();
    if fields.is_empty() { Value::Null } else { Value::Object(fields) }
}

/// The first thing in it that [`read_message`] passes over, and that may hold text or calls.
pub fn unread_in(message: &Value, also_read: &[&str]) -> Option<String> {
    let read = [&["content", "tool_calls", "function_call", "refusal"], also_read].concat();
    if !message["tool_calls"].is_null() && !message["tool_calls"].is_array() {
        return Some("a `tool_calls` that is not a list".to_owned());
    }
    unread_part(&message["content"], &["refusal"]).or_else(|| unread_key(message, &read))
}

pub fn is_refusal(message: &Value) -> bool {
    let mut parts = message["content"].as_array().into_iter().flatten();
    !text_of(&message["refusal"]).is_empty() || parts.any(|part| part["type"] == "refusal")
}

/// Any role but `user` and `tool` is read as the assistant's. `None` if a tool call has no name.
pub fn read_message(message: &Value) -> Option<Message> {
    let role = match message["role"].as_str() {
        Some("user") => Role::User,
        Some("tool" | "function") => Role::Tool,
        _ => Role::Assistant,
    };
    let call = |call: &Value| {
        Some(ToolCall {
            id: call["id"].as_str().unwrap_or_default().to_owned(),
            name: call["function"]["name"].as_str()?.to_owned(),
            arguments: read_arguments(&call["function"]["arguments"]).into(),
            opaque: others(call, &["id", "type", "function", "index"]),
        })
    };
    let older_call = message["function_call"].is_object().then(|| json!({"function": message["function_call"]}));
    Some(Message {
        role,
        text: Some(text_of(&message["content"]))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| text_of(&message["refusal"])),
        calls: message["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(&older_call)
            .map(call)
            .collect::<Option<_>>()?,
        call_id: message["tool_call_id"].as_str().map(str::to_owned),
        is_error: false,
        opaque: others(message, &NOT_OPAQUE),
    })
}

fn with_opaque(mut object: Value, opaque: &Value) -> Value {
    for (key, value) in opaque.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
    object
}

pub fn write_message(message: &Message) -> Value {
    let call = |call: &ToolCall| {
        let arguments = crate::parts::text_arguments(call);
        with_opaque(
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}),
            &call.opaque,
        )
    };
    let written = match message.role {
        Role::Tool => json!({"role": "tool", "tool_call_id": message.call_id, "content": message.text}),
        role if message.calls.is_empty() => json!({"role": role, "content": message.text}),
        role => {
            let content = Some(&message.text).filter(|text| !text.is_empty());
            json!({"role": role, "content": content, "tool_calls": message.calls.iter().map(call).collect::<Value>()})
        }
    };
    with_opaque(written, &message.opaque)
}
