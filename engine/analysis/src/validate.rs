//! What `validate` says about the shape of a workflow.

use std::collections::{BTreeMap, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use runthrough_results::{Code, Diagnostic, EdgeKind};
use runthrough_spec::{State, Visits, Workflow};

/// For each state, by index, those that one transition leads to.
type Successors = Vec<Vec<usize>>;

/// Warnings of states that cannot be reached, states that cannot reach a terminal one, and cycles with no bound.
pub fn check_graph(workflow: &Workflow) -> Vec<Diagnostic> {
    let states = workflow.states();
    let (at_first, when_all_are_full) = (successors(workflow, &|_| 0), successors(workflow, &|_| u32::MAX));
    let ever: Successors = at_first.iter().zip(&when_all_are_full).map(|(a, b)| [&a[..], b].concat()).collect();
    let reachable = reach(&ever, workflow.index_of(&workflow.entry));
    let can_end = reach(&reversed(&ever), (0..states.len()).filter(|index| states[*index].terminal));
    let has_budget = workflow.budget.max_total_visits.is_some();
    let cycles = if has_budget { BTreeMap::new() } else { cycles(&when_all_are_full) };

    let mut findings = Vec::new();
    for (index, state) in states.iter().enumerate() {
        let name = &state.name;
        let mut warn = |code, message: String, hint: &str| {
            findings.push(state.span.warning(code, message).with_hint(hint.to_owned()))
        };
        if !reachable[index] {
            let message = format!("the state `{name}` is unreachable from `{}`", workflow.entry);
            warn(Code::UnreachableState, message, "add an edge to it, or remove it");
        }
        if state.terminal && state.edges.iter().any(|edge| edge.kind != EdgeKind::Redirect) {
            let message = format!("the state `{name}` is terminal, so its edges are never taken");
            warn(Code::NoEffect, message, "remove them, or `terminal`");
        }
        if !can_end[index] {
            let message = format!("the state `{name}` cannot reach a terminal state");
            warn(Code::NoWayToEnd, message, "add an edge out, or mark a state `terminal: true`");
        }
        if let Some(cycle) = cycles.get(&index) {
            let names: Vec<&str> = cycle.iter().map(|index| states[*index].name.as_str()).collect();
            let message = format!("the cycle {} has no bound", names.join(" -> "));
            warn(Code::UnboundedCycle, message, "give one of its states `max_visits`, or the workflow a budget");
        }
    }
    findings
}

fn successors(workflow: &Workflow, visits: Visits<'_>) -> Successors {
    let of_state = |state: &State| {
        let passages = state.exits().filter_map(|edge| workflow.follow(edge, visits).ok());
        passages.filter_map(|passage| workflow.index_of(&passage.to.name)).collect()
    };
    workflow.states().iter().map(of_state).collect()
}

fn edges(successors: &Successors) -> impl Iterator<Item = (usize, usize)> {
    successors.iter().enumerate().flat_map(|(from, targets)| targets.iter().map(move |to| (from, *to)))
}

fn reversed(successors: &Successors) -> Successors {
    let mut predecessors = vec![Vec::new(); successors.len()];
    edges(successors).for_each(|(from, to)| predecessors[to].push(from));
    predecessors
}

/// Whether each state is one of `starts`, or can be reached from one.
fn reach(successors: &Successors, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let (mut reached, mut waiting) = (vec![false; successors.len()], Vec::from_iter(starts));
    while let Some(state) = waiting.pop() {
        if !std::mem::replace(&mut reached[state], true) {
            waiting.extend(&successors[state]);
        }
    }
    reached
}

/// The shortest cycle through each state that is on one, unless an earlier state's cycle already shows it.
fn cycles(successors: &Successors) -> BTreeMap<usize, Vec<usize>> {
    let graph = DiGraph::<(), (), usize>::from_edges(edges(successors));
    let mut component = vec![usize::MAX; successors.len()];
    for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| component[member.index()] = number);
    }
    let (mut cycles, mut is_shown) = (BTreeMap::new(), vec![false; successors.len()]);
    for start in 0..successors.len() {
        if !is_shown[start]
            && let Some(cycle) = shortest_cycle(successors, start, |state| component[state] == component[start])
        {
            cycle.iter().for_each(|state| is_shown[*state] = true);
            cycles.insert(start, cycle);
        }
    }
    cycles
}

/// It begins and ends with `start`.
fn shortest_cycle(successors: &Successors, start: usize, leads_back: impl Fn(usize) -> bool) -> Option<Vec<usize>> {
    let (mut came_from, mut queue) = (BTreeMap::new(), VecDeque::from([start]));
    while let Some(state) = queue.pop_front() {
        if successors[state].contains(&start) {
            let mut cycle = vec![start];
            cycle.extend(std::iter::successors(Some(state), |state| came_from.get(state).copied()));
            cycle.reverse();
            return Some(cycle);
        }
        for target in successors[state].iter().copied().filter(|target| leads_back(*target)) {
            came_from.entry(target).or_insert_with(|| {
                queue.push_back(target);
                state
            });
        }
    }
    None
}
