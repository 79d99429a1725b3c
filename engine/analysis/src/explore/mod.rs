//! What could the worst model do? Searches a pack, and tells each fault as a scenario that is red on it.

pub(crate) mod draft;
mod real;
pub(crate) mod telling;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_drivers::Hosts;
use runthrough_formats::LoadOptions;
use runthrough_lang::files::Files;
use runthrough_lang::text::{clip, names, quote};
use runthrough_results::{Code, Diagnostic, EdgeFinder, Explored, FindingKind, json};
use runthrough_search::{Breadth, Cause, Reached, SearchOutcome, Space, Workers, own_invariants, starts, walk};
use runthrough_spec::{Invariant, Rule, Suite, Workflow};

pub(crate) use self::real::{cause_of, note_reached};
use self::telling::Lead;
use crate::python::Survey;
use crate::rehearsal::Rehearsal;

pub const MOST_STEPS: u64 = 1_000_000;
/// Unless the steps are given, a search that has found something ends after this many with nothing new.
const PATIENCE: u64 = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub max_steps: Option<u64>,
    pub seed: u64,
    /// An outside agent or MCP tools may be run, and a Python agent with no sandbox.
    pub real: bool,
}

/// A suite, with where it came from and where it runs.
pub struct Subject<'a> {
    pub suite: &'a Suite,
    pub files: &'a dyn Files,
    pub entry: &'a str,
    pub load_options: &'a LoadOptions,
    pub hosts: &'a dyn Hosts,
    pub workers: &'a dyn Workers,
}

/// Why a suite cannot be explored with these options.
pub fn obstacle(suite: &Suite, options: Options) -> Option<&'static str> {
    if let Some(python) = suite.agent.as_ref().and_then(|agent| agent.python()) {
        return match &python.imported {
            None => Some("a Python agent is searched only by the command and by `runthrough ui`"),
            Some(imported) if imported.is_sandboxed() || options.real => None,
            Some(_) => Some("its Python agent is in no sandbox; pass --real to allow that"),
        };
    }
    match (is_real(suite), options.real) {
        _ if suite.compositions().next().is_some() => Some("it has compositions, which the search does not run"),
        (true, false) => Some("exploring it would run an outside agent or real MCP tools; pass --real to allow that"),
        (false, _) if suite.workflow.is_none() => Some("it has no workflow"),
        _ => None,
    }
}

fn is_real(suite: &Suite) -> bool {
    suite.agent.is_some() || !suite.mcp.is_empty()
}

/// It writes nothing: that is for the host.
pub fn explore(subject: &Subject<'_>, options: Options) -> Result<Explored, Vec<Diagnostic>> {
    let suite = subject.suite;
    if let Some(reason) = obstacle(suite, options) {
        return Err(vec![suite.span.error(Code::Usage, format!("this suite cannot be explored: {reason}"))]);
    }
    if crate::python::has_python_agent(suite) {
        return Survey::new(subject, options)?.explored();
    }
    let rehearsal = Rehearsal::new(subject.files, subject.entry, subject.load_options, suite, "found")?;
    let (mut explored, leads) = match &suite.workflow {
        Some(workflow) if !is_real(suite) => search(subject, workflow, options),
        _ => real::walk(subject, &rehearsal, options)
            .map_err(|reason| vec![suite.span.error(Code::Unavailable, reason)])?,
    };
    explored.findings = telling::tell(suite, subject.hosts, &rehearsal, leads);
    Ok(concluded(suite, explored))
}

pub(crate) fn concluded(suite: &Suite, mut explored: Explored) -> Explored {
    explored.pack.clone_from(&suite.name);
    if explored.steps == 0 {
        explored.unproven = Some("no call could be made".to_owned());
    }
    explored.complete &= explored.unproven.is_none();
    explored
}

