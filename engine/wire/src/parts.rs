//! The pieces that several APIs write alike.

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::outside_json;
use runthrough_results::{ToolCall, json};
use serde_json::{Map, Value, json};

use crate::{ModelRequest, ToolSpec};

/// Stands for the user where the agent speaks first.
pub const OPENING: &str = "(The conversation begins.)";
pub const NO_NAME: &str = "has a tool call with no name";

/// Text and arguments stream in pieces this long, so that a client's joining of them is tested too.
const PIECE_CHARS: usize = 12;

/// The error for a reply with something in it that no check would see.
pub fn unread(what: String) -> String {
    format!("has {what}, which Runthrough does not read and which may hold text or calls")
}

/// An object; or else the raw text, which keeps the call from being run.
pub fn read_arguments(arguments: &Value) -> Value {
    match arguments {
        Value::Object(_) => arguments.clone(),
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            // Some loggers encode them twice.
            let read = |text: &str| outside_json::read(text).ok();
            let value = read(text).and_then(|value| value.as_str().map_or(Some(value.clone()), read));
            value.filter(Value::is_object).unwrap_or_else(|| arguments.clone())
        }
        other => json::compact(other).into(),
    }
}

/// A result that travelled as text is JSON again, so that matchers can look inside it.
pub fn parse_result(text: &str) -> Value {
    outside_json::read(text).unwrap_or_else(|_| text.into())
}

/// A request's parameters, without those that are set to null.
pub fn parameters(request: &ModelRequest<'_>) -> Map<String, Value> {
    let mut parameters = request.parameters.clone().into_owned();
    parameters.retain(|_, value| !value.is_null());
    parameters
}

/// Anthropic refuses a schema with no `type`, and OpenAI one with no `properties`.
pub fn schema(tool: &ToolSpec<'_>) -> Value {
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    schema.entry("properties").or_insert(Map::new().into());
    schema.into()
}

pub fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(PIECE_CHARS).map(String::from_iter).collect()
}

/// Takes the text at `value` away, and returns it in pieces.
pub fn take_pieces(value: &mut Value) -> Vec<String> {
    pieces(std::mem::replace(value, "".into()).as_str().unwrap_or_default())
}

pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// Notes that a tool's schema stands at this path of a request.
pub fn place_schema(order: &mut KeyOrder, path: &str, tool: &ToolSpec<'_>) {
    order.set(&path.split('/').collect::<Vec<_>>(), tool.key_order.clone().into_owned());
}

/// Joins neighbours of one role, for the APIs that want the results of parallel calls in one message, no empty message,
/// and the user at both ends.
pub fn alternating(
    spoken: impl Iterator<Item = (bool, Vec<Value>)>,
    say: impl Fn(&str) -> Value,
) -> Vec<(bool, Vec<Value>)> {
    let mut joined: Vec<(bool, Vec<Value>)> = Vec::new();
    for (is_model, parts) in spoken.filter(|(_, parts)| !parts.is_empty()) {
        match joined.last_mut() {
            Some((was_model, earlier)) if *was_model == is_model => earlier.extend(parts),
            _ => joined.push((is_model, parts)),
        }
    }
    if joined.first().is_none_or(|(is_model, _)| *is_model) {
        joined.insert(0, (false, vec![say(OPENING)]));
    }
    if joined.last().is_some_and(|(is_model, _)| *is_model) {
        joined.push((false, vec![say("(No reply.)")]));
    }
    joined
}

/// Arguments for the APIs that take only an object. The call's result quotes any others to the model.
pub fn object_arguments(call: &ToolCall) -> Value {
    if call.arguments.is_object() { Value::clone(&call.arguments) } else { json!({}) }
}

pub fn text_arguments(call: &ToolCall) -> String {
    call.arguments.as_str().map_or_else(|| json::compact(&call.arguments), str::to_owned)
}
