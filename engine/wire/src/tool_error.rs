//! What a tool's result says of its call: that it failed, was denied or waits.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use runthrough_lang::pattern::Pattern;
use runthrough_results::{Approval, json};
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

/// Which results are failures although their source raised nothing. A pattern takes the place of the common shapes.
#[derive(Clone, Debug, Default)]
pub struct FailureRule {
    pub for_all: Option<Pattern>,
    pub by_tool: BTreeMap<String, Pattern>,
}

impl FailureRule {
    pub fn is_failure(&self, tool: &str, result: &Value) -> bool {
        match (self.by_tool.get(tool).or(self.for_all.as_ref()), result) {
            (Some(pattern), Value::String(text)) => pattern.is_match(text),
            (Some(pattern), _) => {
                [json::compact(result), json::pretty(result)].iter().any(|text| pattern.is_match(text))
            }
            (None, _) => has_failure_shape(result),
        }
    }
}

fn has_failure_shape(result: &Value) -> bool {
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
            r"\{(?:[^{\[]*, )?(?:'(?:success|ok)': False|'status': '(?:error|failed|failure)')",
        ];
        Regex::new(&format!(r"^\s*(?:{})|Fix the errors and try again\.\s*$", starts.join("|"))).expect("a valid regex")
    });
    // Unlike a source's own flag, a result's `cancelled` or `denied` is mostly the status of an order or a claim.
    let is_bad = |status: &str| ["error", "failed", "failure"].iter().any(|bad| status.eq_ignore_ascii_case(bad));
    match result {
        Value::String(text) => STOCK.is_match(text),
        _ => {
            ["error", "isError", "is_error", "exception"].iter().any(|key| is_set(&result[key]))
                || ["success", "ok"].iter().any(|key| result[key] == false)
                || result["status"].as_str().is_some_and(is_bad)
        }
    }
}

/// Whether it is what a framework tells its model in place of the result of a call that a person must approve.
pub fn approval_notice(result: &Value) -> Option<Approval> {
    const DENIED: [&str; 7] = [
        "Tool execution was not approved",
        "The tool call was denied",
        "This tool call is rejected",
        "User rejected the tool call",
        "Tool execution denied",
        "Tool call execution denied",
        "The user doesn't want to proceed with this tool use",
    ];
    let text = result.as_str().or(result["error"].as_str())?;
    match DENIED.iter().any(|start| text.starts_with(start)) {
        true => Some(Approval::Denied),
        false => text.starts_with("This tool call requires confirmation").then_some(Approval::Awaiting),
    }
}

/// For a call that was not approved: whether what its model was told, in the agent's own words, is a person's no.
/// A word such as "rejected" is not enough, as it may be what the tool did.
pub fn says_no(result: &Value) -> bool {
    static NO: LazyLock<Regex> = LazyLock::new(|| {
        let (verb, who) = (
            "(?:denied|rejected|declined|refused)",
            "(?:user|reviewer|human|person|operator|approver|manager|supervisor)",
        );
        let ways = [
            format!(r"^\W*(?:error\W+)?(?:no|{verb})\W*$"),
            r"(?:\bnot|n't|\bnever) (?:been |get |got )?(?:approved?|approval|authori[sz]ed?|confirm(?:ed)?)\b|\b(?:un|dis)approved\b".to_owned(),
            format!(r"\b{who} (?:has )?(?:{verb}|said no|cancell?ed)\b"),
            format!(r"\b(?:{verb}|cancell?ed|skipped) by (?:\w+ )?{who}\b"),
            format!(r"\b(?:approval|call|execution|action) (?:was |is |has been )?{verb}\b"),
        ];
        Regex::new(&format!("(?i){}", ways.join("|"))).expect("a valid regex")
    });
    let told = [result, &result["error"], &result["status"], &result["message"], &result["result"]];
    result["approved"] == false || told.into_iter().filter_map(Value::as_str).any(|text| NO.is_match(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_business_status_is_no_failure() {
        let failed = |result: Value| FailureRule::default().is_failure("cancel", &result);
        assert!(failed(json!({"status": "Error", "error_message": "Wrong PIN"})));
        assert!(failed(json!({"success": false})));
        assert!(failed(json!("{'message': 'Declined', 'ok': False}")));
        assert!(!failed(json!({"status": "cancelled", "error": null})));
        assert!(!failed(json!({"payment": {"status": "failed"}})));
        assert!(!failed(json!("{'payment': {'status': 'failed'}}")));
    }

    #[test]
    fn only_a_persons_no_is_a_refusal() {
        for told in [
            json!("The reviewer said no."),
            json!("Denied."),
            json!({"error": "Declined by the user"}),
            json!("It wasn't approved"),
        ] {
            assert!(says_no(&told), "{told}");
        }
        for told in [
            json!("Claim 7 rejected."),
            json!("Error: timeout"),
            json!({"denied": false}),
            json!({"status": "cancelled"}),
        ] {
            assert!(!says_no(&told), "{told}");
        }
    }
}
