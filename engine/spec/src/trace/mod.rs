//! A run's events as they happen, indexed so that a check need not search a long history. Events are only ever added.

mod call;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use runthrough_lang::text::fold;
use runthrough_results::{Event, EventKind, History, Json, Known, Usage};
use serde::{Deserialize, Serialize};

pub use self::call::{Call, CallOutcome, result_text};

/// How far from its number a call is looked for first.
const NEAR: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    events: History<Event>,
    replies: History<Reply>,
    /// In the order in which they were taken up: one that runs in a later turn moves to that turn.
    calls: History<Call>,
    moves: History<Move>,
    /// They are kept only if some assertion reads them.
    requests: History<Request>,
    /// How many calls of each tool have been answered.
    answers: Arc<BTreeMap<String, usize>>,
}

/// Text with its case-folded form, worked out at most once.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Searchable {
    text: String,
    #[serde(skip)]
    folded: OnceLock<String>,
}

impl Searchable {
    pub fn new(text: String) -> Self {
        Self { text, folded: OnceLock::new() }
    }

    pub fn folded(&self) -> &str {
        self.folded.get_or_init(|| fold(&self.text))
    }
}

impl std::ops::Deref for Searchable {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub text: Searchable,
    pub turn: Option<u32>,
    pub state: Option<String>,
    pub usage: Usage,
    /// The guardrails that fired on it, as type and direction.
    pub guardrails: Vec<(String, String)>,
}

/// A request to the model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// As matchers see it.
    pub whole: Json,
    pub state: Option<String>,
    pub is_side: bool,
}

/// A committed transition.
#[derive(Clone, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub to: String,
    pub event: Option<String>,
    pub redirected_from: Option<String>,
    /// The `file:line` of the scripted step or the script that fired it.
    pub cause: Option<String>,
}

/// A point in a trace, with the state and the store as they were there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Mark {
    pub events: usize,
    pub replies: usize,
    pub calls: usize,
    pub moves: usize,
    pub requests: usize,
    pub state: Option<String>,
    pub store: Json,
}

impl Trace {
    pub fn events(&self) -> &[Arc<Event>] {
        &self.events
    }

    pub fn replies(&self) -> &[Arc<Reply>] {
        &self.replies
    }

    pub fn calls(&self) -> &[Arc<Call>] {
        &self.calls
    }

    pub fn moves(&self) -> &[Arc<Move>] {
        &self.moves
    }

    pub fn requests(&self) -> &[Arc<Request>] {
        &self.requests
    }

    pub fn push_request(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn call(&self, number: u32) -> &Arc<Call> {
        &self.calls[self.index_of(number)]
    }

    pub fn answers_of(&self, tool: &str) -> usize {
        self.answers.get(tool).copied().unwrap_or(0)
    }

    fn index_of(&self, number: u32) -> usize {
        // A call has moved down by one for each earlier call that was taken up again, or else to the end.
        let (below, above) = self.calls.split_at(number as usize);
        let is_it = |call: &Arc<Call>| call.number == number;
        let moved_down = below.iter().rev().take(NEAR).position(is_it).map(|steps| below.len() - 1 - steps);
        let moved_up = || Some(below.len() + above.iter().rposition(is_it)?);
        moved_down.or_else(moved_up).or_else(|| below.iter().rposition(is_it)).expect("the call was recorded")
    }

    /// Moves a call from before `turn` into it, and keeps that mark right.
    pub fn take_up(&mut self, number: u32, turn: &mut Mark) {
        let index = self.index_of(number);
        if index < turn.calls && !self.calls[index].is_known_to_run {
            self.calls.edit(index).taken_up = self.events.len();
            self.calls.move_to_end(index);
            turn.calls -= 1;
        }
    }

    pub fn into_events(self) -> Vec<Event> {
        self.events.into_vec()
    }

    pub fn mark(&self, state: Option<String>, store: Json) -> Mark {
        let (events, replies, calls, moves) =
            (self.events.len(), self.replies.len(), self.calls.len(), self.moves.len());
        Mark { events, replies, calls, moves, requests: self.requests.len(), state, store }
    }

    pub fn push(&mut self, event: Event) {
        match &event.kind {
            EventKind::Assistant { text, usage, .. } => {
                let guardrails = self.events.iter().rev().map_while(|earlier| match &earlier.kind {
                    EventKind::Guardrail { guardrail, direction, .. } => Some((guardrail.clone(), direction.clone())),
                    _ => None,
                });
                self.replies.push(Reply {
                    text: Searchable::new(text.clone()),
                    turn: event.turn,
                    state: event.state.clone(),
                    usage: *usage,
                    guardrails: guardrails.collect(),
                });
            }
            EventKind::ToolCall { call, name, arguments } => {
                self.calls.push(Call::new(*call, name.clone(), arguments, event.state.clone(), self.events.len()));
            }
            EventKind::ToolResult { call, .. } | EventKind::ToolRan { call, .. } | EventKind::Approval { call, .. } => {
                let index = self.index_of(*call);
                self.calls.edit(index).follow(&event.kind);
                let call = &self.calls[index];
                let is_answered =
                    (call.result.is_some() || call.is_known_to_run) && call.outcome() != CallOutcome::Proposed;
                if is_answered && !call.is_counted {
                    *Arc::make_mut(&mut self.answers).entry(call.name.clone()).or_default() += 1;
                    self.calls.edit(index).is_counted = true;
                }
            }
            _ => {}
        }
        self.events.push(event);
    }

    pub fn push_move(&mut self, turn: Option<u32>, known: Known, step: Move) {
        let Move { from, to, event, redirected_from, .. } = step.clone();
        let (state, known) = (Some(from.clone()), Some(known));
        self.events.push(Event {
            kind: EventKind::Transition { from, to, event, redirected_from },
            turn,
            state,
            known,
        });
        self.moves.push(step);
    }
}
