//! The current results against a baseline.

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::limits;
use runthrough_messages::Side;
use runthrough_results::Results;
use runthrough_views::diff;

use super::widgets::{Button, problem};
use crate::app::{App, Tab};
use crate::bridge::pick_files;
use crate::engine::{Answer, Engine};
use crate::picked;
use crate::workspace::Baseline;

#[component]
pub fn Compare() -> impl IntoView {
    let app = expect_context::<App>();
    let (engine, baseline) = (Engine::new(), app.workspace.baseline);
    let outcome = RwSignal::new(None);
    Effect::new(move || {
        outcome.set(None);
        engine.cancel();
        let is_wanted = app.tab.get() == Tab::Compare && !app.runner.busy.get() && app.runner.loaded.get();
        if let Some(baseline) = baseline.get().filter(|_| is_wanted) {
            spawn_local(async move {
                let answer = match current(app).await {
                    Ok(current) => engine.diff(&baseline.side, &current, app.runner.suite.get_untracked()).await,
                    Err(reason) => Some(Err(reason)),
                };
                if answer.is_some() {
                    outcome.try_set(answer);
                }
            });
        }
    });
    let take = move |baseline: Answer<Baseline>| match baseline {
        Some(Ok(baseline)) => app.workspace.pin(baseline),
        Some(Err(reason)) => app.complain(format!("Cannot use that as the baseline: {reason}.")),
        None => {}
    };
    let pinned = |side| Baseline { description: "the results that you pinned".to_owned(), side };
    let pin = move || spawn_local(async move { take(Some(current(app).await.map(pinned))) });
    let load = move || spawn_local(async move { take(picked_baseline().await.transpose()) });
    let shown = move || match outcome.get().zip(app.runner.scene.get_untracked()) {
        Some((Ok(differences), scene)) => diff(&scene, &differences),
        Some((Err(reason), _)) => problem(reason),
        None => view! { <p class="note">"Comparing…"</p> }.into_any(),
    };
    view! {
        <p class="note">{move || baseline.get().map(|baseline| format!("The baseline is {}.", baseline.description))}</p>
        <div class="actions">
            <Button label="Pin the current results" disabled=app.runner.busy action=pin />
            <Button label="Load a results.json…" action=load />
        </div>
        {shown}
    }
}

/// The browser cannot play again what the native engine played, so there the results stand for the files.
async fn current(app: App) -> Result<Side, String> {
    match app.disk {
        Some(_) => app.runner.results_on_show().map(Side::Results).ok_or_else(|| "nothing has run".to_owned()),
        None => Ok(Side::Files(app.workspace.project().files)),
    }
}

async fn picked_baseline() -> Result<Option<Baseline>, String> {
    let Some(file) = picked::files_of(pick_files(false, ".json")).await?.pop() else { return Ok(None) };
    let text =
        String::from_utf8(picked::read(&file, limits::RESULTS_BYTES).await?).map_err(|_| "it is not UTF-8 text")?;
    Results::from_json(&text)?;
    Ok(Some(Baseline { description: file.path(), side: Side::Results(text) }))
}
