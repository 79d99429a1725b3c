//! What a search found, and what it does not show.

use leptos::prelude::*;
use runthrough_results::{Explored, Finding, Verdict};

use crate::detail::{explanation, finding, prose};
use crate::widgets::{facts, fold, list, note, preformatted, section, verdict_badge};

/// `more` adds to each finding's card.
pub fn explored(explored: &Explored, more: impl Fn(usize) -> AnyView) -> AnyView {
    let mut parts = vec![view! { <p class="summary-headline" role="status">{explored.headline()}</p> }.into_any()];
    parts.push(list(
        "cards findings",
        explored.findings.iter().enumerate().map(|(index, found)| card(found, more(index))),
    ));
    parts.extend(
        (!explored.questions.is_empty()).then(|| list("cards questions", explored.questions.iter().map(question))),
    );
    parts.extend(explored.notes().into_iter().map(note));
    let values = explored.value_lines();
    parts
        .extend((!values.is_empty()).then(|| fold("Values tried".to_owned(), false, preformatted(&values.join("\n")))));
    section("Exploration", parts)
}

fn card(found: &Finding, more: AnyView) -> AnyView {
    let witness = facts([("witness", Some(preformatted(&found.witness.join("\n"))))]);
    let body = view! { {explanation(&found.detail)}{witness}{more} };
    finding(vec![verdict_badge(Verdict::Failed), prose(&found.headline())], found.detail.at.as_ref(), body.into_any())
}

fn question(asked: &Finding) -> AnyView {
    let body = facts([
        ("change", asked.detail.actual.as_deref().map(preformatted)),
        ("witness", Some(preformatted(&asked.witness.join("\n")))),
        ("if that is wrong, add this invariant", asked.rule.as_deref().map(preformatted)),
    ]);
    finding(vec![prose(&format!("Is this meant? {}", asked.headline()))], asked.detail.at.as_ref(), body.into_any())
}
