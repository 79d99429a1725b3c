//! Asks the workflow for a transition, and commits it.

use runthrough_lang::source::Span;
use runthrough_lang::text::{names, suggest};
use runthrough_results::{Code, EdgeKind, Known};
use runthrough_spec::trace::Move;
use runthrough_spec::{Blocked, Passage, State};

use crate::{Conversation, Flow, Moment, Setting, Stop, limits};

/// A transition that is not yet committed.
#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub to: &'a State,
    event: Option<&'a str>,
    redirected_from: Option<&'a str>,
    /// The step or the script that fired it.
    cause: Option<&'a Span>,
    known: Known,
}

impl<'a> Pending<'a> {
    pub fn through(passage: Passage<'a>, cause: Option<&'a Span>) -> Self {
        let redirected_from = passage.redirect.map(|_| passage.edge.to.as_str());
        Self { to: passage.to, event: passage.edge.event.as_deref(), redirected_from, cause, known: Known::Observed }
    }

    /// One of which nothing is known but its destination.
    pub fn to(to: &'a State) -> Self {
        Self { to, event: None, redirected_from: None, cause: None, known: Known::Observed }
    }

    pub fn known(self, known: Known) -> Self {
        Self { known, ..self }
    }

    pub fn commit(self, conversation: &mut Conversation) {
        let step = Move {
            from: conversation.saved().state.clone().unwrap_or_default(),
            to: self.to.name.clone(),
            event: self.event.map(str::to_owned),
            redirected_from: self.redirected_from.map(str::to_owned),
            cause: self.cause.map(Span::to_string),
        };
        conversation.enter(step, self.to.terminal, self.known);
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

/// As [`propose`], for a move that names no event.
pub fn propose_move<'a>(
    now: Moment<'a, '_>,
    to: &State,
    cause: Option<&'a Span>,
) -> Flow<Result<Pending<'a>, Blocked<'a>>> {
    let Some((workflow, from)) = now.setting.suite.workflow.as_ref().zip(now.state()) else {
        return Ok(Err(Blocked::NoEdge));
    };
    let ways = match workflow.ways_to(from, &to.name, &visits(now.conversation)) {
        Ok(ways) => ways,
        Err(blocked) => return Ok(Err(blocked)),
    };
    limits::allow_transition(now)?;
    let first = Pending::through(ways[0], cause);
    Ok(Ok(if ways.len() == 1 { first } else { Pending { event: None, ..first } }))
}

/// An outside agent or a log has moved. The trace shows that whether or not the workflow allows it.
pub fn follow(setting: Setting<'_>, conversation: &mut Conversation, name: &str, known: Known, source: &Span) -> Flow {
    let now = setting.at(conversation);
    let Some((workflow, from)) = setting.suite.workflow.as_ref().zip(now.state()) else { return Ok(()) };
    let moved = format!("the agent moved from `{}` to `{name}`, which the workflow does not", from.name);
    let Some(to) = workflow.state(name) else {
        let close = suggest(name, workflow.states().iter().map(|state| &state.name));
        return Err(Stop::failed(Code::TransitionRefused, format!("{moved} have"), source).hint(or_plumbing(close)));
    };
    let allowed = propose_move(now, to, None).and_then(|proposed| {
        let proposed = match proposed {
            Err(Blocked::NoEdge) if from.unlisted.moves.contains(&to.name) => Ok(Pending::to(to)),
            proposed => proposed,
        };
        proposed.map_err(|blocked| match blocked {
            Blocked::Full(full, limit) => {
                let message = format!("{moved} allow: `{}` has had its `max_visits` of {}", full.name, limit.most);
                limits::exceeded(now, message, &full.span)
            }
            _ => Stop::failed(Code::TransitionRefused, format!("{moved} allow"), &from.span).hint(
                match from.exits().next() {
                    None => format!("nothing follows `{}`", from.name),
                    Some(_) => format!("`{}` leads to {}", from.name, names(from.exits().map(|edge| &edge.to))),
                },
            ),
        })
    });
    allowed.as_ref().map_or(Pending::to(to), |pending| *pending).known(known).commit(conversation);
    allowed.map(drop)
}

/// The hint for a state that the workflow lacks.
pub fn or_plumbing(close: Option<String>) -> String {
    format!("{} If it is plumbing, list it in `ignore_states`", close.unwrap_or_default()).trim().to_owned()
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
        let number = conversation.trace().calls().last().map_or(0, |call| call.number);
        conversation.turn_mut().unexpected.push((number, stop));
    }
}
