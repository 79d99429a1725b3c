//! What a model's span says: the history that was sent, and the reply.

use runthrough_results::{Code, Role};
use serde_json::{Value, json};

use super::dialect::{self, INPUT, OFFERED, OUTPUT, Side};
use super::export::Span;
use super::payload;
use crate::log::part::result_text;
use crate::log::{Entry, Log, Misread, decoded, first_of, label};
use crate::parts::items;

/// What OpenInference writes in place of content.
pub const HIDDEN: &str = "__REDACTED__";

#[derive(Debug, Default)]
pub struct Request {
    /// With the system prompt and the tools.
    pub history: Log,
    pub reply: Vec<Entry>,
    pub model: Option<String>,
    /// Why the span has no reply. A later request's history may still hold it.
    pub(in crate::log) loss: Option<Misread>,
}

pub fn has_reply(span: &Span) -> bool {
    OUTPUT.is_in(span) || vercel_reply(span).is_some()
}

/// `node` is the span above it, if this is its last request. A graph's node takes the history, and gives the reply.
pub fn read(span: &Span, node: Option<&Span>) -> Result<Request, Misread> {
    let system = span.attributes.get("gen_ai.system_instructions").map(|parts| result_text(&decoded(parts)));
    let mut history = Log { system, ..Log::default() };
    let offered = Some(decoded(OFFERED.whole_in(span))).filter(Value::is_array).unwrap_or_else(|| OFFERED.gather(span));
    history.learn_tools(&items(&offered).map(decoded).collect());
    match content(&INPUT, span, node) {
        Content::Body(body) => payload::read_request(body, &mut history)?,
        Content::Messages(messages) => payload::read_each(&messages, "user", &mut history)?,
        Content::None if span.has_lost_attributes => return Err(lacking(span, "the request's messages")),
        Content::None => {}
    }
    let reply = reply(span, node.filter(|_| !span.has_failed))?;
    let has_no_history = history.entries.is_empty() && history.system.is_none();
    let loss = (reply.is_empty() && !span.has_failed).then(|| lacking(span, "the model's reply"));
    match loss {
        Some(loss) if has_no_history => Err(loss),
        _ if is_hidden(&history.entries) || has_no_history && !reply.is_empty() => {
            Err(lacking(span, "the request's messages"))
        }
        loss => Ok(Request { history, reply, loss, model: label(first_of(&span.attributes, dialect::MODEL)) }),
    }
}

pub fn reply(span: &Span, node: Option<&Span>) -> Result<Vec<Entry>, Misread> {
    let mut answer = Log::default();
    match vercel_reply(span).map_or_else(|| content(&OUTPUT, span, node), Content::Messages) {
        Content::Body(body) => payload::read_answer(body, &mut answer)?,
        Content::Messages(messages) => payload::read_each(&messages, "assistant", &mut answer)?,
        Content::None => {}
    }
    // A node may return the whole history with its reply.
    let mut reply = answer.entries.split_off(answer.entries.iter().rposition(is_of_user).map_or(0, |last| last + 1));
    if let Some(first) = reply.first_mut() {
        first.flaw = first.flaw.take().or_else(|| unfinished(span));
    }
    if is_hidden(&reply) { Err(lacking(span, "the model's reply")) } else { Ok(reply) }
}

/// By the span's own attributes, which hold a reason for each choice.
fn unfinished(span: &Span) -> Option<String> {
    let names = ["gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "llm.finish_reason"];
    let reasons = decoded(first_of(&span.attributes, &names));
    let reasons = reasons.as_array().map_or(std::slice::from_ref(&reasons), Vec::as_slice);
    reasons.iter().find_map(|reason| crate::ending::expect_finished(reason, false).err())
}

fn lacking(span: &Span, what: &str) -> Misread {
    let (why, hint) = match span.has_lost_attributes {
        true => (", as attributes were dropped", "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT where the spans are made"),
        false => ("", "switch on the capture of content, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
    };
    let message = format!("it does not hold {what}{why}");
    Misread { hint: Some(hint.to_owned()), ..Misread::new(Code::UnreadPart, message) }
}

fn is_hidden(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.message.text == HIDDEN)
}

fn is_of_user(entry: &Entry) -> bool {
    entry.message.role == Role::User
}

enum Content<'a> {
    Body(&'a Value),
    Messages(Value),
    None,
}

/// From the first place that holds it whole.
fn content<'a>(side: &Side, span: &'a Span, node: Option<&Span>) -> Content<'a> {
    let body = |value: &'a Value| (!value.is_null()).then_some(Content::Body(value));
    // A limit of another size shows only in a message that has lost all but its role.
    let is_cut = |messages: &Value| {
        let is_bare =
            |message: &Value| message["role"] == "user" && message.as_object().is_some_and(|keys| keys.len() == 1);
        span.has_lost_attributes || items(messages).any(is_bare) && !side.raw_in(span).is_null()
    };
    let indexed = || Some(side.gather(span)).filter(|messages| !messages.is_null() && !is_cut(messages));
    body(side.whole_in(span))
        .or_else(|| indexed().map(Content::Messages))
        .or_else(|| body(side.raw_in(span)))
        .or_else(|| payload::state_messages(side.raw_in(node?)).map(Content::Messages))
        .unwrap_or(Content::None)
}

fn vercel_reply(span: &Span) -> Option<Value> {
    let text = first_of(&span.attributes, &["ai.response.text", "ai.response.object", "ai.result.text"]);
    let calls = first_of(&span.attributes, &["ai.response.toolCalls", "ai.result.toolCalls"]);
    let reason = &span.attributes["ai.response.finishReason"];
    (!text.is_null() || !calls.is_null())
        .then(|| json!({"role": "assistant", "content": text, "tool_calls": decoded(calls), "finish_reason": reason}))
}
