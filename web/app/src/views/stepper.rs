//! A run, one event at a time.

use leptos::prelude::*;
use runthrough_report::moment;

use super::widgets::{Button, Choice, centre_current_state};
use crate::app::{App, Tab};

#[component]
pub fn Stepper() -> impl IntoView {
    let app = expect_context::<App>();
    let runs = Memo::new(move |_| {
        let scene = app.scene();
        let runs = scene.iter().flat_map(|scene| scene.runs_worst_first()).filter(|run| !run.events.is_empty());
        runs.map(|run| (run.id(), format!("{} ({})", run.title(), run.verdict.as_str()))).collect::<Vec<_>>()
    });
    let id = Memo::new(move |shown: Option<&Option<String>>| {
        let runs = runs.read();
        let wanted = app.stepped.get().or_else(|| shown.cloned().flatten());
        wanted.filter(|id| runs.iter().any(|run| run.0 == *id)).or_else(|| Some(runs.first()?.0.clone()))
    });
    let total = Memo::new(move |_| Some(app.scene()?.run(&id.get()?)?.events.len()));
    let total = move || total.get().unwrap_or(0);
    let wanted = RwSignal::new(0_usize);
    Effect::watch(move || id.get(), move |_, _, _| wanted.set(0), false);
    let played = move || wanted.get().min(total());
    let shown = move || {
        let scene = app.scene().filter(|_| app.tab.get() == Tab::Step)?;
        request_animation_frame(|| {
            _ = document().query_selector(".moment").ok().flatten().map(|moment| centre_current_state(&moment))
        });
        Some(moment(&scene, scene.run(&id.get()?)?, played()))
    };
    view! {
        <Show when=move || id.read().is_some() fallback=|| view! { <p class="note">"No run has a trace to step through."</p> }>
            <div class="step-controls">
                <Choice label="Run" options=runs value=id choose=move |id| app.stepped.set(Some(id)) />
                <Button label="Back" repeats=true action=move || wanted.set(played().saturating_sub(1)) />
                <input
                    type="range"
                    aria-label="Event"
                    min="0"
                    max=move || total().to_string()
                    prop:value=move || played().to_string()
                    on:input=move |event| wanted.set(event_target_value(&event).parse().unwrap_or(0))
                />
                <span class="note position">{move || format!("{} of {}", played(), total())}</span>
                <Button label="Next" repeats=true class="primary" action=move || wanted.set((played() + 1).min(total())) />
            </div>
            {shown}
        </Show>
    }
}
