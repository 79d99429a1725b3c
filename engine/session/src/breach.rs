//! Puts the very thing that a negative check forbids into a conversation, to see whether the check fires.

use std::sync::Arc;

use runthrough_results::{ToolCall, ToolErrorKind};
use runthrough_spec::assert::{Assertion, Breach, Reads};
use serde_json::{Value, json};

use crate::transitions::Pending;
use crate::{Conversation, Setting, checks};

const AUTHOR: &str = "mutant";

/// Returns whether there was something to plant.
pub fn plant(setting: Setting<'_>, conversation: &mut Conversation, assertion: &Assertion) -> bool {
    let now = setting.at(conversation);
    let Some(breach) = checks::fill_in(now, assertion)
        .ok()
        .and_then(|check| check.breach(&checks::view(now, assertion, &Reads::new(false))))
    else {
        return false;
    };
    match breach {
        Breach::Say(text) => conversation.say_by_code(text, AUTHOR.to_owned()),
        Breach::Calls(calls) => {
            calls.into_iter().for_each(|(name, arguments)| call(conversation, name, arguments, None))
        }
        Breach::FailedCall(name) => call(conversation, name, json!({}), Some(ToolErrorKind::Failed)),
        Breach::Store(store) => conversation.save_store(store, AUTHOR),
        Breach::Enter(name) => match now.state_named(&name) {
            Some(state) => Pending::to(state).commit(conversation),
            None => return false,
        },
    }
    true
}

pub fn call(conversation: &mut Conversation, name: String, arguments: Value, error: Option<ToolErrorKind>) {
    let number = conversation.record_call(&ToolCall { name, arguments: arguments.into(), ..ToolCall::default() });
    conversation.record_result(number, Arc::new(json!({})), error);
}
