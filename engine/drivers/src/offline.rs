//! Hosts that reach nothing, and say why.

use std::cell::Cell;

use runthrough_results::Source;
use runthrough_session::Functions;
use runthrough_spec::{Agent, Endpoint, Key, McpServer};
use runthrough_wire::mcp::McpTool;
use runthrough_wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use serde_json::Value;

use crate::{AgentEvent, AgentInput, AgentLink, AgentReply, AgentStart, Host, McpServers, Network, Secrets, Serves};

/// A host with no network, processes, keys or functions.
#[derive(Default)]
pub struct Offline;

/// A host that refuses everything, for this reason.
pub struct Refusing(pub &'static str);

/// As [`Refusing`], and notes whether the run asked for anything.
pub struct Deferring {
    reason: &'static str,
    was_asked: Cell<bool>,
}

impl Deferring {
    pub fn new(reason: &'static str) -> Self {
        Self { reason, was_asked: Cell::new(false) }
    }

    /// If not, the run would have gone the same way on any host.
    pub fn was_asked(&self) -> bool {
        self.was_asked.get()
    }
}

enum Wanted<'a> {
    Model(&'a Endpoint),
    Http,
    Server,
    Agent,
}

trait Refuses {
    fn reason(&self, wanted: Wanted<'_>) -> String;
}

impl Refuses for Offline {
    fn reason(&self, wanted: Wanted<'_>) -> String {
        match wanted {
            // The first name alone, as the command line says it: a browser's results must be the same bytes.
            Wanted::Model(Endpoint { key: Key::Env(names), .. }) if !names.is_empty() => {
                format!("{} is not set", names[0])
            }
            Wanted::Model(_) | Wanted::Http => "the network is not available".to_owned(),
            Wanted::Server => "an MCP server needs the command line or `cargo test`".to_owned(),
            Wanted::Agent => "an outside agent needs the command line or `cargo test`".to_owned(),
        }
    }
}

impl Refuses for Refusing {
    fn reason(&self, _: Wanted<'_>) -> String {
        self.0.to_owned()
    }
}

impl Refuses for Deferring {
    fn reason(&self, _: Wanted<'_>) -> String {
        self.was_asked.set(true);
        self.reason.to_owned()
    }
}

impl Functions for Deferring {}

impl Functions for Offline {}

impl Functions for Refusing {}

impl<T: Refuses + Functions> Host for T {
    fn secrets(&self) -> &dyn Secrets {
        self
    }

    fn network(&self) -> &dyn Network {
        self
    }

    fn servers(&mut self) -> &mut dyn McpServers {
        self
    }

    fn agent(&mut self) -> &mut dyn AgentLink {
        self
    }

    fn nonce(&self) -> &str {
        ""
    }
}

impl<T: Refuses> Secrets for T {
    fn any(&self) -> bool {
        false
    }

    fn mask(&self, text: &str) -> String {
        text.to_owned()
    }
}

impl<T: Refuses> Network for T {
    fn why_unusable(&self, endpoint: &Endpoint) -> Option<String> {
        Some(self.reason(Wanted::Model(endpoint)))
    }

    fn complete(&self, endpoint: &Endpoint, _: &ModelRequest<'_>) -> Result<ModelReply, String> {
        Err(self.reason(Wanted::Model(endpoint)))
    }

    fn pass_on(&self, endpoint: &Endpoint, _: &str, _: &Value) -> Result<Value, String> {
        Err(self.reason(Wanted::Model(endpoint)))
    }

    fn http(&self, _: &HttpRequest) -> Result<HttpResponse, String> {
        Err(self.reason(Wanted::Http))
    }
}

impl<T: Refuses> McpServers for T {
    fn why_unusable(&self, _: &McpServer) -> Option<String> {
        Some(self.reason(Wanted::Server))
    }

    fn connect(&mut self, _: &McpServer, _: &str) -> Result<Vec<McpTool>, String> {
        Err(self.reason(Wanted::Server))
    }

    fn may_change_tools(&mut self, _: &McpServer, _: &str) -> Result<bool, String> {
        Err(self.reason(Wanted::Server))
    }

    fn call(&mut self, _: &McpServer, _: &str, _: &Value, _: &str) -> Result<Value, String> {
        Err(self.reason(Wanted::Server))
    }
}

impl<T: Refuses> AgentLink for T {
    fn why_unusable(&self, _: &Agent, _: Source) -> Option<String> {
        Some(self.reason(Wanted::Agent))
    }

    fn start(&mut self, _: &Agent, _: Serves, _: &str) -> Result<AgentStart, String> {
        Err(self.reason(Wanted::Agent))
    }

    fn send(&mut self, _: AgentInput) -> Result<(), String> {
        Err(self.reason(Wanted::Agent))
    }

    fn next(&mut self) -> Result<AgentEvent, String> {
        Err(self.reason(Wanted::Agent))
    }

    fn reply(&mut self, _: AgentReply) {}

    fn stop(&mut self) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn log(&mut self) -> String {
        String::new()
    }
}
