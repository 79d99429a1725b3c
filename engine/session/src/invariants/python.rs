//! The invariants that are Python functions. The agent's process runs them, and tells how each came out.

use std::sync::Arc;

use runthrough_lang::text::show;
use runthrough_results::Code;
use runthrough_spec::Rule;
use serde::Deserialize;
use serde_json::Value;

use super::{broken, check_each, latest_event};
use crate::{Conversation, Setting, Stop};

/// Of one function, after one call.
pub struct RuleVerdict {
    pub function: String,
    pub tool: String,
    pub arguments: Arc<Value>,
    pub answer: RuleAnswer,
}

#[derive(Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum RuleAnswer {
    Held,
    Broken { reason: String },
    Raised { reason: String, detail: String },
}

pub fn check(setting: Setting<'_>, conversation: &mut Conversation, verdict: &RuleVerdict) {
    let RuleVerdict { function, tool, arguments, answer } = verdict;
    check_each(setting, conversation, |now, invariant, watch| {
        if !matches!(&invariant.rule, Rule::Python(own) if own == function) {
            return Ok(());
        }
        watch.step = event_of(now.conversation, verdict, (watch.tested > 0).then_some(watch.step));
        watch.tested += 1;
        let after = || format!("after `{tool}` {}", show(arguments));
        match answer {
            RuleAnswer::Held => {
                watch.broken_by = None;
                Ok(())
            }
            RuleAnswer::Broken { .. } if watch.broken_by.get_or_insert_with(|| tool.clone()) != tool => Ok(()),
            RuleAnswer::Broken { reason } => {
                Err(broken(format!("`{function}` holds after every call"), format!("{}: {reason}", after())))
            }
            RuleAnswer::Raised { reason, detail } => {
                let message = format!("{}, `{function}` gave no verdict: {reason}", after());
                Err(Stop::broken(Code::Script, message, &invariant.span).hint(detail.clone()))
            }
        }
    });
}

/// The event of the call that a verdict is about. `previous` is that of the function's last verdict.
fn event_of(conversation: &Conversation, verdict: &RuleVerdict, previous: Option<usize>) -> usize {
    let of_this_turn = conversation.trace().calls().iter().skip(conversation.turn_start().calls);
    let calls = of_this_turn.filter(|call| call.name == verdict.tool && !call.has_not_run());
    let likeliest = calls.min_by_key(|call| (call.arguments != verdict.arguments, Some(call.taken_up) <= previous));
    likeliest.map_or_else(|| latest_event(conversation), |call| call.taken_up)
}
