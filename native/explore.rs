//! Exploring a suite on this machine, for the command and for the harness.

use runthrough_engine::analysis::explore::{self, Options, Subject};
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

pub struct Explorer<'a> {
    pub machine: &'a Machine,
    pub threads: usize,
    /// Is told the steps so far.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Explorer<'_> {
    pub fn explore(
        &self,
        loaded: &Loaded,
        load_options: &LoadOptions,
        options: Options,
    ) -> Result<Explored, Vec<Diagnostic>> {
        let (files, hosts) = (Disk::new(&loaded.root, self.threads), SuiteHosts(self.machine, &loaded.root));
        let entry = &loaded.suite.span.file.path;
        // Scripts need the stack of a worker.
        let outcome = std::sync::OnceLock::new();
        pool::for_each(1, 1, &|_| {
            let subject =
                Subject { suite: &loaded.suite, files: &files, entry, load_options, hosts: &hosts, workers: self };
            outcome.get_or_init(|| explore::explore(&subject, options));
        });
        outcome.into_inner().expect("the job has run")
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
}
