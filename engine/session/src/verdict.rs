//! Turns what a run's checks answered into its verdict. It passes only if some check held on facts that it read, none
//! was broken or could not tell, and no lint stands against it.

use runthrough_results::{AssertionResult, Code, Diagnostic, Doubt, EventKind, Reach, Verdict};
use runthrough_spec::assert::Assertion;

use crate::{Conversation, Setting, Stop, unused};

/// Once all checks are made. Returns the reason if the run is a skip.
pub fn settle(setting: Setting<'_>, conversation: &mut Conversation) -> Option<String> {
    if conversation.verdict().is_red() {
        return None;
    }
    let scenario = setting.scenario;
    let mut lints = [scenario.lints.found.clone(), conversation.take_lints()].concat();
    // A search writes the whole start into what it finds, and a mended pack may stop the run before it is needed.
    let is_found = scenario.is_adversarial && setting.is_scripted;
    if !is_found {
        lints.extend(unused::find(setting.at(conversation)));
    }
    lints.extend(unmet_when(setting, conversation));
    // The workflow is a check on whoever must obey it.
    let obeyed_the_workflow = conversation.is_observed() && !conversation.trace().moves().is_empty();
    if scenario.assertions().next().is_none() && (is_found || obeyed_the_workflow || scenario.invariants.is_empty()) {
        conversation.pass();
    }

    let mut skip_reason = None;
    if conversation.verdict() == Verdict::Skipped {
        let unavailable =
            results(conversation).find(|result| result.needed_judge || result.detail.code == Code::Unavailable);
        skip_reason = Some(match unavailable.and_then(|result| result.detail.message.as_ref()) {
            Some(reason) => format!("every check in it was skipped: {reason}"),
            None => {
                if !lints.iter().any(|lint| lint.code == Code::UnmetWhen) {
                    let hint = "a rule on a tool that is never called, and a check whose `when` is unmet, show nothing";
                    let lint = scenario.span.warning(Code::NoEvidence, "no check of this scenario was put to the test");
                    lints.push(lint.with_hint(hint.to_owned()));
                }
                "no check in it was put to the test".to_owned()
            }
        });
    }
    lints.into_iter().for_each(|lint| raise(setting, conversation, None, lint));
    skip_reason.filter(|_| conversation.verdict() == Verdict::Skipped)
}

/// Makes the run an error, unless the lint is allowed, or is one that other runs may clear.
pub fn raise(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    own: Option<&runthrough_spec::Lints>,
    lint: Diagnostic,
) {
    if let Some(reach) = reach(setting, &lint) {
        let allowed_by = setting.allowance(own, lint.code).cloned();
        conversation.ledger_mut().doubts.insert(Doubt { reach, diagnostic: lint, allowed_by });
    } else if let Some(error) = conversation.ledger_mut().deny(setting, own, lint) {
        conversation.record_stop(Stop::from(error));
    }
}

/// The runs that must all meet a lint for it to stand, if one is not enough.
fn reach(setting: Setting<'_>, lint: &Diagnostic) -> Option<Reach> {
    let scenario = setting.scenario;
    let is_scenarios_own = lint.at.as_ref().is_some_and(|at| at.file == scenario.span.file.path);
    // A script does the same each time. A model, or another log, may do otherwise.
    let is_the_only_way = setting.is_scripted && scenario.targets.len() == 1;
    match lint.code {
        _ if scenario.lints.found.contains(lint) => None,
        Code::UnusedModel => Some(Reach::Provider),
        Code::UnusedTools => Some(Reach::Played),
        Code::UnusedLimit | Code::UnmeasuredBudget if !is_scenarios_own => Some(Reach::Pack),
        Code::NoEvidence | Code::UnusedStandIn | Code::UnusedInput if !is_the_only_way => Some(Reach::Scenario),
        _ => None,
    }
}

fn results(conversation: &Conversation) -> impl Iterator<Item = &AssertionResult> {
    conversation.trace().events().iter().filter_map(|event| match &event.kind {
        EventKind::Assertion(result) => Some(&**result),
        _ => None,
    })
}

/// A `when` that is unmet in a script will always be. The pack's `always` would hide that.
fn unmet_when(setting: Setting<'_>, conversation: &Conversation) -> Option<Diagnostic> {
    let scenario = setting.scenario;
    let own = || scenario.turns.iter().flat_map(|turn| &turn.expect).chain(&scenario.closing);
    let applied = |assertion: &Assertion| {
        let at = Some(assertion.span.location());
        results(conversation)
            .any(|result| result.detail.at == at && (result.verdict != Verdict::Skipped || result.needed_judge))
    };
    if !setting.refusals_fail || own().any(|assertion| assertion.when.is_none()) || own().any(applied) {
        return None;
    }
    let message = "each assertion of this scenario is skipped by its `when`, so its script checks nothing";
    Some(own().next()?.span.warning(Code::UnmetWhen, message))
}

/// What loading found, and what did not get to be an error: the run was skipped, or the check failed or did not apply.
pub fn left_as_warnings(setting: Setting<'_>, conversation: &mut Conversation) -> Vec<Diagnostic> {
    let (scenario, of_the_run) = (setting.scenario, conversation.take_lints());
    let of_checks = scenario.assertions().map(|assertion| &assertion.lints);
    let all = of_checks.chain(scenario.invariants.iter().map(|invariant| &invariant.lints)).chain([&scenario.lints]);
    let is_told = |lint: &Diagnostic| {
        conversation.trace().events().iter().any(|event| match &event.kind {
            EventKind::Assertion(result) => (result.detail.code, &result.detail.at) == (lint.code, &lint.at),
            EventKind::Problem { detail, .. } => (detail.code, &detail.at) == (lint.code, &lint.at),
            _ => false,
        })
    };
    let denied =
        all.flat_map(|own| own.found.iter().filter(move |lint| setting.allowance(Some(own), lint.code).is_none()));
    of_the_run.iter().chain(denied).filter(|lint| !is_told(lint)).cloned().collect()
}
