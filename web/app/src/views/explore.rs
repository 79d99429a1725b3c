//! The search for what the worst model could do, with each witness to step through or to keep.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_results::{Explored, Finding};
use runthrough_views::{Scene, explored};

use super::stepper::Trace;
use super::widgets::{Button, Choice, LongJob, problem};
use crate::app::{App, NoticeExtra};
use crate::engine::{Engine, Progress};

const BUDGETS: [(u32, &str); 3] =
    [(20_000, "20,000 calls"), (200_000, "200,000 calls"), (1_000_000, "1,000,000 calls")];

#[component]
pub fn Explore() -> impl IntoView {
    let app = expect_context::<App>();
    let (engine, progress) = (Engine::new(), Progress::default());
    let outcome = RwSignal::new(None::<Result<Explored, String>>);
    let (is_old, budget) = (RwSignal::new(false), RwSignal::new(BUDGETS[0].0));
    Effect::watch(move || app.workspace.bundle.track(), move |(), _, _| is_old.set(true), false);
    let start = move || {
        let project = app.workspace.project();
        spawn_local(async move {
            let Some(answer) = engine.explore(&project, budget.get_untracked(), progress).await else { return };
            progress.set(None);
            is_old.set(app.workspace.bundle.read_untracked().files != project.files);
            outcome.set(Some(answer));
        });
    };
    let shown = move || {
        Some(match outcome.read().as_ref()? {
            Ok(search) => explored(search, |index| witness(app, &search.findings[index], index == 0)),
            Err(reason) => problem(reason.clone()),
        })
    };
    let budgets = Vec::from(BUDGETS.map(|(calls, label)| (calls.to_string(), label.to_owned())));
    view! {
        <p class="note">"Tries the calls that a model could make, and shows the shortest way to break a rule or a script."</p>
        <Choice
            label="At most"
            options=budgets
            value=Signal::derive(move || Some(budget.get().to_string()))
            choose=move |calls: String| budget.set(calls.parse().unwrap_or(BUDGETS[0].0))
        />
        <LongJob label="Start exploring" unit="calls" engine progress start />
        <Show when=move || is_old.get() && outcome.read().is_some()>
            <p class="banner" role="status">"This search is old: the files have changed since. Explore again."</p>
        </Show>
        {shown}
    }
}

fn witness(app: App, finding: &Finding, starts_open: bool) -> AnyView {
    let keep = finding.scenario.clone().map(|(file, text)| {
        let add = move || match app.history.add(&app.runner.path_of(&file), text.clone()) {
            Ok(()) => app.tell(format!("Added {file}. It fails until the fault is mended."), NoticeExtra::None),
            Err(reason) => app.complain(format!("Cannot add the scenario: {reason}.")),
        };
        view! { <Button label="Add as a scenario" action=add /> }
    });
    let played = finding.run.clone().zip(app.runner.scene.get_untracked()).map(|(run, scene)| {
        let run = Arc::new(run);
        (Arc::new(Scene::of_parts(scene.results.clone(), vec![(run.id(), run.clone())], Some(&scene))), run)
    });
    let (is_open, has_run) = (RwSignal::new(starts_open), played.is_some());
    let played = Signal::stored(played);
    view! {
        <div class="actions">
            {keep}
            <Show when=move || has_run && !is_open.get()><Button label="Open the witness" action=move || is_open.set(true) /></Show>
        </div>
        <Show when=move || has_run && is_open.get()><div class="preview-run"><Trace played /></div></Show>
    }
    .into_any()
}
