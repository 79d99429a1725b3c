//! Finds the shortest conversation that takes a wanted edge, within `max_visits` and the budgets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use runthrough_results::EdgeKind;
use runthrough_spec::{Edge, Policy, State, Workflow};

/// A search gives up past this many positions, or this many transitions in one conversation.
const POSITIONS: usize = 200_000;
const MOVES: usize = 1_000;

/// The workflow as the model can walk it. States and edges go by their index in its graph.
pub struct Map<'a> {
    workflow: &'a Workflow,
    edges: Vec<&'a Edge>,
    /// For each state, the edges by which a run can leave it.
    exits: Vec<Vec<usize>>,
    /// For each state, its `on_max_visits` edge.
    redirects: Vec<Option<usize>>,
    /// For each edge, the state that it names.
    targets: Vec<usize>,
    /// Edges for which no scenario could be written.
    closed: BTreeSet<usize>,
    most_calls: u64,
}

/// One transition.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: usize,
    pub edge: usize,
    pub redirect: Option<usize>,
    /// The real destination.
    pub to: usize,
}

impl Move {
    pub fn edges(&self) -> impl Iterator<Item = usize> + use<> {
        self.redirect.into_iter().chain([self.edge])
    }
}

#[derive(Clone)]
pub struct Walk {
    pub moves: Vec<Move>,
    position: Position,
}

#[derive(Clone)]
struct Position {
    state: usize,
    /// Of the states with a limit, and never above it.
    visits: BTreeMap<usize, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreached {
    Impossible,
    TooFar,
}

impl<'a> Map<'a> {
    pub fn new(workflow: &'a Workflow, policy: &Policy) -> Self {
        let (mut edges, mut exits, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for state in workflow.states() {
            let own = || state.edges.iter().zip(edges.len()..);
            let is_exit = |edge: &Edge| state.exits().any(|exit| std::ptr::eq(exit, edge));
            exits.push(own().filter(|(edge, _)| is_exit(edge)).map(|(_, index)| index).collect());
            redirects.push(own().find(|(edge, _)| edge.kind == EdgeKind::Redirect).map(|(_, index)| index));
            edges.extend(&state.edges);
        }
        let targets = edges.iter().map(|edge| index(workflow, &edge.to)).collect();
        let most_calls = policy.max_total_tool_calls.as_ref().map_or(u64::MAX, |limit| limit.most.into());
        Self { workflow, edges, exits, redirects, targets, closed: BTreeSet::new(), most_calls }
    }

    /// No later walk takes this edge.
    pub fn close(&mut self, edge: usize) {
        self.closed.insert(edge);
    }

    pub fn start(&self) -> Walk {
        Walk { moves: Vec::new(), position: self.enter(BTreeMap::new(), index(self.workflow, &self.workflow.entry)) }
    }

    fn enter(&self, mut visits: BTreeMap<usize, u32>, state: usize) -> Position {
        if let Some(limit) = &self.workflow.states()[state].max_visits {
            let count = visits.entry(state).or_default();
            *count = count.saturating_add(1).min(limit.most);
        }
        Position { state, visits }
    }

    pub fn is_open(&self, edge: usize) -> bool {
        self.edges[edge].kind == EdgeKind::Event && !self.closed.contains(&edge)
    }

    fn open_exits(&self, state: usize) -> impl Iterator<Item = usize> {
        self.exits[state].iter().copied().filter(|edge| self.is_open(*edge))
    }

    /// Whether the budgets allow one more transition after this many. The first state is a visit, and each is a call.
    fn has_room(&self, moves: usize) -> bool {
        let next = moves as u64 + 1;
        next <= self.most_calls && self.workflow.spent_budget(next, next).is_none()
    }

    /// `None` if the workflow would refuse it.
    fn take(&self, from: &Position, edge: usize) -> Option<(Move, Position)> {
        let visits = |state: &State| from.visits.get(&index(self.workflow, &state.name)).copied().unwrap_or(0);
        let passage = self.workflow.follow(self.edges[edge], &visits).ok()?;
        let redirect = passage.redirect.and(self.redirects[self.targets[edge]]);
        let to = self.targets[redirect.unwrap_or(edge)];
        Some((Move { from: from.state, edge, redirect, to }, self.enter(from.visits.clone(), to)))
    }

    /// The ways to tell positions apart, from the quickest to the one that misses nothing.
    pub fn precisions(&self) -> Vec<Precision> {
        let redirecting = (0..self.redirects.len()).filter(|state| self.redirects[*state].is_some());
        let mut all = vec![Precision::State];
        all.extend(redirecting.map(Precision::VisitsTo));
        all.push(Precision::AllVisits);
        all
    }

    /// The edges that can be got to from the entry along usable ones, if there were no limits, and the redirects of
    /// their targets.
    pub fn connected(&self, is_usable: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (mut edges, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut states = vec![self.start().position.state];
        while let Some(state) = states.pop() {
            if !seen.insert(state) {
                continue;
            }
            for own in self.exits[state].iter().copied().filter(|edge| is_usable(*edge)) {
                for edge in self.redirects[self.targets[own]].into_iter().chain([own]) {
                    edges.insert(edge);
                    states.push(self.targets[edge]);
                }
            }
        }
        edges
    }
}

fn index(workflow: &Workflow, state: &str) -> usize {
    workflow.index_of(state).expect("a workflow that loads names only its own states")
}

/// What two positions must agree on, beside the state, to count as one.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    State,
    VisitsTo(usize),
    AllVisits,
}

/// Breadth first from the end of a walk. It goes on from where it was, as the wanted edges only become fewer.
pub struct Search<'m> {
    map: &'m Map<'m>,
    precision: Precision,
    most_moves: usize,
    earlier: Vec<Move>,
    seen: BTreeSet<(usize, Vec<(usize, u32)>)>,
    /// Each move, with the index of the one before it.
    steps: Vec<(Option<usize>, Move)>,
    /// Each position, with the index of the step to it and the length of its walk.
    queue: VecDeque<(Position, Option<usize>, usize)>,
}

impl<'m> Search<'m> {
    pub fn new(map: &'m Map<'m>, from: &Walk, precision: Precision, most_moves: usize) -> Self {
        let (seen, steps) = Default::default();
        let queue = VecDeque::from([(from.position.clone(), None, from.moves.len())]);
        let mut search = Self { map, precision, most_moves, earlier: from.moves.clone(), seen, steps, queue };
        search.is_new(&from.position);
        search
    }

