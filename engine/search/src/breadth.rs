//! Visits positions in the order of the calls that they take, so that the first way to a fault is a shortest one.
//!
//! A batch of positions is expanded on any threads, and taken in in order. So the outcome is the same on any number.

#![expect(clippy::disallowed_types, reason = "`Seen` has a fixed hasher, and is never iterated")]

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};

use runthrough_session::Functions;

use crate::graph::{Graph, Id, Origin};
use crate::{Cause, Move, Offer, Reached, Transition, Witness, Workers, World};

const LARGEST_BATCH: usize = 2_048;
/// Beyond this many, a waiting position is not held. It is played again when its turn comes.
const MOST_HELD: usize = 6_000;
/// A script that counts turns would otherwise keep the search from ever making a call.
const MOST_IDLE_TURNS: u32 = 32;
/// Moves that are no call are not counted as steps, but are bounded too.
const FREE_MOVES_FOR_A_STEP: u64 = 8;
const MOST_OF_A_SORT: u32 = 3;

type Seen = HashMap<u128, Id, BuildHasherDefault<DefaultHasher>>;

pub struct Breadth<'w, W: World> {
    world: &'w W,
    graph: Graph,
    seen: Seen,
    sorts: BTreeMap<u64, u32>,
    /// Their moves that are no call come before any more calls.
    fresh: VecDeque<Waiting<W::Position>>,
    /// Their calls are yet to be tried.
    ready: VecDeque<Waiting<W::Position>>,
    expanded: u64,
    free_moves: u64,
    pub outcome: SearchOutcome,
}

#[derive(Default)]
pub struct SearchOutcome {
    /// The calls tried.
    pub steps: u64,
    /// The shortest way comes first.
    pub found: BTreeMap<Cause, Vec<Witness>>,
    pub reached: Reached,
    /// A shortest way through each transition.
    pub ways: BTreeMap<Transition, Witness>,
    /// For each tool, a way that ends in a call of it that works.
    pub uses: BTreeMap<String, Witness>,
    pub untried_tools: BTreeSet<String>,
    pub sampled_tools: BTreeSet<String>,
    pub has_ended: bool,
    /// Some positions were not followed, as too many turns had passed with no call.
    pub has_cut_idle_turns: bool,
    /// Some were not followed, as others of their sort had been.
    pub has_cut_lookalikes: bool,
}

impl SearchOutcome {
    pub(crate) fn add_reached(&mut self, reached: Reached, way: impl Fn() -> Witness) {
        for transition in &reached.transitions {
            self.ways.entry(transition.clone()).or_insert_with(&way);
        }
        for tool in &reached.tools {
            self.uses.entry(tool.clone()).or_insert_with(&way);
        }
        self.reached.add(reached);
    }
}

struct Waiting<P> {
    id: Id,
    calls: u32,
    position: Option<Box<P>>,
}

/// What a position's moves led to.
struct Expansion<P> {
    new: Vec<(u128, Move, Box<P>)>,
    known: Vec<Id>,
    faults: Vec<(Cause, Move)>,
    /// What follows a move that stops, or a call that was not tried, is not known.
    is_open: bool,
    reached: Vec<(Reached, Move)>,
    offer: Offer,
    moves: u64,
    /// The position itself, if its calls are yet to be tried.
    own: Option<Box<P>>,
}

impl<'w, W: World> Breadth<'w, W> {
    pub fn new(world: &'w W) -> Self {
        let (graph, seen, sorts, fresh, ready, expanded, free_moves, outcome) = Default::default();
        let mut search = Self { world, graph, seen, sorts, fresh, ready, expanded, free_moves, outcome };
        for start in 0..world.starts() {
            let position = world.start(start);
            search.admit(world.fingerprint(&position), Origin::Start(start), 0, Box::new(position));
        }
        search
    }

    pub fn positions(&self) -> usize {
        self.graph.len()
    }

    /// Whether no position is waiting.
    pub fn is_done(&self) -> bool {
        self.fresh.is_empty() && self.ready.is_empty()
    }

    /// Whether every position that the tried calls lead to was visited.
    pub fn has_visited_all(&self) -> bool {
        let SearchOutcome { untried_tools, has_cut_idle_turns, has_cut_lookalikes, .. } = &self.outcome;
        self.is_done() && untried_tools.is_empty() && !has_cut_idle_turns && !has_cut_lookalikes
    }

    /// About the calls that the waiting positions alone would take.
    pub fn steps_waiting(&self) -> u64 {
        self.ready.len() as u64 * self.outcome.steps / self.expanded.max(1)
    }

    /// Takes one batch. Returns `false` if none is left, or if the next position would take more steps than are.
    pub fn advance(&mut self, most_steps: u64, workers: &dyn Workers) -> bool {
        if self.is_done() || self.free_moves > most_steps.saturating_mul(FREE_MOVES_FOR_A_STEP).max(1_000) {
            return false;
        }
        let is_free = !self.fresh.is_empty();
        let queue = if is_free { &mut self.fresh } else { &mut self.ready };
        let usual = (W::BATCH_STEPS * self.expanded / self.outcome.steps.max(1)) as usize;
        let (calls, most) = (queue[0].calls, if is_free { LARGEST_BATCH } else { usual.clamp(1, LARGEST_BATCH) });
        let size = queue.iter().take(most).take_while(|waiting| waiting.calls == calls).count();
        let batch: Vec<_> = queue.drain(..size).collect();
        let ids: Vec<Id> = batch.iter().map(|waiting| waiting.id).collect();
        let (graph, seen, reached) = (&self.graph, &self.seen, &self.outcome.reached);
        let expansions = self.world.each(workers, batch, |world, waiting, functions| {
            let replayed = || Box::new(world.replay(&graph.way_to(waiting.id), functions));
            expand(world, waiting.position.unwrap_or_else(replayed), is_free, seen, reached, functions)
        });

        let mut has_room = true;
        for (id, expansion) in ids.into_iter().zip(expansions) {
            has_room &= is_free || self.outcome.steps + expansion.moves <= most_steps;
            if !has_room {
                self.ready.push_back(Waiting { id, calls, position: None });
            } else if is_free {
                self.free_moves += expansion.moves;
                self.take_in(id, calls, expansion);
            } else {
                (self.outcome.steps, self.expanded) = (self.outcome.steps + expansion.moves, self.expanded + 1);
                self.take_in(id, calls + 1, expansion);
            }
        }
        workers.progress(self.outcome.steps);
        has_room
    }

