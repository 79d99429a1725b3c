//! Coverage in the terminal.

use runthrough_engine::report::{Explainer, coverage_gaps, coverage_line, printable};
use runthrough_results::{Pack, Summary};

use super::terminal::Terminal;

/// How many misses of a pack are listed, unless it fails the gate.
const LISTED: usize = 10;

fn percent(pack: &Pack) -> Option<f64> {
    pack.coverage.as_ref()?.transitions.percent()
}

pub fn print(summary: &Summary, least: Option<f64>, explainer: &Explainer, terminal: &Terminal) {
    let mut text = String::new();
    for pack in summary.results.packs.iter().filter(|pack| summary.runs.iter().any(|run| run.key.pack == pack.name)) {
        let Some(line) = coverage_line(pack) else { continue };
        text += &format!("\ncoverage of {}: {line}", pack.name);
        let gaps = coverage_gaps(pack);
        let is_below = percent(pack).zip(least).is_some_and(|(percent, least)| percent < least);
        // A red run covers nothing, so the list would mostly repeat its failure.
        let is_red = summary.runs.iter().any(|run| run.key.pack == pack.name && run.verdict.is_red());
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
