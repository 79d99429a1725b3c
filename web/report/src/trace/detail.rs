//! All that is known of one moment.

use leptos::prelude::*;
use runthrough_results::{Breach, EntryKind, EventKind, Known, Run};

use super::moment::Moment;
use crate::detail::{excerpt, finding, position, prose};
use crate::event::{event, row};
use crate::widgets::{badge, code, facts, note, payload, preformatted};

fn frame(parts: Vec<AnyView>) -> AnyView {
    view! { <div class="detail">{parts}</div> }.into_any()
}

pub fn detail(run: &Run, moment: &Moment<'_>) -> AnyView {
    let main = &run.events[moment.entry.main];
    let mut parts: Vec<_> =
        moment.breaches.iter().map(|(breach, number, all)| broken_rule(run, breach, *number, *all)).collect();
    let others = moment
        .events(run)
        .filter(|other| !std::ptr::eq(*other, main) && !matches!(other.kind, EventKind::Assistant { .. }));
    parts.extend([main].into_iter().chain(others).map(event));
    parts.extend(moment.request.map(|(request, last)| request.view(last)));
    if !matches!(moment.entry.kind, EntryKind::Check | EntryKind::Problem) {
        parts.extend(about(run, moment));
    }
    frame(parts)
}

fn broken_rule(run: &Run, breach: &Breach, number: usize, all: usize) -> AnyView {
    let rule =
        run.assertions().find(|result| result.invariant.as_ref() == Some(&breach.rule)).map(|result| &result.detail);
    let at = rule.and_then(|rule| rule.at.as_ref());
    let name = view! { <strong>{breach.rule.as_str()}</strong> }.into_any();
    let told = facts([
        ("expected", rule.and_then(|rule| rule.expected.as_deref()).map(prose)),
        ("actual", Some(prose(&breach.actual))),
    ]);
    let heading = vec![badge("failed", format!("✕ breach {number} of {all}")), name];
    row("breach failed", "Rule", vec![finding(heading, at, view! { {at.map(excerpt)}{told} }.into_any())])
}

fn about(run: &Run, moment: &Moment<'_>) -> Option<AnyView> {
    let known = moment.events(run).filter_map(|event| event.known).min().map(|known| match known {
        Known::Observed => "observed: Runthrough saw it where it happened",
        Known::Reported => "reported: the agent or its log says so",
        Known::Inferred => "inferred: it follows from other facts, by a rule",
    });
    let usage = moment.events(run).find_map(|event| match &event.kind {
        EventKind::Assistant { usage, .. } => super::usage_text(usage),
        _ => None,
    });
    let sources = moment
        .sources
        .iter()
        .map(|(label, at)| view! { <div class="heading">{note(*label)}<span>{position(at)}</span></div> });
    let told = facts([
        ("known", known.map(note)),
        ("state", run.events[moment.entry.main].state.as_ref().map(code)),
        ("usage", usage.map(note)),
        ("source", (!moment.sources.is_empty()).then(|| sources.collect_view().into_any())),
    ])?;
    Some(row("about", "About", vec![told]))
}

/// The session as it was last saved. Its store is beside it.
pub fn saved_session(run: &Run) -> AnyView {
    let session = &run.session;
    let artifacts: Vec<_> = session.artifacts.iter().map(|(name, text)| format!("{name}: {text}")).collect();
    let saved = facts([
        ("status", Some(note(super::ending(run)))),
        ("id", Some(code(&session.id))),
        ("state", session.state.as_ref().map(code)),
        ("clock", session.now.as_ref().map(code)),
        ("visits", (!session.visits.is_empty()).then(|| payload(&serde_json::json!(session.visits)))),
        ("artifacts", (!artifacts.is_empty()).then(|| preformatted(&artifacts.join("\n")))),
    ]);
    frame(vec![row("session", "Saved session", Vec::from_iter(saved))])
}
