//! A run, one event at a time.

use std::sync::Arc;

use leptos::html;
use leptos::prelude::*;
use runthrough_results::{EventKind, Run};
use runthrough_views::{Scene, latest_event, moment};

use super::widgets::{Button, Choice, centre_current_state};
use crate::app::{App, Tab};

#[component]
pub fn Stepper() -> impl IntoView {
    let app = expect_context::<App>();
    // A tab that is not on show keeps the scene that it had.
    let scene = RwSignal::new(app.scene());
    Effect::new(move || {
        if app.tab.get() == Tab::Step {
            scene.set(app.scene());
        }
    });
    let runs = Memo::new(move |_| {
        let scene = scene.get();
        let runs = scene.iter().flat_map(|scene| scene.runs_worst_first()).filter(|(_, run)| !run.events.is_empty());
        runs.map(|(id, run)| (id.to_owned(), format!("{} ({})", run.title(), run.verdict.as_str()))).collect::<Vec<_>>()
    });
    let id = Memo::new(move |shown: Option<&Option<String>>| {
        let runs = runs.read();
        let wanted = app.stepped.get().or_else(|| shown.cloned().flatten());
        wanted.filter(|id| runs.iter().any(|run| run.0 == *id)).or_else(|| Some(runs.first()?.0.clone()))
    });
    let played = Signal::derive(move || {
        let scene = scene.get()?;
        Some((scene.clone(), scene.run(&id.get()?)?.clone()))
    });
    view! {
        <Show when=move || id.read().is_some() fallback=|| view! { <p class="note">"No run has a trace to step through."</p> }>
            <Choice label="Run" options=runs value=id choose=move |id| app.stepped.set(Some(id)) />
            <For each=move || id.get() key=String::clone let:_id><Steps played /></For>
        </Show>
    }
}

/// The buttons, the latest event beside them, and the moment after it.
#[component]
pub fn Steps(played: Signal<Option<(Arc<Scene>, Arc<Run>)>>, #[prop(optional)] starts_at_end: bool) -> impl IntoView {
    let run = move || played.get().map(|(_, run)| run);
    let total = move || run().map_or(0, |run| run.events.len());
    let wanted = RwSignal::new(if starts_at_end { usize::MAX } else { 0 });
    let position = move || wanted.get().min(total());
    let next_change = move || {
        let is_change = |event: &runthrough_results::Event| matches!(event.kind, EventKind::StoreChange { .. });
        Some(position() + 1 + run()?.events[position()..].iter().position(is_change)?)
    };
    let turns = Memo::new(move |_| run().map(|run| turn_starts(&run)).unwrap_or_default());
    let turn_choices =
        Signal::derive(move || turns.get().into_iter().map(|(start, name)| (start.to_string(), name)).collect());
    let current_turn =
        Signal::derive(move || Some(turns.read().iter().rfind(|(start, _)| *start <= position())?.0.to_string()));
    let frame = NodeRef::<html::Div>::new();
    let shown = move || {
        let (scene, run) = played.get()?;
        request_animation_frame(move || {
            _ = frame.try_get_untracked().flatten().map(|frame| centre_current_state(&frame))
        });
        Some((latest_event(&run, position()), moment(&scene, &run, position())))
    };
    view! {
        <div class="stepping" node_ref=frame>
            <div class="step-controls">
                <Choice label="Turn" options=turn_choices value=current_turn choose=move |start: String| wanted.set(start.parse().unwrap_or(0)) />
                <Button label="Next store change" repeats=true disabled=Signal::derive(move || next_change().is_none()) action=move || wanted.set(next_change().unwrap_or(position())) />
            </div>
            <div class="step-controls">
                <Button label="Back" repeats=true action=move || wanted.set(position().saturating_sub(1)) />
                <input
                    type="range"
                    aria-label="Event"
                    min="0"
                    max=move || total().to_string()
                    prop:value=move || position().to_string()
                    on:input=move |event| wanted.set(event_target_value(&event).parse().unwrap_or(0))
                />
                <span class="note position">{move || format!("{} of {}", position(), total())}</span>
                <Button label="Next" repeats=true class="primary" action=move || wanted.set((position() + 1).min(total())) />
            </div>
            {shown}
        </div>
    }
}

/// The position just after each turn's first event, with a name for the turn.
fn turn_starts(run: &Run) -> Vec<(usize, String)> {
    let mut starts = vec![(0, "Start".to_owned())];
    for (index, event) in run.events.iter().enumerate() {
        let is_first = index == 0 || run.events[index - 1].turn != event.turn;
        match (event.turn.filter(|_| is_first), &event.kind) {
            (Some(turn), EventKind::User { text, label, .. }) => {
                let opening: String = label.as_ref().unwrap_or(text).chars().take(60).collect();
                starts.push((index + 1, format!("{turn}: {opening}")));
            }
            (Some(turn), _) => starts.push((index + 1, turn.to_string())),
            (None, _) => {}
        }
    }
    starts
}
