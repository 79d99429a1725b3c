//! One direct call, and the faults that it shows.

use std::sync::Arc;

use runthrough_drivers::apply_python_changes;
use runthrough_lang::text::stable_hash;
use runthrough_results::{Change, FindingKind, Json, ToolCall, ToolErrorKind, pointer_steps};
use runthrough_search::{Cause, Lately, Made, Sealed, words};
use runthrough_session::{Functions, RuleVerdict, StandIn, misconduct, served_tools, stand_in};
use runthrough_spec::Rule;
use runthrough_spec::trace::result_text;
use runthrough_wire::parse_result;
use serde_json::{Value, json};

use super::choosing::{ids_in, is_odd};
use super::link::{Ending, Tried};
use super::lookups::only_reads;
use super::world::{AgentWorld, Inner, Latest, Position};

const MOST_LATELY: usize = 48;

impl<'a> AgentWorld<'a> {
    pub(super) fn try_call(
        &self,
        position: &mut Position<'a>,
        call: &Arc<ToolCall>,
        functions: &dyn Functions,
    ) -> Made {
        let stopped = Made { faults: Vec::new(), stops: true };
        let Some(key) = self.key_of(position, &call.name) else { return stopped };
        let Some(mut tried) = self.answer(position, call, functions) else { return stopped };
        let before = position.session.conversation().saved().store.clone();
        let mut after = before.clone();
        apply_python_changes(&mut after, std::mem::take(&mut tried.changes));
        let (changes, result) = (Change::between(&before, &after), tried.result.as_str().map(parse_result));
        let result = result.unwrap_or(tried.result.take());
        let has_worked = tried.outcome == Ending::Returned && !self.suite.failures.is_failure(&call.name, &result);

        let sort = stable_hash(format!("{} {has_worked} {:?}", call.name, Vec::from_iter(changes.iter().map(shape))));
        let tool = {
            let Inner { chooser, notes, .. } = &mut *self.inner.borrow_mut();
            chooser.learn(&key, &call.arguments, &result, has_worked, tried.at.is_some());
            notes.sorts_of_outcome.insert(sort);
            chooser.tools[&key].offered.clone()
        };
        if let Some(at) = tried.at {
            if tried.keeps_offer {
                self.carry_offer_over(position, at);
            }
            position.at = at;
            position.sort = stable_hash(format!("{} {sort}", position.sort));
            position.unseen_writes.extend(changes.is_empty().then(|| hash_of(call)));
            position.lately = remembered(&position.lately, call, &result, &changes).into();
        }
        let error = match (tried.outcome, has_worked) {
            (_, true) => None,
            (Ending::Refused, _) => Some(ToolErrorKind::Refused),
            _ => Some(ToolErrorKind::Failed),
        };
        let thrown = tried.thrown.take().map(|thrown| (thrown.place, result_text(&result)));
        position.session.take_call(call, result, error, after);
        for (function, answer) in tried.rules {
            let (tool, arguments) = (call.name.clone(), call.arguments.clone());
            position.session.hear_rule(&RuleVerdict { function, tool, arguments, answer });
        }
        if let Some(state) = tried.state {
            position.session.take_move(&state);
        }

        let mut faults = Cause::all_of(&position.session, None);
        let stops = !faults.is_empty() || thrown.is_some();
        let is_again = position.last_write.as_ref() == Some(call) && has_worked && !changes.is_empty();
        let kind = match &thrown {
            Some(_) => Some(FindingKind::Crash),
            None if misconduct(FindingKind::FailedCallWrote, error, &changes) => Some(FindingKind::FailedCallWrote),
            None if only_reads(&tool) => {
                misconduct(FindingKind::LookupWrote, error, &changes).then_some(FindingKind::LookupWrote)
            }
            None => (is_again && !tool.is_handoff).then_some(FindingKind::RepeatedWrite),
        };
        let place = thrown.as_ref().and_then(|(place, _)| place.as_ref());
        let name = place.map_or(call.name.clone(), |place| format!("{} at {}:{}", call.name, place.file, place.line));
        faults.extend(kind.filter(|kind| !has_a_rule(position, *kind, call)).map(|kind| Cause { kind, name }));
        position.is_ordinary &= faults.is_empty() && !is_odd(&call.arguments);
        if !changes.is_empty() {
            position.last_write = has_worked.then(|| call.clone());
        }
        position.latest = Some(Arc::new(Latest { tool, changes, thrown, follows_ids: tried.follows_ids }));
        Made { faults, stops }
    }

