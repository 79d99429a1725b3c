//! The gates that can fail a command in which no run failed.

use runthrough_analysis::summary::{self, Conclusion};
use runthrough_lang::text::count;
use runthrough_report::percentage;
use runthrough_results::{Gates, Summary, Verdict};

/// What the summary comes to. If a gate is missed, the summary says so. A shard's gates wait for the merge.
pub fn apply(summary: &mut Summary, gates: Gates, failures_count: bool) -> Conclusion {
    let conclusion = match summary::conclude(summary) {
        Conclusion::Failed if !failures_count && has_error(summary) => Conclusion::Unfinished,
        Conclusion::Failed if !failures_count => Conclusion::Passed,
        conclusion => conclusion,
    };
    if summary.results.shard.is_some() {
        return conclusion;
    }
    let Some((message, conclusion)) = missed(summary, gates, conclusion) else { return conclusion };
    summary.results.missed_gate = Some(message);
    conclusion
}

/// A failed run may hold an error too.
fn has_error(summary: &Summary) -> bool {
    let of_runs = summary.runs.iter().flat_map(|run| &run.faults).map(|fault| fault.verdict);
    of_runs.chain(summary.results.checks.iter().map(|check| check.verdict)).any(|verdict| verdict == Verdict::Error)
        || summary.results.pack_errors().next().is_some()
}

fn missed(summary: &Summary, gates: Gates, conclusion: Conclusion) -> Option<(String, Conclusion)> {
    let skips = if gates.deny_skips { summary::skips(summary).len() } else { 0 };
    let warnings = if gates.deny_warnings { summary::warnings(summary).len() } else { 0 };
    match conclusion {
        Conclusion::Failed => None,
        _ if skips > 0 => Some((format!("{}, and --deny-skips is set", count(skips, "skip")), Conclusion::Failed)),
        _ if warnings > 0 => {
            Some((format!("{}, and --deny-warnings is set", count(warnings, "warning")), Conclusion::NothingRan))
        }
        Conclusion::Passed => coverage_shortfall(summary, gates.min_coverage?),
        _ => None,
    }
}

/// Each pack must meet it, so that one cannot hide another.
fn coverage_shortfall(summary: &Summary, least: f64) -> Option<(String, Conclusion)> {
    let packs = summary.results.packs.iter();
    let measured: Vec<_> =
        packs.filter_map(|pack| Some((&pack.name, pack.coverage.as_ref()?.percent_of_ways()?))).collect();
    if measured.is_empty() {
        return Some((
            "--min-coverage is set, but no suite has a transition to cover".to_owned(),
            Conclusion::NothingRan,
        ));
    }
    let below = measured.iter().filter(|(_, percent)| *percent < least);
    let below: Vec<_> =
        below.map(|(name, percent)| format!("`{name}` covers {} of its transitions", percentage(*percent))).collect();
    (!below.is_empty()).then(|| (format!("{}, and --min-coverage is {least}", below.join(", ")), Conclusion::Failed))
}
