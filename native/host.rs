//! The engine's host on a real machine.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use runthrough_engine::model::Endpoint;
use runthrough_engine::run::{self, Host, Job, Played, Texts};
use serde_json::Value;

use crate::Call;
use crate::discover::Loaded;
use crate::environment::Environment;

pub type Function = Box<dyn Fn(Call<'_>) -> Result<Value, String> + Send + Sync>;

/// What all runs of one invocation share.
#[derive(Default)]
pub struct Machine {
    pub offline: bool,
    pub functions: BTreeMap<String, Function>,
    #[cfg(feature = "network")]
    pub network: crate::net::Network,
}

/// One run's host.
pub struct RunHost<'a> {
    machine: &'a Machine,
    environment: Environment,
}

impl Machine {
    pub fn host<'a>(&'a self, loaded: &'a Loaded) -> RunHost<'a> {
        RunHost { machine: self, environment: Environment::new(&loaded.root) }
    }

    pub fn play(&self, loaded: &Loaded, job: &Job, texts: &Texts) -> Played {
        pollster::block_on(run::play(&loaded.suite, job, texts, &mut self.host(loaded)))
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

    fn call(&self, name: &str, arguments: &Value, store: &mut Value) -> Result<Result<Value, String>, String> {
        let function = self.machine.functions.get(name).ok_or("is not registered")?;
        catch_unwind(AssertUnwindSafe(|| function(Call { arguments, store }))).map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or("(no message)"))
        })
    }
}
