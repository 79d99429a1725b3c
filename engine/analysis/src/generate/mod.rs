//! Writes the few scenarios that cover the transitions which a suite misses.
//!
//! Each is loaded and played before it is offered, so none is returned that does not pass.

mod outcomes;
mod search;
mod tour;

use runthrough_drivers::Offline;
use std::collections::{BTreeMap, BTreeSet};

use crate::rehearsal::Rehearsal;
use runthrough_drivers::{Options, Texts, plan, play_offline};
use runthrough_formats::write::ScenarioDraft;
use runthrough_formats::{LoadOptions, load};
use runthrough_lang::files::Files;
use runthrough_results::{Diagnostic, Edge, EdgeFinder, EdgeKind, EventKind, Graph, Run, Verdict};
use runthrough_spec::Suite;
use search::{Map, Move, Precision, Search, Unreached};
pub(crate) use tour::COMMENT;
use tour::Tour;

use crate::coverage::CoverageMeter;

/// A scenario has at most this many turns from its first new transition on, so that it stays easy to read.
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
    /// For a Python agent: how many tools no scenario used, and each that the new ones leave unused, with why.
    pub missed_tools: u32,
    pub uncovered_tools: Vec<(String, String)>,
    /// For a format that lists its scenarios: the new root file among `files`, which lists the new ones too.
    pub entry: Option<String>,
}

/// Plans scenarios for the suite whose root file is `entry`. It writes nothing: that is for the host.
pub fn generate(files: &dyn Files, entry: &str, options: &LoadOptions) -> Result<Generated, Vec<Diagnostic>> {
    let suite = load(files, entry, options)?;
    let mut generated = Generated { pack: suite.name.clone(), ..Generated::default() };
    if crate::python::has_python_agent(&suite) {
        let obstacle = Some("a Python agent is searched only by the command and by `runthrough ui`");
        return Ok(Generated { obstacle, ..generated });
    }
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
    let mut wanted = missed_edges(&suite);
    generated.missed = wanted.len() as u32;
    if wanted.is_empty() {
        return Ok(generated);
    }

    let (graph, rehearsal) = (workflow.graph(), Rehearsal::new(files, entry, options, &suite, "generated")?);
    let mut map = Map::new(workflow, &rehearsal.policy()?);
    let (mut drafts, mut failures) = (Vec::new(), BTreeMap::new());
    // Each round plans for all that is left. An edge at which a draft fails is closed to the next round.
    let unreached = loop {
        let (walks, unreached) = plan_walks(&map, &wanted);
        if walks.is_empty() {
            break unreached;
        }
        let tours: Vec<_> =
            walks.iter().map(|moves| Tour { workflow, graph: &graph, format: suite.dialect, moves }).collect();
        for outcome in rehearse(&rehearsal, &tours, &drafts) {
            match outcome {
                Ok((draft, taken)) => {
                    taken.iter().for_each(|edge| _ = wanted.remove(edge));
                    drafts.push(draft);
                }
                Err(Failure { edge, reason, .. }) => {
                    map.close(edge);
                    failures.entry(edge).or_insert(reason);
                }
            }
        }
    };
    if !wanted.is_empty() && graph.edges.iter().any(|edge| edge.kind == EdgeKind::Outcome) {
        outcomes::cover(&suite, workflow, &graph, &rehearsal, &mut wanted, &mut drafts);
    }
    generated.uncovered = explain(&graph, &map, &wanted, &failures, unreached);
    if !drafts.is_empty() {
        (generated.files, generated.entry) = rehearsal.finish(&drafts);
    }
    Ok(generated)
}

fn missed_edges(suite: &Suite) -> BTreeSet<usize> {
    let pack = suite.describe();
    let mut coverage = CoverageMeter::new(&pack);
    for job in plan(suite, &Options::default()) {
        coverage.add(&play_offline(suite, &job, &Texts::default()).run);
    }
    coverage.finish().unwrap_or_default().transitions.missed.into_iter().map(|index| index as usize).collect()
}

/// Each walk goes to the nearest wanted edge, and on to the next while it stays short.
fn plan_walks(map: &Map<'_>, wanted: &BTreeSet<usize>) -> (Vec<Vec<Move>>, Unreached) {
    let mut wanted = wanted & &map.connected(|edge| map.is_open(edge));
    let (precisions, mut walks, mut unreached) = (map.precisions(), Vec::new(), Unreached::Impossible);
    let quick = || precisions.iter().filter(|precision| **precision != Precision::AllVisits);
    for precision in &precisions {
        let mut from_entry = Search::new(map, &map.start(), *precision, usize::MAX);
        unreached = loop {
            let mut walk = match from_entry.next(&wanted) {
                Ok(walk) => walk,
                Err(unreached) => break unreached,
            };
            let most = walk.moves.len() - 1 + TURNS_IN_A_SCENARIO;
            loop {
                walk.moves.iter().flat_map(Move::edges).for_each(|edge| _ = wanted.remove(&edge));
                match quick().find_map(|precision| Search::new(map, &walk, *precision, most).next(&wanted).ok()) {
                    Some(longer) => walk = longer,
                    None => break,
                }
            }
            walks.push(walk.moves);
        };
    }
    (walks, unreached)
}

