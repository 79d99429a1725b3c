//! The names that instrumentations give their attributes. In each list the first that a span has counts.

use serde_json::Value;

use super::export::Span;
use crate::log::{decoded, first_of, label};

/// One side of a request to a model.
pub struct Side {
    /// Each holds all the messages, as JSON.
    pub whole: &'static [&'static str],
    /// Each is spread over keys such as `NAME.0.role`, so a limit on attributes cuts it.
    pub indexed: &'static [&'static str],
    /// Each holds what a function took or gave, on a span of any kind.
    pub raw: &'static [&'static str],
}

pub const INPUT: Side = Side {
    whole: &["gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages", "gcp.vertex.agent.llm_request"],
    indexed: &["gen_ai.prompt", "llm.input_messages"],
    raw: &["input.value", "mlflow.spanInputs", "langfuse.observation.input", "traceloop.entity.input"],
};
pub const OUTPUT: Side = Side {
    whole: &["gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response"],
    indexed: &["gen_ai.completion", "llm.output_messages"],
    raw: &["output.value", "mlflow.spanOutputs", "langfuse.observation.output", "traceloop.entity.output"],
};
pub const OFFERED: Side = Side {
    whole: &["gen_ai.tool.definitions", "ai.prompt.tools", "mlflow.chat.tools"],
    indexed: &["llm.request.functions", "llm.tools"],
    raw: &[],
};
pub const MODEL: &[&str] = &["gen_ai.request.model", "llm.model_name", "ai.model.id"];

pub const TOOL_NAME: &[&str] = &["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"];
pub const TOOL_ID: &[&str] = &["gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id"];
pub const TOOL_ARGUMENTS: &[&str] =
    &["gen_ai.tool.call.arguments", "tool_arguments", "ai.toolCall.args", "gcp.vertex.agent.tool_call_args"];
pub const TOOL_RESULT: &[&str] = &["gen_ai.tool.call.result", "tool_response", "ai.toolCall.result"];

const KIND: &[&str] = &[
    "ai.operationId",
    "openinference.span.kind",
    "gen_ai.operation.name",
    "mlflow.spanType",
    "langfuse.observation.type",
    "llm.request.type",
    "traceloop.span.kind",
];
const AGENT: &[&str] = &["gen_ai.agent.name", "agent.name", "ai.telemetry.functionId"];
const SESSION: &[&str] = &[
    "gen_ai.conversation.id",
    "session.id",
    "gen_ai.session.id",
    "langfuse.session.id",
    "gcp.vertex.agent.session_id",
];
/// What an application noted stands in a map named `metadata`, or in attributes that begin with one of these.
const NOTES: [&str; 3] = ["traceloop.association.properties.", "ai.telemetry.metadata.", "langsmith.metadata."];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Model,
    Tool,
    /// A guardrail or an evaluator, whose model does not speak to the user.
    Screen,
    /// An agent, a chain or a step. It may repeat the messages of the spans below it.
    Wrapper,
    /// It says nothing of the conversation.
    Plumbing,
    Unknown,
}

pub fn kind(span: &Span) -> Kind {
    let written = label(first_of(&span.attributes, KIND)).unwrap_or_default().to_lowercase();
    let tool = label(first_of(&span.attributes, TOOL_NAME));
    match written.rsplit('.').next().unwrap_or_default() {
        // ADK joins the results of parallel calls in a span, and a handoff's span stands beside its call.
        _ if tool.as_ref().is_some_and(|tool| tool.starts_with("(merged")) => Kind::Plumbing,
        "tool" if tool.is_none() && span.name.starts_with("handoff") => Kind::Plumbing,
        "execute_tool" | "tool" | "toolcall" => Kind::Tool,
        "chat" | "generate_content" | "text_completion" | "completion" | "llm" | "chat_model" | "generation"
        | "dogenerate" | "dostream" => Kind::Model,
        "guardrail" | "evaluator" => Kind::Screen,
        "handoff" | "retriever" | "retrieval" | "reranker" | "rerank" | "prompt" | "parser" | "create_agent" => {
            Kind::Plumbing
        }
        other if other.contains("embed") => Kind::Plumbing,
        "chain" | "task" | "execute_task" => Kind::Wrapper,
        other if other.contains("agent") || other.contains("workflow") || written.starts_with("ai.") => Kind::Wrapper,
        _ if span.attributes["gen_ai.tool.name"].is_string() => Kind::Tool,
        _ if span.attributes["gen_ai.request.model"].is_string() => Kind::Model,
        _ => Kind::Unknown,
    }
}

pub fn agent(span: &Span) -> Option<String> {
    noted(span, &["lc_agent_name"]).or_else(|| label(first_of(&span.attributes, AGENT)))
}

pub fn session(span: &Span) -> Option<String> {
    label(first_of(&span.attributes, SESSION)).or_else(|| noted(span, &crate::log::shape::SESSION_KEYS))
}

fn noted(span: &Span, keys: &[&str]) -> Option<String> {
    let in_attribute = |key: &&str| NOTES.iter().find_map(|start| label(&span.attributes[format!("{start}{key}")]));
    label(first_of(&span.attributes["metadata"], keys)).or_else(|| keys.iter().find_map(in_attribute))
}

impl Side {
    pub fn is_in(&self, span: &Span) -> bool {
        !self.whole_in(span).is_null() || self.indexed_in(span).next().is_some()
    }

    /// ADK writes an empty map where content is not captured.
    pub fn whole_in<'a>(&self, span: &'a Span) -> &'a Value {
        Some(first_of(&span.attributes, self.whole)).filter(|value| **value != "{}").unwrap_or(&Value::Null)
    }

    /// Python prints a value that it lacks.
    pub fn raw_in<'a>(&self, span: &'a Span) -> &'a Value {
        Some(first_of(&span.attributes, self.raw)).filter(|value| **value != "None").unwrap_or(&Value::Null)
    }

    /// Each key from its first index on, with its value.
    fn indexed_in<'a>(&self, span: &'a Span) -> impl Iterator<Item = (&'a str, &'a Value)> {
        span.attributes.as_object().into_iter().flatten().filter_map(|(key, value)| {
            let rest = self.indexed.iter().find_map(|name| key.strip_prefix(name)?.strip_prefix('.'))?;
            rest.starts_with(|c: char| c.is_ascii_digit()).then_some((rest, value))
        })
    }

    /// Null if the span has none of the indexed attributes.
    pub fn gather(&self, span: &Span) -> Value {
        /// OpenInference wraps each item in one of these.
        const WRAPPERS: [&str; 5] = ["message", "tool_call", "message_content", "tool", "json_schema"];
        let mut nested = Value::Null;
        for (key, value) in self.indexed_in(span) {
            let mut place = &mut nested;
            for step in key.split('.').filter(|step| !WRAPPERS.contains(step)).take(16) {
                if !place.is_object() {
                    *place = serde_json::Map::new().into();
                }
                place = &mut place[if step == "contents" { "parts" } else { step }];
            }
            *place = if key.ends_with("json_schema") { decoded(value) } else { value.clone() };
        }
        with_lists(nested)
    }
}

/// Makes a list of each map whose keys are indexes.
fn with_lists(value: Value) -> Value {
    let Value::Object(map) = value else { return value };
    let mut entries: Vec<_> = map.into_iter().map(|(key, inner)| (key, with_lists(inner))).collect();
    if entries.is_empty() || entries.iter().any(|(key, _)| key.parse::<u32>().is_err()) {
        return entries.into_iter().collect();
    }
    entries.sort_by_key(|(key, _)| key.parse::<u32>().ok());
    entries.into_iter().map(|(_, inner)| inner).collect()
}
