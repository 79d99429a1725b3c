//! The ways in which spans are written to a file: OTLP, Jaeger's export, the Python SDK's dump, or a plain list.

use serde_json::Value;

use crate::gemini::content::field;
use crate::log::{first_of, label};
use crate::parts::items;

#[derive(Debug)]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: Option<String>,
    /// It sorts as the times do, whether they are numbers or ISO texts.
    pub start: String,
    /// A map. Those of its events are among them.
    pub attributes: Value,
    pub has_failed: bool,
    pub error: Option<String>,
}

/// `None` if there are none.
pub fn spans(value: &Value) -> Option<Vec<Span>> {
    let mut found = Vec::new();
    collect(value, &mut found);
    (!found.is_empty()).then_some(found)
}

fn collect(value: &Value, found: &mut Vec<Span>) {
    let has_ids = !id_of(value, &["traceId", "traceID", "trace_id"]).is_null();
    let has_attributes = value.get("attributes").or(value.get("tags")).is_some();
    if !first_of(value, &["name", "operationName"]).is_null() && (has_ids || has_attributes) {
        return found.push(read(value));
    }
    let lists = ["resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "batches", "data", "spans"];
    let inner = lists.into_iter().flat_map(|key| items(field(value, key)));
    items(value).chain(inner).for_each(|item| collect(item, found));
}

fn id_of<'a>(span: &'a Value, keys: &[&str]) -> &'a Value {
    let mut ids = [span, &span["context"], &span["spanContext"]].into_iter().map(|holder| first_of(holder, keys));
    ids.find(|id| !id.is_null()).unwrap_or(&Value::Null)
}

fn read(span: &Value) -> Span {
    let events = items(first_of(span, &["events", "logs"])).map(|event| first_of(event, &["attributes", "fields"]));
    let attributes: Value = events.chain([first_of(span, &["attributes", "tags"])]).flat_map(pairs).collect();
    let codes = [first_of(&span["status"], &["code", "status_code"]), &span["status"], &attributes["otel.status_code"]];
    let is_error =
        |code: &Value| *code == 2 || code.as_str().is_some_and(|code| code.to_uppercase().ends_with("ERROR"));
    let is_marked =
        attributes["error"] == true || attributes["error"] == "true" || attributes["error.type"].is_string();
    let parent = first_of(span, &["parentSpanId", "parent_span_id", "parent_id", "parentId"]);
    let parents = [parent, &span["parentSpanContext"]["spanId"], &span["references"][0]["spanID"]];
    let start = first_of(span, &["startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time", "timestamp"]);
    let reasons = [&attributes["exception.message"], first_of(&span["status"], &["message", "description"])];
    let (has_failed, error) = (is_marked || codes.into_iter().any(is_error), reasons.into_iter().find_map(label));
    Span {
        name: label(first_of(span, &["name", "operationName"])).unwrap_or_default(),
        trace: label(id_of(span, &["traceId", "traceID", "trace_id"])).unwrap_or_default(),
        id: label(id_of(span, &["spanId", "spanID", "span_id", "id"])).unwrap_or_default(),
        parent: parents.into_iter().find_map(label),
        start: sortable(start),
        has_failed,
        error,
        attributes,
    }
}

/// JavaScript writes a time as seconds and nanoseconds.
fn sortable(time: &Value) -> String {
    match time {
        Value::Array(parts) => parts.iter().map(sortable).collect(),
        Value::Number(seconds) if seconds.is_f64() => format!("{:032.9}", seconds.as_f64().unwrap_or_default()),
        _ => match label(time).unwrap_or_default() {
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => format!("{digits:0>22}"),
            text => text,
        },
    }
}

/// Attributes are a map, or a list of keys with values.
fn pairs(attributes: &Value) -> Vec<(String, Value)> {
    match attributes {
        Value::Object(map) => map.clone().into_iter().collect(),
        _ => items(attributes).filter_map(|pair| Some((label(&pair["key"])?, plain(&pair["value"])))).collect(),
    }
}

/// OTLP wraps each value in a map that names its type.
fn plain(value: &Value) -> Value {
    let Some(map) = value.as_object() else { return value.clone() };
    match map.iter().find(|(_, inner)| !inner.is_null()) {
        Some((kind, inner)) if kind.starts_with("array") => items(&inner["values"]).map(plain).collect(),
        Some((kind, inner)) if kind.starts_with("kvlist") => pairs(&inner["values"]).into_iter().collect(),
        Some((kind, inner)) if kind.starts_with("int") => crate::log::decoded(inner),
        Some((_, inner)) => inner.clone(),
        None => Value::Null,
    }
}
