//! The engine's host on a real machine.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use runthrough_engine::drivers::{self, Host, Hosts, Job, Played, Texts};
use runthrough_engine::session::{Functions, run_check};
use runthrough_engine::spec::{Agent, Endpoint, McpServer, McpTransport, ServiceCheck, Transport};
#[cfg(feature = "network")]
use runthrough_engine::wire;
use runthrough_results::{Check, Source};
use serde_json::Value;

use crate::Call;
use crate::discover::Loaded;
use crate::environment::Environment;
#[cfg(feature = "network")]
use crate::peers::{Peers, Shared};

pub type Function = Box<dyn Fn(Call<'_>) -> Result<Value, String> + Send + Sync>;

/// What all runs of one invocation share.
#[derive(Default)]
pub struct Machine {
    pub offline: bool,
    pub functions: BTreeMap<String, Function>,
    #[cfg(feature = "network")]
    pub shared: Shared,
}

/// One run's host.
pub struct RunHost<'a> {
    machine: &'a Machine,
    environment: Arc<Environment>,
    #[cfg(feature = "network")]
    peers: Peers<'a>,
}

/// The hosts for the runs of the suite in this folder.
pub struct SuiteHosts<'a>(pub &'a Machine, pub &'a Path);

impl Hosts for SuiteHosts<'_> {
    fn host(&self) -> Box<dyn Host + '_> {
        Box::new(self.0.host_in(self.1))
    }
}

impl Machine {
    pub fn host<'a>(&'a self, loaded: &'a Loaded) -> RunHost<'a> {
        self.host_in(&loaded.root)
    }

    fn host_in(&self, root: &Path) -> RunHost<'_> {
        let environment = Arc::new(Environment::new(root));
        RunHost {
            machine: self,
            #[cfg(feature = "network")]
            peers: Peers::new(&self.shared, environment.clone()),
            environment,
        }
    }

    pub fn check(&self, loaded: &Loaded, check: &ServiceCheck) -> Check {
        run_check(&loaded.suite, check, &self.host(loaded))
    }

    pub fn play(&self, loaded: &Loaded, job: &Job, texts: &Texts) -> Played {
        let mut host = self.host(loaded);
        if loaded.suite.agent.is_some() {
            // An agent can read keys that this run does not use, and looking them up marks them as secrets.
            let providers =
                job.scenario.live_providers.iter().chain(loaded.suite.judges.iter().map(|(_, judge)| judge));
            providers.filter_map(|provider| provider.endpoint()).for_each(|endpoint| drop(host.why_unusable(endpoint)));
        }
        drivers::play(&loaded.suite, job, texts, &mut host)
    }
}

impl RunHost<'_> {
    /// A process that talks to this one alone `is_local`, and needs no network.
    fn check_network(&self, is_local: bool) -> Result<(), String> {
        match (cfg!(feature = "network"), self.machine.offline && !is_local) {
            (false, _) => Err("Runthrough was built without its `network` feature".to_owned()),
            (_, true) => Err("--offline forbids the network".to_owned()),
            _ => Ok(()),
        }
    }
}

impl Host for RunHost<'_> {
    fn why_unusable(&self, endpoint: &Endpoint) -> Option<String> {
        self.environment.credentials(endpoint).and_then(|_| self.check_network(false)).err()
    }

    fn has_secrets(&self) -> bool {
        self.environment.has_secrets()
    }

    fn mask(&self, text: &str) -> String {
        self.environment.scrub(text)
    }

    fn why_mcp_unusable(&self, server: &McpServer) -> Option<String> {
        self.check_network(matches!(server.transport, McpTransport::Command { .. })).err()
    }

    fn why_agent_unusable(&self, agent: &Agent, source: Source) -> Option<String> {
        let reason =
            self.check_network(matches!(agent.transport, Transport::Command { .. }) && source != Source::Live).err();
        #[cfg(feature = "network")]
        let reason = reason.or_else(|| self.machine.shared.requirements.unmet(agent, &self.environment));
        reason
    }

    #[cfg(feature = "network")]
    fn complete(&mut self, endpoint: &Endpoint, request: &wire::ModelRequest<'_>) -> Result<wire::ModelReply, String> {
        self.check_network(false)?;
        self.machine.shared.network.complete(endpoint, request, &self.environment)
    }

    #[cfg(feature = "network")]
    fn pass_on(&mut self, endpoint: &Endpoint, path: &str, body: &Value) -> Result<Value, String> {
        self.check_network(false)?;
        self.machine.shared.network.pass_on(endpoint, path, body, &self.environment)
    }

    #[cfg(feature = "network")]
    fn http(&mut self, request: &wire::HttpRequest) -> Result<wire::HttpResponse, String> {
        self.check_network(false)?;
        self.machine.shared.network.http(request, &self.environment, None)
    }

    #[cfg(feature = "network")]
    fn nonce(&self) -> &str {
        &self.peers.nonce
    }

    #[cfg(feature = "network")]
    fn connect_mcp(&mut self, server: &McpServer) -> Result<Vec<wire::mcp::McpTool>, String> {
        Ok(self.peers.server(server)?.tools.clone())
    }

    #[cfg(feature = "network")]
    fn call_mcp(&mut self, server: &McpServer, tool: &str, arguments: &Value, session: &str) -> Result<Value, String> {
        self.peers.server(server)?.call(tool, arguments, session, &self.environment)
    }

    #[cfg(feature = "network")]
    fn start_agent(
        &mut self,
        agent: &Agent,
        serves: drivers::Serves,
        session: &str,
    ) -> Result<drivers::AgentStart, String> {
        self.peers.start_agent(agent, serves, session)
    }

    #[cfg(feature = "network")]
    fn send_to_agent(&mut self, input: drivers::AgentInput) -> Result<(), String> {
        self.peers.agent()?.send(input, &self.machine.shared.network, &self.environment)
    }

    #[cfg(feature = "network")]
    fn next_from_agent(&mut self) -> Result<drivers::AgentEvent, String> {
        self.peers.agent()?.next()
    }

    #[cfg(feature = "network")]
    fn reply_to_agent(&mut self, reply: drivers::AgentReply) {
        if let Ok(agent) = self.peers.agent() {
            agent.reply(reply);
        }
    }

    #[cfg(feature = "network")]
    fn stop_agent(&mut self) -> Result<Option<String>, String> {
        self.peers.agent().map_or(Ok(None), |agent| agent.stop())
    }

    #[cfg(feature = "network")]
    fn agent_log(&mut self) -> String {
        self.environment.scrub_log(&self.peers.agent().map(|agent| agent.log()).unwrap_or_default())
    }
}

impl Functions for RunHost<'_> {
    fn call(&self, name: &str, arguments: &Value, store: &mut Value) -> Result<Result<Value, String>, String> {
        self.machine.call(name, arguments, store)
    }
}

impl Functions for Machine {
    fn call(&self, name: &str, arguments: &Value, store: &mut Value) -> Result<Result<Value, String>, String> {
        let function = self.functions.get(name).ok_or("is not registered")?;
        catch_unwind(AssertUnwindSafe(|| function(Call { arguments, store }))).map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or("(no message)"))
        })
    }
}
