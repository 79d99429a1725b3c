//! A run, stopped after some of its events.

use leptos::prelude::*;
use runthrough_results::{Event, EventKind, Json, Run, json};

use crate::graph::{Marks, figure};
use crate::scene::Scene;
use crate::timeline::event;
use crate::widgets::{note, preformatted};

/// The latest of the first `played` events, under the name of its turn.
pub fn latest_event(run: &Run, played: usize) -> AnyView {
    let latest = run.events[..played.min(run.events.len())].last().map(|latest| {
        let label = run.events.iter().filter(|other| other.turn == latest.turn).find_map(|other| match &other.kind {
            EventKind::User { label, .. } => label.as_ref(),
            _ => None,
        });
        let turn = latest.turn.map_or("Outside the turns".to_owned(), |turn| format!("Turn {turn}"));
        view! { <h3>{label.map_or_else(|| turn.clone(), |label| format!("{turn}: {label}"))}</h3>{event(latest)} }
            .into_any()
    });
    view! { <div class="moment-event" aria-live="polite">{latest.unwrap_or_else(|| note("The run is about to start."))}</div> }.into_any()
}

/// The state, the store and the prompt as they were after the first `played` events.
pub fn moment(scene: &Scene, run: &Run, played: usize) -> AnyView {
    let (past, future) = run.events.split_at(played.min(run.events.len()));
    let state = past.iter().rev().find_map(destination).or(run.start.as_deref());
    let graph = scene.layout(&run.pack).map(|layout| {
        let label = format!("Workflow, now in {}", state.unwrap_or("an unknown state"));
        figure(layout, &Marks::of_trace(layout.graph(), run.start.as_deref(), past), label)
    });
    let store = match run.store_after(past.len()) {
        Json::Null => note("This run has no store."),
        store => preformatted(&json::pretty(&store.to_value())),
    };
    let prompt = match prompt_between(past, future).map(|id| scene.results.texts.get(id)) {
        Some(Some(text)) => preformatted(text),
        Some(None) => note("The prompt's text was not kept."),
        None => note("No model is prompted here."),
    };
    view! {

        <div class="moment">
            {graph}
            <div>
                <section class="moment-prompt">
                    <h3>{state.map_or("Prompt".to_owned(), |state| format!("Prompt in {state}"))}</h3>
                    {prompt}
                </section>
                <section class="moment-store"><h3>"Store"</h3>{store}</section>
            </div>
        </div>
    }
    .into_any()
}

pub(crate) fn destination(event: &Event) -> Option<&str> {
    match &event.kind {
        EventKind::Transition { to, .. } => Some(to),
        _ => None,
    }
}

/// The prompt of the latest model call in this turn and state, else of the next one.
fn prompt_between<'a>(past: &'a [Event], future: &'a [Event]) -> Option<&'a String> {
    let same_state = |event: &&Event| destination(event).is_none();
    let same_turn = |event: &&Event| !matches!(event.kind, EventKind::User { .. });
    let earlier = past.iter().rev().take_while(same_state).take_while(same_turn);
    earlier.chain(future.iter().take_while(same_state)).find_map(|event| match &event.kind {
        EventKind::Assistant { prompt, .. } => prompt.as_ref(),
        _ => None,
    })
}
