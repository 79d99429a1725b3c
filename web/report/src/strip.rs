//! A run at a glance: each turn with the states that it entered and its verdict.

use leptos::prelude::*;
use runthrough_results::{Event, EventKind, Run, Verdict};

use crate::run_anchor;
use crate::widgets::{path_text, verdict_symbol};

/// A longer run shows this many of its first turns, its last, and those that are red.
const MOST_TURNS: usize = 24;

/// The events of each turn, and those before the first and after the last.
pub(crate) fn turns(run: &Run) -> impl Iterator<Item = &[Event]> {
    run.events.chunk_by(|a, b| a.turn == b.turn)
}

/// `index` is among the run's [`turns`].
pub(crate) fn turn_anchor(run: &Run, index: usize) -> String {
    format!("{}/part-{index}", run_anchor(&run.id()))
}

fn verdict_of(events: &[Event]) -> Option<Verdict> {
    let verdicts = events.iter().filter_map(|event| match &event.kind {
        EventKind::Assertion(result) => Some(result.verdict),
        EventKind::Problem { verdict, .. } => Some(*verdict),
        _ => None,
    });
    verdicts.max()
}

pub(crate) fn strip(run: &Run) -> Option<AnyView> {
    let last = turns(run).count().checked_sub(1)?;
    let is_shown = |(index, events): &(usize, &[Event])| {
        *index < MOST_TURNS || *index == last || verdict_of(events).is_some_and(Verdict::is_red)
    };
    let items = turns(run).enumerate().filter(is_shown).map(|(index, events)| item(run, index, events));
    Some(view! { <ol class="strip" aria-label="Turns">{items.collect_view()}</ol> }.into_any())
}

fn item(run: &Run, index: usize, events: &[Event]) -> AnyView {
    let entered: Vec<&str> = events.iter().filter_map(crate::moment::destination).collect();
    let states = match (entered.is_empty(), index) {
        (_, 0) => path_text(&Vec::from_iter(run.start.as_deref().into_iter().chain(entered))),
        (true, _) => events[0].turn.and(events[0].state.clone()).unwrap_or_default(),
        (false, _) => format!("→ {}", path_text(&entered)),
    };
    let name = events[0].turn.map_or(if index == 0 { "Start" } else { "End" }.to_owned(), |turn| turn.to_string());
    let verdict = verdict_of(events);
    let symbol =
        verdict.map(|verdict| view! { <b role="img" aria-label=verdict.as_str()>{verdict_symbol(verdict)}</b> });
    let content =
        view! { <strong>{name}</strong>{(!states.is_empty()).then(|| view! { <code>{states}</code> })}{symbol} };

    // In a live page the address says which pack is open, so a link must not change it.
    let anchor = turn_anchor(run, index);
    let jump = match cfg!(feature = "ssr") {
        true => view! { <a href=format!("#{anchor}")>{content}</a> }.into_any(),
        false => {
            let scroll = move |_| _ = document().get_element_by_id(&anchor).map(|turn| turn.scroll_into_view());
            view! { <button type="button" on:click=scroll>{content}</button> }.into_any()
        }
    };
    view! { <li class=verdict.map_or("skipped", Verdict::as_str)>{jump}</li> }.into_any()
}
