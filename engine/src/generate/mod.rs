//! Writes the few scenarios that cover the transitions which a suite misses.
//!
//! Each is loaded and played before it is offered, so none is returned that does not pass.

mod arena;
mod draft;
mod native;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::{Diagnostic, Edge, EdgeKind, Graph};

use crate::run::{Options, run_offline};
use crate::{Files, LoadOptions};
use draft::{Drafter, Tour};
use search::{Map, Unreached, Walk};

/// A scenario stops growing at this many turns, so that it stays easy to read.
const TURNS_IN_A_SCENARIO: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Generated {
    pub pack: String,
    /// Each path, in the suite's folder, with its text. No such file exists yet.
    pub files: Vec<(String, String)>,
    /// Why no scenario can be generated for this suite at all.
    pub obstacle: Option<&'static str>,
    /// How many transitions the suite missed.
    pub missed: u32,
    /// Each of those that the new scenarios leave uncovered, and why.
    pub uncovered: Vec<(Edge, String)>,
    /// For a format that lists its scenarios: the new root file among `files`, which lists the new ones too.
    pub entry: Option<String>,
}

/// Plans scenarios for the suite whose root file is `entry`. It writes nothing: that is for the host.
pub fn generate(files: &dyn Files, entry: &str, options: &LoadOptions) -> Result<Generated, Vec<Diagnostic>> {
    let suite = crate::load(files, entry, options)?;
    let mut generated = Generated { pack: suite.name.clone(), ..Generated::default() };
    let Some(workflow) = &suite.workflow else {
        return Ok(Generated {
            obstacle: Some("it has no workflow, so there are no transitions to cover"),
            ..generated
        });
    };
    if suite.agent.is_some() {
        return Ok(Generated {
            obstacle: Some("an outside agent makes its own transitions, so no script can steer it"),
            ..generated
        });
    }
    let graph = workflow.graph();
    let coverage = run_offline(&suite, &Options::default()).packs.remove(0).coverage.unwrap_or_default();
    let mut wanted: BTreeSet<usize> = coverage.transitions.missed.iter().map(|index| *index as usize).collect();
    generated.missed = wanted.len() as u32;
    if wanted.is_empty() {
        return Ok(generated);
    }
    let drafter = Drafter::new(files, entry, options, &suite, &graph)?;
    let mut map = Map::new(&graph, &workflow.budget, &drafter.policy()?);
    let (mut tours, mut failures) = (Vec::<Tour>::new(), BTreeMap::new());
    let unreached = loop {
        let walk = match plan(&map, &wanted) {
            Ok(walk) => walk,
            Err(unreached) => break unreached,
        };
        match drafter.draft(&walk.moves, &tours) {
            Ok((tour, taken)) => {
                wanted.retain(|edge| !taken.contains(edge));
                tours.push(tour);
            }
            Err((edge, reason)) => {
                map.close(edge);
                failures.insert(edge, reason);
            }
        }
    };
    let explain = |index: usize| (graph.edges[index].clone(), why_not(&graph, &map, index, &failures, unreached));
    generated.uncovered = wanted.into_iter().map(explain).collect();
    if !tours.is_empty() {
        (generated.files, generated.entry) = drafter.finish(&tours);
    }
    Ok(generated)
}

/// A walk to the nearest wanted edge, and on to the next while it stays short.
fn plan(map: &Map<'_>, wanted: &BTreeSet<usize>) -> Result<Walk, Unreached> {
    let mut wanted = wanted.clone();
    let mut walk = map.reach(&map.start(), &wanted)?;
    loop {
        for edge in walk.moves.iter().flat_map(|step| step.edges()) {
            wanted.remove(&edge);
        }
        match map.reach_within(&walk, &wanted, TURNS_IN_A_SCENARIO) {
            Some(longer) => walk = longer,
            None => return Ok(walk),
        }
    }
}

fn why_not(
    graph: &Graph,
    map: &Map<'_>,
    index: usize,
    failures: &BTreeMap<usize, String>,
    unreached: Unreached,
) -> String {
    let Edge { from, kind, .. } = &graph.edges[index];
    let is_terminal = graph.states.iter().any(|state| state.name == *from && state.terminal);
    match kind {
        _ if failures.contains_key(&index) => format!("a scenario that takes it does not pass: {}", failures[&index]),
        EdgeKind::Event | EdgeKind::Outcome if is_terminal => {
            format!("`{from}` is terminal, so its edges are never taken")
        }
        EdgeKind::Outcome => "only a script's outcome takes it; write a scenario whose data leads there".to_owned(),
        EdgeKind::Next => "only an outside agent takes it".to_owned(),
        _ if map.is_connected(index) && unreached == Unreached::TooFar => {
            "the way to it is too long to search".to_owned()
        }
        _ if map.is_connected(index) => "no conversation gets there within `max_visits` and the budgets".to_owned(),
        _ if map.is_connected_by(index, |edge| edge.kind == EdgeKind::Event) => {
            "each way to it has a transition for which no scenario could be written".to_owned()
        }
        _ if map.is_connected_by(index, |_| true) => {
            "only a script's outcome leads there; write a scenario whose data does, or one with `start`".to_owned()
        }
        _ => format!("nothing leads there from `{}`", graph.entry),
    }
}
