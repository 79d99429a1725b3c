//! A check on something that the agent never told us would pass or fail by chance, so it is an error.

use serde_json::Value;

use crate::assert::{Assertion, Needs};
use crate::model::Transport;
use crate::run::Host;
use crate::run::conversation::Conversation;
use crate::run::stop::{Flow, Stop};
use crate::template::Scope;

#[derive(Default)]
pub struct Reported {
    /// In any turn so far: a turn with no move, or no call, may leave these out.
    pub path: bool,
    pub calls: bool,
    pub completed: bool,
    pub usage: bool,
    pub guardrails: bool,
    /// In the latest turn: an older one could hide a write.
    pub store: bool,
    pub store_ever: bool,
}

impl<H: Host> Conversation<'_, H> {
    pub fn expect_reported(&self, assertion: &Assertion, needs: impl IntoIterator<Item = Needs>) -> Flow {
        let Some(field) = needs.into_iter().find_map(|need| self.unreported(need, assertion)) else { return Ok(()) };
        let stop = |message: String| Stop::broken(message, &assertion.span);
        let transport =
            self.suite.agent.as_ref().filter(|_| !self.job.target.is_transcript()).map(|agent| &agent.transport);
        Err(match (field, transport) {
            (Missing::Internal, _) => stop("only an agent that Runthrough plays itself, from the pack's prompts, shows this".to_owned()),
            (Missing::Usage, _) => stop("no model call with its time and tokens was seen".to_owned()),
            (Missing::Field(field) | Missing::OfCalls(field), None) => stop(format!("it needs `{field}`, which the transcript does not hold")),
            (Missing::OfCalls(field), _) => stop(format!("it needs each call's `{field}`, which the agent does not report"))
                .hint(format!("add `{field}` to each item of the agent's `tool_calls`")),
            (Missing::Field(field), Some(transport)) => stop(format!("it needs `{field}`, which the agent does not report")).hint(match transport {
                Transport::Command { .. } => format!("add \"{field}\" to each of the agent's answers"),
                Transport::Http { .. } => format!("map `{field}` under `agent.http.map` or `agent.http.fetch.map`; a mapping that gives null is not a report"),
            }),
        })
    }

    /// The pack's own store must not stand in for one that the agent did not report.
    pub fn scope_as_reported(&self) -> Scope<'_> {
        Scope { store: if self.is_store_unreported() { &Value::Null } else { &self.session.store }, ..self.scope() }
    }

    pub fn is_store_unreported(&self) -> bool {
        self.outside.as_ref().is_some_and(|outside| !outside.reported.store)
    }

    /// Leaves out of the results what was only assumed: the first state, and the pack's own store.
    pub fn forget_unreported(&mut self) {
        let Some(reported) = self.outside.as_ref().map(|outside| &outside.reported) else { return };
        if !reported.path {
            (self.session.state, self.start.state) = (None, None);
            self.session.visits.clear();
            self.trace.events.iter_mut().for_each(|event| event.state = None);
        }
        if !reported.store_ever {
            (self.session.store, self.start.store) = Default::default();
        }
    }

    fn unreported(&self, need: Needs, assertion: &Assertion) -> Option<Missing> {
        let reported = &self.outside.as_ref()?.reported;
        let calls =
            &self.trace.calls[if assertion.scope == crate::assert::Scope::Turn { self.turn.from.calls } else { 0 }..];
        let field = |is_reported: bool, name| (!is_reported).then_some(Missing::Field(name));
        let of_calls = |is_reported: bool, name| {
            field(reported.calls, "tool_calls").or((!is_reported).then_some(Missing::OfCalls(name)))
        };
        match need {
            Needs::Replies | Needs::Judge => None,
            Needs::Calls => field(reported.calls, "tool_calls"),
            Needs::Results => of_calls(calls.is_empty() || calls.iter().any(|call| call.result.is_some()), "result"),
            Needs::EveryResult => of_calls(calls.iter().all(|call| call.result.is_some()), "result"),
            Needs::Path => field(reported.path, "path"),
            Needs::PathAndCalls => {
                field(reported.path, "path").or(of_calls(calls.iter().all(|call| call.state.is_some()), "state"))
            }
            Needs::Status => field(reported.completed || reported.path && self.suite.workflow.is_some(), "completed"),
            Needs::Store => field(reported.store, "store"),
            Needs::Usage => (!reported.usage).then_some(Missing::Usage),
            Needs::Guardrails => (!reported.guardrails).then_some(Missing::Internal),
            Needs::Engine => Some(Missing::Internal),
        }
    }
}

enum Missing {
    Field(&'static str),
    OfCalls(&'static str),
    Usage,
    Internal,
}
