//! Requests in the form in which two are compared.

use serde_json::{Value, json};

use super::{Channel, Exchange};
use crate::parts::items;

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
pub fn comparable(optional: &[&str], recorded: &Value, asked: &Value) -> [Value; 2] {
    let mut requests = [recorded.clone(), asked.clone()];
    for pointer in optional.iter().filter(|pointer| recorded.pointer(pointer).and(asked.pointer(pointer)).is_none()) {
        let (holder, key) = pointer.rsplit_once('/').unwrap_or_default();
        for fields in requests.iter_mut().filter_map(|request| request.pointer_mut(holder)?.as_object_mut()) {
            fields.remove(key);
        }
    }
    requests.map(|mut request| {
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
