//! What a tool's span says, without the wrappers that frameworks put around arguments and results.

use runthrough_results::{Approval, Role};
use serde_json::{Value, json};

use super::dialect::{INPUT, OUTPUT, TOOL_ARGUMENTS, TOOL_ID, TOOL_NAME, TOOL_RESULT};
use super::export::Span;
use super::payload::state_messages;
use super::request::HIDDEN;
use crate::gemini::content::response_text;
use crate::log::message::{self, result_entry};
use crate::log::part::{LoggedResult, result_text};
use crate::log::{Entry, Log, decoded, first_of, label};
use crate::observation::Telling;
use crate::read_arguments;

/// The exceptions by which a tool pauses for a person.
const PAUSES: [&str; 3] = ["GraphInterrupt", "NodeInterrupt", "ApprovalRequired"];
/// That by which a tool of LangGraph hands over.
const HANDOFF: &str = "ParentCommand";

pub fn name(span: &Span) -> String {
    let in_name = ["execute_tool ", "running tool: "].iter().find_map(|start| span.name.strip_prefix(start));
    label(first_of(&span.attributes, TOOL_NAME)).unwrap_or_else(|| in_name.unwrap_or(&span.name).to_owned())
}

pub fn read(span: &Span) -> Entry {
    let attribute = |keys| Some(first_of(&span.attributes, keys)).filter(|value| !value.is_null() && **value != HIDDEN);
    let mut outcome = match attribute(&["gcp.vertex.agent.tool_response"]).filter(|response| **response != "{}") {
        Some(response) => {
            LoggedResult { text: response_text(&json!({"response": decoded(response)})), ..LoggedResult::default() }
        }
        None => attribute(TOOL_RESULT).or_else(|| attribute(OUTPUT.raw)).map_or_else(unknown, result),
    };
    let raised = label(first_of(&span.attributes, &["exception.type", "error.type"]));
    let is_raised = |name: &str| match &raised {
        Some(raised) => raised.ends_with(name),
        None => span.error.as_ref().is_some_and(|error| error.starts_with(name)),
    };
    // The Vercel AI SDK writes this only then. OpenInference gives such a span the status of a call that failed beside it.
    let has_succeeded = attribute(&["ai.toolCall.result"]).is_some();
    if PAUSES.into_iter().any(is_raised) {
        outcome.approval = Some(Approval::Awaiting);
    } else if !is_raised(HANDOFF) && !has_succeeded {
        // An exception that the tool caught is followed by a result.
        outcome.has_failed |= span.has_failed || raised.is_some() && outcome.lacks_result;
    }
    if outcome.has_failed && outcome.lacks_result {
        let error = span.error.as_deref().unwrap_or_default();
        outcome.text = error.split("Traceback (most recent").next().unwrap_or_default().trim().to_owned();
    }
    let arguments = attribute(TOOL_ARGUMENTS).or_else(|| attribute(INPUT.raw)).and_then(arguments).map(Into::into);
    let id = outcome.id.take().or_else(|| attribute(TOOL_ID).and_then(label));
    Entry {
        telling: Telling::ToolSpan,
        ..result_entry(LoggedResult { id, tool: Some(name(span)), arguments, ..outcome })
    }
}

fn unknown() -> LoggedResult {
    LoggedResult { lacks_result: true, ..LoggedResult::default() }
}

/// `None` if they cannot be had by name. Those that the model gave then stand.
fn arguments(written: &Value) -> Option<Value> {
    let Value::Object(mut map) = read_arguments(written) else { return None };
    let is_a_map = |value: &Value| value.is_object() || value.as_str().is_some_and(|text| text.starts_with('{'));
    let inner = match () {
        () if map.contains_key("input_str") => map.remove("inputs"),
        () if map.contains_key("kwargs") && map.get("args").is_some_and(Value::is_array) => {
            map.remove("kwargs").filter(|_| map["args"][0].is_null())
        }
        // This may be a wrapper, and an old LangChain gives them in it as Python prints them.
        () if map.len() == 1 && map.get("input").is_some_and(is_a_map) => None,
        // ADK writes an empty map where content is not captured.
        () => (!map.is_empty()).then(|| map.into()),
    };
    inner.filter(Value::is_object)
}

fn result(written: &Value) -> LoggedResult {
    let whole = decoded(written);
    let value = if whole["kwargs"].is_object() { whole.get("output").unwrap_or(&whole) } else { &whole };
    let in_command = value.get("goto").and_then(|_| state_messages(value)?.as_array_mut()?.pop());
    let told = in_command.as_ref().unwrap_or(value);
    let is_tool_message = [told, &told["data"], &told["kwargs"]].iter().any(|at| at["tool_call_id"].is_string());
    let mut log = Log::default();
    if is_tool_message
        && message::read(told, &mut log).is_ok()
        && let Some(Entry { message, .. }) = log.entries.pop().filter(|entry| entry.message.role == Role::Tool)
    {
        return LoggedResult {
            id: message.call_id,
            text: message.text,
            has_failed: message.is_error,
            ..LoggedResult::default()
        };
    }
    let is_printed =
        |text: &str| text.starts_with("content=") && text.contains("tool_call_id=") || text.starts_with("Command(");
    match value {
        _ if value["type"] == "not_implemented" || value.get("goto").is_some() && value.get("update").is_some() => {
            unknown()
        }
        Value::String(text) if is_printed(text) => unknown(),
        _ if value["name"].is_string() && value["response"].is_object() => {
            LoggedResult { id: label(&value["id"]), text: response_text(value), ..LoggedResult::default() }
        }
        _ => LoggedResult { text: result_text(value), ..LoggedResult::default() },
    }
}
