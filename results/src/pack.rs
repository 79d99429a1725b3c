//! What a viewer needs to know of a suite: its workflow, tools and coverage.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Allowance, Diagnostic, Location, Sought, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pack {
    pub name: String,
    pub workflow: Option<Graph>,
    /// The suite's own tools, by name.
    pub tools: Vec<ToolInfo>,
    /// Those of its compositions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<crate::Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The regular expressions for text that differs from run to run, and so is no difference between two results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub volatile: Vec<String>,
    /// Those from loading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// The lints that belong to no one run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Diagnostic>,
    /// The allowances that silenced something.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Allowance>,
    /// What waits until all runs are known: the allowances that have silenced nothing yet, and names to be found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub idle_allowances: Vec<Allowance>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sought: Vec<Sought>,
    /// Its files cannot take `allow`.
    #[serde(skip_serializing_if = "is_default")]
    pub allows_by_flag: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    pub name: String,
    pub at: Location,
}

/// The workflow, with states and edges in the order of the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub entry: String,
    pub states: Vec<GraphState>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphState {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub terminal: bool,
    /// It runs a script and calls no model.
    #[serde(default, skip_serializing_if = "is_default")]
    pub logic: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_visits: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// `None` for `next` and `redirect` edges.
    pub event: Option<String>,
    pub kind: EdgeKind,
    pub at: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// `on_event`: the model fires it.
    Event,
    /// `on_outcome`: a script fires it.
    Outcome,
    /// `next`: an outside agent takes it, with no event.
    Next,
    /// `on_max_visits`: from the state that is full to the one entered in its place.
    Redirect,
}

/// Finds the edges that transitions took.
pub struct EdgeFinder<'a> {
    edges: &'a [Edge],
    /// The indexes of each state's edges.
    leaving: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> EdgeFinder<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut leaving: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, edge) in graph.edges.iter().enumerate() {
            leaving.entry(&edge.from).or_default().push(index);
        }
        Self { edges: &graph.edges, leaving }
    }

    /// The indexes in the graph's `edges` that a transition used: its own edge, then the redirect if there was one.
    pub fn taken(&self, from: &str, to: &str, event: Option<&str>, redirected_from: Option<&str>) -> Vec<usize> {
        let target = redirected_from.unwrap_or(to);
        let own = self.find(from, |edge| {
            let is_named = event.is_none() || edge.event.as_deref() == event;
            edge.kind != EdgeKind::Redirect && edge.to == target && is_named
        });
        let redirect = redirected_from.and_then(|full| self.find(full, |edge| edge.kind == EdgeKind::Redirect));
        own.into_iter().chain(redirect).collect()
    }

    fn find(&self, from: &str, fits: impl Fn(&Edge) -> bool) -> Option<usize> {
        self.leaving.get(from)?.iter().copied().find(|index| fits(&self.edges[*index]))
    }
}

/// What the passing runs exercised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// Of [`Graph::states`].
    pub states: Covered,
    /// Of [`Graph::edges`].
    pub transitions: Covered,
    /// Of [`Pack::tools`].
    pub tools: Covered,
    /// Of [`Pack::branches`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub branches: Covered,
}

impl Coverage {
    /// Of the transitions and the branches together. `None` when there are none.
    pub fn percent_of_ways(&self) -> Option<f64> {
        let (covered, total) =
            (self.transitions.covered + self.branches.covered, self.transitions.total + self.branches.total);
        Covered { covered, total, missed: Vec::new() }.percent()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Covered {
    pub covered: u32,
    pub total: u32,
    /// Indexes into the list that was measured.
    pub missed: Vec<u32>,
}

impl Covered {
    /// `None` when there is nothing to cover.
    pub fn percent(&self) -> Option<f64> {
        (self.total > 0).then(|| f64::from(self.covered) * 100.0 / f64::from(self.total))
    }
}
