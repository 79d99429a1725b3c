//! The data of a conversation. Its fields are private, so that whatever changes it also goes into the trace.

use crate::invariants::Watch;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_results::{
    Asked, AssertionResult, Change, Code, Diagnostic, Event, EventKind, Json, Message, Role, SavedSession, Status,
    StoreFiles, ToolCall, ToolErrorKind, Usage, Verdict,
};
use runthrough_spec::trace::{Mark, Move, Trace};
use runthrough_spec::{Artifact, Builtin};
use runthrough_wire::ModelReply;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Reported, Stop};

/// All that a conversation is between two model calls. A clone is cheap, and it can be saved as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct Conversation {
    saved: SavedSession,
    trace: Trace,
    start: Mark,
    turn: TurnProgress,
    turns_played: u32,
    /// The turns are over, so what happens now belongs to none of them.
    is_closing: bool,
    verdict: Verdict,
    warnings: Vec<Diagnostic>,
    /// `None` while the engine itself is the agent.
    reported: Option<Reported>,
    /// One for each of the scenario's invariants, once a step has been checked.
    watches: Vec<Watch>,
}

/// What is counted within one turn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TurnProgress {
    /// Among the scenario's turns.
    pub index: Option<usize>,
    pub from: Mark,
    pub user_text: String,
    pub awaits_model: bool,
    pub model_calls: u32,
    pub logic_states: u32,
    pub identical_calls: BTreeMap<String, u32>,
    pub had_repeats: bool,
    /// Calls that went wrong, by number. Each fails the run unless an assertion expects it.
    pub unexpected: Vec<(u32, Stop)>,
}

/// What is kept of a conversation once it is over.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub verdict: Verdict,
    pub start: Option<String>,
    pub initial_store: Json,
    pub events: Vec<Event>,
    pub saved: SavedSession,
    pub warnings: Vec<Diagnostic>,
}

impl Conversation {
    pub(crate) fn new(saved: SavedSession) -> Self {
        let start = Mark { state: saved.state.clone(), store: saved.store.clone(), ..Mark::default() };
        Self {
            saved,
            trace: Trace::default(),
            turn: TurnProgress { from: start.clone(), ..TurnProgress::default() },
            start,
            turns_played: 0,
            is_closing: false,
            verdict: Verdict::Skipped,
            warnings: Vec::new(),
            reported: None,
            watches: Vec::new(),
        }
    }

