//! Covers the edges that only a script's outcome takes or leads to, with the arguments that a search finds.

use std::collections::BTreeSet;

use runthrough_drivers::Offline;
use runthrough_formats::write::{CheckDraft, ScenarioDraft, slug};
use runthrough_results::{EdgeFinder, Graph, Verdict};
use runthrough_search::{Breadth, Move, OneThread, Space, World, starts};
use runthrough_spec::{Suite, Workflow};
use serde_json::json;

use super::tour::COMMENT;
use crate::explore::draft;
use crate::rehearsal::Rehearsal;

const MOST_STEPS: u64 = 100_000;

/// Adds a draft for each wanted edge that it can, and takes the edges that those cover out of `wanted`.
pub fn cover(
    suite: &Suite,
    workflow: &Workflow,
    graph: &Graph,
    rehearsal: &Rehearsal<'_>,
    wanted: &mut BTreeSet<usize>,
    drafts: &mut Vec<ScenarioDraft>,
) {
    let (mut starts, finder) = (starts(suite), EdgeFinder::new(graph));
    starts.retain(|start| !start.is_a_story);
    let space = Space::new(suite, workflow, &starts);
    let mut search = Breadth::new(&space);
    let is_any_missed = |search: &Breadth<'_, Space<'_>>| {
        !wanted.is_subset(&search.outcome.ways.keys().flat_map(|transition| transition.edges(&finder)).collect())
    };
    while is_any_missed(&search) && search.advance(MOST_STEPS, &OneThread(&Offline)) {}

    // The longest first, as they take other edges on their way.
    let mut ways: Vec<_> = search.outcome.ways.into_iter().collect();
    ways.sort_by_key(|(_, witness)| std::cmp::Reverse(witness.moves.len()));
    for (transition, mut witness) in ways {
        if transition.edges(&finder).iter().all(|edge| !wanted.contains(edge)) {
            continue;
        }
        witness.moves.extend(space.replay(&witness, &Offline).is_in_a_step().then_some(Move::CloseStep));
        let (event, taken) =
            (transition.event.unwrap_or_default(), drafts.iter().map(|draft| draft.id.clone()).collect());
        let turns = draft::turns(&witness, &space, &Offline);
        let draft = ScenarioDraft {
            id: rehearsal.free_id(&slug(&format!("cover {} {event}", transition.from)), &taken),
            comment: COMMENT.to_owned(),
            description: format!("Generated to cover {} -> {}.", transition.from, transition.to),
            tags: vec!["generated".to_owned()],
            settings: draft::settings(&starts[witness.start], &turns),
            turns,
            closing: vec![CheckDraft::Typed(
                "transition",
                json!({"from": transition.from, "event": event, "to": transition.to}),
            )],
        };
        rehearsal.play(std::slice::from_ref(&draft), &Offline, &mut |_, run| {
            let Some(run) = run.ok().filter(|run| run.verdict == Verdict::Passed) else { return };
            for step in run.moves() {
                let edges = finder.taken(&step.from, &step.to, step.event.as_deref(), step.redirected_from.as_deref());
                wanted.retain(|edge| !edges.contains(edge));
            }
            drafts.push(draft.clone());
        });
    }
}
