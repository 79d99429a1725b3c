//! What `validate` says about the shape of a workflow.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use runthrough_results::{Diagnostic, Severity};

use crate::model::{State, Workflow};

/// Warnings of states that cannot be reached, states that cannot reach a terminal one, and cycles with no bound.
pub fn check_graph(workflow: &Workflow) -> Vec<Diagnostic> {
    let by_name: BTreeMap<&str, &State> = workflow.states.iter().map(|state| (state.name.as_str(), state)).collect();
    // An edge into a full state also leads to that state's redirect, whose own limit is not checked.
    let redirects = |state: &State| -> Vec<&State> {
        state.exits().filter_map(|edge| by_name.get(by_name.get(edge.to.as_str())?.redirect()?)).copied().collect()
    };
    let targets = |state: &State| -> Vec<&State> {
        state.exits().filter_map(|edge| by_name.get(edge.to.as_str())).copied().collect()
    };
    let next = |state: &State| [targets(state), redirects(state)].concat();
    let unbounded = |state: &State| {
        let free = targets(state).into_iter().filter(|target| target.max_visits.is_none());
        free.chain(redirects(state)).collect()
    };
    let reachable = by_name.get(workflow.entry.as_str()).map(|entry| search(entry, next)).unwrap_or_default();
    let has_budget = workflow.budget.max_total_visits.is_some();
    let mut in_a_cycle = BTreeSet::new();
    let mut findings = Vec::new();
    for state in &workflow.states {
        let name = state.name.as_str();
        let mut warn = |message: String, hint: &str| {
            findings
                .push(Diagnostic { hint: Some(hint.to_owned()), ..state.span.diagnostic(Severity::Warning, message) });
        };
        if name != workflow.entry && !reachable.contains_key(name) {
            warn(
                format!("the state `{name}` is unreachable from `{}`", workflow.entry),
                "add an edge to it, or remove it",
            );
        }
        if state.terminal && state.edges.iter().any(|edge| edge.kind != runthrough_results::EdgeKind::Redirect) {
            warn(format!("the state `{name}` is terminal, so its edges are never taken"), "remove them, or `terminal`");
        }
        if !state.terminal && !search(state, next).keys().any(|found| by_name[found].terminal) {
            warn(
                format!("the state `{name}` cannot reach a terminal state"),
                "add an edge out, or mark a state `terminal: true`",
            );
        }
        let came_from =
            if has_budget || in_a_cycle.contains(name) { BTreeMap::new() } else { search(state, unbounded) };
        if came_from.contains_key(name) {
            let back = std::iter::successors(Some(came_from[name]), |at| (*at != name).then(|| came_from[at]));
            let mut cycle: Vec<&str> = std::iter::once(name).chain(back).collect();
            cycle.reverse();
            in_a_cycle.extend(cycle.iter().copied());
            warn(
                format!("the cycle {} has no bound", cycle.join(" -> ")),
                "give one of its states `max_visits`, or the workflow a budget",
            );
        }
    }
    findings
}

/// Each state that one or more steps lead to, with the state before it on a shortest way there.
fn search<'a>(start: &'a State, next: impl Fn(&State) -> Vec<&'a State>) -> BTreeMap<&'a str, &'a str> {
    let (mut came_from, mut queue) = (BTreeMap::new(), VecDeque::from([start]));
    while let Some(state) = queue.pop_front() {
        for target in next(state) {
            came_from.entry(target.name.as_str()).or_insert_with(|| {
                queue.push_back(target);
                state.name.as_str()
            });
        }
    }
    came_from
}
