//! What the sources of a conversation show. A check on anything else would pass or fail by chance, so it is an error.

use runthrough_lang::source::Span;
use runthrough_results::Code;
use runthrough_spec::assert::{Assertion, Needs, Scope};
use runthrough_spec::{Behavior, McpServer};
use runthrough_wire::observation::Aspect;
use serde::{Deserialize, Serialize};

use crate::{Flow, Moment, Setting, Stop};

/// What tells of a conversation.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Witness {
    /// It plays the conversation itself.
    #[default]
    Engine,
    Log,
    Command,
    Http,
    Python,
}

/// A set of aspects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown(u16);

impl Shown {
    /// All but a store that only tools outside the pack write to, and that none of them shows.
    pub(crate) fn to_the_engine(Setting { suite, scenario, .. }: Setting<'_>) -> Self {
        let behaviors = || suite.tools.values().map(|tool| scenario.behavior_of(tool));
        let is_outside = !suite.mcp.is_empty() || behaviors().any(|behavior| matches!(behavior, Behavior::Http(_)));
        let has_writer = || {
            let mut states = suite.workflow.iter().flat_map(|workflow| workflow.states());
            suite.mcp.iter().any(|McpServer { store, .. }| store.is_some())
                || behaviors().any(|behavior| matches!(behavior, Behavior::Call(_) | Behavior::Memory(_)))
                || states.any(|state| state.run.is_some() || state.before_turn.is_some())
        };
        Self(if is_outside && !has_writer() { !Self::from(Aspect::Store).0 } else { u16::MAX })
    }

    pub fn has(self, aspect: Aspect) -> bool {
        self.0 & Self::from(aspect).0 != 0
    }

    pub fn and(self, more: impl Into<Self>) -> Self {
        Self(self.0 | more.into().0)
    }
}

impl From<Aspect> for Shown {
    fn from(aspect: Aspect) -> Self {
        Self(1 << aspect as u16)
    }
}

enum Missing {
    Field(&'static str),
    OfCalls(&'static str),
    EarlierStore,
    Usage,
    Requests,
    Internal,
}

pub fn expect_shown(now: Moment<'_, '_>, assertion: &Assertion, needs: &[Needs]) -> Flow {
    match needs.iter().find_map(|need| missing(now, *need, assertion.scope)) {
        Some(missing) => Err(explain(now, missing, &assertion.span)),
        None => Ok(()),
    }
}

/// For a check that turns on what became of a call whose result was not told.
pub fn unknown_outcome(now: Moment<'_, '_>, assertion: &Assertion) -> Stop {
    explain(now, Missing::OfCalls("result"), &assertion.span)
}

pub fn unknown_arguments(now: Moment<'_, '_>, at: &Span) -> Stop {
    explain(now, Missing::OfCalls("arguments"), at)
}

/// For a rule at this place.
pub fn expect_for_rule(now: Moment<'_, '_>, need: Needs, at: &Span) -> Flow {
    missing(now, need, Scope::Turn).map_or(Ok(()), |missing| Err(explain(now, missing, at)))
}

fn missing(now: Moment<'_, '_>, need: Needs, scope: Scope) -> Option<Missing> {
    let conversation = now.conversation;
    let from = if scope == Scope::Turn { &conversation.turn().from } else { conversation.start() };
    let unless = |aspect, missing| (!conversation.shows(aspect)).then_some(missing);
    let calls = || unless(Aspect::Calls, Missing::Field("tool_calls"));
    let path = || unless(Aspect::Path, Missing::Field("path"));
    match need {
        Needs::Replies | Needs::Judge => None,
        Needs::Calls => calls(),
        Needs::Path => path(),
        Needs::PathAndCalls => {
            let is_unplaced = conversation.trace().calls()[from.calls..].iter().any(|call| call.state.is_none());
            let is_lost = is_unplaced && conversation.is_observed();
            path().or(calls()).or(is_lost.then_some(Missing::OfCalls("state")))
        }
        Needs::Status if conversation.shows(Aspect::Path) && now.setting.suite.workflow.is_some() => None,
        Needs::Status => unless(Aspect::Status, Missing::Field("completed")),
        Needs::Store => conversation.known_store().is_null().then_some(Missing::Field("store")),
        Needs::EarlierStore => {
            missing(now, Needs::Store, scope).or(from.store.is_null().then_some(Missing::EarlierStore))
        }
        Needs::Approvals => unless(Aspect::Approvals, Missing::Field("approvals")),
        Needs::Tokens => unless(Aspect::Tokens, Missing::Usage),
        Needs::Time => unless(Aspect::Time, Missing::Usage),
        Needs::Requests => unless(Aspect::Requests, Missing::Requests),
        Needs::Guardrails => unless(Aspect::Guardrails, Missing::Internal),
        Needs::Engine => conversation.is_observed().then_some(Missing::Internal),
    }
}

fn explain(now: Moment<'_, '_>, missing: Missing, at: &Span) -> Stop {
    let witness = now.conversation.witness();
    let (message, hint) = match (missing, witness) {
        (Missing::Internal, _) => {
            ("only an agent that Runthrough plays itself, from the pack's prompts, shows this".to_owned(), None)
        }
        (Missing::Requests, _) => ("no request to a model was seen".to_owned(), None),
        (Missing::Usage, _) => ("no model call with its time and tokens was seen".to_owned(), None),
        (Missing::EarlierStore | Missing::Field("store"), Witness::Python) => (
            "it needs the store, and no data was found in the agent's modules or its context".to_owned(),
            Some("name the data, or a function that reads it, as the agent's `store`".to_owned()),
        ),
        (Missing::EarlierStore, _) => {
            let hint = match (now.conversation.start().store.is_null(), witness) {
                (false, _) => "report `store` in every turn",
                (true, Witness::Http) => {
                    "give the pack a `store` and send it with `{{ store }}`, or check changes from the second turn on"
                }
                (true, _) => {
                    "write the data that the agent starts with under `store`, or check changes from the second turn on"
                }
            };
            ("it needs the store as it was before, which was neither sent nor seen".to_owned(), Some(hint.to_owned()))
        }
        (_, Witness::Engine) if now.setting.suite.mcp.is_empty() => (
            "it needs the store, which no tool over HTTP shows".to_owned(),
            Some("check the tools' calls and results in its place".to_owned()),
        ),
        (_, Witness::Engine) => (
            "it needs the store, which no MCP server shows".to_owned(),
            Some("give the server a tool that returns its data, and name that as its `store`".to_owned()),
        ),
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
        (Missing::Field(field), _) => {
            (format!("it needs `{field}`, which the agent does not report"), Some(how_to_report(field, witness)))
        }
    };
    Stop::broken(Code::NotReported, message, at).hint(hint)
}

pub fn how_to_report(field: &str, witness: Witness) -> String {
    match witness {
        Witness::Http => format!(
            "map `{field}` under `agent.http.map` or `agent.http.fetch.map`; a mapping that gives null is not a report"
        ),
        _ => format!("add \"{field}\" to each of the agent's answers"),
    }
}
