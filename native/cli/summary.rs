//! What is printed after the runs.

use runthrough_engine::report::{describe_allowance, describe_rule, indented};
use runthrough_results::RuleCount;
use std::time::Duration;

use runthrough_engine::analysis::summary::{Conclusion, skips, warnings};
use runthrough_engine::lang::text::count;
use runthrough_engine::report::{Explainer, Style, describe_trials, printable};
use runthrough_results::{Gates, Source, Summary, Usage, Verdict};

use super::coverage;
use super::output::Reports;
use super::terminal::Terminal;

/// Prints the warnings, failures, trials and skips, and any gate that was missed.
pub fn print(summary: &Summary, gates: Gates, conclusion: Conclusion, explainer: &Explainer, terminal: &Terminal) {
    print_warnings(summary, explainer, terminal);
    print_failures(summary, explainer, terminal);
    for trials in &summary.results.trials {
        terminal.line(&format!("\n{}", printable(&describe_trials(trials).join("\n  "))));
    }
    // One conversation's failure has just been told in full.
    let stopped_early = summary.runs.iter().filter(|run| run.verdict.is_red()).count() as u32;
    let is_news = |rule: &&RuleCount| {
        rule.logs > 1
            || rule.is_idle()
            || rule.is_invariant && (rule.skipped > stopped_early || rule.broken_by.len() > 1)
    };
    let rules = summary.results.rules.iter().filter(is_news).map(|rule| describe_rule(rule, explainer));
    let allowed = summary.results.packs.iter().flat_map(|pack| {
        pack.allowed.iter().map(|allowance| format!("allowed {}", describe_allowance(&pack.name, allowance, explainer)))
    });
    let groups = [summary.results.mean_pass_rates(), rules.collect(), allowed.collect()];
    for lines in groups.into_iter().filter(|lines| !lines.is_empty()) {
        terminal.line(&format!("\n{}", lines.iter().map(|line| indented(line)).collect::<Vec<_>>().join("\n")));
    }
    for (index, skip) in skips(summary).iter().filter(|skip| !skip.is_whole_run).enumerate() {
        if index == 0 {
            terminal.line("");
        }
        terminal.note(&format!("in {}, {}", skip.run.key.title(), skip.reason));
    }
    coverage::print(summary, gates.min_coverage, explainer, terminal);

    if summary.results.shard.is_some() && gates != Gates::default() {
        terminal.line("\nThis is one shard, so its gates are kept in its results, for `runthrough merge` to apply.");
    }
    let nothing_ran = (conclusion == Conclusion::NothingRan).then_some("nothing ran, as every run was skipped");
    if let Some(message) = summary.results.missed_gate.as_deref().or(nothing_ran) {
        terminal.complain("");
        terminal.error(message);
    }
}

pub fn print_warnings(summary: &Summary, explainer: &Explainer, terminal: &Terminal) {
    for (pack, warning) in warnings(summary) {
        terminal.complain(&format!("\n{}", explainer.diagnostic(explainer.folder(pack), warning).trim_end()));
    }
}

pub fn print_failures(summary: &Summary, explainer: &Explainer, terminal: &Terminal) {
    explainer.failures(summary).for_each(|block| terminal.line(&format!("\n{}", block.trim_end())));
}

pub fn last_lines(
    summary: &Summary,
    conclusion: Conclusion,
    took: Option<Duration>,
    reports: &Reports,
    terminal: &Terminal,
) -> String {
    let mut notes = Vec::new();
    for source in [Source::Scripted, Source::Replayed, Source::Live] {
        let ran = summary.runs.iter().filter(|run| run.key.source == source && run.verdict != Verdict::Skipped).count();
        notes.extend((ran > 0).then(|| format!("{ran} {}", source.as_str())));
    }
    notes.extend((!summary.results.checks.is_empty()).then(|| count(summary.results.checks.len(), "service check")));
    let mut live = Usage::default();
    summary.runs.iter().filter(|run| run.key.source == Source::Live).for_each(|run| live.add(&run.usage));
    notes.extend((live.tokens() > 0).then(|| format!("{} live tokens", live.tokens())));
    notes.extend(live.cost_usd.map(|cost| format!("${cost:.4}")));
    notes.extend(took.map(|took| format!("{:.2} s", took.as_secs_f64())));
    let is_green =
        conclusion == Conclusion::Passed && runthrough_engine::analysis::summary::conclude(summary) == conclusion;
    let style = if is_green { Style::Good } else { Style::Bad };
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    format!("\n{}{notes}\n{}", terminal.paint(style, &summary.tally().to_string()), reports.listing())
}
