//! The runs that take part, as they go with no fault planted.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_drivers::{Hosts, Job, Offline, Options, Texts, model_for, plan, play_with};
use runthrough_lang::text::count;
use runthrough_results::{Code, Results, Run, Source, Verdict};
use runthrough_session::run_check;
use runthrough_spec::assert::{Assertion, Needs};
use runthrough_spec::{Scenario, Suite, Target};

use super::faulty_model::{Listening, LoggedReply};
use super::writes::RecordIds;
use crate::summary;

pub struct Subject {
    /// Without its judge checks.
    pub job: Job,
    pub run: Run,
    /// Each reply of the agent's model, in order.
    pub heard: Vec<LoggedReply>,
    pub record_ids: RecordIds,
}

pub struct Baseline {
    pub subjects: Vec<Subject>,
    pub results: Results,
    pub left_out: Vec<String>,
}

pub fn play_baseline(suite: &Suite, hosts: &dyn Hosts) -> Baseline {
    let (texts, mut subjects, mut runs) = (Texts::default(), Vec::new(), Vec::new());
    let mut left_out: BTreeMap<&str, usize> = BTreeMap::new();
    for job in plan(suite, &Options::default()) {
        let mut leave_out = |reason| *left_out.entry(reason).or_default() += 1;
        if let Some(reason) = why_left_out(suite, &job, hosts) {
            leave_out(reason);
            continue;
        }
        let (run, heard) = listen(suite, &job, &texts, hosts);
        if run.faults().iter().any(|fault| matches!(fault.detail.code, Code::ToolUnreachable | Code::Unavailable)) {
            leave_out("a tool or a check needs the network, and has no recording");
            continue;
        }
        let scenario = without_judges(suite, &job.scenario);
        let is_only_judged = scenario.assertions().next().is_none() && job.scenario.assertions().next().is_some();
        if is_only_judged || run.verdict == Verdict::Skipped {
            leave_out("no check is made but a judge's");
        } else {
            subjects.push(Subject {
                job: Job { scenario, ..job },
                record_ids: RecordIds::of(&run),
                run: run.clone(),
                heard,
            });
        }
        runs.push(run);
    }
    let checks = suite.checks.iter().map(|check| run_check(suite, check, &Offline)).collect();
    let describe = |(reason, runs)| format!("{} left out: {reason}", count(runs, "run"));
    Baseline {
        subjects,
        results: summary::assemble(&[suite.describe()], runs, checks, texts.into_map()),
        left_out: left_out.into_iter().map(describe).collect(),
    }
}

/// Why a job is not one that the engine plays by itself, from a script or a recording.
fn why_left_out(suite: &Suite, job: &Job, hosts: &dyn Hosts) -> Option<&'static str> {
    if job.target.is_transcript() {
        Some("a transcript cannot be played again")
    } else if suite.agent.as_ref().is_some_and(|agent| agent.python().is_none_or(|own| own.imported.is_none())) {
        Some("the agent is an outside one")
    } else if suite.agent.is_some() && matches!(job.target, Target::OwnModel) {
        Some("the agent uses its own model")
    } else if job.source == Source::Live {
        Some("the model is live")
    } else if suite.compositions().next().is_some() {
        Some("no fault can be planted in a composition")
    } else if suite.mcp.iter().any(|server| hosts.host().servers().why_unusable(server).is_some()) {
        Some("an MCP server cannot be started here")
    } else {
        None
    }
}

fn listen(suite: &Suite, job: &Job, texts: &Texts, hosts: &dyn Hosts) -> (Run, Vec<LoggedReply>) {
    let mut model = model_for(job);
    let mut listening = Listening { inner: &mut *model, replies: Vec::new() };
    (play_with(suite, job, texts, &mut *hosts.host(), &mut listening).run, listening.replies)
}

/// A recorded verdict is about the recorded conversation, so it says nothing of a faulty one.
fn without_judges(suite: &Suite, scenario: &Arc<Scenario>) -> Arc<Scenario> {
    let is_kept = |assertion: &Assertion| {
        assertion.kind.needs != Needs::Judge || assertion.is_negative && suite.judges.is_empty()
    };
    if scenario.assertions().all(is_kept) {
        return scenario.clone();
    }
    let mut scenario = Scenario::clone(scenario);
    scenario.turns.iter_mut().for_each(|turn| turn.expect.retain(is_kept));
    scenario.closing.retain(is_kept);
    scenario.always = scenario.always.iter().filter(|assertion| is_kept(assertion)).cloned().collect();
    Arc::new(scenario)
}
