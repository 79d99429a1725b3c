//! A conversation that already happened, as observations.

use runthrough_results::{Approval, Code, Role};
use runthrough_session::{Flow, Session};
use runthrough_spec::{Scenario, Speaker, TRANSITION, Workflow};
use runthrough_wire::log::{Entry, handoff_target, observations};
use runthrough_wire::observation::{Aspect, Seen, Telling, Vantage};

/// What only the whole log can tell of any one turn.
#[derive(Default)]
pub struct Transcript {
    shows: Vec<Aspect>,
    /// The names of its agents are those of the workflow's states.
    names_states: bool,
}

impl Transcript {
    pub fn new(scenario: &Scenario, workflow: Option<&Workflow>) -> Self {
        let entries = || {
            scenario.turns.iter().flat_map(|turn| match &turn.speaker {
                Speaker::Transcript(entries) => &entries[..],
                _ => &[],
            })
        };
        let calls = || entries().flat_map(|entry| &entry.message.calls);
        let fires_events = workflow.is_some() && calls().any(|call| call.name == TRANSITION);
        let mut agents = entries()
            .filter_map(|entry| entry.agent.as_deref())
            .chain(calls().filter_map(|call| handoff_target(&call.name, &call.arguments)));
        let names_states = !fires_events
            && workflow.is_some_and(|workflow| agents.any(|agent| workflow.state_of_agent(agent).is_some()));
        // Only PromptArena's results hold usage, and only they would show a guardrail that fired.
        let has_usage = entries().any(|entry| entry.usage != Default::default());
        let aspects = [
            (Aspect::Calls, true),
            (Aspect::Path, fires_events || names_states),
            // Some formats show a denial, and never an approval.
            (
                Aspect::Approvals,
                entries().any(|entry| matches!(entry.approval, Some(Approval::Awaiting | Approval::Approved))),
            ),
            (Aspect::Tokens, has_usage),
            (Aspect::Time, entries().any(|entry| entry.usage.latency_ms > 0)),
            (Aspect::Guardrails, has_usage || entries().any(|entry| !entry.guardrails.is_empty())),
        ];
        Self {
            shows: aspects.into_iter().filter_map(|(aspect, is_shown)| is_shown.then_some(aspect)).collect(),
            names_states,
        }
    }

    pub fn take_turn(&self, session: &mut Session<'_>, entries: &[Entry]) -> Flow {
        let now = session.now();
        let is_last = now.conversation.turns_played() as usize == now.setting.scenario.turns.len();
        let told =
            entries.iter().flat_map(observations).filter(|seen| self.names_states || !matches!(seen, Seen::Speaker(_)));
        let seen = self.shows.iter().copied().map(Seen::Shows).chain(told).chain(is_last.then_some(Seen::End));
        let here = now.here();
        let (_, applied) = session.settle(&Vec::from_iter(Vantage::Log.saw(seen)), here);
        for doubt in entries.iter().filter_map(|entry| entry.doubt.clone()) {
            session.warn(Code::UnreadPart, doubt, here);
        }
        let is_a_message = |entry: &&Entry| {
            entry.message.role != Role::Tool || entry.approval.is_none() && entry.telling != Telling::ToolSpan
        };
        session.keep_messages(entries.iter().filter(is_a_message).map(|entry| entry.message.clone()));
        applied
    }
}
