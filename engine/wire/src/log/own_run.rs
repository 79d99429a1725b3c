//! A run of our own `results.json`. Its events hold every call, also those of an outside agent.

use runthrough_results::{Code, Event, EventKind, Message, Role, ToolCall, ToolErrorKind};
use serde::Deserialize;
use serde_json::Value;

use super::message::{reply_entry, result_entry};
use super::part::{LoggedResult, result_text};
use super::{Entry, Log, Misread};

pub fn is_run(value: &Value) -> bool {
    value["verdict"].is_string() && value["events"].is_array() && value["scenario"].is_string()
}

pub fn read(run: &Value) -> Result<Log, Misread> {
    let events = Vec::<Event>::deserialize(&run["events"])
        .map_err(|error| Misread::new(Code::WrongValue, format!("this is no run of Runthrough: {error}")))?;
    let mut log = Log::default();
    let of_call = |call: u32| LoggedResult { id: Some(call.to_string()), ..LoggedResult::default() };
    for event in events {
        let entry = match event.kind {
            EventKind::User { text, .. } => Entry { message: Message::new(Role::User, text), ..Entry::default() },
            EventKind::Assistant { request: Some(request), .. } if request.is_side => continue,
            EventKind::Assistant { text, usage, .. } => Entry { usage, ..reply_entry(text, Vec::new()) },
            EventKind::ToolCall { call, name, arguments } => {
                let call = ToolCall { id: call.to_string(), name, arguments, opaque: Value::Null };
                match log.entries.last_mut().filter(|last| last.message.role == Role::Assistant) {
                    Some(reply) => {
                        reply.message.calls.push(call);
                        continue;
                    }
                    None => reply_entry(String::new(), vec![call]),
                }
            }
            EventKind::ToolResult { error: Some(ToolErrorKind::NotRun), .. } => continue,
            EventKind::ToolResult { call, result, error, arguments, .. } => {
                let (text, has_failed) = (result_text(&result), error.is_some());
                result_entry(LoggedResult { text, has_failed, arguments, ..of_call(call) })
            }
            EventKind::ToolRan { call, arguments, .. } => {
                result_entry(LoggedResult { lacks_result: true, arguments, ..of_call(call) })
            }
            EventKind::Approval { call, status, arguments, .. } => {
                result_entry(LoggedResult { approval: Some(status), arguments, ..of_call(call) })
            }
            _ => continue,
        };
        log.entries.push(entry);
    }
    log.finish()
}
