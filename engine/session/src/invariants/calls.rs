//! The invariants on a tool's calls: `only_after`, `user_said`, `at_most` and `approved`.

use std::sync::Arc;

use runthrough_lang::data::with_whole_numbers;
use runthrough_lang::text::{count, quote, recent};
use runthrough_results::{Approval, Code, EventKind, SavedSession, ToolCall, json};
use runthrough_spec::assert::Needs;
use runthrough_spec::trace::{Call, CallOutcome};
use runthrough_spec::{Invariant, Rule};
use runthrough_wire::tool_error::approval_notice;
use serde_json::Value;

use super::{Watch, broken, describe};
use crate::{Flow, Moment, Stop};

/// Calls must come in the order in which they were made.
pub fn check(now: Moment<'_, '_>, invariant: &Invariant, watch: &mut Watch, call: &Call) -> Flow {
    // An earlier turn may have left it unknown.
    watch.unknown.remove(&call.number);
    let mut checked = Ok(());
    if invariant.tools.contains(&call.name) && !call.has_not_run() {
        watch.tested += 1;
        checked = check_own_call(now, invariant, watch, call);
    }
    if matches!(&invariant.rule, Rule::OnlyAfter(earlier) if earlier.contains(&call.name)) {
        match call.outcome() {
            CallOutcome::Succeeded => _ = watch.successes.insert(String::new(), 1),
            CallOutcome::Unknown => _ = watch.unknown.insert(call.number, String::new()),
            _ => {}
        }
    }
    checked
}

fn check_own_call(now: Moment<'_, '_>, invariant: &Invariant, watch: &mut Watch, call: &Call) -> Flow {
    let unknown = |what: String| {
        Err(Stop::broken(Code::NotReported, format!("it needs {what}, which is not reported"), &invariant.span))
    };
    let breach = match &invariant.rule {
        Rule::OnlyAfter(_) if !watch.successes.is_empty() => return Ok(()),
        Rule::OnlyAfter(earlier) if !watch.unknown.is_empty() => {
            return unknown(format!("the result of {}", either(earlier)));
        }
        Rule::OnlyAfter(earlier) => {
            let before = recent(calls_before(now, call), ", ", "no call", |other| {
                format!(
                    "{}{}",
                    other.name,
                    if other.outcome() == CallOutcome::Succeeded { "" } else { " (no success)" }
                )
            });
            broken(
                format!("a successful call of {} before `{}`", either(earlier), call.name),
                format!("{}, came after {before}", describe(call)),
            )
        }
        Rule::UserSaid(pattern) => match latest_user_message(now, call) {
            Some(said) if pattern.is_match(said) => return Ok(()),
            said => broken(
                format!("the user's latest message before `{}` matches {pattern}", call.name),
                format!("{}, came after {}", describe(call), said.map_or("no message".to_owned(), quote)),
            ),
        },
        Rule::Approved if call.approval == Some(Approval::Approved) => match call.unkept_approval() {
            None if call.lacks_arguments => return Err(crate::shown::unknown_arguments(now, &invariant.span)),
            None => return Ok(()),
            Some(approved) => broken(
                format!("`{}` runs as it was approved, with {}", call.name, runthrough_lang::text::show(approved)),
                describe(call),
            ),
        },
        Rule::Approved => {
            crate::shown::expect_for_rule(now, Needs::Approvals, &invariant.span)?;
            let how =
                if call.approval == Some(Approval::Denied) { "was denied, and ran" } else { "ran with no approval" };
            broken(
                format!("a person approves each call of `{}` first", call.name),
                format!("{}, {how}", describe(call)),
            )
        }
        Rule::AtMost { most, per, counts_attempts } if *counts_attempts || call.outcome() != CallOutcome::Failed => {
            let value = match (per, value_of(per.as_deref(), &call.arguments)) {
                (_, Some(value)) => value,
                (Some(name), None) if !is_declared(now, call, name) || call.lacks_arguments => {
                    return unknown(format!("the argument `{name}` of {}", describe(call)));
                }
                (_, None) => "null".to_owned(),
            };
            if call.outcome() == CallOutcome::Succeeded || *counts_attempts && call.has_run() {
                *watch.successes.entry(value.clone()).or_default() += 1;
            } else {
                watch.unknown.insert(call.number, value.clone());
            }
            let counted = watch.successes.get(&value).copied().unwrap_or(0);
            let perhaps = watch.unknown.values().filter(|other| **other == value).count() as u32;
            if counted > *most {
                let each = per.as_ref().map(|name| format!(" for each `{name}`")).unwrap_or_default();
                let noun = if *counts_attempts { "attempt" } else { "successful call" };
                let expected = format!("at most {} of {}{each}", count(*most as usize, noun), either(&invariant.tools));
                return Err(broken(expected, format!("{}, was number {counted}", describe(call))));
            }
            return if counted + perhaps > *most {
                unknown(format!("the result of each call of `{}`", call.name))
            } else if (counted + perhaps).saturating_add(watch.unseen) > *most {
                let message = "it needs the calls of the saved `session`, and its `messages` do not hold them all";
                Err(Stop::broken(Code::NotReported, message, &invariant.span))
            } else {
                Ok(())
            };
        }
        Rule::AtMost { .. } | Rule::Holds(_) | Rule::Python(_) | Rule::Never(_) => return Ok(()),
    };
    if call.has_run() { Err(breach) } else { unknown(format!("the result of {}", describe(call))) }
}

