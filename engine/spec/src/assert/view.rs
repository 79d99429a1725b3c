//! The part of the trace that one assertion looks at, with the saved session.

use std::sync::Arc;

use runthrough_lang::text::{quote, recent};
use runthrough_results::{Event, SavedSession};

use super::{Dialect, Part, Reads};
use crate::Workflow;
use crate::trace::{Call, CallOutcome, Mark, Move, Reply, Trace};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub trace: &'a Trace,
    /// Where its scope began.
    pub from: &'a Mark,
    /// Those in its scope.
    pub calls: &'a [Arc<Call>],
    pub session: &'a SavedSession,
    pub workflow: Option<&'a Workflow>,
    pub dialect: Dialect,
    /// For a guardrail: the one text to look at, in place of the replies.
    pub candidate: Option<&'a Arc<Reply>>,
    pub reads: &'a Reads,
}

impl<'a> View<'a> {
    pub fn events(&self) -> &'a [Arc<Event>] {
        &self.trace.events()[self.from.events..]
    }

    /// Every message of the agent.
    pub fn replies(&self) -> &'a [Arc<Reply>] {
        self.reads.note(Part::Replies);
        self.candidate.map_or(&self.trace.replies()[self.from.replies..], std::slice::from_ref)
    }

    /// The messages in which most text checks search.
    pub fn searched(&self) -> &'a [Arc<Reply>] {
        let replies = self.replies();
        if self.dialect.searches_last_reply_only() { &replies[replies.len().saturating_sub(1)..] } else { replies }
    }

    /// As [`Self::searched`], without the messages that only make calls.
    pub fn spoken(&self) -> impl DoubleEndedIterator<Item = &'a Reply> + use<'a> {
        let replies = self.searched();
        let ends_turn = move |index: usize| replies.get(index + 1).is_none_or(|next| next.turn != replies[index].turn);
        replies
            .iter()
            .enumerate()
            .filter(move |(index, reply)| !reply.text.is_empty() || ends_turn(*index))
            .map(|(_, reply)| &**reply)
    }

    /// The last message of each turn: those whose length or shape is checked.
    pub fn answers(&self) -> impl Iterator<Item = &'a Reply> + use<'a> {
        self.searched().chunk_by(|a, b| a.turn == b.turn).filter_map(|turn| turn.last().map(Arc::as_ref))
    }

    pub fn calls(&self) -> &'a [Arc<Call>] {
        self.reads.note(Part::Calls);
        self.calls
    }

    /// The calls of one tool, or of all.
    pub fn calls_to<'b>(
        &self,
        tool: Option<&'b str>,
    ) -> impl DoubleEndedIterator<Item = &'a Call> + Clone + use<'a, 'b> {
        self.calls().iter().map(Arc::as_ref).filter(move |call| tool.is_none_or(|tool| call.name == tool))
    }

    pub fn moves(&self) -> &'a [Arc<Move>] {
        self.reads.note(Part::Path);
        &self.trace.moves()[self.from.moves..]
    }

    /// The state in which the scope began, and each one entered since.
    pub fn path(&self) -> impl Iterator<Item = &'a str> + Clone + use<'a> {
        self.from.state.as_deref().into_iter().chain(self.moves().iter().map(|step| step.to.as_str()))
    }

    pub fn length_of(&self, text: &str) -> usize {
        if self.dialect.counts_bytes() { text.len() } else { runthrough_lang::text::normal(text).chars().count() }
    }

    pub fn show_replies(&self, replies: &[Arc<Reply>]) -> String {
        const SHOWN: usize = 3;
        if !self.reads.explains {
            return String::new();
        }
        let mut shown: Vec<_> = replies.iter().rev().filter(|reply| !reply.text.is_empty()).take(SHOWN + 1).collect();
        let earlier = if shown.len() > SHOWN { "…, " } else { "" };
        shown.truncate(SHOWN);
        shown.reverse();
        format!("{earlier}{}", recent(&shown, ", ", "no reply", |reply| quote(&reply.text)))
    }

    pub fn show_calls(&self) -> String {
        if !self.reads.explains {
            return String::new();
        }
        recent(self.calls, ", ", "no tool was called", |call| match call.outcome() {
            CallOutcome::Failed => format!("{} (failed)", call.name),
            CallOutcome::Proposed | CallOutcome::Refused => format!("{} (never ran)", call.name),
            CallOutcome::Awaiting => format!("{} (awaits approval)", call.name),
            CallOutcome::Denied => format!("{} (denied)", call.name),
            CallOutcome::Succeeded | CallOutcome::Unknown => call.name.clone(),
        })
    }

    pub fn show_path(&self) -> String {
        match (&self.from.state, self.moves()) {
            _ if !self.reads.explains => String::new(),
            (None, []) => "no state".to_owned(),
            (Some(start), []) => format!("stayed in {start}"),
            (start, moves) => {
                format!("{} -> {}", start.as_deref().unwrap_or("?"), recent(moves, " -> ", "", |m| m.to.clone()))
            }
        }
    }
}
