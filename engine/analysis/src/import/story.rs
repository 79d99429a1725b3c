//! A log as it reads once it is reconciled.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::text::{digest, show};
use runthrough_results::{Approval, ToolErrorKind, json};
use runthrough_session::reconcile::{Earlier, Rules, What, reconcile};
use runthrough_wire::log::{Aside, Log, LoggedTool, observations};
use runthrough_wire::observation::Vantage;
use runthrough_wire::tool_error::FailureRule;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Story {
    pub beats: Vec<Beat>,
    pub calls: Vec<LoggedCall>,
    pub system: Option<String>,
    pub tools: Vec<LoggedTool>,
    pub asides: Vec<Aside>,
}

/// Calls are given by their indexes.
#[derive(Clone)]
pub enum Beat {
    User(String),
    Reply { text: String, agent: Option<String>, calls: Vec<usize> },
    Decision { call: usize, approves: bool },
}

pub struct LoggedCall {
    pub name: String,
    /// As the model gave them: a map, or text that is no JSON.
    pub arguments: Value,
    /// The log does not show them.
    pub lacks_arguments: bool,
    /// Those with which it ran after a pause, if they are others.
    pub edited: Option<Value>,
    /// The log shows it wait for a person, or a person decide on it.
    pub was_gated: bool,
    /// The error is what the tool answered when it failed.
    pub result: Option<Result<Arc<Value>, Arc<Value>>>,
}

impl Story {
    /// The error says why no run of the log could pass.
    pub fn of(mut log: Log, failures: &FailureRule) -> Result<Self, String> {
        let (system, tools, asides) =
            (log.system.take(), std::mem::take(&mut log.tools), std::mem::take(&mut log.asides));
        let mut story = Self { system, tools, asides, ..Self::default() };
        let (mut earlier, tools) = (Earlier::default(), BTreeMap::new());
        for entries in log.into_turns() {
            let seen: Vec<_> = Vantage::Log.saw(entries.iter().flat_map(observations)).collect();
            let settled = reconcile(Rules { workflow: None, tools: &tools, failures }, &earlier, &seen);
            if let Some(conflict) = settled.conflict {
                return Err(conflict.message);
            }
            settled.facts.into_iter().for_each(|fact| story.add(fact.what));
            earlier = Earlier { calls: story.calls.len() as u32, open: settled.open, ..earlier };
        }
        // A pack runs no call with such arguments.
        match story.calls.iter().find(|call| call.arguments.is_string() && !matches!(call.result, Some(Err(_)))) {
            Some(call) => Err(format!("the arguments of `{}` are not JSON: {}", call.name, show(&call.arguments))),
            None => Ok(story),
        }
    }

    /// It is the same for the same conversation, wherever that stands in whichever file.
    pub fn digest(&self) -> String {
        let beats = self.beats.iter().map(|beat| match beat {
            Beat::User(text) => json!(text),
            Beat::Reply { text, calls, .. } => json!([text, calls]),
            Beat::Decision { call, approves } => json!([call, approves]),
        });
        let calls = self.calls.iter().map(|call| json!([call.name, call.arguments, call.edited, call.result]));
        digest(&json::compact(&beats.chain(calls).collect()))
    }

    /// What its scenario has in place of what the log lacks, following the scenario's path.
    pub fn notes(&self) -> Option<String> {
        let call = self.calls.iter().find(|call| call.lacks_arguments)?;
        Some(format!("calls `{}` with no arguments, as the log does not show them", call.name))
    }

    fn add(&mut self, fact: What) {
        let as_map = |arguments: Arc<Value>| arguments.is_object().then(|| Arc::unwrap_or_clone(arguments));
        match fact {
            What::User { text, .. } => self.beats.push(Beat::User(text)),
            What::Said { text, agent, .. } => self.beats.push(Beat::Reply { text, agent, calls: Vec::new() }),
            What::Call { name, arguments, .. } => {
                // Only a tool's own span may show it.
                if !matches!(self.beats.last(), Some(Beat::Reply { .. })) {
                    self.beats.push(Beat::Reply { text: String::new(), agent: None, calls: Vec::new() });
                }
                if let Some(Beat::Reply { calls, .. }) = self.beats.last_mut() {
                    calls.push(self.calls.len());
                }
                let lacks_arguments = arguments.is_null();
                let arguments = if lacks_arguments { json!({}) } else { Arc::unwrap_or_clone(arguments) };
                let (edited, result) = (None, None);
                self.calls.push(LoggedCall { name, arguments, lacks_arguments, edited, was_gated: false, result });
            }
            What::Approval { number, status, arguments } => {
                let call = number as usize - 1;
                (self.calls[call].was_gated, self.calls[call].edited) = (true, arguments.and_then(as_map));
                self.beats.extend(
                    (status != Approval::Awaiting)
                        .then_some(Beat::Decision { call, approves: status == Approval::Approved }),
                );
            }
            What::Ended { number, result, error, arguments } if error != Some(ToolErrorKind::NotRun) => {
                let call = &mut self.calls[number as usize - 1];
                call.result = Some(if error.is_some() { Err(result) } else { Ok(result) });
                call.edited = arguments.and_then(as_map).or(call.edited.take());
            }
            _ => {}
        }
    }

    /// The agent of the first reply.
    pub fn first_agent(&self) -> Option<&str> {
        self.beats
            .iter()
            .find_map(|beat| if let Beat::Reply { agent, .. } = beat { Some(agent.as_deref()) } else { None })?
    }
}
