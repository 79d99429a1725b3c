//! The spans of one trace, and which of them are the steps of a conversation.

use std::collections::BTreeMap;

use runthrough_results::Code;
use serde_json::Value;

use super::dialect::{self, INPUT, Kind, OUTPUT};
use super::export::Span;
use super::{Act, SpanStep, asides, request, tool};
use crate::log::{Misread, handoff_target};

/// A damaged file may have a circle of parents.
const DEEPEST: usize = 256;

pub struct Tree<'a> {
    /// By their start.
    spans: Vec<&'a Span>,
    kinds: Vec<Kind>,
    parents: Vec<Option<usize>>,
    /// For each span: the last request below it, with no tool between.
    last_below: Vec<Option<usize>>,
    /// Those that hold a request with its content.
    is_request: Vec<bool>,
}

impl<'a> Tree<'a> {
    pub fn new(spans: Vec<&'a Span>) -> Self {
        let by_id: BTreeMap<_, _> = spans.iter().enumerate().map(|(index, span)| (&span.id, index)).collect();
        let parents = spans.iter().map(|span| by_id.get(span.parent.as_ref()?).copied()).collect();
        let kinds: Vec<_> = spans.iter().map(|span| dialect::kind(span)).collect();
        // Where no span of a model is, an agent's own span is all that tells what was said.
        let has_model = kinds.contains(&Kind::Model);
        let is_request = std::iter::zip(&spans, &kinds).map(|(span, kind)| match kind {
            Kind::Model => {
                request::has_reply(span)
                    || INPUT.is_in(span)
                    || !OUTPUT.raw_in(span).is_null()
                    || span.has_lost_attributes
            }
            Kind::Unknown => request::has_reply(span),
            Kind::Wrapper => !has_model && request::has_reply(span),
            _ => false,
        });
        let mut tree =
            Self { is_request: is_request.collect(), last_below: vec![None; spans.len()], spans, kinds, parents };
        for index in (0..tree.spans.len()).filter(|index| tree.is_request[*index]) {
            for above in Vec::from_iter(tree.above_within_tool(index)) {
                tree.last_below[above] = Some(index);
            }
        }
        tree
    }

    fn above(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.parents[index], |above| self.parents[*above]).take(DEEPEST)
    }

    fn above_within_tool(&self, index: usize) -> impl Iterator<Item = usize> {
        self.above(index).take_while(|above| self.kinds[*above] != Kind::Tool)
    }

    fn line(&self, index: usize) -> impl Iterator<Item = &'a Span> {
        std::iter::once(index).chain(self.above(index)).map(|index| self.spans[index])
    }

    /// Each with its conversation, if the spans name one.
    pub fn steps(&self) -> Vec<(Option<String>, Result<SpanStep, Misread>)> {
        let of_trace = self.spans.iter().find_map(|span| dialect::session(span));
        let with_session = |(index, act): (usize, Result<Act, Misread>)| {
            let span = self.spans[index];
            let named = |misread: Misread| Misread {
                message: format!("in the span `{}`, {}", span.name, misread.message),
                ..misread
            };
            let is_busy = |above: usize| {
                self.kinds[above] == Kind::Tool
                    && handoff_target(&tool::name(self.spans[above]), &Value::Null).is_none()
                    && tool::name(self.spans[above]) != "transfer_to_agent"
            };
            let step = act.map_err(named).map(|act| SpanStep {
                // A wrapper's answer follows what happened in it.
                start: self.spans[self.last_below[index].unwrap_or(index)].start,
                end: span.end.filter(|_| !matches!(act, Act::Wrapper(_))),
                act,
                name: span.name.clone(),
                trace: span.trace.clone(),
                agent: self.line(index).find_map(dialect::agent),
                is_inner: self.above(index).any(|above| is_busy(above) || self.kinds[above] == Kind::Screen),
            });
            // An agent inside a tool may have a session of its own.
            (self.line(index).filter_map(dialect::session).last().or_else(|| of_trace.clone()), step)
        };
        let acts = (0..self.spans.len()).filter_map(|index| Some((index, self.act(index)?)));
        let steps: Vec<_> = acts.map(with_session).collect();
        if steps.is_empty() {
            self.unread().map(|misread| (of_trace, Err(misread))).into_iter().collect()
        } else {
            steps
        }
    }

    /// Two instrumentations may each report one request or one call, the one inside the other.
    fn act(&self, index: usize) -> Option<Result<Act, Misread>> {
        let (span, kind) = (self.spans[index], self.kinds[index]);
        if kind == Kind::Tool {
            let is_same =
                |above: usize| self.kinds[above] == Kind::Tool && tool::name(self.spans[above]) == tool::name(span);
            let nearest =
                self.above(index).find(|above| self.kinds[*above] == Kind::Tool || self.last_below[*above].is_some());
            let is_repeat = nearest.is_some_and(|above| is_same(above) && self.last_below[above].is_none());
            return (!is_repeat).then(|| Ok(Act::Tool(tool::read(span).into())));
        }
        let node =
            self.parents[index].filter(|parent| self.last_below[*parent] == Some(index)).map(|node| self.spans[node]);
        match (self.is_request[index], self.last_below[index].is_some()) {
            // A guardrail's verdict may come as a call, which is none of the agent's.
            (_, false) if self.above(index).any(|above| self.kinds[above] == Kind::Screen) => {
                let read = self.is_request[index].then(|| request::read(span, node).ok()).flatten();
                read.filter(asides::stands_alone).map(|request| Ok(Act::Request(request.into())))
            }
            (true, false) => Some(request::read(span, node).map(Box::new).map(Act::Request)),
            (true, true) if kind != Kind::Wrapper => Some(request::reply(span, None).map(Act::Wrapper)),
            // This says why it cannot be read, unless the request failed.
            (false, false)
                if kind == Kind::Model && !self.above_within_tool(index).any(|above| self.is_request[above]) =>
            {
                Some(request::read(span, node).map(Box::new).map(Act::Request))
            }
            _ => None,
        }
    }

    /// For a trace with no step. One of a web server or a database holds no conversation, and that is no fault.
    fn unread(&self) -> Option<Misread> {
        let may_hold_talk = |(key, value): (&String, &Value)| {
            let key = key.to_ascii_lowercase();
            ["prompt", "completion", "tool_call", "toolcall", "messages"].iter().any(|word| key.contains(word))
                || value.as_str().is_some_and(|text| text.contains("\"role\"") || text.contains("'role'"))
        };
        let (span, _) = std::iter::zip(&self.spans, &self.kinds).find(|(span, kind)| match kind {
            Kind::Wrapper if !INPUT.raw_in(span).is_null() && !OUTPUT.raw_in(span).is_null() => true,
            Kind::Wrapper | Kind::Unknown => span.attributes.as_object().into_iter().flatten().any(may_hold_talk),
            _ => false,
        })?;
        let message =
            format!("the span `{}` may hold text or calls, and its trace has no span of a model or a tool", span.name);
        Some(Misread::new(Code::UnreadPart, message))
    }
}
