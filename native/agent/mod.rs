//! An outside agent for the length of one run: its process or its requests, and the endpoint that is its model.

mod answers;
mod children;
mod endpoint;
mod process;
mod requests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runthrough_engine::model::{Agent, Transport};
use runthrough_engine::run::{AgentEvent, AgentInput, AgentStart, ModelReply};
use runthrough_engine::text::{quote, show};
use serde_json::Value;

use crate::environment::Environment;
use crate::net::Network;
use endpoint::{Endpoint, Waiting};
use process::Process;

/// What the threads around an agent tell its run.
enum Signal {
    Line(String),
    Answer(Value),
    Model(Waiting),
    /// The process closed its output.
    Closed,
    /// Follows the words "the agent".
    Fault(String),
}

pub struct Driver {
    // Dropped in this order: the process before the endpoint that it may be calling and the folder that it uses.
    process: Option<Process>,
    _endpoint: Option<Endpoint>,
    _scratch: children::Scratch,
    sender: SyncSender<Signal>,
    signals: Receiver<Signal>,
    /// What came between two turns.
    early: Option<Signal>,
    waiting: Option<Waiting>,
    timeout: Duration,
    time_left: Duration,
}

impl Driver {
    pub fn start(agent: &Agent, serves_model: bool, environment: &Environment) -> Result<(Self, AgentStart), String> {
        // Bounded, so that an agent that floods its output is held back, not buffered.
        let (sender, signals) = mpsc::sync_channel(4);
        let scratch = children::Scratch::new()?;
        let endpoint = serves_model.then(|| Endpoint::start(sender.clone())).transpose()?;
        let model_url = endpoint.as_ref().map(|endpoint| endpoint.url.clone());
        let process = match &agent.transport {
            Transport::Http { .. } => None,
            Transport::Command { words, variables } => {
                let own = own_variables(scratch.path(), model_url.as_deref());
                Some(Process::start(process::command(words, variables, &own, environment)?, sender.clone())?)
            }
        };
        let start = AgentStart {
            model_url,
            fresh_id: scratch.path().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let timeout = Duration::from_millis(agent.timeout_ms);
        Ok((
            Self {
                process,
                _endpoint: endpoint,
                _scratch: scratch,
                sender,
                signals,
                early: None,
                waiting: None,
                timeout,
                time_left: timeout,
            },
            start,
        ))
    }

    pub fn send(
        &mut self,
        input: AgentInput,
        network: &Arc<Network>,
        environment: &Arc<Environment>,
    ) -> Result<(), String> {
        self.time_left = self.timeout;
        self.early = self.signals.try_recv().ok();
        if let Some(Signal::Line(line)) = &self.early {
            return Err(unasked(line, environment));
        }
        match (input, &self.process) {
            (AgentInput::Line(line), Some(process)) => process.send(&line),
            (AgentInput::Line(_), None) => return Err("is not a process".to_owned()),
            (AgentInput::Http(mut request), _) => {
                // The run keeps the time itself, leaving out the model's; this only ends a request that it gave up on.
                request.timeout_ms += Duration::from_secs(600).as_millis() as u64;
                let (network, environment, sender) = (network.clone(), environment.clone(), self.sender.clone());
                std::thread::spawn(move || {
                    let signal = match network.http(&request, &environment) {
                        Ok(response) if (200..300).contains(&response.status) => Signal::Answer(response.body),
                        Ok(response) => {
                            Signal::Fault(format!("answered HTTP {}: {}", response.status, show(&response.body)))
                        }
                        Err(reason) => Signal::Fault(format!("gave no answer: {reason}")),
                    };
                    // The run may have ended meanwhile.
                    let _ = sender.send(signal);
                });
            }
        }
        Ok(())
    }

    pub fn next(&mut self, environment: &Environment) -> Result<AgentEvent, String> {
        let started = Instant::now();
        let signal = self.early.take().map_or_else(|| self.signals.recv_timeout(self.time_left), Ok);
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        match signal.map_err(|_| format!("gave no answer within its timeout of {:?}", self.timeout))? {
            Signal::Answer(answer) => Ok(AgentEvent::Answer(answer)),
            Signal::Line(line) => {
                let line = environment.scrub(&line);
                let answer = serde_json::from_str(&line).ok().filter(Value::is_object);
                let garbled = || {
                    format!(
                        "gave a garbled answer, {}, which is not a JSON object; logs belong on standard error",
                        quote(&line)
                    )
                };
                answer.map(AgentEvent::Answer).ok_or_else(garbled)
            }
            Signal::Model(waiting) => {
                let request = requests::read(waiting.api, &environment.scrub(&waiting.body));
                self.waiting = Some(waiting);
                request
                    .map(|request| AgentEvent::Model(Box::new(request)))
                    .map_err(|reason| format!("sent its model a request that {reason}"))
            }
            Signal::Closed => Err(self.process.as_mut().map(Process::describe_end).unwrap_or_default()),
            Signal::Fault(fault) => Err(fault),
        }
    }

    pub fn answer_model(&mut self, reply: Result<ModelReply, String>) {
        self.waiting.take().into_iter().for_each(|waiting| waiting.answer(&reply));
    }

    /// Returns its exit status, if that is a failure.
    pub fn stop(&mut self, environment: &Environment) -> Result<Option<String>, String> {
        let Some(process) = &mut self.process else { return Ok(None) };
        let status = process.finish();
        match self.signals.recv_timeout(process::GRACE) {
            Ok(Signal::Line(line)) => Err(unasked(&line, environment)),
            _ => Ok(status.filter(|status| !status.success()).map(|status| status.to_string())),
        }
    }

    /// Stops the process, so that all it wrote is there.
    pub fn log(&mut self) -> String {
        self.process.as_mut().map(Process::stop_and_read_log).unwrap_or_default()
    }
}

fn unasked(line: &str, environment: &Environment) -> String {
    format!("wrote more answers than it was asked for; one was {}", quote(&environment.scrub(line)))
}

/// With the endpoint comes a placeholder key, so that a client starts with none and a real one is never sent.
fn own_variables(scratch: &Path, model_url: Option<&str>) -> Vec<(&'static str, String)> {
    const PLACEHOLDER_KEY: &str = "runthrough";
    let of_model = model_url.into_iter().flat_map(|url| {
        [
            ("OPENAI_BASE_URL", format!("{url}/v1")),
            ("OPENAI_API_BASE", format!("{url}/v1")),
            ("ANTHROPIC_BASE_URL", url.to_owned()),
            ("OPENAI_API_KEY", PLACEHOLDER_KEY.to_owned()),
            ("ANTHROPIC_API_KEY", PLACEHOLDER_KEY.to_owned()),
        ]
    });
    of_model.chain([("RUNTHROUGH_SCRATCH", scratch.to_string_lossy().into_owned())]).collect()
}

/// The outcome of each pack's `requires` command, which runs once.
#[derive(Default)]
pub struct Requirements(Mutex<BTreeMap<Probe, Option<String>>>);

/// A folder, and the command to run in it.
type Probe = (PathBuf, Vec<String>);

impl Requirements {
    pub fn unmet(&self, agent: &Agent, environment: &Environment) -> Option<String> {
        let probe = || {
            let variables =
                if let Transport::Command { variables, .. } = &agent.transport { &variables[..] } else { &[] };
            // Only the variables that mean something outside a run.
            let known: Vec<_> =
                variables.iter().filter(|(_, value)| environment.expand(value, &[], false).is_ok()).cloned().collect();
            let command = process::command(&agent.requires, &known, &[], environment)?;
            Process::start(command, mpsc::sync_channel(0).0)?.succeeds_within(Duration::from_millis(agent.timeout_ms))
        };
        let mut known = self.0.lock().expect("nothing panics while it is held");
        let key = (!agent.requires.is_empty()).then(|| (environment.folder.clone(), agent.requires.clone()))?;
        known.entry(key).or_insert_with(|| probe().err().map(|reason| environment.scrub_log(&reason))).clone()
    }
}
