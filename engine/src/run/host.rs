//! What a run asks of the world outside the engine.

use std::borrow::Cow;

use runthrough_results::{Message, Role, Source, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{AgentEvent, AgentInput, AgentStart, Meddler};
use crate::model::{Agent, Endpoint, Key};

/// One run's way to the outside. Errors are messages for the user, and must hold no secret.
#[expect(async_fn_in_trait, reason = "a run stays on one thread, so its futures need not be `Send`")]
pub trait Host {
    /// Why this endpoint cannot be used, such as a key that is not set.
    fn lacks(&self, endpoint: &Endpoint) -> Option<String> {
        Some(match &endpoint.key {
            // The first name alone, as the command line says it: a browser's results must be the same bytes.
            Key::Env(names) if !names.is_empty() => format!("{} is not set", names[0]),
            _ => NO_NETWORK.to_owned(),
        })
    }

    async fn complete(&mut self, _endpoint: &Endpoint, _request: &ModelRequest<'_>) -> Result<ModelReply, String> {
        Err(NO_NETWORK.to_owned())
    }

    async fn http(&mut self, _request: &HttpRequest) -> Result<HttpResponse, String> {
        Err(NO_NETWORK.to_owned())
    }

    /// Why this outside agent cannot run here.
    fn agent_lacks(&self, _agent: &Agent, _source: Source) -> Option<String> {
        Some(NO_AGENTS.to_owned())
    }

    /// Starts this run's agent, which stops when the host is dropped. With `serves_model`, it also starts the
    /// endpoint that the agent takes for its model.
    async fn start_agent(&mut self, _agent: &Agent, _serves_model: bool) -> Result<AgentStart, String> {
        Err(NO_AGENTS.to_owned())
    }

    /// The errors of this and the next follow the words "the agent".
    async fn send_to_agent(&mut self, _input: AgentInput) -> Result<(), String> {
        Err(NO_AGENTS.to_owned())
    }

    async fn next_from_agent(&mut self) -> Result<AgentEvent, String> {
        Err(NO_AGENTS.to_owned())
    }

    /// Answers the latest [`AgentEvent::Model`], or makes it fail.
    fn answer_agent_model(&mut self, _reply: Result<ModelReply, String>) {}

    /// Lets the agent end. Returns its exit status, if that is a failure.
    async fn stop_agent(&mut self) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// The end of what the agent wrote to its standard error.
    fn agent_log(&mut self) -> String {
        String::new()
    }

    /// Calls a function that was named in [`crate::LoadOptions`]. The outer error is a fault, the inner a refusal.
    fn call(&self, name: &str, _arguments: &Value, _store: &mut Value) -> Result<Result<Value, String>, String> {
        Err(format!("no function `{name}` is registered"))
    }

    /// What changes the run from inside, for mutation testing.
    fn meddler(&mut self) -> Option<&mut dyn Meddler> {
        None
    }
}

const NO_AGENTS: &str = "an outside agent needs the command line or `cargo test`";
const NO_NETWORK: &str = "the network is not available";

/// A host with no network and no keys. Mutation testing shares it, as each host type is another copy of the run loop.
#[derive(Default)]
pub struct Offline<'a>(pub Option<&'a mut dyn Meddler>);

impl Host for Offline<'_> {
    fn meddler(&mut self) -> Option<&mut dyn Meddler> {
        Some(*self.0.as_mut()?)
    }
}

/// The one request that agents, judges and personas all make. It borrows the history.
pub struct ModelRequest<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec<'a>],
    /// `none`, `required` or a tool's name.
    pub tool_choice: Option<&'a str>,
    pub parameters: Cow<'a, Map<String, Value>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec<'a> {
    pub name: Cow<'a, str>,
    pub description: Cow<'a, str>,
    pub parameters: Cow<'a, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReply {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
    pub usage: Usage,
}

impl ModelReply {
    pub fn to_message(&self) -> Message {
        Message { calls: self.calls.clone(), opaque: self.opaque.clone(), ..Message::new(Role::Assistant, &self.text) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    pub method: String,
    /// The host fills in `${VAR}` here and in `headers`. Values from a conversation are percent-encoded.
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Sent as they are.
    pub literal_headers: Vec<(String, String)>,
    pub body: Option<Value>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpResponse {
    pub status: u16,
    /// JSON, or else the text.
    pub body: Value,
}
