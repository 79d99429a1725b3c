//! The process that has imported the agent.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use runthrough_engine::spec::python::{Checked, Import, Imported, Outline, Problem, PythonAgent, PythonNames};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Sandbox;
use super::launch::{Launcher, text};
use super::server::{Server, lock};
use crate::environment::Environment;

pub struct Warm {
    server: Arc<Server>,
    launcher: Launcher,
    loaded: Loaded,
    /// The rules that the pack names.
    rules: Mutex<Vec<String>>,
    #[cfg(target_os = "linux")]
    warmed_up: std::sync::OnceLock<Result<(), String>>,
}

#[derive(Deserialize)]
struct Loaded {
    outline: Outline,
    /// Why a fork would not start as a new process does.
    obstacle: Option<String>,
    /// The agent's modules read the time as they load, so a run with a clock must load them again.
    reads_clock: bool,
}

/// A run's process.
pub enum Started {
    #[cfg(target_os = "linux")]
    /// With the stream of its answers.
    Fork(super::Fork, std::fs::File),
    /// Still to be started, and sent this line.
    New(Box<Command>, Value),
}

impl Warm {
    pub fn start(import: &Import, folder: &Path, sandbox: Option<Sandbox>) -> Result<Self, Problem> {
        let launcher = Launcher::new(import, folder, sandbox).map_err(|reason| Problem::new("python", reason))?;
        let server = Server::start(&launcher, Environment::new(folder))?;
        let loaded = server.ask(&launcher.setup(server.scratch.path(), true))?;
        Ok(Self {
            server: Arc::new(server),
            launcher,
            loaded,
            rules: Mutex::default(),
            #[cfg(target_os = "linux")]
            warmed_up: std::sync::OnceLock::new(),
        })
    }

    /// That of the agent, if it is a Python agent that was imported here.
    pub fn of(agent: &PythonAgent) -> Option<&Self> {
        (agent.imported.as_deref()? as &dyn std::any::Any).downcast_ref()
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.launcher.sandbox.as_ref()
    }

    /// `endpoint` is the address of the run's model, unless the agent is to use its own.
    pub fn start_run(
        &self,
        scratch: &Path,
        endpoint: Option<&str>,
        #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only a fork minds"))] has_clock: bool,
        environment: &Environment,
    ) -> Result<Started, String> {
        let place = json!({"endpoint": endpoint, "scratch": text(scratch), "rules": *lock(&self.rules)});
        // A fork needs no command, but making one tells the run which secrets the agent was given.
        let command = self.launcher.command(scratch, endpoint.is_some(), environment)?;

        #[cfg(target_os = "linux")]
        if endpoint.is_some() && self.can_fork(has_clock) {
            self.warmed_up.get_or_init(|| super::warm_up::play(&self.server, self.sandbox())).clone()?;
            return super::Fork::start(self.server.clone(), place, self.sandbox())
                .map(|(fork, answers)| Started::Fork(fork, answers));
        }
        let mut setup = self.launcher.setup(scratch, endpoint.is_some());
        setup["play"] = place;
        Ok(Started::New(Box::new(command), setup))
    }

    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux forks"))]
    fn can_fork(&self, has_clock: bool) -> bool {
        let import = &self.launcher.import;
        // The agent may take such a path from the environment once, as it loads.
        let names_scratch = import.variables.iter().any(|(_, value)| value.contains("${RUNTHROUGH_SCRATCH}"));
        import.may_fork && !names_scratch && self.loaded.obstacle.is_none() && !(has_clock && self.loaded.reads_clock)
    }
}

impl std::fmt::Debug for Warm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.launcher.fmt(f)
    }
}

impl Imported for Warm {
    fn outline(&self) -> &Outline {
        &self.loaded.outline
    }

    fn is_sandboxed(&self) -> bool {
        self.sandbox().is_some()
    }

    fn check(&self, names: &PythonNames) -> Result<Checked, Problem> {
        lock(&self.rules).clone_from(&names.rules);
        self.server.ask(&json!({"check": names}))
    }
}
