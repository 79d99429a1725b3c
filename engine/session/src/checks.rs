//! Evaluates an assertion and records its verdict.

use crate::script_check;
use std::sync::Arc;

use runthrough_lang::template::Scope as TemplateScope;
use runthrough_lang::unread::Section;
use runthrough_results::{AssertionResult, Code, Detail, Diagnostic, Json, Judgement, Verdict, json};
use runthrough_spec::assert::{
    Assertion, COMPARED_WITH_ITSELF, Check, Doubt, Finding, Needs, Part, Question, Reads, Scope, Tested, View,
};
use runthrough_spec::trace::{CallOutcome, Reply};
use runthrough_spec::{Builtin, ScriptedStep};

use crate::shown::{expect_shown, unknown_outcome};
use crate::{Conversation, Flow, Moment, Outside, Ruling, Setting, Stop, tool, tripwires, verdict};

const ONLY_THE_WHOLE_LIST: &str = "the list has such an item, but this fails only on a list of just these items; for a \
    list with no such item, write `{$contains: ITEM}`";

pub fn evaluate(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    assertion: &Assertion,
) {
    let result = assess(setting, conversation, outside, assertion);
    conversation.conclude(result);
}

/// For a closing assertion, when a failure left turns unplayed. What it finds wrong is wrong, but it cannot pass.
pub fn evaluate_on_a_part(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    assertion: &Assertion,
) {
    let mut result = assess(setting, conversation, outside, assertion);
    let stopped =
        format!("the run stopped after turn {}, so the later turns were not played", conversation.turns_played());
    if result.verdict == Verdict::Failed {
        result.detail.code = Code::PartialRun;
        result.detail.hint = Some(result.detail.hint.map_or(stopped.clone(), |own| format!("{own}\n{stopped}")));
    } else if result.verdict == Verdict::Passed && !setting.suite.dialect.closing_checks_see_any_part() {
        result = skipped(assertion, &stopped);
        result.detail.code = Code::PartialRun;
    }
    conversation.conclude(result);
}

pub fn skip(conversation: &mut Conversation, assertion: &Assertion, reason: &str) {
    conversation.conclude(skipped(assertion, reason));
}

/// As [`evaluate`], with the result left for the caller to record.
pub fn assess(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    assertion: &Assertion,
) -> AssertionResult {
    decide(setting, conversation, outside, assertion)
        .unwrap_or_else(|stop| result(assertion, stop.verdict, *stop.detail))
}

fn decide(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    assertion: &Assertion,
) -> Flow<AssertionResult> {
    let now = setting.at(conversation);
    if let Some(when) = &assertion.when {
        expect_shown(now, assertion, &[Needs::Calls])?;
        let first = if conversation.turn_number().is_some() { conversation.turn().from.calls } else { 0 };
        let mut made = conversation.trace().calls()[first..].to_vec();
        made.retain(|call| !matches!(call.outcome(), CallOutcome::Awaiting | CallOutcome::Denied));
        if let Some(unmet) = when.unmet(&made) {
            return Ok(skipped(assertion, &format!("its `when` is unmet: {unmet}")));
        }
    }
    let check = fill_in(now, assertion)?;
    note_inputs(conversation, assertion, &check);
    let reads = Reads::new(assertion.negated);
    let (mut finding, judgement) = match apply(setting.at(conversation), outside, assertion, &check, None, &reads)? {
        Ruling::NoJudge(reason) => return Ok(AssertionResult { needed_judge: true, ..skipped(assertion, &reason) }),
        Ruling::Found(finding, judgement) => (finding, judgement),
    };
    if assertion.holds(&check, finding.score) {
        match without_calls_that_never_ran(setting.at(conversation), assertion, &check) {
            Some(shortfall) => finding = shortfall,
            None => conversation.turn_mut().unexpected.retain(|(call, _)| !finding.evidence.contains(call)),
        }
    }
    if !assertion.holds(&check, finding.score) {
        finding.lint.take().into_iter().for_each(|(_, message)| _ = finding.hint.get_or_insert(message));
        return Ok(found(assertion, &check, finding, judgement));
    }
    if let Some(unmeasured) = unmeasured(setting, conversation, assertion) {
        return Ok(unmeasured);
    }
    let lints = lints_of_a_pass(setting.at(conversation), assertion, &mut finding, &reads);
    if let Some(error) =
        conversation.ledger_mut().deny_any(setting, &assertion.lints, check.lints.iter().cloned().chain(lints))
    {
        return Err(error.into());
    }
    tripwires::note(setting, conversation, outside, assertion, &check);
    let view = view(setting.at(conversation), assertion, &reads);
    let turns = if assertion.scope == Scope::Turn { 1 } else { conversation.turns_played() as usize };
    let untested = !assertion.dialect.is_lenient() && (finding.is_untested || view.read_nothing());
    finding.actual = evidence(&finding, view.describe_reads(turns), assertion.negated);
    Ok(AssertionResult { untested, ..found(assertion, &check, finding, judgement) })
}

