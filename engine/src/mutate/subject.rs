//! The runs that take part, as they go with no fault planted.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{EventKind, Results, Run, Source, Verdict};

use super::saboteur::{Heard, Saboteur};
use crate::assert::{Assertion, Needs};
use crate::model::{Behavior, Scenario, Target};
use crate::run::{self, Job, Offline, Options, Texts};
use crate::text::count;
use crate::{Suite, outcome};

pub struct Subject {
    /// Without its judge checks.
    pub job: Job,
    pub run: Run,
    /// Each reply of the agent's model, in order.
    pub heard: Vec<Heard>,
}

pub struct Baseline {
    pub subjects: Vec<Subject>,
    pub results: Results,
    pub left_out: Vec<String>,
}

pub fn play_baseline(suite: &Suite) -> Baseline {
    let (texts, mut subjects, mut runs) = (Texts::default(), Vec::new(), Vec::new());
    let mut left_out: BTreeMap<&str, usize> = BTreeMap::new();
    for job in run::plan(suite, &Options::default()) {
        let mut leave_out = |reason| *left_out.entry(reason).or_default() += 1;
        if let Some(reason) = is_outside(suite, &job) {
            leave_out(reason);
            continue;
        }
        let mut listener = Saboteur::listening(suite);
        let run = pollster::block_on(run::play(suite, &job, &texts, &mut Offline(Some(&mut listener)))).run;
        if needed_network(suite, &job, &run) {
            leave_out("an HTTP tool has no recording");
            continue;
        }
        let scenario = without_judges(&job.scenario);
        let is_only_judged = scenario.assertions().next().is_none() && job.scenario.assertions().next().is_some();
        if is_only_judged || run.verdict == Verdict::Skipped {
            leave_out("no check is made but a judge's");
        } else {
            subjects.push(Subject { job: Job { scenario, ..job }, run: run.clone(), heard: listener.heard });
        }
        runs.push(run);
    }
    let checks = suite.checks.iter().map(|check| run::run_check(suite, check, &Offline::default())).collect();
    let describe = |(reason, runs)| format!("{} left out: {reason}", count(runs, "run"));
    Baseline {
        subjects,
        results: outcome::assemble(vec![suite.describe()], runs, checks, texts.into_map()),
        left_out: left_out.into_iter().map(describe).collect(),
    }
}

/// Why a job is not one that the engine plays by itself, from a script or a recording.
fn is_outside(suite: &Suite, job: &Job) -> Option<&'static str> {
    match () {
        () if job.target.is_transcript() => Some("a transcript cannot be played again"),
        () if suite.agent.is_some() => Some("the agent is an outside one"),
        () => (job.source == Source::Live).then_some("the model is live"),
    }
}

fn needed_network(suite: &Suite, job: &Job, run: &Run) -> bool {
    let is_http = |name: &String| {
        let behavior = job.scenario.tools.get(name).or(suite.tools.get(name).map(|tool| &tool.behavior));
        matches!(behavior, Some(Behavior::Http(_)))
    };
    let stopped_at_call = |pair: &[runthrough_results::Event]| matches!((&pair[0].kind, &pair[1].kind), (EventKind::ToolCall { name, .. }, EventKind::Problem { .. }) if is_http(name));
    run.verdict == Verdict::Error
        && !matches!(job.target, Target::Replay(..))
        && run.events.windows(2).any(stopped_at_call)
}

/// A recorded verdict is about the recorded conversation, so it says nothing of a faulty one.
fn without_judges(scenario: &Arc<Scenario>) -> Arc<Scenario> {
    let is_kept = |assertion: &Assertion| assertion.kind.needs != Needs::Judge;
    if scenario.assertions().all(is_kept) {
        return scenario.clone();
    }
    let mut scenario = Scenario::clone(scenario);
    scenario.turns.iter_mut().for_each(|turn| turn.expect.retain(is_kept));
    scenario.closing.retain(is_kept);
    scenario.always = scenario.always.iter().filter(|assertion| is_kept(assertion)).cloned().collect();
    Arc::new(scenario)
}
