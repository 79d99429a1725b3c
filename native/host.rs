//! The engine's platform on a real machine, and the host that it gives each run.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use runthrough_engine::drivers::{AgentLink, Host, Hosts, McpServers, Network, Secrets};
use runthrough_engine::service::Platform;
use runthrough_engine::session::Functions;
use serde_json::Value;

use crate::environment::Environment;
use crate::peers::{Peers, Shared};
use crate::{Call, disk, pool};

/// Runs that wait on a network or a process leave their core free.
const THREADS_WHEN_WAITING: usize = 8;

pub type Function = Box<dyn Fn(Call<'_>) -> Result<Value, String> + Send + Sync>;

/// What all runs of one invocation share.
#[derive(Default)]
pub struct Machine {
    pub offline: bool,
    /// How many runs at once, if the user said so.
    pub threads: Option<usize>,
    pub functions: BTreeMap<String, Function>,
    pub shared: Shared,
}

/// One run's host.
pub struct RunHost<'a> {
    machine: &'a Machine,
    environment: Arc<Environment>,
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
    pub fn host_in(&self, root: &Path) -> RunHost<'_> {
        let environment = Arc::new(Environment::new(root));
        RunHost { machine: self, peers: self.shared.peers(&environment, self.offline), environment }
    }
}

impl Platform for Machine {
    type Root = PathBuf;

    fn host(&self, root: &PathBuf) -> Box<dyn Host + '_> {
        Box::new(self.host_in(root))
    }

    fn in_order<T: Sync, R: Send>(
        &self,
        items: &[T],
        waits: bool,
        work: impl Fn(&T) -> R + Sync,
        take: impl FnMut(R) + Send,
    ) {
        let usual = || if waits { pool::cores().max(THREADS_WHEN_WAITING) } else { pool::cores() };
        pool::in_order(items, self.threads.unwrap_or_else(usual), work, take);
    }

    fn seconds(&self) -> f64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_secs_f64()
    }

    fn save(&self, root: &PathBuf, path: &str, text: &str) -> Result<String, String> {
        let path = root.join(path);
        disk::replace(&path, text.as_bytes())?;
        Ok(path.strip_prefix(".").unwrap_or(&path).display().to_string())
    }

    fn dismiss(&self, root: &PathBuf) -> Vec<String> {
        self.shared.dismiss(root)
    }
}

impl Host for RunHost<'_> {
    fn secrets(&self) -> &dyn Secrets {
        &*self.environment
    }

    fn network(&self) -> &dyn Network {
        &self.peers.network
    }

    fn servers(&mut self) -> &mut dyn McpServers {
        &mut self.peers.servers
    }

    fn agent(&mut self) -> &mut dyn AgentLink {
        &mut self.peers.agent
    }

    fn nonce(&self) -> &str {
        &self.peers.nonce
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
