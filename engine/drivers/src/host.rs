//! What a run asks of the machine that it is on.

use runthrough_results::Source;
use runthrough_session::Functions;
use runthrough_spec::{Agent, Endpoint, Key, McpServer};
use runthrough_wire::mcp::McpTool;
use runthrough_wire::served::{HttpAnswer, HttpCall};
use runthrough_wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use serde_json::Value;

/// One run's way to the outside. Errors are messages for the user, and must hold no secret.
pub trait Host: Functions {
    /// Why this endpoint cannot be used, such as a key that is not set.
    fn why_unusable(&self, endpoint: &Endpoint) -> Option<String> {
        Some(match &endpoint.key {
            // The first name alone, as the command line says it: a browser's results must be the same bytes.
            Key::Env(names) if !names.is_empty() => format!("{} is not set", names[0]),
            _ => NO_NETWORK.to_owned(),
        })
    }

    fn complete(&mut self, _endpoint: &Endpoint, _request: &ModelRequest<'_>) -> Result<ModelReply, String> {
        Err(NO_NETWORK.to_owned())
    }

    fn http(&mut self, _request: &HttpRequest) -> Result<HttpResponse, String> {
        Err(NO_NETWORK.to_owned())
    }

    /// Sends a body as it is, to a path below the endpoint's address.
    fn pass_on(&mut self, _endpoint: &Endpoint, _path: &str, _body: &Value) -> Result<Value, String> {
        Err(NO_NETWORK.to_owned())
    }

    /// Tells this run from all others with its session's id, for a server that keeps sessions apart.
    fn nonce(&self) -> &str {
        ""
    }

    fn why_mcp_unusable(&self, _server: &McpServer) -> Option<String> {
        Some(NO_MCP.to_owned())
    }

    /// Connects this run to the server, and lists its tools.
    fn connect_mcp(&mut self, _server: &McpServer) -> Result<Vec<McpTool>, String> {
        Err(NO_MCP.to_owned())
    }

    /// Calls a tool once, and gives its `CallToolResult`.
    fn call_mcp(
        &mut self,
        _server: &McpServer,
        _tool: &str,
        _arguments: &Value,
        _session: &str,
    ) -> Result<Value, String> {
        Err(NO_MCP.to_owned())
    }

    /// Whether the run has met a secret, which must not be written anywhere.
    fn has_secrets(&self) -> bool {
        false
    }

    /// The text without them.
    fn mask(&self, text: &str) -> String {
        text.to_owned()
    }

    /// Why this outside agent cannot run here.
    fn why_agent_unusable(&self, _agent: &Agent, _source: Source) -> Option<String> {
        Some(NO_AGENTS.to_owned())
    }

    /// Starts the agent of the session with this id. It stops when the host is dropped.
    fn start_agent(&mut self, _agent: &Agent, _serves: Serves, _session: &str) -> Result<AgentStart, String> {
        Err(NO_AGENTS.to_owned())
    }

    /// The errors of this and the next follow the words "the agent".
    fn send_to_agent(&mut self, _input: AgentInput) -> Result<(), String> {
        Err(NO_AGENTS.to_owned())
    }

    fn next_from_agent(&mut self) -> Result<AgentEvent, String> {
        Err(NO_AGENTS.to_owned())
    }

    /// Answers the latest event.
    fn reply_to_agent(&mut self, _reply: AgentReply) {}

    /// Lets the agent end. Returns its exit status, if that is a failure.
    fn stop_agent(&mut self) -> Result<Option<String>, String> {
        Ok(None)
    }

    /// The end of what the agent wrote to its standard error.
    fn agent_log(&mut self) -> String {
        String::new()
    }
}

const NO_AGENTS: &str = "an outside agent needs the command line or `cargo test`";
const NO_MCP: &str = "an MCP server needs the command line or `cargo test`";
const NO_NETWORK: &str = "the network is not available";

/// A host with no network, keys or functions.
pub struct Offline;

impl Functions for Offline {}

impl Host for Offline {}

/// Gives each of many runs a host of its own.
pub trait Hosts: Sync {
    fn host(&self) -> Box<dyn Host + '_>;
}

impl Hosts for Offline {
    fn host(&self) -> Box<dyn Host + '_> {
        Box::new(Offline)
    }
}

/// What an agent finds at its run's own loopback address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Serves {
    pub model: bool,
    pub tools: bool,
}

/// What the host tells the engine of an agent that it has started.
#[derive(Clone, Debug, Default)]
pub struct AgentStart {
    /// `http://127.0.0.1:PORT`, if the model is served.
    pub model_url: Option<String>,
    pub mcp_url: Option<String>,
    /// It is a process that connected to the served tools in an earlier session.
    pub uses_served_tools: bool,
    /// Never the same twice, for an agent that keeps its sessions between runs.
    pub fresh_id: String,
}

pub enum AgentInput {
    /// One line for a process.
    Line(Value),
    Http(HttpRequest),
}

pub enum AgentEvent {
    Answer(Value),
    // For each of these the agent waits for [`Host::reply_to_agent`].
    Http(HttpCall),
    ListTools,
    CallTool { name: String, arguments: Value },
}

pub enum AgentReply {
    Http(HttpAnswer),
    Tools(Vec<McpTool>),
    /// Or the text of the error.
    Result(Result<Value, String>),
}
