//! What the pack comes to, and whether the results on show can be trusted. It stands above every tab.

use leptos::prelude::*;
use runthrough_messages::Standing;
use runthrough_results::Severity;
use runthrough_views::{count, diagnostics};

use crate::app::App;

/// So many files or runs are named.
const MOST_NAMED: usize = 3;

#[component]
pub fn Status() -> impl IntoView {
    let app = expect_context::<App>();
    let status = Memo::new(move |_| status(app));
    let errors = Memo::new(move |_| {
        let all = app.runner.diagnostics.get().into_iter();
        all.filter(|one| one.severity == Severity::Error || !app.runner.loaded.get()).collect::<Vec<_>>()
    });
    view! {
        <div class="status" data-state=move || status.read().0>
            <p role="status">{move || status.get().1}</p>
            <Show when=move || !errors.read().is_empty()>
                <div class="report" tabindex="0">{move || diagnostics(&errors.read())}</div>
            </Show>
        </div>
    }
}

/// A name for the style sheet, and the words.
fn status(app: App) -> (&'static str, String) {
    let runner = app.runner;
    if runner.busy.get() {
        let to_come = Some(runner.waiting.get()).filter(|runs| *runs > 0).map(|runs| format!(" {runs} to come"));
        return ("running", format!("Running…{}", to_come.unwrap_or_default()));
    }
    let lost_server = app.disk.and_then(|disk| disk.problem.get()).map(|_| "`runthrough ui` is out of reach".into());
    if let Some(reason) = lost_server.or(runner.failure.get()) {
        return ("stale", format!("! Stale: {reason}."));
    }
    if !runner.loaded.get() {
        let earlier = if runner.scene.read().is_some() { " The results below are from before." } else { "" };
        return ("unloaded", format!("✕ The pack does not load, so nothing ran.{earlier}"));
    }
    let (Some(standing), Some(scene)) = (runner.standing.get(), runner.scene.get()) else {
        return ("stale", "! Stale: the runs did not finish.".to_owned());
    };
    if app.disk.is_some_and(|disk| !disk.unsaved.read().is_empty()) {
        return ("stale", "! Stale: these are the results of the disk, which lacks some of your edits.".to_owned());
    }
    let (Standing { exit_code, unplayed, stale, changed }, tally) = (standing, scene.summary.tally());
    if !stale.is_empty() {
        let titles = stale.iter().filter_map(|id| Some(scene.run(id)?.key().title())).collect();
        let cause = match changed.is_empty() {
            true => "Run was stopped".to_owned(),
            false => format!("{} changed", some_of(changed)),
        };
        return ("stale", format!("! Stale: {cause} since {} last ran.", some_of(titles)));
    }
    let gate = scene.results.missed_gate.as_ref().map(|gate| format!("; {gate}")).unwrap_or_default();
    match exit_code {
        _ if unplayed > 0 => ("unplayed", format!("! No verdict yet: press Run for {}.", count(unplayed, "more run"))),
        0 => ("passed", format!("✓ Passes: {tally}")),
        1 => ("failed", format!("✕ Fails: {tally}{gate}")),
        2 => ("nothing", format!("! No pass: {tally}{gate}")),
        _ => ("error", format!("! Could not finish: {tally}")),
    }
}

fn some_of(mut names: Vec<String>) -> String {
    let others = names.len().saturating_sub(MOST_NAMED);
    names.truncate(MOST_NAMED);
    names.join(", ") + &if others > 0 { format!(" and {others} more") } else { String::new() }
}
