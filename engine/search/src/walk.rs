//! Seeded walks, for faults that lie deeper than a search by breadth can get.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use runthrough_results::ToolCall;
use runthrough_session::Functions;
use runthrough_spec::Builtin;

use crate::{Cause, Made, Move, Offer, Reached, SearchOutcome, Witness, Workers, World};

/// The moves that one walk tries, of which it keeps those that lead somewhere new.
const TRIES: u64 = 256;
const MOST_CALLS: usize = 64;

#[derive(Default)]
struct Walked {
    steps: u64,
    faults: BTreeMap<Cause, Witness>,
    reached: Vec<(Reached, Witness)>,
}

/// Adds to the outcome until it has nearly `most_steps`, or the workers' time is up. Each new fault's way is shrunk.
pub fn walk<W: World>(world: &W, outcome: &mut SearchOutcome, most_steps: u64, seed: u64, workers: &dyn Workers) {
    let mut seeds = Rng::with_seed(seed);
    while workers.share_of_time_spent() < 1.0 {
        let left = most_steps.saturating_sub(outcome.steps);
        let (walks, tries) = ((left / TRIES).clamp(1, 2 * W::BATCH_STEPS / TRIES), left.min(TRIES));
        let (before, known) = (outcome.steps, &*outcome);
        let walked = world.each(workers, (0..walks).map(|_| seeds.fork()).collect(), |world, rng, functions| {
            let mut walked = one_walk(world, rng, tries, &known.reached, functions);
            walked.faults.retain(|cause, _| known.found.get(cause).is_none_or(|ways| ways.len() < W::WITNESSES));
            for (cause, witness) in &mut walked.faults {
                *witness = shrink(world, witness.clone(), functions, &|made, _| made.faults.contains(cause));
            }
            walked
        });
        for Walked { steps, faults, reached } in walked {
            outcome.steps += steps;
            reached.into_iter().for_each(|(reached, way)| outcome.add_reached(reached, || way.clone()));
            for (cause, witness) in faults {
                let ways = outcome.found.entry(cause).or_default();
                ways.push(witness);
                ways.sort_by_key(Witness::calls);
                ways.truncate(W::WITNESSES);
            }
        }
        workers.progress(outcome.steps);
        if outcome.steps == before {
            return;
        }
    }
}

/// The same on every platform, which `Rng::usize` is not.
pub(crate) fn index_below(rng: &mut Rng, length: usize) -> usize {
    rng.u32(..length as u32) as usize
}

/// Each walk favours some tools and all but leaves out others, since an even mix seldom repeats one often enough.
#[derive(Default)]
struct Habits {
    /// For each tool or event: its weight, and the number that picks its favourite arguments.
    of_kinds: BTreeMap<String, (u32, usize)>,
}

impl Habits {
    fn choose(&mut self, rng: &mut Rng, calls: &[Arc<ToolCall>]) -> Option<Move> {
        let kind = |call: &ToolCall| {
            if Builtin::is_reserved(&call.name) { call.arguments.to_string() } else { call.name.clone() }
        };
        let mut groups = Vec::new();
        for group in calls.chunk_by(|a, b| a.name == b.name && !Builtin::is_reserved(&a.name)) {
            let habit = self
                .of_kinds
                .entry(kind(&group[0]))
                .or_insert_with(|| ([1, 1, 30, 100][index_below(rng, 4)], rng.u16(..).into()));
            groups.push((group, *habit));
        }
        let mut drawn = rng.u32(..groups.iter().map(|(_, (weight, _))| weight).sum::<u32>().max(1));
        let (group, (_, favourite)) = groups
            .into_iter()
            .find(|(_, (weight, _))| drawn.checked_sub(*weight).map(|rest| drawn = rest).is_none())?;
        let index = if rng.bool() { favourite % group.len() } else { index_below(rng, group.len()) };
        Some(Move::Call(group[index].clone()))
    }
}

