//! `runthrough record`.

use std::sync::Arc;

use runthrough_engine::analysis::summary::{Conclusion, assemble, conclude};
use runthrough_engine::drivers::{Job, Options, Texts};
use runthrough_engine::lang::text::count;
use runthrough_engine::spec::{Provider, Scenario, Target};
use runthrough_results::Source;

use super::args::RecordArgs;
use super::terminal::Terminal;
use super::{Outcome, run, summary};
use crate::discover::Loaded;
use crate::host::Machine;
use crate::pool;
use crate::record::Take;

pub fn record(args: &RecordArgs, terminal: &Terminal) -> Outcome {
    if args.offline {
        return Err("recording needs the network, which --offline or RUNTHROUGH_OFFLINE forbids".to_owned().into());
    }
    let mut explainer = terminal.explainer();
    let suites = args.suites.load(&mut explainer)?;
    let options = Options { live: true, ..args.filter.options() };
    run::check_selection(&suites, &options)?;
    let machine = args.caps.machine(false);
    let mut jobs: Vec<_> = suites
        .iter()
        .flat_map(|loaded| recordable(loaded, &options).into_iter().map(move |cell| (loaded, cell)))
        .collect();
    if jobs.is_empty() {
        return Err("there is nothing to record: no selected scenario has a provider and allows the source `replayed`"
            .to_owned()
            .into());
    }

    for id in options.scenarios.iter().filter(|id| !jobs.iter().any(|(_, (scenario, _))| scenario.id == **id)) {
        terminal.note(&format!("`{id}` is left out, as it has no provider or its `sources` lack `replayed`"));
    }
    if args.stale {
        let mut stale =
            pool::map(&jobs, args.suites.threads(), |(loaded, cell)| is_stale(loaded, cell, &machine), |_| {})
                .into_iter();
        jobs.retain(|_| stale.next() == Some(true));
        if jobs.is_empty() {
            terminal.line("No recording is out of date.");
            return Ok(Conclusion::Passed);
        }
    }
    let texts = Texts::default();
    let mut progress = terminal.progress(jobs.len(), args.ci, true);
    let takes = pool::map(
        &jobs,
        args.suites.jobs.map_or(run::THREADS_WHEN_WAITING, usize::from),
        |(loaded, (scenario, provider))| crate::record::record(loaded, scenario, provider, &machine, &texts),
        |Take { run, .. }| progress.finished(run.verdict, &run.pack, &run.title(), run.skip_reason.as_deref()),
    );
    let (runs, files): (Vec<_>, Vec<_>) = takes.into_iter().map(|take| (take.run, take.file)).unzip();
    let (mut written, mut is_any_lost) = (0, false);
    for file in files.into_iter().flatten() {
        match file {
            Ok(path) => {
                terminal.line(&format!("wrote {}", path.strip_prefix(".").unwrap_or(&path).display()));
                written += 1;
            }
            Err(problem) => {
                terminal.error(&problem);
                is_any_lost = true;
            }
        }
    }
    let results = assemble(&[], runs, Vec::new(), texts.into_map()).summary();
    summary::print_warnings(&results, &explainer, terminal);
    summary::print_failures(&results, &explainer, terminal);
    for run in results.runs.iter().filter(|run| run.key.source == Source::Replayed) {
        let cause = "a request may hold a changing value that `recordings.volatile` should list, or a check or a \
                     script may depend on a value that `recordings.redact` hides";
        terminal.note(&format!("`{}` passed live, but its new recording does not replay; {cause}", run.key.scenario));
    }
    let kept = if written < jobs.len() {
        "; only a run that passes is recorded, so the other files are as they were"
    } else {
        ""
    };
    terminal.line(&format!("\n{} written{kept}", count(written, "recording")));
    Ok(match conclude(&results) {
        Conclusion::Passed if is_any_lost => Conclusion::Unfinished,
        conclusion => conclusion,
    })
}

type Cell<'a> = (&'a Arc<Scenario>, &'a Arc<Provider>);

fn recordable<'a>(loaded: &'a Loaded, options: &Options) -> Vec<Cell<'a>> {
    let scenarios = loaded.suite.scenarios.iter().filter(|scenario| options.selects(scenario) && scenario.may_replay);
    let cells = scenarios.flat_map(|scenario| scenario.live_providers.iter().map(move |provider| (scenario, provider)));
    cells.filter(|(_, provider)| options.selects_provider(&provider.id)).collect()
}

fn is_stale(loaded: &Loaded, (scenario, provider): &Cell<'_>, machine: &Machine) -> bool {
    let is_its_replay = |target: &&Target| matches!(target, Target::Replay(..)) && target.provider_id() == provider.id;
    let replay = scenario.targets.iter().find(is_its_replay);
    replay.is_some_and(|target| machine.play(loaded, &Job::new(scenario, target.clone()), &Texts::default()).stale)
}
