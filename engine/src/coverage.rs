//! Which states, transitions and tools the passing runs exercised. It reads results alone, so merged shards have it.

use std::collections::BTreeSet;

use runthrough_results::{Coverage, Covered, EventKind, Graph, Pack, Run, ToolErrorKind, Verdict};

/// `None` for a pack with no workflow and no tools.
pub fn measure(pack: &Pack, runs: &[&Run]) -> Option<Coverage> {
    let passing = || runs.iter().filter(|run| run.verdict == Verdict::Passed);
    let (mut states, mut moves, mut tools) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for run in passing() {
        states.extend(run.start.as_deref());
        let mut unanswered = Vec::new();
        for event in &run.events {
            match &event.kind {
                EventKind::Transition { from, to, event, redirected_from } => {
                    states.extend([from.as_str(), to.as_str()]);
                    moves.insert((from, to, event.as_deref(), redirected_from.as_deref()));
                }
                EventKind::ToolCall { call, name, .. } => unanswered.push((*call, name.as_str())),
                EventKind::ToolResult { call, name, error, .. } => {
                    unanswered.retain(|(number, _)| number != call);
                    // With any other error the call never got as far as the tool.
                    let ran = matches!(error, None | Some(ToolErrorKind::Failed | ToolErrorKind::Refused));
                    tools.extend(ran.then_some(name.as_str()));
                }
                _ => {}
            }
        }
        // An outside agent need not report its results.
        tools.extend(unanswered.into_iter().map(|(_, name)| name));
    }
    let of_graph = |graph: &Graph| {
        let taken = moves.iter().flat_map(|(from, to, event, full)| graph.edges_taken(from, to, *event, *full));
        let taken: BTreeSet<usize> = taken.collect();
        (
            covered(graph.states.iter().map(|state| states.contains(state.name.as_str()))),
            covered((0..graph.edges.len()).map(|index| taken.contains(&index))),
        )
    };
    let (states, transitions) = pack.workflow.as_ref().map(of_graph).unwrap_or_default();
    let tools = covered(pack.tools.iter().map(|tool| tools.contains(tool.name.as_str())));
    (states.total + tools.total > 0).then_some(Coverage { states, transitions, tools })
}

fn covered(items: impl Iterator<Item = bool>) -> Covered {
    let mut tally = Covered::default();
    for is_covered in items {
        tally.covered += u32::from(is_covered);
        tally.missed.extend((!is_covered).then_some(tally.total));
        tally.total += 1;
    }
    tally
}
