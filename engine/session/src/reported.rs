//! A check on something that the agent never told us would pass or fail by chance, so it is an error.

use runthrough_lang::source::Span;
use runthrough_results::Code;
use runthrough_spec::assert::{Assertion, Needs, Scope};
use serde::{Deserialize, Serialize};

use crate::{Flow, Moment, Stop};

/// What tells of a conversation that the engine does not drive.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Witness {
    #[default]
    Log,
    Command,
    Http,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reported {
    pub witness: Witness,
    /// In any turn so far: a turn with no move, or no call, may leave these out.
    pub path: bool,
    pub calls: bool,
    pub completed: bool,
    pub usage: bool,
    pub time: bool,
    pub requests: bool,
    pub guardrails: bool,
    /// In the latest turn: an older one could hide a write.
    pub store: bool,
    pub store_ever: bool,
    /// The agent uses the tools that the pack serves, so their store is its own.
    pub uses_served_tools: bool,
    /// By number: the handoffs that are on the path, and the calls that only carry a structured answer.
    pub handoffs: Vec<u32>,
    pub answer_calls: Vec<u32>,
}

enum Missing {
    Field(&'static str),
    OfCalls(&'static str),
    Usage,
    Requests,
    Internal,
}

pub fn expect_reported(now: Moment<'_, '_>, assertion: &Assertion, needs: &[Needs]) -> Flow {
    let suite = now.setting.suite;
    let hides_store =
        || suite.scripts.is_none() && !suite.mcp.is_empty() && suite.mcp.iter().all(|server| server.store.is_none());
    if needs.contains(&Needs::Store) && hides_store() {
        let stop = Stop::broken(Code::NotReported, "it needs the store, which no MCP server shows", &assertion.span);
        return Err(stop.hint("give the server a tool that returns its data, and name that as its `store`".to_owned()));
    }
    let Some(reported) = now.conversation.reported() else { return Ok(()) };
    match needs.iter().find_map(|need| missing(now, reported, *need, assertion.scope)) {
        Some(missing) => Err(explain(missing, reported.witness, &assertion.span)),
        None => Ok(()),
    }
}

/// For a check that turns on what became of a call whose result was not told.
pub fn unknown_outcome(now: Moment<'_, '_>, assertion: &Assertion) -> Stop {
    let witness = now.conversation.reported().map(|reported| reported.witness).unwrap_or_default();
    explain(Missing::OfCalls("result"), witness, &assertion.span)
}

/// For a check at this place that needs a field of an agent's answer.
pub fn lacks(field: &'static str, witness: Witness, at: &Span) -> Stop {
    explain(Missing::Field(field), witness, at)
}

fn explain(missing: Missing, witness: Witness, at: &Span) -> Stop {
    let (message, hint) = match (missing, witness) {
        (Missing::Internal, _) => {
            ("only an agent that Runthrough plays itself, from the pack's prompts, shows this".to_owned(), None)
        }
        (Missing::Requests, _) => ("no request to a model was seen".to_owned(), None),
        (Missing::Usage, _) => ("no model call with its time and tokens was seen".to_owned(), None),
        (Missing::OfCalls(field), Witness::Log) => {
            (format!("it needs the `{field}` of a call, which the transcript does not hold"), None)
        }
        (Missing::Field(field), Witness::Log) => {
            (format!("it needs `{field}`, which the transcript does not hold"), None)
        }
        (Missing::OfCalls(field), _) => (
            format!("it needs each call's `{field}`, which the agent does not report"),
            Some(format!("add `{field}` to each item of the agent's `tool_calls`")),
        ),
        (Missing::Field(field), witness) => {
            let hint = if witness == Witness::Command {
                format!("add \"{field}\" to each of the agent's answers")
            } else {
                format!(
                    "map `{field}` under `agent.http.map` or `agent.http.fetch.map`; a mapping that gives null is not \
                     a report"
                )
            };
            (format!("it needs `{field}`, which the agent does not report"), Some(hint))
        }
    };
    Stop::broken(Code::NotReported, message, at).hint(hint)
}

fn missing(now: Moment<'_, '_>, reported: &Reported, need: Needs, scope: Scope) -> Option<Missing> {
    let first = if scope == Scope::Turn { now.conversation.turn().from.calls } else { 0 };
    let calls = &now.conversation.trace().calls()[first..];
    let field = |is_reported: bool, name| (!is_reported).then_some(Missing::Field(name));
    let of_calls = |is_reported: bool, name| {
        field(reported.calls, "tool_calls").or((!is_reported).then_some(Missing::OfCalls(name)))
    };
    match need {
        Needs::Replies | Needs::Judge => None,
        Needs::Calls => field(reported.calls, "tool_calls"),
        Needs::Path => field(reported.path, "path"),
        Needs::PathAndCalls => {
            field(reported.path, "path").or(of_calls(calls.iter().all(|call| call.state.is_some()), "state"))
        }
        Needs::Status => {
            field(reported.completed || reported.path && now.setting.suite.workflow.is_some(), "completed")
        }
        Needs::Store => field(reported.store, "store"),
        Needs::Tokens => (!reported.usage).then_some(Missing::Usage),
        Needs::Time => (!reported.time).then_some(Missing::Usage),
        Needs::Requests => (!reported.requests).then_some(Missing::Requests),
        Needs::Guardrails => (!reported.guardrails).then_some(Missing::Internal),
        Needs::Engine => Some(Missing::Internal),
    }
}
