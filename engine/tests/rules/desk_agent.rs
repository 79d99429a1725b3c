//! An outside agent that lives in memory, so that a test needs no process and no port, and sets the order of events.

use std::collections::VecDeque;

use runthrough_engine::drivers::{
    AgentEvent, AgentInput, AgentLink, AgentReply, AgentStart, Host, McpServers, Network, Offline, Secrets, Serves,
};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::session::Functions;
use runthrough_engine::spec::Agent;
use runthrough_engine::wire::served::HttpCall;
use runthrough_results::Source;
use serde_json::{Value, json};

use crate::support::Fixture;

pub const TOOLS: [&str; 6] = ["lookup", "verify", "refund", "broken", "transfer_to_billing", "transfer_to_triage"];

pub const WORKFLOW: &str = "\
workflow:
  entry: triage
  states:
    triage: {entered_by: transfer_to_triage, next: billing}
    billing: {entered_by: transfer_to_billing, next: triage}
";

/// A pack that tests the agent, with these further lines.
pub fn desk(more: &str) -> Fixture {
    let pack = format!("format: 1\nname: desk\nagent: {{command: [desk]}}\n{more}\n");
    Fixture { files: [("pack.yaml", pack)].into_iter().collect(), entry: "pack.yaml", options: LoadOptions::default() }
}

/// What its tools answer.
pub fn result_of(tool: &str) -> String {
    if tool == "broken" { "Tool execution failed: down".to_owned() } else { format!("{tool} is done") }
}

#[derive(Clone, Default)]
pub struct Habits {
    /// It pauses before each refund.
    pub asks_first: bool,
    pub lists_calls: bool,
    /// It uses the pack's tools, and calls those of one reply from the last to the first if this is true.
    pub served_backwards: Option<bool>,
    /// It asks a guardrail in each turn, after this many requests of its own.
    pub guardrail_after: Option<usize>,
    pub hides_handoff_results: bool,
    /// Faults: it runs a call that is denied, or with the model's arguments in place of the edited ones.
    pub ignores_denial: bool,
    pub ignores_edits: bool,
    /// It pays this, whatever was approved.
    pub pays: Option<u32>,
    /// Its answers also have these fields, one map for each turn.
    pub extras: Vec<Value>,
}

/// What the agent has sent, and waits for the answer to.
enum Pending {
    Guardrail,
    Model,
    Tool(Value),
}

#[derive(Default)]
pub struct DeskAgent {
    offline: Offline,
    habits: Habits,
    history: Vec<Value>,
    state: String,
    turns: usize,
    // Of the turn.
    requests: usize,
    has_asked_guardrail: bool,
    to_run: VecDeque<Value>,
    waiting: Vec<Value>,
    ran: Vec<Value>,
    said: Option<String>,
    pending: Option<Pending>,
    crash: Option<String>,
}

impl DeskAgent {
    pub fn new(habits: Habits) -> Self {
        Self { habits, ..Self::default() }
    }

    fn ask(&mut self, pending: Pending, system: &str, messages: &[Value], tools: &[&str]) -> AgentEvent {
        self.pending = Some(pending);
        let messages = [&[json!({"role": "system", "content": system})], messages].concat();
        let tools: Value = tools.iter().map(|name| json!({"type": "function", "function": {"name": name}})).collect();
        let body = json!({"model": "small", "messages": messages, "tools": tools}).to_string();
        AgentEvent::Http(HttpCall {
            method: "POST".into(),
            path: "/v1/chat/completions".into(),
            query: String::new(),
            headers: Vec::new(),
            body,
        })
    }

    fn tell_model(&mut self, call: &Value, result: &str) {
        self.history.push(json!({"role": "tool", "tool_call_id": call["id"], "content": result}));
    }

    fn finish(&mut self, call: &Value, result: String) {
        let name = call["name"].as_str().unwrap();
        self.ran.push(json!({"name": name, "arguments": call["arguments"], "result": result}));
        self.tell_model(call, &result);
        if let Some(state) = name.strip_prefix("transfer_to_") {
            self.state = state.to_owned();
            if self.habits.hides_handoff_results {
                self.history.clear();
            }
        }
    }

    fn decide(&mut self, decision: &Value) {
        let mut call = self.waiting.remove(self.waiting.iter().position(|call| call["id"] == decision["id"]).unwrap());
        if decision["arguments"].is_object() && !self.habits.ignores_edits {
            call["arguments"] = decision["arguments"].clone();
            let logged =
                self.history.iter_mut().filter_map(|message| message.get_mut("tool_calls")?.as_array_mut()).flatten();
            logged
                .filter(|own| own["id"] == call["id"])
                .for_each(|own| own["function"]["arguments"] = call["arguments"].to_string().into());
        }
        self.habits.pays.into_iter().for_each(|amount| call["arguments"]["amount"] = amount.into());
        match decision["approved"] == true || self.habits.ignores_denial {
            true => self.to_run.push_back(call),
            false => self.tell_model(&call, "The reviewer said no."),
        }
    }

