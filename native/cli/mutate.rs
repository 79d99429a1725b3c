//! `runthrough mutate`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use runthrough_engine::mutate::{Campaign, Refused, tally};
use runthrough_engine::outcome::{self, Conclusion};
use runthrough_engine::report::{self, Explainer, Style, percentage, printable};
use runthrough_engine::text::count;
use runthrough_report::{Extras, report_html};
use runthrough_results::{MutantStatus, Mutants, Results};

use super::args::{SuiteArgs, percent};
use super::side_reports::{SideFormat, SideReports};
use super::terminal::Terminal;
use super::{Outcome, Refusal, summary};
use crate::discover::Loaded;
use crate::pool;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough mutate packs/support
  runthrough mutate --min-score 95 --formats json,html

The score is caught / (caught + missed + not reached). Judges, live runs and outside agents take no part.")]
pub struct MutateArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// Fail if any suite's score is lower
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_score: Option<f64>,
    /// Also list the inconclusive faults
    #[arg(long)]
    show_inconclusive: bool,
    /// Show no live progress
    #[arg(long)]
    ci: bool,
    /// The reports to write: mutants.json, mutants.md, mutants.html
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',', default_value = "json")]
    formats: Vec<SideFormat>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

pub fn mutate(args: &MutateArgs, terminal: &Terminal) -> Outcome {
    let (started, mut explainer) = (Instant::now(), terminal.explainer());
    let reports = SideReports::new(&args.out, "mutants", &args.formats);
    reports.remove(&[]);
    let suites = args.suites.load(&mut explainer)?;
    let campaigns = prepare(&suites, args.suites.threads(), &explainer, terminal)?;
    let faults: Vec<_> =
        campaigns.iter().flat_map(|(_, campaign)| (0..campaign.len()).map(move |index| (campaign, index))).collect();
    let mut done = 0;
    let mutants = tally(pool::map(
        &faults,
        args.suites.threads(),
        |(campaign, index)| campaign.run(*index),
        |_| {
            done += 1;
            terminal.status((!args.ci && done < faults.len()).then(|| format!("[{done}/{}] mutants", faults.len())));
        },
    ));
    if mutants.score.is_none() {
        return Err("no fault could be planted and judged, so there is no score".to_owned().into());
    }
    let of_pack = |name: &str| tally(mutants.mutants.iter().filter(|mutant| mutant.pack == name).cloned().collect());
    let scores: Vec<_> = campaigns.iter().map(|(name, _)| (*name, of_pack(name))).collect();
    let mut text = report::mutants_text(&mutants, args.show_inconclusive, &explainer)
        + notes(&campaigns, &mutants, terminal).as_str();
    for (name, own) in scores.iter().filter(|_| scores.len() > 1) {
        text += &format!("{}: {}\n", printable(name), report::mutants_line(own));
    }
    let style = if mutants.missed + mutants.not_reached == 0 { Style::Good } else { Style::Doubtful };
    let took = format!("{}, {:.2} s", count(faults.len(), "mutant"), started.elapsed().as_secs_f64());
    terminal.line(&format!("{text}{} ({took})", terminal.paint(style, &report::mutants_line(&mutants))));
    let plain = Explainer { folders: explainer.folders.clone(), ..Explainer::default() };
    let missed_gate = args.min_score.and_then(|least| gate(&scores, least));
    let render = |format| match format {
        SideFormat::Json => serde_json::to_string_pretty(&mutants).expect("mutants have string keys only") + "\n",
        SideFormat::Markdown => report::mutants_markdown(&mutants, &plain),
        SideFormat::Html => {
            let results = Results { missed_gate: missed_gate.clone(), ..baselines(&campaigns) };
            report_html(&results, Extras { mutants: Some(&mutants), diff: None })
        }
    };
    reports.write(render, terminal)?;
    Ok(missed_gate.inspect(|message| terminal.error(message)).map_or(Conclusion::Passed, |_| Conclusion::Failed))
}

/// A suite with nothing to mutate is named and passed over, as long as another has something.
fn prepare<'a>(
    suites: &'a [Loaded],
    threads: usize,
    explainer: &Explainer,
    terminal: &Terminal,
) -> Result<Vec<(&'a str, Campaign)>, Refusal> {
    let outcomes = pool::map(suites, threads, |loaded| Campaign::new(&loaded.suite), |_| {});
    let (mut campaigns, mut idle) = (Vec::new(), Vec::new());
    for (loaded, outcome) in suites.iter().zip(outcomes) {
        let name = loaded.suite.name.as_str();
        match outcome {
            Ok(campaign) => campaigns.push((name, campaign)),
            Err(refused @ Refused::NothingToRun(_)) => idle.push(format!("{name}: {refused}")),
            Err(Refused::StaleWaivers(errors)) => {
                let errors: Vec<_> =
                    errors.iter().map(|error| explainer.diagnostic(explainer.folder(name), error)).collect();
                return Err(Refusal::Diagnostics(errors.join("\n")));
            }
            Err(refused) => {
                if let Refused::Red(results) = &refused {
                    summary::print_failures(results, explainer, terminal);
                }
                return Err(format!("{name}: {refused}").into());
            }
        }
    }
    if campaigns.is_empty() {
        return Err(idle.join("\n").into());
    }
    idle.iter()
        .for_each(|line| terminal.line(&format!("{} {}\n", terminal.paint(Style::Doubtful, "note:"), printable(line))));
    Ok(campaigns)
}

fn notes(campaigns: &[(&str, Campaign)], mutants: &Mutants, terminal: &Terminal) -> String {
    let left_out = campaigns
        .iter()
        .flat_map(|(name, campaign)| campaign.left_out().iter().map(move |line| format!("{name}: {line}")));
    let caught = mutants.mutants.iter().filter(|mutant| mutant.status == MutantStatus::Caught);
    let needless =
        caught.filter_map(|mutant| Some(format!("{}: {}: {}", mutant.pack, mutant.id, mutant.note.as_ref()?)));
    left_out
        .chain(needless)
        .map(|line| format!("{} {}\n", terminal.paint(Style::Doubtful, "note:"), printable(&line)))
        .collect()
}

fn baselines(campaigns: &[(&str, Campaign)]) -> Results {
    let mut all = Results::default();
    for (_, campaign) in campaigns {
        let Results { packs, runs, checks, texts, .. } = campaign.baseline().clone();
        all.packs.extend(packs);
        all.runs.extend(runs);
        all.checks.extend(checks);
        all.texts.extend(texts);
    }
    outcome::assemble(all.packs, all.runs, all.checks, all.texts)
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
