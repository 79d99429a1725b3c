//! States, the edges between them, and what the model is told in each.

use std::sync::Arc;

use runthrough_results::{self as results, EdgeKind, Graph, GraphState};

use super::{Callable, Provider};
use crate::assert::Assertion;
use crate::source::Span;
use crate::template::Template;

#[derive(Clone, Debug)]
pub struct Workflow {
    pub entry: String,
    /// In the order of the file.
    pub states: Vec<State>,
    pub budget: Budget,
    /// An outside agent's states that are plumbing, and are left out of its path.
    pub ignored: Vec<String>,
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
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    pub span: Span,
    pub prompt: Option<Arc<Prompt>>,
    /// A logic state's script.
    pub run: Option<Callable>,
    pub before_turn: Option<Callable>,
    /// Stands in for the run's provider on live and replayed runs.
    pub provider: Option<Arc<Provider>>,
    /// Its `on_max_visits` redirect is among them.
    pub edges: Vec<Edge>,
    pub terminal: bool,
    /// It has a `tools` list, even an empty one, to which an outside agent is held.
    pub lists_tools: bool,
    pub max_visits: Option<Limit>,
    pub artifacts: Vec<Artifact>,
    /// Entering it ends the turn with no further reply.
    pub ends_turn: bool,
    /// `none`, or a glob over the folders of the skills that may be activated.
    pub skills: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub kind: EdgeKind,
    pub event: Option<String>,
    pub to: String,
    pub span: Span,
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
    pub fn new(assertion: Assertion, direction: Option<crate::yaml::Node<'_>>) -> Option<Self> {
        let directions = [("input", (true, false)), ("output", (false, true)), ("both", (true, true))];
        let (on_input, on_output) =
            direction.map_or(Some((false, true)), |node| node.choice("direction", &directions))?;
        Some(Self { assertion, on_input, on_output })
    }
}

impl State {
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

    /// Where a run goes instead once this state has had its `max_visits`.
    pub fn redirect(&self) -> Option<&str> {
        self.edges_of(EdgeKind::Redirect).next().map(|edge| edge.to.as_str())
    }
}

impl Workflow {
    pub fn state(&self, name: &str) -> Option<&State> {
        self.states.iter().find(|state| state.name == name)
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
