//! States, the edges between them, and what the model is told in each.

use runthrough_wire::log::plain_name;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::matcher::Matcher;
use runthrough_lang::source::Span;
use runthrough_lang::template::Template;
use runthrough_results::{
    EdgeKind, Graph, GraphState, {self as results},
};

use super::{Callable, Provider};
use crate::assert::Assertion;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub entry: String,
    pub budget: Budget,
    /// An outside agent's states that are plumbing, and are left out of its path.
    pub ignored: Vec<String>,
    states: Vec<State>,
    // These follow from the states, and spare a run a search through all of them.
    indexes: BTreeMap<String, usize>,
    events: BTreeSet<String>,
    artifacts: Vec<Artifact>,
    has_handoffs: bool,
}

/// A bound, and where it is written.
#[derive(Clone, Debug)]
pub struct Limit {
    pub most: u32,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Budget {
    pub max_total_visits: Option<Limit>,
    pub max_tool_calls: Option<Limit>,
    pub max_wall_time_sec: Option<Limit>,
    /// The call that uses up `max_tool_calls` can make no transition.
    pub needs_a_spare_call: bool,
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    pub span: Span,
    pub prompt: Option<Arc<Prompt>>,
    /// A logic state's script.
    pub run: Option<Callable>,
    pub before_turn: Option<Callable>,
    /// It answers each turn that begins here.
    pub composition: Option<Arc<crate::composition::Composition>>,
    /// Stands in for the run's provider on live and replayed runs.
    pub provider: Option<Arc<Provider>>,
    /// Its `on_max_visits` redirect is among them.
    pub edges: Vec<Edge>,
    /// The calls by which an outside agent enters it.
    pub entered_by: Vec<Handoff>,
    pub terminal: bool,
    /// It has a `tools` list, even an empty one, to which an outside agent is held.
    pub lists_tools: bool,
    pub max_visits: Option<Limit>,
    pub artifacts: Vec<Artifact>,
    /// Entering it ends the turn with no further reply.
    pub ends_turn: bool,
    /// `none`, or a glob over the folders of the skills that may be activated.
    pub skills: Option<String>,
    pub unlisted: Unlisted,
}

/// What a Python agent may do in a state beside its edges and tools, such as start its next turn at the entry.
#[derive(Clone, Debug, Default)]
pub struct Unlisted {
    pub moves: Vec<String>,
    pub calls: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub kind: EdgeKind,
    pub event: Option<String>,
    pub to: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Handoff {
    pub tool: String,
    pub arguments: Option<Matcher>,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    pub append: bool,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    pub template: Template,
    /// The suite's own tools that are offered with it.
    pub tools: Vec<String>,
    pub guardrails: Vec<Guardrail>,
}

/// A check that replaces a text which fails it.
#[derive(Clone, Debug)]
pub struct Guardrail {
    pub assertion: Assertion,
    pub on_input: bool,
    pub on_output: bool,
}

impl Guardrail {
    /// On the model's replies, unless `direction` says otherwise.
    pub fn new(assertion: Assertion, direction: Option<runthrough_lang::yaml::Node<'_>>) -> Option<Self> {
        let directions = [("input", (true, false)), ("output", (false, true)), ("both", (true, true))];
        let (on_input, on_output) =
            direction.map_or(Some((false, true)), |node| node.choice("direction", &directions))?;
        Some(Self { assertion, on_input, on_output })
    }
}

impl State {
    /// One with no edge, prompt or limit.
    pub fn named(name: String, span: Span) -> Self {
        let (prompt, run, before_turn, composition, provider, edges, entered_by) = Default::default();
        let (terminal, lists_tools, max_visits, artifacts, ends_turn, skills, unlisted) = Default::default();
        Self {
            name,
            span,
            prompt,
            run,
            before_turn,
            composition,
            provider,
            edges,
            entered_by,
            terminal,
            lists_tools,
            max_visits,
            artifacts,
            ends_turn,
            skills,
            unlisted,
        }
    }

    pub fn edges_of(&self, kind: EdgeKind) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.kind == kind)
    }

    pub fn events(&self, kind: EdgeKind) -> impl Iterator<Item = &str> {
        self.edges_of(kind).filter_map(|edge| edge.event.as_deref())
    }

    /// The edges by which a run can leave it.
    pub fn exits(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(|edge| !self.terminal && edge.kind != EdgeKind::Redirect)
    }

    /// The edge that a run takes instead once this state has had its `max_visits`.
    pub fn redirect(&self) -> Option<&Edge> {
        self.edges_of(EdgeKind::Redirect).next()
    }
}

impl Workflow {
    pub fn new(entry: String, states: Vec<State>, budget: Budget, ignored: Vec<String>) -> Self {
        let indexes = states.iter().enumerate().map(|(index, state)| (state.name.clone(), index)).collect();
        let events = states.iter().flat_map(|state| state.events(EdgeKind::Event)).map(str::to_owned).collect();
        let artifacts = states.iter().flat_map(|state| state.artifacts.clone()).collect();
        let has_handoffs = states.iter().any(|state| !state.entered_by.is_empty());
        Self { entry, budget, ignored, states, indexes, events, artifacts, has_handoffs }
    }

    /// A copy in which the state with this index is changed.
    pub fn with_state(&self, index: usize, change: impl FnOnce(&mut State)) -> Self {
        let mut states = self.states.clone();
        change(&mut states[index]);
        Self::new(self.entry.clone(), states, self.budget.clone(), self.ignored.clone())
    }

    /// In the order of the file.
    pub fn states(&self) -> &[State] {
        &self.states
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indexes.get(name).copied()
    }

    pub fn state(&self, name: &str) -> Option<&State> {
        self.index_of(name).map(|index| &self.states[index])
    }

    /// Those that the model can fire in some state.
    pub fn events(&self) -> &BTreeSet<String> {
        &self.events
    }

    pub fn has_handoffs(&self) -> bool {
        self.has_handoffs
    }

    /// The state to which this call hands the conversation.
    pub fn entered_by(&self, tool: &str, arguments: &Value) -> Option<&State> {
        let fits = |handoff: &Handoff| {
            handoff.tool == tool && handoff.arguments.as_ref().is_none_or(|matcher| matcher.check(arguments).is_ok())
        };
        if self.has_handoffs { self.states.iter().find(|state| state.entered_by.iter().any(fits)) } else { None }
    }

    /// The state that has an agent's name, whatever its case and punctuation.
    pub fn state_of_agent(&self, agent: &str) -> Option<&State> {
        self.state(agent).or_else(|| {
            let wanted = plain_name(agent);
            self.states.iter().find(|state| plain_name(&state.name) == wanted)
        })
    }

    /// Of all states, in the order of the file.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    pub fn graph(&self) -> Graph {
        let state = |state: &State| GraphState {
            name: state.name.clone(),
            terminal: state.terminal,
            logic: state.run.is_some(),
            max_visits: state.max_visits.as_ref().map(|limit| limit.most),
            tools: state.prompt.as_ref().map(|prompt| prompt.tools.clone()).unwrap_or_default(),
            at: state.span.location(),
        };
        let edges = self.states.iter().flat_map(|state| {
            state.edges.iter().map(|edge| results::Edge {
                from: state.name.clone(),
                to: edge.to.clone(),
                event: edge.event.clone(),
                kind: edge.kind,
                at: edge.span.location(),
            })
        });
        Graph { entry: self.entry.clone(), states: self.states.iter().map(state).collect(), edges: edges.collect() }
    }
}
