//! One test for each service check and scenario, and what it comes to: for `cargo test`, pytest and Vitest alike.

use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::clock;
use std::path::PathBuf;
use std::sync::Arc;

use runthrough_engine::analysis::summary::{self, Conclusion};
use runthrough_engine::drivers::{self, Job, Options, Texts};
use runthrough_engine::report::{Explainer, describe_trials, printable};
use runthrough_engine::spec::{ServiceCheck, Target};
use runthrough_engine::{Plan, Platform, Reporter};
use runthrough_results::{Check, Code, Run, Summary};

use crate::discover::{self, Loaded};
use crate::host::Machine;
use crate::pool;

pub struct Settings {
    pub machine: Machine,
    pub explainer: Explainer,
    pub deny_skips: bool,
    pub deny_warnings: bool,
    pub live: bool,
    pub record: bool,
}

impl Settings {
    /// `is_given` says whether the command line has a switch; each can also be a variable.
    pub fn new(machine: Machine, mut is_given: impl FnMut(&str) -> bool) -> Self {
        let is_set = |name: &str| {
            let variable = std::env::var(format!("RUNTHROUGH_{}", name.to_uppercase().replace('-', "_")));
            variable.is_ok_and(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false" | "no" | "off"))
        };
        let switches = ["deny-skips", "deny-warnings", "offline", "live", "record"];
        let [deny_skips, deny_warnings, offline, live, record] = switches.map(|name| is_given(name) || is_set(name));
        // The command lacks the registered functions, so it would record another conversation.
        let record_command = (!machine.functions.is_empty()).then_some("RUNTHROUGH_RECORD=1 cargo test");
        let explainer = Explainer { record_command, ..Explainer::default() };
        Self {
            machine: Machine { offline: offline || machine.offline, ..machine },
            explainer,
            deny_skips,
            deny_warnings,
            live,
            record,
        }
    }

    pub fn load_options(&self) -> Result<LoadOptions, String> {
        let clock =
            std::env::var("RUNTHROUGH_CLOCK").ok().filter(|time| !time.is_empty()).map(|time| clock::parse_time(&time));
        let functions = self.machine.functions.keys().cloned().collect();
        Ok(LoadOptions { clock: clock.transpose()?, functions, ..LoadOptions::default() })
    }

    pub fn load(&mut self, paths: &[PathBuf]) -> Result<Vec<Arc<Loaded>>, String> {
        let suites =
            discover::load_all(&discover::find(paths)?, &self.load_options()?, pool::cores(), &mut self.explainer)?;
        match suites.iter().find(|loaded| loaded.suite.scenarios.is_empty() && loaded.suite.checks.is_empty()) {
            Some(empty) => Err(format!("`{}` has no scenario and no service check", empty.suite.name)),
            None => Ok(suites.into_iter().map(Arc::new).collect()),
        }
    }
}

pub struct Case {
    /// Unique in its suite.
    pub name: String,
    loaded: Arc<Loaded>,
    settings: Arc<Settings>,
    work: Work,
}

enum Work {
    /// By its index.
    Check(usize),
    Trials(Vec<Job>),
}

pub enum Ending {
    /// With a note of what was skipped in it.
    Passed(Option<String>),
    Failed(String),
    Skipped(String),
}

pub fn cases_of(loaded: &Arc<Loaded>, settings: &Arc<Settings>) -> Vec<Case> {
    let case = |name, work| Case { name, loaded: loaded.clone(), settings: settings.clone(), work };
    let checks = loaded.suite.checks.iter().enumerate();
    let mut cases: Vec<Case> =
        checks.map(|(index, check)| case(format!("checks::{}", check.name), Work::Check(index))).collect();
    let jobs = drivers::plan(&loaded.suite, &Options { live: settings.live, ..Options::default() });
    for trials in jobs.chunk_by(|_, next| next.trial > 1) {
        let first = &trials[0];
        let mut name = first.scenario.id.clone();
        if !matches!(first.target, Target::Steps) && (first.scenario.targets.len() > 1 || settings.live) {
            name += &format!("::{}::{}", first.target.provider_id(), first.source.as_str());
        }
        cases.push(case(name, Work::Trials(trials.to_vec())));
    }
    cases
}

/// Why a new recording could not be saved.
pub struct Unsaved(Option<String>);

impl Platform for Case {
    type Extra = Unsaved;

