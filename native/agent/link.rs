//! One run's agent, and the processes that wait for their next run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use runthrough_engine::drivers::{AgentEvent, AgentInput, AgentLink, AgentReply, AgentStart, Serves};
use runthrough_engine::spec::{Agent, Transport};
use runthrough_results::Source;

use super::Driver;
use super::requirements::Requirements;
use crate::child::Idle;
use crate::environment::Environment;
use crate::net::RunNetwork;

/// What outlasts a run.
#[derive(Default)]
pub struct Agents {
    requirements: Requirements,
    /// Each with the environment of its last run.
    idle: Idle<(Driver, Arc<Environment>)>,
    /// What a process did wrong once its run was over, by its suite's folder.
    late_faults: Mutex<Vec<(PathBuf, String)>>,
}

impl Agents {
    /// Ends the waiting processes of the suite in this folder. Returns all that its processes did wrong outside a run.
    pub fn dismiss(&self, folder: &Path) -> Vec<String> {
        for (driver, environment) in self.idle.take_all(|(_, environment)| environment.folder == folder) {
            self.note(driver.dismiss(), &environment);
        }
        let mut faults = self.late_faults.lock().expect("nothing panics while it is held");
        faults.extract_if(.., |(own, _)| own == folder).map(|(_, fault)| fault).collect()
    }

    fn note<T>(&self, outcome: Result<T, String>, environment: &Environment) -> Option<T> {
        let keep = |fault: String| {
            let mut faults = self.late_faults.lock().expect("nothing panics while it is held");
            faults.push((environment.folder.clone(), environment.scrub(&fault)));
        };
        outcome.map_err(keep).ok()
    }

    fn take(&self, key: &str, session: &str, environment: &Environment) -> Option<Driver> {
        // A replay has the id of the run that it proves, and an adapter would take it for more of that session.
        let mut waiting = std::iter::from_fn(|| self.idle.take(key, |(driver, _)| !driver.sessions.contains(session)));
        waiting.find_map(|(mut driver, earlier)| {
            self.note(driver.begin_another_session(), &earlier)?.then(|| {
                environment.keep_secrets_of(&earlier);
                driver
            })
        })
    }
}

pub struct RunAgent<'a> {
    agents: &'a Agents,
    network: RunNetwork<'a>,
    /// With the key under which it would wait.
    running: Option<(String, Driver)>,
}

impl<'a> RunAgent<'a> {
    pub fn new(agents: &'a Agents, network: RunNetwork<'a>) -> Self {
        Self { agents, network, running: None }
    }
}

fn started(running: &mut Option<(String, Driver)>) -> Result<&mut Driver, String> {
    running.as_mut().map(|(_, driver)| driver).ok_or_else(|| "was not started".to_owned())
}

impl AgentLink for RunAgent<'_> {
    fn why_unusable(&self, agent: &Agent, source: Source) -> Option<String> {
        if agent.python().is_some_and(|python| python.imported.is_none()) {
            return Some("it was not imported".to_owned());
        }
        let needs_network = matches!(agent.transport, Transport::Http { .. }) || source == Source::Live;
        let forbidden = self.network.allowed().err().filter(|_| needs_network);
        forbidden.or_else(|| self.agents.requirements.unmet(agent, &self.network.environment))
    }

    fn start(&mut self, agent: &Agent, serves: Serves, session: &str) -> Result<AgentStart, String> {
        let environment = &self.network.environment;
        let (key, reused) = match agent.reuse {
            true => {
                let key = format!("{:?}", (&environment.folder, &agent.transport, serves.model, serves.tools));
                let reused = self.agents.take(&key, session, environment);
                (key, reused)
            }
            false => (String::new(), None),
        };
        let mut driver = reused.map_or_else(|| Driver::start(agent, serves, environment), Ok)?;
        driver.sessions.insert(session.to_owned());
        Ok(self.running.insert((key, driver)).1.start.clone())
    }

    fn send(&mut self, input: AgentInput) -> Result<(), String> {
        started(&mut self.running)?.send(input, self.network.shared, &self.network.environment)
    }

    fn next(&mut self) -> Result<AgentEvent, String> {
        started(&mut self.running)?.next()
    }

    fn reply(&mut self, reply: AgentReply) {
        if let Ok(driver) = started(&mut self.running) {
            driver.reply(reply);
        }
    }

    fn stop(&mut self) -> Result<Option<String>, String> {
        started(&mut self.running).map_or(Ok(None), Driver::stop)
    }

    fn log(&mut self) -> String {
        started(&mut self.running).map(|driver| driver.log(&self.network.environment)).unwrap_or_default()
    }
}

impl Drop for RunAgent<'_> {
    fn drop(&mut self) {
        let Some((key, mut driver)) = self.running.take() else { return };
        if driver.may_be_kept() {
            self.agents.idle.put(key, (driver, self.network.environment.clone()));
        } else {
            self.agents.note(driver.dismiss(), &self.network.environment);
        }
    }
}
