//! `runthrough record`.

use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::drivers::Options;
use runthrough_engine::lang::text::count;
use runthrough_engine::service::{Concluded, Event, Plan, Recorded};

use super::args::RecordArgs;
use super::terminal::Terminal;
use super::{CommandResult, summary};

pub fn record(args: &RecordArgs, terminal: &Terminal) -> CommandResult {
    if args.offline {
        return Err("recording needs the network, which --offline or RUNTHROUGH_OFFLINE forbids".to_owned().into());
    }
    let mut explainer = terminal.explainer();
    let (suites, machine) = (args.suites.load(&mut explainer)?, args.caps.machine(false, &args.suites));
    let options = Options { live: true, ..args.filter.options() };
    let mut plan = Plan::of_recordings(&suites, options.clone());
    let nothing = "there is nothing to record: no selected scenario has a provider and allows the source `replayed`";
    if let Some(objection) = plan.unmatched_filters().or_else(|| (plan.total() == 0).then(|| nothing.to_owned())) {
        return Err(objection.into());
    }
    for id in options.scenarios.iter().filter(|id| !plan.plays(id)) {
        terminal.note(&format!("`{id}` is left out, as it has no provider or its `sources` lack `replayed`"));
    }
    if args.stale {
        plan.keep_stale(&machine);
        if plan.total() == 0 {
            terminal.line("No recording is out of date.");
            return Ok(Conclusion::Passed);
        }
    }

    let (mut progress, mut written, mut problems) =
        (terminal.progress(plan.total(), args.ci, true), Vec::new(), Vec::new());
    let show = |event: Event<'_, ()>| {
        progress.show(&event);
        let Event::Played(take, ()) = event else { return };
        problems.extend(take.problem());
        if let Some(Recorded::Saved(path)) = take.recorded {
            written.push(path);
        }
    };
    let Concluded { summary, conclusion } = plan.run(&machine, |_| (), show);
    written.iter().for_each(|path| terminal.line(&format!("wrote {path}")));
    summary::print_warnings(&summary, &explainer, terminal);
    summary::print_failures(&summary, &explainer, terminal);
    problems.iter().for_each(|problem| terminal.error(problem));
    let kept = match written.len() < plan.total() {
        true => "; only a run that passes is recorded, so the other files are as they were",
        false => "",
    };
    terminal.line(&format!("\n{} written{kept}", count(written.len(), "recording")));
    Ok(conclusion)
}
