//! Plays a conversation that already happened into the trace.

use runthrough_lang::text::names;
use runthrough_results::ToolCall;
use runthrough_results::{Code, Role, ToolErrorKind};
use runthrough_session::follow_handoffs;
use runthrough_session::{Flow, Observer, Session, Stop, Witness};
use runthrough_spec::{Scenario, Workflow};
use runthrough_spec::{Speaker, TRANSITION};
use runthrough_wire::log::Entry;
use runthrough_wire::log::handoff_target;
use runthrough_wire::parse_result;
use serde_json::json;
use std::collections::BTreeSet;

use crate::open_calls::OpenCalls;

#[derive(Default)]
pub struct Transcript {
    open_calls: OpenCalls,
    /// The log names agents that are states of the workflow.
    names_states: bool,
}

impl Transcript {
    pub fn take_turn(&mut self, session: &mut Session<'_>, entries: &[Entry]) -> Flow {
        let mut observer = session.observe(Witness::Log);
        if observer.now().conversation.turns_played() == 1 {
            self.names_states = names_states(&mut observer);
            note_what_it_holds(&mut observer);
            observer.reported().path |= self.names_states;
        }
        let mut played = Ok(());
        for entry in entries {
            played = played.and(self.take_entry(&mut observer, entry));
        }
        let now = observer.now();
        if now.conversation.turns_played() as usize == now.setting.scenario.turns.len() {
            self.end(&mut observer, entries);
        }
        played = played.and(follow_handoffs(&mut observer, false)).and_then(|()| observer.check_call_limits());
        let has_handoffs = observer.now().setting.suite.workflow.as_ref().is_some_and(Workflow::has_handoffs);
        if self.names_states || has_handoffs { played.and_then(|()| observer.expect_calls_allowed()) } else { played }
    }

    /// A log that ends on a call shows that it had not run.
    fn end(&mut self, observer: &mut Observer<'_, '_>, entries: &[Entry]) {
        let last_reply = entries.iter().rfind(|entry| entry.message.role != Role::Tool);
        for call in last_reply.iter().flat_map(|entry| &entry.message.calls) {
            if let Some(number) = self.open_calls.close_latest(&call.id) {
                observer.result(
                    number,
                    "the log ends before this call has a result".into(),
                    Some(ToolErrorKind::NotRun),
                );
            }
        }
    }

    fn take_entry(&mut self, observer: &mut Observer<'_, '_>, entry: &Entry) -> Flow {
        let followed = match entry.message.role {
            Role::Assistant => follow_handoffs(observer, true).and(self.follow_agent(observer, entry.agent.as_deref())),
            _ => Ok(()),
        };
        followed.and(self.take_message(observer, entry))
    }

    /// Where the workflow names the tools that hand over, an agent that is no state is not on the path.
    fn follow_agent(&self, observer: &mut Observer<'_, '_>, agent: Option<&str>) -> Flow {
        let now = observer.now();
        let (Some(workflow), Some(agent), true) = (&now.setting.suite.workflow, agent, self.names_states) else {
            return Ok(());
        };
        let name = match workflow.state_of_agent(agent) {
            Some(state) if now.state().is_some_and(|current| current.name == state.name) => return Ok(()),
            Some(state) => &state.name,
            None if workflow.has_handoffs() => return Ok(()),
            None => agent,
        };
        observer.follow_path(&[name.to_owned()], now.here())
    }

    fn take_message(&mut self, observer: &mut Observer<'_, '_>, entry: &Entry) -> Flow {
        let message = &entry.message;
        observer.logged(entry);
        for call in &message.calls {
            let number = match call.arguments.is_null() {
                true => observer.call(&ToolCall { arguments: json!({}).into(), ..call.clone() }),
                false => observer.call(call),
            };
            if call.arguments.is_null() {
                observer.lacks_arguments(number);
            }
            self.open_calls.open(&call.id, number);
        }
        if let Some(flaw) = &entry.flaw {
            let message = format!("the transcript has a reply that {flaw}");
            return Err(Stop::broken(Code::ModelFailed, message, observer.now().here()));
        }
        if message.role != Role::Tool {
            return Ok(());
        }
        let Some(number) = self.open_calls.close(message.call_id.as_deref().unwrap_or_default()) else {
            let message = "the transcript has a tool's result that answers no call";
            return Err(Stop::broken(Code::WrongValue, message, observer.now().here()));
        };
        observer.answered(number, parse_result(&message.text), entry.has_error_flag.then_some(message.is_error));

        let call = observer.now().conversation.trace().calls()[number as usize - 1].clone();
        let is_transition = call.name == TRANSITION && observer.now().setting.suite.workflow.is_some();
        match call.arguments["event"].as_str() {
            _ if call.got_error() => Ok(()),
            Some(event) if is_transition => observer.fired(event),
            _ if observer.now().setting.suite.workflow.as_ref().is_some_and(Workflow::has_handoffs) => Ok(()),
            _ => self.follow_agent(observer, handoff_target(&call.name, &call.arguments)),
        }
    }
}

fn entries(scenario: &Scenario) -> impl Iterator<Item = &Entry> {
    scenario.turns.iter().flat_map(|turn| match &turn.speaker {
        Speaker::Transcript(entries) => &entries[..],
        _ => &[],
    })
}

fn names_states(observer: &mut Observer<'_, '_>) -> bool {
    let setting = observer.now().setting;
    let Some(workflow) = &setting.suite.workflow else { return false };
    let calls = || entries(setting.scenario).flat_map(|entry| &entry.message.calls);
    let mut agents: BTreeSet<&str> = entries(setting.scenario).filter_map(|entry| entry.agent.as_deref()).collect();
    agents.extend(calls().filter_map(|call| handoff_target(&call.name, &call.arguments)));
    if agents.is_empty() || calls().any(|call| call.name == TRANSITION) {
        return false;
    }
    let names_a_state = agents.iter().any(|agent| workflow.state_of_agent(agent).is_some());
    if !names_a_state && !workflow.has_handoffs() && agents.len() > 1 {
        let message = format!(
            "the log has the agents {}, but none is a state, so nothing holds it to the workflow",
            names(agents)
        );
        observer.warn(Code::NotReported, message, &setting.scenario.span);
    }
    names_a_state
}

fn note_what_it_holds(observer: &mut Observer<'_, '_>) {
    let setting = observer.now().setting;
    let entries = || entries(setting.scenario);
    let reported = observer.reported();
    reported.calls = true;
    // Agents and handoffs may show a path too.
    reported.path = setting.suite.workflow.is_some()
        && entries().flat_map(|entry| &entry.message.calls).any(|call| call.name == TRANSITION);
    // Only PromptArena's results hold usage, and only they would show a guardrail that fired.
    reported.usage = entries().any(|entry| entry.usage != Default::default());
    reported.time = entries().any(|entry| entry.usage.latency_ms > 0);
    reported.guardrails = reported.usage || entries().any(|entry| !entry.guardrails.is_empty());
}
