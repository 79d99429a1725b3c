//! What a source saw of a conversation that the engine does not play. It is plain data: a source pairs nothing and
//! decides nothing.

use std::sync::Arc;

use runthrough_results::{Asked, Json, Known, ToolErrorKind, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub vantage: Vantage,
    /// Among those of its vantage, in its turn. No vantage knows the order of another's.
    pub place: u32,
    pub seen: Seen,
}

/// From where something was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vantage {
    /// What the run itself sent to the agent.
    Scenario,
    /// The agent's requests to its model, and the replies.
    Endpoint,
    Log,
    /// The hooks of the agent's framework.
    Hooks,
    /// The pack's own tools, as the agent calls them.
    Served,
    /// What the agent says of its turn.
    Answer,
}

impl Vantage {
    pub fn known(self) -> Known {
        match self {
            Self::Scenario | Self::Endpoint | Self::Hooks | Self::Served => Known::Observed,
            Self::Log | Self::Answer => Known::Reported,
        }
    }

    /// These as its observations of one turn, in order.
    pub fn saw(self, all: impl IntoIterator<Item = Seen>) -> impl Iterator<Item = Observation> {
        all.into_iter().zip(0..).map(move |(seen, place)| Observation { vantage: self, place, seen })
    }
}

/// A side of a conversation that a source may or may not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    Calls,
    Approvals,
    Path,
    Status,
    Store,
    Tokens,
    Time,
    Requests,
    Guardrails,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    /// The vantage misses nothing of this sort, so what it does not tell did not happen.
    Shows(Aspect),
    User {
        text: String,
        persona: Option<String>,
    },
    /// The calls that follow it are those of its reply.
    Request(Arc<SeenRequest>),
    Call(SeenCall),
    /// A state, by its exact name.
    Entered(String),
    /// The agent that says or does what follows.
    Speaker(String),
    Guardrail {
        name: String,
        /// `input` or `output`.
        direction: String,
        blocked: String,
    },
    /// To the user. The text is empty where a reply only makes calls.
    Said {
        text: String,
        usage: Usage,
    },
    /// Why the latest reply cannot be trusted, following the words "a reply that".
    Unfinished(String),
    /// As the turn began.
    StoreBefore(Json),
    Store(Json),
    Completed(bool),
    /// Nothing follows in the conversation.
    End,
}

/// A request to a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenRequest {
    /// The id under which results store its system text.
    pub prompt_id: String,
    pub asked: Asked,
    /// As matchers see it, if some check reads requests.
    pub whole: Option<Json>,
    pub usage: Usage,
    /// The state that made it, if the source knows.
    pub state: Option<String>,
    /// It may have been under way beside the others, so its place says nothing of when it was made.
    pub is_adrift: bool,
}

/// One sighting of a call. Each part is `None` if the source does not tell it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenCall {
    pub id: Option<String>,
    pub name: Option<String>,
    pub arguments: Option<Arc<Value>>,
    pub state: Option<String>,
    pub progress: Progress,
    /// As the call left it.
    pub store: Option<Json>,
    /// The request left the model no choice but this tool.
    pub was_forced: bool,
    pub telling: Telling,
}

/// Spans tell how a call ended twice over, and either telling may be missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Telling {
    #[default]
    Only,
    /// The tool's own span. It may be all that shows the call.
    ToolSpan,
    /// A later request's history. Its call may be long over.
    History,
}

/// How far a call had got when it was seen.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Progress {
    #[default]
    Proposed,
    /// It waits for a person. An agent tells this again in each turn after which it still does.
    Awaiting,
    Approved,
    Denied,
    /// With a result that the source does not show.
    Ran,
    /// Nothing was raised, which does not make it a success.
    Returned(Arc<Value>),
    Failed(ToolErrorKind, Arc<Value>),
}

impl Progress {
    /// `has_failed` is the source's own flag.
    pub fn ended(result: Value, has_failed: bool) -> Self {
        if has_failed { Self::Failed(ToolErrorKind::Failed, result.into()) } else { Self::Returned(result.into()) }
    }

    pub fn result(&self) -> Option<&Arc<Value>> {
        match self {
            Self::Returned(result) | Self::Failed(_, result) => Some(result),
            _ => None,
        }
    }
}
