//! An outside agent: its process or its requests, and the endpoint that is its model and its tools.

mod earlier;
mod endpoint;
mod fence;
mod idleness;
mod lines;
mod link;
mod peer;
mod requirements;
mod reuse;
pub mod variables;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};

use earlier::Earlier;
use endpoint::Endpoint;
#[cfg(target_os = "linux")]
pub use endpoint::serve_model_during;
use fence::Fence;
use lines::Lines;
pub use link::{Agents, RunAgent};
use peer::Peer;
use runthrough_engine::drivers::{AgentEvent, AgentInput, AgentReply, AgentStart, Serves};
use runthrough_engine::lang::outside_json;
use runthrough_engine::lang::text::{quote, show};
use runthrough_engine::spec::{Agent, Transport};
use runthrough_engine::wire::{HttpRequest, HttpResponse};
use serde_json::Value;

use crate::child::{self, Scratch};
use crate::environment::Environment;
use crate::net::{Cookies, Network};
use crate::python::{Sandbox, Warm};

/// What the threads around an agent tell its run.
enum Signal {
    Line(String),
    Answer(Value),
    /// It waits for the reply.
    Asks(AgentEvent, Sender<AgentReply>),
    /// The process closed its output.
    Closed,
    /// Follows the words "the agent".
    Fault(String),
}

struct Driver {
    // Dropped in this order: the process before the endpoint that it may be calling and the folders that it uses.
    peer: Option<Peer>,
    _endpoint: Option<Endpoint>,
    _fence: Option<Fence>,
    /// The first is the agent's own.
    folders: Vec<Scratch>,
    pub start: AgentStart,
    /// The ids of the sessions that it has served.
    pub sessions: BTreeSet<String>,
    earlier: Earlier,
    /// Requests that an earlier session left behind. They get no answer, as if their process had ended with it.
    held: Vec<Sender<AgentReply>>,
    cookies: Arc<Cookies>,
    sender: SyncSender<Signal>,
    signals: Receiver<Signal>,
    /// What came between two turns.
    early: Option<Signal>,
    waiting: Option<Sender<AgentReply>>,
    /// It has answered all that it was sent.
    is_between_turns: bool,
    is_reused: bool,
    timeout: Duration,
    time_left: Duration,
    /// Until then an answer of its model is held back, which is not the agent's time.
    delayed_until: Instant,
}

