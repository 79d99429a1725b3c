//! One message as a list of content blocks.

use runthrough_results::{Message, Role, ToolCall};
use serde_json::{Value, json};

use crate::content::text_of;
use crate::parts::{items, object_arguments, read_arguments};

pub fn blocks(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        return vec![
            json!({"type": "tool_result", "tool_use_id": message.call_id, "content": message.text, "is_error": message.is_error}),
        ];
    }
    let layout: Vec<&Value> = items(&message.opaque).filter(|block| is_thinking(block) || is_placed(block)).collect();
    let mut calls = message
        .calls
        .iter()
        .map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": object_arguments(call)}));
    let is_text_placed = layout.iter().any(|block| block["type"] == "text") && text_of(&message.opaque) == message.text;
    let mut blocks: Vec<Value> = layout
        .into_iter()
        .filter_map(|block| match block["type"].as_str() {
            Some("tool_use") => calls.next(),
            Some("text") if !is_text_placed => None,
            _ => Some(block.clone()),
        })
        .collect();
    if !is_text_placed && !message.text.trim().is_empty() {
        blocks.push(json!({"type": "text", "text": message.text}));
    }
    blocks.extend(calls);
    blocks
}

pub fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

fn is_placed(block: &Value) -> bool {
    block["type"] == "text" || block["type"] == "tool_use"
}

pub fn read_call(block: &Value) -> Option<ToolCall> {
    Some(ToolCall {
        id: text_of(&block["id"]),
        name: block["name"].as_str()?.to_owned(),
        arguments: read_arguments(&block["input"]).into(),
        opaque: Value::Null,
    })
}

/// An assistant's content, whether it comes in an answer or in a request's history.
pub fn read_content(content: &Value) -> Option<Message> {
    // Thinking must go back where it was. If it is not all at the front, the places of the rest are kept too.
    let is_interleaved = items(content).skip_while(|block| is_thinking(block)).any(is_thinking);
    let kept = items(content).filter(|block| is_thinking(block) || is_interleaved && is_placed(block));
    let layout: Vec<_> = kept
        .map(|block| if block["type"] == "tool_use" { json!({"type": "tool_use"}) } else { block.clone() })
        .collect();
    Some(Message {
        calls: items(content).filter(|block| block["type"] == "tool_use").map(read_call).collect::<Option<_>>()?,
        opaque: if layout.is_empty() { Value::Null } else { layout.into() },
        ..Message::new(Role::Assistant, text_of(content))
    })
}

/// Anthropic carries tool results in a user's message.
pub fn user_blocks(content: &Value) -> Vec<Message> {
    let results =
        content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result").map(|block| Message {
            call_id: block["tool_use_id"].as_str().map(str::to_owned),
            is_error: block["is_error"] == true || block["status"] == "failed",
            ..Message::new(Role::Tool, text_of(&block["content"]))
        });
    results
        .chain(Some(text_of(content)).filter(|text| !text.is_empty()).map(|text| Message::new(Role::User, text)))
        .collect()
}
