//! Invariants on an outside agent or a log. What became of a turn's calls is known only once the turn is over.

use runthrough_lang::text::is_slip_for;
use runthrough_results::{Code, EventKind, Json};
use runthrough_spec::{Invariant, Rule};

use super::condition::{Step, Stores};
use super::{check_conditions, check_order};
use crate::{Conversation, Flow, Moment, Setting};

pub fn check_turn(setting: Setting<'_>, conversation: &mut Conversation) {
    let Some(reported) = conversation.reported().filter(|_| !setting.scenario.invariants.is_empty()) else { return };
    let (has_store, sees_each_write) = (reported.store, reported.uses_served_tools);
    let (trace, from) = (conversation.trace().clone(), conversation.turn_start().clone());
    trace.calls()[from.calls..].iter().for_each(|call| check_order(setting, conversation, call));

    let shown = |store: &Json| if has_store { store.clone() } else { Json::Null };
    let (mut before, at_the_end) = (shown(&from.store), shown(&conversation.saved().store));
    // An agent shows its own store only after the turn, so then each step is given the whole turn's change.
    let mut after = if sees_each_write { before.clone() } else { at_the_end.clone() };
    let mut moves = trace.moves()[from.moves..].iter();
    let call = |number: &u32| &*trace.calls()[*number as usize - 1];
    for event in &trace.events()[from.events..] {
        let step = match &event.kind {
            EventKind::StoreChange { changes, .. } if sees_each_write => {
                changes.iter().for_each(|change| change.apply(&mut after));
                None
            }
            EventKind::ToolCall { call: number, .. } if call(number).result.is_none() => Some(Step::Call(call(number))),
            EventKind::ToolResult { call: number, .. } => Some(Step::Call(call(number))),
            EventKind::Transition { .. } => moves.next().map(|step| Step::Transition(step)),
            _ => None,
        };
        if let Some(step) = step {
            check_conditions(setting, conversation, step, Stores { before: &before, after: &after });
            if sees_each_write {
                before = after.clone();
            }
        }
    }
    if before != at_the_end {
        check_conditions(setting, conversation, Step::Turn, Stores { before: &before, after: &at_the_end });
    }
}

/// At the end of a run: a source that shows no step of some sort must not pass for one in which none was wrong.
pub fn expect_reported(now: Moment<'_, '_>, invariant: &Invariant) -> Flow {
    let Some(reported) = now.conversation.reported() else { return Ok(()) };
    let uses = |names: &[&str]| match &invariant.rule {
        Rule::Holds(condition) => names.iter().any(|name| condition.uses(name)),
        _ => false,
    };
    let needs = [
        (uses(&["store", "before"]), reported.store, "store"),
        (uses(&["state"]), reported.path, "path"),
        (uses(&["tool", "args", "result"]) || !invariant.tools.is_empty(), reported.calls, "tool_calls"),
    ];
    match needs.into_iter().find(|(is_needed, is_reported, _)| *is_needed && !is_reported) {
        Some((.., field)) => Err(crate::reported::lacks(field, reported.witness, &invariant.span)),
        None => Ok(()),
    }
}

/// A pack that does not list its tools cannot tell a misspelt one when it loads.
pub fn warn_of_misspelt_tools(setting: Setting<'_>, conversation: &mut Conversation) {
    let (calls, mut warnings) = (conversation.trace().calls(), Vec::new());
    for invariant in setting.scenario.invariants.iter() {
        let named = match &invariant.rule {
            Rule::Holds(condition) if setting.suite.tools.is_empty() => &condition.tools,
            _ => &invariant.tools,
        };
        if calls.iter().any(|call| named.contains(&call.name)) {
            continue;
        }
        for tool in named.iter().filter(|tool| !setting.suite.tools.contains_key(*tool)) {
            let near = calls.iter().find(|call| is_slip_for(tool, &call.name));
            warnings.extend(
                near.map(|call| (format!("`{tool}` is never called, but `{}` is", call.name), &invariant.span)),
            );
        }
    }
    warnings.into_iter().for_each(|(message, at)| conversation.warn(Code::LikelySlip, message, at));
}
