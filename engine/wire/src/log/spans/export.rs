//! The ways in which spans are written to a file: OTLP, Jaeger's export, an SDK's dump, Phoenix's and MLflow's.

use serde_json::{Map, Value};

use super::platform;
use crate::gemini::content::field;
use crate::log::{decoded, first_of, label};
use crate::parts::items;

/// OpenTelemetry's default. Some exports do not say that a span went over it.
const MOST_ATTRIBUTES: usize = 128;
const TRACE_KEYS: [&str; 4] = ["traceId", "traceID", "trace_id", "context.trace_id"];
/// Phoenix nests the attributes under these names, and those under `llm`.
const NAMESPACES: &str = "openinference openinference.span input output tool tool_call session agent exception gen_ai \
    gen_ai.operation gen_ai.input gen_ai.output gen_ai.request gen_ai.agent gen_ai.conversation gen_ai.tool gen_ai.tool.call";

#[derive(Debug, Default)]
pub struct Span {
    pub name: String,
    pub trace: String,
    pub id: String,
    pub parent: Option<String>,
    /// In some unit that is the same throughout an export.
    pub start: i128,
    pub end: Option<i128>,
    /// A map. Those of its events are among them.
    pub attributes: Value,
    pub has_lost_attributes: bool,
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
    let first = found.len();
    let has_attributes = value.get("attributes").or(value.get("tags")).is_some();
    let is_span = !first_of(value, &["name", "operationName"]).is_null()
        && (!id_of(value, &TRACE_KEYS).is_null() || has_attributes);
    let lists = ["resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "batches", "data", "spans", "traces"];
    let is_holder = platform::is_trace(value) || value["spans"].is_array();
    found.extend(platform::span(value).or_else(|| (is_span && !is_holder).then(|| read(value))));
    let inner = lists.into_iter().chain(["observations", "childRuns", "children"]).map(|key| field(value, key));
    let runs = items(&value["runs"]).filter(|run| platform::is_span(run));
    for item in items(value).chain(inner.filter(|inner| !inner.is_null())).chain(runs) {
        collect(item, found);
    }
    if let Some(session) = platform::session(value) {
        found[first..].iter_mut().for_each(|span| span.attributes["gen_ai.conversation.id"] = session.as_str().into());
    }
}

fn id_of<'a>(span: &'a Value, keys: &[&str]) -> &'a Value {
    let holders = [span, &span["context"], &span["spanContext"], &span["_spanContext"]];
    holders.into_iter().map(|holder| first_of(holder, keys)).find(|id| !id.is_null()).unwrap_or(&Value::Null)
}

fn read(span: &Value) -> Span {
    let own = pairs(first_of(span, &["attributes", "tags"]));
    let dropped = first_of(span, &["droppedAttributesCount", "dropped_attributes_count"]).as_u64().unwrap_or(0);
    let written = own.len();
    let attributes = attributes(span, own);
    // Phoenix regroups them, so they are counted as they were sent too.
    let sent = attributes.as_object().map_or(0, Map::len);
    let has_lost_attributes = dropped > 0 || [written, sent].contains(&MOST_ATTRIBUTES);
    let codes = [
        first_of(&span["status"], &["code", "status_code"]),
        first_of(span, &["status_code", "statusCode", "status"]),
        &attributes["otel.status_code"],
    ];
    let is_error =
        |code: &Value| *code == 2 || code.as_str().is_some_and(|code| code.to_uppercase().ends_with("ERROR"));
    let is_marked =
        attributes["error"] == true || attributes["error"] == "true" || attributes["error.type"].is_string();
    let parent = first_of(span, &["parentSpanId", "parent_span_id", "parent_id", "parentId"]);
    let parents = [parent, &span["parentSpanContext"]["spanId"], &span["references"][0]["spanID"]];
    let start = first_of(span, &["startTimeUnixNano", "start_time_unix_nano", "startTime", "start_time", "timestamp"]);
    let end = first_of(span, &["endTimeUnixNano", "end_time_unix_nano", "endTime", "end_time"]);
    let start = time(start).unwrap_or(0);
    let reasons = [
        &attributes["exception.message"],
        first_of(&span["status"], &["message", "description"]),
        first_of(span, &["status_message", "statusMessage"]),
    ];
    let (has_failed, error) = (is_marked || codes.into_iter().any(is_error), reasons.into_iter().find_map(label));
    Span {
        name: label(first_of(span, &["name", "operationName"])).unwrap_or_default(),
        trace: label(id_of(span, &TRACE_KEYS)).unwrap_or_default(),
        id: label(id_of(span, &["spanId", "spanID", "span_id", "context.span_id"]))
            .or_else(|| label(&span["id"]))
            .unwrap_or_default(),
        parent: parents.into_iter().find_map(label),
        start,
        end: time(end).or_else(|| start.checked_add(time(&span["duration"])?)),
        has_lost_attributes,
        has_failed,
        error,
        attributes,
    }
}

