//! A suite as tests, one for each service check and scenario: for `cargo test`, pytest and Vitest alike.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use runthrough_analysis::summary::{self, Conclusion};
use runthrough_drivers::{self as drivers, Job, Options};
use runthrough_report::{Explainer, describe_trials, printable};
use runthrough_results::{Check, Gates, Location, Run, RunKey, Source, Summary, Verdict};
use runthrough_spec::Target;

use super::play::dismiss;
use super::{Concluded, Event, Loaded, Order, Plan, Platform, Record};

pub struct Cases<Root> {
    loaded: [Loaded<Root>; 1],
    order: Order,
    cases: Vec<Case>,
    /// By the index of the case. They are kept for what only all runs together can show.
    outcomes: Mutex<BTreeMap<usize, Outcomes>>,
    /// For each case, its ending if it was played before its turn, as a trial of another's task.
    early: Vec<Mutex<Option<Ending>>>,
    /// The cases that name each task in `trial_of`.
    tasks: BTreeMap<RunKey, Vec<usize>>,
}

pub struct Case {
    /// Unique in its suite.
    pub name: String,
    pub at: Location,
    pub tags: Vec<String>,
    work: Work,
}

impl Case {
    fn task(&self) -> Option<RunKey> {
        let Work::Trials(trials) = &self.work else { return None };
        Some(RunKey { scenario: trials[0].scenario.trial_of.clone()?, ..trials[0].key("") })
    }
}

enum Work {
    /// By its index.
    Check(usize),
    Trials(Vec<Job>),
}

#[derive(Default)]
struct Outcomes {
    checks: Vec<Check>,
    runs: Vec<Run>,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    /// With its warnings, and a note of what was skipped in it.
    Passed(Option<String>),
    Failed(String),
    Skipped(String),
}

impl<Root: Sync> Cases<Root> {
    /// The error is a message for the user.
    pub fn new(loaded: Loaded<Root>, order: Order) -> Result<Self, String> {
        if let Some(reason) = loaded.why_empty() {
            return Err(reason);
        }
        let of_checks = loaded.suite.checks.iter().enumerate().map(|(index, check)| Case {
            name: format!("checks::{}", check.name),
            at: check.returns_span.location(),
            tags: Vec::new(),
            work: Work::Check(index),
        });
        let jobs = drivers::plan(&loaded.suite, &order.options);
        let of_scenarios = jobs.chunk_by(|_, next| next.trial > 1).map(|trials| {
            let Job { scenario, target, source, .. } = &trials[0];
            let mut name = scenario.id.clone();
            if !matches!(target, Target::Steps) && (scenario.targets.len() > 1 || order.options.live) {
                name += &format!("::{}::{}", target.provider_id(), source.as_str());
            }
            Case {
                name,
                at: scenario.span.location(),
                tags: scenario.tags.clone(),
                work: Work::Trials(trials.to_vec()),
            }
        });
        let (cases, mut tasks) = (Vec::from_iter(of_checks.chain(of_scenarios)), BTreeMap::<_, Vec<_>>::new());
        for (index, task) in cases.iter().enumerate().filter_map(|(index, case)| Some((index, case.task()?))) {
            tasks.entry(task).or_default().push(index);
        }
        let early = cases.iter().map(|_| Mutex::default()).collect();
        Ok(Self { loaded: [loaded], order, cases, outcomes: Mutex::default(), early, tasks })
    }

    pub fn loaded(&self) -> &Loaded<Root> {
        &self.loaded[0]
    }

    pub fn list(&self) -> &[Case] {
        &self.cases
    }

