//! One run's MCP servers. One that may be reused goes on to the next run, if that finds its data as it first was.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_engine::drivers::McpServers;
use runthrough_engine::spec::{McpServer, McpTransport};
use runthrough_engine::wire::mcp::McpTool;
use serde_json::{Value, json};

use super::client::Connection;
use crate::child::Idle;
use crate::environment::Environment;
use crate::net::RunNetwork;

/// Each with the environment of its last run.
pub type IdleServers = Idle<(Open, Arc<Environment>)>;

pub struct Open {
    connection: Connection,
    /// What its `store` tool gave before any run had used it, if it may be reused.
    untouched: Option<Value>,
}

pub struct RunServers<'a> {
    idle: &'a IdleServers,
    network: RunNetwork<'a>,
    /// By the key under which each would wait.
    open: BTreeMap<String, Open>,
}

impl<'a> RunServers<'a> {
    pub fn new(idle: &'a IdleServers, network: RunNetwork<'a>) -> Self {
        Self { idle, network, open: BTreeMap::new() }
    }

    fn key(&self, server: &McpServer) -> String {
        format!("{:?}", (&self.network.environment.folder, &server.name, &server.transport))
    }

    fn reused(&self, server: &McpServer, session: &str) -> Option<Open> {
        let (key, store) = (self.key(server), server.store.as_ref()?);
        std::iter::from_fn(|| self.idle.take(&key, |_| true)).find_map(|(mut open, earlier)| {
            let is_untouched = open.connection.is_clean()
                && open.connection.call(store, &json!({}), session, &earlier).ok() == open.untouched;
            is_untouched.then(|| {
                self.network.environment.keep_secrets_of(&earlier);
                open
            })
        })
    }

    fn started(&self, server: &McpServer, session: &str) -> Result<Open, String> {
        let environment = &self.network.environment;
        let mut connection = Connection::open(server, self.network.shared, environment)?;
        let store = server.store.as_ref().filter(|_| server.reuse);
        let untouched = store.map(|store| connection.call(store, &json!({}), session, environment)).transpose()?;
        Ok(Open { connection, untouched })
    }

    fn connection(&mut self, server: &McpServer, session: &str) -> Result<&mut Connection, String> {
        let key = self.key(server);
        let open = match self.open.remove(&key).or_else(|| self.reused(server, session)) {
            Some(open) => open,
            None => self.started(server, session)?,
        };
        Ok(&mut self.open.entry(key).or_insert(open).connection)
    }
}

impl McpServers for RunServers<'_> {
    fn why_unusable(&self, server: &McpServer) -> Option<String> {
        self.network.allowed().err().filter(|_| !matches!(server.transport, McpTransport::Command { .. }))
    }

    fn connect(&mut self, server: &McpServer, session: &str) -> Result<Vec<McpTool>, String> {
        Ok(self.connection(server, session)?.tools.clone())
    }

    fn may_change_tools(&mut self, server: &McpServer, session: &str) -> Result<bool, String> {
        Ok(self.connection(server, session)?.may_change_tools())
    }

    fn call(&mut self, server: &McpServer, tool: &str, arguments: &Value, session: &str) -> Result<Value, String> {
        let environment = self.network.environment.clone();
        self.connection(server, session)?.call_and_follow(tool, arguments, session, &environment)
    }
}

impl Drop for RunServers<'_> {
    fn drop(&mut self) {
        for (key, mut open) in std::mem::take(&mut self.open) {
            if open.untouched.is_some() && open.connection.is_clean() {
                self.idle.put(key, (open, self.network.environment.clone()));
            }
        }
    }
}
