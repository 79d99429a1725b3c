//! Whether a tool's result is an error, by its source's flag or else by its text.

use std::sync::LazyLock;

use regex::Regex;
use runthrough_lang::pattern::Pattern;
use serde_json::Value;

/// Whether the object's own flag, in any usual spelling, says that a call failed. `None` if it has none.
pub fn flag(object: &Value) -> Option<bool> {
    let status = object["status"].as_str().and_then(|status| match status.to_ascii_lowercase().as_str() {
        "error" | "failed" | "failure" | "timeout" | "cancelled" | "denied" => Some(true),
        "success" | "succeeded" | "ok" => Some(false),
        _ => None,
    });
    let failures = ["is_error", "isError", "error", "failed", "exception"]
        .map(|key| (!object[key].is_null()).then(|| is_set(&object[key])));
    let successes = ["success", "ok"].map(|key| object[key].as_bool().map(|succeeded| !succeeded));
    failures
        .into_iter()
        .chain(successes)
        .chain([status, object.get("metadata").and_then(|metadata| metadata["is_error"].as_bool())])
        .flatten()
        .max()
}

/// The keys that [`flag`] reads.
pub const FLAGS: [&str; 8] = ["exception", "is_error", "isError", "error", "failed", "success", "ok", "status"];

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty() && !text.eq_ignore_ascii_case("false"),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => *value != 0,
    }
}

/// For a source with no flag. `own` is the pack's `tool_error_pattern`, which takes the place of the stock errors.
pub fn looks_failed(result: &Value, own: Option<&Pattern>) -> bool {
    static STOCK: LazyLock<Regex> = LazyLock::new(|| {
        let starts = [
            r"(?i:error(?: code)?|exception):",
            r"(?i:error (?:executing|invoking|calling|running|while|in|during) )",
            r"An error occurred",
            r"Tool execution failed",
            r"MCP error",
            r"Multiple handoffs detected",
            r"[A-Za-z_.]+(?:Error|Exception)[:(]",
            r"Traceback \(most recent call last\)",
            // A Python dict, as `str` prints it.
            r#"\{'error': (?:'[^']|"[^"]|\{'|True)"#,
        ];
        Regex::new(&format!(r"^\s*(?:{})|Fix the errors and try again\.\s*$", starts.join("|"))).expect("a valid regex")
    });
    match (own, result) {
        (Some(pattern), Value::String(text)) => pattern.is_match(text),
        (Some(pattern), _) => {
            [result.to_string(), runthrough_results::json::pretty(result)].iter().any(|text| pattern.is_match(text))
        }
        (None, Value::String(text)) => STOCK.is_match(text),
        (None, _) => ["error", "isError", "is_error"].iter().any(|key| is_set(&result[key])),
    }
}
