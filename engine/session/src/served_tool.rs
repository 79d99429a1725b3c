//! The pack's own tools, as an outside agent calls them.

use std::sync::Arc;

use runthrough_lang::matcher::equal;
use runthrough_lang::text::{names, suggest};
use runthrough_results::{Code, ToolCall, ToolErrorKind};
use runthrough_spec::{Behavior, Tool};
use runthrough_wire::ToolSpec;
use serde_json::Value;

use crate::{Flow, Observer, Outside, Setting, Stop, ToolError, limits, logic, offer, tool};

fn implemented<'a>(setting: Setting<'a>) -> impl Iterator<Item = &'a Tool> {
    setting
        .suite
        .tools
        .values()
        .filter(move |tool| !matches!(setting.scenario.behavior_of(tool), Behavior::Unavailable(_) | Behavior::Mcp))
}

pub fn served_tools(setting: Setting<'_>) -> Vec<ToolSpec<'_>> {
    implemented(setting).map(offer::tool_spec).collect()
}

/// The result, or the text of the error.
pub fn run_served_tool(
    observer: &mut Observer<'_, '_>,
    outside: &mut dyn Outside,
    name: &str,
    arguments: Value,
) -> Flow<Result<Value, String>> {
    let setting = observer.setting;
    let number = number_of(observer, name, &arguments);
    observer.confirm(number);
    limits::check_calls(observer.now())?;
    let result = match implemented(setting).find(|tool| tool.name == name) {
        None => {
            let served = || implemented(setting).map(|tool| &tool.name);
            let hint = suggest(name, served()).unwrap_or_else(|| format!("there are {}", names(served())));
            Err(ToolError {
                kind: ToolErrorKind::NotOffered,
                text: format!("Error: there is no tool `{name}`; {hint}"),
            })
        }
        Some(tool) => {
            let run = tool::run(observer.now(), outside, tool, &arguments)?;
            if let Some((function, mut effects)) = run.effects {
                if effects.event.take().is_some() || effects.reply.is_some() {
                    let message = "an outside agent makes its own moves and replies, so `fire` and `reply` do nothing";
                    observer.warn(Code::NoEffect, message.to_owned(), function.span());
                }
                logic::keep(setting, observer.conversation, outside.functions(), function, &mut effects, name)?;
            }
            run.result
        }
    };
    match &result {
        Ok(value) => observer.result(number, value.clone(), None),
        Err(ToolError { kind, text }) => {
            observer.result(number, text.as_str().into(), Some(*kind));
            if *kind == ToolErrorKind::InvalidArguments && setting.refusals_fail {
                observer.flag_call(number, Stop::invalid_arguments(name, text, observer.now().here()));
            }
        }
    }
    Ok(result.map_err(|error| error.text))
}

/// That of the call which the agent's model asked for, if one is waiting; or else that of a new call.
fn number_of(observer: &mut Observer<'_, '_>, name: &str, arguments: &Value) -> u32 {
    let of_turn = &observer.conversation.trace().calls()[observer.conversation.turn().from.calls..];
    let waiting = of_turn.iter().filter(|call| call.name == name && call.result.is_none());
    let asked = waiting.min_by_key(|call| !equal(&call.arguments, arguments)).map(|call| call.number);
    let arguments = Arc::new(arguments.clone());
    match asked {
        Some(number) => {
            observer.correct_arguments(number, arguments);
            number
        }
        None => observer.call(&ToolCall { name: name.to_owned(), arguments, ..ToolCall::default() }),
    }
}
