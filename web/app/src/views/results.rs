//! The report, live: only the runs that are open are rendered.

use leptos::ev;
use leptos::prelude::*;
use runthrough_report::{Scene, checks, diagnostics, filter_bar, run_anchor, run_body, run_heading, run_matches};
use runthrough_report::{summary, trials};
use runthrough_results::Run;

use super::widgets::{Button, centre_current_state};
use crate::app::{App, Pane, Tab};

/// This many red runs start open.
const OPEN_RUNS: usize = 3;

#[component]
pub fn ResultList() -> impl IntoView {
    let app = expect_context::<App>();
    let query = RwSignal::new(String::new());
    let ids = Memo::new(move |_| {
        let (scene, query) = (app.scene(), query.read());
        let runs = scene.iter().flat_map(|scene| scene.runs_worst_first());
        runs.filter(|run| run_matches(run, &query)).map(Run::id).collect::<Vec<_>>()
    });
    let first_traced = Memo::new(move |_| {
        let scene = app.scene()?;
        ids.read().iter().position(|id| scene.run(id).is_some_and(|run| !run.events.is_empty()))
    });
    let search = move |event: ev::Event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        if input.type_() == "search" {
            query.set(input.value());
        }
    };
    let part = move |view: fn(&Scene) -> AnyView| move || app.scene().map(|scene| view(&scene));
    let warnings = |scene: &Scene| {
        diagnostics(&scene.results.packs.iter().flat_map(|pack| pack.warnings.clone()).collect::<Vec<_>>())
    };
    view! {
        <div role="status">{part(|scene| summary(&scene.results))}</div>
        {part(warnings)}
        {part(checks)}
        <section class="section">
            <h2>"Runs"</h2>
            <div class="runs" on:input=search>
                {part(|scene| filter_bar(&scene.results))}
                <div class="run-list">
                    <ForEnumerate each=move || ids.get() key=String::clone let(place, id)>
                        <RunCard id place is_first_traced=Signal::derive(move || first_traced.get() == Some(place.get())) />
                    </ForEnumerate>
                </div>
                <p class="note no-runs">"No run matches."</p>
            </div>
        </section>
        {part(trials)}
    }
}

#[component]
fn RunCard(id: String, place: ReadSignal<usize>, is_first_traced: Signal<bool>) -> impl IntoView {
    let app = expect_context::<App>();
    let id = StoredValue::new(id);
    let with_run = move |view: &dyn Fn(&Scene, &Run) -> AnyView| {
        let scene = app.scene()?;
        Some(view(&scene, scene.run(&id.read_value())?))
    };
    let verdict = Memo::new(move |_| Some(app.scene()?.run(&id.read_value())?.verdict));
    let anchor = run_anchor(&id.read_value());
    let link = format!("#{anchor}");
    let is_target = window().location().hash().is_ok_and(|hash| hash == link);
    let body = NodeRef::<leptos::html::Div>::new();
    if is_target {
        body.on_load(|body| request_animation_frame(move || body.scroll_into_view()));
    }
    let chosen = RwSignal::new(is_target.then_some(true));
    let open = Memo::new(move |_| {
        let is_red = verdict.get().is_some_and(|verdict| verdict.is_red());
        chosen.get().unwrap_or_else(|| is_first_traced.get() || (is_red && place.get() < OPEN_RUNS))
    });
    let toggle = move |event: ev::MouseEvent| {
        event.prevent_default();
        chosen.set(Some(!open.get_untracked()));
    };
    let step = move || {
        app.stepped.set(Some(id.get_value()));
        app.tab.set(Tab::Step);
        app.pane.set(Pane::Results);
    };
    let trace = move || {
        request_animation_frame(move || _ = body.try_get_untracked().flatten().map(|body| centre_current_state(&body)));
        with_run(&run_body)
    };
    let content = move || {
        view! {
            <Button label="Step through" class="run-action" action=step />
            {app.is_viewing().then(|| view! { <a class="run-action" href=link.clone()>"Link to this run"</a> })}
            {trace}
        }
    };
    view! {
        <details class=move || format!("run {}", verdict.get().map_or("", |verdict| verdict.as_str())) open=open>
            <summary on:click=toggle>{move || with_run(&run_heading)}</summary>
            <div class="run-body" id=anchor node_ref=body>{move || open.get().then(&content)}</div>
        </details>
    }
}