fn search(subject: &Subject<'_>, workflow: &Workflow, options: Options) -> (Explored, Vec<Lead>) {
    let (suite, starts) = (subject.suite, starts(subject.suite));
    let space = Space::new(suite, workflow, &starts);
    let (most_steps, mut breadth) = (options.max_steps.unwrap_or(MOST_STEPS), Breadth::new(&space));
    let (mut found, mut last_found_at, mut is_patience_spent) = (0, 0, false);
    while breadth.advance(most_steps, subject.workers) {
        let SearchOutcome { steps, found: faults, .. } = &breadth.outcome;
        if faults.len() > found {
            (found, last_found_at) = (faults.len(), *steps);
        }
        is_patience_spent = options.max_steps.is_none() && found > 0 && *steps > last_found_at + PATIENCE;
        // The last quarter is for deep walks, unless it may be enough to finish.
        let is_too_wide = *steps >= most_steps / 4 * 3 && breadth.steps_waiting() > most_steps - steps;
        if is_patience_spent || is_too_wide {
            break;
        }
    }
    let (is_done, positions) = (breadth.is_done(), breadth.positions() as u64);
    let has_an_end = workflow.states().iter().any(|state| state.terminal);
    let dead_ends = if has_an_end { breadth.dead_ends() } else { BTreeMap::new() };
    let mut outcome = breadth.finish();
    for (state, witness) in dead_ends {
        let cause = Cause { kind: FindingKind::DeadEnd, name: workflow.states()[state].name.clone() };
        outcome.found.insert(cause, vec![witness]);
    }
    let mut gaps = Vec::new();
    if is_patience_spent && !is_done {
        gaps.push(format!("it stopped {PATIENCE} calls after its last finding; --max-steps makes it go on"));
    } else if !is_done {
        walk(&space, &mut outcome, most_steps, options.seed, subject.workers);
        gaps.push("the steps ran out, so part of them went to seeded deep walks; --max-steps allows more".to_owned());
    }
    if !outcome.untried_tools.is_empty() {
        gaps.push(format!(
            "it could not call {}; a tool outside the pack needs a stand-in with one `result` or `run` in a scenario, \
             and any tool needs valid arguments",
            names(&outcome.untried_tools)
        ));
    }
    if outcome.has_cut_idle_turns {
        gaps.push("turns with no call kept changing the store, so they were not followed to their end".to_owned());
    }
    if !space.left_out.is_empty() {
        gaps.push(format!("it left out these messages and moves of the clock: {}", clip(&names(&space.left_out))));
    }
    let explored = Explored {
        complete: gaps.is_empty() && outcome.sampled_tools.is_empty(),
        positions,
        steps: outcome.steps,
        gaps,
        values: values(&space),
        sampled_tools: Vec::from_iter(outcome.sampled_tools),
        ..unreached(suite, &outcome.reached)
    };
    let lead =
        |(cause, ways): (Cause, Vec<_>)| Lead::of_witness(cause, &ways[0], &space, &starts, &*subject.hosts.host());
    (explored, outcome.found.into_iter().map(lead).collect())
}

fn values(space: &Space<'_>) -> BTreeMap<String, BTreeMap<String, Vec<String>>> {
    let of_tool = |calls: &[std::sync::Arc<runthrough_results::ToolCall>]| -> BTreeMap<_, _> {
        let mut arguments = BTreeMap::<String, BTreeSet<String>>::new();
        for (name, value) in calls.iter().filter_map(|call| call.arguments.as_object()).flatten() {
            arguments.entry(name.clone()).or_default().insert(clip(&json::compact(value)));
        }
        arguments.into_iter().map(|(name, values)| (name, Vec::from_iter(values))).collect()
    };
    let mut values: BTreeMap<_, _> =
        space.first_calls().map(|(tool, calls)| (tool.to_owned(), of_tool(calls))).collect();
    let messages = Vec::from_iter(space.messages[1..].iter().map(|text| quote(text)));
    let advances = Vec::from_iter(space.advances.iter().map(|(text, _)| quote(text)));
    let of_turns = [("user", messages), ("advance", advances)].into_iter().filter(|(_, tried)| !tried.is_empty());
    for (key, tried) in of_turns {
        values.entry("(turn)".to_owned()).or_default().insert(key.to_owned(), tried);
    }
    values
}

/// With only the lists of what never worked.
pub(crate) fn unreached(suite: &Suite, reached: &Reached) -> Explored {
    let mut edges_never_taken = Vec::new();
    if let Some(graph) = suite.workflow.as_ref().map(Workflow::graph) {
        let finder = EdgeFinder::new(&graph);
        let taken: BTreeSet<usize> = reached.transitions.iter().flat_map(|step| step.edges(&finder)).collect();
        edges_never_taken
            .extend((0..).zip(&graph.edges).filter(|(index, _)| !taken.contains(index)).map(|(_, edge)| edge.clone()));
    }
    let all = suite.scenarios.iter().chain([&suite.blank]).flat_map(|scenario| own_invariants(scenario));
    let (on_words, testable): (Vec<_>, Vec<_>) = all.partition(|invariant| matches!(invariant.rule, Rule::UserSaid(_)));
    let distinct = |rules: Vec<&Invariant>| BTreeSet::from_iter(rules.into_iter().map(|rule| rule.name.clone()));
    let (on_words, testable) = (distinct(on_words), distinct(testable));
    let has_tested_none = reached.tested_invariants.is_empty() && on_words.len() + testable.len() > 0;
    Explored {
        unproven: has_tested_none.then(|| "no invariant was put to the test".to_owned()),
        invariants_not_testable: Vec::from_iter(on_words),
        edges_never_taken,
        tools_that_never_worked: suite.tools.keys().filter(|tool| !reached.tools.contains(*tool)).cloned().collect(),
        invariants_never_tested: testable.difference(&reached.tested_invariants).cloned().collect(),
        torn_calls: reached.torn_calls.iter().cloned().collect(),
        ..Explored::default()
    }
}
