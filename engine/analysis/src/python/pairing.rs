//! Tries every tool after each tool's first write. Many faults take two calls on one record, and a write that was
//! hard to find comes too late for the search by breadth.

use std::collections::BTreeSet;

use runthrough_drivers::Offline;
use runthrough_results::ToolCall;
use runthrough_search::{Move, SearchOutcome, Witness, World};

use super::world::AgentWorld;

/// `done` has the tools whose write has been followed up.
pub fn follow_up_writes(
    world: &AgentWorld<'_>,
    outcome: &mut SearchOutcome,
    done: &mut BTreeSet<String>,
    most_steps: u64,
) {
    for call in new_writes(world, done) {
        let first = Move::Call(call.into());
        let Some(start) = (0..world.starts()).find(|start| world.fits(&world.start(*start), &first)) else { continue };
        let mut position = world.start(start);
        if world.make(&mut position, &first, &Offline).stops {
            continue;
        }
        let room = most_steps.saturating_sub(outcome.steps) as usize;
        for second in world.calls(&position, None).calls.into_iter().take(room).map(Move::Call) {
            outcome.steps += 1;
            for cause in world.make(&mut position.clone(), &second, &Offline).faults {
                let way = Witness { start, moves: vec![first.clone(), second.clone()] };
                outcome.found.entry(cause).or_insert(vec![way]);
            }
        }
    }
}

/// Those that `done` lacked.
fn new_writes(world: &AgentWorld<'_>, done: &mut BTreeSet<String>) -> Vec<ToolCall> {
    let inner = world.inner.borrow();
    let writes = inner.chooser.tools.values().filter_map(|own| Some((&own.offered.name, own.first_write.as_ref()?)));
    let call = |(name, arguments): (&String, &serde_json::Value)| ToolCall {
        name: name.clone(),
        arguments: arguments.clone().into(),
        ..ToolCall::default()
    };
    writes.filter(|(name, _)| done.insert(name.to_string())).map(call).collect()
}
