//! The messages in what a span kept of a request or its answer: a vendor's own body, or a framework's.

use runthrough_results::{Code, Role, json};
use serde_json::{Value, json};

use crate::content::holds_a_call;
use crate::gemini::content::field;
use crate::log::message::{self, is_message};
use crate::log::shape::SYSTEM_KEYS;
use crate::log::{Log, Misread, decoded, first_of, part};
use crate::parts::items;

/// Text that begins as JSON and is none has been cut.
fn parsed(value: &Value) -> Result<Value, Misread> {
    let value = decoded(value);
    match value.as_str().is_some_and(|text| ["[{", "{\"", "{'", "[["].iter().any(|start| text.starts_with(start))) {
        true => Err(Misread::new(Code::Syntax, "the messages are not JSON; they may have been cut short")),
        false => Ok(value),
    }
}

pub fn read_request(body: &Value, log: &mut Log) -> Result<(), Misread> {
    let body = parsed(body)?;
    if body.is_array() || is_message(&body) {
        return read_each(&body, "user", log);
    }
    if !body.is_object() {
        return read_one(&json!({"content": body}), "user", log);
    }
    for holder in [&body, &body["config"]] {
        let system = first_of(holder, &SYSTEM_KEYS);
        if log.system.is_none() && !system.is_null() {
            log.system = Some(part::result_text(system.get("parts").unwrap_or(system)));
        }
        log.learn_tools(&holder["tools"]);
    }
    match first_of(&body, &["messages", "contents", "input", "prompt", "prompts", "llm_request", "kwargs"]) {
        Value::Null => Err(Misread::new(Code::UnreadPart, "the request has no `messages`")),
        text @ Value::String(_) if !decoded(text).is_array() => read_one(&json!({"content": text}), "user", log),
        inner => read_request(inner, log),
    }
}

pub fn read_answer(body: &Value, log: &mut Log) -> Result<(), Misread> {
    let whole = parsed(body)?;
    let with_reason = |message: &Value, reason: &Value| {
        let mut message = message.clone();
        if message.is_object() && reason.is_string() {
            message["finish_reason"] = reason.clone();
        }
        message
    };
    let generation =
        Some(&whole["generations"][0]).map(|first| first.get(0).unwrap_or(first)).filter(|one| one.is_object());
    let candidate = Some(&whole["candidates"][0]).filter(|one| one.is_object()).unwrap_or(&whole);
    let written = match &whole {
        _ if whole["choices"][0]["message"].is_object() => {
            with_reason(&whole["choices"][0]["message"], &whole["choices"][0]["finish_reason"])
        }
        _ if let Some(generation) = generation => {
            generation.get("message").cloned().unwrap_or_else(|| json!({"content": generation["text"]}))
        }
        _ if candidate["content"]["parts"].is_array() => {
            with_reason(&candidate["content"], field(candidate, "finishReason"))
        }
        _ if whole["output"].is_array() && !is_message(&whole) => whole["output"].clone(),
        _ if is_message(&whole["message"]) => whole["message"].clone(),
        _ if is_message(&whole["output"]["message"]) => whole["output"]["message"].clone(),
        _ if is_message(&whole) || items(&whole).any(is_message) => whole.clone(),
        Value::Object(_) if !first_of(&whole, &["content", "parts", "text", "tool_calls", "toolCalls"]).is_null() => {
            whole.clone()
        }
        Value::Array(_) if whole[0]["type"].is_string() => json!({"content": whole}),
        _ if holds_a_call(&whole) => return Err(Misread::unread("a call in an unknown place")),
        // A structured answer.
        _ => {
            json!({"content": body.as_str().filter(|_| !whole.is_string()).map_or_else(|| text_of(&whole), str::to_owned)})
        }
    };
    read_each(&written, "assistant", log)
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| json::compact(value), str::to_owned)
}

/// The messages of a LangGraph state, of the update that a node returns, or of the last event of an ADK agent.
pub fn state_messages(value: &Value) -> Option<Value> {
    let value = decoded(value);
    let value = value.get("outputs").or(value.get("inputs")).unwrap_or(&value);
    let holder = value.get(0).unwrap_or(value);
    if holder["content"]["role"] == "model" {
        return Some(json!([holder["content"]]));
    }
    Some(holder.get("update").unwrap_or(holder)["messages"].clone()).filter(Value::is_array)
}

/// `role` is for a message that names none.
pub fn read_each(written: &Value, role: &str, log: &mut Log) -> Result<(), Misread> {
    match written {
        Value::Array(list) => list.iter().try_for_each(|item| read_each(item, role, log)),
        Value::Object(_) => read_one(written, role, log),
        Value::String(text) if text.contains("role=") => {
            Err(Misread::new(Code::UnreadPart, "the messages are as Python prints them, and not JSON"))
        }
        text => read_one(&json!({"content": text}), role, log),
    }
}

fn read_one(written: &Value, role: &str, log: &mut Log) -> Result<(), Misread> {
    // Langfuse lists the offered tools among the messages.
    if written["role"] == "tool" && written["content"]["type"] == "function" {
        log.learn_tools(&json!([written["content"]]));
        return Ok(());
    }
    // smolagents retells in words what its tools' spans hold.
    if written["role"] == "tool-call" || written["role"] == "tool-response" {
        return Ok(());
    }
    let mut written = written.clone();
    // After parallel results, OpenInference for ADK writes the next message over the last of them.
    let is_two = written["tool_call_id"].is_string() && written["role"] != "tool" && written["role"].is_string();
    if is_two && written["content"].is_string() && !first_of(&written, &["parts", "tool_calls"]).is_null() {
        let mut take = |key| written.as_object_mut().and_then(|keys| keys.remove(key));
        let result = json!({"role": "tool", "tool_call_id": take("tool_call_id"), "name": take("name"), "content": take("content")});
        message::read(&result, log)?;
    }
    // Langfuse's handler for JavaScript gives a result its tool's name as a role.
    let reply = log.entries.iter().rfind(|entry| entry.message.role == Role::Assistant);
    if reply.is_some_and(|reply| reply.message.calls.iter().any(|call| written["role"] == call.name)) {
        written["name"] = std::mem::replace(&mut written["role"], "tool".into());
    }
    if written["role"].is_null() && written["type"].is_null() && written["kind"].is_null() {
        written["role"] = role.into();
    }
    // The indexed attributes have a list of parts as JSON.
    let parts = written["content"].as_str().filter(|text| text.starts_with("[{")).map(|_| decoded(&written["content"]));
    if let Some(parts) = parts.filter(|parts| written["role"] != "tool" && parts[0]["type"].is_string()) {
        written["content"] = parts;
    }
    message::read(&written, log)
}
