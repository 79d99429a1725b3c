//! A model that follows the `model:` steps of each turn.

use runthrough_lang::source::{Position, SourceFile, Span};
use runthrough_lang::template::Template;
use runthrough_lang::text::count;
use runthrough_results::{Code, EventKind, ToolCall};
use runthrough_session::{Flow, Moment, Request, Session, Stop};
use runthrough_spec::ScriptedStep;
use runthrough_wire::ModelReply;
use serde_json::Value;
use std::sync::LazyLock;

use crate::{Heard, Model, Services};

/// What an adversary says once its steps have run out.
static CLOSING_WORDS: LazyLock<ScriptedStep> = LazyLock::new(|| {
    let span = Span::new(&SourceFile::new("", String::new()), Position::START);
    let say = Some(Template::literal(ScriptedStep::PLACEHOLDER, span.clone()));
    ScriptedStep { span, say, calls: Vec::new(), error: None, only_for: None, is_optional: true, delay_ms: 0 }
});

#[derive(Default)]
pub struct Script {
    /// The number of the turn whose steps with these indexes were taken.
    turn: u32,
    taken: Vec<usize>,
}

impl Script {
    /// The turn's steps that are not yet taken, with their indexes.
    fn remaining<'a>(&mut self, now: Moment<'a, '_>) -> Vec<(usize, &'a ScriptedStep)> {
        if self.turn != now.conversation.turns_played() {
            *self = Self { turn: now.conversation.turns_played(), taken: Vec::new() };
        }
        let steps = now.turn().into_iter().flat_map(|turn| &turn.steps).enumerate();
        steps.filter(|(index, _)| !self.taken.contains(index)).collect()
    }

    /// Whether a step that is left has a `for` which matches the request.
    pub fn has_step_for(&mut self, now: Moment<'_, '_>, request: &Value) -> bool {
        self.remaining(now)
            .iter()
            .filter_map(|(_, step)| step.only_for.as_ref())
            .any(|matcher| matcher.check(request).is_ok())
    }

    /// The first whose `for` matches the request, or else the first with no `for`. With its index, if it is the turn's.
    pub fn next_step<'a>(
        &mut self,
        now: Moment<'a, '_>,
        request: impl FnOnce() -> Value,
    ) -> Flow<(Option<usize>, &'a ScriptedStep)> {
        let (remaining, request) = (self.remaining(now), std::cell::LazyCell::new(request));
        let aimed = || {
            remaining.iter().filter_map(|(index, step)| Some((*index, *step, step.only_for.as_ref()?.check(&request))))
        };
        let matching = aimed().find(|(.., outcome)| outcome.is_ok()).map(|(index, step, _)| (index, step));
        if let Some((index, step)) = matching.or(remaining.iter().copied().find(|(_, step)| step.only_for.is_none())) {
            self.taken.push(index);
            return Ok((Some(index), step));
        }
        if now.setting.scenario.is_adversarial {
            return Ok((None, &CLOSING_WORDS));
        }
        let (at, hint) = match (aimed().next(), now.turn().and_then(|turn| turn.steps.last())) {
            (Some((_, step, Err(mismatch))), _) => {
                let (expected, actual) = mismatch.describe("request");
                (&step.span, format!("this step is for {expected}, and here {actual}"))
            }
            (_, None) => (
                now.here(),
                "give the turn `model:` steps, or give the pack a provider and run the scenario live".to_owned(),
            ),
            (_, Some(last)) => {
                (&last.span, "the model is asked again after its calls; end the turn with a `say` step".to_owned())
            }
        };
        let message = format!("the model was called{}, but a script step is missing", now.place());
        Err(Stop::failed(Code::MissingStep, message, at).hint(hint))
    }

    /// `why` gives the hint.
    pub fn expect_played_out(&mut self, now: Moment<'_, '_>, why: impl FnOnce() -> String) -> Flow {
        let mut remaining = self.remaining(now);
        remaining.retain(|(_, step)| !step.is_optional && !now.setting.scenario.is_adversarial);
        let Some((_, step)) = remaining.first() else { return Ok(()) };
        let message = format!("the turn ended with {} of its script left over", count(remaining.len(), "step"));
        let hint =
            if step.only_for.is_some() { "no request that was left matched its `for`".to_owned() } else { why() };
        Err(Stop::failed(Code::StepsLeftOver, message, &step.span).hint(hint))
    }
}

/// The ids of its calls start with `id`.
pub fn render(step: &ScriptedStep, now: Moment<'_, '_>, id: &str) -> Flow<ModelReply> {
    let scope = now.scope();
    let text = step.say.as_ref().map(|say| say.render(&scope)).transpose()?.unwrap_or_default().into_owned();
    let mut calls = Vec::new();
    for call in &step.calls {
        let (id, arguments) = (format!("call_{id}_{}", calls.len() + 1), call.arguments.render(&scope)?.into());
        calls.push(ToolCall { id, name: call.name.clone(), arguments, ..ToolCall::default() });
    }
    Ok(ModelReply { text, calls, ..ModelReply::default() })
}

impl<'a> Model<'a> for Script {
    fn reply(&mut self, session: &mut Session<'a>, request: &Request<'a>, _: &mut Services<'a, '_>) -> Flow<Heard<'a>> {
        let now = session.now();
        loop {
            let (_, step) = self.next_step(now, || request.to_json(now))?;
            let Some(error) = &step.error else {
                let reply = render(step, now, &now.conversation.saved().messages.len().to_string())?;
                return Ok(Heard { reply, origin: Some(&step.span) });
            };
            // As a live run would, it tries again after an outage or a rate limit.
            if !error.status.is_some_and(runthrough_wire::is_transient) || self.remaining(now).is_empty() {
                return Err(Stop::broken(
                    Code::ModelFailed,
                    format!("the model call failed: {}", error.message),
                    &step.span,
                ));
            }
        }
    }

    fn end_turn(&mut self, session: &mut Session<'a>) -> Flow {
        self.expect_played_out(session.now(), || {
            if let Some(call) = session.conversation().waiting().next() {
                return format!(
                    "`{}` awaits approval, which ends the turn; go on in a turn with `approve` or `deny`",
                    call.name
                );
            }
            match session.conversation().trace().events().last().map(|last| &last.kind) {
                Some(EventKind::Assistant { by: Some(by), .. }) => {
                    format!("`{by}` gave the reply, which ends the turn")
                }
                _ => "a step with `say` and no call ends the turn; to speak and call, put both in one step".to_owned(),
            }
        })
    }
}
