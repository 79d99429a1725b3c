//! What a message of a PromptArena result has beyond OpenAI's shape.

use runthrough_results::Usage;
use serde_json::Value;

use super::label;
use super::part::LoggedResult;
use crate::content::text_of;

/// The `tool_result` of a tool's message.
pub fn result(message: &Value) -> Option<LoggedResult> {
    let result = message.get("tool_result").filter(|result| result.is_object())?;
    let texts = [&message["content"], &message["parts"], &result["parts"], &result["content"], &result["error"]];
    Some(LoggedResult {
        id: label(&result["id"]),
        tool: label(&result["name"]),
        text: texts.into_iter().map(text_of).find(|text| !text.is_empty()).unwrap_or_default(),
        has_failed: !text_of(&result["error"]).is_empty(),
        ..LoggedResult::default()
    })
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
