//! What one invocation is to run, and the running of it.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_analysis::summary::{Conclusion, Extent, Summarizer};
use runthrough_drivers::{self as drivers, Job, Options, Texts};
use runthrough_lang::text::digest;
use runthrough_results::{Check, Gates, Pack, Run, Shard, Source, Summary};
use runthrough_session::run_check;
use runthrough_spec::{ServiceCheck, Target};
use serde_json::{Value, json};

use super::play::{Recorded, Stage, Take, dismiss};
use super::{Loaded, Platform, drift};
use crate::{gates, shard};

/// What the user asks for.
#[derive(Clone, Debug, Default)]
pub struct Order {
    pub options: Options,
    pub record: Record,
    pub gates: Gates,
    /// A run that failed does not fail the whole.
    pub forgives_failures: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Record {
    #[default]
    Nothing,
    /// Where a replay finds its recording missing or out of date.
    Stale,
    /// The first live trial of each scenario that may be replayed.
    Live,
}

/// An outcome, as it comes. A run that the door does not keep is gone.
pub enum Event<'a, Prepared> {
    Checked(&'a Check),
    Played(Box<Take>, Prepared),
}

pub struct Concluded {
    pub summary: Summary,
    pub conclusion: Conclusion,
}

/// The service checks and the jobs, each with the index of its suite.
pub struct Plan<'a, Root> {
    suites: &'a [Loaded<Root>],
    order: Order,
    pub(super) checks: Vec<(usize, &'a ServiceCheck)>,
    /// In the order of their runs' keys, which is that of every report.
    pub(super) jobs: Vec<(usize, Job)>,
    shard: Option<Shard>,
    /// It was made of some jobs, and not of all that the order selects.
    is_handpicked: bool,
    /// Another plan will use the processes that may be reused.
    has_more_to_come: bool,
    /// What an earlier load found by starting the agent, which this one did not: the packs, and checks of no run.
    pub(super) carried: Option<(Vec<Pack>, Vec<Check>)>,
}

impl<'a, Root: Sync> Plan<'a, Root> {
    pub fn new(suites: &'a [Loaded<Root>], order: Order) -> Self {
        let (mut checks, mut jobs) = (Vec::new(), Vec::new());
        for (index, Loaded { suite, .. }) in suites.iter().enumerate() {
            checks.extend(drivers::selected_checks(suite, &order.options).iter().map(|check| (index, check)));
            jobs.extend(drivers::plan(suite, &order.options).into_iter().map(|job| (index, job)));
        }
        for (_, job) in jobs.iter_mut().filter(|_| order.record == Record::Live) {
            let is_live = matches!(&job.target, Target::Provider(provider) if provider.endpoint().is_some());
            job.record = is_live && job.scenario.may_replay && job.trial == 1;
        }
        Self { is_handpicked: false, ..Self::of(suites, order, checks, jobs) }
    }

    /// A plan that only records: each selected scenario that may be replayed, once on each of its providers.
    pub fn of_recordings(suites: &'a [Loaded<Root>], options: Options) -> Self {
        let mut jobs = Vec::new();
        for (index, Loaded { suite, .. }) in suites.iter().enumerate() {
            for scenario in suite.scenarios.iter().filter(|scenario| options.selects(scenario) && scenario.may_replay) {
                let providers =
                    scenario.live_providers.iter().filter(|provider| options.selects_provider(&provider.id));
                let live = providers.map(|provider| Job::new(scenario, Target::Provider(provider.clone())));
                jobs.extend(live.map(|job| (index, Job { record: true, ..job })));
            }
        }
        Self::of(suites, Order { options, ..Order::default() }, Vec::new(), jobs)
    }

