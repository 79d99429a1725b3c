//! The invariants on a tool's calls: `only_after`, `user_said` and `at_most`.

use runthrough_lang::data::with_whole_numbers;
use runthrough_lang::text::{count, quote, recent};
use runthrough_results::{Code, EventKind, json};
use runthrough_spec::trace::{Call, CallOutcome};
use runthrough_spec::{Invariant, Rule};
use serde_json::Value;

use super::{Watch, broken, describe};
use crate::{Flow, Moment, Stop};

/// Calls must come in the order in which they were made.
pub fn check(now: Moment<'_, '_>, invariant: &Invariant, watch: &mut Watch, call: &Call) -> Flow {
    let mut checked = Ok(());
    if invariant.tools.contains(&call.name) && call.outcome() != CallOutcome::NeverRan {
        watch.tested += 1;
        checked = check_own_call(now, invariant, watch, call);
    }
    if matches!(&invariant.rule, Rule::OnlyAfter(earlier) if earlier.contains(&call.name)) {
        match call.outcome() {
            CallOutcome::Succeeded => _ = watch.successes.insert(String::new(), 1),
            CallOutcome::Unknown => _ = watch.unknown.insert(String::new(), 1),
            CallOutcome::Failed | CallOutcome::NeverRan => {}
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
            let before =
                recent(&now.conversation.trace().calls()[..call.number as usize - 1], ", ", "no call", |other| {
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
        Rule::AtMost { most, per } if call.outcome() != CallOutcome::Failed => {
            let value = match per.as_ref().map(|name| (name, call.arguments.get(name))) {
                None => String::new(),
                // A model may send an id as a number in one call, and as text in the next.
                Some((_, Some(Value::String(text)))) => text.clone(),
                Some((_, Some(value))) => json::compact(&with_whole_numbers(value.clone())),
                Some((name, None)) if is_declared(now, call, name) && !call.lacks_arguments => "null".to_owned(),
                Some((name, None)) => return unknown(format!("the argument `{name}` of {}", describe(call))),
            };
            let counts =
                if call.outcome() == CallOutcome::Succeeded { &mut watch.successes } else { &mut watch.unknown };
            *counts.entry(value.clone()).or_default() += 1;
            let [succeeded, perhaps] =
                [&watch.successes, &watch.unknown].map(|counts| counts.get(&value).copied().unwrap_or(0));
            if succeeded > *most {
                let each = per.as_ref().map(|name| format!(" for each `{name}`")).unwrap_or_default();
                let expected = format!(
                    "at most {} of {}{each}",
                    count(*most as usize, "successful call"),
                    either(&invariant.tools)
                );
                return Err(broken(expected, format!("{}, was number {succeeded}", describe(call))));
            }
            return if succeeded + perhaps > *most {
                unknown(format!("the result of each call of `{}`", call.name))
            } else {
                Ok(())
            };
        }
        Rule::AtMost { .. } | Rule::Holds(_) => return Ok(()),
    };
    let may_not_have_run = call.outcome() == CallOutcome::Unknown && !call.is_confirmed;
    if may_not_have_run { unknown(format!("the result of {}", describe(call))) } else { Err(breach) }
}

fn is_declared(now: Moment<'_, '_>, call: &Call, argument: &str) -> bool {
    let schema = now.setting.suite.tools.get(&call.name).and_then(|tool| tool.parameters.as_ref());
    schema.is_some_and(|schema| schema.json["properties"].get(argument).is_some())
}

fn either(tools: &[String]) -> String {
    tools.iter().map(|tool| format!("`{tool}`")).collect::<Vec<_>>().join(" or ")
}

fn latest_user_message<'c>(now: Moment<'_, 'c>, call: &Call) -> Option<&'c str> {
    let events = now.conversation.trace().events().iter().rev().map(|event| &event.kind);
    let mut before =
        events.skip_while(|kind| !matches!(kind, EventKind::ToolCall { call: number, .. } if *number == call.number));
    before.find_map(|kind| if let EventKind::User { text, .. } = kind { Some(text.as_str()) } else { None })
}
