//! The current results against a baseline.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::limits;
use runthrough_report::diff;
use runthrough_results::Results;

use super::widgets::{Button, problem};
use crate::app::{App, Tab};
use crate::bridge::pick_files;
use crate::engine::Engine;
use crate::open;

#[derive(Clone)]
pub struct Baseline {
    description: String,
    results: Arc<str>,
}

/// A baseline that takes the first results to arrive.
pub fn first_results(app: App) -> RwSignal<Option<Baseline>> {
    let baseline = RwSignal::new(None);
    Effect::new(move || {
        if baseline.read_untracked().is_none() && !app.runner.busy.get() {
            let description = "the pack as it was opened".to_owned();
            baseline.set(app.runner.results.get().map(|results| Baseline { description, results }));
        }
    });
    baseline
}

#[component]
pub fn Compare(baseline: RwSignal<Option<Baseline>>) -> impl IntoView {
    let app = expect_context::<App>();
    let engine = Engine::new();
    let outcome = RwSignal::new(None);
    Effect::new(move || {
        outcome.set(None);
        let Some((baseline, results)) = baseline.get().zip(app.runner.results.get()) else { return };
        if app.tab.get() == Tab::Compare {
            spawn_local(async move {
                if let Some(answer) = engine.diff(&baseline.results, &results).await {
                    outcome.try_set(Some(answer));
                }
            });
        }
    });
    let pin = move || {
        let description = "the results that you pinned".to_owned();
        baseline.set(app.runner.results.get_untracked().map(|results| Baseline { description, results }));
    };
    let load = move || {
        spawn_local(async move {
            match picked_baseline().await {
                Ok(None) => {}
                Ok(picked) => drop(baseline.try_set(picked)),
                Err(reason) => app.complain(format!("Cannot use that file as the baseline: {reason}.")),
            }
        });
    };
    view! {
        <p class="note">{move || baseline.get().map(|baseline| format!("The baseline is {}.", baseline.description))}</p>
        <div class="actions">
            <Button label="Pin the current results" action=pin />
            <Button label="Load a results.json…" action=load />
        </div>
        {move || Some(match outcome.get()? {
            Ok(differences) => diff(&*app.scene()?, &differences),
            Err(reason) => problem(reason),
        })}
    }
}

async fn picked_baseline() -> Result<Option<Baseline>, String> {
    let Some(file) = open::picked_files(pick_files(false, ".json")).await?.pop() else { return Ok(None) };
    let text =
        String::from_utf8(open::read(&file, limits::RESULTS_BYTES).await?).map_err(|_| "it is not UTF-8 text")?;
    Results::from_json(&text)?;
    Ok(Some(Baseline { description: file.path(), results: text.into() }))
}
