//! Visits positions in the order of the calls that they take, so that the first way to a fault is a shortest one.
//!
//! A batch of positions is expanded on any threads, and taken in in order. So the outcome is the same on any number.

#![expect(clippy::disallowed_types, reason = "`seen` has a fixed hasher, and is never iterated")]

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasherDefault, DefaultHasher};

use runthrough_results::FindingKind;
use runthrough_session::Functions;

use crate::graph::{Graph, Id, Origin};
use crate::{Cause, Move, Position, Reached, Space, Transition, Witness, Workers, workers};

/// The most positions in a batch, and about the calls that one should try.
const LARGEST_BATCH: usize = 2_048;
const BATCH_STEPS: u64 = 4_096;
/// Beyond this many, a waiting position is not held. It is played again when its turn comes.
const MOST_HELD: usize = 60_000;
/// A script that counts turns would otherwise keep the search from ever making a call.
const MOST_IDLE_TURNS: u32 = 32;
/// Moves that are no call are not counted as steps, but are bounded too.
const FREE_MOVES_FOR_A_STEP: u64 = 8;

pub struct Breadth<'s, 'a> {
    space: &'s Space<'a>,
    graph: Graph,
    seen: HashMap<u128, Id, BuildHasherDefault<DefaultHasher>>,
    /// Their moves that are no call come before any more calls.
    fresh: VecDeque<Waiting<'a>>,
    /// Their calls are yet to be tried.
    ready: VecDeque<Waiting<'a>>,
    expanded: u64,
    free_moves: u64,
    has_cut_idle_turns: bool,
    pub outcome: Outcome<'a>,
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// The calls tried.
    pub steps: u64,
    pub found: BTreeMap<Cause, Witness>,
    pub reached: Reached,
    /// A shortest way through each transition.
    pub ways: BTreeMap<Transition, Witness>,
    pub untried_tools: BTreeSet<&'a str>,
    pub has_ended: bool,
}

struct Waiting<'a> {
    id: Id,
    calls: u32,
    position: Option<Box<Position<'a>>>,
}

/// What a position's moves led to.
#[derive(Default)]
struct Expansion<'a> {
    new: Vec<(u128, Move, Box<Position<'a>>)>,
    known: Vec<Id>,
    faults: Vec<(Cause, Move)>,
    reached: Vec<(Reached, Move)>,
    untried_tools: Vec<&'a str>,
    moves: u64,
    /// The position itself, if its calls are yet to be tried.
    own: Option<Box<Position<'a>>>,
}

