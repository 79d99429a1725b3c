//! Runs a tool and keeps what it did, whether a model, a composition or an outside agent asked for it.

use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_results::{Json, ToolErrorKind};
use runthrough_spec::{Behavior, Tool};
use serde_json::Value;

use crate::tool::{self, ToolError, ToolResult};
use crate::{Conversation, Flow, Outside, Setting, invariants, logic};

pub struct Ran<'a> {
    pub result: ToolResult,
    /// What its script left for the end of the step, and where the pack names that script.
    pub script: Option<(&'a Span, Option<String>, Option<String>)>,
}

impl From<ToolResult> for Ran<'_> {
    fn from(result: ToolResult) -> Self {
        Self { result, script: None }
    }
}

/// For the call with this number, which is in the trace.
pub fn run<'a>(
    setting: Setting<'a>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    number: u32,
    arguments: &Value,
) -> Flow<Ran<'a>> {
    let (now, name) = (setting.at(conversation), conversation.trace().call(number).name.clone());
    if let Some(error) = tool::blocked_by_policy(now, &name).or_else(|| tool::injected_fault(now, &name, number)) {
        return Ok(Err(error).into());
    }
    let Some(tool) = setting.suite.tools.get(&name) else {
        let Some((server, _)) = setting.suite.server_of(&name) else {
            return Ok(Err(ToolError::not_offered(&name)).into());
        };
        let tool = Tool::named(name, server.span.clone(), Behavior::Mcp);
        return Ok(outside.call_mcp(now, &tool, arguments)?.0.into());
    };
    let run = tool::run(now, outside, tool, arguments)?;
    if let Some(mut store) = run.store {
        outside.functions().before_save(&name, &conversation.saved().store, &mut store);
        conversation.save_store(store, &name);
    }
    let Some((function, mut effects)) = run.effects else { return Ok(run.result.into()) };
    // While a call waited, the conversation may have left the state that has its outcome. The move is then refused.
    let has_moved_on =
        conversation.trace().call(number).state != conversation.saved().state && !conversation.is_observed();
    let late_event = effects.event.take_if(|_| has_moved_on);
    logic::keep(setting, conversation, outside.functions(), function, &mut effects, &name)?;
    Ok(Ran { result: run.result, script: Some((function.span(), effects.event.or(late_event), effects.reply)) })
}

/// Puts the result in the trace, and holds the call to the invariants. `before` is the store before it.
pub fn conclude(setting: Setting<'_>, conversation: &mut Conversation, number: u32, result: ToolResult, before: &Json) {
    let (result, error) = match result {
        Ok(result) => {
            let has_failed = fails_by_rule(setting, &conversation.trace().call(number).name, &result);
            (result, has_failed.then_some(ToolErrorKind::Failed))
        }
        Err(ToolError { kind, text }) => (text.into(), Some(kind)),
    };
    conversation.record_result(number, Arc::new(result), error);
    invariants::check_call(setting, conversation, number, before);
}

/// A server's OK says only that nothing was raised. PromptArena's tools, which have no such rule, are left to it.
pub fn fails_by_rule(Setting { suite, scenario, .. }: Setting<'_>, name: &str, result: &Value) -> bool {
    let is_outside = |tool: &Tool| match scenario.behavior_of(tool) {
        Behavior::Mcp => suite.server_of(name).is_none(),
        Behavior::Http(http) => matches!(http.url, runthrough_spec::UrlTemplate::Braces(_)),
        _ => false,
    };
    suite.tools.get(name).is_some_and(is_outside) && suite.failures.is_failure(name, result)
}
