//! Evaluates an assertion and records its verdict.

use runthrough_results::{AssertionResult, Detail, EventKind, Judgement, Verdict, json};

use super::Host;
use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use crate::assert::{Assertion, Check, Finding, Needs, Outcome, Scope, View};
use crate::model::Target;
use crate::trace::Reply;

/// How far a check got.
pub(super) enum Resolved {
    Found(Finding, Option<Judgement>),
    NoJudge(String),
}

impl<H: Host> Conversation<'_, H> {
    pub async fn evaluate(&mut self, assertion: &Assertion) {
        if let Err(stop) = self.expect_reported(assertion, assertion.when.as_ref().map(|_| Needs::Calls)) {
            return self.conclude_stopped(assertion, stop);
        }
        let calls = &self.trace.calls[if self.turn_number.is_some() { self.turn.from.calls } else { 0 }..];
        if let Some(unmet) = assertion.when.as_ref().and_then(|when| when.unmet(calls)) {
            return self.skip(assertion, &format!("its `when` is unmet: {unmet}"));
        }
        let check = match assertion.check(&self.scope_as_reported()) {
            Ok(check) => check,
            Err(error) => {
                let hint = self
                    .is_store_unreported()
                    .then(|| "a check can use `store` only if the agent reports it".to_owned());
                return self.conclude_stopped(assertion, Stop::from(error).hint(hint));
            }
        };
        self.warn_if_unmeasured(assertion);
        match self.resolve(assertion, &check, None).await {
            Ok(Resolved::Found(finding, judgement)) => self.conclude_found(assertion, &check, finding, judgement),
            Ok(Resolved::NoJudge(reason)) => {
                self.conclude(AssertionResult { needed_judge: true, ..skipped(assertion, &reason) })
            }
            Err(stop) => self.conclude_stopped(assertion, stop),
        }
    }

    /// Steps take no time and no tokens, and a mock takes no time. A scenario's other sources may measure them.
    fn warn_if_unmeasured(&mut self, assertion: &Assertion) {
        let measures = |target: &Target| match target {
            Target::Steps => false,
            Target::Provider(provider) => provider.endpoint().is_some() || assertion.kind.name() == "cost_budget",
            _ => true,
        };
        if assertion.kind.needs == Needs::Usage
            && !measures(&self.job.target)
            && !self.scenario.targets.iter().any(measures)
        {
            self.warn("a scripted model is instant and free, so this cannot fail".to_owned(), &assertion.span);
        }
    }

    /// Applies a check to the trace, or to one `candidate` text, asking a judge or running a tool if it needs to.
    pub async fn resolve(&mut self, assertion: &Assertion, check: &Check, candidate: Option<&Reply>) -> Flow<Resolved> {
        self.expect_reported(assertion, check.needs.iter().copied())?;
        let view = View {
            trace: &self.trace,
            from: if assertion.scope == Scope::Turn { &self.turn.from } else { &self.start },
            session: &self.session,
            workflow: self.suite.workflow.as_ref(),
            dialect: assertion.dialect,
            candidate,
        };
        match check.test(&view) {
            Outcome::Found(finding) => Ok(Resolved::Found(finding, None)),
            Outcome::Broken(reason) => Err(Stop::broken(reason, &assertion.span)),
            Outcome::Ask(question) => self.judge(&question, &assertion.span).await,
            Outcome::RunTool { name, arguments, then } => {
                let answer = match self.suite.tools.get(&name) {
                    Some(tool) => self.run_tool(tool, &arguments, None).await?.map_err(|(_, error)| error),
                    None => Err(format!("there is no tool `{name}`")),
                };
                Ok(Resolved::Found(then(answer.map(|result| json::compact(&result))), None))
            }
        }
    }

    pub fn skip(&mut self, assertion: &Assertion, reason: &str) {
        self.conclude(skipped(assertion, reason));
    }

    fn conclude_stopped(&mut self, assertion: &Assertion, stop: Stop) {
        self.conclude(result(assertion, stop.verdict, *stop.detail));
    }

    fn conclude_found(&mut self, assertion: &Assertion, check: &Check, finding: Finding, judgement: Option<Judgement>) {
        let holds = assertion.holds(check, finding.score);
        let Finding { score, mut expected, mut actual, hint, evidence } = finding;
        let bounds = match assertion.range(check) {
            (1.0, 1.0) if judgement.is_none() => None,
            (min, 1.0) => Some(format!("at least {min}")),
            (0.0, max) => Some(format!("at most {max}")),
            (min, max) => Some(format!("{min} to {max}")),
        };
        if let Some(bounds) = bounds {
            expected = format!("a score of {bounds} for: {expected}");
            actual = format!("a score of {}: {actual}", (score * 1000.0).round() / 1000.0);
        }
        if assertion.negated {
            expected = format!("the opposite of: {expected}");
        }
        if holds {
            self.turn.unexpected.retain(|(call, _)| !evidence.contains(call));
        }
        let hints = hint.filter(|_| !assertion.negated).into_iter().chain(self.unplayed_turns());
        let hint = hints.reduce(|own, more| format!("{own}\n{more}")).filter(|_| !holds);
        let detail = Detail {
            message: assertion.message.clone(),
            expected: Some(expected),
            actual: Some(actual),
            hint,
            ..Detail::default()
        };
        let verdict = if holds { Verdict::Passed } else { Verdict::Failed };
        self.conclude(AssertionResult {
            judgement,
            absent_keys: if assertion.negated { &check.matched_keys } else { &check.absent_keys }.clone(),
            ..result(assertion, verdict, detail)
        });
    }

    /// Why a closing assertion may fail through no fault of its own.
    fn unplayed_turns(&self) -> Option<String> {
        let is_early = self.turn_number.is_none() && !std::ptr::eq(self.turn.script?, self.scenario.turns.last()?);
        is_early
            .then(|| format!("the run stopped after turn {}, so the later turns were not played", self.turns_played))
    }

    fn conclude(&mut self, result: AssertionResult) {
        self.verdict = self.verdict.max(result.verdict);
        self.emit(EventKind::Assertion(Box::new(result)));
    }
}

fn result(assertion: &Assertion, verdict: Verdict, mut detail: Detail) -> AssertionResult {
    detail.at.get_or_insert_with(|| assertion.span.location());
    let (name, pass_threshold) = (assertion.name.clone(), assertion.pass_threshold);
    AssertionResult {
        name,
        verdict,
        detail,
        judgement: None,
        needed_judge: false,
        pass_threshold,
        absent_keys: Vec::new(),
    }
}

fn skipped(assertion: &Assertion, reason: &str) -> AssertionResult {
    result(assertion, Verdict::Skipped, Detail { message: Some(reason.to_owned()), ..Detail::default() })
}
