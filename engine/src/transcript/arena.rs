//! What a message of a PromptArena result has beyond OpenAI's shape.

use runthrough_results::Usage;
use serde_json::{Value, json};

use super::openai::text_of;

/// Rewrites the message in OpenAI's shape, if it is not in it. Returns whether it is a tool's error.
pub fn to_openai(message: &mut Value) -> bool {
    for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
        if call.is_object() && call.get("function").is_none() {
            let arguments = call.get("args").or(call.get("arguments"));
            *call = json!({"id": call["id"], "function": {"name": call["name"], "arguments": arguments}});
        }
    }
    let result = message["tool_result"].clone();
    let error = result["error"].as_str().filter(|error| !error.is_empty());
    let texts = [&message["content"], &message["parts"], &result["parts"], &result["content"], &result["error"]];
    let text = texts.into_iter().map(text_of).find(|text| !text.is_empty());
    message["content"] = text.unwrap_or_default().into();
    if result.is_object() {
        message["tool_call_id"] = result["id"].clone();
    }
    error.is_some()
}

pub fn usage(message: &Value) -> Usage {
    let cost = &message["cost_info"];
    Usage {
        input_tokens: cost["input_tokens"].as_u64().unwrap_or(0),
        output_tokens: cost["output_tokens"].as_u64().unwrap_or(0),
        cost_usd: cost["total_cost_usd"].as_f64(),
        latency_ms: message["latency_ms"].as_u64().unwrap_or(0),
    }
}

pub fn guardrails(message: &Value) -> Vec<String> {
    let fired =
        message["validations"].as_array().into_iter().flatten().filter(|validation| validation["passed"] != true);
    fired.filter_map(|validation| Some(validation["validator_type"].as_str()?.to_owned())).collect()
}
