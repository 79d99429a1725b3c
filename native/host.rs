//! The engine's host on a real machine.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use runthrough_engine::model::{Agent, Endpoint, Transport};
use runthrough_engine::run::{self, Host, Job, Played, Texts};
use runthrough_results::Source;
use serde_json::Value;

use crate::Call;
#[cfg(feature = "network")]
use crate::agent;
use crate::discover::Loaded;
use crate::environment::Environment;

pub type Function = Box<dyn Fn(Call<'_>) -> Result<Value, String> + Send + Sync>;

/// What all runs of one invocation share.
#[derive(Default)]
pub struct Machine {
    pub offline: bool,
    pub functions: BTreeMap<String, Function>,
    #[cfg(feature = "network")]
    pub network: Arc<crate::net::Network>,
    #[cfg(feature = "network")]
    pub requirements: agent::Requirements,
}

/// One run's host.
pub struct RunHost<'a> {
    machine: &'a Machine,
    environment: Arc<Environment>,
    #[cfg(feature = "network")]
    agent: Option<agent::Driver>,
}

impl Machine {
    pub fn host<'a>(&'a self, loaded: &'a Loaded) -> RunHost<'a> {
        RunHost {
            machine: self,
            environment: Arc::new(Environment::new(&loaded.root)),
            #[cfg(feature = "network")]
            agent: None,
        }
    }

    pub fn play(&self, loaded: &Loaded, job: &Job, texts: &Texts) -> Played {
        let mut host = self.host(loaded);
        if loaded.suite.agent.is_some() {
            // An agent can read keys that this run does not use, and looking them up marks them as secrets.
            let providers =
                job.scenario.live_providers.iter().chain(loaded.suite.judges.iter().map(|(_, judge)| judge));
            providers.filter_map(|provider| provider.endpoint()).for_each(|endpoint| drop(host.lacks(endpoint)));
        }
        pollster::block_on(run::play(&loaded.suite, job, texts, &mut host))
    }
}

impl RunHost<'_> {
    fn check_network(&self) -> Result<(), String> {
        match (cfg!(feature = "network"), self.machine.offline) {
            (false, _) => Err("Runthrough was built without its `network` feature".to_owned()),
            (_, true) => Err("--offline forbids the network".to_owned()),
            _ => Ok(()),
        }
    }
}

impl Host for RunHost<'_> {
    fn lacks(&self, endpoint: &Endpoint) -> Option<String> {
        self.environment.credentials(endpoint).and_then(|_| self.check_network()).err()
    }

    #[cfg(feature = "network")]
    async fn complete(
        &mut self,
        endpoint: &Endpoint,
        request: &run::ModelRequest<'_>,
    ) -> Result<run::ModelReply, String> {
        self.check_network()?;
        self.machine.network.complete(endpoint, request, &self.environment)
    }

    #[cfg(feature = "network")]
    async fn http(&mut self, request: &run::HttpRequest) -> Result<run::HttpResponse, String> {
        self.check_network()?;
        self.machine.network.http(request, &self.environment)
    }

    fn agent_lacks(&self, agent: &Agent, source: Source) -> Option<String> {
        // A process whose model is served on loopback needs no network.
        let is_local = matches!(agent.transport, Transport::Command { .. }) && source != Source::Live;
        let lack = self.check_network().err().filter(|_| !(is_local && cfg!(feature = "network")));
        #[cfg(feature = "network")]
        let lack = lack.or_else(|| self.machine.requirements.unmet(agent, &self.environment));
        lack
    }

    #[cfg(feature = "network")]
    async fn start_agent(&mut self, agent: &Agent, serves_model: bool) -> Result<run::AgentStart, String> {
        let (driver, start) = agent::Driver::start(agent, serves_model, &self.environment)?;
        self.agent = Some(driver);
        Ok(start)
    }

    #[cfg(feature = "network")]
    async fn send_to_agent(&mut self, input: run::AgentInput) -> Result<(), String> {
        self.agent.as_mut().ok_or("was not started")?.send(input, &self.machine.network, &self.environment)
    }

    #[cfg(feature = "network")]
    async fn next_from_agent(&mut self) -> Result<run::AgentEvent, String> {
        self.agent.as_mut().ok_or("was not started")?.next(&self.environment)
    }

    #[cfg(feature = "network")]
    fn answer_agent_model(&mut self, reply: Result<run::ModelReply, String>) {
        if let Some(agent) = &mut self.agent {
            agent.answer_model(reply);
        }
    }

    #[cfg(feature = "network")]
    async fn stop_agent(&mut self) -> Result<Option<String>, String> {
        self.agent.as_mut().map_or(Ok(None), |agent| agent.stop(&self.environment))
    }

    #[cfg(feature = "network")]
    fn agent_log(&mut self) -> String {
        self.environment.scrub_log(&self.agent.as_mut().map(agent::Driver::log).unwrap_or_default())
    }

    fn call(&self, name: &str, arguments: &Value, store: &mut Value) -> Result<Result<Value, String>, String> {
        let function = self.machine.functions.get(name).ok_or("is not registered")?;
        catch_unwind(AssertUnwindSafe(|| function(Call { arguments, store }))).map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or("(no message)"))
        })
    }
}
