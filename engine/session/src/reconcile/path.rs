//! Follows the states that a turn went through: those that a source names, and those to which a call hands over.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use runthrough_results::{EdgeKind, Known};
use runthrough_spec::{State, TRANSITION, Workflow};
use runthrough_wire::log::{handoff_target, plain_name};
use runthrough_wire::observation::{Aspect, Seen, Vantage};
use serde_json::Value;

use super::{Fact, Turn, What};

pub struct Path<'t> {
    workflow: Option<&'t Workflow>,
    /// `None` once the agent is in no state of the workflow.
    current: Option<&'t State>,
    visits: BTreeMap<String, u32>,
    /// What is left of the path in the agent's answer, which does not say when each state was entered.
    listed: VecDeque<&'t str>,
    /// The agent's answer, or its hooks, tell every move.
    is_listed: bool,
    is_hooked: bool,
    /// An agent may name the state that the conversation begins in, or that a turn or a hidden node returns to.
    is_opening: bool,
    is_resuming: bool,
    /// Some move is not known to lie before or after the turn's calls and requests.
    pub has_unplaced_move: bool,
    pub has_moved_by_call: bool,
}

impl<'t> Path<'t> {
    pub fn new(turn: &Turn<'t>) -> Self {
        let workflow = turn.rules.workflow;
        let listed = turn.observations.iter().filter_map(|told| match &told.seen {
            Seen::Entered(state) if told.vantage == Vantage::Answer => Some(state.as_str()),
            _ => None,
        });
        Self {
            workflow,
            current: workflow.zip(turn.earlier.state.as_ref()).and_then(|(workflow, state)| workflow.state(state)),
            visits: turn.earlier.visits.clone(),
            listed: listed.collect(),
            is_listed: turn.is_shown_by(&[Vantage::Answer], Aspect::Path),
            is_hooked: turn.is_shown_by(&[Vantage::Hooks], Aspect::Path),
            is_opening: turn.earlier.turns == 0,
            is_resuming: true,
            has_unplaced_move: false,
            has_moved_by_call: false,
        }
    }

    pub fn state(&self) -> Option<String> {
        self.current.map(|state| state.name.clone())
    }

    pub fn is_ignored(&self, state: &str) -> bool {
        self.workflow.is_some_and(|workflow| workflow.ignored.iter().any(|ignored| ignored == state))
    }

    /// Whether a call of this tool is, or looks like, a handoff.
    pub fn is_handoff(&self, tool: &str, arguments: &Value) -> bool {
        let Some(workflow) = self.workflow else { return false };
        let mut ways = workflow.states().iter().flat_map(|state| &state.entered_by);
        handoff_target(tool, arguments).is_some() || workflow.has_handoffs() && ways.any(|way| way.tool == tool)
    }

    /// A state that a source names exactly.
    pub fn enter(&mut self, name: &str, known: Known) -> Option<Fact> {
        if self.is_ignored(name) {
            self.is_resuming = true;
            return None;
        }
        let from = self.current?;
        let stays = name == from.name && (self.is_opening || self.is_resuming && !has_loop(from));
        (self.is_opening, self.is_resuming) = (false, false);
        (!stays).then(|| self.move_to(name, known))
    }

    /// The rest of the path in the agent's answer.
    pub fn enter_listed(&mut self) -> Vec<Fact> {
        let rest = std::mem::take(&mut self.listed);
        let moves: Vec<_> = rest.into_iter().filter_map(|name| self.enter(name, Known::Reported)).collect();
        self.has_unplaced_move |= !moves.is_empty();
        moves
    }

    /// Where the workflow names the tools that hand over, an agent that is no state is not on the path.
    pub fn hear(&mut self, agent: &str) -> Option<Fact> {
        let (workflow, from) = (self.workflow?, self.current?);
        match workflow.state_of_agent(agent) {
            Some(state) => (state.name != from.name).then(|| self.move_to(&state.name, Known::Reported)),
            None => (!workflow.has_handoffs() && !self.is_ignored(agent)).then(|| self.move_to(agent, Known::Reported)),
        }
    }

    /// After a call that succeeded.
    pub fn follow(&mut self, tool: &str, arguments: &Arc<Value>, known: Known) -> Vec<Fact> {
        let (Some(workflow), Some(from), false) = (self.workflow, self.current, self.is_hooked) else {
            return Vec::new();
        };
        if let Some(event) = arguments["event"].as_str().filter(|_| tool == TRANSITION) {
            let visits = |state: &State| self.visits.get(&state.name).copied().unwrap_or(0);
            let to = workflow.fire(from, EdgeKind::Event, event, &visits).map(|passage| passage.to);
            let mut facts = to.map(|to| self.catch_up_to(to)).unwrap_or_default();
            facts.push(self.fact(known, What::Fired { event: event.to_owned() }));
            to.into_iter().for_each(|to| self.arrive(&to.name));
            self.has_moved_by_call = true;
            return facts;
        }
        let agent = handoff_target(tool, arguments);
        let is_plumbing = |agent: &str| workflow.ignored.iter().any(|ignored| plain_name(ignored) == plain_name(agent));
        let by_name = || workflow.state_of_agent(agent?).filter(|state| state.entered_by.is_empty());
        let to = match workflow.entered_by(tool, arguments) {
            Some(state) => Some(state),
            None if self.is_listed || !self.is_handoff(tool, arguments) || agent.is_some_and(is_plumbing) => {
                return Vec::new();
            }
            None => by_name(),
        };
        self.has_moved_by_call = true;
        let Some(to) = to else {
            let stray = What::StrayHandoff {
                tool: tool.to_owned(),
                arguments: arguments.clone(),
                agent: agent.map(str::to_owned),
            };
            return vec![self.fact(Known::Inferred, stray)];
        };
        let mut facts = self.catch_up_to(to);
        if self.current.is_some_and(|from| from.name != to.name || has_loop(from)) {
            facts.push(self.move_to(&to.name, Known::Inferred));
        }
        facts
    }

    /// If the agent's answer lists the state to which a call hands over, what it lists before that comes first.
    fn catch_up_to(&mut self, state: &State) -> Vec<Fact> {
        let Some(position) = self.listed.iter().position(|listed| *listed == state.name) else { return Vec::new() };
        let later = self.listed.split_off(position + 1);
        self.listed.pop_back();
        let moves = self.enter_listed();
        self.listed = later;
        moves
    }

    fn move_to(&mut self, name: &str, known: Known) -> Fact {
        let fact = self.fact(known, What::Moved { to: name.to_owned() });
        self.arrive(name);
        fact
    }

    fn arrive(&mut self, name: &str) {
        self.current = self.workflow.and_then(|workflow| workflow.state(name));
        *self.visits.entry(name.to_owned()).or_default() += 1;
        self.is_opening = false;
    }

    pub fn fact(&self, known: Known, what: What) -> Fact {
        Fact { known, state: self.state(), what }
    }
}

fn has_loop(state: &State) -> bool {
    state.exits().any(|edge| edge.to == state.name)
}
