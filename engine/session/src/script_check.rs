//! The `script` assertion: a pack's own function judges the conversation.

use runthrough_lang::script::{Inputs, ScriptCall};
use runthrough_lang::text::show;
use runthrough_results::{Code, EventKind, Json};
use runthrough_spec::assert::{Finding, View};
use runthrough_spec::script_lints;
use runthrough_wire::observation::Aspect;
use serde_json::{Value, json};

use crate::{Flow, Moment, Stop};

pub fn run(now: Moment<'_, '_>, view: &View<'_>, function: &ScriptCall) -> Flow<Finding> {
    let store = now.conversation.known_store();
    let messages = view.events().iter().filter_map(|event| match &event.kind {
        EventKind::User { text, .. } => Some(json!({"role": "user", "text": text, "turn": event.turn})),
        EventKind::Assistant { text, .. } if !text.is_empty() => {
            Some(json!({"role": "assistant", "text": text, "turn": event.turn}))
        }
        _ => None,
    });
    let calls = view.calls().iter().map(|call| {
        let arguments = (!call.lacks_arguments).then_some(&call.arguments);
        json!({
            "name": call.name, "args": arguments, "result": call.own_result(), "outcome": call.outcome(),
            "approval": call.approval, "turn": view.trace.events()[call.taken_up].turn,
        })
    });
    // What the source does not show is `()`, on which a loop or a method fails, and never an empty list.
    let mut conversation = Json::from(&json!({
        "messages": messages.collect::<Value>(),
        "calls": now.conversation.shows(Aspect::Calls).then(|| calls.collect::<Value>()),
        "path": now.conversation.shows(Aspect::Path).then(|| view.path().collect::<Value>()),
    }));
    conversation.set("/store", Some(store.clone()));

    let scripts = now.setting.suite.scripts.as_ref().expect("the function is one of theirs");
    let effects = scripts.run_shared(function, &[conversation], Inputs { store, ..now.inputs() })?;
    let expected = format!("`{}` returns true", function.name);
    // With no conversation and no store, the first read of either is an error.
    let blind = scripts.run_shared(function, &[Json::Null], Inputs { store: &Json::Null, ..now.inputs() });
    let blind = blind.is_ok_and(|blind| blind.result == effects.result).then_some(script_lints::BLIND);
    match effects.refusal.map_or(effects.result, Value::String) {
        Value::Bool(holds) => Ok(Finding::new(holds, expected, holds.to_string()).flagged(Code::BlindScript, blind)),
        Value::String(reason) => Ok(Finding::new(false, expected, reason)),
        other => {
            let message =
                format!("`{}` returned {}; it must return true, false or a reason", function.name, show(&other));
            Err(Stop::broken(Code::CannotCheck, message, &function.span))
        }
    }
}
