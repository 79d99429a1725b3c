//! Messages as Gemini's contents.

use std::sync::Arc;

use runthrough_results::{Message, Role, ToolCall, json};
use serde_json::{Value, json};

use crate::content::text_of;
use crate::parts::{items, object_arguments, parse_result, read_arguments};

/// What Google says to send with a call that its model did not sign.
const UNSIGNED: &str = "skip_thought_signature_validator";
/// Starts the ids given here to calls that had none.
const MADE_UP: &str = "unnamed_";

/// The API takes each key in camel case or in snake case.
pub fn field<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    let snake_case = || {
        camel_case
            .chars()
            .map(|c| if c.is_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.into() })
            .collect::<String>()
    };
    object.get(camel_case).unwrap_or_else(|| &object[snake_case()])
}

/// The first key of a part that is not read here.
pub fn unread_key(part: &Value) -> Option<&str> {
    const READ: [&str; 8] = [
        "text",
        "thought",
        "thoughtSignature",
        "thought_signature",
        "functionCall",
        "function_call",
        "functionResponse",
        "function_response",
    ];
    part.as_object()?
        .iter()
        .find(|(key, value)| !value.is_null() && !READ.contains(&key.as_str()))
        .map(|(key, _)| key.as_str())
}

/// In a list, so that no other API's codec takes it for its own.
fn signature(part: &Value) -> Value {
    Some(field(part, "thoughtSignature"))
        .filter(|signature| signature.is_string())
        .map(|signature| json!([{"thoughtSignature": signature}]))
        .unwrap_or_default()
}

/// What the model said. `None` if a call has no name.
pub fn read_reply(parts: &Value) -> Option<Message> {
    let (calls, others): (Vec<_>, Vec<_>) = items(parts).partition(|part| field(part, "functionCall").is_object());
    let read_call = |part: &Value| {
        let call = field(part, "functionCall");
        Some(ToolCall {
            id: text_of(&call["id"]),
            name: call["name"].as_str()?.to_owned(),
            arguments: read_arguments(&call["args"]).into(),
            opaque: signature(part),
        })
    };
    Some(Message {
        calls: calls.into_iter().map(read_call).collect::<Option<_>>()?,
        opaque: others.into_iter().map(signature).rfind(|signature| !signature.is_null()).unwrap_or_default(),
        ..Message::new(Role::Assistant, text_of(parts))
    })
}

/// Reads contents in order. Ids are optional in this API, so a result with none answers the first open call of its name.
#[derive(Default)]
pub struct Contents {
    calls_seen: usize,
    open: Vec<(String, String)>,
}

impl Contents {
    /// `None` if a call has no name.
    pub fn read(&mut self, content: &Value) -> Option<Vec<Message>> {
        let parts = &content["parts"];
        let mut messages: Vec<_> = items(parts)
            .map(|part| field(part, "functionResponse"))
            .filter(|result| result.is_object())
            .map(|result| self.read_result(result))
            .collect();
        let mut said = read_reply(parts)?;
        if content["role"] != "model" && said.calls.is_empty() {
            messages.extend((!said.text.is_empty()).then(|| Message::new(Role::User, said.text)));
            return Some(messages);
        }
        for call in &mut said.calls {
            self.calls_seen += 1;
            if call.id.is_empty() {
                call.id = format!("{MADE_UP}{}", self.calls_seen);
            }
            self.open.push((call.id.clone(), call.name.clone()));
        }
        messages.extend((messages.is_empty() || !said.calls.is_empty() || !said.text.is_empty()).then_some(said));
        Some(messages)
    }

    fn read_result(&mut self, result: &Value) -> Message {
        let by_id = self.open.iter().position(|(id, _)| result["id"] == *id);
        let by_name = || {
            self.open
                .iter()
                .position(|(id, name)| result["name"] == *name && (result["id"].is_null() || id.starts_with(MADE_UP)))
        };
        let id = by_id
            .or_else(by_name)
            .map_or_else(|| text_of(result.get("id").unwrap_or(&result["name"])), |index| self.open.remove(index).0);
        Message { call_id: Some(id), ..Message::new(Role::Tool, response_text(result)) }
    }
}

/// That of a `functionResponse`. The API takes only an object, so clients wrap any other result. The Vercel AI SDK wraps
/// each, with its tool's name.
pub fn response_text(result: &Value) -> String {
    let response = &result["response"];
    let inner = match response.as_object().map(|fields| fields.len()) {
        Some(1) => response.get("result").or(response.get("output")),
        Some(2) if response["name"].is_string() && response["name"] == result["name"] => response.get("content"),
        _ => None,
    };
    let value = inner.unwrap_or(response);
    value.as_str().map_or_else(|| json::compact(value), str::to_owned)
}

pub fn write_reply(message: &Message) -> Vec<Value> {
    let signed = |mut part: Value, opaque: &Value| {
        if let Some(signature) = opaque[0].get("thoughtSignature") {
            part["thoughtSignature"] = signature.clone();
        }
        part
    };
    let text = (!message.text.is_empty()).then(|| signed(json!({"text": message.text}), &message.opaque));
    let call = |call: &ToolCall| {
        signed(
            json!({"functionCall": {"id": call.id, "name": call.name, "args": object_arguments(call)}}),
            &call.opaque,
        )
    };
    text.into_iter().chain(message.calls.iter().map(call)).collect()
}

/// The parts of the message with this index, in a request.
pub fn write(messages: &[Arc<Message>], index: usize) -> Vec<Value> {
    let message = &messages[index];
    if message.role != Role::Tool {
        let mut parts = write_reply(message);
        if let Some(first) = parts.iter_mut().find(|part| part.get("functionCall").is_some())
            && first["thoughtSignature"].is_null()
        {
            first["thoughtSignature"] = UNSIGNED.into();
        }
        return parts;
    }
    let call = messages[..index]
        .iter()
        .rev()
        .flat_map(|earlier| &earlier.calls)
        .find(|call| Some(&call.id) == message.call_id.as_ref());
    let response = match parse_result(&message.text) {
        error if message.is_error => json!({"error": error}),
        object @ Value::Object(_) => object,
        other => json!({"output": other}),
    };
    vec![
        json!({"functionResponse": {"id": message.call_id, "name": call.map(|call| &call.name), "response": response}}),
    ]
}