    /// From a stand-in, or else from the process. `None` if nothing is known of what the call does.
    fn answer(&self, position: &Position<'a>, call: &ToolCall, functions: &dyn Functions) -> Option<Tried> {
        let (now, saved) = (position.session.now(), position.session.conversation().saved());
        if served_tools(now.setting).iter().any(|tool| tool.name == call.name) {
            let tool = self.suite.tools.get(&call.name)?;
            let (outcome, result) = match stand_in(now, &mut Sealed(functions), tool, &call.arguments, 0).ok()? {
                StandIn::Result(result) => (Ending::Returned, result),
                StandIn::Error(text) | StandIn::Raises(text) => (Ending::Raised, text.into()),
            };
            return Some(Tried { outcome, result, ..Tried::default() });
        }
        let Inner { links, notes, .. } = &mut *self.inner.borrow_mut();
        let (at, name, arguments) = (position.at, &call.name, &call.arguments);
        // A tool that hangs gets no new call, but the way to a fault that it showed before is still replayed.
        if notes.hanging.contains(name) && !notes.ended.contains(&hash_of(call)) {
            return None;
        }
        let line = json!({"at": at, "state": saved.state, "now": saved.now, "call": name, "arguments": arguments});
        let lose = |why| notes.lost = Some(format!("in a call of `{name}`, {why}"));
        let tried: Tried = links[position.start].ask(line).map_err(lose).ok()?;
        match tried.outcome {
            Ending::Blocked => drop(notes.blocked.insert(name.clone(), result_text(&tried.result))),
            Ending::AsksModel => drop(notes.asks_model.insert(name.clone())),
            Ending::Hangs => drop(notes.hanging.insert(name.clone())),
            Ending::Returned | Ending::Raised | Ending::Refused => {
                notes.ended.insert(hash_of(call));
                return Some(tried);
            }
        }
        None
    }
}

fn hash_of(call: &ToolCall) -> u64 {
    stable_hash(format!("{} {}", call.name, call.arguments))
}

/// Then the fault is that rule's to report.
fn has_a_rule(position: &Position<'_>, kind: FindingKind, call: &ToolCall) -> bool {
    let mut own =
        position.session.now().setting.scenario.invariants.iter().filter(|rule| rule.tools.contains(&call.name));
    own.any(|invariant| match invariant.rule {
        Rule::Never(never) => never == kind && kind != FindingKind::Crash,
        Rule::AtMost { .. } => kind == FindingKind::RepeatedWrite,
        _ => false,
    })
}

/// Its path without the ids and indexes.
fn shape(change: &Change) -> String {
    pointer_steps(&change.path)
        .filter(|step| !step.contains(|c: char| c.is_ascii_digit()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The call's own arguments come first.
fn remembered(earlier: &Lately, call: &ToolCall, result: &Value, changes: &[Change]) -> Lately {
    let mut all = Lately::new();
    add_scalars("", &Json::from(&*call.arguments), &mut all);
    for change in changes.iter().filter(|change| change.before.is_none()) {
        let last = pointer_steps(&change.path).last().filter(|step| step.parse::<usize>().is_err());
        all.extend(last.map(|key| (words(&format!("{} id", shape(change))), key.into())));
    }
    match result.as_str().map(|text| ids_in(text, &call.arguments)) {
        Some(ids) => {
            all.extend(ids.as_map().into_iter().flat_map(|ids| ids.keys()).map(|id| (String::new(), id.into())))
        }
        None => add_scalars("", &result.into(), &mut all),
    }
    changes
        .iter()
        .for_each(|change| change.after.iter().for_each(|after| add_scalars(&shape(change), after, &mut all)));
    all.truncate(MOST_LATELY * 2 / 3);
    all.extend(earlier.iter().take(MOST_LATELY - all.len()).cloned());
    all
}

fn add_scalars(name: &str, value: &Json, all: &mut Lately) {
    match value {
        _ if all.len() >= MOST_LATELY => {}
        Json::Text(_) | Json::Number(_) => all.push((words(name), value.to_value())),
        Json::List(items) => items.iter().for_each(|item| add_scalars(name, item, all)),
        Json::Map(map) => map.iter().for_each(|(key, inner)| add_scalars(key, inner, all)),
        Json::Null | Json::Bool(_) => {}
    }
}
