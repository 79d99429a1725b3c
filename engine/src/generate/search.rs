//! Finds the shortest conversation that takes a wanted edge, within `max_visits` and the budgets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use runthrough_results::{Edge, EdgeKind, Graph};

use crate::model::{Budget, Policy};

/// A search gives up past this many positions, or this many transitions in one conversation.
const POSITIONS: usize = 200_000;
const MOVES: usize = 1_000;

/// The workflow as the model can walk it. States and edges go by their index in the graph.
pub struct Map<'a> {
    graph: &'a Graph,
    indexes: BTreeMap<&'a str, usize>,
    /// For each state, the edges that the model can fire there.
    exits: Vec<Vec<usize>>,
    /// For each state, its `on_max_visits` edge.
    redirects: Vec<Option<usize>>,
    /// The transitions that the budgets allow.
    most_moves: usize,
}

/// One transition.
#[derive(Clone, Copy, Debug)]
pub struct Move {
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
    pub fn new(graph: &'a Graph, budget: &Budget, policy: &Policy) -> Self {
        let indexes: BTreeMap<_, _> =
            graph.states.iter().enumerate().map(|(index, state)| (state.name.as_str(), index)).collect();
        let (mut exits, mut redirects) = (vec![Vec::new(); indexes.len()], vec![None; indexes.len()]);
        for (index, edge) in graph.edges.iter().enumerate() {
            let from = indexes[edge.from.as_str()];
            match edge.kind {
                EdgeKind::Event if !graph.states[from].terminal => exits[from].push(index),
                EdgeKind::Redirect => redirects[from] = Some(index),
                _ => {}
            }
        }
        // A transition needs some of the workflow's budget left, and the first state is a visit.
        let budgets =
            [&budget.max_total_visits, &budget.max_tool_calls].into_iter().flatten().map(|limit| limit.most - 1);
        let most = budgets.chain(policy.max_total_tool_calls.iter().map(|limit| limit.most)).min();
        Self { graph, indexes, exits, redirects, most_moves: most.map_or(usize::MAX, |most| most as usize) }
    }

    /// No later walk takes this edge.
    pub fn close(&mut self, edge: usize) {
        self.exits.iter_mut().for_each(|exits| exits.retain(|other| *other != edge));
    }

    pub fn start(&self) -> Walk {
        let entry = self.indexes[self.graph.entry.as_str()];
        Walk { moves: Vec::new(), position: self.enter(BTreeMap::new(), entry) }
    }

    fn target(&self, edge: usize) -> usize {
        self.indexes[self.graph.edges[edge].to.as_str()]
    }

    fn enter(&self, mut visits: BTreeMap<usize, u32>, state: usize) -> Position {
        if let Some(most) = self.graph.states[state].max_visits {
            let count = visits.entry(state).or_default();
            *count = count.saturating_add(1).min(most);
        }
        Position { state, visits }
    }

    /// `None` if the workflow would refuse it.
    fn take(&self, from: &Position, edge: usize) -> Option<(Move, Position)> {
        let target = self.target(edge);
        let is_full = self.graph.states[target].max_visits.is_some_and(|most| from.visits.get(&target) == Some(&most));
        let redirect = if is_full { Some(self.redirects[target]?) } else { None };
        let to = redirect.map_or(target, |redirect| self.target(redirect));
        Some((Move { edge, redirect, to }, self.enter(from.visits.clone(), to)))
    }

    /// The walk, carried on until it takes a wanted edge.
    pub fn reach(&self, walk: &Walk, wanted: &BTreeSet<usize>) -> Result<Walk, Unreached> {
        let connected = self.connected(|index| self.is_open(index));
        let wanted: BTreeSet<usize> = wanted.intersection(&connected).copied().collect();
        if wanted.is_empty() {
            return Err(Unreached::Impossible);
        }
        let exact = || self.search(walk, &wanted, usize::MAX, |_| true);
        self.reach_within(walk, &wanted, usize::MAX).map_or_else(exact, Ok)
    }

