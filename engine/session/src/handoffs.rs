//! Handoffs as the path: a call that a state names in `entered_by` moves the conversation there.

use runthrough_spec::trace::CallOutcome;
use serde_json::Value;

use crate::{Flow, Observer};

/// `has_gone_on` says that the conversation went on after the calls so far. Some frameworks never show a handoff's
/// result to a model, so that is all the proof there is.
pub fn follow_handoffs(observer: &mut Observer<'_, '_>, has_gone_on: bool) -> Flow {
    let Some(workflow) = observer.setting.suite.workflow.as_ref().filter(|workflow| workflow.has_handoffs()) else {
        return Ok(());
    };
    observer.reported().path = true;
    let calls = observer.conversation.trace().calls()[observer.conversation.turn().from.calls..].to_vec();
    for call in calls {
        let Some(state) = workflow
            .entered_by(&call.name, &call.arguments)
            .filter(|_| !observer.reported().handoffs.contains(&call.number))
        else {
            continue;
        };
        match call.outcome() {
            CallOutcome::Succeeded => {}
            CallOutcome::Unknown if has_gone_on || call.is_confirmed => observer.result(call.number, Value::Null, None),
            _ => continue,
        }
        observer.reported().handoffs.push(call.number);
        observer.follow_path(std::slice::from_ref(&state.name), &state.span)?;
    }
    Ok(())
}
