//! The part of the trace that one assertion looks at, with the saved session.

use runthrough_results::{Event, Session};

use super::Dialect;
use crate::model::Workflow;
use crate::text::{quote, recent};
use crate::trace::{Call, Mark, Move, Reply, Trace};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub trace: &'a Trace,
    /// Where its scope began.
    pub from: &'a Mark,
    pub session: &'a Session,
    pub workflow: Option<&'a Workflow>,
    pub dialect: Dialect,
    /// For a guardrail: the one text to look at, in place of the replies.
    pub candidate: Option<&'a Reply>,
}

impl<'a> View<'a> {
    pub fn events(&self) -> &'a [Event] {
        &self.trace.events[self.from.events..]
    }

    /// Every message of the agent.
    pub fn replies(&self) -> &'a [Reply] {
        self.candidate.map_or(&self.trace.replies[self.from.replies..], std::slice::from_ref)
    }

    /// The messages in which most text checks search.
    pub fn searched(&self) -> &'a [Reply] {
        let replies = self.replies();
        if self.dialect.last_reply_only { &replies[replies.len().saturating_sub(1)..] } else { replies }
    }

    /// The last message of each turn: those whose length or shape is checked.
    pub fn answers(&self) -> impl Iterator<Item = &'a Reply> + use<'a> {
        self.searched().chunk_by(|a, b| a.turn == b.turn).filter_map(<[Reply]>::last)
    }

    pub fn calls(&self) -> &'a [Call] {
        &self.trace.calls[self.from.calls..]
    }

    /// The calls of one tool, or of all.
    pub fn calls_to<'b>(
        &self,
        tool: Option<&'b str>,
    ) -> impl DoubleEndedIterator<Item = &'a Call> + Clone + use<'a, 'b> {
        self.calls().iter().filter(move |call| tool.is_none_or(|tool| call.name == tool))
    }

    pub fn moves(&self) -> &'a [Move] {
        &self.trace.moves[self.from.moves..]
    }

    /// The state in which the scope began, and each one entered since.
    pub fn path(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.from.state.as_deref().into_iter().chain(self.moves().iter().map(|step| step.to.as_str()))
    }

    pub fn length_of(&self, text: &str) -> usize {
        if self.dialect.count_bytes { text.len() } else { crate::text::normal(text).chars().count() }
    }

    pub fn show_replies(&self, replies: &[Reply]) -> String {
        const SHOWN: usize = 3;
        let mut shown: Vec<_> = replies.iter().rev().filter(|reply| !reply.text.is_empty()).take(SHOWN + 1).collect();
        let earlier = if shown.len() > SHOWN { "…, " } else { "" };
        shown.truncate(SHOWN);
        shown.reverse();
        format!("{earlier}{}", recent(&shown, ", ", "no reply", |reply| quote(&reply.text)))
    }

    pub fn show_calls(&self) -> String {
        recent(self.calls(), ", ", "no tool was called", |call| match call.error {
            Some(_) => format!("{} (failed)", call.name),
            None => call.name.clone(),
        })
    }

    pub fn show_path(&self) -> String {
        match (&self.from.state, self.moves()) {
            (None, []) => "no state".to_owned(),
            (Some(start), []) => format!("stayed in {start}"),
            (start, moves) => {
                format!("{} -> {}", start.as_deref().unwrap_or("?"), recent(moves, " -> ", "", |m| m.to.clone()))
            }
        }
    }
}
