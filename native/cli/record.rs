//! `runthrough record`.

use runthrough_engine::model::Target;
use runthrough_engine::outcome::{self, Conclusion};
use runthrough_engine::replay::Recording;
use runthrough_engine::run::{Job, Options, Texts};
use runthrough_engine::text::count;

use super::args::RecordArgs;
use super::output::replace;
use super::terminal::Terminal;
use super::{Outcome, run, summary};
use crate::discover::Loaded;
use crate::host::Machine;
use crate::pool;

pub fn record(args: &RecordArgs, terminal: &Terminal) -> Outcome {
    let mut explainer = terminal.explainer();
    let suites = args.suites.load(&mut explainer)?;
    let options = Options { live: true, ..args.filter.options() };
    run::check_selection(&suites, &options)?;
    let machine = args.caps.machine(false);
    let mut jobs: Vec<_> = suites
        .iter()
        .flat_map(|loaded| recordable(loaded, &options).into_iter().map(move |job| (loaded, job)))
        .collect();
    if jobs.is_empty() {
        return Err("there is nothing to record: no selected scenario has a provider and allows the source `replayed`"
            .to_owned()
            .into());
    }
    if args.stale {
        let mut stale =
            pool::map(&jobs, args.suites.threads(), |(loaded, job)| is_stale(loaded, job, &machine), |_| {})
                .into_iter();
        jobs.retain(|_| stale.next() == Some(true));
        if jobs.is_empty() {
            terminal.line("No recording is out of date.");
            return Ok(Conclusion::Passed);
        }
    }
    let texts = Texts::default();
    let played =
        run::play_all(&jobs, &args.suites, &machine, &texts, &mut terminal.progress(jobs.len(), args.ci, true));
    let (mut runs, mut written) = (Vec::new(), 0);
    for ((loaded, _), (played, _)) in jobs.iter().zip(played) {
        if let Some(recording) = &played.recording {
            let path = loaded.root.join(Recording::path(&recording.scenario, &recording.provider));
            replace(&path, recording.to_json().as_bytes())?;
            terminal.line(&format!("wrote {}", path.display()));
            written += 1;
        }
        runs.push(played.run);
    }
    let results = outcome::assemble(Vec::new(), runs, Vec::new(), texts.into_map());
    summary::print_failures(&results, &explainer, terminal);
    let kept = if written < jobs.len() {
        "; only a run that passes is recorded, so the other files are as they were"
    } else {
        ""
    };
    terminal.line(&format!("\n{} written{kept}", count(written, "recording")));
    Ok(outcome::conclude(&results))
}

fn recordable(loaded: &Loaded, options: &Options) -> Vec<Job> {
    let scenarios = loaded.suite.scenarios.iter().filter(|scenario| options.selects(scenario) && scenario.may_replay);
    let cells = scenarios.flat_map(|scenario| scenario.live_providers.iter().map(move |provider| (scenario, provider)));
    let selected = cells.filter(|(_, provider)| options.selects_provider(&provider.id));
    selected
        .map(|(scenario, provider)| Job {
            insist: true,
            record: true,
            ..Job::new(scenario, Target::Provider(provider.clone()))
        })
        .collect()
}

fn is_stale(loaded: &Loaded, job: &Job, machine: &Machine) -> bool {
    let is_its_replay =
        |target: &&Target| matches!(target, Target::Replay(..)) && target.provider_id() == job.target.provider_id();
    let replay = job.scenario.targets.iter().find(is_its_replay);
    replay.is_some_and(|target| machine.play(loaded, &Job::new(&job.scenario, target.clone()), &Texts::default()).stale)
}
