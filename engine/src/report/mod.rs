//! Results as text: for a terminal, JUnit and Markdown.

mod coverage;
mod diff;
mod explain;
mod graph;
mod junit;
mod markdown;
mod mutants;
mod reference;

pub use coverage::{coverage_gaps, coverage_line, describe_edge, percentage};
pub use diff::{diff_markdown, diff_text};
pub use explain::{Explainer, Style, printable};
pub use graph::{dot, mermaid};
pub use junit::junit;
pub use markdown::{code_block, escape as escape_markdown, markdown};
pub use mutants::{mutants_line, mutants_markdown, mutants_text};
pub use reference::assertion_reference;
use runthrough_results::Trials;

/// How a hint names the command that records. An [`Explainer`] adds the pack's folder to it.
pub const RECORD_COMMAND: &str = "runthrough record";

/// One step of a path, to follow the state that it leaves.
pub fn arrow(event: Option<&str>, to: &str) -> String {
    event.map_or_else(|| format!(" -> {to}"), |event| format!(" -[{event}]-> {to}"))
}

/// A line for the pass rate, then one for each path taken.
pub fn describe_trials(trials: &Trials) -> Vec<String> {
    let Trials { scenario, provider, passed, trials: count, .. } = trials;
    let outcome = match trials.met {
        true if f64::from(*passed) / f64::from(*count) < trials.threshold => "waived by each `pass_threshold`",
        true => "met",
        false => "missed",
    };
    let mut shown = [1, 2, 3, 5, 10, *count].map(|k| k.min(*count) as usize).to_vec();
    shown.sort_unstable();
    shown.dedup();
    let chances =
        shown.iter().filter_map(|k| Some(format!("pass^{k} {:.2}", trials.pass_hat_k.get(k.checked_sub(1)?)?)));
    let headline = format!(
        "{scenario} [{provider}, {}]: {passed} of {count} trials passed, threshold {}% {outcome}; {}",
        trials.source.as_str(),
        (trials.threshold * 1000.0).round() / 10.0,
        chances.collect::<Vec<_>>().join(", "),
    );
    let paths = trials
        .paths
        .iter()
        .filter(|taken| !taken.path.is_empty())
        .map(|taken| format!("{} × {}", taken.count, taken.path.join(" -> ")));
    std::iter::once(headline).chain(paths).collect()
}
