//! One part of a message: text, a call or a result.

use std::sync::Arc;

use runthrough_results::{Approval, Code, ToolCall, json};
use serde_json::Value;

use super::{Misread, approval, first_of, label};
use crate::content::{is_media, is_reasoning, text_of, unread_key};
use crate::gemini::content::{field, response_text};
use crate::{read_arguments, tool_error};

pub enum Part {
    Text(String),
    /// Some formats keep a result beside its call.
    Call(ToolCall, Vec<LoggedResult>),
    Result(LoggedResult),
    /// What follows is the model's next reply.
    NextStep,
    System(String),
    /// The framework asks again, so the reply before it never reached the user.
    Retry,
    /// Reasoning, media or a marker.
    Silent,
}

/// A tool's result.
#[derive(Default)]
pub struct LoggedResult {
    pub id: Option<String>,
    pub tool: Option<String>,
    pub text: String,
    /// The log's own flag says so.
    pub has_failed: bool,
    // These are as an entry's.
    pub approval: Option<Approval>,
    pub approval_id: Option<String>,
    pub lacks_result: bool,
    pub arguments: Option<Arc<Value>>,
}

const ID_KEYS: [&str; 7] = ["tool_use_id", "toolUseId", "toolCallId", "tool_call_id", "call_id", "callId", "id"];
const NAME_KEYS: [&str; 3] = ["name", "toolName", "tool_name"];
const MARKERS: [&str; 5] = ["source-url", "source-document", "blob", "uri", "binary"];
/// Gemini and Bedrock name a part by its key.
const SILENT_KEYS: &str = "reasoningContent cachePoint image document video inlineData inline_data fileData file_data \
                           thoughtSignature thought_signature";

pub fn read(part: &Value) -> Result<Part, Misread> {
    if let Some(text) = part.as_str() {
        return Ok(Part::Text(text.to_owned()));
    }
    if let Some(approval) = approval::read(part) {
        return Ok(Part::Result(approval));
    }
    let Some(kind) = first_of(part, &["type", "part_kind"]).as_str() else { return read_by_key(part) };
    Ok(match kind {
        "text" | "input_text" | "output_text" | "user-prompt" => text(part)?,
        "system-prompt" => Part::System(text_of(&part["content"])),
        "tool_use" | "server_tool_use" | "mcp_tool_use" | "tool-call" | "tool_call" | "invalid_tool_call"
        | "function_call" | "builtin-tool-call" | "server_tool_call" => Part::Call(call(part)?, Vec::new()),
        "tool-result" | "tool_call_response" | "tool-return" | "builtin-tool-return" | "server_tool_call_response" => {
            Part::Result(outcome(part))
        }
        "tool-error" => Part::Result(LoggedResult { has_failed: true, ..outcome(part) }),
        "retry-prompt" | "retry-feedback" if part["tool_name"].is_null() => Part::Retry,
        "retry-prompt" | "retry-feedback" => Part::Result(LoggedResult { has_failed: true, ..outcome(part) }),
        "tool-availability-delta" => Part::Silent,
        "step-start" => Part::NextStep,
        "tool-invocation" => invocation(&part["toolInvocation"], None)?,
        "dynamic-tool" => invocation(part, None)?,
        "tool_result" if part["status"] == "running" => {
            return Err(Misread::unread("a result of a call that is still `running`"));
        }
        _ if kind.ends_with("tool_result") => Part::Result(outcome(part)),
        _ if !kind.starts_with("tool-") && ID_KEYS.iter().any(|key| *key != "id" && part.get(key).is_some()) => {
            return Err(Misread::unread(&format!("a part of the type `{kind}` that has a call's id")));
        }
        "refusal" => Part::Silent,
        _ if MARKERS.contains(&kind) || kind.starts_with("data-") || is_media(part) => Part::Silent,
        _ if kind.starts_with("tool-") && part["toolCallId"].is_string() => {
            invocation(part, kind.strip_prefix("tool-"))?
        }
        _ if kind == "thinking" || is_reasoning(part) => Part::Silent,
        _ if part.as_object().is_some_and(|keys| keys.len() == 1) => Part::Silent,
        _ => return Err(Misread::unread(&format!("a part of the type `{kind}`"))),
    })
}

fn read_by_key(part: &Value) -> Result<Part, Misread> {
    if let Some(approval) =
        ["functionCall", "functionResponse"].iter().find_map(|key| approval::read_adk(field(part, key)))
    {
        return Ok(Part::Result(approval));
    }
    if let Some(written) = [&part["toolUse"], field(part, "functionCall")].into_iter().find(|call| !call.is_null()) {
        // Gemini leaves out arguments that are empty.
        let call = call(written)?;
        return Ok(Part::Call(ToolCall { arguments: read_arguments(&call.arguments).into(), ..call }, Vec::new()));
    }
    if let Some(result) = part.get("toolResult").filter(|result| result.is_object()) {
        return Ok(Part::Result(outcome(result)));
    }
    let result = field(part, "functionResponse");
    if result.is_object() {
        return Ok(Part::Result(LoggedResult { text: response_text(result), ..outcome(result) }));
    }
    if is_reasoning(part) {
        return Ok(Part::Silent);
    }
    if part["text"].is_string() {
        return text(part);
    }
    let keys = part.as_object().ok_or_else(|| Misread::unread("a part that is neither text nor a map"))?;
    match keys.iter().find(|(key, value)| !value.is_null() && !SILENT_KEYS.split(' ').any(|known| known == *key)) {
        Some((key, _)) => Err(Misread::unread(&format!("a part with the key `{key}`"))),
        None => Ok(Part::Silent),
    }
}

