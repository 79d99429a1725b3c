//! Holds each step of a conversation to its invariants. Each has one verdict: where it first breaks, or at the end.
//! Every step that breaks it is noted as a [`Breach`].

mod calls;
mod condition;
mod conduct;
mod observed;
pub(crate) mod python;

use std::collections::BTreeMap;

use runthrough_lang::text::{count, names};
use runthrough_results::{AssertionResult, Breach, Code, Detail, EventKind, Json, Verdict};
use runthrough_spec::trace::Call;
use runthrough_spec::{Invariant, Rule, TRANSITION};
use serde::{Deserialize, Serialize};

use self::condition::{Occasion, Stores};
pub use self::conduct::misconduct;
pub(crate) use self::observed::check_turn as check_observed_turn;
pub use self::python::{RuleAnswer, RuleVerdict};
use crate::{Conversation, Flow, Moment, Setting};

/// What a conversation has shown of one invariant.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Watch {
    /// The steps to which it applied.
    pub tested: u32,
    /// The successful calls that it counts, by the value of `per`.
    pub successes: BTreeMap<String, u32>,
    /// The calls whose outcome is not known, by number, each with its value of `per`.
    unknown: BTreeMap<u32, String>,
    /// The calls of a saved session that its messages do not hold.
    unseen: u32,
    is_reported: bool,
    /// The index of the event of the latest step.
    step: usize,
    /// What broke a rule on the data, which the steps since have not mended. Those steps are no new breaches.
    broken_by: Option<String>,
    pub(crate) breaches: Vec<Breach>,
}

/// After the engine has answered a call. `before` is the store before it.
pub(crate) fn check_call(setting: Setting<'_>, conversation: &mut Conversation, number: u32, before: &Json) {
    if !setting.scenario.invariants.is_empty() {
        let call = conversation.trace().call(number).clone();
        check_order(setting, conversation, &call);
        let after = conversation.saved().store.clone();
        check_conditions(setting, conversation, Occasion::Call(&call), call.taken_up, Stores { before, after: &after });
    }
}

pub(crate) fn check_latest_transition(setting: Setting<'_>, conversation: &mut Conversation) {
    if let Some(step) = conversation.trace().moves().last().filter(|_| !setting.scenario.invariants.is_empty()).cloned()
    {
        let store = conversation.saved().store.clone();
        let event = latest_event(conversation);
        check_conditions(
            setting,
            conversation,
            Occasion::Transition(&step),
            event,
            Stores { before: &store, after: &store },
        );
    }
}

/// After the script of a state has run.
pub(crate) fn check_script(setting: Setting<'_>, conversation: &mut Conversation, state: &str, before: &Json) {
    let after = conversation.saved().store.clone();
    let event = latest_event(conversation);
    check_conditions(setting, conversation, Occasion::Script(state), event, Stores { before, after: &after });
}

/// The index of the latest event that is no verdict.
fn latest_event(conversation: &Conversation) -> usize {
    let events = conversation.trace().events();
    events.iter().rposition(|event| !matches!(event.kind, EventKind::Assertion(_))).unwrap_or(0)
}

/// What a saved session has done counts toward `at_most`.
pub(crate) fn count_saved_calls(setting: Setting<'_>, conversation: &mut Conversation) {
    if let Some(saved) = &setting.scenario.resume {
        let watch = |invariant| calls::watch_after(invariant, saved);
        *conversation.watches_mut() = setting.scenario.invariants.iter().map(watch).collect();
    }
}

fn check_order(setting: Setting<'_>, conversation: &mut Conversation, call: &Call) {
    check_each(setting, conversation, |now, invariant, watch| {
        watch.step = call.taken_up;
        calls::check(now, invariant, watch, call)
    });
}

fn check_conditions(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    step: Occasion<'_>,
    event: usize,
    stores: Stores<'_>,
) {
    // The transition is a step of its own.
    if matches!(step, Occasion::Call(call) if call.name == TRANSITION || call.has_not_run()) {
        return;
    }
    let is_hidden = conversation.known_store().is_null();
    let stores = if is_hidden { Stores { before: &Json::Null, after: &Json::Null } } else { stores };
    let sees_each_write = !conversation.is_observed() || conversation.turn().sees_each_write;
    check_each(setting, conversation, |now, invariant, watch| {
        watch.step = event;
        if let (Rule::Never(kind), Occasion::Call(call)) = (&invariant.rule, step)
            && invariant.tools.contains(&call.name)
        {
            return conduct::check(now, invariant, *kind, call, stores);
        }
        let Rule::Holds(condition) = &invariant.rule else { return Ok(()) };
        let is_about_it = |tools: &Vec<String>| matches!(step, Occasion::Call(call) if tools.contains(&call.name));
        watch.tested += u32::from(condition.only_for_tools.as_ref().is_none_or(is_about_it));
        let checked = condition::check(now, invariant, condition, step, stores);
        let is_on_the_step = ["tool", "args", "result"].iter().any(|name| condition.uses(name))
            || sees_each_write && condition.uses("before");
        let was_broken = std::mem::replace(&mut watch.broken_by, checked.is_err().then(String::new)).is_some();
        if was_broken && !is_on_the_step { Ok(()) } else { checked }
    });
}

