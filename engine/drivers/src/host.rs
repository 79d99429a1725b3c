//! What a run asks of the machine that it is on. Errors are messages for the user, and must hold no secret.

use runthrough_results::Source;
use runthrough_session::Functions;
use runthrough_spec::{Agent, Endpoint, McpServer};
use runthrough_wire::mcp::McpTool;
use runthrough_wire::served::{HttpAnswer, HttpCall};
use runthrough_wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use serde_json::Value;

use crate::Offline;

/// One run's way to the outside. For a part that it lacks, a host gives [`Offline`] or [`crate::Refusing`].
pub trait Host: Functions {
    fn secrets(&self) -> &dyn Secrets;

    fn network(&self) -> &dyn Network;

    fn servers(&mut self) -> &mut dyn McpServers;

    fn agent(&mut self) -> &mut dyn AgentLink;

    /// Tells this run from all others with its session's id, for a server that keeps sessions apart.
    fn nonce(&self) -> &str;
}

/// The secrets that the run has met, which must not be written anywhere.
pub trait Secrets {
    fn any(&self) -> bool;

    /// The text without them.
    fn mask(&self, text: &str) -> String;
}

/// Live models and HTTP tools.
pub trait Network {
    /// Why this endpoint cannot be used, such as a key that is not set.
    fn why_unusable(&self, endpoint: &Endpoint) -> Option<String>;

    fn complete(&self, endpoint: &Endpoint, request: &ModelRequest<'_>) -> Result<ModelReply, String>;

    /// Sends a body as it is, to a path below the endpoint's address.
    fn pass_on(&self, endpoint: &Endpoint, path: &str, body: &Value) -> Result<Value, String>;

    fn http(&self, request: &HttpRequest) -> Result<HttpResponse, String>;
}

/// `session` is what a server is told of the run. Errors follow the words "the MCP server".
pub trait McpServers {
    fn why_unusable(&self, server: &McpServer) -> Option<String>;

    /// Connects this run to a server that holds nothing of another run, and lists its tools.
    fn connect(&mut self, server: &McpServer, session: &str) -> Result<Vec<McpTool>, String>;

    /// Whether the server says that its list of tools may change.
    fn may_change_tools(&mut self, server: &McpServer, session: &str) -> Result<bool, String>;

    /// Calls a tool once, and gives its `CallToolResult`, with [`runthrough_wire::mcp::TOOLS_NOW`] if the list changed.
    fn call(&mut self, server: &McpServer, tool: &str, arguments: &Value, session: &str) -> Result<Value, String>;
}

/// The run's outside agent. The errors of `send`, `next` and `stop` follow the words "the agent".
pub trait AgentLink {
    fn why_unusable(&self, agent: &Agent, source: Source) -> Option<String>;

    /// Starts the agent of the session with this id. It stops when the host is dropped.
    fn start(&mut self, agent: &Agent, serves: Serves, session: &str) -> Result<AgentStart, String>;

    fn send(&mut self, input: AgentInput) -> Result<(), String>;

    fn next(&mut self) -> Result<AgentEvent, String>;

    /// Answers the latest event.
    fn reply(&mut self, reply: AgentReply);

    /// Lets the agent end. Returns its exit status, if that is a failure.
    fn stop(&mut self) -> Result<Option<String>, String>;

    /// Ends the agent, and gives what it wrote to its standard error in this run, without secrets.
    fn log(&mut self) -> String;
}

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
    /// It will be told the time, in each turn.
    pub clock: bool,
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
    // For each of these the agent waits for [`AgentLink::reply`].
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
