//! Langfuse's observations and LangSmith's runs, as spans with OpenInference's attributes.

use serde_json::{Value, json};

use super::export::{Span, time};
use crate::gemini::content::field;
use crate::log::{decoded, first_of, label};

pub fn is_span(record: &Value) -> bool {
    record["run_type"].is_string() || is_observation(record)
}

fn is_observation(record: &Value) -> bool {
    let is_kind = |kind: &str| kind.bytes().all(|byte| byte.is_ascii_uppercase());
    record["type"].as_str().is_some_and(is_kind) && !field(record, "startTime").is_null()
}

pub fn is_trace(record: &Value) -> bool {
    is_observation(&record["observations"][0])
}

/// That which a trace of Langfuse or MLflow names for all its spans.
pub fn session(record: &Value) -> Option<String> {
    let of_mlflow =
        || label(&first_of(&record["info"], &["trace_metadata", "request_metadata"])["mlflow.trace.session"]);
    let of_langfuse = || label(field(record.get("trace").unwrap_or(record), "sessionId"));
    if is_trace(record) || is_observation(record) { of_langfuse() } else { of_mlflow() }
}

pub fn span(record: &Value) -> Option<Span> {
    if !is_span(record) {
        return None;
    }
    let (kind, metadata) = (first_of(record, &["run_type", "type"]), record.get("extra").unwrap_or(record));
    let (input, mut output) = (first_of(record, &["inputs", "input"]), first_of(record, &["outputs", "output"]));
    // LangSmith's outputs are always a map.
    if let Some(outputs) = record["outputs"].as_object().filter(|outputs| outputs.keys().all(|key| key == "output")) {
        output = outputs.get("output").unwrap_or(&Value::Null);
    }
    let is_agent = kind.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("agent"));
    let error = label(&record["error"]).or_else(|| label(field(record, "statusMessage")));
    // Langfuse keeps a span's own attributes among these.
    let mut notes = decoded(&metadata["metadata"]);
    if let Some(attributes) = notes.get_mut("attributes") {
        *attributes = decoded(attributes);
    }
    Some(Span {
        name: label(&record["name"]).unwrap_or_default(),
        trace: label(field(record, "traceId")).unwrap_or_default(),
        id: label(&record["id"]).unwrap_or_default(),
        parent: label(&record["parent_run_id"]).or_else(|| label(field(record, "parentObservationId"))),
        start: time(field(record, "startTime")).unwrap_or(0),
        end: time(field(record, "endTime")),
        attributes: json!({
            "openinference.span.kind": kind,
            "input.value": input,
            "output.value": output,
            "metadata": notes,
            "agent.name": if is_agent { &record["name"] } else { &Value::Null },
            "tool.name": notes["attributes"]["gen_ai.tool.name"],
            "gen_ai.tool.call.id": notes["attributes"]["gen_ai.tool.call.id"],
            "tool.id": record["extra"]["tool_call_id"],
            "llm.model_name": record["model"],
            "gen_ai.tool.definitions": record["extra"]["invocation_params"]["tools"],
        }),
        has_lost_attributes: false,
        has_failed: label(&record["error"]).is_some() || record["level"] == "ERROR" || record["status"] == "error",
        error,
    })
}
