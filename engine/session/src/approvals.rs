//! Calls that wait for a person, and what a turn decides on them.

use std::sync::Arc;

use runthrough_lang::text::{is_slip_for, names, suggest};
use runthrough_results::{Approval, Code, Message, Role, ToolCall, ToolErrorKind};
use runthrough_spec::Decision;
use serde_json::Value;

use crate::reconcile::OpenCall;
use crate::{Conversation, Flow, Moment, Setting, Stop};

// The model is told these, so they are part of every recording that has them.
pub const DENIED: &str = "Tool execution was not approved.";
const PASSED_OVER: &str = "Tool execution was not approved, as the user wrote again before anyone decided.";

/// A decision on one call that waits.
#[derive(Clone)]
pub struct Decided {
    pub call: OpenCall,
    pub approves: bool,
    /// All of its arguments, if the person edited some.
    pub arguments: Option<Arc<Value>>,
}

/// Each decision takes the earliest call of its tool. A tool that is named once, with no edit, has all its calls decided.
pub fn decide(now: Moment<'_, '_>, decisions: &[Decision]) -> Flow<Vec<Decided>> {
    let mut undecided: Vec<&OpenCall> = now.conversation.waiting().collect();
    let mut decided = Vec::new();
    for decision in decisions {
        let is_alone =
            decision.edits.is_none() && decisions.iter().filter(|other| other.tool == decision.tool).count() == 1;
        let calls: Vec<_> = undecided
            .extract_if(.., |call| call.name == decision.tool)
            .take(if is_alone { usize::MAX } else { 1 })
            .collect();
        if calls.is_empty() {
            return Err(nothing_waits(now, decision));
        }
        let edits = decision.edits.as_ref().map(|edits| edits.render(&now.scope())).transpose()?;
        if let Some(edits) = &edits {
            calls.iter().try_for_each(|call| expect_known_arguments(now, call, edits, decision))?;
        }
        decided.extend(
            calls.into_iter().map(|call| Decided {
                arguments: edits
                    .as_ref()
                    .map(|edits| edited(call, edits))
                    .filter(|edited| Some(edited) != call.arguments.as_ref()),
                call: call.clone(),
                approves: decision.approves,
            }),
        );
    }
    decided.sort_by_key(|decided| now.conversation.waiting().position(|call| *call == decided.call));
    Ok(decided)
}

/// A misspelt name would be one more argument, and would leave the meant one as it was.
fn expect_known_arguments(now: Moment<'_, '_>, call: &OpenCall, edits: &Value, decision: &Decision) -> Flow {
    let schema = now.setting.suite.tools.get(&call.name).and_then(|tool| tool.parameters.as_ref());
    let declared = schema.and_then(|schema| schema.json["properties"].as_object());
    let given = call.arguments.as_deref().and_then(Value::as_object);
    let known: Vec<&String> = declared.into_iter().chain(given).flat_map(|names| names.keys()).collect();
    let is_slip = |name: &&String| {
        !known.contains(name) && (declared.is_some() || known.iter().any(|known| is_slip_for(name, known)))
    };
    match edits.as_object().into_iter().flat_map(|edits| edits.keys()).find(is_slip) {
        Some(name) => {
            let message = format!("`{}` has no argument `{name}` to edit", call.name);
            Err(Stop::broken(Code::UnknownName, message, &decision.span).hint(suggest(name, &known)))
        }
        None => Ok(()),
    }
}

fn edited(call: &OpenCall, edits: &Value) -> Arc<Value> {
    let mut arguments = call.arguments.as_deref().and_then(Value::as_object).cloned().unwrap_or_default();
    arguments.extend(edits.as_object().cloned().unwrap_or_default());
    Value::Object(arguments).into()
}

