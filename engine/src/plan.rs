//! What one invocation is to run, and the running of it.

use runthrough_analysis::summary::Summarizer;
use runthrough_drivers::{Job, Offline, Options, Texts, plan, play_offline, selected_checks};
use runthrough_lang::text::digest;
use runthrough_results::{Check, Gates, Results, Run, Shard, Source, Summary};
use runthrough_session::run_check;
use runthrough_spec::{ServiceCheck, Suite};
use serde_json::{Value, json};

use crate::shard;

/// The service checks and the jobs, each with the index of its suite.
pub struct Plan<'a> {
    suites: Vec<&'a Suite>,
    checks: Vec<(usize, &'a ServiceCheck)>,
    /// In the order of their runs' keys, which is that of every report.
    jobs: Vec<(usize, Job)>,
    shard: Option<Shard>,
}

/// Where a plan runs. `suite` is an index into the plan's suites.
pub trait Platform: Sync {
    /// What else it makes of a run while it is on its own thread, such as its time.
    type Extra: Send;

    fn check(&self, suite: usize, check: &ServiceCheck) -> Check;

    fn play(&self, suite: usize, job: &Job, texts: &Texts) -> (Run, Self::Extra);

    /// Does the work on any threads, and hands on the outcomes in the order of the items.
    fn in_order<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync, take: impl FnMut(R) + Send) {
        items.iter().map(work).for_each(take);
    }
}

/// Is given each outcome as it comes. A run that it does not keep is gone.
pub trait Reporter<Extra>: Send {
    fn check_finished(&mut self, _check: &Check) {}

    fn run_finished(&mut self, run: Run, extra: Extra);
}

impl<Extra> Reporter<Extra> for Vec<Run> {
    fn run_finished(&mut self, run: Run, _: Extra) {
        self.push(run);
    }
}

impl<'a> Plan<'a> {
    pub fn new(suites: Vec<&'a Suite>, options: &Options) -> Self {
        let (mut checks, mut jobs) = (Vec::new(), Vec::new());
        for (index, suite) in suites.iter().enumerate() {
            checks.extend(selected_checks(suite, options).iter().map(|check| (index, check)));
            jobs.extend(plan(suite, options).into_iter().map(|job| (index, job)));
        }
        Self::of(suites, checks, jobs)
    }

    /// A plan of just these.
    pub fn of(suites: Vec<&'a Suite>, checks: Vec<(usize, &'a ServiceCheck)>, mut jobs: Vec<(usize, Job)>) -> Self {
        jobs.sort_by_cached_key(|(suite, job)| job.key(&suites[*suite].name));
        Self { suites, checks, jobs, shard: None }
    }

    /// Keeps the share of shard `index` of `count`. `inputs` is all else that the shards must agree on.
    pub fn keep_shard(&mut self, (index, count): (u32, u32), inputs: &Value, gates: Gates) {
        let job_id = |(suite, job): &(usize, Job)| job.key(&self.suites[*suite].name).id();
        let check_id = |(suite, check): &(usize, &ServiceCheck)| format!("{}/{}", self.suites[*suite].name, check.name);
        let mut ids: Vec<_> = self.jobs.iter().map(job_id).chain(self.checks.iter().map(check_id)).collect();
        ids.sort();
        self.jobs.retain(|job| shard::owns(index, count, &job_id(job)));
        self.checks.retain(|check| shard::owns(index, count, &check_id(check)));
        let suite = digest(&json!([inputs, ids]).to_string());
        self.shard = Some(Shard { index, count, suite, total: ids.len() as u32, gates });
    }

    /// Runs and service checks together.
    pub fn total(&self) -> usize {
        self.checks.len() + self.jobs.len()
    }

    /// Whether some run waits on a network or a new process. More threads would only start more of one that is reused.
    pub fn waits(&self) -> bool {
        self.jobs.iter().any(|(suite, job)| {
            job.source == Source::Live || self.suites[*suite].agent.as_ref().is_some_and(|agent| !agent.reuse)
        })
    }

    pub fn run<P: Platform>(&self, platform: &P, reporter: &mut impl Reporter<P::Extra>) -> Summary {
        let packs: Vec<_> = self.suites.iter().map(|suite| suite.describe()).collect();
        let (mut summarizer, texts) = (Summarizer::new(&packs), Texts::default());
        let take_check = |check| {
            reporter.check_finished(&check);
            summarizer.add_check(check);
        };
        platform.in_order(&self.checks, |(suite, check)| platform.check(*suite, check), take_check);
        let take_run = |(run, extra)| {
            summarizer.add_run(&run);
            reporter.run_finished(run, extra);
        };
        platform.in_order(&self.jobs, |(suite, job)| platform.play(*suite, job, &texts), take_run);

        let mut summary = summarizer.finish(texts.into_map());
        if let Some(shard) = &self.shard {
            shard::mark(&mut summary.results, shard.clone());
        }
        summary
    }
}

/// One thread, and no network.
struct Alone<'a>(&'a Suite);

impl Platform for Alone<'_> {
    type Extra = ();

    fn check(&self, _: usize, check: &ServiceCheck) -> Check {
        run_check(self.0, check, &Offline)
    }

    fn play(&self, _: usize, job: &Job, texts: &Texts) -> (Run, ()) {
        (play_offline(self.0, job, texts).run, ())
    }
}

/// Runs a suite's service checks and scenarios on this thread, with no network.
pub fn run_offline(suite: &Suite, options: &Options) -> Results {
    let mut runs = Vec::new();
    let summary = Plan::new(vec![suite], options).run(&Alone(suite), &mut runs);
    Results { runs, ..summary.results }
}
