//! Plays the runs that one fault touches, and decides whether it was caught.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_drivers::{Hosts, Job, Texts, model_for, play, play_with};
use runthrough_formats::read_assertion;
use runthrough_results::{Event, EventKind, Mutant, MutantStatus, Run, ToolErrorKind, Verdict};
use runthrough_spec::{Scenario, Suite, Target};
use runthrough_wire::recording::Channel;

use super::fault::{Fault, Planted, WorkflowFault};
use super::faulty_model::{Idle, Miscalling, Repeating};
use super::subject::Subject;
use super::suggest::{self, Suggestion};
use super::writes::Miswriting;
use crate::summary::{self, Conclusion};

/// In how many of the runs that missed a fault an assertion is looked for.
const RUNS_SEARCHED: usize = 8;

pub struct Trial<'a> {
    suite: &'a Suite,
    /// The suite with the fault, if that is in its workflow.
    faulty: Option<Suite>,
    subjects: &'a [Subject],
    planted: &'a Planted,
    hosts: &'a dyn Hosts,
}

enum Finding {
    Caught,
    Missed(Box<Run>),
    /// The script stopped lining up, for this reason.
    Inconclusive(String),
}

impl<'a> Trial<'a> {
    pub fn new(suite: &'a Suite, subjects: &'a [Subject], planted: &'a Planted, hosts: &'a dyn Hosts) -> Self {
        Self { suite, faulty: planted.fault.apply(suite), subjects, planted, hosts }
    }

    pub fn conclude(&self) -> Mutant {
        if let Fault::Forbidden(assertion) = &self.planted.fault {
            let subjects = self.planted.affected.iter().map(|index| &self.subjects[*index]);
            let (status, subject, note) = super::forbidden::try_out(self.suite, self.hosts, assertion, subjects);
            return self.mutant(status, subject, note.map(str::to_owned));
        }
        let (mut missed, mut inconclusive) = (Vec::new(), None);
        for subject in self.planted.affected.iter().map(|index| &self.subjects[*index]) {
            match self.judge(subject, &subject.job) {
                Finding::Caught => return self.mutant(MutantStatus::Caught, Some(subject), None),
                Finding::Missed(run) if missed.len() < RUNS_SEARCHED => missed.push((subject, run)),
                Finding::Missed(_) => {}
                Finding::Inconclusive(reason) => drop(inconclusive.get_or_insert((subject, reason))),
            }
        }
        if let Some((subject, found)) =
            missed.iter().find_map(|(subject, run)| Some((subject, self.advise(subject, run)?)))
        {
            let mutant = self.mutant(MutantStatus::Missed, Some(subject), None);
            return Mutant { suggestion: Some(found.text), suggestion_turn: found.turn, ..mutant };
        }
        match (missed.first(), inconclusive) {
            (Some((subject, _)), _) => {
                let note = "no assertion was found that tells the faulty run from the real one; add a scenario in \
                            which the fault matters, or, if there can be none, waive it in a native pack";
                self.mutant(MutantStatus::Missed, Some(subject), Some(note.to_owned()))
            }
            (None, Some((subject, reason))) => {
                let note = format!("the script stopped lining up before any assertion failed: {reason}");
                self.mutant(MutantStatus::Inconclusive, Some(subject), Some(note))
            }
            (None, None) => self.mutant(MutantStatus::NotReached, None, Some(self.how_to_reach().to_owned())),
        }
    }

    fn mutant(&self, status: MutantStatus, subject: Option<&Subject>, note: Option<String>) -> Mutant {
        Mutant {
            pack: self.suite.name.clone(),
            id: self.planted.id.clone(),
            kind: self.planted.fault.kind().to_owned(),
            description: self.planted.description.clone(),
            status,
            at: Some(self.planted.at.location()),
            scenario: subject.map(|subject| subject.run.scenario.clone()),
            suggestion: None,
            suggestion_turn: None,
            note,
        }
    }