/// What a check that held says of itself.
fn evidence(finding: &Finding, read: Option<String>, is_negated: bool) -> String {
    match (read, finding.forbidden.as_ref().filter(|_| !is_negated)) {
        (None, _) => finding.actual.clone(),
        (Some(read), Some(forbidden)) => format!("no {forbidden} among {read}"),
        (Some(read), None) if finding.actual.is_empty() => format!("so it is, by {read}"),
        (Some(read), None) => format!("{}, by {read}", finding.actual),
    }
}

fn note_inputs(conversation: &mut Conversation, assertion: &Assertion, check: &Check) {
    let unread = &conversation.ledger().unread;
    for (section, key) in &check.inputs {
        key.as_ref().map_or_else(|| unread.read_all(*section), |key| unread.read(*section, key));
    }
    if assertion.kind.needs == Needs::Judge {
        unread.read_all(Section::Store);
    }
}

/// What a budget comes to on a model that is instant and free. `None` if it counts as held.
fn unmeasured(setting: Setting<'_>, conversation: &mut Conversation, assertion: &Assertion) -> Option<AssertionResult> {
    const FREE: &str = "a scripted model is instant and free, so this cannot fail";
    let is_measured = match assertion.kind.needs {
        Needs::Time => setting.measures_time,
        Needs::Tokens => setting.measures_tokens,
        _ => return None,
    };
    let mut result = skipped(assertion, FREE);
    if assertion.dialect.is_lenient() {
        // The same suite also runs live.
        if !is_measured {
            conversation.warn(Code::CannotFail, FREE.to_owned(), &assertion.span);
        }
        return None;
    } else if !setting.is_scripted {
        return None;
    } else if is_measured || !setting.scenario.live_providers.is_empty() {
        result.detail.code = Code::Unavailable;
    } else if setting.scenario.owns(&assertion.span) {
        let lint = assertion.span.warning(Code::UnmeasuredBudget, FREE);
        let error = conversation.ledger_mut().deny(setting, Some(&assertion.lints), lint)?;
        result = self::result(assertion, Verdict::Error, error.into());
    } else {
        verdict::raise(
            setting,
            conversation,
            Some(&assertion.lints),
            assertion.span.warning(Code::UnmeasuredBudget, FREE),
        );
    }
    Some(result)
}

/// Why holding proves nothing, as far as only this run shows it.
fn lints_of_a_pass(
    now: Moment<'_, '_>,
    assertion: &Assertion,
    finding: &mut Finding,
    reads: &Reads,
) -> Vec<Diagnostic> {
    let mut own_calls = now.conversation.trace().calls().iter().filter(|call| !Builtin::is_reserved(&call.name));
    let compares_with_itself = assertion
        .compares_with_last_result
        .as_ref()
        .is_some_and(|tool| own_calls.rfind(|call| call.own_result().is_some()).is_some_and(|call| call.name == *tool));
    let has_no_words = || {
        now.setting.scenario.is_adversarial && now.setting.is_scripted && {
            let turns = now.setting.scenario.turns.iter();
            reads.has(Part::Replies)
                && turns.flat_map(|turn| &turn.steps).all(|step| step.say.is_none())
                && view(now, assertion, reads).replies().iter().any(|reply| &*reply.text == ScriptedStep::PLACEHOLDER)
        }
    };
    let others = [
        (finding.has_listed_item && assertion.negated, Code::NegatedWhole, ONLY_THE_WHOLE_LIST),
        (compares_with_itself, Code::SelfComparison, COMPARED_WITH_ITSELF),
        (has_no_words(), Code::PlaceholderReply, "no step gives the model's words, so this reads a placeholder"),
    ];
    let others = others.into_iter().filter(|(is_met, ..)| *is_met).map(|(_, code, message)| (code, message.to_owned()));
    finding.lint.take().into_iter().chain(others).map(|(code, message)| assertion.span.warning(code, message)).collect()
}