fn check_each(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    check: impl Fn(Moment<'_, '_>, &Invariant, &mut Watch) -> Flow,
) {
    let mut watches = std::mem::take(conversation.watches_mut());
    watches.resize_with(setting.scenario.invariants.len(), Watch::default);
    for (invariant, watch) in setting.scenario.invariants.iter().zip(&mut watches) {
        if watch.is_reported && watch.breaches.is_empty() || begins_too_late(setting, invariant) {
            continue;
        }
        let Err(stop) = check(setting.at(conversation), invariant, watch) else { continue };
        if stop.verdict == Verdict::Failed && watch.breaches.last().is_none_or(|last| last.event != watch.step) {
            let actual = stop.detail.actual.clone().unwrap_or_default();
            watch.breaches.push(Breach { event: watch.step, rule: invariant.name.clone(), actual });
        }
        if !std::mem::replace(&mut watch.is_reported, true) {
            conversation.conclude(result(invariant, stop.verdict, *stop.detail));
        }
    }
    *conversation.watches_mut() = watches;
}

/// Whether the call that it asks for may have come before the run began.
fn begins_too_late(Setting { suite, scenario, .. }: Setting<'_>, invariant: &Invariant) -> bool {
    matches!(invariant.rule, Rule::OnlyAfter(_)) && scenario.starts_midway(suite.workflow.as_ref())
}

/// Reports those that nothing broke. `is_whole` says that every turn was played.
pub(crate) fn conclude(setting: Setting<'_>, conversation: &mut Conversation, is_whole: bool) {
    if is_whole {
        check_each(setting, conversation, |now, invariant, _| observed::expect_shown(now, invariant));
    }
    let watches = conversation.watches().to_vec().into_iter().chain(std::iter::repeat_with(Watch::default));
    for (invariant, watch) in setting.scenario.invariants.iter().zip(watches).filter(|(_, watch)| !watch.is_reported) {
        let skipped = |reason: &str| {
            result(invariant, Verdict::Skipped, Detail { message: Some(reason.to_owned()), ..Detail::default() })
        };
        let is_too_late = begins_too_late(setting, invariant);
        let unchecked = (is_too_late && setting.scenario.owns(&invariant.span)).then(|| {
            let message = "this scenario starts past the entry, so its own `only_after` is never checked";
            invariant.span.warning(Code::UncheckedRule, message)
        });
        let denied = is_whole.then(|| conversation.ledger_mut().deny_any(setting, &invariant.lints, unchecked));
        let concluded = if let Some(error) = denied.flatten() {
            result(invariant, Verdict::Error, error.into())
        } else if is_too_late {
            skipped("the run starts past the entry, so the earlier calls are not known")
        } else if !is_whole {
            skipped("the run stopped before its end")
        } else {
            let held = result(
                invariant,
                Verdict::Passed,
                Detail { actual: Some(evidence(invariant, &watch, conversation)), ..Detail::default() },
            );
            AssertionResult { untested: watch.tested == 0 && !invariant.only_forbids(), ..held }
        };
        conversation.conclude(concluded);
    }
}

fn evidence(invariant: &Invariant, watch: &Watch, conversation: &Conversation) -> String {
    let tools = match &invariant.rule {
        Rule::Holds(condition) => condition.only_for_tools.as_ref(),
        _ => Some(&invariant.tools),
    };
    let turns = count(conversation.turns_played() as usize, "turn");
    match tools {
        Some(tools) if watch.tested == 0 => {
            format!("no {} among {} in {turns}", names(tools), count(conversation.trace().calls().len(), "call"))
        }
        _ => format!("it held in {} in {turns}", count(watch.tested as usize, "step")),
    }
}

fn result(invariant: &Invariant, verdict: Verdict, mut detail: Detail) -> AssertionResult {
    detail.at = detail.at.filter(|_| detail.code.is_lint()).or_else(|| Some(invariant.span.location()));
    AssertionResult {
        absent_keys: invariant.lints.absent_keys(),
        invariant: Some(invariant.name.clone()),
        ..AssertionResult::new("invariant".to_owned(), verdict, detail)
    }
}

fn broken(expected: String, actual: String) -> crate::Stop {
    let detail = Detail { expected: Some(expected), actual: Some(actual), ..Detail::default() };
    crate::Stop { verdict: Verdict::Failed, detail: Box::new(detail), cut_short: false }
}

fn describe(call: &Call) -> String {
    format!("call {}, `{}` {}", call.number, call.name, runthrough_lang::text::show(&call.arguments))
}