    pub(super) fn of(
        suites: &'a [Loaded<Root>],
        order: Order,
        checks: Vec<(usize, &'a ServiceCheck)>,
        mut jobs: Vec<(usize, Job)>,
    ) -> Self {
        jobs.sort_by_cached_key(|(suite, job)| job.key(&suites[*suite].suite.name));
        Self { suites, order, checks, jobs, shard: None, is_handpicked: true, has_more_to_come: false, carried: None }
    }

    pub(super) fn with_more_to_come(self) -> Self {
        Self { has_more_to_come: true, ..self }
    }

    /// Keeps the share of shard `index` of `count`. `settings` is all that the shards must agree on beside their files.
    pub fn keep_shard(&mut self, (index, count): (u32, u32), settings: &Value) {
        let name = |suite: usize| &self.suites[suite].suite.name;
        let job_id = |(suite, job): &(usize, Job)| job.key(name(*suite)).id();
        let check_id = |(suite, check): &(usize, &ServiceCheck)| format!("{}/{}", name(*suite), check.name);
        let mut ids: Vec<_> = self.jobs.iter().map(job_id).chain(self.checks.iter().map(check_id)).collect();
        ids.sort();
        self.jobs.retain(|job| shard::owns(index, count, &job_id(job)));
        self.checks.retain(|check| shard::owns(index, count, &check_id(check)));
        let files = self.suites.iter().map(|loaded| loaded.inputs.digest()).fold(0, u64::wrapping_add);
        let allowed: Vec<_> = self.suites.iter().flat_map(|loaded| &loaded.suite.lints.allowed).collect();
        let suite = digest(&json!([settings, files, ids, allowed]).to_string());
        let (total, is_filtered) = (ids.len() as u32, !self.is_whole());
        self.shard = Some(Shard { index, count, suite, total, is_filtered, gates: self.order.gates });
    }

    /// Keeps the jobs whose scenario is replayed on their provider, from a recording that is missing or out of date.
    pub fn keep_stale(&mut self, platform: &impl Platform<Root = Root>) {
        let (texts, mut stale) = (&Texts::default(), Vec::new());
        let is_stale = |(suite, job): &(usize, Job)| {
            let is_its_replay = |target: &&Target| {
                matches!(target, Target::Replay(..)) && target.provider_id() == job.target.provider_id()
            };
            let stage = Stage { platform, loaded: &self.suites[*suite], texts };
            let replay = job.scenario.targets.iter().find(is_its_replay);
            replay.is_some_and(|target| stage.play(&Job::new(&job.scenario, target.clone())).stale)
        };
        platform.in_order(&self.jobs, false, is_stale, |is_stale| stale.push(is_stale));
        let mut stale = stale.into_iter();
        self.jobs.retain(|_| stale.next() == Some(true));
    }

    /// A message for filters that select nothing.
    pub fn unmatched_filters(&self) -> Option<String> {
        let suites: Vec<_> = self.suites.iter().map(|loaded| &loaded.suite).collect();
        let unmatched = drivers::unmatched_filters(&suites, &self.order.options);
        (!unmatched.is_empty()).then(|| format!("nothing ran: {}", unmatched.join("\n")))
    }

    /// Why running it would not do what was asked for.
    pub fn objection(&self) -> Option<String> {
        let options = &self.order.options;
        let has_no_model = |Loaded { suite, .. }: &Loaded<Root>| {
            let mut selected = suite.scenarios.iter().filter(|scenario| options.selects(scenario));
            suite.judges.is_empty() && selected.all(|scenario| scenario.live_providers.is_empty())
        };
        let no_model = (options.live && self.suites.iter().all(has_no_model))
            .then(|| "--live needs a provider, and no selected scenario has one".to_owned());
        self.unmatched_filters().or_else(|| self.suites.iter().find_map(Loaded::why_empty)).or(no_model)
    }

    /// Runs and service checks together.
    pub fn total(&self) -> usize {
        self.checks.len() + self.jobs.len()
    }

    pub fn plays(&self, scenario: &str) -> bool {
        self.jobs.iter().any(|(_, job)| job.scenario.id == scenario)
    }

    /// Whether it holds every run of its suites, so that what none of them shows is not there.
    pub fn is_whole(&self) -> bool {
        let Options { scenarios, tags, providers, .. } = &self.order.options;
        [scenarios, tags, providers].iter().all(|filter| filter.is_empty())
            && self.shard.is_none()
            && !self.is_handpicked
            && self.suites.iter().all(|loaded| loaded.is_whole)
    }

    /// Whether some run waits on a network or a new process. More threads would only start more of one that is reused,
    /// and a Python agent's runs keep a core busy.
    pub fn waits(&self) -> bool {
        self.jobs.iter().any(|(suite, job)| {
            job.source == Source::Live
                || self.suites[*suite]
                    .suite
                    .agent
                    .as_ref()
                    .is_some_and(|agent| !agent.reuse && agent.python().is_none())
        })
    }

    /// `prepare` makes of a run what the door needs, such as its JSON, while the run is still on its own thread.
    pub fn run<Prepared: Send>(
        &self,
        platform: &impl Platform<Root = Root>,
        prepare: impl Fn(&Run) -> Prepared + Sync,
        tell: impl FnMut(Event<'_, Prepared>) + Send,
    ) -> Concluded {
        let texts = Texts::default();
        let play = |suite: usize, job: &Job| {
            let stage = Stage { platform, loaded: &self.suites[suite], texts: &texts };
            let take = Box::new(stage.take(job, self.order.record == Record::Stale));
            Some((prepare(&take.run), take))
        };
        let mut concluded = self.run_with(platform, play, tell);
        concluded.summary.results.texts = texts.into_map();
        concluded
    }

    /// `play` gives nothing for a job that is given up. The summary lacks the texts that the runs name.
    pub(super) fn run_with<Prepared: Send>(
        &self,
        platform: &impl Platform<Root = Root>,
        play: impl Fn(usize, &Job) -> Option<(Prepared, Box<Take>)> + Sync,
        mut tell: impl FnMut(Event<'_, Prepared>) + Send,
    ) -> Concluded {
        let mut is_any_unsaved = false;
        let summary = self.fold(|summarizer| {
            let check = |(suite, check): &(usize, &ServiceCheck)| {
                let loaded = &self.suites[*suite];
                run_check(&loaded.suite, check, &*platform.host(&loaded.root))
            };
            platform.in_order(&self.checks, false, check, |check| {
                tell(Event::Checked(&check));
                summarizer.add_check(check);
            });
            let mut played: Vec<_> = self.jobs.iter().map(|(suite, _)| *suite).collect();
            played.dedup();
            let drifts = played.into_iter().flat_map(|suite| drift::checks(&self.suites[suite].suite));
            for check in drifts.chain(self.carried.iter().flat_map(|(_, checks)| checks.clone())) {
                tell(Event::Checked(&check));
                summarizer.add_check(check);
            }
            let play = |(suite, job): &(usize, Job)| play(*suite, job);
            platform.in_order(&self.jobs, self.waits(), play, |played| {
                let Some((prepared, take)) = played else { return };
                summarizer.add_run(&take.run);
                is_any_unsaved |= matches!(take.recorded, Some(Recorded::Unsaved(_)));
                tell(Event::Played(take, prepared));
            });
            let done_with = self.suites.iter().filter(|_| !self.has_more_to_come);
            for check in done_with.filter_map(|loaded| dismiss(platform, loaded)) {
                tell(Event::Checked(&check));
                summarizer.add_check(check);
            }
            BTreeMap::new()
        });
        match self.gate(summary) {
            Concluded { summary, conclusion: Conclusion::Passed } if is_any_unsaved => {
                Concluded { summary, conclusion: Conclusion::Unfinished }
            }
            concluded => concluded,
        }
    }

    pub(super) fn packs(&self) -> Vec<Pack> {
        match &self.carried {
            Some((packs, _)) => packs.clone(),
            None => self.suites.iter().map(|loaded| loaded.suite.describe()).collect(),
        }
    }

    /// `feed` adds the checks and the runs, and returns the texts that those name.
    pub(super) fn fold(&self, feed: impl FnOnce(&mut Summarizer<'_>) -> BTreeMap<String, Arc<str>>) -> Summary {
        let packs = self.packs();
        let mut summarizer = Summarizer::new(&packs);
        let texts = feed(&mut summarizer);
        let mut summary = summarizer.finish(texts, if self.is_whole() { Extent::Whole } else { Extent::Part });
        // One test, or a recording, does not answer for the pack.
        summary.results.packs.iter_mut().filter(|_| self.is_handpicked).for_each(|pack| pack.errors.clear());
        if let Some(shard) = &self.shard {
            shard::mark(&mut summary.results, shard.clone());
        }
        summary
    }

    pub(super) fn gate(&self, mut summary: Summary) -> Concluded {
        let conclusion = gates::apply(&mut summary, self.order.gates, !self.order.forgives_failures);
        Concluded { summary, conclusion }
    }
}
