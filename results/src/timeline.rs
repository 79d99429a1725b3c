//! A run as a reader counts its steps: a call with its result and its writes is one, and so is a move.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Approval, Change, Event, EventKind, Run, StepStatus, Verdict, json};

/// The tool by which a model moves.
pub const TRANSITION_TOOL: &str = "workflow__transition";
const TEXT_CHARACTERS: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    User,
    Agent,
    Call,
    Result,
    Approval,
    Move,
    Refused,
    Store,
    Artifact,
    Guardrail,
    Step,
    Check,
    Problem,
}

/// One line of a timeline. Each event of a run is in exactly one.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Indexes into the run's events, in order.
    pub events: Vec<usize>,
    /// That of the event after which it is named.
    pub main: usize,
    pub kind: EntryKind,
    pub name: String,
    /// On one line, and cut short.
    pub text: String,
    /// A check's own, or `Error` for what was refused or went wrong and need not fail the run.
    pub verdict: Option<Verdict>,
}

impl Run {
    pub fn timeline(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self
            .events
            .chunk_by(|a, b| a.turn == b.turn)
            .scan(0, |first, turn| Some(group(turn, std::mem::replace(first, *first + turn.len()))))
            .flatten()
            .map(|(main, events)| describe(&self.events, main, events))
            .collect();
        entries.sort_by_key(|entry| entry.main);
        entries
    }
}