fn text(part: &Value) -> Result<Part, Misread> {
    if let Some(what) = unread_key(part, &["type", "text", "content", "part_kind"]) {
        return Err(Misread::unread(&what));
    }
    match first_of(part, &["text", "content"]) {
        _ if is_reasoning(part) => Ok(Part::Silent),
        Value::Null | Value::Object(_) => Err(Misread::unread("a text part with no `text`")),
        Value::Number(number) => Ok(Part::Text(number.to_string())),
        said => Ok(Part::Text(text_of(said))),
    }
}

pub fn call(written: &Value) -> Result<ToolCall, Misread> {
    let inner = ["function", "custom"].iter().map(|key| &written[key]).find(|inner| inner.is_object());
    let name = label(first_of(inner.unwrap_or(written), &NAME_KEYS));
    let name = name.ok_or_else(|| Misread::new(Code::WrongValue, "this message has a tool call with no name"))?;
    Ok(named_call(written, inner.unwrap_or(written), name))
}

fn named_call(written: &Value, inner: &Value, name: String) -> ToolCall {
    let arguments = ["arguments", "args", "input", "rawInput"].iter().find_map(|key| inner.get(key));
    ToolCall {
        id: label(first_of(written, &ID_KEYS)).unwrap_or_default(),
        name,
        arguments: arguments.map(read_arguments).unwrap_or_default().into(),
        opaque: Value::Null,
    }
}

/// A call as the Vercel AI SDK shows it in a page, with its result if it has one.
pub fn invocation(written: &Value, name: Option<&str>) -> Result<Part, Misread> {
    let call = name.map_or_else(|| call(written), |name| Ok(named_call(written, written, name.to_owned())))?;
    let result = match written["state"].as_str() {
        Some("output-available" | "result") => Some(outcome(written)),
        Some("output-error") => Some(LoggedResult { has_failed: true, ..outcome(written) }),
        _ => None,
    };
    Ok(Part::Call(call, approval::beside(written).into_iter().chain(result).collect()))
}

pub fn outcome(written: &Value) -> LoggedResult {
    let mut value = first_of(written, &["content", "output", "result", "response", "text", "errorText", "error"]);
    let mut has_failed = tool_error::flag(written) == Some(true);
    let mut is_denied = written["outcome"] == "denied" || written["status"] == "denied";
    // The Vercel AI SDK wraps a result, and Pydantic AI says how it went.
    let is_a_wrapper = |kind: &&str| match *kind {
        "text" | "json" | "content" => written["type"] == "tool-result",
        // An instrumentation may pass these on inside a part of its own.
        other => ["error-text", "error-json", "execution-denied"].contains(&other),
    };
    if let Some(kind) = value["type"].as_str().filter(is_a_wrapper) {
        has_failed |= kind.starts_with("error-");
        is_denied |= kind == "execution-denied";
        value = first_of(value, &["value", "reason"]);
    }
    if written["type"] == "function_call_result" && value["type"] == "text" {
        value = &value["text"];
    }
    has_failed |= written["outcome"].as_str().is_some_and(|outcome| outcome != "success");
    let mut text = result_text(value);
    if text.is_empty() && has_failed {
        text = result_text(&written["error"]);
    }
    let (id, tool) = (label(first_of(written, &ID_KEYS)), label(first_of(written, &NAME_KEYS)));
    LoggedResult {
        id,
        tool,
        text,
        has_failed,
        approval: is_denied.then_some(Approval::Denied),
        ..LoggedResult::default()
    }
}

/// A result is text, data, or a list of parts that hold either.
pub fn result_text(value: &Value) -> String {
    let of_part = |part: &Value| {
        let is_alone = part.as_object()?.len() == 1;
        let is_text = is_alone || part["type"].as_str().is_some_and(|kind| kind.ends_with("text"));
        match (first_of(part, &["text", "content"]).as_str(), part.get("json")) {
            (Some(text), _) if is_text => Some(text.to_owned()),
            (_, Some(data)) if is_alone || part["type"] == "json" => Some(json::compact(data)),
            _ => (is_media(part) && part["type"] != "file" && part["type"] != "document").then(String::new),
        }
    };
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) if !parts.is_empty() => {
            parts.iter().map(of_part).collect::<Option<_>>().unwrap_or_else(|| json::compact(value))
        }
        data => json::compact(data),
    }
}
