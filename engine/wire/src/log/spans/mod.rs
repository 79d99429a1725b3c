//! Spans, of OpenTelemetry or of a platform for tracing, gathered into conversations.

mod asides;
mod dialect;
mod export;
mod payload;
mod platform;
mod request;
mod stitch;
mod tool;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::Code;
use serde_json::Value;

use self::request::Request;
use self::tree::Tree;
use super::{Entry, Log, Misread};

/// What one span did, with what those above it tell.
#[derive(Debug)]
pub(super) struct SpanStep {
    act: Act,
    name: String,
    trace: String,
    start: i128,
    end: Option<i128>,
    agent: Option<String>,
    /// A tool or a guardrail made it, so its messages are neither the user's nor said to them.
    is_inner: bool,
}

#[derive(Debug)]
enum Act {
    Request(Box<Request>),
    Tool(Box<Entry>),
    /// The answer that the application's own span notes, which is mostly the model's last.
    Wrapper(Vec<Entry>),
}

impl SpanStep {
    fn request(&self) -> Option<&Request> {
        if let Act::Request(request) = &self.act { Some(request) } else { None }
    }
}

/// Such a record may have messages as its `input`, and is yet no conversation.
pub fn is_of_a_platform(record: &Value) -> bool {
    platform::is_span(record) || platform::is_trace(record)
}

/// `None` if the value holds no spans.
pub fn read(value: &Value) -> Option<Result<Vec<Result<Log, Misread>>, Misread>> {
    let mut spans = export::spans(value)?;
    spans.sort_by_key(|span| (span.start, span.end));
    // Exports that overlap hold a span twice.
    let mut seen = BTreeSet::new();
    let spans = spans.iter().filter(|span| span.id.is_empty() || seen.insert((&span.trace, &span.id, span.start)));
    let steps = grouped(spans.map(|span| (&span.trace, span))).into_iter().flat_map(|(trace, spans)| {
        Tree::new(spans).steps().into_iter().map(|(session, step)| (session.unwrap_or_else(|| trace.clone()), step))
    });
    let logs: Vec<_> = grouped(steps).into_iter().map(|(id, steps)| conversation(id, steps)).collect();
    let message = "this looks like OpenTelemetry spans, but none is of a model or a tool, by the GenAI conventions";
    Some(if logs.is_empty() { Err(Misread::new(Code::Missing, message)) } else { Ok(logs) })
}

/// In the order in which the keys first come.
fn grouped<K: Ord + Clone, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut indexes) = (Vec::new(), BTreeMap::new());
    for (key, value) in pairs {
        let index = *indexes.entry(key.clone()).or_insert(groups.len());
        groups.extend((index == groups.len()).then(|| (key, Vec::new())));
        groups[index].1.push(value);
    }
    groups
}

fn conversation(id: String, steps: Vec<Result<SpanStep, Misread>>) -> Result<Log, Misread> {
    let read = steps.into_iter().collect::<Result<Vec<_>, _>>().and_then(|mut steps| {
        steps.sort_by_key(|step| (step.start, matches!(step.act, Act::Wrapper(_))));
        let log = stitch::stitch(&Vec::from_iter(&steps))?.finish()?;
        Ok(Log { id: Some(id.clone()), spans: Some(steps.into()), ..log })
    });
    read.map_err(|misread| Misread {
        message: format!("in the spans of {id}, {}", misread.message),
        place: Vec::new(),
        ..misread
    })
}

/// `None` if nothing else is left.
pub(super) fn without_side_requests(
    steps: &[SpanStep],
    is_side: &dyn Fn(&Value) -> bool,
) -> Result<Option<Log>, Misread> {
    let is_kept = |step: &&SpanStep| {
        step.request().is_none_or(|Request { history, model, .. }| {
            !is_side(&history.as_request(model.as_deref(), &history.entries))
        })
    };
    let kept: Vec<_> = steps.iter().filter(is_kept).collect();
    (!kept.is_empty()).then(|| stitch::stitch(&kept)?.finish()).transpose()
}
