//! What a search found, and what it does not show.

use leptos::prelude::*;
use runthrough_results::{Explored, Finding, Verdict};

use crate::detail::{explanation, finding, prose};
use crate::summary::banner;
use crate::widgets::{badge, facts, fold, list, note, preformatted, section, verdict_badge};

/// `more` adds to each finding's card.
pub fn explored(explored: &Explored, more: impl Fn(usize) -> AnyView) -> AnyView {
    let findings = explored.findings.iter().enumerate().map(|(index, found)| card(found, more(index)));
    let findings = (!explored.findings.is_empty()).then(|| section("Findings", vec![list("cards findings", findings)]));
    let questions = (!explored.questions.is_empty()).then(|| {
        let about = note("These may be meant, so they fail nothing.");
        section("Questions", vec![about, list("cards questions", explored.questions.iter().map(question))])
    });
    view! { <div role="status">{headline(explored)}</div>{findings}{questions}{limits(explored)} }.into_any()
}

fn headline(explored: &Explored) -> AnyView {
    let verdict = match explored {
        _ if !explored.findings.is_empty() => Verdict::Failed,
        _ if explored.is_clear() => Verdict::Passed,
        _ => Verdict::Error,
    };
    let headline = explored.headline();
    let (found, extent) = headline.rsplit_once("; ").unwrap_or((&headline, ""));
    banner(verdict, found.to_owned(), extent.to_owned())
}

fn limits(explored: &Explored) -> Option<AnyView> {
    let mut parts = Vec::new();
    parts.extend(explored.notes().iter().map(|text| prose(text)));
    let values = explored.value_lines();
    parts
        .extend((!values.is_empty()).then(|| fold("Values tried".to_owned(), false, preformatted(&values.join("\n")))));
    (!parts.is_empty()).then(|| section("What it does not show", parts))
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
        ("if not, add", asked.rule.as_deref().map(preformatted)),
    ]);
    finding(
        vec![badge("error", "? is this meant".into()), prose(&asked.headline())],
        asked.detail.at.as_ref(),
        (asked.detail.message.as_deref().map(prose), body).into_any(),
    )
}