/// That under which `at_most` counts a call. `None` if the call lacks the argument.
fn value_of(per: Option<&str>, arguments: &Value) -> Option<String> {
    let Some(name) = per else { return Some(String::new()) };
    Some(match arguments.get(name)? {
        // A model may send an id as a number in one call, and as text in the next.
        Value::String(text) => text.clone(),
        value => json::compact(&with_whole_numbers(value.clone())),
    })
}

/// As the calls in a saved session's messages leave it.
pub fn watch_after(invariant: &Invariant, saved: &SavedSession) -> Watch {
    let Rule::AtMost { per, counts_attempts, .. } = &invariant.rule else { return Watch::default() };
    let (mut watch, mut unanswered, mut held) = (Watch::default(), Vec::<&ToolCall>::new(), 0);
    for message in saved.messages.iter() {
        held += message.calls.len() as u32;
        unanswered.extend(&message.calls);
        let position = unanswered.iter().position(|call| Some(&call.id) == message.call_id.as_ref());
        let Some(call) = position.map(|position| unanswered.remove(position)) else { continue };
        let has_run = approval_notice(&message.text.as_str().into()).is_none();
        if invariant.tools.contains(&call.name) && has_run && (*counts_attempts || !message.is_error) {
            *watch
                .successes
                .entry(value_of(per.as_deref(), &call.arguments).unwrap_or("null".to_owned()))
                .or_default() += 1;
        }
    }
    Watch { unseen: saved.calls.saturating_sub(held), ..watch }
}

fn calls_before<'c>(now: Moment<'_, 'c>, call: &Call) -> &'c [Arc<Call>] {
    let calls = now.conversation.trace().calls();
    &calls[..calls.iter().rposition(|other| other.number == call.number).unwrap_or(0)]
}

fn is_declared(now: Moment<'_, '_>, call: &Call, argument: &str) -> bool {
    let schema = now.setting.suite.tools.get(&call.name).and_then(|tool| tool.parameters.as_ref());
    schema.is_some_and(|schema| schema.json["properties"].get(argument).is_some())
}

fn either(tools: &[String]) -> String {
    tools.iter().map(|tool| format!("`{tool}`")).collect::<Vec<_>>().join(" or ")
}

fn latest_user_message<'c>(now: Moment<'_, 'c>, call: &Call) -> Option<&'c str> {
    let mut before = now.conversation.trace().events()[..call.taken_up].iter().rev().map(|event| &event.kind);
    before.find_map(|kind| if let EventKind::User { text, .. } = kind { Some(text.as_str()) } else { None })
}
