//! The pack's own tools, as an outside agent calls them.

use runthrough_lang::matcher::equal;
use runthrough_lang::text::{names, suggest};
use runthrough_results::{Code, ToolCall, ToolErrorKind};
use runthrough_spec::{Behavior, Tool};
use runthrough_wire::ToolSpec;
use runthrough_wire::observation::{Progress, SeenCall};
use serde_json::Value;

use crate::{Conversation, Flow, Outside, Setting, ToolError, ToolResult, calling, limits, offer};

fn implemented<'a>(setting: Setting<'a>) -> impl Iterator<Item = &'a Tool> {
    let is_served =
        move |tool: &&Tool| !matches!(setting.scenario.behavior_of(tool), Behavior::Unavailable(_) | Behavior::Mcp);
    setting.suite.tools.values().filter(is_served)
}

pub fn served_tools(setting: Setting<'_>) -> Vec<ToolSpec<'_>> {
    implemented(setting).map(offer::tool_spec).collect()
}

/// Gives the agent's answer, and what was seen of the call.
pub fn run(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    name: &str,
    arguments: Value,
) -> Flow<(ToolResult, SeenCall)> {
    // A stand-in's results go by the order of the model's calls, and not by which of them arrives first.
    let mut unanswered = conversation
        .trace()
        .calls()
        .iter()
        .filter(|call| call.name == name && call.result.is_none() && !call.has_not_run());
    let number = unanswered.find(|call| equal(&call.arguments, &arguments)).map(|call| call.number);
    let call = ToolCall { name: name.to_owned(), arguments: arguments.into(), ..ToolCall::default() };
    let number = number.unwrap_or_else(|| conversation.record_call(&call));
    limits::check_calls(setting.at(conversation))?;

    let served = || implemented(setting).map(|tool| &tool.name);
    let result = if served().any(|tool| tool == name) {
        let ran = calling::run(setting, conversation, outside, number, &call.arguments)?;
        if let Some((script, ..)) = ran.script.filter(|(_, event, reply)| event.is_some() || reply.is_some()) {
            let message = "an outside agent makes its own moves and replies, so `fire` and `reply` do nothing";
            conversation.warn(Code::NoEffect, message.to_owned(), script);
        }
        ran.result
    } else {
        let hint = suggest(name, served()).unwrap_or_else(|| format!("there are {}", names(served())));
        Err(ToolError { kind: ToolErrorKind::NotOffered, text: format!("Error: there is no tool `{name}`; {hint}") })
    };
    let progress = match result.clone() {
        Ok(result) if calling::fails_by_rule(setting, name, &result) => Progress::ended(result, true),
        Ok(result) => Progress::ended(result, false),
        Err(ToolError { kind, text }) => Progress::Failed(kind, Value::from(text).into()),
    };
    // With no agent's turn around it, this conversation is the one that goes on.
    if let Some(answer) = progress.result().cloned() {
        conversation.record_result(number, answer, result.as_ref().err().map(|error| error.kind));
    }
    let store = Some(conversation.saved().store.clone());
    Ok((
        result,
        SeenCall { name: Some(call.name), arguments: Some(call.arguments), progress, store, ..SeenCall::default() },
    ))
}
