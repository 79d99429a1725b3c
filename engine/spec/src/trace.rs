//! A run's events as they happen, indexed so that a check need not search a long history.

use std::sync::{Arc, OnceLock};

use runthrough_lang::limits;
use runthrough_lang::text::fold;
use runthrough_results::{Event, EventKind, History, Json, ToolErrorKind, Usage, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Builtin;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    events: History<Event>,
    replies: History<Reply>,
    calls: History<Call>,
    moves: History<Move>,
    /// As matchers see them. They are kept only if some assertion reads them.
    requests: History<Json>,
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

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub number: u32,
    pub name: String,
    pub arguments: Arc<Value>,
    pub state: Option<String>,
    /// `None` while it runs, or if an outside agent does not report it.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::present")]
    pub result: Option<Arc<Value>>,
    pub error: Option<ToolErrorKind>,
    /// An outside agent listed it among the calls that it ran.
    #[serde(default)]
    pub is_confirmed: bool,
    /// Its source left its arguments out.
    #[serde(default)]
    pub lacks_arguments: bool,
    #[serde(skip)]
    text: OnceLock<Searchable>,
}

/// What became of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Succeeded,
    /// The tool answered with an error, or said no.
    Failed,
    /// It was not offered, had invalid arguments, was refused by the engine, or was still waiting.
    NeverRan,
    /// Its source does not tell.
    Unknown,
}

impl Call {
    pub fn outcome(&self) -> CallOutcome {
        use ToolErrorKind::{Failed, InvalidArguments, NotOffered, NotRun, Refused, Repeated};
        match self.error {
            None if self.result.is_some() => CallOutcome::Succeeded,
            None => CallOutcome::Unknown,
            Some(Refused) if Builtin::named(&self.name).is_some() => CallOutcome::NeverRan,
            Some(Failed | Refused) => CallOutcome::Failed,
            Some(NotOffered | InvalidArguments | Repeated | NotRun) => CallOutcome::NeverRan,
        }
    }

    /// What the tool itself answered. What the engine says in place of a tool is no result.
    pub fn own_result(&self) -> Option<&Arc<Value>> {
        if self.outcome() == CallOutcome::NeverRan { None } else { self.result.as_ref() }
    }

    /// The result as the model saw it.
    pub fn result_text(&self) -> &Searchable {
        self.text.get_or_init(|| Searchable::new(self.result.as_deref().map(result_text).unwrap_or_default()))
    }

    /// The model was told of an error, by the tool or by the engine.
    pub fn got_error(&self) -> bool {
        self.error.is_some_and(|error| !matches!(error, ToolErrorKind::Repeated | ToolErrorKind::NotRun))
    }
}

/// Text as it is, and anything else as indented JSON.
pub fn result_text(result: &Value) -> String {
    let mut text = result.as_str().map_or_else(|| json::pretty(result), str::to_owned);
    text.truncate(text.floor_char_boundary(limits::TOOL_RESULT_BYTES));
    text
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

    pub fn requests(&self) -> &[Arc<Json>] {
        &self.requests
    }

    pub fn push_request(&mut self, request: Json) {
        self.requests.push(request);
    }

    /// Adds to the hint of the first thing that went wrong since `from`.
    pub fn add_hint(&mut self, from: &Mark, hint: &str) {
        let is_red = |event: &Event| match &event.kind {
            EventKind::Assertion(result) => result.verdict.is_red(),
            kind => matches!(kind, EventKind::Problem { .. }),
        };
        let Some(index) = (from.events..self.events.len()).find(|index| is_red(&self.events[*index])) else { return };
        let own = match &mut self.events.edit(index).kind {
            EventKind::Assertion(result) => &mut result.detail.hint,
            EventKind::Problem { detail, .. } => &mut detail.hint,
            _ => return,
        };
        *own = Some(own.take().map_or(hint.to_owned(), |own| format!("{own}\n{hint}")));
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
            EventKind::ToolCall { call, name, arguments } => self.calls.push(Call {
                number: *call,
                name: name.clone(),
                arguments: arguments.clone(),
                state: event.state.clone(),
                result: None,
                error: None,
                is_confirmed: false,
                lacks_arguments: false,
                text: OnceLock::new(),
            }),
            EventKind::ToolResult { call, result, error, .. } => {
                let call = self.calls.edit(*call as usize - 1);
                (call.result, call.error, call.text) = (Some(result.clone()), *error, OnceLock::new());
            }
            _ => {}
        }
        self.events.push(event);
    }

    pub fn push_move(&mut self, turn: Option<u32>, step: Move) {
        let Move { from, to, event, redirected_from, .. } = step.clone();
        let state = Some(from.clone());
        self.events.push(Event { kind: EventKind::Transition { from, to, event, redirected_from }, turn, state });
        self.moves.push(step);
    }

    /// For an event that no index holds, such as a problem.
    pub fn insert(&mut self, index: usize, event: Event) {
        self.events.insert(index, event);
    }

    /// Corrects the state of the calls and model requests since `from`, once an outside agent has told its path.
    /// `state_of` is given a call's number.
    pub fn restate(&mut self, from: &Mark, state_of: impl Fn(Option<u32>) -> Option<String>) {
        for index in from.calls..self.calls.len() {
            let call = self.calls.edit(index);
            call.state = state_of(Some(call.number));
        }
        for index in from.events..self.events.len() {
            let call = match self.events[index].kind {
                EventKind::ToolCall { call, .. } | EventKind::ToolResult { call, .. } => Some(call),
                EventKind::Assistant { .. } => None,
                _ => continue,
            };
            self.events.edit(index).state = state_of(call);
        }
    }

    pub fn confirm(&mut self, number: u32) {
        self.calls.edit(number as usize - 1).is_confirmed = true;
    }

    pub fn mark_lacking_arguments(&mut self, number: u32) {
        self.calls.edit(number as usize - 1).lacks_arguments = true;
    }

    pub fn correct_arguments(&mut self, number: u32, corrected: Arc<Value>) {
        let is_its_event =
            |event: &Arc<Event>| matches!(event.kind, EventKind::ToolCall { call, .. } if call == number);
        if let Some(index) = self.events.iter().rposition(is_its_event)
            && let EventKind::ToolCall { arguments, .. } = &mut self.events.edit(index).kind
        {
            *arguments = corrected.clone();
        }
        self.calls.edit(number as usize - 1).arguments = corrected;
    }
}
