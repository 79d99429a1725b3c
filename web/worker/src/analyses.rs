//! What the page's tabs ask of the analyses. Each error is a message for the user.

use runthrough_engine::analysis::diff::{Missing, compare};
use runthrough_engine::analysis::mutate::{Campaign, tally};
use runthrough_engine::analysis::{explore, generate};
use runthrough_engine::drivers::{Offline, Options};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::formats::write::with_check;
use runthrough_engine::search::Workers;
use runthrough_engine::session::Functions;
use runthrough_engine::{Sources, first_error, run_offline};
use runthrough_messages::{Addition, Generated, Side};
use runthrough_results::{Diff, Explored, InMemory, Mutant, Mutants, Results, Run};

/// Is told how much is done, and of how much.
pub type Progress<'a> = &'a dyn Fn(u32, u32);

pub fn generate(sources: &Sources) -> Result<Generated, String> {
    let planned = sources.entry().and_then(|entry| generate::generate(sources, entry, &LoadOptions::default()));
    let planned = planned.map_err(first_error)?;
    if let Some(obstacle) = planned.obstacle {
        return Err(obstacle.to_owned());
    }
    let notes = planned.uncovered.into_iter().map(|(edge, why)| format!("{} → {}: {why}", edge.from, edge.to));
    Ok(Generated { files: planned.files, notes: notes.collect(), suite: planned.entry })
}

pub fn mutate(sources: &Sources, progress: Progress<'_>) -> Result<Mutants, String> {
    let suite = sources.load_or_say()?;
    let campaign = Campaign::new(&suite, &Offline).map_err(|refused| refused.to_string())?;
    let run = |index: usize| {
        progress(index as u32, campaign.len() as u32);
        campaign.run(index, &Offline)
    };
    Ok(tally((0..campaign.len()).map(run).collect()))
}

/// The scenario's file with the assertion that would catch the mutant.
pub fn add_suggestion(mut sources: Sources, mutant: &Mutant) -> Result<Addition, String> {
    let (id, check) = mutant.scenario.as_ref().zip(mutant.suggestion.as_ref()).ok_or("it has no suggestion")?;
    let suite = sources.load_or_say()?;
    let scenario = suite
        .scenarios
        .iter()
        .find(|scenario| scenario.id == *id)
        .ok_or_else(|| format!("there is no scenario `{id}` now"))?;
    let file = scenario.span.file.path.to_string();
    let text =
        with_check(&file, sources.text(&file).unwrap_or_default(), suite.dialect, mutant.suggestion_turn, check)?;
    sources.write(&file, text.clone());
    let results = run_offline(&sources.load_or_say()?, &Options { scenarios: vec![id.clone()], ..Options::default() });
    Ok(Addition { file, text, faults: results.runs.iter().flat_map(Run::faults).map(|fault| fault.headline).collect() })
}

struct Counting<'a> {
    most_steps: u32,
    progress: Progress<'a>,
}

impl Workers for Counting<'_> {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize, &dyn Functions) + Sync)) {
        (0..count).for_each(|index| job(index, &Offline));
    }

    fn progress(&self, steps: u64) {
        (self.progress)(steps as u32, self.most_steps);
    }
}

pub fn explore(sources: &Sources, max_steps: Option<u32>, progress: Progress<'_>) -> Result<Explored, String> {
    let (suite, entry) = (&sources.load_or_say()?, sources.entry().map_err(first_error)?);
    let workers = &Counting { most_steps: max_steps.unwrap_or(explore::MOST_STEPS as u32), progress };
    let load_options = &LoadOptions::default();
    let subject = explore::Subject { suite, files: sources, entry, load_options, hosts: &Offline, workers };
    explore::explore(&subject, explore::Options { max_steps: max_steps.map(u64::from), ..Default::default() })
        .map_err(first_error)
}

pub fn diff(baseline: Side, current: Side, suite: Option<&str>) -> Result<Diff, String> {
    let results = |side: Side| match side {
        Side::Results(text) => Results::from_json(&text),
        Side::Files(files) => Ok(run_offline(&Sources::new(files, suite).load_or_say()?, &Options::default())),
    };
    let old = results(baseline).map_err(|reason| format!("the baseline does not load ({reason}); pin another"))?;
    compare(&InMemory::new(&old), &InMemory::new(&results(current)?), Missing::Removed)
}
