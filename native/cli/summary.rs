//! What is printed after the runs, and the gates that decide the exit code.

use std::time::Duration;

use runthrough_engine::outcome::{self, Conclusion};
use runthrough_engine::report::{Explainer, Style, describe_trials, printable};
use runthrough_engine::text::count;
use runthrough_results::{Gates, Results, Source, Usage, Verdict};

use super::coverage;
use super::output::Reports;
use super::terminal::Terminal;

/// Prints the warnings, failures, trials and skips, and applies the gates.
pub fn conclude(results: &mut Results, gates: Gates, explainer: &Explainer, terminal: &Terminal) -> Conclusion {
    print_warnings(results, explainer, terminal);
    print_failures(results, explainer, terminal);
    for trials in &results.trials {
        terminal.line(&format!("\n{}", printable(&describe_trials(trials).join("\n  "))));
    }
    let skips = outcome::skips(results);
    let partial: Vec<_> = skips.iter().filter(|(run, reason)| run.skip_reason.as_ref() != Some(reason)).collect();
    for (index, (run, reason)) in partial.iter().enumerate() {
        let gap = if index == 0 { "\n" } else { "" };
        terminal.line(&format!(
            "{gap}{} {}",
            terminal.paint(Style::Doubtful, "note:"),
            printable(&format!("in {}, {reason}", run.title()))
        ));
    }
    coverage::print(results, gates.min_coverage, explainer, terminal);
    let conclusion = outcome::conclude(results);
    if results.shard.is_some() {
        if gates != Gates::default() {
            terminal
                .line("\nThis is one shard, so its gates are kept in its results, for `runthrough merge` to apply.");
        }
        return conclusion;
    }
    let missed = missed_gate(results, skips.len(), gates, conclusion);
    let nothing_ran = (conclusion == Conclusion::NothingRan).then_some("nothing ran, as every run was skipped");
    if let Some(message) = missed.as_ref().map(|(message, _)| message.as_str()).or(nothing_ran) {
        terminal.complain("");
        terminal.error(message);
    }
    let Some((message, conclusion)) = missed else { return conclusion };
    results.missed_gate = Some(message);
    conclusion
}

fn missed_gate(results: &Results, skips: usize, gates: Gates, conclusion: Conclusion) -> Option<(String, Conclusion)> {
    let warnings = if gates.deny_warnings { outcome::warnings(results).len() } else { 0 };
    match conclusion {
        Conclusion::Failed => None,
        _ if gates.deny_skips && skips > 0 => {
            Some((format!("{}, and --deny-skips is set", count(skips, "skip")), Conclusion::Failed))
        }
        _ if warnings > 0 => {
            Some((format!("{}, and --deny-warnings is set", count(warnings, "warning")), Conclusion::NothingRan))
        }
        Conclusion::Passed => coverage::shortfall(results, gates.min_coverage?),
        _ => None,
    }
}

pub fn print_warnings(results: &Results, explainer: &Explainer, terminal: &Terminal) {
    for (pack, warning) in outcome::warnings(results) {
        terminal.complain(&format!("\n{}", explainer.diagnostic(explainer.folder(pack), warning).trim_end()));
    }
}

pub fn print_failures(results: &Results, explainer: &Explainer, terminal: &Terminal) {
    let checks = results.checks.iter().filter(|check| check.verdict.is_red()).map(|check| explainer.check(check));
    let runs = results.runs.iter().filter(|run| run.verdict.is_red()).map(|run| explainer.run(run));
    checks.chain(runs).for_each(|block| terminal.line(&format!("\n{}", block.trim_end())));
}

pub fn last_lines(
    results: &Results,
    conclusion: Conclusion,
    took: Option<Duration>,
    reports: &Reports,
    terminal: &Terminal,
) -> String {
    let mut notes = Vec::new();
    for source in [Source::Scripted, Source::Replayed, Source::Live] {
        let ran = results.runs.iter().filter(|run| run.source == source && run.verdict != Verdict::Skipped).count();
        notes.extend((ran > 0).then(|| format!("{ran} {}", source.as_str())));
    }
    notes.extend((!results.checks.is_empty()).then(|| count(results.checks.len(), "service check")));
    let mut live = Usage::default();
    results.runs.iter().filter(|run| run.source == Source::Live).for_each(|run| live.add(&run.usage));
    notes.extend((live.tokens() > 0).then(|| format!("{} live tokens", live.tokens())));
    notes.extend(live.cost_usd.map(|cost| format!("${cost:.4}")));
    notes.extend(took.map(|took| format!("{:.2} s", took.as_secs_f64())));
    let style = if conclusion == Conclusion::Passed { Style::Good } else { Style::Bad };
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    format!("\n{}{notes}\n{}", terminal.paint(style, &results.tally().to_string()), reports.listing())
}