    fn is_new(&mut self, position: &Position) -> bool {
        let is_tracked = |state: usize| [Precision::AllVisits, Precision::VisitsTo(state)].contains(&self.precision);
        let visits = position.visits.iter().filter(|(state, _)| is_tracked(**state));
        self.seen.insert((position.state, visits.map(|(state, count)| (*state, *count)).collect()))
    }

    /// The walk, carried on until it takes a wanted edge.
    pub fn next(&mut self, wanted: &BTreeSet<usize>) -> Result<Walk, Unreached> {
        let map = self.map;
        while let Some((position, last, length)) = self.queue.front().cloned() {
            if wanted.is_empty() || length >= self.most_moves || !map.has_room(length) {
                break;
            }
            if length >= MOVES || self.seen.len() >= POSITIONS {
                return Err(Unreached::TooFar);
            }
            let mut ways: Vec<_> =
                map.open_exits(position.state).filter_map(|edge| map.take(&position, edge)).collect();
            // A dead end is left for last, so that one scenario covers as much as it can.
            ways.sort_by_key(|(step, _)| (map.open_exits(step.to).next().is_none(), step.to != position.state));
            for (step, next) in ways {
                if step.edges().any(|edge| wanted.contains(&edge)) {
                    return Ok(Walk { moves: self.moves_to(last, step), position: next });
                }
                if self.is_new(&next) {
                    self.queue.push_back((next, Some(self.steps.len()), length + 1));
                    self.steps.push((last, step));
                }
            }
            self.queue.pop_front();
        }
        Err(Unreached::Impossible)
    }

    fn moves_to(&self, before: Option<usize>, last: Move) -> Vec<Move> {
        let back = std::iter::successors(Some((before, last)), |(before, _)| Some(self.steps[(*before)?]));
        let added: Vec<Move> = back.map(|(_, step)| step).collect();
        self.earlier.iter().chain(added.iter().rev()).copied().collect()
    }
}
