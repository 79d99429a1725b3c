//! The agent and the MCP servers of one run. Those that may be reused go on to the next.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use runthrough_engine::drivers::{AgentStart, Serves};
use runthrough_engine::spec::{Agent, McpServer, Transport};

use crate::agent::{Driver, Requirements};
use crate::child::Idle;
use crate::environment::Environment;
use crate::mcp::client::Connection;
use crate::net::Network;

/// What outlasts a run.
#[derive(Default)]
pub struct Shared {
    pub network: Arc<Network>,
    pub requirements: Requirements,
    agents: Idle<(Driver, Vec<String>)>,
    servers: Idle<(Connection, Vec<String>)>,
}

pub struct Peers<'a> {
    shared: &'a Shared,
    environment: Arc<Environment>,
    pub nonce: String,
    /// Each with the key under which it would wait.
    agent: Option<(String, Driver)>,
    servers: BTreeMap<String, (Connection, bool)>,
}

impl<'a> Peers<'a> {
    pub fn new(shared: &'a Shared, environment: Arc<Environment>) -> Self {
        Self {
            shared,
            environment,
            nonce: format!("{:016x}", fastrand::u64(..)),
            agent: None,
            servers: BTreeMap::new(),
        }
    }

    pub fn start_agent(&mut self, agent: &Agent, serves: Serves, session: &str) -> Result<AgentStart, String> {
        let command = if let Transport::Command { .. } = agent.transport { Some(&agent.transport) } else { None };
        let key = format!("{:?}", (&self.environment.folder, command, serves.model, serves.tools));
        // A replay has the id of the run that it proves, and an adapter would take it for more of that session.
        let mut waiting =
            std::iter::from_fn(|| self.shared.agents.take(&key, |(driver, _)| !driver.sessions.contains(session)));
        let reused =
            waiting.find_map(|(mut driver, secrets)| driver.is_clean().then(|| self.with_secrets(driver, &secrets)));
        let mut driver = reused.map_or_else(|| Driver::start(agent, serves, &self.environment), Ok)?;
        driver.sessions.insert(session.to_owned());
        Ok(self.agent.insert((key, driver)).1.start.clone())
    }

    /// A process still knows the secrets with which it was started.
    fn with_secrets<T>(&self, process: T, secrets: &[String]) -> T {
        secrets.iter().for_each(|secret| self.environment.keep_secret(secret));
        process
    }

    pub fn agent(&mut self) -> Result<&mut Driver, String> {
        self.agent.as_mut().map(|(_, driver)| driver).ok_or_else(|| "was not started".to_owned())
    }

    pub fn server(&mut self, server: &McpServer) -> Result<&mut Connection, String> {
        let key = format!("{:?}", (&self.environment.folder, &server.name, &server.transport));
        let reused = if self.servers.contains_key(&key) {
            None
        } else {
            let mut waiting = std::iter::from_fn(|| self.shared.servers.take(&key, |_| true));
            waiting.find_map(|(mut connection, secrets)| {
                connection.is_clean().then(|| self.with_secrets(connection, &secrets))
            })
        };
        let (connection, _) = match self.servers.entry(key) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(slot) => slot.insert((
                reused.map_or_else(|| Connection::open(server, &self.shared.network, &self.environment), Ok)?,
                server.reuse,
            )),
        };
        Ok(connection)
    }
}

impl Drop for Peers<'_> {
    fn drop(&mut self) {
        if let Some((key, mut driver)) = self.agent.take()
            && driver.is_clean()
        {
            self.shared.agents.put(key, (driver, self.environment.secrets()));
        }
        for (key, (mut connection, is_reused)) in std::mem::take(&mut self.servers) {
            if is_reused && connection.is_clean() {
                self.shared.servers.put(key, (connection, self.environment.secrets()));
            }
        }
    }
}
