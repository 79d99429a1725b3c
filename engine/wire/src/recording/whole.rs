//! Requests in the form in which two are compared.

use serde_json::{Value, json};

use super::{Channel, Exchange};
use crate::parts::items;

/// An earlier release did not record these, so each is compared only if the recording has it.
const LATER_FIELDS: [&str; 3] = ["api", "signed_blocks", "other_parts"];

/// Each of the agent's requests with all its messages, where the file holds only those that are new.
pub fn whole_requests(exchanges: &[Exchange]) -> Vec<Value> {
    let mut history: Vec<Value> = Vec::new();
    let write_out = |exchange: &Exchange| {
        let mut request = exchange.request.clone();
        if exchange.channel == Channel::Agent && request.is_object() {
            history.truncate(request["earlier_messages"].as_u64().unwrap_or(0) as usize);
            history.extend(items(&request["messages"]).cloned());
            (request["earlier_messages"], request["messages"]) = (0.into(), history.clone().into());
            history
                .push(json!({"role": "assistant", "text": exchange.reply["text"], "calls": exchange.reply["calls"]}));
        }
        request
    };
    exchanges.iter().map(write_out).collect()
}

/// The recorded request and the new one, without the differences that are no change in the agent.
pub fn comparable(channel: Channel, recorded: &Value, asked: &Value) -> [Value; 2] {
    let (mut recorded, mut asked) = (recorded.clone(), asked.clone());
    if let Some(fields) = asked.as_object_mut() {
        fields.retain(|key, _| !LATER_FIELDS.contains(&key.as_str()) || recorded.get(key).is_some());
    }
    // An earlier release gave judges and personas a temperature of its own.
    if channel != Channel::Agent
        && asked["parameters"].get("temperature").is_none()
        && let Some(Value::Object(parameters)) = recorded.get_mut("parameters")
    {
        parameters.remove("temperature");
    }
    [recorded, asked].map(|mut request| {
        if let Some(Value::Array(messages)) = request.get_mut("messages") {
            messages.iter_mut().for_each(keep_what_was_said);
            // Calls that run at the same time may finish in any order.
            for results in messages.chunk_by_mut(|a, b| a["role"] == "tool" && b["role"] == "tool") {
                results.sort_by(|a, b| a["call_id"].as_str().cmp(&b["call_id"].as_str()));
            }
        }
        request
    })
}

/// Clients reshape a provider's own fields. That the signed ones go back is told by their number.
fn keep_what_was_said(message: &mut Value) {
    if let Some(Value::Array(calls)) = message.get_mut("calls") {
        calls.iter_mut().for_each(keep_what_was_said);
    }
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|key, value| key != "opaque" && !value.is_null());
    }
}