    fn how_to_reach(&self) -> &'static str {
        match self.planted.fault {
            Fault::Workflow(_, WorkflowFault::LimitDropped) => {
                "no run meets this limit; add a scenario that goes past it"
            }
            Fault::Workflow(_, WorkflowFault::TerminalDropped) => "no run enters this state; add a scenario that does",
            Fault::Workflow(..) => "no run takes this edge; add a scenario that does, or try `runthrough generate`",
            Fault::InPython { kind: "edge_removed" | "edge_redirected", .. } => {
                "no run takes this handoff; add a scenario that does, or try `runthrough generate`"
            }
            Fault::InPython { kind: "guardrail_removed", .. } => {
                "no run trips this guardrail; add a scenario that does"
            }
            _ => "no run calls this tool; add a scenario that does",
        }
    }

    /// `job` is the subject's own, or that with one more assertion.
    fn judge(&self, subject: &'a Subject, job: &Job) -> Finding {
        let (run, unplayed_turn) = self.play(subject, job);
        if self.planted.fault.is_in_agent() {
            return judge_agent(&subject.run, run, unplayed_turn);
        }
        // A graph's or a session's own state is written after the tool has returned, where the fault cannot reach.
        if self.planted.fault.kind() == "write_dropped"
            && matches!(self.planted.fault, Fault::InPython { .. })
            && run.session.store == subject.run.session.store
            && !run.verdict.is_red()
        {
            return Finding::Inconclusive("its writes could not be undone, or made no difference".to_owned());
        }
        if run.verdict.is_red() && self.fails_its_trials(subject, job, &run) {
            Finding::Caught
        } else {
            Finding::Missed(Box::new(run))
        }
    }

    /// One red trial need not make the suite red, where a pass rate is set.
    fn fails_its_trials(&self, subject: &Subject, job: &Job, red: &Run) -> bool {
        if job.scenario.trials.max(job.scenario.variants()) == 1 {
            return true;
        }
        let others =
            self.subjects.iter().filter(|other| other.run.cell() == red.cell() && other.run.trial != subject.run.trial);
        let runs = others.map(|other| self.play(other, &Job { trial: other.job.trial, ..job.clone() }).0);
        let results = summary::assemble(&[], runs.chain([red.clone()]).collect(), Vec::new(), BTreeMap::new());
        summary::conclude(&results.summary()) != Conclusion::Passed
    }

    /// The faulty run, and the turn of the first reply of its script that was not used.
    fn play(&self, subject: &'a Subject, job: &Job) -> (Run, Option<u32>) {
        let (suite, texts, mut job) = (self.faulty.as_ref().unwrap_or(self.suite), Texts::default(), job.clone());
        if self.planted.fault.is_in_agent()
            && let Target::Replay(_, Ok(recording)) = &mut job.target
        {
            Arc::make_mut(recording)
                .exchanges
                .retain(|exchange| !matches!(exchange.channel, Channel::Agent | Channel::Mcp));
        }
        let (mut repeating, host) = (None, &mut *self.hosts.host());
        let played = match &self.planted.fault {
            Fault::Workflow(..) | Fault::Forbidden(_) | Fault::InPython { .. } => play(suite, &job, &texts, host),
            Fault::Store { by, path, fault } => play(
                suite,
                &job,
                &texts,
                &mut Miswriting { by, path, fault: *fault, ids: &subject.record_ids, inner: host },
            ),
            Fault::Idle => play_with(suite, &job, &texts, host, &mut Idle),
            Fault::Call(site, fault) if matches!(job.target, Target::Steps) => {
                play_with(suite, &job, &texts, host, &mut Miscalling::new(&mut *model_for(&job), site, fault))
            }
            Fault::Call(site, fault) => {
                let model = repeating.insert(Repeating(subject.heard.iter().collect()));
                play_with(suite, &job, &texts, host, &mut Miscalling::new(model, site, fault))
            }
        };
        (played.run, repeating.and_then(|repeating| Some(repeating.0.front()?.turn)))
    }

    /// An assertion that holds in the real run and catches the fault. Both are seen, by playing with it added.
    fn advise(&self, subject: &'a Subject, faulty: &Run) -> Option<Suggestion> {
        let scenario = &subject.job.scenario;
        suggest::candidates(self.suite.dialect, scenario, &subject.run, faulty).into_iter().find(|suggestion| {
            let Some(assertion) = read_assertion(self.suite, &suggestion.text, suggestion.turn.is_none()) else {
                return false;
            };
            let mut stronger = Scenario::clone(scenario);
            match suggestion.turn {
                Some(turn) => stronger.turns[turn as usize - 1].expect.push(assertion),
                None => stronger.closing.push(assertion),
            }
            let stronger = Arc::new(stronger);
            // The scenario may also run on other providers, and must stay green on them all.
            let mut real = self
                .subjects
                .iter()
                .filter(|other| other.run.scenario == scenario.id && other.run.verdict == Verdict::Passed);
            let with_it = |other: &Subject| Job { scenario: stronger.clone(), ..other.job.clone() };
            let passes = |other| {
                play(self.suite, &with_it(other), &Texts::default(), &mut *self.hosts.host()).run.verdict
                    == Verdict::Passed
            };
            matches!(self.judge(subject, &with_it(subject)), Finding::Caught) && real.all(passes)
        })
    }
}

/// A faulty agent's script is only worth following while it fits the conversation.
fn judge_agent(real: &Run, faulty: Run, unplayed_turn: Option<u32>) -> Finding {
    let expected: Vec<_> = real.events.iter().filter_map(rejection).collect();
    for event in &faulty.events {
        let when = event.turn.map(|turn| format!("in turn {turn}, ")).unwrap_or_default();
        match &event.kind {
            // A lint comes at the end, and is no sign that the script stopped fitting.
            EventKind::Problem { detail, .. } if detail.code.is_lint() => {}
            EventKind::Problem { detail, .. } => {
                return Finding::Inconclusive(format!("{when}{}", detail.message.as_deref().unwrap_or_default()));
            }
            EventKind::Assertion(result) if result.verdict.is_red() => {
                if unplayed_turn.is_some_and(|unplayed| event.turn.is_none_or(|turn| unplayed <= turn)) {
                    break;
                }
                return Finding::Caught;
            }
            _ => {
                if let Some((_, name)) = rejection(event).filter(|rejection| !expected.contains(rejection)) {
                    return Finding::Inconclusive(format!("{when}`{name}` was refused"));
                }
            }
        }
    }
    match unplayed_turn {
        Some(turn) => Finding::Inconclusive(format!("turn {turn} ended with part of its script left over")),
        None => Finding::Missed(Box::new(faulty)),
    }
}

/// The turn and the name of an event or a tool that the run's state did not have.
fn rejection(event: &Event) -> Option<(Option<u32>, &str)> {
    match &event.kind {
        EventKind::TransitionRefused { event: name, .. } => Some((event.turn, name.as_deref()?)),
        EventKind::ToolResult { name, error: Some(ToolErrorKind::NotOffered), .. } => Some((event.turn, name)),
        _ => None,
    }
}
