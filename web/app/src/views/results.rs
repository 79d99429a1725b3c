//! The report, live: only the runs that have come into view are listed, and only those that are open are rendered.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::{ev, html};

use runthrough_results::Run;
use runthrough_views::{
    Scene, checks, count, diagnostics, filter_bar, run_anchor, run_body, run_heading, run_matches, summary, trials,
};
use wasm_bindgen::prelude::*;

use super::widgets::{Button, centre_current_state};
use crate::app::{App, Pane, Tab};
use crate::bridge::when_in_view;

/// This many red runs start open.
const OPEN_RUNS: usize = 3;
/// The list grows by this many runs when its end comes into view.
const PAGE_RUNS: usize = 40;

#[component]
pub fn ResultList() -> impl IntoView {
    let app = expect_context::<App>();
    let part = move |view: fn(&Scene) -> AnyView| move || app.scene().map(|scene| view(&scene));
    let warnings = |scene: &Scene| {
        diagnostics(
            &scene
                .results
                .packs
                .iter()
                .flat_map(|pack| [&pack.errors[..], &pack.warnings].concat())
                .collect::<Vec<_>>(),
        )
    };
    // Passes so far are no verdict on the whole.
    let headline = move || match app.runner.waiting.get() {
        waiting if waiting == 0 || app.is_viewing() => app.scene().map(|scene| summary(&scene.summary)),
        waiting => {
            let words = if app.runner.busy.get() { "Running:" } else { "Stopped, with" };
            let headline = format!("{words} {} to come", count(waiting, "run"));
            Some(view! { <div class="summary skipped"><p class="summary-headline">{headline}</p></div> }.into_any())
        }
    };
    view! {
        <div role="status">{headline}</div>
        {part(warnings)}
        {part(checks)}
        <section class="section"><h2>"Runs"</h2><RunList /></section>
        {part(runthrough_views::rules)}
        {part(trials)}
    }
}

#[component]
fn RunList() -> impl IntoView {
    let app = expect_context::<App>();
    let (query, verdict, room) =
        (RwSignal::new(String::new()), RwSignal::new("all".to_owned()), RwSignal::new(PAGE_RUNS));
    let found = Memo::new(move |_| {
        let (scene, query, verdict) = (app.scene(), query.read(), verdict.read());
        let is_wanted =
            |run: &Run| ["all", run.verdict.as_str()].contains(&verdict.as_str()) && run_matches(run, &query);
        let runs = scene.iter().flat_map(|scene| scene.runs_worst_first());
        runs.filter(|(_, run)| is_wanted(run)).map(|(id, _)| id.to_owned()).collect::<Vec<_>>()
    });
    let listed = Memo::new(move |_| {
        let (found, link) = (found.read(), app.linked_run.read());
        let linked = link.strip_prefix("#run-").and_then(|_| found.iter().position(|id| link[1..] == run_anchor(id)));
        found[..room.get().max(linked.map_or(0, |place| place + 1)).min(found.len())].to_vec()
    });
    let first_traced = Memo::new(move |_| {
        let scene = app.scene()?;
        listed.read().iter().position(|id| scene.run(id).is_some_and(|run| !run.events.is_empty()))
    });
    let filter = move |event: ev::Event| {
        let input = event_target::<web_sys::HtmlInputElement>(&event);
        (if input.type_() == "search" { query } else { verdict }).set(input.value());
        room.set(PAGE_RUNS);
    };
    let grow = move || _ = listed.try_with_untracked(Vec::len).map(|length| room.set(length + PAGE_RUNS));
    let end = NodeRef::<html::Div>::new();
    end.on_load(move |end| when_in_view(&end, Closure::<dyn Fn()>::new(grow).into_js_value()));
    let rest = move || found.read().len().saturating_sub(listed.read().len());
    view! {
        <div class="runs" on:input=filter>
            {move || app.scene().map(|scene| filter_bar(&scene.summary))}
            <div class="run-list">
                <ForEnumerate each=move || listed.get() key=String::clone let(place, id)>
                    <RunCard id place is_first_traced=Signal::derive(move || first_traced.get() == Some(place.get())) />
                </ForEnumerate>
            </div>
            <p class="note no-runs">"No run matches."</p>
            <div node_ref=end hidden=move || rest() == 0>
                <Button label=Signal::derive(move || format!("Show more of the {} other runs", rest())) repeats=true action=grow />
            </div>
        </div>
    }
}

#[component]
fn RunCard(id: String, place: ReadSignal<usize>, is_first_traced: Signal<bool>) -> impl IntoView {
    let app = expect_context::<App>();
    let (anchor, id) = (run_anchor(&id), StoredValue::new(id));
    let link = StoredValue::new(format!("#{anchor}"));
    // A run that was not played again is not drawn again.

    let run = Memo::new_with_compare(move |_| app.scene()?.run(&id.read_value()).cloned(), is_another);
    let with_run = move |view: fn(&Scene, &Run) -> AnyView| {
        let run = run.get()?;
        Some(view(&*untrack(|| app.scene())?, &run))
    };
    let verdict = move || run.get().map(|run| run.verdict);

    let (body, chosen) = (NodeRef::<html::Div>::new(), RwSignal::new(None));
    let with_body = move |act: fn(&web_sys::Element)| {
        request_animation_frame(move || _ = body.try_get_untracked().flatten().map(|body| act(&body)))
    };
    Effect::new(move || {
        if *app.linked_run.read() == *link.read_value() {
            chosen.set(Some(true));
            with_body(web_sys::Element::scroll_into_view);
        }
    });
    let open = Memo::new(move |_| {
        let is_red = verdict().is_some_and(|verdict| verdict.is_red());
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
    let run_alone = move || app.runner.run_one(id.get_value());
    let trace = move || {
        with_body(|body| _ = centre_current_state(body));
        with_run(run_body)
    };
    let content = move || {
        let other_action = match (app.is_viewing(), app.disk) {
            (true, _) => view! { <a class="run-action" href=link.get_value()>"Link to this run"</a> }.into_any(),
            (false, Some(_)) => {
                view! { <Button label="Run this one" class="run-action" action=run_alone /> }.into_any()
            }
            (false, None) => ().into_any(),
        };
        view! { <Button label="Step through" class="run-action" action=step />{other_action}{trace} }
    };
    view! {
        <details class=move || format!("run {}", verdict().map_or("", |verdict| verdict.as_str())) open=open>
            <summary on:click=toggle>{move || with_run(run_heading)}</summary>
            <div class="run-body" id=anchor node_ref=body>{move || open.get().then(content)}</div>
        </details>
    }
}

fn is_another(old: Option<&Option<Arc<Run>>>, new: Option<&Option<Arc<Run>>>) -> bool {
    let address = |run: Option<&Option<Arc<Run>>>| run.and_then(Option::as_ref).map(Arc::as_ptr);
    address(old) != address(new)
}
