//! What a span's attributes say: the current GenAI ones, the older indexed ones, and OpenInference's.

use runthrough_results::{Code, ToolCall};
use serde_json::{Map, Value};

use super::export::Span;
use crate::log::part::{Outcome, result_text};
use crate::log::{Log, Misread, decoded, first_of, label, message};
use crate::parts::items;
use crate::read_arguments;

pub const INPUT: [&str; 3] = ["gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages"];
pub const OUTPUT: [&str; 3] = ["gen_ai.output.messages", "gen_ai.completion", "llm.output_messages"];
const TOOLS: [&str; 3] = ["gen_ai.tool.definitions", "llm.request.functions", "llm.tools"];
/// OpenInference wraps each item in one of these.
const WRAPPERS: [&str; 5] = ["message", "tool_call", "message_content", "tool", "json_schema"];

fn operation(span: &Span) -> String {
    let keys = ["gen_ai.operation.name", "openinference.span.kind", "llm.request.type", "traceloop.span.kind"];
    label(first_of(&span.attributes, &keys)).unwrap_or_default().to_lowercase()
}

pub fn is_tool_call(span: &Span) -> bool {
    matches!(&*operation(span), "execute_tool" | "tool") || span.attributes["gen_ai.tool.name"].is_string()
}

/// An agent's own span may repeat the messages of its model's spans, and is not one.
pub fn is_model_call(span: &Span) -> bool {
    match &*operation(span) {
        "chat" | "generate_content" | "text_completion" | "completion" | "llm" => true,
        other if other.contains("agent") || other.contains("workflow") => false,
        "chain" | "task" | "guardrail" | "evaluator" => false,
        _ => has_messages(span),
    }
}

pub fn has_messages(span: &Span) -> bool {
    !is_tool_call(span) && names_any(span, &OUTPUT)
}

fn names_any(span: &Span, names: &[&str]) -> bool {
    let mut keys = span.attributes.as_object().into_iter().flat_map(Map::keys);
    keys.any(|key| names.iter().any(|name| key.starts_with(name)))
}

/// The messages under one of these names, which are [`INPUT`] or [`OUTPUT`].
pub fn messages(span: &Span, names: [&str; 3]) -> Result<Log, Misread> {
    let mut log = Log::default();
    let listed = list(span, names);
    if !listed.is_null() && !listed.is_array() {
        let message =
            format!("the messages of the span `{}` are no JSON list; they may have been cut short", span.name);
        return Err(Misread::new(Code::Syntax, message));
    }
    for mut written in items(&listed).cloned() {
        if names == OUTPUT && written.is_object() && written["role"].is_null() {
            written["role"] = "assistant".into();
        }
        let parts = decoded(&written["content"]);
        if written["role"] != "tool" && parts[0]["type"].is_string() {
            written["content"] = parts;
        }
        message::read(&written, &mut log)?;
    }
    Ok(log)
}

/// Adds the span's system prompt and the tools that it offers.
pub fn describe(span: &Span, log: &mut Log) {
    log.learn_tools(&items(&list(span, TOOLS)).map(decoded).collect());
    if log.system.is_none() {
        log.system = span.attributes.get("gen_ai.system_instructions").map(|parts| result_text(&decoded(parts)));
    }
}

/// It is JSON under its name, or is spread over keys such as `NAME.0.role`.
fn list(span: &Span, names: [&str; 3]) -> Value {
    let whole = first_of(&span.attributes, &names);
    if !whole.is_null() {
        return decoded(whole);
    }
    let mut nested = Value::Null;
    for (key, value) in span.attributes.as_object().into_iter().flatten() {
        let Some(rest) = names.iter().find_map(|name| key.strip_prefix(name)?.strip_prefix('.')) else { continue };
        if !rest.starts_with(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let mut place = &mut nested;
        for step in rest.split('.').filter(|step| !WRAPPERS.contains(step)).take(16) {
            if !place.is_object() {
                *place = Map::new().into();
            }
            place = &mut place[if step == "contents" { "parts" } else { step }];
        }
        *place = value.clone();
    }
    with_lists(nested)
}

/// Makes a list of each map whose keys are indexes.
fn with_lists(value: Value) -> Value {
    let Value::Object(map) = value else { return value };
    let mut entries: Vec<_> = map.into_iter().map(|(key, inner)| (key, with_lists(inner))).collect();
    if entries.iter().any(|(key, _)| key.parse::<u32>().is_err()) {
        return entries.into_iter().collect();
    }
    entries.sort_by_key(|(key, _)| key.parse::<u32>().ok());
    entries.into_iter().map(|(_, inner)| inner).collect()
}

pub fn tool_call(span: &Span) -> (ToolCall, Outcome) {
    let attribute = |keys: &[&str]| first_of(&span.attributes, keys);
    let name = label(attribute(&["gen_ai.tool.name", "tool.name", "traceloop.entity.name"]));
    let name = name.unwrap_or_else(|| span.name.trim_start_matches("execute_tool ").to_owned());
    let id = label(attribute(&["gen_ai.tool.call.id", "tool.id"]));
    let arguments = attribute(&["gen_ai.tool.call.arguments", "tool_arguments", "input.value"]);
    let arguments = if arguments.is_null() { Value::Null } else { read_arguments(arguments) };
    let result = attribute(&["gen_ai.tool.call.result", "tool_response", "output.value", "traceloop.entity.output"]);
    let text = if result.is_null() { span.error.clone().unwrap_or_default() } else { result_text(result) };
    let call = ToolCall {
        id: id.clone().unwrap_or_default(),
        name: name.clone(),
        arguments: arguments.into(),
        ..ToolCall::default()
    };
    let (has_failed, lacks_result) = (span.has_failed, result.is_null());
    let arguments = Some(call.arguments.clone()).filter(|arguments| arguments.is_object());
    (call, Outcome { id, tool: Some(name), text, has_failed, lacks_result, arguments, ..Outcome::default() })
}
