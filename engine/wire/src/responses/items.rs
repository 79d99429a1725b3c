//! Messages as the items of OpenAI's Responses API.

use runthrough_results::{Message, Role, ToolCall};
use serde_json::{Value, json};

use crate::content::text_of;
use crate::parts::{items, read_arguments, text_arguments};

/// An item with no type is a message.
pub fn kind(item: &Value) -> &str {
    item["type"].as_str().unwrap_or("message")
}

pub fn read_call(item: &Value) -> Option<ToolCall> {
    let arguments = match kind(item) {
        "custom_tool_call" => json!({"input": item["input"]}),
        _ => read_arguments(item.get("arguments").unwrap_or(&item["action"])),
    };
    let name = item["name"]
        .as_str()
        .or(kind(item).strip_suffix("_call").filter(|name| !["function", "custom_tool"].contains(name)))?;
    Some(ToolCall {
        id: text_of(item.get("call_id").unwrap_or(&item["id"])),
        name: name.to_owned(),
        arguments: arguments.into(),
        opaque: Value::Null,
    })
}

/// Whether it is a call that the agent must answer.
pub fn is_call(item: &Value) -> bool {
    matches!(kind(item), "function_call" | "custom_tool_call")
}

pub fn is_result(item: &Value) -> bool {
    matches!(kind(item), "function_call_output" | "custom_tool_call_output")
}

/// Whether it is a part of what the model says in one go.
pub fn is_of_model(item: &Value) -> bool {
    is_call(item) || kind(item) == "reasoning" || kind(item) == "message" && item["role"] == "assistant"
}

/// The items of one reply. `None` if a call has no name.
pub fn read_reply<'a>(reply: impl Iterator<Item = &'a Value> + Clone) -> Option<Message> {
    let texts: Vec<String> =
        reply.clone().filter(|item| kind(item) == "message").map(|item| text_of(&item["content"])).collect();
    // Reasoning must go back before the item that followed it, and a message with its phase.
    let must_go_back = reply.clone().any(|item| kind(item) == "reasoning" || item["phase"].is_string());
    let kept = reply
        .clone()
        .filter(|item| is_of_model(item))
        .map(|item| if is_call(item) { json!({"type": "function_call"}) } else { item.clone() });
    Some(Message {
        opaque: if must_go_back { kept.collect() } else { Value::Null },
        calls: reply.filter(|item| is_call(item)).map(read_call).collect::<Option<_>>()?,
        ..Message::new(Role::Assistant, texts.join("\n\n"))
    })
}

pub fn read_result(item: &Value) -> Message {
    let output = &item["output"];
    let text = if output.is_string() || output[0]["type"].is_string() { text_of(output) } else { output.to_string() };
    Message { call_id: Some(text_of(&item["call_id"])), ..Message::new(Role::Tool, text) }
}

pub fn write_call(call: &ToolCall) -> Value {
    json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": text_arguments(call)})
}

/// As a request's input.
pub fn write(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        return vec![json!({"type": "function_call_output", "call_id": message.call_id, "output": message.text})];
    }
    let layout = || items(&message.opaque).filter(|item| item["type"].is_string() && is_of_model(item));
    let is_text_placed =
        read_reply(layout().filter(|item| !is_call(item))).is_some_and(|placed| placed.text == message.text);
    let mut calls = message.calls.iter().map(write_call);
    let place = |item: &Value| match kind(item) {
        "function_call" => calls.next(),
        "message" if !is_text_placed => None,
        _ => Some(item.clone()),
    };
    let mut written: Vec<Value> = layout().filter_map(place).collect();
    if !is_text_placed || message.role == Role::User {
        // llama.cpp takes an earlier reply only as a whole item of output.
        written.push(match message.role {
 Role::User => json!({"type": "message", "role": "user", "content": message.text}),
 _ => json!({"type": "message", "role": "assistant", "status": "completed", "content": [{"type": "output_text", "text": message.text, "annotations": []}]}),
});
    }
    written.extend(calls);
    written
}