/// The main event and all the events of each entry of one turn, whose first event has the index `first`.
fn group(turn: &[Event], first: usize) -> Vec<(usize, Vec<usize>)> {
    let mut groups: Vec<(usize, Vec<usize>)> = Vec::new();
    let (mut by_number, mut by_tool) = (BTreeMap::new(), BTreeMap::new());
    // The group of a reply with no text, which its first call takes over.
    let mut wordless = None;
    for (index, event) in (first..).zip(turn) {
        let (joined, takes_over) = match &event.kind {
            EventKind::ToolCall { .. } => (wordless, true),
            EventKind::ToolResult { call, .. } | EventKind::ToolRan { call, .. } | EventKind::Approval { call, .. } => {
                (by_number.get(call).copied(), false)
            }
            EventKind::StoreChange { by, .. } => (by_tool.get(by.as_str()).copied(), false),
            EventKind::Transition { .. } | EventKind::TransitionRefused { .. } => {
                (by_tool.remove(TRANSITION_TOOL), true)
            }
            _ => (None, false),
        };
        let place = joined.unwrap_or_else(|| {
            groups.push((index, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(index);
        if takes_over {
            groups[place].0 = index;
        }
        wordless = matches!(&event.kind, EventKind::Assistant { text, .. } if text.is_empty()).then_some(place);
        match &event.kind {
            EventKind::ToolCall { call, name, .. } | EventKind::Approval { call, name, .. } => {
                by_number.insert(*call, place);
                by_tool.insert(name.as_str(), place);
            }
            // A later write in this tool's name is then another call's.
            EventKind::ToolResult { name, error, .. } if name != TRANSITION_TOOL || error.is_some() => {
                by_tool.remove(name.as_str());
            }
            _ => {}
        }
    }
    groups
}

fn describe(all: &[Event], main: usize, events: Vec<usize>) -> Entry {
    let went_wrong = events.iter().any(|index| {
        matches!(
            &all[*index].kind,
            EventKind::ToolResult { error: Some(_), .. }
                | EventKind::Approval { status: Approval::Denied, .. }
                | EventKind::TransitionRefused { .. }
                | EventKind::Guardrail { .. }
        )
    });
    let mut verdict = went_wrong.then_some(Verdict::Error);
    let (kind, name, text) = match &all[main].kind {
        EventKind::User { text, .. } => (EntryKind::User, "", clip(text)),
        EventKind::Assistant { text, .. } => (EntryKind::Agent, "", clip(text)),
        EventKind::ToolCall { name, arguments, .. } => (EntryKind::Call, name.as_str(), payload(arguments)),
        EventKind::ToolResult { name, result, .. } => (EntryKind::Result, name.as_str(), payload(result)),
        EventKind::ToolRan { name, .. } => (EntryKind::Result, name.as_str(), String::new()),
        EventKind::Approval { name, status, .. } => (EntryKind::Approval, name.as_str(), status.as_str().to_owned()),
        EventKind::Transition { from, to, event, .. } => {
            (EntryKind::Move, event.as_deref().unwrap_or_default(), clip(&format!("{from} → {to}")))
        }
        EventKind::TransitionRefused { event, reason, .. } => {
            (EntryKind::Refused, event.as_deref().unwrap_or_default(), clip(reason))
        }
        EventKind::Artifact { name, value } => (EntryKind::Artifact, name.as_str(), clip(value)),
        EventKind::Guardrail { guardrail, blocked, .. } => (EntryKind::Guardrail, guardrail.as_str(), clip(blocked)),
        EventKind::StoreChange { by, changes } => (EntryKind::Store, by.as_str(), paths(changes)),
        EventKind::Step(step) => {
            verdict = match step.status {
                StepStatus::Completed => None,
                StepStatus::Skipped => Some(Verdict::Skipped),
                StepStatus::Failed => Some(Verdict::Error),
            };
            let outcome = step.choice.as_ref().map(crate::Choice::describe).or_else(|| step.output.clone());
            (EntryKind::Step, step.step.as_str(), clip(&outcome.unwrap_or_default()))
        }
        EventKind::Assertion(result) => {
            verdict = Some(result.verdict);
            let told = result.detail.actual.as_ref().or(result.detail.message.as_ref());
            let name = result.invariant.as_ref().unwrap_or(&result.name);
            (EntryKind::Check, name.as_str(), told.map(|told| clip(told)).unwrap_or_default())
        }
        EventKind::Problem { verdict: own, detail } => {
            verdict = Some(*own);
            (EntryKind::Problem, "", clip(detail.message.as_deref().unwrap_or_default()))
        }
    };
    Entry { events, main, kind, name: name.to_owned(), text, verdict }
}

/// The arguments of a call read better without their braces and the quotes of their names.
fn payload(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => clip(text),
        Value::Object(map) => {
            let sorted: BTreeMap<_, _> = map.iter().collect();
            let pairs: Vec<_> = sorted.iter().map(|(key, value)| format!("{key}: {}", json::compact(value))).collect();
            clip(&pairs.join(", "))
        }
        other => clip(&json::compact(other)),
    }
}

fn paths(changes: &[Change]) -> String {
    let paths: Vec<&str> = changes.iter().take(TEXT_CHARACTERS).map(|change| change.path.as_str()).collect();
    clip(&paths.join(", "))
}

fn clip(text: &str) -> String {
    let mut characters = text.trim().chars().map(|character| if character.is_whitespace() { ' ' } else { character });
    let mut clipped: String = characters.by_ref().take(TEXT_CHARACTERS).collect();
    clipped.extend(characters.next().map(|_| '…'));
    clipped
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_and_a_move_are_one_entry_each_and_no_event_is_lost() {
        let call =
            |number: u32, name: &str| json!({"kind": "tool_call", "call": number, "name": name, "arguments": {}});
        let result =
            |number: u32, name: &str| json!({"kind": "tool_result", "call": number, "name": name, "result": 1});
        let events = [
            json!({"kind": "assistant", "text": ""}),
            call(1, "pay"),
            call(2, TRANSITION_TOOL),
            json!({"kind": "store_change", "by": "pay", "changes": []}),
            result(1, "pay"),
            result(2, TRANSITION_TOOL),
            json!({"kind": "transition", "from": "a", "to": "b", "event": "Paid"}),
            json!({"kind": "transition", "from": "b", "to": "c", "event": null}),
            json!({"kind": "assistant", "text": "Done."}),
        ];
        let events: Vec<Event> = serde_json::from_value(events.into_iter().collect()).unwrap();
        assert_eq!(group(&events, 0), [(1, vec![0, 1, 3, 4]), (6, vec![2, 5, 6]), (7, vec![7]), (8, vec![8])]);
    }
}