    /// `calls` is what the ways to the new positions take.
    fn take_in(&mut self, id: Id, calls: u32, expansion: Expansion<W::Position>) {
        let way_through = |graph: &Graph, step: Move| {
            let mut witness = graph.way_to(id);
            witness.moves.push(step);
            witness
        };
        if expansion.is_open {
            self.graph.leave_open(id);
        }
        for (cause, step) in expansion.faults {
            let ways = self.outcome.found.entry(cause).or_default();
            if ways.len() < W::WITNESSES {
                ways.push(way_through(&self.graph, step));
            }
        }
        for (reached, step) in expansion.reached {
            self.outcome.add_reached(reached, || way_through(&self.graph, step.clone()));
        }
        self.outcome.untried_tools.extend(expansion.offer.untried);
        self.outcome.sampled_tools.extend(expansion.offer.sampled);
        self.graph.connect(id, expansion.known);
        if let Some(position) = expansion.own {
            self.wait_for_calls(id, calls, position);
        }
        for (fingerprint, step, position) in expansion.new {
            let next = self.admit(fingerprint, Origin::After(id, step), calls, position);
            self.graph.connect(id, [next]);
        }
    }

    fn admit(&mut self, fingerprint: u128, origin: Origin, calls: u32, position: Box<W::Position>) -> Id {
        let vacancy = match self.seen.entry(fingerprint) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(vacancy) => vacancy,
        };
        let standing = self.world.standing(&position);
        let id = *vacancy.insert(self.graph.add(origin, standing.state, standing.has_ended));
        self.outcome.has_ended |= standing.has_ended;
        let lookalikes = standing.sort.map(|sort| *self.sorts.entry(sort).and_modify(|count| *count += 1).or_default());
        if standing.idle_turns > MOST_IDLE_TURNS {
            self.outcome.has_cut_idle_turns = true;
            self.graph.leave_open(id);
        } else if lookalikes >= Some(MOST_OF_A_SORT) {
            self.outcome.has_cut_lookalikes = true;
            self.graph.leave_open(id);
        } else if standing.has_free_moves {
            self.fresh.push_back(Waiting { id, calls, position: Some(position) });
        } else {
            self.wait_for_calls(id, calls, position);
        }
        id
    }

    fn wait_for_calls(&mut self, id: Id, calls: u32, position: Box<W::Position>) {
        self.ready.push_back(Waiting { id, calls, position: (self.ready.len() < MOST_HELD).then_some(position) });
    }

    /// For the index of each state in which the last way to an end is lost, the nearest way there.
    pub fn dead_ends(&mut self) -> BTreeMap<usize, Witness> {
        self.fresh.iter().chain(&self.ready).for_each(|waiting| self.graph.leave_open(waiting.id));
        let mut nearest = BTreeMap::new();
        self.graph.dead_ends().for_each(|(id, state)| _ = nearest.entry(state).or_insert(id));
        nearest.into_iter().map(|(state, id)| (state, self.graph.way_to(id))).collect()
    }

    pub fn finish(self) -> SearchOutcome {
        self.outcome
    }
}

fn expand<W: World>(
    world: &W,
    position: Box<W::Position>,
    is_free: bool,
    seen: &Seen,
    reached: &Reached,
    functions: &dyn Functions,
) -> Expansion<W::Position> {
    let mut offer = if is_free { Offer::default() } else { world.calls(&position, None) };
    let moves = if is_free { world.free_moves(&position) } else { offer.calls.drain(..).map(Move::Call).collect() };
    let (new, known, faults, newly_reached, own) = Default::default();
    let (is_open, count) = (!offer.untried.is_empty(), moves.len() as u64);
    let mut expansion = Expansion { new, known, faults, is_open, reached: newly_reached, offer, moves: count, own };
    for step in moves {
        let mut next = W::Position::clone(&position);
        let made = world.make(&mut next, &step, functions);
        expansion.reached.extend(world.reached(reached, &next).map(|new| (new, step.clone())));
        expansion.faults.extend(made.faults.into_iter().map(|cause| (cause, step.clone())));
        if made.stops {
            expansion.is_open = true;
            continue;
        }
        let fingerprint = world.fingerprint(&next);
        match seen.get(&fingerprint) {
            Some(id) => expansion.known.push(*id),
            None if expansion.new.iter().any(|(sibling, ..)| *sibling == fingerprint) => {}
            None => {
                world.put_by(&mut next);
                expansion.new.push((fingerprint, step, Box::new(next)));
            }
        }
    }
    expansion.known.sort_unstable();
    expansion.known.dedup();
    expansion.own = (is_free && world.standing(&position).may_call).then_some(position);
    expansion
}
