//! The invariants that are a script expression: `holds`.

use runthrough_lang::script::Inputs;
use runthrough_lang::text::{recent, show};
use runthrough_results::{Change, Code, Json};
use runthrough_spec::assert::Needs;
use runthrough_spec::trace::{Call, CallOutcome, Move};
use runthrough_spec::{Condition, Invariant};
use runthrough_wire::observation::Aspect;
use serde_json::{Value, json};

use super::{broken, describe};
use crate::{Flow, Moment, Stop};

#[derive(Clone, Copy)]
pub enum Occasion<'s> {
    Call(&'s Call),
    Transition(&'s Move),
    /// That of this state.
    Script(&'s str),
    /// An outside agent's, for what it saved.
    Turn,
}

/// Null where the source shows none.
#[derive(Clone, Copy)]
pub struct Stores<'s> {
    pub before: &'s Json,
    pub after: &'s Json,
}

pub fn check(
    now: Moment<'_, '_>,
    invariant: &Invariant,
    condition: &Condition,
    step: Occasion<'_>,
    stores: Stores<'_>,
) -> Flow {
    if condition.uses("store") || condition.uses("before") {
        crate::shown::expect_for_rule(now, Needs::Store, &invariant.span)?;
    }
    if condition.uses("before") && stores.before.is_null() {
        crate::shown::expect_for_rule(now, Needs::EarlierStore, &invariant.span)?;
    }
    if condition.uses("args") && matches!(step, Occasion::Call(call) if call.lacks_arguments) {
        return Err(crate::shown::unknown_arguments(now, &invariant.span));
    }
    let value = |name: &str| match condition.uses(name) {
        true => variable(now, condition, name, step, stores).ok_or_else(|| {
            Stop::broken(
                Code::NotReported,
                format!("it needs `{name}` for {}, which is not reported", tell(step)),
                &invariant.span,
            )
        }),
        false => Ok(Json::Null),
    };
    if condition.uses("before") {
        now.inputs().unread.read_all(runthrough_lang::unread::Section::Store);
    }
    let arguments = Condition::PARAMETERS.into_iter().map(value).collect::<Flow<Vec<_>>>()?;
    let scripts = now.setting.suite.scripts.as_ref().expect("the expression was compiled by them");
    let inputs = Inputs { store: stores.after, ..now.inputs() };
    let effects = scripts.run_shared(&condition.expression, &arguments, inputs).map_err(|error| {
        Stop::broken(Code::Script, format!("after {}, {}", tell(step), error.message), &invariant.span)
    })?;
    match effects.result {
        Value::Bool(true) => Ok(()),
        Value::Bool(false) => {
            let changes = recent(
                &Change::between(stores.before, stores.after),
                "; ",
                "",
                runthrough_spec::assert::describe_change,
            );
            let changes = if changes.is_empty() { changes } else { format!(": {changes}") };
            Err(broken(
                condition.expression.name.trim().to_owned(),
                format!("it is false after {}{changes}", tell(step)),
            ))
        }
        other => Err(Stop::broken(
            Code::CannotCheck,
            format!("it gives {}, and not true or false", show(&other)),
            &invariant.span,
        )),
    }
}

/// `None` if the conversation's source does not show it.
fn variable(
    now: Moment<'_, '_>,
    condition: &Condition,
    name: &str,
    step: Occasion<'_>,
    stores: Stores<'_>,
) -> Option<Json> {
    let has_path = now.conversation.shows(Aspect::Path);
    match (name, step) {
        ("before", _) => (!stores.before.is_null()).then(|| part_of(stores.before, condition.earlier_keys.as_deref())),
        ("state", _) if !has_path => None,
        ("state", Occasion::Call(call)) => call.state.as_deref().map(Json::from),
        ("state", Occasion::Transition(step)) => Some(step.to.as_str().into()),
        ("state", _) => now.conversation.saved().state.as_deref().map(Json::from),
        ("tool", Occasion::Call(call)) => Some(call.name.as_str().into()),
        ("args", Occasion::Call(call)) => Some(Json::from(&*call.arguments)),
        ("result", Occasion::Call(call)) => match call.result.as_deref()? {
            // So that `result.total` is `()` after a failure, and no fault.
            Value::String(error) if call.outcome() == CallOutcome::Failed => Some(Json::from(&json!({"error": error}))),
            result => Some(result.into()),
        },
        _ => Some(Json::Null),
    }
}

/// A search then has one answer for all the stores that agree on these keys.
fn part_of(store: &Json, keys: Option<&[String]>) -> Json {
    let Some(keys) = keys.filter(|_| store.as_map().is_some()) else { return store.clone() };
    Json::Map(keys.iter().filter_map(|key| Some((key, store.get(key)?.clone()))).collect())
}

fn tell(step: Occasion<'_>) -> String {
    match step {
        Occasion::Call(call) => describe(call),
        Occasion::Transition(step) => format!("the move from `{}` to `{}`", step.from, step.to),
        Occasion::Script(state) => format!("the script of `{state}`"),
        Occasion::Turn => "the turn".to_owned(),
    }
}
