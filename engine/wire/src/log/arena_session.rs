//! PromptArena's session recordings: a list of events, of which some are messages.

use runthrough_results::{Role, Usage};
use serde_json::{Value, json};

use super::{Log, Misread, message};
use crate::parts::items;

pub fn is_recording(value: &Value) -> bool {
    records(value).any(|record| message_in(event_in(record)).is_some())
}

pub fn read(value: &Value) -> Result<Log, Misread> {
    let mut log = Log::default();
    for (index, event) in records(value).map(event_in).enumerate() {
        if let Some(written) = message_in(event) {
            message::read(&written, &mut log).map_err(|misread| {
                let misread = Misread { place: Vec::new(), ..misread }.under(index);
                if value.is_array() { misread } else { misread.under("events") }
            })?;
        } else if event["type"] == "provider.call.completed"
            && let Some(reply) = log.entries.iter_mut().rfind(|entry| entry.message.role == Role::Assistant)
        {
            reply.usage = usage(&event["data"]);
        }
    }
    log.finish()
}

/// JSON Lines come as a list.
fn records(value: &Value) -> impl Iterator<Item = &Value> {
    items(value.get("events").unwrap_or(value))
}

fn event_in(record: &Value) -> &Value {
    record.get("event").unwrap_or(record)
}

fn message_in(event: &Value) -> Option<Value> {
    match event["type"].as_str()? {
        "message" if event["message"]["role"].is_string() => Some(event["message"].clone()),
        "message.created" => Some(created_message(&event["data"])),
        _ => None,
    }
}

fn created_message(data: &Value) -> Value {
    let with_keys = |written: &Value, keys: &[&str]| -> Value {
        let present = keys.iter().map(|key| (*key, field(written, key))).filter(|(_, value)| !value.is_null());
        present.map(|(key, value)| (key, value.clone())).collect()
    };
    let each =
        |list: &str, keys: &[&str]| -> Value { items(field(data, list)).map(|item| with_keys(item, keys)).collect() };
    let mut message = json!({
        "role": field(data, "role"),
        "content": field(data, "content"),
        "parts": each("parts", &["type", "text"]),
        "tool_calls": each("tool_calls", &["id", "name", "args", "arguments", "function"]),
    });
    if field(data, "tool_result").is_object() {
        message["tool_result"] = with_keys(field(data, "tool_result"), &["id", "name", "content", "parts", "error"]);
    } else if field(data, "tool_call_id").is_string() {
        message["tool_call_id"] = field(data, "tool_call_id").clone();
    }
    message
}

fn usage(data: &Value) -> Usage {
    const NANOSECONDS_IN_A_MILLISECOND: u64 = 1_000_000;
    let number = |key| field(data, key).as_u64().unwrap_or(0);
    Usage {
        input_tokens: number("input_tokens"),
        output_tokens: number("output_tokens"),
        cost_usd: field(data, "cost").as_f64(),
        latency_ms: number("duration") / NANOSECONDS_IN_A_MILLISECOND,
    }
}

/// Go writes `ToolCalls` where others write `tool_calls`.
fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    let is_it = |(name, _): &(&String, &Value)| name.replace('_', "").eq_ignore_ascii_case(&key.replace('_', ""));
    object.as_object().and_then(|fields| fields.iter().find(is_it)).map_or(&Value::Null, |(_, value)| value)
}
