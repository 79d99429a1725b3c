//! Plants the faults of the agent and of business logic in a run.

use std::collections::VecDeque;

use runthrough_results::ToolCall;
use serde_json::Value;

use super::alter;
use super::fault::{CallFault, CallSite, Fault};
use crate::Suite;
use crate::model::TRANSITION;
use crate::run::{Meddler, ModelReply, Moment};
use crate::source::Span;

/// One reply of the agent's model, before any guardrail.
pub struct Heard {
    pub turn: u32,
    pub state: Option<String>,
    pub reply: ModelReply,
    pub origin: Option<Span>,
}

pub struct Saboteur<'a> {
    suite: &'a Suite,
    /// With none, it only listens.
    fault: Option<&'a Fault>,
    pub heard: Vec<Heard>,
    /// Stands in for a mock or a recording, whose own order would be upset by a call more or less.
    pub script: Option<VecDeque<&'a Heard>>,
    /// A transition to make again, and the turn in which to make it.
    encore: Option<(u32, ModelReply)>,
    is_encore: bool,
}

impl CallSite {
    pub fn of(state: Option<&str>, call: &ToolCall) -> Self {
        let event = (call.name == TRANSITION).then(|| call.arguments["event"].as_str().unwrap_or_default().to_owned());
        Self { state: state.map(str::to_owned), tool: call.name.clone(), event }
    }
}

impl<'a> Saboteur<'a> {
    pub fn listening(suite: &'a Suite) -> Self {
        Self { suite, fault: None, heard: Vec::new(), script: None, encore: None, is_encore: false }
    }

    pub fn planting(suite: &'a Suite, fault: &'a Fault, script: Option<&'a [Heard]>) -> Self {
        Self { fault: Some(fault), script: script.map(|heard| heard.iter().collect()), ..Self::listening(suite) }
    }

    /// The calls that are made in place of `call`.
    fn replace(&mut self, mut call: ToolCall, fault: &CallFault, turn: u32) -> Vec<ToolCall> {
        let again = || ToolCall { id: format!("{}_again", call.id), ..call.clone() };
        match fault {
            CallFault::Skipped => return Vec::new(),
            // A step makes one transition at most, so the second needs a step of its own.
            CallFault::Repeated if call.name == TRANSITION => {
                self.encore = Some((turn, ModelReply { calls: vec![again()], ..ModelReply::default() }));
            }
            CallFault::Repeated => return vec![call.clone(), again()],
            CallFault::OtherEvent(event) => call.arguments["event"] = event.as_str().into(),
            CallFault::ArgumentChanged(key) => {
                let schema = self.suite.tools.get(&call.name).and_then(|tool| tool.parameters.as_ref());
                call.arguments = alter::argument(&call.arguments, key, schema).unwrap_or(call.arguments);
            }
        }
        vec![call]
    }
}

impl Meddler for Saboteur<'_> {
    fn stand_in(&mut self, moment: Moment<'_>) -> Option<Result<ModelReply, String>> {
        if matches!(self.fault, Some(Fault::Idle)) {
            return Some(Ok(ModelReply::default()));
        }
        let encore = self.encore.take().filter(|(turn, _)| *turn == moment.turn);
        self.is_encore = encore.is_some();
        if let Some((_, reply)) = encore {
            return Some(Ok(reply));
        }
        let next = self.script.as_mut()?.pop_front_if(|heard| heard.turn == moment.turn);
        Some(next.map(|heard| heard.reply.clone()).ok_or_else(|| "the script has no further reply".to_owned()))
    }

    fn alter_reply(&mut self, moment: Moment<'_>, mut reply: ModelReply, origin: Option<&Span>) -> Option<ModelReply> {
        match self.fault {
            None => {
                let (turn, state) = (moment.turn, moment.state.map(str::to_owned));
                self.heard.push(Heard { turn, state, reply: reply.clone(), origin: origin.cloned() });
            }
            Some(Fault::Call(site, fault)) if !self.is_encore && !reply.calls.is_empty() => {
                for call in std::mem::take(&mut reply.calls) {
                    match CallSite::of(moment.state, &call) == *site {
                        true => reply.calls.extend(self.replace(call, fault, moment.turn)),
                        false => reply.calls.push(call),
                    }
                }
                // With no call left the reply would end the turn, which is more than the one fault.
                return (!reply.calls.is_empty()).then_some(reply);
            }
            Some(_) => {}
        }
        Some(reply)
    }

    fn alter_store(&mut self, writer: &str, before: &Value, after: &mut Value) {
        if let Some(Fault::Store { by, path, fault }) = self.fault
            && by == writer
        {
            alter::store(*fault, path, before, after);
        }
    }
}
