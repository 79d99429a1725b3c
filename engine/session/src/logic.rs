//! Calls a pack's business logic, and applies what it did.

use crate::invariants;
use runthrough_lang::script::{Effects, Inputs};
use runthrough_lang::text::suggest;
use runthrough_results::{Code, EdgeKind, Json};
use runthrough_spec::{Callable, Suite};
use serde_json::{Value, json};

use crate::{Conversation, Flow, Functions, Moment, Setting, Stop, limits, transitions};

/// Calls a script or a host's function on a copy of the store.
pub fn call(
    suite: &Suite,
    functions: &dyn Functions,
    target: &Callable,
    arguments: &[Value],
    inputs: Inputs<'_>,
) -> Flow<Effects> {
    if let (Callable::Script(call), Some(scripts)) = (target, &suite.scripts) {
        return Ok(scripts.run(call, arguments, inputs)?);
    }
    let mut store = inputs.store.to_value();
    inputs.unread.read_all(runthrough_lang::unread::Section::Store);
    let whole = if let [only] = arguments { only.clone() } else { arguments.into() };
    let broken = |fault| Stop::broken(Code::Script, format!("the function `{}` {fault}", target.name()), target.span());
    let answer = functions.call(target.name(), &whole, &mut store).map_err(broken)?;
    if !store.is_object() {
        return Err(broken("left a store that is not an object".to_owned()));
    }
    let (result, refusal) = answer.map_or_else(|refusal| (Value::Null, Some(refusal)), |result| (result, None));
    let store = Json::from(&store);
    if store.height().max(Json::from(&result).height()) > runthrough_lang::limits::OUTSIDE_NESTING {
        return Err(broken(format!("gave a value nested over {} deep", runthrough_lang::limits::OUTSIDE_NESTING)));
    }
    Ok(Effects { result, store, ids: None, refusal, event: None, reply: None })
}

/// Calls it and keeps nothing.
pub fn try_out(now: Moment<'_, '_>, functions: &dyn Functions, target: &Callable, arguments: &Value) -> Flow<Effects> {
    call(now.setting.suite, functions, target, std::slice::from_ref(arguments), now.inputs())
}

/// Keeps the writes of a call, in the name of the tool or state `by`.
pub fn keep(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    functions: &dyn Functions,
    target: &Callable,
    effects: &mut Effects,
    by: &str,
) -> Flow {
    let state = setting.at(conversation).state();
    let outcomes = || state.into_iter().flat_map(|state| state.events(EdgeKind::Outcome));
    if let Some(event) = &effects.event
        && !outcomes().any(|known| known == event)
    {
        let state = state.map_or("", |state| &state.name);
        let message =
            format!("the script `{}` fired `{event}`, which is not in the `on_outcome` of `{state}`", target.name());
        return Err(Stop::broken(Code::Script, message, target.span()).hint(suggest(event, outcomes())));
    }
    if let Some(ids) = effects.ids.take() {
        conversation.set_ids(ids);
    }
    functions.before_save(by, &conversation.saved().store, &mut effects.store);
    conversation.save_store(std::mem::take(&mut effects.store), by);
    Ok(())
}

/// Returns whether it replied.
pub fn run_before_turn<'a>(
    setting: Setting<'a>,
    conversation: &mut Conversation,
    functions: &dyn Functions,
    script: &'a Callable,
) -> Flow<bool> {
    run_state_script(setting, conversation, functions, script, false)
}

/// Its script must move on or reply. Returns whether it replied.
pub fn run_logic_state<'a>(
    setting: Setting<'a>,
    conversation: &mut Conversation,
    functions: &dyn Functions,
    script: &'a Callable,
) -> Flow<bool> {
    run_state_script(setting, conversation, functions, script, true)
}

fn run_state_script<'a>(
    setting: Setting<'a>,
    conversation: &mut Conversation,
    functions: &dyn Functions,
    script: &'a Callable,
    must_act: bool,
) -> Flow<bool> {
    let state = conversation.saved().state.clone().unwrap_or_default();
    let arguments = json!({"message": conversation.turn().user_text, "last_result": conversation.saved().last_result});
    let mut effects = try_out(setting.at(conversation), functions, script, &arguments)?;
    let before = conversation.saved().store.clone();
    keep(setting, conversation, functions, script, &mut effects, &state)?;
    invariants::check_script(setting, conversation, &state, &before);

    let fault =
        |what: &str| Stop::broken(Code::Script, format!("the script `{}` {what}", script.name()), script.span());
    if effects.refusal.is_some() && effects.reply.is_none() {
        return Err(fault("called `refuse`, but no model is there to hear it; use `fire` or `reply`"));
    }
    let must_move = must_act && effects.reply.is_none();
    match &effects.event {
        None if must_move => {
            return Err(fault("neither fired an event nor gave a reply, so its logic state cannot end"));
        }
        None => {}
        Some(event) => {
            match transitions::propose(setting.at(conversation), EdgeKind::Outcome, event, Some(script.span()))? {
                Ok(pending) => {
                    pending.commit(conversation);
                    invariants::check_latest_transition(setting, conversation);
                }
                Err(reason) if must_move => {
                    conversation.refuse_transition(event, &reason);
                    let message = format!("the logic state `{state}` cannot move on: {reason}");
                    return Err(limits::exceeded(setting.at(conversation), message, script.span()));
                }
                Err(reason) => {
                    transitions::refuse(setting, conversation, (EdgeKind::Outcome, event), &reason, Some(script.span()))
                }
            }
        }
    }
    let Some(text) = effects.reply else { return Ok(false) };
    conversation.say_by_code(text, state);
    Ok(true)
}
