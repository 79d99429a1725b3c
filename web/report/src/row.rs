//! What the list of runs knows of each. `assets/js/list.js` filters, groups and draws these.

use std::collections::BTreeSet;

use runthrough_results::{Code, Event, EventKind, Run, TRANSITION_TOOL, Verdict};
use serde::Serialize;

use crate::place::{rule_name, run_anchor};
use crate::widgets::path_text;

const GIST_CHARACTERS: usize = 200;

#[derive(Serialize)]
struct Row<'a> {
    anchor: String,
    name: &'a str,
    pack: &'a str,
    verdict: Verdict,
    source: &'static str,
    chips: Vec<String>,
    /// For a run with no fault.
    gist: String,
    tags: &'a [String],
    tools: &'a BTreeSet<&'a str>,
    states: BTreeSet<&'a str>,
    turns: u32,
    tokens: u64,
    faults: Vec<Fault<'a>>,
}

/// A breach of an invariant, a red assertion or a problem.
#[derive(Serialize)]
struct Fault<'a> {
    /// Counts from 1, as in an address.
    event: usize,
    /// What it has in common with the same fault of other runs.
    cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    text: String,
    /// The number of the call at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'a str>,
}

/// As JSON.
pub(crate) fn row(run: &Run) -> String {
    let tools = run.events.iter().filter_map(|event| Some(call_in(event)?.1)).collect();
    let row = Row {
        anchor: run_anchor(&run.id()),
        name: &run.scenario,
        pack: &run.pack,
        verdict: run.verdict,
        source: run.source.as_str(),
        chips: chips(run),
        gist: run.skip_reason.clone().unwrap_or_else(|| gist(run)),
        tags: &run.tags,
        tools: &tools,
        states: run.path().into_iter().collect(),
        turns: run.events.iter().filter_map(|event| event.turn).max().unwrap_or(0),
        tokens: run.usage.tokens(),
        faults: faults(run, &tools),
    };
    serde_json::to_string(&row).expect("a row has string keys only")
}

pub(crate) fn chips(run: &Run) -> Vec<String> {
    let provider = (run.provider != run.source.as_str()).then(|| run.provider.clone());
    let trial = (run.trial > 1).then(|| format!("trial {}", run.trial));
    [provider, Some(run.source.as_str().to_owned()), trial].into_iter().flatten().collect()
}

/// Its path, or if it has none, how it began.
fn gist(run: &Run) -> String {
    let opening = run.events.iter().find_map(|event| match &event.kind {
        EventKind::User { text, .. } if run.start.is_none() => Some(format!("“{}”", first_line(text))),
        _ => None,
    });
    opening.unwrap_or_else(|| path_text(&run.path()))
}

fn call_in(event: &Event) -> Option<(u32, &str)> {
    match &event.kind {
        EventKind::ToolCall { call, name, .. }
        | EventKind::Approval { call, name, .. }
        | EventKind::ToolResult { call, name, .. }
        | EventKind::ToolRan { call, name, .. } => (name != TRANSITION_TOOL).then_some((*call, name.as_str())),
        _ => None,
    }
}

fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(GIST_CHARACTERS).collect()
}

fn faults<'a>(run: &'a Run, tools: &BTreeSet<&'a str>) -> Vec<Fault<'a>> {
    let fault = |index: usize, cause: String, rule: Option<String>, told: &str| {
        let event = run.events.get(index)?;
        let call = call_in(event);
        let words = || told.split(|character: char| !character.is_alphanumeric() && !"_-".contains(character));
        let tool = call.map(|(_, tool)| tool).or_else(|| words().find_map(|word| tools.get(word).copied()));
        let when = event.turn.map(|turn| format!("Turn {turn}: ")).unwrap_or_default();
        let (text, state) = (when + &first_line(told), event.state.as_deref());
        Some(Fault { event: index + 1, cause, rule, text, call: call.map(|(number, _)| number), tool, state })
    };
    let breaches = run.breaches.iter().filter_map(|breach| {
        let rule = &breach.rule;
        fault(breach.event, rule.clone(), Some(rule.clone()), &format!("{rule}: {}", breach.actual))
    });
    let others = run.events.iter().enumerate().filter_map(|(index, event)| match &event.kind {
        EventKind::Assertion(result) if result.verdict.is_red() => {
            let (name, detail) = (result.invariant.as_ref().unwrap_or(&result.name), &result.detail);
            if result.invariant.is_some() && run.breaches.iter().any(|breach| breach.rule == *name) {
                return None;
            }
            let has_failed = result.verdict == Verdict::Failed;
            let cause = format!("{name} {}", if has_failed { "did not hold" } else { "could not be checked" });
            let rule = has_failed.then(|| rule_name(name, result.invariant.is_some(), detail.at.as_ref()));
            let told = detail.actual.as_ref().or(detail.message.as_ref());
            let told = told.map_or(cause.clone(), |told| format!("{cause}: {told}"));
            fault(index, cause, rule, &told)
        }
        EventKind::Problem { detail, .. } => {
            let message = detail.message.as_deref().unwrap_or_default();
            let cause =
                if detail.code == Code::default() { first_line(message) } else { detail.code.as_str().to_owned() };
            fault(index, cause, None, message)
        }
        _ => None,
    });
    let mut faults: Vec<_> = breaches.chain(others).collect();
    faults.sort_by_key(|fault| fault.event);
    faults
}
