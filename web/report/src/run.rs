//! One run: its line in the list, and what opens under it.

use leptos::prelude::*;
use runthrough_results::{EventKind, Run, Status, StoreFiles, Usage, Verdict, json};

use crate::detail::{diagnostics, position};
use crate::graph::{Marks, figure};
use crate::scene::Scene;
use crate::timeline::{changes_text, event, timeline};
use crate::widgets::{
    anchor, chip, code, count, diff_lines, facts, fold, note, path_text, preformatted, verdict_badge,
};

/// The id of the element that a link to the run points at.
pub fn run_anchor(run_id: &str) -> String {
    anchor("run", run_id)
}

pub(crate) fn store_file_anchor(id: &str) -> String {
    anchor("store-file", id)
}

/// The content of a run's `<summary>`.
pub fn run_heading(scene: &Scene, run: &Run) -> AnyView {
    let mut chips = Vec::new();
    chips.extend(scene.has_several_packs().then(|| chip(&run.pack)));
    chips.extend((run.provider != run.source.as_str()).then(|| chip(&run.provider)));
    chips.push(chip(run.source.as_str()));
    chips.extend((run.trial > 1).then(|| chip(format!("trial {}", run.trial))));
    chips.extend(scene.tolerates(run).then(|| chip("within the pass rate")));
    let gist = run.skip_reason.clone().or_else(|| first_fault(run)).unwrap_or_else(|| path_text(&run.path()));
    view! {
        {verdict_badge(run.verdict)}
        <strong class="run-name">{run.scenario.as_str()}</strong>
        <span class="chips">{chips}</span>
        <span class="gist">{gist}</span>
    }
    .into_any()
}

fn is_fault(kind: &EventKind) -> bool {
    match kind {
        EventKind::Assertion(assertion) => assertion.verdict.is_red(),
        EventKind::Problem { .. } => true,
        _ => false,
    }
}

fn first_fault(run: &Run) -> Option<String> {
    let fault = run.events.iter().find(|event| is_fault(&event.kind))?;
    let what = match &fault.kind {
        EventKind::Assertion(assertion) if assertion.verdict == Verdict::Failed => {
            format!("{} did not hold", assertion.name)
        }
        EventKind::Assertion(assertion) => format!("{} could not be checked", assertion.name),
        EventKind::Problem { detail, .. } => detail.message.as_deref()?.lines().next()?.to_owned(),
        _ => return None,
    };
    Some(fault.turn.map_or_else(|| what.clone(), |turn| format!("Turn {turn}: {what}")))
}

/// The first fault, the graph with the run's path, the timeline and the saved session.
pub fn run_body(scene: &Scene, run: &Run) -> AnyView {
    (run_lead(run), run_columns(scene, run)).into_any()
}

pub(crate) fn run_lead(run: &Run) -> AnyView {
    let mut about: Vec<_> = run.at.iter().map(position).collect();
    about.extend(run.tags.iter().map(|tag| chip(format!("#{tag}"))));
    about.extend(run.variant.as_ref().map(chip));
    about.extend(usage_text(&run.usage).map(chip));
    let fault = run.events.iter().find(|event| is_fault(&event.kind)).map(|fault| {
        view! { <div class="first-fault">{event(fault)}</div> }
    });

    view! {
        <div class="about">{about}</div>
        {crate::strip::strip(run)}
        {run.description.as_ref().map(note)}
        {run.skip_reason.as_ref().map(|reason| note(format!("Skipped: {reason}")))}
        {diagnostics(&run.warnings)}
        {fault}
    }
    .into_any()
}

pub(crate) fn run_columns(scene: &Scene, run: &Run) -> AnyView {
    let layout = if run.events.is_empty() { None } else { scene.layout(&run.pack) };
    let graph = layout.map(|layout| {
        let label = format!("Workflow, with the path {}", path_text(&run.path()));
        figure(layout, &Marks::of_trace(layout.graph(), run.start.as_deref(), &run.events), label)
    });
    view! { <div class="run-columns">{graph}<div>{timeline(scene, run)}{session(scene, run)}</div></div> }.into_any()
}

fn usage_text(usage: &Usage) -> Option<String> {
    let parts = [
        (usage.tokens() > 0).then(|| format!("{} tokens", usage.tokens())),
        usage.cost_usd.filter(|cost| *cost > 0.0).map(|cost| format!("${cost:.4}")),
        (usage.latency_ms > 0).then(|| format!("{} ms", usage.latency_ms)),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(" · "))
}

fn session(scene: &Scene, run: &Run) -> Option<AnyView> {
    if run.events.is_empty() {
        return None;
    }
    let session = &run.session;
    let status = if session.status == Status::Completed { "completed" } else { "running" };
    let files = if scene.lists_store_files { session.store_files.clone() } else { StoreFiles::default() };
    let (store, changes) = files.split(&session.store);
    let has_store = store.as_map().is_some_and(|store| !store.is_empty());
    let links = files.0.iter().map(|(key, file)| {
        view! { <p><a href=format!("#{}", store_file_anchor(&file.id))>{key.clone()}</a></p> }
    });
    let links = (!files.is_empty()).then(|| links.collect_view().into_any());
    let artifacts: Vec<_> = session.artifacts.iter().map(|(name, text)| format!("{name}: {text}")).collect();
    let saved = facts([
        ("id", Some(code(&session.id))),
        ("state", session.state.as_ref().map(code)),
        ("clock", session.now.as_ref().map(code)),
        ("store", has_store.then(|| preformatted(&json::pretty(&store.to_value())))),
        ("from files", links),
        ("changed in them", (!changes.is_empty()).then(|| diff_lines(&changes_text(&changes)))),
        ("artifacts", (!artifacts.is_empty()).then(|| preformatted(&artifacts.join("\n")))),
    ])?;
    let turns = run.events.iter().filter_map(|event| event.turn).max().unwrap_or(0);
    Some(fold(format!("Saved session: {status} after {}", count(turns as usize, "turn")), false, saved))
}
