//! How formats write that a call pauses for a person, and what the person decides.

use std::collections::BTreeMap;

use runthrough_results::Approval;
use serde_json::Value;

use super::part::LoggedResult;
use super::{Entry, decoded, first_of, label};

/// ADK asks by a call of this tool, whose result is the decision.
const ADK_TOOL: &str = "adk_request_confirmation";

fn request(call: &Value, approval_id: &Value) -> LoggedResult {
    LoggedResult {
        id: label(call),
        approval: Some(Approval::Awaiting),
        approval_id: label(approval_id),
        ..LoggedResult::default()
    }
}

fn decision(approval_id: &Value, is_approved: &Value) -> LoggedResult {
    let approval = if *is_approved == true { Approval::Approved } else { Approval::Denied };
    LoggedResult { id: label(approval_id), approval: Some(approval), ..LoggedResult::default() }
}

/// Of a part or an item that is about an approval and nothing else.
pub fn read(part: &Value) -> Option<LoggedResult> {
    match part["type"].as_str()? {
        "tool-approval-request" => {
            let call = first_of(part.get("toolCall").unwrap_or(part), &["toolCallId"]);
            Some(request(call, &part["approvalId"]))
        }
        "tool-approval-response" => Some(decision(&part["approvalId"], &part["approved"])),
        "mcp_approval_request" => Some(request(&part["id"], &Value::Null)),
        "mcp_approval_response" => Some(decision(&part["approval_request_id"], &part["approve"])),
        _ => None,
    }
}

/// Of a `functionCall` or a `functionResponse`.
pub fn read_adk(part: &Value) -> Option<LoggedResult> {
    let response = &part["response"];
    (part["name"] == ADK_TOOL).then(|| match response.get("response").map(decoded) {
        _ if response.is_null() => request(&part["args"]["originalFunctionCall"]["id"], &part["id"]),
        // Its web page sends the answer as text.
        Some(inner) => decision(&part["id"], &inner["confirmed"]),
        None => decision(&part["id"], &response["confirmed"]),
    })
}

/// Of a call as the Vercel AI SDK shows it in a page, which keeps its approval beside it.
pub fn beside(call: &Value) -> Vec<LoggedResult> {
    let (id, is_approved) = (&call["toolCallId"], &call["approval"]["approved"]);
    let is_decided = is_approved.is_boolean() || call["state"] == "output-denied";
    let is_asked = is_decided || call["state"] == "approval-requested";
    is_asked
        .then(|| request(id, &Value::Null))
        .into_iter()
        .chain(is_decided.then(|| decision(id, is_approved)))
        .collect()
}

/// A decision may name the request for it, where everything else names the call.
pub fn name_their_calls(entries: &mut [Entry]) {
    let mut calls = BTreeMap::new();
    for entry in entries.iter_mut().filter(|entry| entry.approval.is_some()) {
        let id = &mut entry.message.call_id;
        match entry.approval_id.take() {
            Some(approval_id) => calls.extend(id.clone().map(|call| (approval_id, call))),
            None => *id = id.take().map(|id| calls.get(&id).cloned().unwrap_or(id)),
        }
    }
}
