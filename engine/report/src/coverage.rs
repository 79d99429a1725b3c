//! Coverage in words.

use runthrough_lang::text::arrow;
use runthrough_results::{Covered, Edge, EdgeKind, Location, Pack};

use super::Explainer;
use super::markdown::escape;

/// Rounded down, so that only all of something shows as 100% and a missed gate never looks met.
pub fn percentage(percent: f64) -> String {
    format!("{}%", (percent * 10.0 + 1e-9).floor() / 10.0)
}

/// `3/4 states, 2/5 transitions (40%), 1/1 tools`.
pub fn coverage_line(pack: &Pack) -> Option<String> {
    let coverage = pack.coverage.as_ref()?;
    let part = |tally: &Covered, noun| (tally.total > 0).then(|| format!("{}/{} {noun}", tally.covered, tally.total));
    let transitions = part(&coverage.transitions, "transitions").zip(coverage.transitions.percent());
    let transitions = transitions.map(|(text, percent)| format!("{text} ({})", percentage(percent)));
    let parts = [
        part(&coverage.states, "states"),
        transitions,
        part(&coverage.branches, "branches"),
        part(&coverage.tools, "tools"),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// Each transition, state and tool that was missed, and where it is written.
pub fn coverage_gaps(pack: &Pack) -> Vec<(String, &Location)> {
    fn missed<'a, T>(tally: &'a Covered, items: &'a [T]) -> impl Iterator<Item = &'a T> {
        tally.missed.iter().filter_map(|index| items.get(*index as usize))
    }
    let Some(coverage) = &pack.coverage else { return Vec::new() };
    let mut gaps = Vec::new();
    if let Some(graph) = &pack.workflow {
        let edges = missed(&coverage.transitions, &graph.edges);
        gaps.extend(edges.map(|edge| (format!("transition {}", describe_edge(edge)), &edge.at)));
        gaps.extend(missed(&coverage.states, &graph.states).map(|state| (format!("state {}", state.name), &state.at)));
    }
    gaps.extend(
        missed(&coverage.branches, &pack.branches).map(|branch| (format!("branch {}", branch.describe()), &branch.at)),
    );
    gaps.extend(missed(&coverage.tools, &pack.tools).map(|tool| (format!("tool {}", tool.name), &tool.at)));
    gaps
}

/// What an edge is called: its event, or the key that makes it.
pub(super) fn edge_label(edge: &Edge) -> Option<&str> {
    edge.event.as_deref().or((edge.kind == EdgeKind::Redirect).then_some("on_max_visits"))
}

pub fn describe_edge(edge: &Edge) -> String {
    format!("{}{}", edge.from, arrow(edge_label(edge), &edge.to))
}

pub(super) fn markdown(pack: &Pack, explainer: &Explainer) -> Option<String> {
    let mut text = format!("- **{}**: {}\n", escape(&pack.name), coverage_line(pack)?);
    for (gap, at) in coverage_gaps(pack) {
        text.push_str(&format!("  - missed {} ({})\n", escape(&gap), escape(&explainer.place(&pack.name, at))));
    }
    Some(text)
}
