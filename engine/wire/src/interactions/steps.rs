//! Messages as the steps of an interaction.

use std::sync::Arc;

use runthrough_results::{Message, Role, ToolCall, json};
use serde_json::{Value, json};

use crate::content::text_of;
use crate::parts::{items, object_arguments, read_arguments};

pub fn kind(step: &Value) -> &str {
    step["type"].as_str().unwrap_or_default()
}

/// A request's `input` is a text, one part, a list of parts or a list of steps.
pub fn of_input(input: &Value) -> Vec<Value> {
    let is_part = |item: &Value| ["text", "image", "audio", "document", "video"].contains(&kind(item));
    let written = match input {
        Value::Null => return Vec::new(),
        Value::String(text) => return vec![said_by_user(text)],
        Value::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    };
    let step = |group: &[Value]| match is_part(&group[0]) {
        true => json!({"type": "user_input", "content": group}),
        false => group[0].clone(),
    };
    written.chunk_by(|a, b| is_part(a) && is_part(b)).map(step).collect()
}

pub fn said_by_user(text: &str) -> Value {
    json!({"type": "user_input", "content": [{"type": "text", "text": text}]})
}

/// Whether it is a part of what the model says in one go.
pub fn is_of_model(step: &Value) -> bool {
    matches!(kind(step), "thought" | "model_output" | "function_call")
}

/// A call that Google runs itself, such as `google_search_call`, may be named by its type alone.
pub fn read_call(step: &Value) -> Option<ToolCall> {
    let name = step["name"].as_str().or(kind(step).strip_suffix("_call").filter(|name| *name != "function"))?;
    let arguments = read_arguments(&step["arguments"]).into();
    Some(ToolCall { id: text_of(&step["id"]), name: name.to_owned(), arguments, opaque: Value::Null })
}

/// The steps of one reply. `None` if a call has no name.
pub fn read_reply(steps: &[Value]) -> Option<Message> {
    let of_kind = |wanted: &'static str| steps.iter().filter(move |step| kind(step) == wanted);
    let thoughts: Vec<Value> = of_kind("thought").cloned().collect();
    let texts: Vec<String> = of_kind("model_output").map(|step| text_of(&step["content"])).collect();
    Some(Message {
        calls: of_kind("function_call").map(read_call).collect::<Option<_>>()?,
        opaque: if thoughts.is_empty() { Value::Null } else { thoughts.into() },
        ..Message::new(Role::Assistant, texts.join("\n\n"))
    })
}

pub fn read_result(step: &Value) -> Message {
    let result = &step["result"];
    let is_text = result.is_string() || result[0]["type"].is_string();
    Message {
        call_id: Some(text_of(&step["call_id"])),
        is_error: step["is_error"] == true,
        ..Message::new(Role::Tool, if is_text { text_of(result) } else { json::compact(result) })
    }
}

pub fn write_reply(message: &Message) -> Vec<Value> {
    let thoughts = items(&message.opaque).filter(|step| kind(step) == "thought").cloned();
    let text = (!message.text.is_empty())
        .then(|| json!({"type": "model_output", "content": [{"type": "text", "text": message.text}]}));
    let call = |call: &ToolCall| json!({"type": "function_call", "id": call.id, "name": call.name, "arguments": object_arguments(call)});
    thoughts.chain(text).chain(message.calls.iter().map(call)).collect()
}

/// The steps of the message with this index, in a request.
pub fn write(messages: &[Arc<Message>], index: usize) -> Vec<Value> {
    let message = &messages[index];
    match message.role {
        Role::User => vec![said_by_user(&message.text)],
        Role::Assistant => write_reply(message),
        Role::Tool => {
            let mut calls = messages[..index].iter().rev().flat_map(|earlier| &earlier.calls);
            let name = calls.find(|call| Some(&call.id) == message.call_id.as_ref()).map(|call| &call.name);
            let result = json!([{"type": "text", "text": message.text}]);
            vec![
                json!({"type": "function_result", "call_id": message.call_id, "name": name, "result": result, "is_error": message.is_error}),
            ]
        }
    }
}