    /// As [`Self::reach`], but quick and not exhaustive: it tells positions apart by the visits to one state at most.
    pub fn reach_within(&self, walk: &Walk, wanted: &BTreeSet<usize>, most: usize) -> Option<Walk> {
        let redirecting = (0..self.redirects.len()).filter(|state| self.redirects[*state].is_some()).map(Some);
        let mut tracked = std::iter::once(None).chain(redirecting).filter(|_| !wanted.is_empty());
        tracked.find_map(|tracked| self.search(walk, wanted, most, |state| Some(state) == tracked).ok())
    }

    /// Breadth first. Two positions count as one if they agree on the state and on the visits that are tracked.
    fn search(
        &self,
        walk: &Walk,
        wanted: &BTreeSet<usize>,
        most: usize,
        is_tracked: impl Fn(usize) -> bool,
    ) -> Result<Walk, Unreached> {
        let key = |position: &Position| {
            let visits = position.visits.iter().filter(|(state, _)| is_tracked(**state));
            (position.state, visits.map(|(state, count)| (*state, *count)).collect::<Vec<_>>())
        };
        let (mut seen, mut steps) = (BTreeSet::from([key(&walk.position)]), Vec::<(Option<usize>, Move)>::new());
        let mut queue = VecDeque::from([(walk.position.clone(), None, walk.moves.len())]);
        while let Some((position, last, length)) =
            queue.pop_front().filter(|(.., length)| *length < most.min(self.most_moves))
        {
            if length >= MOVES || seen.len() >= POSITIONS {
                return Err(Unreached::TooFar);
            }
            let mut ways: Vec<_> =
                self.exits[position.state].iter().filter_map(|edge| self.take(&position, *edge)).collect();
            // A dead end is left for last, so that one scenario covers as much as it can.
            ways.sort_by_key(|(step, _)| (self.exits[step.to].is_empty(), step.to != position.state));
            for (step, next) in ways {
                if step.edges().any(|edge| wanted.contains(&edge)) {
                    let back = std::iter::successors(Some((last, step)), |(before, _)| Some(steps[(*before)?]));
                    let added: Vec<Move> = back.map(|(_, step)| step).collect();
                    return Ok(Walk {
                        moves: walk.moves.iter().chain(added.iter().rev()).copied().collect(),
                        position: next,
                    });
                }
                if seen.insert(key(&next)) {
                    queue.push_back((next, Some(steps.len()), length + 1));
                    steps.push((last, step));
                }
            }
        }
        Err(Unreached::Impossible)
    }

    fn is_open(&self, edge: usize) -> bool {
        self.exits[self.indexes[self.graph.edges[edge].from.as_str()]].contains(&edge)
    }

    /// Whether the model could take the edge if there were no limits.
    pub fn is_connected(&self, edge: usize) -> bool {
        self.connected(|index| self.is_open(index)).contains(&edge)
    }

    /// Whether edges of this sort lead from the entry through `edge`.
    pub fn is_connected_by(&self, edge: usize, is_usable: impl Fn(&Edge) -> bool) -> bool {
        self.connected(|index| is_usable(&self.graph.edges[index])).contains(&edge)
    }

    /// The usable edges that can be got to from the entry, and the redirects of their targets.
    fn connected(&self, is_usable: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let mut leaving: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, edge) in self.graph.edges.iter().enumerate().filter(|(_, edge)| edge.kind != EdgeKind::Redirect) {
            let from = self.indexes[edge.from.as_str()];
            leaving
                .entry(from)
                .or_default()
                .extend((!self.graph.states[from].terminal && is_usable(index)).then_some(index));
        }
        let (mut edges, mut states) = (BTreeSet::new(), vec![self.indexes[self.graph.entry.as_str()]]);
        while let Some(state) = states.pop() {
            for own in leaving.remove(&state).unwrap_or_default() {
                for edge in self.redirects[self.target(own)].into_iter().chain([own]) {
                    edges.insert(edge);
                    states.push(self.target(edge));
                }
            }
        }
        edges
    }
}
