//! `runthrough run`.

use std::time::Instant;

use runthrough_engine::analysis::diff::Missing;
use runthrough_engine::drivers::{self, Job, Options, Texts};
use runthrough_engine::report::Explainer;
use runthrough_engine::spec::{Format as SuiteFormat, ServiceCheck, Suite};
use runthrough_engine::{Plan, Platform, Reporter};
use runthrough_results::{Check, Run, Summary};
use serde_json::json;

use super::archive::{Archive, Spool};
use super::args::RunArgs;
use super::output::Reports;
use super::terminal::{Progress, Terminal};
use super::{Outcome, Refusal, arena_flags, arena_index, diff, summary};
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
    let read_baseline = || args.baseline.as_deref().map(Archive::read).transpose();
    let (suites, baseline) = prepare(args, &options, &mut explainer, terminal)
        .and_then(|suites| Ok((suites, read_baseline()?)))
        .inspect_err(|_| forget(&Reports::new(&args.output, &[])))?;
    // A shard is of no use without its results.json.
    let own_formats = suites.iter().flat_map(|loaded| loaded.suite.formats.clone());
    let reports =
        Reports::new(&args.output, &own_formats.chain(args.shard.map(|_| "json".to_owned())).collect::<Vec<_>>());
    forget(&reports);
    let plan = plan(args, &suites, &options);
    let least_threads = if args.suites.jobs.is_none() && plan.waits() { THREADS_WHEN_WAITING } else { 1 };
    let workers = Workers {
        machine: args.caps.machine(args.offline),
        suites: &suites,
        threads: args.suites.threads().max(least_threads),
    };
    let progress = terminal.progress(plan.total(), args.ci, plan.waits());
    let mut collector = Collector {
        progress,
        verbose: args.verbose.then_some(terminal),
        spool: Ok(Spool::new()?),
        seconds: Vec::new(),
    };
    let summary = plan.run(&workers, &mut collector);
    let mut archive = collector.spool?.finish(summary)?;

    let conclusion = summary::conclude(
        &mut archive.summary,
        args.gates.gates(),
        !args.gates.exit_zero_on_failure,
        &explainer,
        terminal,
    );
    let is_partial = [&options.scenarios, &options.tags, &options.providers].iter().any(|filter| !filter.is_empty())
        || args.shard.is_some()
        || suites.iter().any(|loaded| !loaded.is_whole);
    let missing = if is_partial { Missing::NotRun } else { Missing::Removed };
    let diff = baseline.map(|old| diff::against_baseline(old, &archive, missing, terminal)).transpose()?;
    super::output::annotate(&args.output.formats, &archive.summary, &explainer, terminal);
    reports.write(&archive, diff.as_ref(), &explainer, &collector.seconds)?;
    write_arena_index(&suites, &archive.summary, &reports, &args.arena.regions(), started)?;
    terminal.line(&summary::last_lines(&archive.summary, conclusion, Some(started.elapsed()), &reports, terminal));
    if !args.watch {
        // The process is about to end, and freeing a large suite piece by piece takes longer than running it.
        std::mem::forget((archive, plan));
        std::mem::forget(suites);
    }
    Ok(conclusion)
}

fn prepare(
    args: &RunArgs,
    options: &Options,
    explainer: &mut Explainer,
    terminal: &Terminal,
) -> Result<Vec<Loaded>, Refusal> {
    if args.live && args.offline {
        return Err("--live and --offline cannot be used together".to_owned().into());
    }
    let found = args.suites.find()?;
    let load_options = args.arena.applied_to(args.suites.load_options(&found)?);
    let suites = args.suites.load_found(&found, &load_options, explainer).inspect_err(|_| {
        if args.output.formats.contains(&super::output::Format::Github) {
            super::annotations::print_load_errors(&found, &load_options, terminal);
        }
    })?;
    let has_an_arena = suites.iter().any(|loaded| loaded.suite.format == SuiteFormat::PromptArena);
    arena_flags::warn_of_idle(&args.arena.idle(has_an_arena), args.gates.deny_warnings, terminal)?;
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
        drivers::unmatched_filters(&suites.iter().map(|loaded| &loaded.suite).collect::<Vec<&Suite>>(), options);
    if unmatched.is_empty() { Ok(()) } else { Err(format!("nothing ran: {}", unmatched.join("\n"))) }
}

fn plan<'a>(args: &RunArgs, suites: &'a [Loaded], options: &Options) -> Plan<'a> {
    let mut plan = Plan::new(suites.iter().map(|loaded| &loaded.suite).collect(), options);
    if let Some(shard) = args.shard {
        let files = suites.iter().fold(0_u64, |sum, loaded| sum.wrapping_add(loaded.digest));
        let inputs =
            json!([env!("CARGO_PKG_VERSION"), files, args.suites.clock, args.min_pass_rate, args.arena.settings()]);
        plan.keep_shard(shard, &inputs, args.gates.gates());
    }
    plan
}

struct Workers<'a> {
    machine: Machine,
    suites: &'a [Loaded],
    threads: usize,
}

/// What a worker makes of a run, so that the reporter has little to do.
struct Prepared {
    json: Vec<u8>,
    seconds: f64,
}

impl Platform for Workers<'_> {
    type Extra = Prepared;

    fn check(&self, suite: usize, check: &ServiceCheck) -> Check {
        self.machine.check(&self.suites[suite], check)
    }

    fn play(&self, suite: usize, job: &Job, texts: &Texts) -> (Run, Prepared) {
        let started = Instant::now();
        let run = self.machine.play(&self.suites[suite], job, texts).run;
        let prepared = Prepared { seconds: started.elapsed().as_secs_f64(), json: run.to_json() };
        (run, prepared)
    }

    fn in_order<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync, take: impl FnMut(R) + Send) {
        pool::in_order(items, self.threads, work, take);
    }
}

/// Shows each outcome, and puts each run away.
struct Collector<'a> {
    progress: Progress<'a>,
    /// Where each conversation is printed, if it is.
    verbose: Option<&'a Terminal>,
    spool: Result<Spool, String>,
    seconds: Vec<f64>,
}

impl Reporter<Prepared> for Collector<'_> {
    fn check_finished(&mut self, check: &Check) {
        self.progress.finished(check.verdict, &check.pack, &format!("check: {}", check.name), None);
    }

    fn run_finished(&mut self, run: Run, prepared: Prepared) {
        self.progress.finished(run.verdict, &run.pack, &run.title(), run.skip_reason.as_deref());
        self.verbose.inspect(|terminal| terminal.line(&runthrough_engine::report::conversation(&run)));
        self.seconds.push(prepared.seconds);
        if let Ok(Err(problem)) = self.spool.as_mut().map(|spool| spool.add(&prepared.json)) {
            self.spool = Err(problem);
        }
    }
}

fn write_arena_index(
    suites: &[Loaded],
    summary: &Summary,
    reports: &Reports,
    regions: &[String],
    started: Instant,
) -> Result<(), String> {
    let arenas: Vec<_> = suites.iter().filter(|loaded| loaded.suite.format == SuiteFormat::PromptArena).collect();
    match reports.index_path() {
        Some(path) if !arenas.is_empty() => {
            super::output::replace(&path, arena_index::render(&arenas, summary, regions, started.elapsed()).as_bytes())
        }
        _ => Ok(()),
    }
}
