//! Conversations that the engine does not drive itself: an outside agent's, and a transcript's. They fill the same
//! trace, so every assertion and report works on them unchanged.

mod answer;
mod drive;
mod endpoint;
mod path;
mod reported;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::Message;
use serde_json::{Map, Value};

use super::{HttpRequest, ToolSpec};
use crate::model::Api;
use reported::Reported;

/// What the host tells the engine of an agent that it has started.
#[derive(Clone, Debug, Default)]
pub struct AgentStart {
    /// `http://127.0.0.1:PORT`, if the model is served.
    pub model_url: Option<String>,
    /// Never the same twice, for an agent that keeps its sessions between runs.
    pub fresh_id: String,
}

pub enum AgentInput {
    /// One line for a process.
    Line(Value),
    Http(HttpRequest),
}

pub enum AgentEvent {
    /// The agent called its model, and waits for [`super::Host::answer_agent_model`].
    Model(Box<AgentModelRequest>),
    Answer(Value),
}

/// A request that an agent made to the model endpoint.
#[derive(Clone, Debug)]
pub struct AgentModelRequest {
    pub api: Api,
    pub model: String,
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec<'static>>,
    pub tool_choice: Option<String>,
    /// The body's other fields.
    pub parameters: Map<String, Value>,
    /// What it holds that a provider would not be sent.
    pub unread: BTreeSet<String>,
}

/// What a run knows of an agent or a transcript.
#[derive(Default)]
pub(super) struct Outside {
    start: Option<AgentStart>,
    /// The id that an HTTP agent gave in its first answer.
    agent_session: Option<Value>,
    reported: Reported,
    /// The numbers of calls that have no result yet, by the model's id for them.
    awaiting: BTreeMap<String, Vec<u32>>,
    /// The indexes of the calls that the endpoint saw and the agent did not report.
    unconfirmed: Vec<usize>,
    /// The `whole_path` of the turn before.
    path_seen: Vec<String>,
}

impl Outside {
    fn await_result(&mut self, id: &str, number: u32) {
        self.awaiting.entry(id.to_owned()).or_default().push(number);
    }

    /// The earliest call with this id that has no result; some sources reuse ids.
    fn take_awaiting(&mut self, id: &str) -> Option<u32> {
        self.awaiting.get_mut(id).filter(|numbers| !numbers.is_empty()).map(|numbers| numbers.remove(0))
    }
}

/// A result that travelled as text is JSON again, so that matchers can look inside it.
fn parse_result(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}