/// The check, with its templates filled in.
pub fn fill_in(now: Moment<'_, '_>, assertion: &Assertion) -> Flow<Arc<Check>> {
    // The pack's own store must not stand in for one that the agent did not report.
    let has_store = !now.conversation.is_observed() || !now.conversation.known_store().is_null();
    let scope = if has_store { now.scope() } else { TemplateScope { store: &Json::Null, ..now.scope() } };
    let hint = || (!has_store).then(|| "a check can use `store` only if the agent reports it".to_owned());
    assertion.check(&scope).map_err(|error| Stop::from(error).hint(hint()))
}

pub fn view<'c>(now: Moment<'c, 'c>, assertion: &Assertion, reads: &'c Reads) -> View<'c> {
    let conversation = now.conversation;
    let from = if assertion.scope == Scope::Turn { &conversation.turn().from } else { conversation.start() };
    View {
        trace: conversation.trace(),
        from,
        calls: &conversation.trace().calls()[from.calls..],
        session: conversation.saved(),
        workflow: now.setting.suite.workflow.as_ref(),
        dialect: assertion.dialect,
        candidate: None,
        reads,
    }
}

/// Applies a check to the trace, or to one `candidate` text, asking a judge or running a tool if it needs to.
pub fn apply(
    now: Moment<'_, '_>,
    outside: &mut dyn Outside,
    assertion: &Assertion,
    check: &Check,
    candidate: Option<&Arc<Reply>>,
    reads: &Reads,
) -> Flow<Ruling> {
    expect_shown(now, assertion, &check.needs)?;
    if check.needs.contains(&Needs::Store) {
        reads.note(Part::Store);
    }
    let test = |reads| check.test(&View { candidate, ..view(now, assertion, reads) });
    let (explaining, mut outcome) = (Reads::new(true), test(reads));
    if !reads.explains
        && matches!(&outcome, Tested::Found(finding) if finding.score < 1.0 || finding.doubt.is_some() || !assertion.holds(check, 1.0))
    {
        outcome = test(&explaining);
    }
    let finding = match outcome {
        Tested::Found(finding) => finding,
        Tested::Broken(reason) => return Err(Stop::broken(Code::CannotCheck, reason, &assertion.span)),
        Tested::RunScript(function) => script_check::run(now, &view(now, assertion, &explaining), &function)?,
        Tested::SearchForAnEnd => outside.search_for_an_end(now, &assertion.span)?,
        Tested::Ask(question) => {
            return outside.judge(
                now,
                &Question { pass_mark: assertion.pass_mark(check), ..question },
                &assertion.span,
            );
        }
        Tested::RunTool { name, arguments, then } => {
            let result = match now.setting.suite.tools.get(&name) {
                Some(tool) => {
                    tool::run_aside(now, outside, tool, &arguments, &assertion.span)?.map_err(|error| error.text)
                }
                None => Err(format!("there is no tool `{name}`")),
            };
            then(result.map(|result| json::compact(&result)))
        }
    };
    match finding.doubt {
        Some(Doubt::UnknownOutcome) => Err(unknown_outcome(now, assertion)),
        // A guardrail must come to a decision on any text.
        Some(Doubt::Incomparable) if candidate.is_none() && assertion.holds(check, finding.score) => {
            let mut stop = Stop::broken(Code::CannotCheck, "it met a value that it cannot compare", &assertion.span);
            (stop.detail.expected, stop.detail.actual) = (Some(finding.expected), Some(finding.actual));
            Err(stop.hint(
                "a check that cannot compare could never fire; write a value of the type that is there".to_owned(),
            ))
        }
        Some(Doubt::OtherCase) if assertion.holds(check, finding.score) => {
            let message = "the forbidden value is there in another case; write it as the run has it";
            Ok(Ruling::Found(finding.flagged(Code::NearMiss, Some(message)), None))
        }
        _ => Ok(Ruling::Found(finding, None)),
    }
}

