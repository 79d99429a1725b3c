//! The invariants that are Python functions. The agent's process runs them, and tells how each came out.

use std::sync::Arc;

use runthrough_lang::text::show;
use runthrough_results::Code;
use runthrough_spec::Rule;
use serde::Deserialize;
use serde_json::Value;

use super::{broken, check_each};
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
    check_each(setting, conversation, |_, invariant, watch| {
        if !matches!(&invariant.rule, Rule::Python(own) if own == function) {
            return Ok(());
        }
        watch.tested += 1;
        let after = || format!("after `{tool}` {}", show(arguments));
        match answer {
            RuleAnswer::Held => Ok(()),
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
