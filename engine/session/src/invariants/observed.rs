//! Invariants on an outside agent or a log. What became of a turn's calls is known only once the turn is over.

use runthrough_results::EventKind;
use runthrough_spec::assert::Needs;
use runthrough_spec::{Invariant, Rule};

use super::condition::{Occasion, Stores};
use super::{check_conditions, check_order, latest_event};
use crate::{Conversation, Flow, Moment, Setting};

pub fn check_turn(setting: Setting<'_>, conversation: &mut Conversation) {
    if !conversation.is_observed() || setting.scenario.invariants.is_empty() {
        return;
    }
    let sees_each_write = conversation.turn().sees_each_write;
    let (trace, from) = (conversation.trace().clone(), conversation.turn_start().clone());
    trace.calls()[from.calls..].iter().for_each(|call| check_order(setting, conversation, call));

    let (mut before, at_the_end) = (from.store.clone(), conversation.known_store().clone());
    // An agent shows its own store only after the turn, so then each step is given the whole turn's change.
    let mut after = if sees_each_write { before.clone() } else { at_the_end.clone() };
    let mut moves = trace.moves()[from.moves..].iter();
    let call = |number: &u32| &**trace.call(*number);
    for (index, event) in trace.events().iter().enumerate().skip(from.events) {
        let step = match &event.kind {
            EventKind::StoreChange { changes, .. } if sees_each_write => {
                changes.iter().for_each(|change| change.apply(&mut after));
                None
            }
            EventKind::ToolResult { call: number, .. } | EventKind::ToolRan { call: number, .. } => {
                Some(Occasion::Call(call(number)))
            }
            // It may have run.
            EventKind::ToolCall { call: number, .. } | EventKind::Approval { call: number, .. }
                if !call(number).has_run() =>
            {
                Some(Occasion::Call(call(number)))
            }
            EventKind::Transition { .. } => moves.next().map(|step| Occasion::Transition(step)),
            _ => None,
        };
        if let Some(step) = step {
            let event = if let Occasion::Call(call) = step { call.taken_up } else { index };
            check_conditions(setting, conversation, step, event, Stores { before: &before, after: &after });
            if sees_each_write {
                before = after.clone();
            }
        }
    }
    if before != at_the_end && !at_the_end.is_null() {
        let event = latest_event(conversation);
        check_conditions(setting, conversation, Occasion::Turn, event, Stores { before: &before, after: &at_the_end });
    }
}

/// At the end of a run: a source that shows no step of some sort must not pass for one in which none was wrong.
pub fn expect_shown(now: Moment<'_, '_>, invariant: &Invariant) -> Flow {
    let uses = |names: &[&str]| match &invariant.rule {
        Rule::Holds(condition) => names.iter().any(|name| condition.uses(name)),
        _ => false,
    };
    let needs = [
        (uses(&["store", "before"]), Needs::Store),
        (uses(&["state"]), Needs::Path),
        (uses(&["tool", "args", "result"]) || !invariant.tools.is_empty(), Needs::Calls),
    ];
    let mut needed = needs.into_iter().filter(|(is_needed, _)| *is_needed);
    needed.try_for_each(|(_, need)| crate::shown::expect_for_rule(now, need, &invariant.span))
}
