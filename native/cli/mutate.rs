//! `runthrough mutate`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use runthrough_engine::analysis::mutate::{Campaign, Refused, tally};
use runthrough_engine::analysis::summary::{Conclusion, assemble};
use runthrough_engine::lang::text::count;
use runthrough_engine::report::{
    Explainer, Style, percentage, printable, {self},
};
use runthrough_results::{InMemory, MutantStatus, Mutants, Results};
use runthrough_views::{Extras, write_report};

use super::args::{SuiteArgs, percent};
use super::command_reports::{CommandFormat, CommandReports};
use super::terminal::Terminal;
use super::{CommandResult, Refusal, summary};
use crate::discover::Loaded;
use crate::host::{Machine, SuiteHosts};
use crate::pool;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough mutate packs/support
  runthrough mutate --min-score 95 --formats json,html

The score is caught / (caught + missed + not reached). Judges, live runs and outside agents other than a `python` one take no part.")]
pub struct MutateArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// Fail if any suite's score is lower
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// Also list the inconclusive faults
    #[arg(long)]
    show_inconclusive: bool,
    /// Run a Python agent in no sandbox
    #[arg(long)]
    real: bool,
    /// Show no live progress
    #[arg(long)]
    ci: bool,
    /// The reports to write: mutants.json, mutants.md, mutants.html
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',', default_value = "json")]
    formats: Vec<CommandFormat>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

pub fn mutate(args: &MutateArgs, terminal: &Terminal) -> CommandResult {
    let (started, mut explainer) = (Instant::now(), terminal.explainer());
    let reports = CommandReports::new(&args.out, "mutants", &args.formats);
    reports.remove(&[]);
    let found = args.suites.find()?;
    let options = args.suites.load_options(&found)?;
    let loaded = super::explore::load_for_search(&found, &options, args.real, args.suites.threads(), &mut explainer)?;
    let suites: Vec<_> = loaded.into_iter().map(|(loaded, _)| loaded).collect();
    // Real tools may run, but nothing is sent beyond this machine.
    let machine = Machine { offline: true, ..Machine::default() };
    let campaigns = prepare(&suites, &machine, args.suites.threads(), &explainer, terminal)?;
    let faults: Vec<_> = campaigns
        .iter()
        .flat_map(|(loaded, campaign)| (0..campaign.len()).map(move |index| (*loaded, campaign, index)))
        .collect();
    let mut done = 0;
    let mutants = tally(pool::map(
        &faults,
        args.suites.threads(),
        |(loaded, campaign, index)| campaign.run(*index, &SuiteHosts(&machine, &loaded.root)),
        |_| {
            done += 1;
            terminal.status((!args.ci && done < faults.len()).then(|| format!("[{done}/{}] mutants", faults.len())));
        },
    ));
    if mutants.score.is_none() {
        return Err("no fault could be planted and judged, so there is no score".to_owned().into());
    }
    let of_pack = |name: &str| tally(mutants.mutants.iter().filter(|mutant| mutant.pack == name).cloned().collect());
    let scores: Vec<_> =
        campaigns.iter().map(|(loaded, _)| (&*loaded.suite.name, of_pack(&loaded.suite.name))).collect();
    let mut text = report::mutants_text(&mutants, args.show_inconclusive, &explainer)
        + notes(&campaigns, &mutants, terminal).as_str();
    if scores.len() > 1 {
        text.extend(scores.iter().map(|(name, own)| format!("{}: {}\n", printable(name), report::mutants_line(own))));
    }
    let style = if mutants.missed + mutants.not_reached == 0 { Style::Good } else { Style::Doubtful };
    let took = format!("{}, {:.2} s", count(faults.len(), "mutant"), started.elapsed().as_secs_f64());
    terminal.line(&format!("{text}{} ({took})", terminal.paint(style, &report::mutants_line(&mutants))));
    let plain = Explainer { folders: explainer.folders.clone(), ..Explainer::default() };
    let missed_gate = args.min_score.and_then(|least| gate(&scores, least));
    let render = |format, out: &mut dyn Write| match format {
        CommandFormat::Json => writeln!(out, "{}", serde_json::to_string_pretty(&mutants)?),
        CommandFormat::Markdown => out.write_all(report::mutants_markdown(&mutants, &plain).as_bytes()),
        CommandFormat::Html => {
            let results = Results { missed_gate: missed_gate.clone(), ..baselines(&campaigns) };
            write_report(out, &InMemory::new(&results), Extras { mutants: Some(&mutants), ..Extras::default() })
        }
    };
    reports.write(render, terminal)?;
    Ok(missed_gate.inspect(|message| terminal.error(message)).map_or(Conclusion::Passed, |_| Conclusion::Failed))
}

