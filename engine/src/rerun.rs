//! Runs a suite in memory after each edit, and plays again only the scenarios that the edit can have touched.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_analysis::summary::Summarizer;
use runthrough_drivers::{Job, Offline, Options, Texts, plan, play_offline};
use runthrough_formats::{LoadOptions, ScenarioCache, load};
use runthrough_lang::files::parent;
use runthrough_results::{Diagnostic, Results, Run, RunKey};
use runthrough_session::run_check;
use runthrough_spec::{Scenario, Suite};

use crate::Sources;

#[derive(Default)]
pub struct Rerun {
    sources: Option<Sources>,
    scenarios: Arc<ScenarioCache>,
    played: BTreeMap<RunKey, Played>,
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
    /// Each with the number of the round in which it was played.
    pub runs: Vec<(&'a Run, u32)>,
}

impl Rerun {
    /// Writes each file, or removes it if it has no text.
    pub fn change(&mut self, changes: Vec<(String, Option<String>)>, suite: Option<&str>) -> &Sources {
        let before = self.sources.take().unwrap_or_else(|| Sources::new([], None));
        let folder = before.main.as_deref().map_or("", parent);
        for (path, _) in &changes {
            let inside = if folder.is_empty() { Some(path.as_str()) } else { path.strip_prefix(&format!("{folder}/")) };
            self.scenarios.note_change(inside.unwrap_or_default());
        }
        let (main, after) = (before.main.clone(), before.changed(changes, suite));
        if after.main != main {
            self.scenarios = Arc::default();
        }
        self.sources.insert(after)
    }

    pub fn run(&mut self, round: u32) -> Result<Round<'_>, Vec<Diagnostic>> {
        let sources = self.sources.get_or_insert_with(|| Sources::new([], None));
        let options = LoadOptions { scenario_cache: Some(self.scenarios.clone()), ..LoadOptions::default() };
        let suite = load(sources, sources.entry()?, &options)?;

        let (mut earlier, tools) = (std::mem::take(&mut self.played), Vec::from_iter(suite.tools.keys().cloned()));
        if std::mem::replace(&mut self.tools, tools) != self.tools {
            earlier.clear();
        }
        for job in plan(&suite, &Options::default()) {
            let key = job.key(&suite.name);
            let kept = earlier.remove(&key).filter(|played| still_holds(played, &job));
            self.played.insert(key, kept.unwrap_or_else(|| play(&suite, &job, round)));
        }

        let packs = [suite.describe()];
        let (mut summarizer, mut texts) = (Summarizer::new(&packs), BTreeMap::new());
        suite.checks.iter().for_each(|check| summarizer.add_check(run_check(&suite, check, &Offline)));
        for played in self.played.values() {
            summarizer.add_run(&played.run);
            texts.extend(played.texts.clone());
        }
        let runs = self.played.values().map(|played| (&played.run, played.round)).collect();
        Ok(Round { results: summarizer.finish(texts).results, suite, runs })
    }
}

fn still_holds(played: &Played, job: &Job) -> bool {
    // This one searches with the values of all the scenarios.
    let reads_the_others = || job.scenario.assertions().any(|assertion| assertion.kind.name() == "can_complete");
    Arc::ptr_eq(&played.scenario, &job.scenario) && !reads_the_others()
}

fn play(suite: &Suite, job: &Job, round: u32) -> Played {
    let texts = Texts::default();
    let run = play_offline(suite, job, &texts).run;
    Played { scenario: job.scenario.clone(), run, texts: texts.into_map(), round }
}
