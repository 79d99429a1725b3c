//! The report, live. The list of runs is the script's, as in `report.html`.

use leptos::html;
use leptos::prelude::*;
use runthrough_views::{Scene, allowed, checks, count, diagnostics, rules, run_anchor, run_matches, summary, trials};
use wasm_bindgen::prelude::*;

use super::stepper::ShownRun;
use super::widgets::Button;
use crate::app::{App, Tab};
use crate::bridge::list_runs;

#[component]
pub fn ResultList() -> impl IntoView {
    let app = expect_context::<App>();
    let part = move |view: fn(&Scene) -> AnyView| move || app.scene().map(|scene| view(&scene));
    // Passes so far are no verdict on the whole.
    let headline = move || match app.runner.waiting.get() {
        waiting if waiting == 0 || app.is_viewing() => app.scene().map(|scene| summary(&scene.summary)),
        waiting => {
            let words = if app.runner.busy.get() { "Running:" } else { "Stopped, with" };
            let headline = format!("{words} {} to come", count(waiting, "run"));
            Some(view! { <div class="summary skipped"><p class="summary-headline">{headline}</p></div> }.into_any())
        }
    };

    let has_broken_rule = Memo::new(move |_| {
        app.scene().is_some_and(|scene| scene.results.rules.iter().any(|rule| !rule.broken_by.is_empty()))
    });
    // Most edits leave them as they are, and drawing them again would be much of an edit's cost.
    let checked = Memo::new(move |_| app.scene().map(|scene| scene.results.checks.clone()).unwrap_or_default());
    // Beside the editor there is little room, so what has nothing red comes after the runs.
    let around_runs = move |is_above: bool| {
        let is_here = move |is_red: bool| (is_red || app.is_viewing()) == is_above;
        let rules = move || app.scene().filter(|_| is_here(has_broken_rule.get())).map(|scene| rules(&scene));
        let checks = move || {
            let is_here = is_here(checked.read().iter().any(|check| check.verdict.is_red()));
            untrack(|| app.scene()).filter(|_| is_here).map(|scene| checks(&scene))
        };
        (rules, checks)
    };
    view! {
        <div role="status">{headline}</div>
        {part(|scene| diagnostics(&scene.results.pack_diagnostics()))}
        {around_runs(true)}
        <section class="section runs"><h2>"Runs"</h2><RunList /></section>
        <Show when=move || !app.is_viewing() && app.tab.get() == Tab::Results><Preview /></Show>
        {around_runs(false)}
        {part(trials)}
        {part(allowed)}
    }
}

#[component]
fn RunList() -> impl IntoView {
    let app = expect_context::<App>();
    let host = NodeRef::<html::Div>::new();
    let search = Closure::<dyn Fn(String) -> Vec<String>>::new(move |words: String| {
        let scene = untrack(|| app.scene());
        let runs = scene.iter().flat_map(|scene| scene.runs_worst_first());
        runs.filter(|(_, run)| run_matches(run, &words)).map(|(id, _)| run_anchor(id)).collect()
    });
    let search = search.into_js_value();
    Effect::new(move || {
        if let Some((host, scene)) = host.get().zip(app.scene()) {
            let stale = if app.is_viewing() { Default::default() } else { app.runner.stale.get() };
            list_runs(&host, &scene.listing(&stale), &search);
        }
    });
    view! { <div node_ref=host></div> }
}

/// The run that was chosen in the list, else its first.
#[component]
fn Preview() -> impl IntoView {
    let app = expect_context::<App>();
    let run_alone = move || app.shown_run.get_untracked().into_iter().for_each(|id| app.runner.run_one(id));
    view! {
        <div class="preview-run" hidden=move || app.shown_run.read().is_none()>
            <div class="actions">
                {app.disk.map(|_| view! { <Button label="Run this one" action=run_alone /> })}
                <Button label="Step through" action=move || app.tab.set(Tab::Step) />
            </div>
            <ShownRun />
        </div>
    }
}