impl<'s, 'a> Breadth<'s, 'a> {
    pub fn new(space: &'s Space<'a>) -> Self {
        let (graph, seen, fresh, ready, expanded, free_moves, has_cut_idle_turns, outcome) = Default::default();
        let mut search = Self { space, graph, seen, fresh, ready, expanded, free_moves, has_cut_idle_turns, outcome };
        for position in space.starts() {
            search.admit(space.fingerprint(&position), Origin::Start(position.start), 0, Box::new(position));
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

    pub fn is_complete(&self) -> bool {
        self.is_done() && self.outcome.untried_tools.is_empty() && !self.has_cut_idle_turns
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
        let usual = (BATCH_STEPS * self.expanded / self.outcome.steps.max(1)) as usize;
        let (calls, most) = (queue[0].calls, if is_free { LARGEST_BATCH } else { usual.clamp(16, LARGEST_BATCH) });
        let size = queue.iter().take(most).take_while(|waiting| waiting.calls == calls).count();
        let batch: Vec<_> = queue.drain(..size).collect();
        let ids: Vec<Id> = batch.iter().map(|waiting| waiting.id).collect();
        let expansions = workers::map(workers, batch, |waiting, functions| self.expand(waiting, is_free, functions));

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

    fn expand(&self, waiting: Waiting<'a>, is_free: bool, functions: &dyn Functions) -> Expansion<'a> {
        let (space, mut expansion) = (self.space, Expansion::default());
        let position =
            waiting.position.unwrap_or_else(|| Box::new(space.replay(&self.graph.way_to(waiting.id), functions)));
        let moves = if is_free {
            space.free_moves(&position)
        } else {
            space.calls(&position).into_iter().map(Move::Call).collect()
        };
        for step in moves {
            let mut next = Position::clone(&position);
            let made = space.make(&mut next, &step, functions);
            expansion.moves += 1;
            expansion
                .reached
                .extend(Reached::beyond(&self.outcome.reached, &next.session).map(|new| (new, step.clone())));
            if let Err(cause) = made {
                expansion.faults.push((cause, step));
                continue;
            }
            let fingerprint = space.fingerprint(&next);
            match self.seen.get(&fingerprint) {
                Some(id) => expansion.known.push(*id),
                None if expansion.new.iter().any(|(sibling, ..)| *sibling == fingerprint) => {}
                None => {
                    next.session.forget_history();
                    expansion.new.push((fingerprint, step, Box::new(next)));
                }
            }
        }
        expansion.known.sort_unstable();
        expansion.known.dedup();
        if !is_free {
            expansion.untried_tools = space.untried_tools(&position);
        } else if space.may_call(&position) {
            expansion.own = Some(position);
        }
        expansion
    }

    /// `calls` is what the ways to the new positions take.
    fn take_in(&mut self, id: Id, calls: u32, expansion: Expansion<'a>) {
        let way_through = |graph: &Graph, step: Move| {
            let mut witness = graph.way_to(id);
            witness.moves.push(step);
            witness
        };
        // What follows a fault or a call that was not tried is not known.
        if !expansion.faults.is_empty() || !expansion.untried_tools.is_empty() {
            self.graph.leave_open(id);
        }
        for (cause, step) in expansion.faults {
            self.outcome.found.entry(cause).or_insert_with(|| way_through(&self.graph, step));
        }
        for (reached, step) in expansion.reached {
            for transition in &reached.transitions {
                self.outcome.ways.entry(transition.clone()).or_insert_with(|| way_through(&self.graph, step.clone()));
            }
            self.outcome.reached.add(reached);
        }
        self.outcome.untried_tools.extend(expansion.untried_tools);
        self.graph.connect(id, expansion.known);
        if let Some(position) = expansion.own {
            self.wait_for_calls(id, calls, position);
        }
        for (fingerprint, step, position) in expansion.new {
            let next = self.admit(fingerprint, Origin::After(id, step), calls, position);
            self.graph.connect(id, [next]);
        }
    }

    fn admit(&mut self, fingerprint: u128, origin: Origin, calls: u32, position: Box<Position<'a>>) -> Id {
        let vacancy = match self.seen.entry(fingerprint) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(vacancy) => vacancy,
        };
        let state = position.session.conversation().saved().state.as_ref().filter(|_| position.open.is_none());
        let id =
            self.graph.add(origin, state.and_then(|name| self.space.workflow.index_of(name)), position.is_complete());
        vacancy.insert(id);
        self.outcome.has_ended |= position.is_complete();
        if position.idle_turns > MOST_IDLE_TURNS {
            self.has_cut_idle_turns = true;
            self.graph.leave_open(id);
        } else if self.space.has_free_moves(&position) {
            self.fresh.push_back(Waiting { id, calls, position: Some(position) });
        } else {
            self.wait_for_calls(id, calls, position);
        }
        id
    }

    fn wait_for_calls(&mut self, id: Id, calls: u32, position: Box<Position<'a>>) {
        self.ready.push_back(Waiting { id, calls, position: (self.ready.len() < MOST_HELD).then_some(position) });
    }

    /// Adds the dead ends, one for each state in which the last way to an end is lost.
    pub fn finish(mut self) -> Outcome<'a> {
        let states = self.space.workflow.states();
        if states.iter().any(|state| state.terminal) {
            self.fresh.iter().chain(&self.ready).for_each(|waiting| self.graph.leave_open(waiting.id));
            let mut nearest = BTreeMap::new();
            self.graph.dead_ends().for_each(|(id, state)| _ = nearest.entry(state).or_insert(id));
            for (state, id) in nearest {
                let cause = Cause { kind: FindingKind::DeadEnd, name: states[state].name.clone() };
                self.outcome.found.insert(cause, self.graph.way_to(id));
            }
        }
        self.outcome
    }
}
