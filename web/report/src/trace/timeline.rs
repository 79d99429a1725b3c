//! The timeline: one line for each moment, which carries what the script needs to move the graph and the store.

use leptos::prelude::*;
use runthrough_results::{Approval, EntryKind, EventKind, Run, Verdict};

use super::moment::Moment;
use crate::detail::SourceLinks;
use crate::widgets::verdict_symbol;

pub fn timeline(run: &Run, moments: &[Moment<'_>]) -> AnyView {
    let turn_of = |moment: &Moment<'_>| run.events[moment.entry.main].turn;
    let turns = moments.chunk_by(|a, b| turn_of(a) == turn_of(b)).enumerate().map(|(index, moments)| {
        let label = moments.iter().flat_map(|moment| moment.events(run)).find_map(|event| match &event.kind {
            EventKind::User { label, .. } => label.as_ref(),
            _ => None,
        });
        let name = match (turn_of(&moments[0]), label) {
            (Some(turn), Some(label)) => format!("Turn {turn}: {label}"),
            (Some(turn), None) => format!("Turn {turn}"),
            (None, _) if index == 0 => "Before the first turn".to_owned(),
            (None, _) => "After the last turn".to_owned(),
        };
        turn(name, moments.iter().map(|moment| line(run, moment)).collect())
    });
    let state = moments.last().and_then(|moment| moment.state).map(|state| state.to_string());
    let end = view! {
        <div class="entry end" role="option" data-events=(run.events.len() + 1).to_string() data-state=state>
            <span class="kind">"end"</span><span class="text">{super::ending(run)}</span>
        </div>
    };
    view! { <div class="timeline" role="listbox" aria-label="Timeline" tabindex="0">{turns.collect_view()}{end}</div> }
        .into_any()
}

fn turn(name: String, lines: Vec<AnyView>) -> AnyView {
    let title = name.clone();
    view! { <div class="turn" role="group" aria-label=name><div class="turn-name" aria-hidden="true">{title}</div>{lines}</div> }.into_any()
}

pub fn kind_name(kind: EntryKind) -> &'static str {
    match kind {
        EntryKind::User => "user",
        EntryKind::Agent => "agent",
        EntryKind::Call => "call",
        EntryKind::Result => "result",
        EntryKind::Approval => "approval",
        EntryKind::Move => "move",
        EntryKind::Refused => "refused",
        EntryKind::Store => "store",
        EntryKind::Artifact => "artifact",
        EntryKind::Guardrail => "guardrail",
        EntryKind::Step => "step",
        EntryKind::Check => "check",
        EntryKind::Problem => "problem",
    }
}

fn line(run: &Run, moment: &Moment<'_>) -> AnyView {
    let (entry, verdict) = (&moment.entry, moment.verdict());
    let classes = [
        Some("entry"),
        Some(kind_name(entry.kind)),
        verdict.map(Verdict::as_str),
        moment.is_fault(run).then_some("fault"),
    ];
    let listed = |numbers: Vec<usize>| {
        (!numbers.is_empty()).then(|| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(" "))
    };
    // The first is the one that an address names.
    let events = [entry.main].into_iter().chain(entry.events.iter().copied().filter(|index| *index != entry.main));
    let changes = moment.events(run).flat_map(|event| match &event.kind {
        EventKind::StoreChange { changes, .. } => &changes[..],
        _ => &[],
    });
    let changes: Vec<_> = changes.collect();
    let place = moment.sources.first().filter(|_| use_context::<SourceLinks>().is_some());
    let symbol =
        verdict.map(|verdict| view! { <b role="img" aria-label=verdict.as_str()>{verdict_symbol(verdict)}</b> });
    let marks = marks(run, moment).into_iter().map(|(tone, text)| crate::widgets::badge(tone, text));
    view! {
        <div
            class=Vec::from_iter(classes.into_iter().flatten()).join(" ")
            role="option"
            data-events=listed(events.map(|index| index + 1).collect())
            data-state=moment.state.map(|state| state.to_string())
            data-edges=listed(moment.edges.clone())
            data-changes=serde_json::to_string(&changes).ok().filter(|_| !changes.is_empty())
            data-place=place.and_then(|(_, at)| serde_json::to_string(at).ok())
        >
            <span class="kind">{kind_name(entry.kind)}{moment.number.map(|number| view! { <i>{number.to_string()}</i> })}</span>
            {symbol}
            {(!entry.name.is_empty()).then(|| view! { <code>{entry.name.clone()}</code> })}
            <span class="text">{entry.text.clone()}</span>
            {marks.collect_view()}
        </div>
    }
    .into_any()
}

/// What else happened in it, each with its tone.
fn marks(run: &Run, moment: &Moment<'_>) -> Vec<(&'static str, String)> {
    let others = moment.entry.events.iter().filter(|index| **index != moment.entry.main);
    let marks = others.filter_map(|index| match &run.events[*index].kind {
        EventKind::StoreChange { .. } => Some(("wrote", "wrote")),
        EventKind::Approval { status: Approval::Awaiting, .. } => Some(("skipped", "awaits approval")),
        EventKind::Approval { status, .. } => Some(("skipped", status.as_str())),
        EventKind::ToolResult { error: Some(error), .. } if moment.entry.kind == EntryKind::Call => {
            Some(("error", crate::event::tool_error_text(*error)))
        }
        _ => None,
    });
    let breaches = moment.breaches.iter().map(|(breach, number, all)| match all {
        1 => ("breach", breach.rule.clone()),
        _ => ("breach", format!("{} {number}/{all}", breach.rule)),
    });
    let mut marks: Vec<_> = marks.map(|(tone, text)| (tone, text.to_owned())).chain(breaches).collect();
    marks.dedup();
    marks
}
