//! What the hooks in a Python agent's process saw, read into observations.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::data;
use runthrough_results::{Json, Map, ToolErrorKind, pointer_step};
use runthrough_session::{RuleAnswer, RuleVerdict};
use runthrough_wire::observation::{Aspect, Progress, Seen, SeenCall};
use runthrough_wire::parse_result;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Sighting {
    Call(Box<Call>),
    Changes(Vec<Change>),
    Entered(String),
    Guardrail { name: String, on: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    id: Option<String>,
    name: String,
    arguments: Arc<Value>,
    state: String,
    progress: Stage,
    result: Value,
    /// What it raised, its own code did not raise on purpose.
    #[serde(default)]
    is_accident: bool,
    /// What it did to the data, if it ran.
    changes: Option<Vec<Change>>,
    #[serde(default)]
    rules: BTreeMap<String, RuleAnswer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Proposed,
    Awaiting,
    Denied,
    Invalid,
    Refused,
    Returned,
    Raised,
}

#[derive(Deserialize)]
pub struct Change {
    /// Keys and indexes.
    path: Vec<Value>,
    /// `None` if it was removed.
    #[serde(default, deserialize_with = "runthrough_results::json::present")]
    value: Option<Value>,
}

#[derive(Default)]
pub struct Hooks {
    /// As it was last seen.
    store: Json,
    /// The pack names no data and none was found, so the agent may keep it where it is not watched.
    has_found_nothing: bool,
    /// In this turn.
    seen: Vec<Seen>,
    pub verdicts: Vec<RuleVerdict>,
}

impl Hooks {
    pub fn begin(&mut self, store: Value, is_named: bool) {
        self.has_found_nothing = !is_named && store.as_object().is_some_and(serde_json::Map::is_empty);
        self.store = data::from_value(store);
    }

    pub fn begin_turn(&mut self) {
        let shown = [Aspect::Path, Aspect::Store, Aspect::Guardrails].map(Seen::Shows);
        self.seen = [Seen::StoreBefore(self.store.clone())].into_iter().chain(shown).collect();
    }

    /// Only now is it known that no other call ran or waits.
    pub fn end_turn(&mut self) {
        self.seen.extend([Aspect::Calls, Aspect::Approvals].map(Seen::Shows));
    }

    pub fn seen(&self) -> Vec<Seen> {
        let writes = |seen: &Seen| matches!(seen, Seen::Store(_) | Seen::Call(SeenCall { store: Some(_), .. }));
        let is_blind =
            self.has_found_nothing && self.store == Json::Map(Map::default()) && !self.seen.iter().any(writes);
        let is_of_store = |seen: &Seen| matches!(seen, Seen::StoreBefore(_) | Seen::Shows(Aspect::Store));
        self.seen.iter().filter(|seen| !(is_blind && is_of_store(seen))).cloned().collect()
    }

    pub fn has_tripped(&self) -> bool {
        self.seen.iter().any(|seen| matches!(seen, Seen::Guardrail { .. }))
    }

    pub fn add(&mut self, sighting: Sighting) {
        let seen = match sighting {
            Sighting::Call(call) => Seen::Call(self.call(*call)),
            Sighting::Changes(changes) => Seen::Store(self.apply(changes)),
            Sighting::Entered(state) => Seen::Entered(state),
            Sighting::Guardrail { name, on } => Seen::Guardrail { name, direction: on, blocked: String::new() },
        };
        self.seen.push(seen);
    }

    fn call(
        &mut self,
        Call { id, name, arguments, state, progress, result, is_accident, changes, rules }: Call,
    ) -> SeenCall {
        let result = Arc::new(result.as_str().map(parse_result).unwrap_or(result));
        let progress = match progress {
            Stage::Proposed => Progress::Proposed,
            Stage::Awaiting => Progress::Awaiting,
            Stage::Denied => Progress::Denied,
            Stage::Invalid => Progress::Failed(ToolErrorKind::InvalidArguments, result),
            Stage::Refused => Progress::Failed(ToolErrorKind::Refused, result),
            Stage::Returned => Progress::Returned(result),
            Stage::Raised if is_accident => Progress::Failed(ToolErrorKind::Crashed, result),
            Stage::Raised => Progress::Failed(ToolErrorKind::Failed, result),
        };
        let verdict =
            |(function, answer)| RuleVerdict { function, tool: name.clone(), arguments: arguments.clone(), answer };
        self.verdicts.extend(rules.into_iter().map(verdict));
        let store = changes.filter(|changes| !changes.is_empty()).map(|changes| self.apply(changes));
        SeenCall {
            id,
            name: Some(name),
            arguments: Some(arguments),
            state: Some(state),
            progress,
            store,
            ..SeenCall::default()
        }
    }

    fn apply(&mut self, changes: Vec<Change>) -> Json {
        apply_changes(&mut self.store, changes);
        self.store.clone()
    }
}

pub fn apply_changes(store: &mut Json, changes: Vec<Change>) {
    for Change { path, value } in changes {
        let step = |step: &Value| step.as_str().map_or_else(|| format!("/{step}"), pointer_step);
        store.set(&path.iter().map(step).collect::<String>(), value.map(data::from_value));
    }
}
