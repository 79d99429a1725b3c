//! What could the worst model do? Searches a pack, and tells each fault as a scenario that is red on it.

pub(crate) mod draft;
mod real;
mod telling;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_drivers::Hosts;
use runthrough_formats::LoadOptions;
use runthrough_lang::files::Files;
use runthrough_lang::text::{clip, names};
use runthrough_results::{Code, Diagnostic, EdgeFinder, Explored, json};
use runthrough_search::{Breadth, Outcome, Reached, Space, Workers, starts, walk};
use runthrough_spec::{Rule, Suite, Workflow};

use self::telling::Lead;
use crate::rehearsal::Rehearsal;

pub const MOST_STEPS: u64 = 1_000_000;
/// Unless the steps are given, a search that has found something ends after this many with nothing new.
const PATIENCE: u64 = 100_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub max_steps: Option<u64>,
    pub seed: u64,
    /// An outside agent or MCP tools may be run.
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
    let rehearsal = Rehearsal::new(subject.files, subject.entry, subject.load_options, suite, "found")?;
    let (mut explored, leads) = match &suite.workflow {
        Some(workflow) if !is_real(suite) => search(subject, workflow, options),
        _ => real::walk(subject, &rehearsal, options)
            .map_err(|reason| vec![suite.span.error(Code::Unavailable, reason)])?,
    };
    explored.pack.clone_from(&suite.name);
    explored.findings = telling::tell(subject, &rehearsal, leads);
    let on_words = suite.blank.invariants.iter().filter(|invariant| matches!(invariant.rule, Rule::UserSaid(_)));
    explored.invariants_not_testable = on_words.map(|invariant| invariant.name.clone()).collect();
    let is_the_packs = |name: &String| suite.blank.invariants.iter().any(|invariant| invariant.name == *name);
    let written = suite.scenarios.iter().flat_map(|scenario| &*scenario.invariants).map(|invariant| &invariant.name);
    let of_scenarios: BTreeSet<&String> = written.filter(|name| !is_the_packs(name)).collect();
    explored.invariants_of_scenarios = of_scenarios.into_iter().cloned().collect();
    Ok(explored)
}

fn search(subject: &Subject<'_>, workflow: &Workflow, options: Options) -> (Explored, Vec<Lead>) {
    let (suite, starts) = (subject.suite, starts(subject.suite));
    let space = Space::new(suite, workflow, starts.iter().map(|start| &start.scenario));
    let (most_steps, mut breadth) = (options.max_steps.unwrap_or(MOST_STEPS), Breadth::new(&space));
    let (mut found, mut last_found_at, mut is_patience_spent) = (0, 0, false);
    while breadth.advance(most_steps, subject.workers) {
        let Outcome { steps, found: faults, .. } = &breadth.outcome;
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
    let (is_done, complete, positions) = (breadth.is_done(), breadth.is_complete(), breadth.positions() as u64);
    let mut outcome = breadth.finish();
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
    if !complete && gaps.is_empty() {
        gaps.push("turns with no call kept changing the store, so they were not followed to their end".to_owned());
    }
    let explored = Explored {
        complete,
        positions,
        steps: outcome.steps,
        gaps,
        values: values(&space),
        sampled_tools: space.sampled_tools().map(str::to_owned).collect(),
        ..unreached(suite, &outcome.reached)
    };
    let lead = |(cause, witness)| Lead::of_witness(cause, &witness, &space, &starts, &*subject.hosts.host());
    (explored, outcome.found.into_iter().map(lead).collect())
}

fn values(space: &Space<'_>) -> BTreeMap<String, BTreeMap<String, Vec<String>>> {
    let of_tool = |calls: &[std::sync::Arc<runthrough_results::ToolCall>]| {
        let mut arguments = BTreeMap::<String, BTreeSet<String>>::new();
        for (name, value) in calls.iter().filter_map(|call| call.arguments.as_object()).flatten() {
            arguments.entry(name.clone()).or_default().insert(clip(&json::compact(value)));
        }
        arguments.into_iter().map(|(name, values)| (name, Vec::from_iter(values))).collect()
    };
    space.first_calls().map(|(tool, calls)| (tool.to_owned(), of_tool(calls))).collect()
}

/// With only the lists of what never worked.
fn unreached(suite: &Suite, reached: &Reached) -> Explored {
    let mut edges_never_taken = Vec::new();
    if let Some(graph) = suite.workflow.as_ref().map(Workflow::graph) {
        let finder = EdgeFinder::new(&graph);
        let taken: BTreeSet<usize> = reached.transitions.iter().flat_map(|step| step.edges(&finder)).collect();
        edges_never_taken
            .extend((0..).zip(&graph.edges).filter(|(index, _)| !taken.contains(index)).map(|(_, edge)| edge.clone()));
    }
    let testable = suite.blank.invariants.iter().filter(|invariant| !matches!(invariant.rule, Rule::UserSaid(_)));
    let untested = testable.filter(|invariant| !reached.tested_invariants.contains(&invariant.name));
    Explored {
        edges_never_taken,
        tools_that_never_worked: suite.tools.keys().filter(|tool| !reached.tools.contains(*tool)).cloned().collect(),
        invariants_never_tested: untested.map(|invariant| invariant.name.clone()).collect(),
        torn_calls: reached.torn_calls.iter().cloned().collect(),
        ..Explored::default()
    }
}
