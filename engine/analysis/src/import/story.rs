//! A log as it reads once it is reconciled.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{Approval, ToolErrorKind};
use runthrough_session::reconcile::{Earlier, Rules, What, reconcile};
use runthrough_wire::log::{Log, observations};
use runthrough_wire::observation::Vantage;
use runthrough_wire::tool_error::FailureRule;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Story {
    pub beats: Vec<Beat>,
    pub calls: Vec<LoggedCall>,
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
    /// As the model gave them.
    pub arguments: Value,
    /// Those with which it ran after a pause, if they are others.
    pub edited: Option<Value>,
    /// The log shows it wait for a person, or a person decide on it.
    pub was_gated: bool,
    /// The error is what the tool answered when it failed.
    pub result: Option<Result<Arc<Value>, Arc<Value>>>,
}

impl Story {
    /// The error says why no run of the log could pass.
    pub fn of(log: Log, failures: &FailureRule) -> Result<Self, String> {
        let (mut story, mut earlier, tools) = (Self::default(), Earlier::default(), BTreeMap::new());
        for entries in log.into_turns() {
            let seen: Vec<_> = Vantage::Log.saw(entries.iter().flat_map(observations)).collect();
            let settled = reconcile(Rules { workflow: None, tools: &tools, failures }, &earlier, &seen);
            if let Some(conflict) = settled.conflict {
                return Err(conflict.message);
            }
            settled.facts.into_iter().for_each(|fact| story.add(fact.what));
            earlier = Earlier { calls: story.calls.len() as u32, open: settled.open, ..earlier };
        }
        Ok(story)
    }

    fn add(&mut self, fact: What) {
        let as_map = |arguments: Arc<Value>| arguments.is_object().then(|| Arc::unwrap_or_clone(arguments));
        match fact {
            What::User { text, .. } => self.beats.push(Beat::User(text)),
            What::Said { text, agent, .. } => self.beats.push(Beat::Reply { text, agent, calls: Vec::new() }),
            What::Call { name, arguments, .. } => {
                if let Some(Beat::Reply { calls, .. }) = self.beats.last_mut() {
                    calls.push(self.calls.len());
                }
                let arguments = as_map(arguments).unwrap_or(json!({}));
                self.calls.push(LoggedCall { name, arguments, edited: None, was_gated: false, result: None });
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
