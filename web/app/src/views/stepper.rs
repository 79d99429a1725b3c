//! A run on one screen, and the place that says which.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use leptos::prelude::*;
use runthrough_results::{Location, Run};
use runthrough_views::{Scene, anchored_run, run_anchor, trace};
use wasm_bindgen::JsCast;
use web_sys::CustomEvent;

use crate::app::{App, Tab};
use crate::bridge;

/// Keeps [`App::shown_run`] and the tab in step with the script's place, for as long as the calling component lives.
/// A results file keeps its place in the address. The playground's address names the pack, and it always shows a run.
pub fn follow_place(app: App, is_file: bool) {
    let follow = move |event: web_sys::Event| {
        let (run, shown) = (bridge::placed_run(), if is_file { bridge::placed_run() } else { bridge::listed_run() });
        let shown = shown.as_deref().and_then(anchored_run);
        if app.shown_run.get_untracked() != shown {
            app.shown_run.set(shown);
        }
        let is_link = event.dyn_ref::<CustomEvent>().is_some_and(|event| event.detail().is_truthy());
        match (run, app.tab.get_untracked()) {
            (_, Tab::Results) => {}
            (None, _) if is_link => app.tab.set(Tab::Results),
            (Some(_), _) if is_link && !is_file => app.tab.set(Tab::Step),
            _ => {}
        }
    };
    let listeners = [
        window_event_listener_untyped("place", follow),
        window_event_listener_untyped("listed", follow),
        window_event_listener_untyped("source", move |event| _ = show_source(app, &event)),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    Effect::new(move || {
        app.viewed.track();
        bridge::reset_place(is_file);
    });
}

/// Moves the editor, and leaves the focus and a narrow screen where they are.
fn show_source(app: App, event: &web_sys::Event) -> Option<()> {
    let at: Location = bridge::parse(&event.dyn_ref::<CustomEvent>()?.detail().as_string()?).ok()?;
    let file = Some(app.runner.path_of(&at.file)).filter(|file| app.workspace.has(file))?;
    app.workspace.file.set(Some(file));
    app.wanted_place.set(Some((at, false)));
    Some(())
}

#[component]
pub fn Stepper() -> impl IntoView {
    let app = expect_context::<App>();
    // The pager needs the place to name the run.
    Effect::new(move || {
        if let Some(id) = app.shown_run.get() {
            bridge::place_run(&run_anchor(&id));
        }
    });
    let is_missing = move || app.scene().zip(app.shown_run.get()).is_none_or(|(scene, id)| scene.run(&id).is_none());
    view! {
        <div class="report screen">
            <run-pager></run-pager>
            <div class="stage">
                <Show when=is_missing><p role="alert">"These results have no such run."</p></Show>
                <ShownRun />
            </div>
        </div>
    }
}

#[component]
pub fn ShownRun() -> impl IntoView {
    let app = expect_context::<App>();
    let played = Signal::derive(move || {
        let scene = app.scene()?;
        Some((scene.clone(), scene.run(&app.shown_run.get()?)?.clone()))
    });
    view! { <Trace played /> }
}

type Played = (Arc<Scene>, Arc<Run>);

/// The script changes a trace's elements, so each run gets new ones. A run that was not played again keeps them.
#[component]
pub fn Trace(played: Signal<Option<Played>>) -> impl IntoView {
    static DRAWN: AtomicU32 = AtomicU32::new(0);
    let played = Memo::new_with_compare(move |_| played.get(), |old, new| identity(old) != identity(new));
    let keyed = move || played.get().map(|played| (DRAWN.fetch_add(1, Ordering::Relaxed), played));
    view! { <For each=keyed key=|(number, _)| *number children=|(_, (scene, run))| trace(&scene, &run) /> }
}

/// The text of a run's prompts may come later than the run.
fn identity(played: Option<&Option<Played>>) -> Option<(*const Run, bool)> {
    played?.as_ref().map(|(scene, run)| (Arc::as_ptr(run), scene.results.texts.is_empty()))
}
