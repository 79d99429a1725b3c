//! A run's events as they happen, indexed so that a check need not search a long history.

use std::cell::OnceCell;
use std::sync::Arc;

use runthrough_results::{Event, EventKind, ToolErrorKind, Usage, json};
use serde_json::Value;

use crate::source::Span;
use crate::text::fold;

#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    pub replies: Vec<Reply>,
    pub calls: Vec<Call>,
    pub moves: Vec<Move>,
}

/// Text with its case-folded form, worked out at most once.
#[derive(Default)]
pub struct Searchable {
    text: String,
    folded: OnceCell<String>,
}

impl Searchable {
    pub fn new(text: String) -> Self {
        Self { text, folded: OnceCell::new() }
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

#[derive(Default)]
pub struct Reply {
    pub text: Searchable,
    pub turn: Option<u32>,
    pub state: Option<String>,
    pub usage: Usage,
    /// The guardrails that fired on it, as type and direction.
    pub guardrails: Vec<(String, String)>,
}

pub struct Call {
    pub number: u32,
    pub name: String,
    pub arguments: Value,
    pub state: Option<String>,
    /// `None` while it runs, or if an outside agent does not report it.
    pub result: Option<Value>,
    pub error: Option<ToolErrorKind>,
    text: OnceCell<Searchable>,
}

impl Call {
    /// The result as the model saw it.
    pub fn result_text(&self) -> &Searchable {
        self.text.get_or_init(|| Searchable::new(self.result.as_ref().map(result_text).unwrap_or_default()))
    }

    /// It was answered with an error. A call that was not run neither failed nor succeeded.
    pub fn failed(&self) -> bool {
        self.error.is_some_and(|error| !matches!(error, ToolErrorKind::Repeated | ToolErrorKind::NotRun))
    }
}

/// Text as it is, and anything else as indented JSON.
pub fn result_text(result: &Value) -> String {
    let mut text = result.as_str().map_or_else(|| json::pretty(result), str::to_owned);
    text.truncate(text.floor_char_boundary(crate::limits::TOOL_RESULT_BYTES));
    text
}

/// A committed transition.
pub struct Move {
    pub from: String,
    pub to: String,
    pub event: Option<String>,
    pub redirected_from: Option<String>,
    /// The scripted step or the script that fired it.
    pub cause: Option<Span>,
}

/// A point in a trace, with the state and the store as they were there.
#[derive(Clone, Default)]
pub struct Mark {
    pub events: usize,
    pub replies: usize,
    pub calls: usize,
    pub moves: usize,
    pub state: Option<String>,
    pub store: Arc<Value>,
}

impl Trace {
    pub fn mark(&self, state: Option<String>, store: Arc<Value>) -> Mark {
        let (events, replies, calls, moves) =
            (self.events.len(), self.replies.len(), self.calls.len(), self.moves.len());
        Mark { events, replies, calls, moves, state, store }
    }

    /// Corrects the state of the calls and model requests since `from`, once an outside agent has told its path.
    /// `state_of` is given a call's number.
    pub fn restate(&mut self, from: &Mark, state_of: impl Fn(Option<u32>) -> Option<String>) {
        self.calls[from.calls..].iter_mut().for_each(|call| call.state = state_of(Some(call.number)));
        for event in &mut self.events[from.events..] {
            match event.kind {
                EventKind::ToolCall { call, .. } | EventKind::ToolResult { call, .. } => {
                    event.state = state_of(Some(call))
                }
                EventKind::Assistant { .. } => event.state = state_of(None),
                _ => {}
            }
        }
    }

    /// Returns the number of the call at `index`.
    pub fn correct_arguments(&mut self, index: usize, corrected: Value) -> u32 {
        let number = self.calls[index].number;
        let written = self.events.iter_mut().rev().find_map(|event| match &mut event.kind {
            EventKind::ToolCall { call, arguments, .. } if *call == number => Some(arguments),
            _ => None,
        });
        written.into_iter().for_each(|arguments| arguments.clone_from(&corrected));
        self.calls[index].arguments = corrected;
        number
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
            EventKind::ToolCall { call, name, arguments } => self.calls.push(Call {
                number: *call,
                name: name.clone(),
                arguments: arguments.clone(),
                state: event.state.clone(),
                result: None,
                error: None,
                text: OnceCell::new(),
            }),
            EventKind::ToolResult { call, result, error, .. } => {
                if let Some(call) = self.calls.iter_mut().rfind(|made| made.number == *call) {
                    (call.result, call.error, call.text) = (Some(result.clone()), *error, OnceCell::new());
                }
            }
            EventKind::Transition { from, to, event, redirected_from } => self.moves.push(Move {
                from: from.clone(),
                to: to.clone(),
                event: event.clone(),
                redirected_from: redirected_from.clone(),
                cause: None,
            }),
            _ => {}
        }
        self.events.push(event);
    }
}
