//! Runs a suite in memory after each edit, and plays again only the scenarios that the edit can have touched.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_analysis::summary::Conclusion;
use runthrough_drivers::{Job, Offline, Texts};
use runthrough_formats::{LoadOptions, ScenarioCache};
use runthrough_results::{Check, Diagnostic, Results, Run, RunKey};
use runthrough_session::run_check;
use runthrough_spec::{Scenario, Suite};

use super::play::Stage;
use super::{Concluded, Inputs, Loaded, Order, Place, Plan, load};
use crate::sources::{Sources, plain};

#[derive(Default)]
pub struct Rerun {
    sources: Option<Sources>,
    scenarios: Arc<ScenarioCache>,
    /// Of all loads since the cache was made, as a load does not read what it finds there.
    inputs: Inputs,
    played: BTreeMap<RunKey, Played>,
    /// The service checks, which no scenario can touch.
    checked: Option<Vec<Check>>,
    /// A pack with no `tools` has those for which some scenario has a stand-in.
    tools: Vec<String>,
}

struct Played {
    scenario: Arc<Scenario>,
    run: Run,
    texts: BTreeMap<String, Arc<str>>,
    round: u32,
}

/// The same as [`crate::run_offline`] would give.
pub struct Round<'a> {
    pub suite: Suite,
    /// With no runs.
    pub results: Results,
    pub conclusion: Conclusion,
    /// Each with the number of the round in which it was played.
    pub runs: Vec<(&'a Run, u32)>,
}

impl Rerun {
    /// Writes each file, or removes it if it has no text.
    pub fn change(&mut self, changes: Vec<(String, Option<String>)>, suite: Option<&str>) -> &Sources {
        let before = self.sources.take().unwrap_or_else(|| Sources::new([], None));
        let (main, written) =
            (before.main.clone(), changes.iter().map(|(path, _)| plain(path)).collect::<BTreeSet<_>>());
        let after = self.sources.insert(before.changed(changes, suite));
        if after.main != main {
            (self.scenarios, self.inputs, self.checked) = Default::default();
        }
        for path in self.inputs.outdated(after, |path| written.contains(&after.resolve(path))) {
            if !self.scenarios.note_change(path) {
                self.checked = None;
            }
        }
        after
    }

    pub fn run(&mut self, round: u32) -> Result<Round<'_>, Vec<Diagnostic>> {
        let sources = self.sources.get_or_insert_with(|| Sources::new([], None));
        let options = LoadOptions { scenario_cache: Some(self.scenarios.clone()), ..LoadOptions::default() };
        let loaded = load(sources, Place { root: (), folder: "", entry: sources.entry()?, only: &[] }, &options);
        self.inputs.add(loaded.as_ref().map_or_else(|unloaded| &unloaded.inputs, |loaded| &loaded.inputs));
        let loaded = [loaded.map_err(|unloaded| unloaded.diagnostics)?];
        let (plan, suite) = (Plan::new(&loaded, Order::default()), &loaded[0].suite);

        let (mut earlier, tools) = (std::mem::take(&mut self.played), Vec::from_iter(suite.tools.keys().cloned()));
        if std::mem::replace(&mut self.tools, tools) != self.tools {
            earlier.clear();
        }
        for (_, job) in &plan.jobs {
            let key = job.key(&suite.name);
            let kept = earlier.remove(&key).filter(|played| still_holds(played, job));
            self.played.insert(key, kept.unwrap_or_else(|| play(&loaded[0], job, round)));
        }

        let summary = plan.fold(|summarizer| {
            let run_checks = || plan.checks.iter().map(|(_, check)| run_check(suite, check, &Offline)).collect();
            self.checked.get_or_insert_with(run_checks).iter().for_each(|check| summarizer.add_check(check.clone()));
            self.played.values().for_each(|played| summarizer.add_run(&played.run));
            self.played.values().flat_map(|played| played.texts.clone()).collect()
        });
        let Concluded { summary, conclusion } = plan.gate(summary);
        let runs = self.played.values().map(|played| (&played.run, played.round)).collect();
        let [Loaded { suite, .. }] = loaded;
        Ok(Round { results: summary.results, conclusion, suite, runs })
    }
}

fn still_holds(played: &Played, job: &Job) -> bool {
    Arc::ptr_eq(&played.scenario, &job.scenario) && !reads_the_others(&job.scenario)
}

/// `can_complete` searches with the values of all the scenarios.
pub(super) fn reads_the_others(scenario: &Scenario) -> bool {
    scenario.assertions().any(|assertion| assertion.kind.name() == "can_complete")
}

fn play(loaded: &Loaded<()>, job: &Job, round: u32) -> Played {
    let texts = Texts::default();
    let run = Stage { platform: &Offline, loaded, texts: &texts }.play(job).run;
    Played { scenario: job.scenario.clone(), run, texts: texts.into_map(), round }
}