struct Failure {
    /// The index of the move that failed, and its edge.
    turn: usize,
    edge: usize,
    reason: String,
}

/// A draft that passes, with the edges that it took.
type Rehearsed = Result<(ScenarioDraft, BTreeSet<usize>), Failure>;

/// Tries each tour's guesses until one passes. If none does, the one that got furthest tells why.
fn rehearse(rehearsal: &Rehearsal<'_>, tours: &[Tour<'_>], earlier: &[ScenarioDraft]) -> Vec<Rehearsed> {
    let mut used: BTreeSet<String> = earlier.iter().map(|draft| draft.id.clone()).collect();
    let mut ids = Vec::new();
    for tour in tours {
        let id = rehearsal.free_id(&tour.name(), &used);
        used.insert(id.clone());
        ids.push(id);
    }
    let finder = EdgeFinder::new(tours[0].graph);
    let mut outcomes: BTreeMap<usize, Rehearsed> = BTreeMap::new();
    for attempt in 0.. {
        let unsolved = (0..tours.len()).filter(|index| !matches!(outcomes.get(index), Some(Ok(_))));
        let draft =
            |index: usize| Some((index, tours[index].draft(&ids[index], *tours[index].guesses().get(attempt)?)));
        let (indexes, drafts): (Vec<_>, Vec<_>) = unsolved.filter_map(draft).unzip();
        if drafts.is_empty() {
            break;
        }
        rehearsal.play(&drafts, &Offline, &mut |position, run| {
            let index = indexes[position];
            let outcome = edges_taken(&finder, tours[index].moves, run).map(|taken| (drafts[position].clone(), taken));
            if !matches!((outcomes.get(&index), &outcome), (Some(Err(first)), Err(later)) if later.turn <= first.turn) {
                outcomes.insert(index, outcome);
            }
        });
    }
    outcomes.into_values().collect()
}

fn edges_taken(finder: &EdgeFinder<'_>, moves: &[Move], run: Result<Run, String>) -> Result<BTreeSet<usize>, Failure> {
    let fails_in = |turn: Option<u32>, reason: String| {
        let turn = turn.map_or(moves.len(), |turn| (turn as usize).clamp(1, moves.len())) - 1;
        Failure { turn, edge: moves[turn].edge, reason }
    };
    let run = run.map_err(|reason| fails_in(None, reason))?;
    if run.verdict != Verdict::Passed {
        return Err(match run.faults().into_iter().next() {
            Some(fault) => fails_in(fault.turn, fault.headline),
            None => fails_in(None, run.skip_reason.unwrap_or_default()),
        });
    }
    let mut taken = BTreeSet::new();
    for event in &run.events {
        if let EventKind::Transition { from, to, event, redirected_from } = &event.kind {
            taken.extend(finder.taken(from, to, event.as_deref(), redirected_from.as_deref()));
        }
    }
    match moves.iter().position(|step| step.edges().any(|edge| !taken.contains(&edge))) {
        Some(index) => Err(fails_in(Some(index as u32 + 1), "the run went another way".to_owned())),
        None => Ok(taken),
    }
}

/// Why each of the edges that are still wanted is not covered.
fn explain(
    graph: &Graph,
    map: &Map<'_>,
    wanted: &BTreeSet<usize>,
    failures: &BTreeMap<usize, String>,
    unreached: Unreached,
) -> Vec<(Edge, String)> {
    let by_open_edges = map.connected(|edge| map.is_open(edge));
    let by_events = map.connected(|edge| graph.edges[edge].kind == EdgeKind::Event);
    let by_any_edge = map.connected(|_| true);
    let terminal: BTreeSet<_> = graph.states.iter().filter(|state| state.terminal).map(|state| &state.name).collect();
    let why_not = |index: &usize| {
        let Edge { from, kind, .. } = &graph.edges[*index];
        if let Some(reason) = failures.get(index) {
            return format!("a scenario that takes it does not pass: {reason}");
        }
        let reason = match kind {
            EdgeKind::Event | EdgeKind::Outcome if terminal.contains(from) => {
                return format!("`{from}` is terminal, so its edges are never taken");
            }
            EdgeKind::Outcome => {
                "only a script's outcome takes it, and the search found no arguments for that; write a scenario whose data leads there"
            }
            EdgeKind::Next => "only an outside agent takes it",
            _ if by_open_edges.contains(index) && unreached == Unreached::TooFar => {
                "the way to it is too long to search"
            }
            _ if by_open_edges.contains(index) => "no conversation gets there within `max_visits` and the budgets",
            _ if by_events.contains(index) => "each way to it has a transition for which no scenario could be written",
            _ if by_any_edge.contains(index) => {
                "only a script's outcome leads there; write a scenario whose data does, or one with `start`"
            }
            _ => return format!("nothing leads there from `{}`", graph.entry),
        };
        reason.to_owned()
    };
    wanted.iter().map(|index| (graph.edges[*index].clone(), why_not(index))).collect()
}
