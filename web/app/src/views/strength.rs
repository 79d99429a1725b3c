//! Making a suite stronger: generated scenarios and mutation testing.

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_messages::Generated;
use runthrough_report::{count, mutants};

use super::widgets::{Button, problem};
use crate::app::{App, NoticeExtra};
use crate::engine::Engine;

#[component]
pub fn Generate() -> impl IntoView {
    let app = expect_context::<App>();
    let notes = RwSignal::new(Vec::new());
    let nothing_missed = Signal::derive(move || {
        let scene = app.scene();
        let mut coverage =
            scene.iter().flat_map(|scene| &scene.results.packs).filter_map(|pack| pack.coverage.as_ref());
        coverage.all(|coverage| coverage.transitions.missed.is_empty())
    });
    let generate = move || {
        let project = app.workspace.project();
        spawn_local(async move {
            match app.jobs.generate(&project).await {
                Some(Ok(_)) if app.workspace.bundle.read_untracked().files != project.files => {
                    app.complain("The pack changed meanwhile, so nothing was added. Try again.");
                }
                Some(Ok(Generated { files, notes: remarks, suite })) => {
                    notes.try_set(remarks);
                    app.tell(format!("Wrote {}.", count(files.len(), "file")), NoticeExtra::None);
                    for (file, text) in files.into_iter().rev() {
                        let file = app.runner.path_of(&file);
                        app.workspace.write(file.clone(), text);
                        app.workspace.file.set(Some(file));
                    }
                    if let Some(suite) = suite {
                        app.workspace.choose_suite(app.runner.path_of(&suite));
                    }
                }
                Some(Err(reason)) => app.complain(format!("Cannot generate scenarios: {reason}.")),
                None => {}
            }
        });
    };
    view! {
        <div class="generate" hidden=move || nothing_missed.get() && notes.read().is_empty()>
            <Button label="Generate scenarios for the missed transitions" class="primary" disabled=nothing_missed action=generate />
            {move || notes.get().into_iter().map(|note| view! { <p class="note">{note}</p> }).collect_view()}
        </div>
    }
}

#[component]
pub fn Mutate() -> impl IntoView {
    let app = expect_context::<App>();
    let engine = Engine::new();
    // Mutants done and in all, while they run.
    let progress = RwSignal::new(None::<(u32, u32)>);
    let refusal = RwSignal::new(None);
    let reset = move || {
        engine.cancel();
        progress.set(None);
        refusal.set(None);
        app.mutants.set(None);
    };
    Effect::watch(move || app.workspace.bundle.track(), move |(), _, _| reset(), false);
    on_cleanup(move || app.mutants.set(None));
    let start = move || {
        reset();
        progress.set(Some((0, 0)));
        spawn_local(async move {
            let report_progress = move |done, total| _ = progress.try_set(Some((done, total)));
            let Some(answer) = engine.mutate(&app.workspace.project(), report_progress).await else { return };
            progress.try_set(None);
            match answer {
                Ok(mutants) => app.mutants.set(Some(mutants)),
                Err(reason) => drop(refusal.try_set(Some(reason))),
            }
        });
    };
    let running = move || progress.read().is_some();
    let bar = move || {
        let (done, total) = progress.get()?;
        Some(view! {
            <progress aria-label="Mutants run" max=total.max(1).to_string() value=done.to_string()></progress>
            <span class="note">{if total == 0 { "Starting…".to_owned() } else { format!("{done} of {total}") }}</span>
        })
    };
    view! {
        <p class="note">"Plants one small fault at a time, and lists those that no scenario notices."</p>
        <div class="actions">
            <Button
                label=Signal::derive(move || if running() { "Stop" } else { "Run the mutants" }.to_owned())
                class="primary"
                action=move || if running() { reset() } else { start() }
            />
            {bar}
        </div>
        {move || refusal.get().map(problem)}
        {move || app.mutants.read().as_ref().map(mutants)}
    }
}
