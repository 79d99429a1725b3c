//! The data of a conversation. Its fields are private, so that whatever changes it also goes into the trace.

use crate::invariants::Watch;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_results::{
    Allowance, Approval, Asked, AssertionResult, Change, Code, Diagnostic, Doubt, Event, EventKind, Json, Known,
    Message, Role, SavedSession, Status, StoreFiles, ToolCall, ToolErrorKind, Usage, Verdict,
};
use runthrough_spec::trace::{Mark, Move, Request, Trace};
use runthrough_spec::{Artifact, Builtin};
use runthrough_wire::ModelReply;
use runthrough_wire::observation::Aspect;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ledger::Ledger;
use crate::reconcile::{Earlier, OpenCall, Settled};
use crate::{Shown, Stop, Witness};

/// A copy of such a store costs little.
const SMALL_STORE_BYTES: u64 = 2048;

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
    witness: Witness,
    /// In any turn so far: a turn with no move, or no call, need not say so.
    shown: Shown,
    /// The calls that a later turn may still settle.
    open: Vec<OpenCall>,
    /// One for each of the scenario's invariants, once a step has been checked.
    watches: Vec<Watch>,
    ledger: Ledger,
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
    /// A source showed the store after this turn. An older one could hide a write.
    pub shows_store: bool,
    pub sees_each_write: bool,
    /// For the first thing that goes wrong.
    pub hint: Option<String>,
}

/// How a fact is known, and the state in which it happened.
pub(crate) struct Stamp {
    pub known: Known,
    pub state: Option<String>,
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
    pub allowed: Vec<Allowance>,
    pub doubts: Vec<Doubt>,
    pub breaches: Vec<runthrough_results::Breach>,
}