    pub fn saved(&self) -> &SavedSession {
        &self.saved
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn turns_played(&self) -> u32 {
        self.turns_played
    }

    /// `None` outside any turn.
    pub fn turn_number(&self) -> Option<u32> {
        if self.is_closing || self.turns_played == 0 { None } else { Some(self.turns_played) }
    }

    /// Where the latest turn began.
    pub fn turn_start(&self) -> &Mark {
        &self.turn.from
    }

    pub fn model_calls_in_turn(&self) -> u32 {
        self.turn.model_calls
    }

    pub fn reported(&self) -> Option<&Reported> {
        self.reported.as_ref()
    }

    pub fn watches(&self) -> &[Watch] {
        &self.watches
    }

    pub fn first_store(&self) -> &Json {
        &self.start.store
    }

    pub fn user_text(&self) -> &str {
        &self.turn.user_text
    }

    pub fn awaits_model(&self) -> bool {
        self.turn.awaits_model
    }

    pub(crate) fn watches_mut(&mut self) -> &mut Vec<Watch> {
        &mut self.watches
    }

    /// Keeps only what can affect the future.
    pub(crate) fn forget_history(&mut self) {
        (self.trace, self.saved.messages, self.warnings) = Default::default();
        let (user_text, awaits_model) = (std::mem::take(&mut self.turn.user_text), self.turn.awaits_model);
        self.turn = TurnProgress { user_text, awaits_model, ..TurnProgress::default() };
        (self.verdict, self.start.state) = (Verdict::Skipped, None);
    }

    pub(crate) fn start(&self) -> &Mark {
        &self.start
    }

    pub(crate) fn turn(&self) -> &TurnProgress {
        &self.turn
    }

    pub(crate) fn turn_mut(&mut self) -> &mut TurnProgress {
        &mut self.turn
    }

    pub(crate) fn reported_mut(&mut self) -> &mut Option<Reported> {
        &mut self.reported
    }

    pub(crate) fn trace_mut(&mut self) -> &mut Trace {
        &mut self.trace
    }

    fn event(&self, kind: EventKind) -> Event {
        Event { kind, turn: self.turn_number(), state: self.saved.state.clone() }
    }

    pub(crate) fn emit(&mut self, kind: EventKind) {
        self.trace.push(self.event(kind));
    }

    pub(crate) fn begin_turn(&mut self, index: Option<usize>) {
        self.turns_played += 1;
        let from = self.trace.mark(self.saved.state.clone(), self.saved.store.clone());
        self.turn = TurnProgress { index, from, ..TurnProgress::default() };
    }

    pub(crate) fn take_back_turn(&mut self) {
        self.turns_played -= 1;
    }

    pub(crate) fn end_turns(&mut self) {
        self.is_closing = true;
    }

    pub(crate) fn hear_user(&mut self, text: String, label: Option<String>, persona: Option<String>) {
        self.emit(EventKind::User { text: text.clone(), label, now: self.saved.now.clone(), persona });
        self.add_message(Message::new(Role::User, &text));
        self.turn.user_text = text;
    }

    /// `prompt` is the id of what the model was told.
    pub(crate) fn say(&mut self, reply: &ModelReply, prompt: String, request: Asked) {
        self.spend(&reply.usage);
        let (text, request) = (reply.text.clone(), Some(Box::new(request)));
        self.emit(EventKind::Assistant { text, prompt: Some(prompt), by: None, usage: reply.usage, request });
        self.add_message(reply.to_message());
    }

    /// A reply that is no model's own. `by` is the script that wrote it, if one did.
    pub(crate) fn say_text(&mut self, text: String, by: Option<String>) {
        self.add_message(Message::new(Role::Assistant, &text));
        self.emit(EventKind::Assistant { text, prompt: None, by, usage: Usage::default(), request: None });
    }

    pub(crate) fn say_composed(&mut self, text: String, composition: &str, usage: Usage) {
        self.add_message(Message::new(Role::Assistant, &text));
        self.emit(EventKind::Assistant { text, prompt: None, by: Some(composition.to_owned()), usage, request: None });
        self.turn.awaits_model = false;
    }

    pub(crate) fn say_by_code(&mut self, text: String, by: String) {
        self.say_text(text, Some(by));
    }

    /// Before the first turn.
    pub(crate) fn start_with_store(&mut self, store: Json) {
        (self.start.store, self.turn.from.store, self.saved.store) = (store.clone(), store.clone(), store);
    }

    pub(crate) fn spend(&mut self, usage: &Usage) {
        self.saved.usage.add(usage);
    }

    pub(crate) fn add_message(&mut self, message: Message) {
        self.saved.messages.push(message);
    }

    /// Returns the call's number.
    pub(crate) fn record_call(&mut self, call: &ToolCall) -> u32 {
        let number = self.trace.calls().len() as u32 + 1;
        self.saved.calls = self.saved.calls.saturating_add(1);
        self.emit(EventKind::ToolCall { call: number, name: call.name.clone(), arguments: call.arguments.clone() });
        number
    }

    pub(crate) fn record_result(&mut self, call: u32, result: Arc<Value>, error: Option<ToolErrorKind>) {
        let made = &self.trace.calls()[call as usize - 1];
        // An outside agent may show a result to its model and then report it too.
        if made.result.is_some() && (made.error.is_some() || error.is_none()) {
            return;
        }
        self.emit(EventKind::ToolResult { call, name: made.name.clone(), result, error });
        let own_calls = self.trace.calls()[call as usize - 1..].iter().filter(|call| !Builtin::is_reserved(&call.name));
        if let Some(latest) = own_calls.rev().find_map(|call| call.own_result().cloned()) {
            self.saved.last_result = Some(latest);
        }
    }

    pub(crate) fn enter(&mut self, step: Move, is_terminal: bool) {
        let visits = self.saved.visits.entry(step.to.clone()).or_default();
        *visits = visits.saturating_add(1);
        self.saved.state = Some(step.to.clone());
        if is_terminal {
            self.saved.status = Status::Completed;
        }
        self.trace.push_move(self.turn_number(), step);
    }

    pub(crate) fn refuse_transition(&mut self, event: &str, reason: &str) {
        let from = self.saved.state.clone().unwrap_or_default();
        self.emit(EventKind::TransitionRefused { from, event: Some(event.to_owned()), reason: reason.to_owned() });
    }

    /// In the name of the tool or state `by`.
    pub(crate) fn save_store(&mut self, store: Json, by: &str) {
        let changes = Change::between(&self.saved.store, &store);
        if !changes.is_empty() {
            // Changing the old store keeps its structure shared, even if the new one is a whole copy.
            changes.iter().for_each(|change| change.apply(&mut self.saved.store));
            self.emit(EventKind::StoreChange { by: by.to_owned(), changes });
        }
    }

    pub(crate) fn set_artifact(&mut self, artifact: &Artifact, value: &str) {
        let text = self.saved.artifacts.entry(artifact.name.clone()).or_default();
        if !artifact.append {
            text.clear();
        }
        text.push_str(value);
        let value = text.clone();
        self.emit(EventKind::Artifact { name: artifact.name.clone(), value });
    }

    pub(crate) fn set_skill(&mut self, name: &str, is_active: bool) {
        if !is_active {
            self.saved.skills.retain(|active| active != name);
        } else if !self.saved.skills.iter().any(|active| active == name) {
            self.saved.skills.push(name.to_owned());
        }
    }

    pub(crate) fn set_store_files(&mut self, files: StoreFiles) {
        self.saved.store_files = files;
    }

    pub(crate) fn set_clock(&mut self, now: String) {
        self.saved.now = Some(now);
    }

    pub(crate) fn set_context(&mut self, context: &str) {
        context.clone_into(&mut self.saved.context);
    }

    pub(crate) fn set_ids(&mut self, ids: BTreeMap<String, u32>) {
        self.saved.ids = ids;
    }

    pub(crate) fn set_status(&mut self, status: Status) {
        self.saved.status = status;
    }

    pub(crate) fn set_id(&mut self, id: String) {
        self.saved.id = id;
    }

    pub(crate) fn conclude(&mut self, result: AssertionResult) {
        self.verdict = self.verdict.max(result.verdict);
        self.emit(EventKind::Assertion(Box::new(result)));
    }

    /// Puts a problem in the trace, before the event with this index.
    pub(crate) fn record_stop(&mut self, index: usize, stop: Stop) {
        self.verdict = self.verdict.max(stop.verdict);
        self.trace.insert(index, self.event(EventKind::Problem { verdict: stop.verdict, detail: stop.detail }));
    }

    pub(crate) fn pass(&mut self) {
        self.verdict = self.verdict.max(Verdict::Passed);
    }

    pub(crate) fn warn(&mut self, code: Code, message: String, at: &Span) {
        let warning = at.warning(code, message);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// It leaves out what was only assumed of an outside agent: the first state, and the pack's own store.
    pub(crate) fn into_record(self) -> Record {
        let Self { saved, trace, start, verdict, warnings, reported, .. } = self;
        let events = trace.into_events();
        let mut record = Record { verdict, start: start.state, initial_store: start.store, events, saved, warnings };
        if reported.as_ref().is_some_and(|reported| !reported.path) {
            (record.saved.state, record.start) = (None, None);
            record.saved.visits.clear();
            record.events.iter_mut().for_each(|event| event.state = None);
        }
        if reported.is_some_and(|reported| !reported.store_ever) {
            (record.saved.store, record.initial_store) = (Json::Null, Json::Null);
            record.saved.store_files = StoreFiles::default();
        }
        record
    }
}