fn one_walk<W: World>(world: &W, mut rng: Rng, tries: u64, known: &Reached, functions: &dyn Functions) -> Walked {
    let mut witness = Witness { start: index_below(&mut rng, world.starts()), moves: Vec::new() };
    let (mut position, mut habits, mut walked) = (world.start(witness.start), Habits::default(), Walked::default());
    let (mut visited, mut known) = (BTreeSet::from([world.fingerprint(&position)]), known.clone());
    let mut offer: Option<Offer> = None;
    for _ in 0..tries {
        let free = world.free_moves(&position);
        let wants_call = free.is_empty() || rng.u8(..10) < if world.standing(&position).is_in_a_step { 2 } else { 9 };
        offer.take_if(|offer| offer.is_drawn);
        let calls = match wants_call.then(|| rng.u64(..)) {
            Some(draw) => &offer.get_or_insert_with(|| world.calls(&position, Some(draw))).calls[..],
            None => &[],
        };
        let call = habits.choose(&mut rng, calls);
        let Some(step) = call.or_else(|| free.get(index_below(&mut rng, free.len().max(1))).cloned()) else { break };
        let (is_call, mut next) = (matches!(step, Move::Call(_)), position.clone());
        let made = world.make(&mut next, &step, functions);
        walked.steps += u64::from(is_call);
        witness.moves.push(step);
        if let Some(new) = world.reached(&known, &next) {
            known.add(new.clone());
            walked.reached.push((new, witness.clone()));
        }
        for cause in made.faults {
            walked.faults.entry(cause).or_insert_with(|| witness.clone());
        }
        let mut is_promising = || visited.insert(world.fingerprint(&next)) && !world.standing(&next).is_ending;
        if !made.stops && (is_promising() || !is_call || rng.u8(..8) == 0) {
            (position, offer) = (next, None);
        } else {
            witness.moves.pop();
        }
        if witness.calls() >= MOST_CALLS {
            break;
        }
    }
    walked
}

/// Says of a move, and of the position after it, whether it is what a way is for.
type Goal<'g, W> = &'g dyn Fn(&Made, &<W as World>::Position) -> bool;

/// Takes out each stretch of moves that the goal does not need.
pub fn shrink<W: World>(world: &W, mut witness: Witness, functions: &dyn Functions, goal: Goal<'_, W>) -> Witness {
    loop {
        let before = witness.moves.len();
        for length in [32, 16, 8, 6, 5, 4, 3, 2, 1] {
            let mut from = 0;
            while from + length <= witness.moves.len() {
                let rest = witness.moves[..from].iter().chain(&witness.moves[from + length..]);
                let way = way_to(goal, world, witness.start, rest, functions);
                match way.filter(|moves| moves.len() < witness.moves.len()) {
                    Some(shorter) => witness.moves = shorter,
                    None => from += 1,
                }
            }
        }
        if witness.moves.len() == before {
            return witness;
        }
    }
}

/// Makes the moves that fit, and adds those that a call needs before it. Returns the moves made, if they meet the goal.
fn way_to<'m, W: World>(
    goal: Goal<'_, W>,
    world: &W,
    start: usize,
    moves: impl Iterator<Item = &'m Move>,
    functions: &dyn Functions,
) -> Option<Vec<Move>> {
    let (mut position, mut way) = (world.start(start), Vec::new());
    for step in moves {
        for _ in 0..4 {
            let is_blocked = matches!(step, Move::Call(_)) && !world.standing(&position).may_call;
            let next = if is_blocked { world.free_moves(&position).into_iter().next()? } else { step.clone() };
            if world.fits(&position, &next) {
                let made = world.make(&mut position, &next, functions);
                way.push(next);
                if goal(&made, &position) {
                    return Some(way);
                } else if made.stops {
                    return None;
                }
            }
            if !is_blocked {
                break;
            }
        }
    }
    None
}
