//! Coverage in the terminal, and the `--min-coverage` gate.

use runthrough_engine::outcome::Conclusion;
use runthrough_engine::report::{Explainer, coverage_gaps, coverage_line, percentage, printable};
use runthrough_results::{Pack, Results};

use super::terminal::Terminal;

/// How many misses of a pack are listed, unless it fails the gate.
const LISTED: usize = 10;

fn percent(pack: &Pack) -> Option<f64> {
    pack.coverage.as_ref()?.transitions.percent()
}

pub fn print(results: &Results, least: Option<f64>, explainer: &Explainer, terminal: &Terminal) {
    let mut text = String::new();
    for pack in results.packs.iter().filter(|pack| results.runs.iter().any(|run| run.pack == pack.name)) {
        let Some(line) = coverage_line(pack) else { continue };
        text += &format!("\ncoverage of {}: {line}", pack.name);
        let gaps = coverage_gaps(pack);
        let is_below = percent(pack).zip(least).is_some_and(|(percent, least)| percent < least);
        // A red run covers nothing, so the list would mostly repeat its failure.
        let is_red = results.runs.iter().any(|run| run.pack == pack.name && run.verdict.is_red());
        let listed = if is_red {
            0
        } else if is_below {
            gaps.len()
        } else {
            LISTED
        };
        for (gap, at) in gaps.iter().take(listed) {
            text += &format!("\n  missed {gap} ({})", explainer.place(&pack.name, at));
        }
        if (1..gaps.len()).contains(&listed) {
            text += &format!("\n  and {} more, listed in the Markdown and HTML reports", gaps.len() - listed);
        }
    }
    if !text.is_empty() {
        terminal.line(&printable(&text));
    }
}

/// Why the gate is not met, and what that comes to. Each pack must meet it, so that one cannot hide another.
pub fn shortfall(results: &Results, least: f64) -> Option<(String, Conclusion)> {
    let unusable = |reason: &str| Some((format!("--min-coverage is set, but {reason}"), Conclusion::NothingRan));

    let measured: Vec<_> = results.packs.iter().filter_map(|pack| Some((&pack.name, percent(pack)?))).collect();
    if measured.is_empty() {
        return unusable("no suite has a transition to cover");
    }
    let below = measured.iter().filter(|(_, percent)| *percent < least);
    let below: Vec<_> =
        below.map(|(name, percent)| format!("`{name}` covers {} of its transitions", percentage(*percent))).collect();
    (!below.is_empty()).then(|| (format!("{}, and --min-coverage is {least}", below.join(", ")), Conclusion::Failed))
}
