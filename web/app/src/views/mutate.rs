//! Mutation testing, with each suggestion a click away.

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_results::{Mutant, Mutants};
use runthrough_views::mutants;

use super::widgets::{Button, LongJob, problem};
use crate::app::App;
use crate::engine::{Engine, Progress};

#[component]
pub fn Mutate() -> impl IntoView {
    let app = expect_context::<App>();
    let (engine, progress) = (Engine::new(), Progress::default());
    let outcome = RwSignal::new(None::<Result<Mutants, String>>);
    let is_old = RwSignal::new(false);
    // The marks go at once, as their lines may have moved.
    let grow_old = move || {
        is_old.set(true);
        app.mutants.set(None);
    };
    Effect::watch(move || app.workspace.bundle.track(), move |(), _, _| grow_old(), false);
    on_cleanup(move || app.mutants.set(None));
    let start = move || {
        let project = app.workspace.project();
        spawn_local(async move {
            let Some(answer) = engine.mutate(&project, progress).await else { return };
            progress.set(None);
            is_old.set(app.workspace.bundle.read_untracked().files != project.files);
            app.mutants.set(answer.clone().ok().filter(|_| !is_old.get_untracked()));
            outcome.set(Some(answer));
        });
    };
    let shown = move || match outcome.read().as_ref()? {
        Ok(found) => Some(mutants(found, |mutant| add_button(app, mutant))),
        Err(reason) => (!is_old.get()).then(|| problem(reason.clone())),
    };
    view! {
        <p class="note">"Plants one small fault at a time, and lists those that no scenario notices."</p>
        <LongJob label="Run the mutants" unit="mutants" engine progress start />
        <Show when=move || is_old.get() && matches!(*outcome.read(), Some(Ok(_)))>
            <p class="banner" role="status">"This list is old: the files have changed since. Run the mutants again."</p>
        </Show>
        {shown}
    }
}

fn add_button(app: App, mutant: &Mutant) -> AnyView {
    if mutant.suggestion.is_none() || mutant.scenario.is_none() {
        return ().into_any();
    }
    let (mutant, is_taken) = (StoredValue::new(mutant.clone()), RwSignal::new(false));
    let add = move || {
        let (project, mutant) = (app.workspace.project(), mutant.get_value());
        is_taken.set(true);
        spawn_local(async move {
            let addition = app.jobs.add_suggestion(&project, &mutant).await;
            is_taken.try_set(addition.is_some_and(|addition| app.take_addition("the assertion", &project, addition)));
        });
    };
    view! { <div class="actions"><Button label="Add this assertion" disabled=is_taken action=add /></div> }.into_any()
}
