//! What answers in the place of a Python agent's own tool.

use runthrough_results::Code;
use runthrough_spec::{Behavior, Tool};
use serde::Serialize;
use serde_json::Value;

use crate::{Flow, Moment, Outside, Stop, tool};

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StandIn {
    Result(Value),
    Error(String),
    /// The name of a class.
    Raises(String),
}

/// `earlier` is how often it has answered in this run.
pub fn stand_in<'a>(
    now: Moment<'a, '_>,
    outside: &mut dyn Outside,
    tool: &'a Tool,
    arguments: &Value,
    earlier: usize,
) -> Flow<StandIn> {
    Ok(match tool::nth_behavior(now, tool, earlier)? {
        Behavior::Fails(message) => StandIn::Error(message.clone()),
        Behavior::Raises(class, _) => StandIn::Raises(class.clone()),
        Behavior::Result(template) if template.is_literal() => StandIn::Result(template.source()),
        _ => {
            let run = tool::run(now, outside, tool, arguments)?;
            let store = &now.conversation.saved().store;
            if let Some((script, _)) = run.effects.filter(|(_, effects)| effects.store != *store) {
                let message = "this stand-in wrote to `store`, which is only a view of a Python agent's data";
                return Err(Stop::broken(Code::Unsupported, message, script.span()));
            }
            run.result.map_or_else(|error| StandIn::Error(error.text), StandIn::Result)
        }
    })
}