    fn check(&self, _: usize, check: &ServiceCheck) -> Check {
        self.settings.machine.check(&self.loaded, check)
    }

    fn play(&self, _: usize, job: &Job, texts: &Texts) -> (Run, Unsaved) {
        let machine = &self.settings.machine;
        let played = machine.play(&self.loaded, job, texts);
        match &job.target {
            Target::Replay(provider, _) if played.stale && self.settings.record => {
                let take = crate::record::record(&self.loaded, &job.scenario, provider, machine, texts);
                (take.run, Unsaved(take.file.and_then(Result::err)))
            }
            _ => (played.run, Unsaved(None)),
        }
    }

    fn in_order<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync, take: impl FnMut(R) + Send) {
        pool::in_order(items, pool::cores(), work, take);
    }
}

impl Reporter<Unsaved> for Unsaved {
    fn run_finished(&mut self, _: Run, unsaved: Unsaved) {
        self.0 = self.0.take().or(unsaved.0);
    }
}

impl Case {
    /// Where it is written, and its tags.
    #[cfg(feature = "cli")]
    pub fn origin(&self) -> (runthrough_results::Location, &[String]) {
        match &self.work {
            Work::Check(index) => (self.loaded.suite.checks[*index].returns_span.location(), &[]),
            Work::Trials(trials) => (trials[0].scenario.span.location(), &trials[0].scenario.tags),
        }
    }

    pub fn would_be_skipped(&self) -> bool {
        let Work::Trials(trials) = &self.work else { return false };
        !self.settings.deny_skips
            && drivers::skip_reason(&self.loaded.suite, &trials[0], &self.settings.machine.host(&self.loaded)).is_some()
    }

    pub fn run(&self) -> Ending {
        match &self.work {
            Work::Check(index) => self.run_check(*index),
            Work::Trials(trials) => self.run_trials(trials.clone()),
        }
    }

    fn run_check(&self, index: usize) -> Ending {
        let suite = &self.loaded.suite;
        let plan = Plan::of(vec![suite], vec![(0, &suite.checks[index])], Vec::new());
        self.judge(&plan.run(self, &mut Unsaved(None)), false)
    }

    fn run_trials(&self, trials: Vec<Job>) -> Ending {
        let is_judged_elsewhere = matches!(trials[0].target, Target::Steps) && trials[0].scenario.targets.len() > 1;
        let plan = Plan::of(vec![&self.loaded.suite], Vec::new(), trials.into_iter().map(|job| (0, job)).collect());
        let mut unsaved = Unsaved(None);
        let mut summary = plan.run(self, &mut unsaved);
        if let Unsaved(Some(problem)) = unsaved {
            return Ending::Failed(problem);
        }
        // The key may exist in another test's scenario.
        summary.results.packs[0].warnings.retain(|warning| warning.code != Code::KeyNeverPresent);
        self.judge(&summary, is_judged_elsewhere)
    }

    /// `is_judged_elsewhere` is for a scripted run whose judge checks are left to another test of its scenario.
    fn judge(&self, summary: &Summary, is_judged_elsewhere: bool) -> Ending {
        let Settings { explainer, deny_skips, deny_warnings, .. } = &*self.settings;
        let warnings = summary::warnings(summary);
        if *deny_warnings && !warnings.is_empty() {
            let blocks = warnings.iter().map(|(pack, warning)| explainer.diagnostic(explainer.folder(pack), warning));
            return Ending::Failed(blocks.collect());
        }
        let conclusion = summary::conclude(summary);
        let skips_count = !is_judged_elsewhere || conclusion == Conclusion::NothingRan;
        let skip = if skips_count { summary::skips(summary).into_iter().next() } else { None };
        match (conclusion, skip) {
            (Conclusion::Failed | Conclusion::Unfinished, _) => {
                let trials = summary.results.trials.iter().flat_map(describe_trials);
                Ending::Failed(explainer.failures(summary).chain(trials).collect::<Vec<_>>().join("\n"))
            }
            (_, Some(skip)) if *deny_skips => {
                Ending::Failed(format!("skipped, which --deny-skips forbids: {}", skip.reason))
            }
            (Conclusion::NothingRan, skip) => Ending::Skipped(skip.map(|skip| skip.reason).unwrap_or_default()),
            (Conclusion::Passed, skip) => Ending::Passed(
                skip.map(|skip| format!("in {}, {}", printable(&skip.run.key.title()), printable(&skip.reason))),
            ),
        }
    }
}