fn attributes(span: &Value, own: Vec<(String, Value)>) -> Value {
    let events = items(first_of(span, &["events", "logs"])).map(|event| first_of(event, &["attributes", "fields"]));
    // Phoenix has the kind beside the attributes, and its data frame has a column for each of them.
    let kind = first_of(span, &["span_kind", "spanKind"]).clone();
    let columns = span.as_object().into_iter().flatten();
    let columns = columns.filter_map(|(key, value)| Some((key.strip_prefix("attributes.")?.to_owned(), value.clone())));
    let mut flat = Map::new();
    for (key, value) in events.flat_map(pairs).chain(columns).chain(own) {
        flatten(key, value, &mut flat);
    }
    if !kind.is_null() && !flat.contains_key("gen_ai.operation.name") {
        flat.entry("openinference.span.kind").or_insert(kind);
    }
    // MLflow writes every value as JSON.
    let is_encoded = flat.get("mlflow.spanType").and_then(Value::as_str).is_some_and(|kind| kind.starts_with('"'));
    flat.iter_mut().filter(|(key, _)| is_encoded || *key == "metadata").for_each(|(_, value)| *value = decoded(value));
    flat.into()
}

fn flatten(key: String, value: Value, flat: &mut Map<String, Value>) {
    let is_of_llm = (key == "llm" || key.starts_with("llm."))
        && !["arguments", "json_schema", ".content"].iter().any(|end| key.ends_with(end));
    match value {
        Value::Null => {}
        Value::Object(map) if is_of_llm || NAMESPACES.split_whitespace().any(|name| name == key) => {
            map.into_iter().for_each(|(inner, value)| flatten(format!("{key}.{inner}"), value, flat));
        }
        Value::Array(list) if is_of_llm => {
            list.into_iter().enumerate().for_each(|(index, value)| flatten(format!("{key}.{index}"), value, flat));
        }
        value => _ = flat.insert(key, value),
    }
}

/// A date, a number in any unit, or JavaScript's seconds and nanoseconds.
pub fn time(written: &Value) -> Option<i128> {
    const BILLION: i128 = 1_000_000_000;
    match written {
        Value::Array(parts) => time(parts.first()?)?.checked_add(parts.get(1)?.as_i64()?.into()),
        Value::Number(number) => {
            number.as_i128().map(|whole| whole * BILLION).or(Some((number.as_f64()? * 1e9) as i128))
        }
        Value::String(text) => text.parse::<u64>().ok().map(|whole| i128::from(whole) * BILLION).or_else(|| {
            let at = text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}Z").parse());
            Some(at.ok()?.as_nanosecond())
        }),
        _ => None,
    }
}

/// Attributes are a map, perhaps as JSON, or a list of keys with values.
fn pairs(attributes: &Value) -> Vec<(String, Value)> {
    match decoded(attributes) {
        Value::Object(map) => map.into_iter().collect(),
        list => items(&list).filter_map(|pair| Some((label(&pair["key"])?, plain(&pair["value"])))).collect(),
    }
}

/// OTLP wraps each value in a map that names its type.
fn plain(value: &Value) -> Value {
    let Some(map) = value.as_object() else { return value.clone() };
    match map.iter().find(|(_, inner)| !inner.is_null()) {
        Some((kind, inner)) if kind.starts_with("array") => items(&inner["values"]).map(plain).collect(),
        Some((kind, inner)) if kind.starts_with("kvlist") => pairs(&inner["values"]).into_iter().collect(),
        Some((kind, inner)) if kind.starts_with("int") => decoded(inner),
        Some((_, inner)) => inner.clone(),
        None => Value::Null,
    }
}