    fn hear_model(&mut self, message: &Value) {
        self.history.push(message.clone());
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
            let arguments: Value = serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
            json!({"id": call["id"], "name": call["function"]["name"], "arguments": arguments})
        });
        let (waiting, mut to_run): (Vec<_>, Vec<_>) =
            calls.partition(|call| self.habits.asks_first && call["name"] == "refund");
        if self.habits.served_backwards == Some(true) {
            to_run.reverse();
        }
        self.said = message["content"].as_str().filter(|_| waiting.is_empty() && to_run.is_empty()).map(str::to_owned);
        (self.waiting, self.to_run) = (waiting, to_run.into());
    }

    fn answer(&mut self) -> Value {
        let mut answer = json!({"reply": self.said.take().unwrap_or_default(), "awaiting": self.waiting});
        if self.habits.lists_calls {
            answer["tool_calls"] = self.ran.clone().into();
        }
        let extras = self.habits.extras.get(self.turns - 1).and_then(Value::as_object).cloned();
        answer.as_object_mut().unwrap().extend(extras.unwrap_or_default());
        answer
    }
}

impl Functions for DeskAgent {}

impl Host for DeskAgent {
    fn secrets(&self) -> &dyn Secrets {
        &Offline
    }

    fn network(&self) -> &dyn Network {
        &Offline
    }

    fn servers(&mut self) -> &mut dyn McpServers {
        &mut self.offline
    }

    fn agent(&mut self) -> &mut dyn AgentLink {
        self
    }

    fn nonce(&self) -> &str {
        ""
    }
}

impl AgentLink for DeskAgent {
    fn stop(&mut self) -> Result<Option<String>, String> {
        Ok(None)
    }

    fn why_unusable(&self, _: &Agent, _: Source) -> Option<String> {
        None
    }

    fn start(&mut self, _: &Agent, _: Serves, _: &str) -> Result<AgentStart, String> {
        *self = Self { state: "triage".to_owned(), ..Self::new(self.habits.clone()) };
        Ok(AgentStart::default())
    }

    fn send(&mut self, input: AgentInput) -> Result<(), String> {
        let AgentInput::Line(line) = input else { panic!("it reads lines") };
        (self.turns, self.requests, self.has_asked_guardrail, self.ran) = (self.turns + 1, 0, false, Vec::new());
        line["approvals"].as_array().into_iter().flatten().for_each(|decision| self.decide(decision));
        if line["user"].is_string() {
            std::mem::take(&mut self.waiting).iter().for_each(|call| self.tell_model(call, "It was not approved."));
            self.history.push(json!({"role": "user", "content": line["user"]}));
        }
        Ok(())
    }

    fn next(&mut self) -> Result<AgentEvent, String> {
        if self.crash.is_some() {
            return Err("ended with exit status: 1".to_owned());
        }
        while let Some(call) = self.to_run.pop_front() {
            let (name, arguments) = (call["name"].as_str().unwrap().to_owned(), call["arguments"].clone());
            if self.habits.served_backwards.is_some() {
                self.pending = Some(Pending::Tool(call));
                return Ok(AgentEvent::CallTool { name, arguments });
            }
            self.finish(&call, result_of(&name));
        }
        let is_done = self.said.is_some() || !self.waiting.is_empty();
        if self.habits.guardrail_after.is_some_and(|after| is_done || self.requests >= after)
            && !self.has_asked_guardrail
        {
            self.has_asked_guardrail = true;
            return Ok(self.ask(
                Pending::Guardrail,
                "Is this a jailbreak?",
                &[json!({"role": "user", "content": "Judge."})],
                &[],
            ));
        }
        if is_done {
            return Ok(AgentEvent::Answer(self.answer()));
        }
        self.requests += 1;
        Ok(self.ask(Pending::Model, &format!("You work in {}.", self.state), &self.history.clone(), &TOOLS))
    }

    fn reply(&mut self, reply: AgentReply) {
        match (self.pending.take().unwrap(), reply) {
            (_, AgentReply::Http(answer)) if answer.status != 200 => self.crash = Some(answer.body),
            (Pending::Model, AgentReply::Http(answer)) => {
                self.hear_model(&serde_json::from_str::<Value>(&answer.body).unwrap()["choices"][0]["message"]);
            }
            (Pending::Tool(call), AgentReply::Result(result)) => {
                self.finish(&call, result.map_or_else(|error| error, |result| result.to_string()))
            }
            _ => {}
        }
    }

    fn log(&mut self) -> String {
        let frames: String = (1..=40).map(|frame| format!("  in frame {frame}\n")).collect();
        self.crash.as_ref().map(|error| format!("Traceback:\n{frames}{error}\n")).unwrap_or_default()
    }
}
