//! The workflow machine: which transitions are allowed, and committing them.

use runthrough_results::{EdgeKind, EventKind, Status};

use super::Host;
use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use crate::source::Span;
use crate::text::{names, recent};
use crate::trace::Move;

/// A transition that was allowed and is not yet committed.
pub(super) struct Pending {
    pub event: Option<String>,
    pub to: String,
    pub redirected_from: Option<String>,
    pub cause: Option<Span>,
}

impl<H: Host> Conversation<'_, H> {
    /// Where `event` leads from the current state, or why it is refused. A spent budget stops the run.
    pub fn propose(&self, kind: EdgeKind, event: &str, cause: Option<&Span>) -> Flow<Result<Pending, String>> {
        let Some(state) = self.state() else { return Ok(Err("there is no workflow".to_owned())) };
        let name = &state.name;
        if state.terminal {
            return Ok(Err(format!("`{name}` is a terminal state, so `{event}` leads nowhere")));
        }
        let Some(edge) = state.edges_of(kind).find(|edge| edge.event.as_deref() == Some(event)) else {
            let known = names(state.events(kind));
            return Ok(Err(match () {
                () if state.events(EdgeKind::Outcome).any(|outcome| outcome == event) => {
                    format!("only a script can fire `{event}` in `{name}`")
                }
                () if known.is_empty() => format!("`{name}` has no event `{event}`"),
                () => format!("`{name}` has no event `{event}`; it has {known}"),
            }));
        };
        let mut pending = Pending {
            event: Some(event.to_owned()),
            to: edge.to.clone(),
            redirected_from: None,
            cause: cause.cloned(),
        };
        if let Some((target, most)) = self.full_state(&edge.to) {
            let Some(redirect) = target.redirect() else {
                return Ok(Err(format!("`{event}` leads to `{}`, which has had its `max_visits` of {most}", edge.to)));
            };
            pending.redirected_from = Some(std::mem::replace(&mut pending.to, redirect.to_owned()));
        }
        self.check_budget().map(|()| Ok(pending))
    }

    /// The state with its `max_visits`, if it has had them.
    pub fn full_state(&self, name: &str) -> Option<(&crate::model::State, u32)> {
        let state = self.state_named(Some(name))?;
        let most = state.max_visits.as_ref()?.most;
        (*self.session.visits.get(name)? >= most).then_some((state, most))
    }

    /// A transition needs budget left.
    pub fn check_budget(&self) -> Flow {
        let Some(budget) = self.suite.workflow.as_ref().map(|workflow| &workflow.budget) else { return Ok(()) };
        let visits = self.session.visits.values().map(|visits| *visits as usize).sum();
        let uses = [
            ("max_total_visits", &budget.max_total_visits, visits),
            ("max_tool_calls", &budget.max_tool_calls, self.trace.calls.len()),
        ];
        for (name, limit, used) in uses {
            if let Some(limit) = limit.as_ref().filter(|limit| used >= limit.most as usize) {
                return Err(
                    self.looping(format!("the workflow's budget ran out: `{name}` is {}", limit.most), &limit.span)
                );
            }
        }
        Ok(())
    }

    pub fn refuse(&mut self, event: Option<&str>, reason: &str) {
        let from = self.session.state.clone().unwrap_or_default();
        self.emit(EventKind::TransitionRefused { from, event: event.map(str::to_owned), reason: reason.to_owned() });
    }

    pub fn commit(&mut self, pending: Pending) {
        let Pending { event, to, redirected_from, cause } = pending;
        let from = self.session.state.clone().unwrap_or_default();
        self.emit(EventKind::Transition { from, to: to.clone(), event, redirected_from });
        if let Some(step) = self.trace.moves.last_mut() {
            step.cause = cause;
        }
        let visits = self.session.visits.entry(to.clone()).or_default();
        *visits = visits.saturating_add(1);
        self.session.state = Some(to);
        if self.state().is_some_and(|state| state.terminal) {
            self.session.status = Status::Completed;
        }
    }

    /// A failure for an exceeded limit, showing what was going round.
    pub fn looping(&self, message: String, at: &Span) -> Stop {
        let calls = &self.trace.calls[self.turn.from.calls..];
        let is_moving = self.trace.moves.len() > self.turn.from.moves
            || calls.iter().all(|call| call.name == crate::model::TRANSITION);
        let called: Vec<&str> = calls.iter().map(|call| call.name.as_str()).collect();
        let hint = match (last_cycle(&self.trace.moves).filter(|_| is_moving), repeating_tail(&called)) {
            (Some(cycle), _) => Some(format!("the run was going round the cycle {cycle}")),
            (None, Some(tools)) => Some(format!("the run was going round the cycle of calls {}", tools.join(" -> "))),
            (None, None) => (!called.is_empty())
                .then(|| format!("the turn's calls were {}", recent(&called, ", ", "", |n| (*n).to_owned()))),
        };
        Stop::failed(message, at).hint(hint)
    }
}

/// The latest stretch of the path that came back to where it began.
fn last_cycle(moves: &[Move]) -> Option<String> {
    let cycle = (0..moves.len()).rev().find_map(|end| {
        let start = moves[..=end].iter().rposition(|step| step.from == moves[end].to)?;
        Some(&moves[start..=end])
    })?;
    let arrows = cycle.iter().map(|step| crate::report::arrow(step.event.as_deref(), &step.to));
    Some(cycle[0].from.clone() + arrows.collect::<String>().as_str())
}

/// The shortest run of names that the list ends with twice.
fn repeating_tail<'a>(names: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let tails = (1..=names.len() / 2).map(|length| names.split_at(names.len() - length));
    tails.into_iter().find(|(before, tail)| before.ends_with(tail)).map(|(_, tail)| tail)
}
