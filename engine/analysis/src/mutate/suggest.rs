//! Assertions that might tell a faulty run from the real one. They are only guesses until a trial has played them.

use std::collections::BTreeSet;

use runthrough_formats::write::{CheckDraft, literal_key, literal_matcher};
use runthrough_results::{Approval, Event, EventKind, Json, Run, Status};
use runthrough_spec::{Builtin, Dialect, Scenario, Speaker, TRANSITION};
use serde_json::{Value, json};

pub struct Suggestion {
    /// One line of YAML, in the suite's format.
    pub text: String,
    /// `None` for the closing assertions.
    pub turn: Option<u32>,
}

/// A type, and its params by name.
type Guess = (&'static str, Value);

/// The best first: by what is checked (the path, the calls, the store, the words), then by the earliest turn.
pub fn candidates(format: Dialect, scenario: &Scenario, real: &Run, faulty: &Run) -> Vec<Suggestion> {
    // A persona's turn stands for several, so an assertion cannot be aimed at one of them.
    let has_persona = scenario.turns.iter().any(|turn| matches!(turn.speaker, Speaker::Persona(_)));
    let own_turns = if has_persona { 0 } else { scenario.turns.len() as u32 };
    let turns = (1..=own_turns).map(Some).chain([None]);
    let views: Vec<_> = turns.map(|turn| (turn, [real, faulty].map(|run| Seen::new(run, turn, format)))).collect();
    let aspects: [fn(&Seen<'_>, &Seen<'_>) -> Vec<Guess>; 6] = [path, calls, store, status, outcomes, words];
    let mut suggestions = Vec::new();
    for aspect in aspects {
        let guesses = views.iter().map(|(turn, [real, faulty])| (*turn, aspect(real, faulty)));
        let differing = guesses.filter(|(_, guesses)| !guesses.is_empty());
        for (turn, guesses) in differing.take(TURNS_TRIED) {
            suggestions.extend(
                guesses
                    .into_iter()
                    .map(|(name, params)| Suggestion { text: CheckDraft::Typed(name, params).line(format), turn }),
            );
        }
    }
    suggestions
}

const TURNS_TRIED: usize = 3;

/// What an assertion of one turn, or a closing one, can see of a run.
struct Seen<'a> {
    run: &'a Run,
    format: Dialect,
    is_closing: bool,
    /// Before its scope.
    earlier: &'a [Event],
    events: &'a [Event],
}

impl<'a> Seen<'a> {
    fn new(run: &'a Run, turn: Option<u32>, format: Dialect) -> Self {
        let after = |turn: u32| {
            run.events.iter().rposition(|event| event.turn.is_some_and(|own| own <= turn)).map_or(0, |at| at + 1)
        };
        let end = turn.map_or(run.events.len(), after);
        let start = match turn {
            Some(turn) if format == Dialect::Native => after(turn - 1),
            _ => 0,
        };
        Self { run, format, is_closing: turn.is_none(), earlier: &run.events[..start], events: &run.events[start..end] }
    }

    fn moves(events: &'a [Event]) -> impl DoubleEndedIterator<Item = (&'a str, Option<&'a str>, &'a str)> {
        events.iter().filter_map(|event| match &event.kind {
            EventKind::Transition { from, event, to, .. } => Some((from.as_str(), event.as_deref(), to.as_str())),
            _ => None,
        })
    }

