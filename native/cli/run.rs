//! `runthrough run`.

use std::sync::Arc;
use std::time::Instant;

use runthrough_engine::analysis::diff::Missing;
use runthrough_engine::drivers::Options;
use runthrough_engine::report::{self, Explainer};
use runthrough_engine::service::{Concluded, Event, Order, Plan, Record, Recorded};
use runthrough_engine::spec::Dialect;
use runthrough_results::{Run, Summary};
use serde_json::json;

use super::archive::{Archive, Spool};
use super::args::RunArgs;
use super::output::{Format, Reports};
use super::terminal::Terminal;
use super::{CommandResult, Refusal, annotations, arena_flags, arena_index, diff, summary};
use crate::discover::{self, Attempts, Found, Loaded};
use crate::net::Network;

pub fn run(args: &RunArgs, terminal: &Terminal) -> CommandResult {
    let started = Instant::now();
    let attempts =
        args.suites.find().and_then(|found| load(args, &found)).inspect_err(|_| forget_reports(args, &[]))?;
    run_loaded(args, attempts, &args.caps.network(), started, terminal)
}

pub fn load(args: &RunArgs, found: &[Found]) -> Result<Attempts, String> {
    if args.live && args.offline {
        return Err("--live and --offline cannot be used together".to_owned());
    }
    let mut options = args.arena.applied_to(args.suites.load_options(found)?);
    options.updates_snapshots = args.update_snapshots;
    Ok(discover::load_each(found, &options, args.suites.threads()))
}

/// The network has what the command has spent so far.
pub fn run_loaded(
    args: &RunArgs,
    attempts: Attempts,
    network: &Arc<Network>,
    started: Instant,
    terminal: &Terminal,
) -> CommandResult {
    let mut explainer = terminal.explainer();
    let suites = accept(args, attempts, &mut explainer, terminal).inspect_err(|_| forget_reports(args, &[]))?;
    forget_reports(args, &suites);
    let mut plan = Plan::new(&suites, order(args));
    if let Some(objection) = plan.objection() {
        forget_reports(args, &[]);
        return Err(objection.into());
    }
    if let Some(shard) = args.shard {
        let settings = json!([env!("CARGO_PKG_VERSION"), args.suites.clock, args.min_pass_rate, args.arena.settings()]);
        plan.keep_shard(shard, &settings);
    }
    let baseline = args.baseline.as_deref().map(Archive::read).transpose()?;

    let mut progress = terminal.progress(plan.total(), args.ci, plan.waits());
    let (mut spool, mut spooled, mut seconds) = (Spool::new()?, Ok(()), Vec::new());
    let mut saved = Vec::new();
    let mut machine = args.caps.machine(args.offline, &args.suites);
    machine.shared.network = network.clone();
    let Concluded { summary, conclusion } = plan.run(&machine, Run::to_json, |event| {
        progress.show(&event);
        let Event::Played(take, json) = event else { return };
        if args.verbose {
            terminal.line(&report::conversation(&take.run));
        }
        match &take.recorded {
            Some(Recorded::Saved(path)) => saved.push(format!("wrote {path}")),
            _ => saved.extend(take.problem()),
        }
        seconds.push(take.seconds);
        spooled = spooled.clone().and_then(|()| spool.add(&json));
    });
    let archive = spooled.and_then(|()| spool.finish(summary))?;

    saved.iter().for_each(|line| terminal.line(line));
    summary::print(&archive.summary, args.gates.gates(), conclusion, &explainer, terminal);
    let missing = if plan.is_whole() { Missing::Removed } else { Missing::NotRun };
    let diff = baseline.map(|old| diff::against_baseline(old, &archive, missing, terminal)).transpose()?;
    super::output::annotate(&args.output.formats, &archive.summary, &explainer, terminal);
    let reports = reports(args, &suites);
    reports.write(&archive, diff.as_ref(), &explainer, &seconds)?;
    write_arena_index(&suites, &archive.summary, &reports, &args.arena.regions(), started)?;
    terminal.line(&summary::last_lines(&archive.summary, conclusion, Some(started.elapsed()), &reports, terminal));
    // A Python agent's suite holds a process and its folders.
    if !args.watch && suites.iter().all(|loaded| loaded.suite.agent.is_none()) {
        // The process is about to end, and freeing a large suite piece by piece takes longer than running it.
        std::mem::forget((archive, plan));
        std::mem::forget(suites);
    }
    Ok(conclusion)
}

fn accept(
    args: &RunArgs,
    attempts: Attempts,
    explainer: &mut Explainer,
    terminal: &Terminal,
) -> Result<Vec<Loaded>, Refusal> {
    if args.output.formats.contains(&Format::Github) {
        annotations::print_load_errors(&attempts, terminal);
    }
    let suites = discover::all_loaded(attempts, explainer).map_err(Refusal::Diagnostics)?;
    if args.update_snapshots && suites.iter().all(|loaded| loaded.suite.agent.is_none()) {
        return Err("--update-snapshots is for a pack with an `agent`; any other holds its prompts itself"
            .to_owned()
            .into());
    }
    let has_an_arena = suites.iter().any(|loaded| loaded.suite.dialect == Dialect::PromptArena);
    let mut idle = args.arena.idle(has_an_arena);
    idle.extend((!has_an_arena && args.suites.allow.iter().any(|codes| !codes.is_empty())).then_some("--allow"));
    arena_flags::warn_of_idle(&idle, args.gates.deny_warnings, terminal)?;
    Ok(suites)
}

fn order(args: &RunArgs) -> Order {
    Order {
        options: Options {
            live: args.live,
            trials: args.trials,
            min_pass_rate: args.min_pass_rate,
            ..args.filter.options()
        },
        record: Record::Nothing,
        gates: args.gates.gates(),
        forgives_failures: args.gates.exit_zero_on_failure,
    }
}

fn reports(args: &RunArgs, suites: &[Loaded]) -> Reports {
    // A shard is of no use without its results.json.
    let own_formats = suites.iter().flat_map(|loaded| loaded.suite.formats.clone());
    Reports::new(&args.output, &own_formats.chain(args.shard.map(|_| "json".to_owned())).collect::<Vec<_>>())
}

/// An earlier run's green report must not outlive a run that never happened.
fn forget_reports(args: &RunArgs, suites: &[Loaded]) {
    reports(args, suites).remove(args.baseline.as_deref());
}

fn write_arena_index(
    suites: &[Loaded],
    summary: &Summary,
    reports: &Reports,
    regions: &[String],
    started: Instant,
) -> Result<(), String> {
    let arenas: Vec<_> = suites.iter().filter(|loaded| loaded.suite.dialect == Dialect::PromptArena).collect();
    match reports.index_path() {
        Some(path) if !arenas.is_empty() => {
            super::output::replace(&path, arena_index::render(&arenas, summary, regions, started.elapsed()).as_bytes())
        }
        _ => Ok(()),
    }
}