impl Driver {
    pub fn start(agent: &Agent, serves: Serves, environment: &Environment) -> Result<Self, String> {
        // Bounded, so that an agent that floods its output is held back, not buffered.
        let (sender, signals) = mpsc::sync_channel(4);
        let sandbox = agent.python().and_then(|python| Warm::of(python)?.sandbox());
        let mut folders = vec![Scratch::within(sandbox.map(Sandbox::folder))?];
        let endpoint = (serves.model || serves.tools).then(|| Endpoint::start(sender.clone(), sandbox)).transpose()?;
        let url = |is_served: bool, path: &str| Some(format!("{}{path}", endpoint.as_ref().filter(|_| is_served)?.url));
        let start = AgentStart {
            model_url: url(serves.model, ""),
            mcp_url: url(serves.tools, endpoint::MCP_PATH),
            uses_served_tools: false,
            fresh_id: folders[0].path().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let mut fence = None;
        let peer = match &agent.transport {
            Transport::Python(python) => {
                let place = (folders[0].path(), start.model_url.as_deref());
                Some(Peer::of_python(python, place, serves, environment, sender.clone())?)
            }
            Transport::Http { .. } => None,
            Transport::Command { words, variables } => {
                let mut own = variables::own(folders[0].path(), start.model_url.as_deref(), start.mcp_url.as_deref());
                if let Some(url) = &start.mcp_url {
                    folders.push(Scratch::new()?);
                    own.push(variables::path_with_mcp_url(folders[1].path(), url)?);
                }
                let mut command = child::command(words, variables, &own, environment)?;
                fence =
                    start.model_url.as_ref().map(|url| Fence::around(&mut command, url, sender.clone())).transpose()?;
                Some(Peer::Process(Lines::start(command, sender.clone())?))
            }
        };
        let timeout = Duration::from_millis(agent.timeout_ms);
        Ok(Self {
            peer,
            _endpoint: endpoint,
            _fence: fence,
            folders,
            start,
            sessions: BTreeSet::new(),
            earlier: Earlier::default(),
            held: Vec::new(),
            cookies: Arc::default(),
            sender,
            signals,
            early: None,
            waiting: None,
            is_between_turns: true,
            is_reused: agent.reuse,
            timeout,
            time_left: timeout,
            delayed_until: Instant::now(),
        })
    }

    pub fn send(
        &mut self,
        input: AgentInput,
        network: &Arc<Network>,
        environment: &Arc<Environment>,
    ) -> Result<(), String> {
        (self.time_left, self.is_between_turns) = (self.timeout, false);
        self.delayed_until = Instant::now();
        self.early = self.signals.try_recv().ok();
        if let Some(Signal::Line(line)) = &self.early {
            return Err(unasked(line));
        }
        match (input, &mut self.peer) {
            (AgentInput::Line(line), Some(peer)) => {
                self.earlier.note_sent(&line);
                peer.send(&line);
            }
            (AgentInput::Line(_), None) => return Err("is not a process".to_owned()),
            (AgentInput::Http(request), _) => {
                // The run keeps the time itself, leaving out the model's; this only ends a request that it gave up on.
                let request = HttpRequest { timeout_ms: request.timeout_ms + 600_000, ..request };
                let (network, environment, sender, cookies) =
                    (network.clone(), environment.clone(), self.sender.clone(), self.cookies.clone());
                // The run may have ended by the time that there is an answer.
                std::thread::spawn(move || {
                    drop(sender.send(http_signal(network.http(&request, &environment, Some(&cookies)))))
                });
            }
        }
        Ok(())
    }

    pub fn next(&mut self) -> Result<AgentEvent, String> {
        let signal = self.next_signal();
        match signal.map_err(|_| self.describe_silence())? {
            Signal::Answer(answer) => Ok(AgentEvent::Answer(answer)),
            Signal::Line(line) => {
                let answer = match outside_json::read(&line) {
                    Ok(answer) if answer.is_object() => Ok(AgentEvent::Answer(answer)),
                    Err(error) if line.contains("\"reply\"") => Err(format!("which is not valid JSON: {error}")),
                    _ => Err("which is not a JSON object; logs belong on standard error".to_owned()),
                };
                self.is_between_turns = answer.is_ok();
                answer.map_err(|cause| format!("gave a garbled answer, {}, {cause}", quote(&line)))
            }
            Signal::Asks(event, waiting) => {
                self.start.uses_served_tools |= !matches!(event, AgentEvent::Http(_));
                self.waiting = Some(waiting);
                Ok(event)
            }
            Signal::Closed => Err(self.peer.as_mut().map(Peer::describe_end).unwrap_or_default()),
            Signal::Fault(fault) => Err(fault),
        }
    }

    fn next_signal(&mut self) -> Result<Signal, RecvTimeoutError> {
        loop {
            let counted_from = self.delayed_until.max(Instant::now());
            let most = (counted_from + self.time_left).saturating_duration_since(Instant::now());
            let signal = self.early.take().map_or_else(|| self.signals.recv_timeout(most), Ok);
            self.time_left = self.time_left.saturating_sub(counted_from.elapsed());
            match signal? {
                Signal::Asks(AgentEvent::Http(call), waiting) if self.earlier.made(&call.body) => {
                    self.held.push(waiting)
                }
                signal => return Ok(signal),
            }
        }
    }

    fn describe_silence(&self) -> String {
        let cause = match self.held.is_empty() {
            true => "",
            false => {
                "; a request to its model was held back, as it has a message of an earlier run and none of this \
                      one, so try it without `reuse`"
            }
        };
        format!("gave no answer within its timeout of {:?}{cause}", self.timeout)
    }

    pub fn reply(&mut self, reply: AgentReply) {
        if let AgentReply::Http(answer) = &reply {
            self.delayed_until = self.delayed_until.max(Instant::now() + Duration::from_millis(answer.delay_ms));
        }
        // An agent that has hung up is noticed by its missing answer.
        self.waiting.take().map(|waiting| waiting.send(reply));
    }

    /// Ends the session. Returns the process's exit status, if that is a failure.
    pub fn stop(&mut self) -> Result<Option<String>, String> {
        let Some(peer) = &mut self.peer else { return Ok(None) };
        let status = if self.is_reused { None } else { peer.finish() };
        match self.signals.recv_timeout(if self.is_reused { Duration::ZERO } else { child::GRACE }) {
            Ok(Signal::Line(line)) => {
                self.is_between_turns = false;
                Err(unasked(&line))
            }
            late => {
                self.is_between_turns &= late.is_err();
                Ok(status.filter(|status| !status.success()).map(|status| status.to_string()))
            }
        }
    }

    /// Stops the process, so that all it wrote is there.
    pub fn log(&mut self, environment: &Environment) -> String {
        self.peer.as_mut().map(|peer| peer.stop_and_read_log(environment)).unwrap_or_default()
    }
}

fn http_signal(response: Result<HttpResponse, String>) -> Signal {
    let is_error = |event: &&Value| event["type"] == "error" || event["event"] == "error";
    match response {
        Ok(HttpResponse { status: 200..300, body }) => {
            match body.as_array().and_then(|events| events.iter().find(is_error)) {
                Some(error) => Signal::Fault(format!("sent an error in its stream: {}", show(error))),
                None => Signal::Answer(body),
            }
        }
        Ok(HttpResponse { status, body }) => Signal::Fault(format!("answered HTTP {status}: {}", show(&body))),
        Err(reason) => Signal::Fault(format!("gave no answer: {reason}")),
    }
}

fn unasked(line: &str) -> String {
    format!("wrote more answers than it was asked for; one was {}", quote(line))
}
