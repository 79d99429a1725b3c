//! Calls that lack a required argument. A model seldom makes one, so a crash on it is only a question.

use std::collections::BTreeMap;

use runthrough_results::{FindingKind, ToolCall};
use runthrough_search::{Cause, Move, Witness};

use super::searching::{Way, way};
use super::world::AgentWorld;

/// `uses` are ways that end in a call that works. One lead is kept for each line that throws.
pub fn leads(world: &AgentWorld<'_>, uses: &BTreeMap<String, Witness>) -> BTreeMap<Cause, Vec<Way>> {
    let mut leads = BTreeMap::new();
    for witness in uses.values() {
        let Some((Move::Call(call), before)) = witness.moves.split_last() else { continue };
        let Some(latest) = way(world, witness).latest.filter(|latest| latest.tool.is_unchecked) else { continue };
        for name in latest.tool.parameters["required"].as_array().into_iter().flatten() {
            let mut arguments = call.arguments.as_object().cloned().unwrap_or_default();
            arguments.retain(|own, _| name != own);
            let lacking = ToolCall { arguments: serde_json::Value::from(arguments).into(), ..ToolCall::clone(call) };
            let moves = before.iter().cloned().chain([Move::Call(lacking.into())]).collect();
            let tried = way(world, &Witness { start: witness.start, moves });
            if let Some((Some(place), _)) = tried.latest.as_ref().and_then(|latest| latest.thrown.as_ref()) {
                let cause =
                    Cause { kind: FindingKind::MissingArgument, name: format!("{}:{}", place.file, place.line) };
                leads.entry(cause).or_insert(vec![tried]);
            }
        }
    }
    leads
}
