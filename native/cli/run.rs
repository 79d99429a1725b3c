//! `runthrough run`.

use std::collections::BTreeMap;
use std::time::Instant;

use runthrough_engine::model::{Format as SuiteFormat, Suite};
use runthrough_engine::outcome;
use runthrough_engine::report::Explainer;
use runthrough_engine::run::{self, Job, Options, Played, Texts};
use runthrough_results::{Results, Source};

use super::args::{RunArgs, SuiteArgs};
use super::output::{Reports, read_results};
use super::terminal::{Progress, Terminal};
use super::{Outcome, Refusal, arena_index, summary};
use crate::discover::Loaded;
use crate::host::Machine;
use crate::pool;

/// Runs that wait on a network or a process leave their core free.
pub const THREADS_WHEN_WAITING: usize = 8;

pub fn run(args: &RunArgs, terminal: &Terminal) -> Outcome {
    let started = Instant::now();
    let mut explainer = terminal.explainer();
    let options =
        Options { live: args.live, trials: args.trials, min_pass_rate: args.min_pass_rate, ..args.filter.options() };
    // An earlier run's green report must not outlive a run that never happened.
    let forget = |reports: &Reports| reports.remove(args.baseline.as_deref());
    let read_baseline = || args.baseline.as_deref().map(read_results).transpose();
    let (suites, baseline) = prepare(args, &options, &mut explainer)
        .and_then(|suites| Ok((suites, read_baseline()?)))
        .inspect_err(|_| forget(&Reports::new(&args.output, &[])))?;
    // A shard is of no use without its results.json.
    let own_formats = suites.iter().flat_map(|loaded| loaded.suite.formats.clone());
    let reports =
        Reports::new(&args.output, &own_formats.chain(args.shard.map(|_| "json".to_owned())).collect::<Vec<_>>());
    forget(&reports);
    let machine = args.caps.machine(args.offline);
    let mut jobs: Vec<_> = suites
        .iter()
        .flat_map(|loaded| run::plan(&loaded.suite, &options).into_iter().map(move |job| (loaded, job)))
        .collect();
    let mut checks: Vec<_> = suites
        .iter()
        .flat_map(|loaded| run::selected_checks(&loaded.suite, &options).iter().map(move |check| (loaded, check)))
        .collect();
    let shard = super::shards::select(args, &suites, &mut jobs, &mut checks);
    let mut progress = terminal.progress(checks.len() + jobs.len(), args.ci, any_waits(&jobs));
    let checks = pool::map(
        &checks,
        args.suites.threads(),
        |(loaded, check)| run::run_check(&loaded.suite, check, &machine.host(loaded)),
        |check| progress.finished(check.verdict, &check.pack, &format!("check: {}", check.name), None),
    );
    let texts = Texts::default();
    let played = play_all(&jobs, &args.suites, &machine, &texts, &mut progress);
    let seconds: BTreeMap<_, _> = played.iter().map(|(played, seconds)| (played.run.id(), *seconds)).collect();
    let runs = played.into_iter().map(|(played, _)| played.run).collect();
    let mut results = outcome::assemble(
        suites.iter().map(|loaded| loaded.suite.describe()).collect(),
        runs,
        checks,
        texts.into_map(),
    );
    if let Some(shard) = shard {
        runthrough_engine::shard::mark(&mut results, shard);
    }
    let conclusion = summary::conclude(&mut results, args.gates.gates(), &explainer, terminal);
    let is_filtered = [&options.scenarios, &options.tags, &options.providers].iter().any(|filter| !filter.is_empty())
        || suites.iter().any(|loaded| !loaded.is_whole);
    let diff = baseline.map(|baseline| super::diff::against_baseline(baseline, &results, is_filtered, terminal));
    reports.write(&results, diff.as_ref(), &explainer, &seconds)?;
    write_arena_index(&suites, &results, &reports, started)?;
    terminal.line(&summary::last_lines(&results, conclusion, Some(started.elapsed()), &reports, terminal));
    if !args.watch {
        // The process is about to end, and freeing a large suite piece by piece takes longer than running it.
        std::mem::forget((results, jobs));
        std::mem::forget(suites);
    }
    Ok(conclusion)
}

fn prepare(args: &RunArgs, options: &Options, explainer: &mut Explainer) -> Result<Vec<Loaded>, Refusal> {
    if args.live && args.offline {
        return Err("--live and --offline cannot be used together".to_owned().into());
    }
    let suites = args.suites.load(explainer)?;
    check_selection(&suites, options)?;
    if let Some(empty) =
        suites.iter().find(|loaded| loaded.suite.scenarios.is_empty() && loaded.suite.checks.is_empty())
    {
        return Err(format!(
            "`{}` has no scenarios, so nothing ran; a pack's are in its scenarios/ folder",
            empty.suite.name
        )
        .into());
    }
    let scenarios =
        || suites.iter().flat_map(|loaded| &loaded.suite.scenarios).filter(|scenario| options.selects(scenario));
    if args.live
        && scenarios().all(|scenario| scenario.live_providers.is_empty())
        && suites.iter().all(|loaded| loaded.suite.judges.is_empty())
    {
        return Err("--live needs a provider, and no selected scenario has one".to_owned().into());
    }
    Ok(suites)
}

pub fn check_selection(suites: &[Loaded], options: &Options) -> Result<(), String> {
    let unmatched =
        run::unmatched_filters(&suites.iter().map(|loaded| &loaded.suite).collect::<Vec<&Suite>>(), options);
    if unmatched.is_empty() { Ok(()) } else { Err(format!("nothing ran: {}", unmatched.join("\n"))) }
}

pub fn any_waits(jobs: &[(&Loaded, Job)]) -> bool {
    jobs.iter().any(|(loaded, job)| job.source == Source::Live || loaded.suite.agent.is_some())
}

/// Each job's outcome, with its time in seconds.
pub fn play_all(
    jobs: &[(&Loaded, Job)],
    args: &SuiteArgs,
    machine: &Machine,
    texts: &Texts,
    progress: &mut Progress<'_>,
) -> Vec<(Played, f64)> {
    let least = if args.jobs.is_none() && any_waits(jobs) { THREADS_WHEN_WAITING } else { 1 };
    let play = |(loaded, job): &(&Loaded, Job)| {
        let started = Instant::now();
        (machine.play(loaded, job, texts), started.elapsed().as_secs_f64())
    };
    pool::map(jobs, args.threads().max(least), play, |(Played { run, .. }, _)| {
        progress.finished(run.verdict, &run.pack, &run.title(), run.skip_reason.as_deref());
    })
}

fn write_arena_index(suites: &[Loaded], results: &Results, reports: &Reports, started: Instant) -> Result<(), String> {
    let arenas: Vec<_> = suites.iter().filter(|loaded| loaded.suite.format == SuiteFormat::PromptArena).collect();
    match reports.index_path().filter(|_| !arenas.is_empty()) {
        Some(path) => {
            super::output::replace(&path, arena_index::render(&arenas, results, started.elapsed()).as_bytes())
        }
        None => Ok(()),
    }
}
