//! The line to a process of the agent that makes direct calls of its tools.

use std::collections::BTreeMap;

use runthrough_drivers::{AgentEvent, AgentInput, Host, Hosts, PythonChange, Serves};
use runthrough_session::RuleAnswer;
use runthrough_spec::python::{Problem, SourcePlace};
use runthrough_spec::{Rule, Scenario, Suite};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Link<'h> {
    host: Box<dyn Host + 'h>,
}

#[derive(Deserialize)]
pub struct Begun {
    pub store: Value,
    pub state: String,
    /// In seconds since 1970: what the clock stands at, if the scenario has none.
    pub now: f64,
    /// The agent's tools take a context, and the pack makes none.
    pub lacks_context: Option<WantedContext>,
}

#[derive(Clone, Deserialize)]
pub struct WantedContext {
    /// That of its class.
    pub name: String,
    /// `MODULE:OBJECT`, if the agent's code has something that makes one with no arguments.
    pub maker: Option<String>,
}

#[derive(Deserialize)]
pub struct Offered {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    pub place: Option<SourcePlace>,
    pub literals: Vec<Value>,
    /// The calls by which a model gets to the nested agent that has it.
    pub via: Vec<String>,
    pub is_handoff: bool,
    pub is_marked_read_only: bool,
    /// A callback of the agent's sees a call before the framework has checked its arguments.
    pub is_unchecked: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tried {
    pub outcome: Ending,
    pub result: Value,
    /// The snapshot after it, if it wrote.
    pub at: Option<u32>,
    pub changes: Vec<PythonChange>,
    /// That snapshot offers the same tools as the one before.
    pub keeps_offer: bool,
    pub state: Option<String>,
    pub rules: BTreeMap<String, RuleAnswer>,
    /// An exception that was an accident, or that may end the agent's run.
    pub thrown: Option<Thrown>,
    /// The agent's code had drawn a random id before this call.
    pub follows_ids: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Returned,
    Raised,
    /// It did not get as far as its tool.
    #[default]
    Refused,
    Blocked,
    AsksModel,
    Hangs,
}

#[derive(Deserialize)]
pub struct Thrown {
    pub place: Option<SourcePlace>,
}

/// A fault that the process can plant.
#[derive(Deserialize)]
pub struct Plantable {
    pub kind: String,
    pub names: Vec<String>,
    /// It takes away a hook, of whose work a run shows nothing.
    pub is_unseen: bool,
}

impl<'h> Link<'h> {
    /// The process starts as the scenario does.
    pub fn open(suite: &Suite, scenario: &Scenario, hosts: &'h dyn Hosts) -> Result<(Self, Begun), String> {
        let (agent, mut link) = (suite.agent.as_deref().ok_or("it has no agent")?, Self { host: hosts.host() });
        let now = scenario.world.clock.map(|time| time.to_string());
        link.host.agent().start(agent, Serves { model: true, tools: false, clock: now.is_some() }, "search")?;
        let rules = scenario.invariants.iter().filter_map(|invariant| match &invariant.rule {
            Rule::Python(function) => Some(function),
            _ => None,
        });
        let (store, rules) = (scenario.world.store.to_value(), Vec::from_iter(rules));
        let begin =
            json!({"start": scenario.start, "store": store, "rules": rules, "stand_ins": [], "repeatable_ids": true});
        let begun = link.ask(json!({"search": begin, "now": now}))?;
        Ok((link, begun))
    }

    pub fn offered(&mut self, at: u32, state: &str, now: Option<&str>) -> Result<Vec<Offered>, String> {
        let mut answer: BTreeMap<String, Vec<Offered>> = self.ask(json!({"at": at, "state": state, "now": now}))?;
        Ok(answer.remove("offered").unwrap_or_default())
    }

    pub fn plantable(&mut self) -> Result<Vec<Plantable>, String> {
        let mut answer: BTreeMap<String, Vec<Plantable>> = self.ask(json!({"faults": true, "now": null}))?;
        Ok(answer.remove("faults").unwrap_or_default())
    }

    pub fn ask<T: DeserializeOwned>(&mut self, line: Value) -> Result<T, String> {
        let agent = self.host.agent();
        let answer = match agent.send(AgentInput::Line(line)).and_then(|()| agent.next()) {
            Ok(AgentEvent::Answer(answer)) => answer,
            Ok(_) => return Err("a tool asked the model by a way that a search cannot follow".to_owned()),
            Err(what) => return Err(format!("the agent {what}\n{}", last_lines(&agent.log())).trim_end().to_owned()),
        };
        if let Ok(Problem { message, detail, .. }) = Problem::deserialize(&answer["problem"]) {
            return Err(self.mask(&[Some(message), detail].into_iter().flatten().collect::<Vec<_>>().join("\n")));
        }
        T::deserialize(answer).map_err(|error| format!("the agent gave a garbled answer: {error}"))
    }

    pub fn mask(&self, text: &str) -> String {
        self.host.secrets().mask(text)
    }
}

fn last_lines(log: &str) -> String {
    let lines: Vec<&str> = log.lines().collect();
    lines[lines.len().saturating_sub(8)..].join("\n")
}
