//! Asks the workflow for a transition, and commits it.

use runthrough_lang::source::Span;
use runthrough_results::{Code, EdgeKind};
use runthrough_spec::trace::Move;
use runthrough_spec::{Passage, State};

use crate::{Conversation, Flow, Moment, Setting, Stop, limits};

/// A transition that is not yet committed.
#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub to: &'a State,
    event: Option<&'a str>,
    redirected_from: Option<&'a str>,
    /// The step or the script that fired it.
    cause: Option<&'a Span>,
}

impl<'a> Pending<'a> {
    pub fn through(passage: Passage<'a>, cause: Option<&'a Span>) -> Self {
        let redirected_from = passage.redirect.map(|_| passage.edge.to.as_str());
        Self { to: passage.to, event: passage.edge.event.as_deref(), redirected_from, cause }
    }

    /// One of which nothing is known but its destination.
    pub fn to(to: &'a State) -> Self {
        Self { to, event: None, redirected_from: None, cause: None }
    }

    pub fn without_event(self) -> Self {
        Self { event: None, ..self }
    }

    pub fn commit(self, conversation: &mut Conversation) {
        let step = Move {
            from: conversation.saved().state.clone().unwrap_or_default(),
            to: self.to.name.clone(),
            event: self.event.map(str::to_owned),
            redirected_from: self.redirected_from.map(str::to_owned),
            cause: self.cause.map(Span::to_string),
        };
        conversation.enter(step, self.to.terminal);
    }
}

pub fn visits(conversation: &Conversation) -> impl Fn(&State) -> u32 {
    |state| conversation.saved().visits.get(&state.name).copied().unwrap_or(0)
}

/// Where `event` leads from the current state, or why it is refused. A spent budget stops the run.
pub fn propose<'a>(
    now: Moment<'a, '_>,
    kind: EdgeKind,
    event: &str,
    cause: Option<&'a Span>,
) -> Flow<Result<Pending<'a>, String>> {
    let Some((workflow, state)) = now.setting.suite.workflow.as_ref().zip(now.state()) else {
        return Ok(Err("there is no workflow".to_owned()));
    };
    match workflow.fire(state, kind, event, &visits(now.conversation)) {
        Ok(passage) => limits::allow_transition(now).map(|()| Ok(Pending::through(passage, cause))),
        Err(blocked) => Ok(Err(blocked.reason(state, kind, event))),
    }
}

/// As [`propose`], for a call that hands the conversation to `to`.
pub fn propose_handoff<'a>(now: Moment<'a, '_>, to: &State, cause: &'a Span) -> Flow<Result<Pending<'a>, String>> {
    let ways = now
        .setting
        .suite
        .workflow
        .as_ref()
        .zip(now.state())
        .and_then(|(workflow, from)| workflow.ways_to(from, &to.name, &visits(now.conversation)).ok());
    match ways {
        Some(ways) => limits::allow_transition(now).map(|()| Ok(Pending::through(ways[0], Some(cause)))),
        None => Ok(Err(format!("the workflow allows no move to `{}`{}", to.name, now.place()))),
    }
}

/// Records a refused transition, which a scripted run must expect.
pub fn refuse(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    (kind, event): (EdgeKind, &str),
    reason: &str,
    origin: Option<&Span>,
) {
    conversation.refuse_transition(event, reason);
    let whose = if kind == EdgeKind::Outcome { "a script's" } else { "a scripted" };
    let at = origin.unwrap_or(setting.at(conversation).here());
    let stop = Stop::failed(Code::TransitionRefused, format!("{whose} transition was refused: {reason}"), at)
        .hint(format!("if the refusal is the point, add `transition_refused: {event}` to the turn's `expect`"));
    flag_latest_call(setting, conversation, stop);
}

/// Where refusals fail a run, makes the latest call fail it, unless an assertion expects that call.
pub fn flag_latest_call(setting: Setting<'_>, conversation: &mut Conversation, stop: Stop) {
    if setting.refusals_fail {
        let number = conversation.trace().calls().len() as u32;
        conversation.turn_mut().unexpected.push((number, stop));
    }
}