    fn path(&self) -> Vec<&'a str> {
        let first = Self::moves(self.earlier).next_back().map(|(.., to)| to).or(self.run.start.as_deref());
        first.into_iter().chain(Self::moves(self.events).map(|(.., to)| to)).collect()
    }

    fn calls(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::ToolCall { name, arguments, .. } => Some((name.as_str(), &**arguments)),
            _ => None,
        })
    }

    fn arguments(&self, tool: &str) -> Vec<&'a Value> {
        self.calls().filter(|(name, _)| *name == tool).map(|(_, arguments)| arguments).collect()
    }

    fn store(&self) -> Json {
        self.run.store_after(self.earlier.len() + self.events.len())
    }

    fn refusals(&self) -> Vec<&'a str> {
        let refused = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::TransitionRefused { event, .. } => event.as_deref(),
            _ => None,
        });
        refused.collect()
    }

    fn last_words(&self) -> Option<&'a str> {
        self.events.iter().rev().find_map(|event| match &event.kind {
            EventKind::Assistant { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }
}

fn path(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    let (right, wrong) = (real.path(), faulty.path());
    let mut guesses = Vec::new();
    if right.last() != wrong.last() {
        guesses.push(("state_is", json!({"state": right.last()})));
    }
    if right != wrong {
        // PromptArena has this type too, so its suites stay its own.
        let in_order = ("workflow_transition_order", json!({"sequence": right.get(1..)}));
        guesses.extend((real.format == Dialect::PromptArena).then_some(in_order));
        guesses.push(("path_is", json!({"path": right})));
    }
    let lost = Seen::moves(real.events).find(|step| !Seen::moves(faulty.events).any(|other| other == *step));
    guesses.extend(lost.map(|(from, event, to)| ("transition", json!({"from": from, "event": event, "to": to}))));
    let accepted = real.refusals().into_iter().find(|event| !faulty.refusals().contains(event));
    guesses.extend(accepted.map(|event| ("transition_refused", json!({"event": event}))));
    if faulty.refusals().len() > real.refusals().len() {
        guesses.push(("no_tool_errors", json!({"tools": [TRANSITION]})));
    }
    guesses
}

/// For a tool that fails, a call that no longer waits, and a guardrail that no longer trips.
fn outcomes(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    let guess = |event: &Event| match &event.kind {
        EventKind::ToolResult { name, error: None, .. } => Some(("no_tool_errors", json!({"tools": [name]}))),
        EventKind::ToolResult { name, .. } => Some(("tool_failed", json!(name))),
        EventKind::Approval { name, status: Approval::Awaiting, .. } => Some(("awaits_approval", json!(name))),
        EventKind::Guardrail { guardrail, .. } => Some(("guardrail_triggered", json!(guardrail))),
        _ => None,
    };
    let wrong: Vec<Guess> = faulty.events.iter().filter_map(guess).collect();
    real.events
        .iter()
        .filter_map(guess)
        .filter(|guess| real.format == Dialect::Native && !wrong.contains(guess))
        .collect()
}

fn calls(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for tool in real.calls().chain(faulty.calls()).map(|(name, _)| name).collect::<BTreeSet<_>>() {
        let (right, wrong) = (real.arguments(tool), faulty.arguments(tool));
        if right.len() != wrong.len() {
            guesses.push(("tool_call_count", json!({"tool": tool, "min": right.len(), "max": right.len()})));
        } else if let Some((right, wrong)) = right.iter().zip(&wrong).find(|(right, wrong)| right != wrong) {
            let differing =
                right.as_object().into_iter().flatten().filter(|(key, value)| wrong.get(key) != Some(value));
            let expected: Value = differing.map(|(key, value)| (key.clone(), value.clone())).collect();
            let expected = if real.format == Dialect::Native { literal_matcher(&expected) } else { expected };
            guesses.push(("tool_args", json!({"tool_name": tool, "expected_args": expected})));
        }
    }
    let [right, wrong] =
        [real, faulty].map(|seen| seen.calls().filter(|(name, _)| !Builtin::is_of_workflow(name)).collect::<Vec<_>>());
    if right != wrong && real.format == Dialect::Native {
        let describe =
            |(name, arguments): &(&str, &Value)| json!({"name": name, "arguments": literal_matcher(arguments)});
        guesses.push(("tool_calls", right.iter().map(describe).collect()));
    }
    guesses
}

fn store(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    let (right, wrong) = (real.store(), faulty.store());
    if right == wrong {
        return Vec::new();
    }
    [true, false].map(|by_search| ("store", narrowest(&right, &wrong, by_search))).to_vec()
}

/// A matcher for `right` that looks only at the first place where `wrong` differs. In a list it finds the item
/// `by_search`, or else by position.
fn narrowest(right: &Json, wrong: &Json, by_search: bool) -> Value {
    match (right, wrong) {
        (Json::Map(ours), Json::Map(theirs)) => {
            let Some(key) = ours.differing_keys(theirs).next() else { return literal_matcher(&right.to_value()) };
            let inner = match (ours.get(key), theirs.get(key)) {
                (Some(right), Some(wrong)) => narrowest(right, wrong, by_search),
                (Some(Json::Map(_) | Json::List(_)), None) => json!({"$present": true}),
                (Some(right), None) => literal_matcher(&right.to_value()),
                (None, _) => json!({"$absent": true}),
            };
            json!({literal_key(key): inner})
        }
        (Json::List(ours), Json::List(theirs)) if ours.len() != theirs.len() => json!({"$length": ours.len()}),
        (Json::List(ours), Json::List(theirs)) => {
            let pairs = ours.iter().zip(theirs.iter());
            let differing = pairs.map(|(right, wrong)| (right != wrong).then(|| narrowest(right, wrong, by_search)));
            if by_search && ours.len() > 1 {
                json!({"$contains": differing.flatten().next()})
            } else {
                differing.map(|matcher| matcher.unwrap_or(json!({"$present": true}))).collect()
            }
        }
        _ => literal_matcher(&right.to_value()),
    }
}

fn status(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    let status = real.run.session.status;
    let differs = real.is_closing && status != faulty.run.session.status;
    differs.then(|| ("completed", json!({"value": status == Status::Completed}))).into_iter().collect()
}

fn words(real: &Seen<'_>, faulty: &Seen<'_>) -> Vec<Guess> {
    const WORDS_QUOTED: usize = 4;
    let (right, wrong) = (real.last_words().unwrap_or_default(), faulty.last_words().unwrap_or_default());
    let words: Vec<&str> =
        right.lines().find(|line| !wrong.contains(line)).into_iter().flat_map(|line| line.split(' ')).collect();
    let phrase = words.chunks(WORDS_QUOTED).map(|words| words.join(" ")).find(|phrase| !wrong.contains(phrase));
    phrase.map(|phrase| ("content_includes", json!({"patterns": [phrase]}))).into_iter().collect()
}