    fn outcomes(&self) -> MutexGuard<'_, BTreeMap<usize, Outcomes>> {
        self.outcomes.lock().expect("nothing panics while it is held")
    }

    pub fn would_be_skipped(&self, index: usize, platform: &impl Platform<Root = Root>) -> bool {
        let (Loaded { suite, root, .. }, Work::Trials(trials)) = (self.loaded(), &self.cases[index].work) else {
            return false;
        };
        !self.order.gates.deny_skips && drivers::skip_reason(suite, &trials[0], &mut *platform.host(root)).is_some()
    }

    pub fn run(&self, index: usize, platform: &impl Platform<Root = Root>, explainer: &Explainer) -> Ending {
        let mut early = self.early(index);
        let ending = early.take().unwrap_or_else(|| self.play(index, platform, explainer));
        drop(early);
        match (ending, self.cases[index].task()) {
            (Ending::Failed(failure), Some(task)) => self.as_a_trial(failure, &self.tasks[&task], platform, explainer),
            (ending, _) => ending,
        }
    }

    /// It is held while the case is played, so that two threads do not both pay for it.
    fn early(&self, index: usize) -> MutexGuard<'_, Option<Ending>> {
        self.early[index].lock().expect("nothing panics while it is held")
    }

    /// Whether a failed trial counts depends on the others of its task, so those are played now.
    fn as_a_trial(
        &self,
        failure: String,
        trials: &[usize],
        platform: &impl Platform<Root = Root>,
        explainer: &Explainer,
    ) -> Ending {
        for index in trials {
            let mut early = self.early(*index);
            if !self.outcomes().contains_key(index) {
                *early = Some(self.play(*index, platform, explainer));
            }
        }
        let (outcomes, plan) = (self.outcomes(), Plan::of(&self.loaded, self.order.clone(), Vec::new(), Vec::new()));
        let of_trials = Vec::from_iter(trials.iter().map(|index| &outcomes[index]));
        let Concluded { summary, conclusion } = plan.gate(folded(&plan, &of_trials));
        let rates = summary.results.trials.iter().flat_map(describe_trials);
        match conclusion {
            Conclusion::Passed => {
                Ending::Passed(joined(["this trial failed, within its pass rate".to_owned()].into_iter().chain(rates)))
            }
            _ => Ending::Failed(joined([failure].into_iter().chain(rates)).unwrap_or_default()),
        }
    }

    /// Whether some of these suites' tests were run, and each was skipped. As for the command, that is no pass.
    pub fn were_all_skipped<'a>(suites: impl IntoIterator<Item = &'a Self>) -> bool
    where
        Root: 'a,
    {
        let worst = |cases: &Self| {
            let outcomes = cases.outcomes();
            let of_runs = outcomes.values().flat_map(|outcomes| &outcomes.runs).map(|run| run.verdict);
            of_runs.chain(outcomes.values().flat_map(|outcomes| &outcomes.checks).map(|check| check.verdict)).max()
        };
        suites.into_iter().filter_map(worst).max() == Some(Verdict::Skipped)
    }

    fn play(&self, index: usize, platform: &impl Platform<Root = Root>, explainer: &Explainer) -> Ending {
        let (checks, jobs) = match &self.cases[index].work {
            Work::Check(index) => (vec![(0, &self.loaded().suite.checks[*index])], Vec::new()),
            Work::Trials(trials) => (Vec::new(), trials.iter().map(|job| (0, job.clone())).collect::<Vec<_>>()),
        };
        // A scripted run leaves its judge checks to another test of its scenario.
        let is_judged_elsewhere =
            jobs.first().is_some_and(|(_, job)| matches!(job.target, Target::Steps) && job.scenario.targets.len() > 1);
        let skips_count = !is_judged_elsewhere || self.is_skipped_outright(&jobs[0].1, platform);
        let gates = Gates { deny_skips: self.order.gates.deny_skips && skips_count, ..self.order.gates };
        let plan = Plan::of(&self.loaded, Order { gates, ..self.order.clone() }, checks, jobs).with_more_to_come();

        let (mut outcomes, mut problems) = (Outcomes::default(), Vec::new());
        let keep = |event: Event<'_, ()>| match event {
            Event::Checked(check) => outcomes.checks.push(check.clone()),
            Event::Played(take, ()) => {
                problems.extend(take.problem());
                outcomes.runs.push(take.run);
            }
        };
        let concluded = plan.run(platform, |_| (), keep);
        self.outcomes().insert(index, outcomes);
        self.ending(&concluded, skips_count, problems, explainer)
    }

    fn is_skipped_outright(&self, job: &Job, platform: &impl Platform<Root = Root>) -> bool {
        drivers::skip_reason(&self.loaded().suite, job, &mut *platform.host(&self.loaded().root)).is_some()
    }

    fn ending(&self, concluded: &Concluded, skips_count: bool, problems: Vec<String>, explainer: &Explainer) -> Ending {
        let (Concluded { summary, conclusion }, suite) = (concluded, &self.loaded().suite);
        let skip = summary::skips(summary).into_iter().next().filter(|_| skips_count);
        let skip_note =
            skip.as_ref().map(|skip| format!("in {}, {}", printable(&skip.run.key.title()), printable(&skip.reason)));
        // Those of the load are shown once for the suite, unless they are why its tests fail.
        let warnings = summary::warnings(summary).into_iter().map(|(_, warning)| warning);
        let warnings = warnings.filter(|warning| self.order.gates.deny_warnings || !suite.warnings.contains(warning));
        let warnings = warnings.map(|warning| explainer.diagnostic(explainer.folder(&suite.name), warning));
        match (conclusion, &summary.results.missed_gate) {
            (Conclusion::Passed, _) => Ending::Passed(joined(warnings.chain(skip_note))),
            (Conclusion::NothingRan, None) => Ending::Skipped(skip.map(|skip| skip.reason).unwrap_or_default()),
            (_, missed_gate) => {
                let trials = summary.results.trials.iter().flat_map(describe_trials);
                let gate = missed_gate.iter().flat_map(|gate| skip_note.iter().chain([gate]).cloned());
                let parts = warnings.chain(explainer.failures(summary)).chain(trials).chain(problems).chain(gate);
                Ending::Failed(joined(parts).unwrap_or_default())
            }
        }
    }

    /// For when no more of its tests will run in this process. It tells what no single test could: what a reused agent
    /// did between them and, if all have run, what only the whole suite shows.
    pub fn close(&self, platform: &impl Platform<Root = Root>, explainer: &Explainer) -> Ending {
        let outcomes = std::mem::take(&mut *self.outcomes());
        let whole = (outcomes.len() == self.cases.len())
            .then(|| folded(&Plan::new(&self.loaded, self.order.clone()), &Vec::from_iter(outcomes.values())));
        self.closing(whole.as_ref(), dismiss(platform, self.loaded()), explainer)
    }

    /// As [`Self::close`], where the tests are spread over processes. It plays the whole suite again, unless that would
    /// ask a live model a second time.
    pub fn play_all_and_close(&self, platform: &impl Platform<Root = Root>, explainer: &Explainer) -> Ending {
        let options = Options { live: false, ..self.order.options.clone() };
        let plan = Plan::new(&self.loaded, Order { options, record: Record::Nothing, ..self.order.clone() })
            .with_more_to_come();
        let is_live = |job: &Job| job.source == Source::Live && !self.is_skipped_outright(job, platform);
        if !plan.jobs.iter().any(|(_, job)| is_live(job)) {
            let whole = plan.run(platform, |_| (), |_| {}).summary;
            return self.closing(Some(&whole), dismiss(platform, self.loaded()), explainer);
        }
        match self.close(platform, explainer) {
            Ending::Passed(None) => Ending::Skipped(format!(
                "the runs of `{}` were not judged together, as the live ones would have to be played again",
                printable(&self.loaded().suite.name)
            )),
            ending => ending,
        }
    }

    fn closing(&self, whole: Option<&Summary>, late_fault: Option<Check>, explainer: &Explainer) -> Ending {
        let errors = whole.into_iter().flat_map(|whole| whole.results.pack_errors());
        let findings = errors.map(|(pack, error)| explainer.diagnostic(explainer.folder(pack), error));
        joined(findings.chain(late_fault.iter().map(|check| explainer.check(check))))
            .map_or(Ending::Passed(None), Ending::Failed)
    }
}

fn folded<Root: Sync>(plan: &Plan<'_, Root>, outcomes: &[&Outcomes]) -> Summary {
    let mut runs: Vec<&Run> = outcomes.iter().flat_map(|outcomes| &outcomes.runs).collect();
    runs.sort_by_cached_key(|run| run.key());
    plan.fold(|summarizer| {
        outcomes.iter().flat_map(|outcomes| &outcomes.checks).for_each(|check| summarizer.add_check(check.clone()));
        runs.into_iter().for_each(|run| summarizer.add_run(run));
        BTreeMap::new()
    })
}

fn joined(parts: impl Iterator<Item = String>) -> Option<String> {
    parts.reduce(|text, part| text + "\n" + part.as_str())
}
