//! Calls that lack a required argument. A model seldom makes one, so a crash on it is only a question.

use runthrough_results::{FindingKind, ToolCall};
use runthrough_search::{Cause, Move, Witness};
use serde_json::Value;

use super::link::Offered;
use super::searching::{Way, way};
use super::world::AgentWorld;

/// `working` ends in a call of the tool that works. A cause names the line that throws.
pub fn leads(world: &AgentWorld<'_>, tool: &Offered, working: &Witness) -> Vec<(Cause, Way)> {
    let Some((Move::Call(call), before)) = working.moves.split_last().filter(|_| tool.is_unchecked) else {
        return Vec::new();
    };
    let without = |name: &Value| {
        let mut arguments = call.arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|own, _| name != own);
        let lacking = ToolCall { arguments: Value::from(arguments).into(), ..ToolCall::clone(call) };
        let moves = before.iter().cloned().chain([Move::Call(lacking.into())]).collect();
        let tried = way(world, &Witness { start: working.start, moves });
        let place = tried.latest.as_ref()?.thrown.as_ref()?.0.as_ref()?;
        Some((Cause { kind: FindingKind::MissingArgument, name: format!("{}:{}", place.file, place.line) }, tried))
    };
    tool.parameters["required"].as_array().into_iter().flatten().filter_map(without).collect()
}