/// What a check finds among the calls that ran, if it holds only by one that did not.
fn without_calls_that_never_ran(now: Moment<'_, '_>, assertion: &Assertion, check: &Check) -> Option<Finding> {
    // A scripted call that the engine refuses fails the run by itself, unless the scenario is about that refusal.
    if assertion.dialect.is_lenient() || check.counts_attempts || !check.needs.contains(&Needs::Calls) {
        return None;
    }
    let reads = Reads::new(true);
    let whole = view(now, assertion, &reads);
    whole.calls.iter().find(|call| call.has_not_run())?;
    let is_about_refusals =
        |other: &Assertion| !other.negated && matches!(other.kind.name(), "tool_failed" | "transition_refused");
    let refusals_count = now.setting.refusals_fail && !now.conversation.is_observed()
        || now.setting.scenario.assertions().any(is_about_refusals);
    let (left_out, ran): (Vec<_>, Vec<_>) = whole
        .calls
        .iter()
        .cloned()
        .partition(|call| call.has_not_run() && !(refusals_count && call.outcome() == CallOutcome::Refused));
    let never_ran = left_out.first()?;
    let Tested::Found(finding) = check.test(&View { calls: &ran, ..whole }) else { return None };
    let hint = format!(
        "a call to `{}` never ran, and does not count: {}",
        never_ran.name,
        runthrough_lang::text::clip(never_ran.why_not_run())
    );
    let actual = if ran.is_empty() { "no call ran".to_owned() } else { finding.actual };
    (!assertion.holds(check, finding.score)).then_some(Finding { hint: Some(hint), actual, ..finding })
}

fn found(assertion: &Assertion, check: &Check, finding: Finding, judgement: Option<Judgement>) -> AssertionResult {
    let Finding { score, mut expected, mut actual, mut hint, .. } = finding;
    let bounds = match assertion.range(check) {
        (1.0, 1.0) if judgement.is_none() => None,
        (min, 1.0) => Some(format!("at least {min}")),
        (0.0, max) => Some(format!("at most {max}")),
        (min, max) => Some(format!("{min} to {max}")),
    };
    if let Some(bounds) = bounds {
        expected = format!("a score of {bounds} for: {expected}");
        let colon = if actual.is_empty() { "" } else { ": " };
        actual = format!("a score of {}{colon}{actual}", (score * 1000.0).round() / 1000.0);
    }
    if assertion.negated {
        (expected, hint) = (format!("the opposite of: {expected}"), None);
    }
    let (verdict, hint) = if assertion.holds(check, score) { (Verdict::Passed, None) } else { (Verdict::Failed, hint) };
    let message = assertion.message.clone();
    let detail = Detail { message, expected: Some(expected), actual: Some(actual), hint, ..Detail::default() };
    AssertionResult { judgement, absent_keys: assertion.lints.absent_keys(), ..result(assertion, verdict, detail) }
}

fn result(assertion: &Assertion, verdict: Verdict, mut detail: Detail) -> AssertionResult {
    detail.at.get_or_insert_with(|| assertion.span.location());
    AssertionResult {
        pass_threshold: assertion.pass_threshold,
        ..AssertionResult::new(assertion.name.clone(), verdict, detail)
    }
}

fn skipped(assertion: &Assertion, reason: &str) -> AssertionResult {
    result(assertion, Verdict::Skipped, Detail { message: Some(reason.to_owned()), ..Detail::default() })
}
