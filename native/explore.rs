//! Exploring a suite on this machine, for the command and for the harness.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use runthrough_engine::analysis::explore::{self, Options, Subject};
use runthrough_engine::analysis::python::has_python_agent;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::search::Workers;
use runthrough_engine::session::Functions;
use runthrough_results::{Diagnostic, Explored};

use crate::discover::Loaded;
use crate::disk::Disk;
use crate::host::{Machine, SuiteHosts};
use crate::pool;

/// Starting threads takes longer than expanding this many positions.
const FEW: usize = 4;
/// For the direct calls of a Python agent's tools, unless the steps are given. A whole scan then fits in a minute.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Explorer<'a> {
    machine: &'a Machine,
    threads: usize,
    progress: &'a (dyn Fn(u64) + Sync),
    options: Options,
    /// When the search first asked, if it has a limit on its time.
    started: OnceLock<Instant>,
    is_timed: OnceLock<bool>,
}

impl<'a> Explorer<'a> {
    /// For one suite. `progress` is told the steps so far.
    pub fn new(machine: &'a Machine, threads: usize, progress: &'a (dyn Fn(u64) + Sync), options: Options) -> Self {
        Self { machine, threads, progress, options, started: OnceLock::new(), is_timed: OnceLock::new() }
    }

    pub fn explore(&self, loaded: &Loaded, load_options: &LoadOptions) -> Result<Explored, Vec<Diagnostic>> {
        self.with_subject(loaded, load_options, |subject| explore::explore(subject, self.options))
    }

    pub fn with_subject<T: Send>(
        &self,
        loaded: &Loaded,
        load_options: &LoadOptions,
        work: impl for<'s> Fn(&'s Subject<'s>) -> T + Sync,
    ) -> T {
        let (files, hosts) = (Disk::new(&loaded.root, self.threads), SuiteHosts(self.machine, &loaded.root));
        let (suite, entry, outcome) = (&loaded.suite, &loaded.suite.span.file.path, Mutex::new(None));
        self.is_timed.get_or_init(|| self.options.max_steps.is_none() && has_python_agent(suite));
        // Scripts need the stack of a worker.
        pool::for_each(1, 1, &|_| {
            let done = work(&Subject { suite, files: &files, entry, load_options, hosts: &hosts, workers: self });
            *outcome.lock().expect("it is locked once") = Some(done);
        });
        outcome.into_inner().ok().flatten().expect("the job has run")
    }
}

impl Workers for Explorer<'_> {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize, &dyn Functions) + Sync)) {
        if count <= FEW || self.threads == 1 {
            (0..count).for_each(|index| job(index, self.machine));
        } else {
            pool::for_each(count, self.threads, &|index| job(index, self.machine));
        }
    }

    fn progress(&self, steps: u64) {
        (self.progress)(steps);
    }

    fn share_of_time_spent(&self) -> f64 {
        match self.is_timed.get() {
            Some(true) => self.started.get_or_init(Instant::now).elapsed().div_duration_f64(PATIENCE),
            _ => 0.0,
        }
    }
}