impl Conversation {
    pub(crate) fn new(saved: SavedSession, shown: Shown, open: Vec<OpenCall>) -> Self {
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
            witness: Witness::Engine,
            shown,
            open,
            watches: Vec::new(),
            ledger: Ledger::default(),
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

    pub fn witness(&self) -> Witness {
        self.witness
    }

    /// Whether it is an outside agent's or a log's.
    pub fn is_observed(&self) -> bool {
        self.witness != Witness::Engine
    }

    pub fn shows(&self, aspect: Aspect) -> bool {
        self.shown.has(aspect)
    }

    /// The business data as it is now. Null if nothing shows it.
    pub fn known_store(&self) -> &Json {
        let is_known = if self.is_observed() { self.turn.shows_store } else { self.shows(Aspect::Store) };
        if is_known { &self.saved.store } else { &Json::Null }
    }

    /// The calls that wait for a person.
    pub fn waiting(&self) -> impl Iterator<Item = &OpenCall> {
        self.open.iter().filter(|call| call.is_waiting())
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

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub(crate) fn ledger_mut(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    /// Takes the lints out of its warnings.
    pub(crate) fn take_lints(&mut self) -> Vec<Diagnostic> {
        self.warnings.extract_if(.., |warning| warning.code.is_lint()).collect()
    }

    /// Keeps only what can affect the future.
    pub(crate) fn forget_history(&mut self) {
        (self.trace, self.saved.messages, self.warnings) = Default::default();
        let (user_text, awaits_model) = (std::mem::take(&mut self.turn.user_text), self.turn.awaits_model);
        self.turn = TurnProgress { user_text, awaits_model, ..TurnProgress::default() };
        (self.verdict, self.start.state) = (Verdict::Skipped, None);
        self.open.iter_mut().for_each(|call| call.number = 0);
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

    pub(crate) fn open_mut(&mut self) -> &mut Vec<OpenCall> {
        &mut self.open
    }

    pub(crate) fn messages_mut(&mut self) -> &mut runthrough_results::History<Message> {
        &mut self.saved.messages
    }

    pub(crate) fn keep_request(&mut self, request: Request) {
        self.trace.push_request(request);
    }

    /// From here on, only what a source shows is known.
    pub(crate) fn be_observed_by(&mut self, witness: Witness) {
        (self.witness, self.shown, self.start.store, self.turn.from.store) =
            (witness, Shown::default(), Json::Null, Json::Null);
    }

    pub(crate) fn earlier(&self) -> Earlier {
        Earlier {
            turns: self.turns_played.saturating_sub(1),
            calls: self.trace.calls().len() as u32,
            open: self.open.clone(),
            state: self.saved.state.clone(),
            visits: self.saved.visits.clone(),
            store: self.turn.from.store.clone(),
            shown: self.shown,
        }
    }

    /// Takes in all of a settled turn but its facts.
    pub(crate) fn begin_settling(&mut self, settled: &Settled) {
        if let Some(store) = settled.store_before.as_ref().filter(|_| self.turn.from.store.is_null()) {
            if !self.shows(Aspect::Store) {
                self.start_with_store(store.clone());
            }
            self.turn.from.store = store.clone();
        }
        let is_first_sight = self.start.store.is_null() && !self.shows(Aspect::Store);
        if is_first_sight && settled.shown.has(Aspect::Store) {
            // The pack's own store must not pass for what the agent started with.
            (self.saved.store, self.saved.store_files) = Default::default();
        }
        (self.shown, self.open) = (self.shown.and(settled.shown), settled.open.clone());
        (self.turn.shows_store, self.turn.sees_each_write) =
            (settled.shown.has(Aspect::Store), settled.sees_each_write);
        // Requests that are under way together note their doubts in any order.
        self.warnings.sort();
    }

    /// What a glimpse of this conversation has noted, or used up.
    pub(crate) fn learn_from(&mut self, glimpse: Self) {
        (self.warnings, self.saved.ids) = (glimpse.warnings, glimpse.saved.ids);
    }

    fn known_state(&self) -> Option<String> {
        self.saved.state.clone().filter(|_| self.shows(Aspect::Path))
    }

    /// That of what the engine does itself.
    fn own_stamp(&self) -> Stamp {
        Stamp { known: Known::Observed, state: self.known_state() }
    }

    /// The one way by which a fact gets into the trace, but for a move.
    pub(crate) fn append(&mut self, kind: EventKind, Stamp { known, state }: Stamp) {
        let mut answered = None;
        match &kind {
            EventKind::ToolCall { .. } => self.saved.calls = self.saved.calls.saturating_add(1),
            EventKind::ToolResult { error: Some(ToolErrorKind::NotRun), .. } => {}
            EventKind::ToolResult { call, .. }
            | EventKind::ToolRan { call, .. }
            | EventKind::Approval { call, status: Approval::Approved, .. } => {
                self.trace.take_up(*answered.insert(*call), &mut self.turn.from);
            }
            _ => {}
        }
        self.trace.push(Event { kind, turn: self.turn_number(), state, known: Some(known) });
        let of_the_pack =
            answered.map(|number| self.trace.call(number)).filter(|call| !Builtin::is_reserved(&call.name));
        if let Some(result) = of_the_pack.and_then(|call| call.own_result()) {
            self.saved.last_result = Some(result.clone());
        }
    }

    pub(crate) fn emit(&mut self, kind: EventKind) {
        self.append(kind, self.own_stamp());
    }

    /// A check's result or a problem, which is no fact about the agent.
    fn judge(&mut self, verdict: Verdict, mut kind: EventKind) {
        self.verdict = self.verdict.max(verdict);
        if let Some(hint) = self.turn.hint.take_if(|_| verdict.is_red()) {
            let own = match &mut kind {
                EventKind::Assertion(result) => &mut result.detail.hint,
                EventKind::Problem { detail, .. } => &mut detail.hint,
                _ => &mut None,
            };
            *own = Some(own.take().map_or(hint.clone(), |own| format!("{own}\n{hint}")));
        }
        self.trace.push(Event { kind, turn: self.turn_number(), state: self.known_state(), known: None });
    }

    pub(crate) fn begin_turn(&mut self, index: Option<usize>) {
        self.turns_played += 1;
        let store = if self.is_observed() { self.known_store() } else { &self.saved.store };
        let from = self.trace.mark(self.saved.state.clone(), store.clone());
        self.turn = TurnProgress { index, from, shows_store: self.turn.shows_store, ..TurnProgress::default() };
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

    pub(crate) fn say_composed(&mut self, text: String, composition: &str, usage: Usage) {
        self.add_message(Message::new(Role::Assistant, &text));
        self.emit(EventKind::Assistant { text, prompt: None, by: Some(composition.to_owned()), usage, request: None });
        self.turn.awaits_model = false;
    }

    pub(crate) fn say_by_code(&mut self, text: String, by: String) {
        self.add_message(Message::new(Role::Assistant, &text));
        self.emit(EventKind::Assistant { text, prompt: None, by: Some(by), usage: Usage::default(), request: None });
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
        self.emit(EventKind::ToolCall { call: number, name: call.name.clone(), arguments: call.arguments.clone() });
        number
    }

    /// For a call that waits from before the trace begins. Budgets have counted it already.
    pub(crate) fn recall(&mut self, call: &ToolCall) -> u32 {
        let counted = self.saved.calls;
        let number = self.record_call(call);
        self.saved.calls = counted;
        number
    }

    pub(crate) fn record_result(&mut self, call: u32, result: Arc<Value>, error: Option<ToolErrorKind>) {
        let name = self.trace.call(call).name.clone();
        self.emit(EventKind::ToolResult { call, name, result, error, arguments: None });
    }

    pub(crate) fn record_approval(&mut self, call: u32, status: Approval, arguments: Option<Arc<Value>>) {
        self.emit(EventKind::Approval { call, name: self.trace.call(call).name.clone(), status, arguments });
    }

    pub(crate) fn enter(&mut self, step: Move, is_terminal: bool, known: Known) {
        let visits = self.saved.visits.entry(step.to.clone()).or_default();
        *visits = visits.saturating_add(1);
        self.saved.state = Some(step.to.clone());
        if is_terminal {
            self.saved.status = Status::Completed;
        }
        self.trace.push_move(self.turn_number(), known, step);
    }

    pub(crate) fn refuse_transition(&mut self, event: &str, reason: &str) {
        let from = self.saved.state.clone().unwrap_or_default();
        self.emit(EventKind::TransitionRefused { from, event: Some(event.to_owned()), reason: reason.to_owned() });
    }

    /// In the name of the tool or state `by`.
    pub(crate) fn save_store(&mut self, store: Json, by: &str) {
        self.write_store(store, by, self.own_stamp());
    }

    pub(crate) fn write_store(&mut self, store: Json, by: &str, stamp: Stamp) {
        let changes = Change::between(&self.saved.store, &store);
        if !changes.is_empty() {
            if store.bytes() <= SMALL_STORE_BYTES {
                self.saved.store = store;
            } else {
                // Changing the old store keeps its structure shared, even if the new one is a whole copy.
                changes.iter().for_each(|change| change.apply(&mut self.saved.store));
            }
            self.append(EventKind::StoreChange { by: by.to_owned(), changes }, stamp);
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
        let verdict = if result.untested { Verdict::Skipped } else { result.verdict };
        self.judge(verdict, EventKind::Assertion(Box::new(result)));
    }

    pub(crate) fn record_stop(&mut self, stop: Stop) {
        self.judge(stop.verdict, EventKind::Problem { verdict: stop.verdict, detail: stop.detail });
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

    /// It leaves out what no source showed: the first state, and the pack's own store.
    pub(crate) fn into_record(self) -> Record {
        let has_store = !self.is_observed() || self.shows(Aspect::Store);
        let Self { mut saved, trace, mut start, verdict, warnings, shown, ledger, watches, .. } = self;
        if !shown.has(Aspect::Path) {
            (saved.state, start.state, saved.visits) = Default::default();
        }
        if !has_store {
            (saved.store, start.store, saved.store_files) = Default::default();
        }
        let (allowed, doubts) = (ledger.allowed.into_iter().collect(), ledger.doubts.into_iter().collect());
        let events = trace.into_events();
        let mut breaches: Vec<_> = watches.into_iter().flat_map(|watch| watch.breaches).collect();
        breaches.sort_by_key(|breach| breach.event);
        Record {
            verdict,
            start: start.state,
            initial_store: start.store,
            events,
            saved,
            warnings,
            allowed,
            doubts,
            breaches,
        }
    }
}
