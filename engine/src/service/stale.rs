//! Which changed files bear on a run that was kept.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_drivers::Job;
use runthrough_spec::{Dialect, Suite, Target};
use runthrough_wire::recording::Recording;

use super::rerun::reads_the_others;

#[derive(Debug, Default)]
pub struct Stale {
    /// By id.
    pub runs: Vec<String>,
    /// The paths that have changed since they were played. There is none for a run that was given up.
    pub causes: BTreeSet<String>,
}

/// The suite as it was at a click.
pub(super) struct Occasion<Basis> {
    pub basis: Arc<Basis>,
    scenario_files: BTreeSet<String>,
    tools: Vec<String>,
}

impl<Basis> Occasion<Basis> {
    pub fn new(basis: Arc<Basis>, suite: &Suite) -> Self {
        let scenario_files = suite.scenarios.iter().map(|scenario| scenario.span.file.path.to_string()).collect();
        Self { basis, scenario_files, tools: suite.tools.keys().cloned().collect() }
    }

    /// All but those that belong to other runs alone.
    pub fn bearing_on<'a>(&self, job: &Job, now: &Suite, changed: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
        // A pack with no `tools` has those for which some scenario has a stand-in. An agent has its own.
        let has_same_tools = now.agent.is_some() || now.tools.keys().eq(&self.tools);
        let stands_alone = now.dialect == Dialect::Native && has_same_tools && !reads_the_others(&job.scenario);
        let is_of_other_scenarios = |path: &str| {
            path == "scenarios" || self.scenario_files.contains(path) && *path != *job.scenario.span.file.path
        };
        let is_of_other_replays = |path: &str| match &job.target {
            Target::Replay(provider, _) => {
                path.starts_with("recordings/") && path != Recording::path(&job.scenario.id, &provider.id)
            }
            _ => path.split('/').next() == Some("recordings"),
        };
        changed.filter(|path| !(stands_alone && is_of_other_scenarios(path) || is_of_other_replays(path))).collect()
    }
}
