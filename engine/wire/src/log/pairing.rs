//! Gives each call an id, and each result the id of its call. Several formats need none.

use runthrough_results::Role;

use super::Entry;

struct OpenCall {
    id: String,
    tool: String,
    is_id_made_up: bool,
}

pub fn pair(entries: &mut [Entry]) {
    let (mut open, mut calls_seen) = (Vec::<OpenCall>::new(), 0);
    for Entry { message, tool, .. } in entries {
        for call in &mut message.calls {
            calls_seen += 1;
            let is_id_made_up = call.id.is_empty();
            if is_id_made_up {
                call.id = format!("unnamed_{calls_seen}");
            }
            open.push(OpenCall { id: call.id.clone(), tool: call.name.clone(), is_id_made_up });
        }
        if message.role != Role::Tool {
            continue;
        }
        let is_its_tool = |call: &OpenCall| tool.as_ref().is_none_or(|tool| *tool == call.tool);
        let by_id = open.iter().position(|call| Some(&call.id) == message.call_id.as_ref());
        let by_tool =
            || open.iter().position(|call| (message.call_id.is_none() || call.is_id_made_up) && is_its_tool(call));
        if let Some(call) = by_id.or_else(by_tool).map(|index| open.remove(index)) {
            (message.call_id, *tool) = (Some(call.id), Some(call.tool));
        }
    }
}
