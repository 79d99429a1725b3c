//! What the passing runs exercised, drawn on the graph.

use leptos::prelude::*;
use runthrough_results::{Covered, Location, Pack};

use crate::detail::finding;
use crate::graph::{Marks, edge_label, figure};
use crate::scene::Scene;
use crate::widgets::{badge, bar, code, list, note, percent, section};

/// Each pack's coverage, with the file and line of all that was missed. Empty if none was measured.
pub fn coverage(scene: &Scene) -> AnyView {
    let packs: Vec<_> = scene.results.packs.iter().filter_map(|pack| pack_coverage(scene, pack)).collect();
    if packs.is_empty() { ().into_any() } else { section("Coverage", packs) }
}

pub(crate) fn meter(label: &'static str, share: f64, detail: String) -> AnyView {
    view! {
        <div class="meter">
            <span class="note">{label}</span>
            <strong>{percent(share)}</strong>
            <span class="note">{detail}</span>
            {bar(share)}
        </div>
    }
    .into_any()
}

fn pack_coverage(scene: &Scene, pack: &Pack) -> Option<AnyView> {
    let coverage = pack.coverage.as_ref()?;
    let measures = [
        ("States", &coverage.states),
        ("Transitions", &coverage.transitions),
        ("Branches", &coverage.branches),
        ("Tools", &coverage.tools),
    ];
    let meters: Vec<_> = measures
        .into_iter()
        .filter_map(|(label, part)| Some(meter(label, part.percent()?, format!("{} of {}", part.covered, part.total))))
        .collect();
    if meters.is_empty() {
        return None;
    }
    let mut missed = Vec::new();
    if let Some(graph) = &pack.workflow {
        missed.extend(missed_in(&coverage.states, &graph.states).map(|state| item("state", &state.name, &state.at)));
        missed
            .extend(missed_in(&coverage.transitions, &graph.edges).map(|edge| {
                item("transition", &format!("{} —{}→ {}", edge.from, edge_label(edge), edge.to), &edge.at)
            }));
    }
    missed.extend(
        missed_in(&coverage.branches, &pack.branches).map(|branch| item("branch", &branch.describe(), &branch.at)),
    );
    missed.extend(missed_in(&coverage.tools, &pack.tools).map(|tool| item("tool", &tool.name, &tool.at)));
    let missed =
        if missed.is_empty() { note("The passing runs missed nothing.") } else { list("cards missed", missed) };
    let graph = scene.layout(&pack.name).map(|layout| {
        figure(layout, &Marks::of_coverage(layout.graph(), coverage), "Workflow, with what was missed dashed".into())
    });
    let view = view! {
        {scene.has_several_packs().then(|| view! { <h3>{pack.name.as_str()}</h3> })}
        <div class="meters">{meters}</div>
        <div class="beside-graph">{graph}{missed}</div>
    };
    Some(view.into_any())
}

fn missed_in<'a, T>(covered: &'a Covered, all: &'a [T]) -> impl Iterator<Item = &'a T> {
    covered.missed.iter().filter_map(|index| all.get(*index as usize))
}

fn item(kind: &str, name: &str, at: &Location) -> AnyView {
    finding(vec![badge("failed", format!("✕ {kind}")), code(name)], Some(at), ().into_any())
}
