//! A run, stopped after some of its events.

use leptos::prelude::*;
use runthrough_results::{Event, EventKind, Run, json};
use serde_json::Value;

use crate::graph::{Marks, figure};
use crate::scene::Scene;
use crate::timeline::event;
use crate::widgets::{note, preformatted};

/// The latest of the first `played` events, with the state, the store and the prompt as they were then.
pub fn moment(scene: &Scene, run: &Run, played: usize) -> AnyView {
    let (past, future) = run.events.split_at(played.min(run.events.len()));
    let state = past.iter().rev().find_map(destination).or(run.start.as_deref());
    let graph = scene.layout(&run.pack).map(|layout| {
        let label = format!("Workflow, now in {}", state.unwrap_or("an unknown state"));
        figure(layout, &Marks::of_trace(layout.graph(), run.start.as_deref(), past), label)
    });
    let store = match store_after(run, past) {
        Value::Null => note("This run has no store."),
        store => preformatted(&json::pretty(&store)),
    };
    let prompt = prompt_between(past, future).and_then(|id| scene.results.texts.get(id));
    let prompt = prompt.map_or_else(|| note("No model is prompted here."), |text| preformatted(text));
    view! {
        <div class="moment-event" aria-live="polite">{past.last().map_or_else(|| note("The run is about to start."), event)}</div>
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

fn destination(event: &Event) -> Option<&str> {
    match &event.kind {
        EventKind::Transition { to, .. } => Some(to),
        _ => None,
    }
}

fn store_after(run: &Run, past: &[Event]) -> Value {
    let mut store = run.initial_store.clone();
    for event in past {
        if let EventKind::StoreChange { changes, .. } = &event.kind {
            changes.iter().for_each(|change| change.apply(&mut store));
        }
    }
    store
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