/// A suite with nothing to mutate is named and passed over, as long as another has something.
fn prepare<'a>(
    suites: &'a [Loaded],
    machine: &Machine,
    threads: usize,
    explainer: &Explainer,
    terminal: &Terminal,
) -> Result<Vec<(&'a Loaded, Campaign)>, Refusal> {
    let outcomes =
        pool::map(suites, threads, |loaded| Campaign::new(&loaded.suite, &SuiteHosts(machine, &loaded.root)), |_| {});
    let (mut campaigns, mut idle) = (Vec::new(), Vec::new());
    for (loaded, outcome) in suites.iter().zip(outcomes) {
        let name = loaded.suite.name.as_str();
        match outcome {
            Ok(campaign) => campaigns.push((loaded, campaign)),
            Err(refused @ Refused::NothingToRun(_)) => idle.push(format!("{name}: {refused}")),
            Err(Refused::StaleWaivers(errors)) => {
                let errors: Vec<_> =
                    errors.iter().map(|error| explainer.diagnostic(explainer.folder(name), error)).collect();
                return Err(Refusal::Diagnostics(errors.join("\n")));
            }
            Err(refused) => {
                if let Refused::Red(results) = &refused {
                    summary::print_failures(&results.summary(), explainer, terminal);
                }
                return Err(format!("{name}: {refused}").into());
            }
        }
    }
    if campaigns.is_empty() {
        return Err(idle.join("\n").into());
    }
    idle.iter().for_each(|line| terminal.note(line));
    Ok(campaigns)
}

fn notes(campaigns: &[(&Loaded, Campaign)], mutants: &Mutants, terminal: &Terminal) -> String {
    let left_out = campaigns.iter().flat_map(|(loaded, campaign)| {
        campaign.left_out().iter().map(move |line| format!("{}: {line}", loaded.suite.name))
    });
    let caught = mutants.mutants.iter().filter(|mutant| mutant.status == MutantStatus::Caught);
    let needless =
        caught.filter_map(|mutant| Some(format!("{}: {}: {}", mutant.pack, mutant.id, mutant.note.as_ref()?)));
    left_out
        .chain(needless)
        .map(|line| format!("{} {}\n", terminal.paint(Style::Doubtful, "note:"), printable(&line)))
        .collect()
}

fn baselines(campaigns: &[(&Loaded, Campaign)]) -> Results {
    let mut all = Results::default();
    for (_, campaign) in campaigns {
        let Results { packs, runs, checks, texts, .. } = campaign.baseline().clone();
        all.packs.extend(packs);
        all.runs.extend(runs);
        all.checks.extend(checks);
        all.texts.extend(texts);
    }
    assemble(&all.packs, all.runs, all.checks, all.texts)
}

/// Each suite must meet it, so that a large strong one cannot hide a weak one.
fn gate(scores: &[(&str, Mutants)], least: f64) -> Option<String> {
    let below = scores.iter().filter(|(_, own)| own.score.is_none_or(|score| score < least));
    let describe = |(name, own): &(&str, Mutants)| match own.score {
        Some(score) => format!("`{name}` has a mutation score of {}", percentage(score)),
        None => format!("`{name}` has no mutation score"),
    };
    let below: Vec<_> = below.map(describe).collect();
    (!below.is_empty()).then(|| format!("{}, and --min-score is {least}", below.join(", ")))
}