fn nothing_waits(now: Moment<'_, '_>, decision: &Decision) -> Stop {
    let verb = if decision.approves { "approves" } else { "denies" };
    let message = format!("this turn {verb} `{}`, but no such call waits", decision.tool);
    let waiting: Vec<_> = now.conversation.waiting().map(|call| &call.name).collect();
    let hint = match (waiting.is_empty(), now.conversation.is_observed()) {
        (false, _) => format!("the calls that wait are those of {}", names(waiting)),
        (true, false) => "a call waits only if its tool has `needs_approval: true`".to_owned(),
        (true, true) => "the agent's last answer named no call that waits".to_owned(),
    };
    Stop { cut_short: true, ..Stop::failed(Code::NothingAwaits, message, &decision.span) }.hint(hint)
}

pub fn pause(conversation: &mut Conversation, number: u32, call: &ToolCall) {
    conversation.record_approval(number, Approval::Awaiting, None);
    conversation.open_mut().push(waiting_call(number, call));
}

fn waiting_call(number: u32, call: &ToolCall) -> OpenCall {
    OpenCall {
        number,
        ids: vec![call.id.clone()],
        name: call.name.clone(),
        arguments: Some(call.arguments.clone()),
        approval: Some(Approval::Awaiting),
        ..OpenCall::default()
    }
}

/// Those that a saved session's last reply left with no result.
pub fn waiting_in(setting: Setting<'_>, messages: &[Arc<Message>]) -> Vec<OpenCall> {
    let Some(last) = messages.iter().rposition(|message| !message.calls.is_empty()) else { return Vec::new() };
    let waits = |call: &&ToolCall| {
        setting.suite.tools.get(&call.name).is_some_and(|tool| tool.needs_approval)
            && messages[last..].iter().all(|message| message.call_id.as_ref() != Some(&call.id))
    };
    messages[last].calls.iter().filter(waits).map(|call| waiting_call(0, call)).collect()
}

/// Ends the wait of one of the engine's own calls. Returns its number, and the call as it is to run.
pub fn release(conversation: &mut Conversation, waiting: &OpenCall, edited: Option<Arc<Value>>) -> (u32, ToolCall) {
    let position = conversation.open_mut().iter().position(|open| open == waiting);
    position.into_iter().for_each(|position| _ = conversation.open_mut().remove(position));
    let (id, arguments) = (waiting.ids.concat(), waiting.arguments.clone().unwrap_or_default());
    let mut call = ToolCall { id, name: waiting.name.clone(), arguments, ..ToolCall::default() };
    let number = if waiting.number == 0 { conversation.recall(&call) } else { waiting.number };
    if let Some(edited) = edited {
        // The model's history says what ran.
        if let Some(index) = reply_of(conversation, &call.id) {
            let own = conversation.messages_mut().edit(index).calls.iter_mut().filter(|own| own.id == call.id);
            own.for_each(|own| own.arguments = edited.clone());
        }
        call.arguments = edited;
    }
    (number, call)
}

fn reply_of(conversation: &Conversation, id: &str) -> Option<usize> {
    conversation.saved().messages.iter().rposition(|message| message.calls.iter().any(|call| call.id == id))
}

/// A vendor wants a result beside its call, also if a script has replied since.
pub fn tell_model(conversation: &mut Conversation, id: &str, text: String, is_error: bool) {
    let messages = &conversation.saved().messages;
    let reply = reply_of(conversation, id).map_or(messages.len(), |index| index + 1);
    let index = reply + messages[reply..].iter().take_while(|message| message.role == Role::Tool).count();
    let message = Message { call_id: Some(id.to_owned()), is_error, ..Message::new(Role::Tool, text) };
    conversation.messages_mut().insert(index, message);
}

/// The engine's own agent gives up on the calls that wait when the conversation goes on without a decision.
pub fn pass_over(conversation: &mut Conversation) {
    for waiting in conversation.open_mut().clone() {
        let (number, call) = release(conversation, &waiting, None);
        conversation.record_result(number, Value::from(PASSED_OVER).into(), Some(ToolErrorKind::NotRun));
        tell_model(conversation, &call.id, PASSED_OVER.to_owned(), false);
    }
}
