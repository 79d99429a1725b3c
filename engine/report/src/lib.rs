//! Results as text: for a terminal, JUnit and Markdown.

mod conversation;
mod coverage;
mod diff;
mod explain;
mod explored;
mod github;
mod graph;
mod junit;
mod markdown;
mod mutants;

pub use conversation::conversation;
pub use coverage::{coverage_gaps, coverage_line, describe_edge, percentage};
pub use diff::{diff_markdown, diff_text};
pub use explain::{Explainer, Style, indented, printable};
pub use explored::{exploration_junit, exploration_markdown, finding_text, question_text};
pub use github::Annotator;
pub use graph::{dot, mermaid};
pub use junit::junit;
pub use markdown::{code_block, escape as escape_markdown, markdown};
pub use mutants::{mutants_line, mutants_markdown, mutants_text};
use runthrough_results::{Allowance, RuleCount, Trials};

/// A line for the pass rate, then one for each path taken.
pub fn describe_trials(trials: &Trials) -> Vec<String> {
    let Trials { scenario, provider, passed, trials: count, .. } = trials;
    let outcome = match trials.met {
        true if f64::from(*passed) / f64::from(*count) < trials.threshold => "waived by each `pass_threshold`",
        true => "met",
        false if f64::from(*passed) / f64::from(*count) >= trials.threshold => "met, but a `pass_threshold` missed",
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

/// An allowance that silenced something, where it is written, and why.
pub fn describe_allowance(pack: &str, allowance: &Allowance, explainer: &Explainer) -> String {
    let place = allowance.at.as_ref().map(|at| format!(" ({})", explainer.place(pack, at))).unwrap_or_default();
    format!("{}{place}: {}", allowance.code.as_str(), allowance.reason)
}

/// A rule, where it is written, and how many conversations broke it.
pub fn describe_rule(rule: &RuleCount, explainer: &Explainer) -> String {
    let place = rule.at.as_ref().map(|at| format!(" ({})", explainer.place(&rule.pack, at))).unwrap_or_default();
    format!("{}{place}: {}", rule.name, rule.describe())
}
