//! One message in the shape of OpenAI's Chat Completions.

use runthrough_results::{Message, Role, ToolCall, json};
use serde_json::{Map, Value, json};

/// Fields of a reply that are read here, or that the API does not take back.
const NOT_OPAQUE: [&str; 9] =
    ["role", "content", "tool_calls", "tool_call_id", "refusal", "annotations", "audio", "function_call", "name"];

/// A content that is text, or a list of parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str().or(part.as_str())).collect(),
        _ => String::new(),
    }
}

/// An object; or else the raw text, which keeps the call from being run.
pub fn read_arguments(arguments: &Value) -> Value {
    match arguments {
        Value::Object(_) => arguments.clone(),
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or_else(|| arguments.clone())
        }
        other => json::compact(other).into(),
    }
}

fn others(object: &Value, known: &[&str]) -> Value {
    let fields = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !known.contains(&key.as_str()) && !value.is_null());
    let fields: Map<_, _> = fields.map(|(key, value)| (key.clone(), value.clone())).collect();
    if fields.is_empty() { Value::Null } else { Value::Object(fields) }
}

/// Any role but `user` and `tool` is read as the assistant's. `None` if a tool call has no name.
pub fn read_message(message: &Value) -> Option<Message> {
    let role = match message["role"].as_str() {
        Some("user") => Role::User,
        Some("tool") => Role::Tool,
        _ => Role::Assistant,
    };
    let call = |call: &Value| {
        Some(ToolCall {
            id: call["id"].as_str().unwrap_or_default().to_owned(),
            name: call["function"]["name"].as_str()?.to_owned(),
            arguments: read_arguments(&call["function"]["arguments"]),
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
        let arguments = call.arguments.as_str().map_or_else(|| json::compact(&call.arguments), str::to_owned);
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
