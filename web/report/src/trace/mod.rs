//! One run on one screen: the graph and the store, the timeline, and the detail of each of its lines.
//!
//! All of it is drawn at once. `assets/js/trace.js` then shows the line that is chosen.

mod detail;
mod moment;
mod request;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use runthrough_results::{EventKind, Run, Status, StoreFiles, Usage};
use serde_json::json;

use self::moment::Moment;
use crate::detail::{diagnostics, position};
use crate::graph::{Marks, figure};
use crate::place::run_anchor;
use crate::scene::Scene;
use crate::widgets::{chip, count, note, path_text, verdict_badge};

pub fn trace(scene: &Scene, run: &Run) -> AnyView {
    let moments = moment::moments(run, scene.results.pack(&run.pack));
    let skipped = run.skip_reason.as_ref().map(|reason| note(format!("Skipped: {reason}")));
    view! {
        <run-trace class=format!("trace {}", run.verdict.as_str()) id=run_anchor(&run.id())>
            {head(scene, run)}
            <div class="trace-notes" tabindex="0">{run.description.as_ref().map(note)}{skipped}{diagnostics(&run.warnings)}</div>
            {(!moments.is_empty()).then(|| panes(scene, run, &moments))}
            {(!scene.shares_texts).then(|| prompts(scene, &moments))}
        </run-trace>
    }
    .into_any()
}

fn head(scene: &Scene, run: &Run) -> AnyView {
    let mut chips = Vec::from_iter(scene.has_several_packs().then(|| run.pack.clone()));
    chips.extend(crate::row::chips(run));
    chips.extend(scene.tolerates(run).then(|| "within the pass rate".to_owned()));
    chips.extend(run.tags.iter().map(|tag| format!("#{tag}")));
    chips.extend(run.variant.clone().into_iter().chain(usage_text(&run.usage)));
    view! {
        <div class="trace-head">
            {verdict_badge(run.verdict)}
            <h2>{run.scenario.as_str()}</h2>
            {chips.into_iter().map(chip).collect_view()}
            {run.at.as_ref().map(position)}
        </div>
    }
    .into_any()
}

fn pane(class: &'static str, title: &'static str, body: AnyView) -> AnyView {
    view! { <div class=format!("pane {class}")><div class="pane-head"><h3>{title}</h3></div>{body}</div> }.into_any()
}

fn panes(scene: &Scene, run: &Run, moments: &[Moment<'_>]) -> AnyView {
    let graph = scene.layout(&run.pack).map(|layout| {
        let label = format!("Workflow, with the path {}", path_text(&run.path()));
        pane(
            "graph-pane",
            "Workflow",
            figure(layout, &Marks::of_trace(layout.graph(), run.start.as_deref(), &run.events), label),
        )
    });
    let store = first_store(scene, run).map(|store| {
        pane("store-pane", "Store", view! { <div class="store-view" tabindex="0" data-store=store></div> }.into_any())
    });
    let details: Vec<_> =
        moments.iter().map(|moment| detail::detail(run, moment)).chain([detail::saved_session(run)]).collect();
    let context = (graph.is_some() || store.is_some()).then(|| view! { <div class="context">{graph}{store}</div> });
    view! {
        <div class="trace-panes">
            {pane("timeline-pane", "Timeline", timeline::timeline(run, moments))}
            {pane("detail-pane", "Detail", view! { <div class="details" tabindex="0">{details}</div> }.into_any())}
            {context}
        </div>
    }
    .into_any()
}

/// As JSON: the store without its files, their ids by key, and how it differs from them. `None` if it is always empty.
fn first_store(scene: &Scene, run: &Run) -> Option<String> {
    let is_empty = run.initial_store.as_map().map_or(run.initial_store.is_null(), |store| store.is_empty());
    if is_empty && !run.events.iter().any(|event| matches!(event.kind, EventKind::StoreChange { .. })) {
        return None;
    }
    let files = if scene.shares_texts { run.initial_store_files.clone() } else { StoreFiles::default() };
    let (rest, changes) = files.split(&run.initial_store);
    let ids: BTreeMap<_, _> = files.0.iter().map(|(key, file)| (key, &file.id)).collect();
    Some(runthrough_results::json::compact(&json!([rest, ids, changes])))
}

fn prompts(scene: &Scene, moments: &[Moment<'_>]) -> AnyView {
    let ids: BTreeSet<_> = moments.iter().filter_map(|moment| moment.request?.0.prompt()).collect();
    let texts = ids.into_iter().filter_map(|id| Some(shared_text(id, scene.results.texts.get(id)?)));
    view! { <div hidden=true>{texts.collect_view()}</div> }.into_any()
}

/// A prompt or a store file, where the script finds it by its id.
pub(crate) fn shared_text(id: &str, text: &str) -> AnyView {
    view! { <div class="pre" data-text=id>{text}</div> }.into_any()
}

fn ending(run: &Run) -> String {
    let status = match run.session.status {
        Status::Completed => "completed",
        Status::Running if run.start.is_some() => "not completed",
        Status::Running => "over",
    };
    let turns = run.events.iter().filter_map(|event| event.turn).max().unwrap_or(0);
    format!("{status} after {}", count(turns as usize, "turn"))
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
