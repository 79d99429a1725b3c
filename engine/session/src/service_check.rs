//! Service checks: a function, its arguments and a matcher, with no conversation.

use std::collections::BTreeMap;

use runthrough_lang::script::Inputs;
use runthrough_lang::text::show;
use runthrough_results::{Check, Detail, Verdict};
use runthrough_spec::{Lints, ServiceCheck, Suite};
use serde_json::{Value, json};

use crate::{Functions, ledger, logic, unused};

/// The key of the result that a refusal is matched as.
const REFUSED: &str = "refused";

pub fn run_check(suite: &Suite, check: &ServiceCheck, functions: &dyn Functions) -> Check {
    let now = check.world.clock.map(|time| time.to_string());
    let unread = ledger::watching(&check.inputs);
    let inputs = Inputs {
        store: &check.world.store,
        initial_bytes: check.world.store.bytes(),
        data: &check.world.data,
        now: now.as_deref(),
        seed: [&suite.name, &check.name],
        ids: &BTreeMap::new(),
        unread: &unread,
        memo: None,
    };
    let (mut verdict, mut detail, result) = match logic::call(suite, functions, &check.target, &check.arguments, inputs)
    {
        Err(stop) => (stop.verdict, *stop.detail, Value::Null),
        Ok(effects) => {
            let result = effects.refusal.map_or(effects.result, |feedback| json!({REFUSED: feedback}));
            let (verdict, (expected, actual)) = match check.returns.check(&result) {
                Ok(()) => (Verdict::Passed, (check.returns.to_string(), show(&result))),
                Err(mismatch) => (Verdict::Failed, mismatch.describe("result")),
            };
            let hint = (verdict == Verdict::Failed && (result.is_object() || result.is_array()))
                .then(|| format!("the whole result is {}", show(&result)));
            let at = Some(check.returns_span.location());
            (verdict, Detail { expected: Some(expected), actual: Some(actual), hint, at, ..Detail::default() }, result)
        }
    };
    let mut allowed = Vec::new();
    for lint in check.lints.found.iter().cloned().chain(unused::inputs(&check.inputs, &unread)) {
        match Lints::allowance(&[&check.lints, &suite.lints], lint.code) {
            Some(allowance) => allowed.push(allowance.clone()),
            None if verdict == Verdict::Passed => (verdict, detail) = (Verdict::Error, lint.denied(false).into()),
            None => {}
        }
    }
    Check {
        pack: suite.name.clone(),
        name: check.name.clone(),
        verdict,
        call: check.target.name().to_owned(),
        detail,
        result,
        absent_keys: check.lints.absent_keys(),
        allowed,
    }
}
