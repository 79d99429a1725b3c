//! OpenTelemetry's GenAI spans, gathered into conversations.

mod content;
mod export;
mod stitch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::Code;
use serde_json::Value;

use self::export::Span;
use super::{Log, Misread, first_of, label};

const CONVERSATION_KEYS: [&str; 4] =
    ["gen_ai.conversation.id", "session.id", "gen_ai.session.id", "traceloop.association.properties.session_id"];

/// A span, with what those above it tell.
#[derive(Debug)]
pub(super) struct Placed {
    span: Arc<Span>,
    agent: Option<String>,
    /// A tool made it, so its messages are neither the user's nor said to them.
    is_inside_tool: bool,
}

/// `None` if the value holds no spans.
pub fn read(value: &Value) -> Option<Result<Vec<Result<Log, Misread>>, Misread>> {
    let mut spans: Vec<_> = export::spans(value)?.into_iter().map(Arc::new).collect();
    spans.sort_by(|a, b| a.start.cmp(&b.start));
    let by_id: BTreeMap<_, _> = spans.iter().map(|span| ((&span.trace, &span.id), &**span)).collect();
    let conversation_of = |span: &Span| label(first_of(&span.attributes, &CONVERSATION_KEYS));
    let of_traces: BTreeMap<_, _> =
        spans.iter().rev().filter_map(|span| Some((&span.trace, conversation_of(span)?))).collect();

    let (mut groups, mut indexes) = (Vec::<(String, Vec<Placed>)>::new(), BTreeMap::new());
    // Where a trace has no span of a model, an agent's own span is all that tells what was said.
    let with_a_model: BTreeSet<_> =
        spans.iter().filter(|span| content::is_model_call(span)).map(|span| &span.trace).collect();
    let is_request = |span: &Span| {
        content::is_model_call(span) || !with_a_model.contains(&span.trace) && content::has_messages(span)
    };
    for span in spans.iter().filter(|span| is_request(span) || content::is_tool_call(span)) {
        let parent = |span: &&Span| by_id.get(&(&span.trace, span.parent.as_ref()?)).copied();
        // A damaged file may have a circle of parents.
        let line: Vec<&Span> = std::iter::successors(Some(&**span), parent).take(256).collect();
        let above = || line[1..].iter().take_while(|above| !content::is_tool_call(above));
        // Two instrumentations may each report the same request.
        if is_request(span) && above().any(|above| is_request(above) && content::has_messages(above)) {
            continue;
        }
        let id = line.iter().rev().find_map(|span| conversation_of(span));
        let id = id.or_else(|| of_traces.get(&span.trace).cloned()).unwrap_or_else(|| span.trace.clone());
        let index = *indexes.entry(id.clone()).or_insert(groups.len());
        if index == groups.len() {
            groups.push((id, Vec::new()));
        }
        groups[index].1.push(Placed {
            span: span.clone(),
            agent: line.iter().find_map(|span| label(first_of(&span.attributes, &["gen_ai.agent.name", "agent.name"]))),
            is_inside_tool: line[1..].iter().any(|above| content::is_tool_call(above)),
        });
    }
    if groups.is_empty() {
        let message = "this looks like OpenTelemetry spans, but none is of a model or a tool, by the GenAI conventions";
        return Some(Err(Misread::new(Code::Missing, message)));
    }
    let read = |(id, spans): (String, Vec<Placed>)| match stitch::stitch(&spans).and_then(Log::finish) {
        Ok(log) => Ok(Log { id: Some(id), spans: Some(spans.into()), ..log }),
        Err(misread) => {
            Err(Misread { message: format!("in the spans of {id}, {}", misread.message), place: Vec::new(), ..misread })
        }
    };
    Some(Ok(groups.into_iter().map(read).collect()))
}

/// `None` if nothing else is left.
pub(super) fn without_side_requests(
    spans: &[Placed],
    is_side: &dyn Fn(&Value) -> bool,
) -> Result<Option<Log>, Misread> {
    let mut kept = Vec::new();
    for placed in spans {
        let mut request = content::messages(&placed.span, content::INPUT)?;
        content::describe(&placed.span, &mut request);
        let model = first_of(&placed.span.attributes, &["gen_ai.request.model", "llm.model_name"]).as_str();
        if content::is_tool_call(&placed.span) || !is_side(&request.as_request(model, &request.entries)) {
            kept.push(placed);
        }
    }
    (!kept.is_empty()).then(|| stitch::stitch(kept)?.finish()).transpose()
}
