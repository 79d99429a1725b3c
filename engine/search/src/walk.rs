//! Seeded walks, for faults that lie deeper than a search by breadth can get.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use runthrough_results::ToolCall;
use runthrough_session::Functions;
use runthrough_spec::Builtin;

use crate::{Cause, Move, Outcome, Position, Reached, Space, Witness, Workers, workers};

/// The moves that one walk tries, of which it keeps those that lead somewhere new.
const TRIES: u64 = 256;
const MOST_CALLS: usize = 64;
const WALKS_AT_ONCE: u64 = 32;

#[derive(Default)]
struct Walked {
    steps: u64,
    fault: Option<(Cause, Witness)>,
    reached: Reached,
}

/// Adds to the outcome until it has nearly `most_steps`. Each new fault's way is shrunk.
pub fn walk(space: &Space<'_>, outcome: &mut Outcome<'_>, most_steps: u64, seed: u64, workers: &dyn Workers) {
    let mut seeds = Rng::with_seed(seed);
    loop {
        let walks = (most_steps.saturating_sub(outcome.steps) / TRIES).min(WALKS_AT_ONCE);
        let before = outcome.steps;
        let walked = workers::map(workers, (0..walks).map(|_| seeds.fork()).collect(), |rng, functions| {
            let mut walked = one_walk(space, rng, &outcome.reached, functions);
            let new = walked.fault.take().filter(|(cause, _)| !outcome.found.contains_key(cause));
            Walked {
                fault: new.map(|(cause, witness)| (cause.clone(), shrink(space, witness, &cause, functions))),
                ..walked
            }
        });
        for Walked { steps, fault, reached } in walked {
            outcome.steps += steps;
            outcome.reached.add(reached);
            let is_shortest = |(cause, witness): &(Cause, Witness)| {
                outcome.found.get(cause).is_none_or(|known| witness.calls() < known.calls())
            };
            outcome.found.extend(fault.filter(is_shortest));
        }
        workers.progress(outcome.steps);
        if outcome.steps == before {
            return;
        }
    }
}

/// The same on every platform, which `Rng::usize` is not.
fn index_below(rng: &mut Rng, length: usize) -> usize {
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

fn one_walk(space: &Space<'_>, mut rng: Rng, known: &Reached, functions: &dyn Functions) -> Walked {
    let mut witness = Witness { start: index_below(&mut rng, space.starts().count()), moves: Vec::new() };
    let (mut position, mut habits, mut walked) = (space.start(witness.start), Habits::default(), Walked::default());
    let mut visited = BTreeSet::new();
    for _ in 0..TRIES {
        let (free, calls) = (space.free_moves(&position), space.calls(&position));
        let wants_call = free.is_empty() || rng.u8(..10) < if position.is_in_a_step() { 2 } else { 9 };
        let call = if wants_call { habits.choose(&mut rng, &calls) } else { None };
        let Some(step) = call.or_else(|| free.get(index_below(&mut rng, free.len().max(1))).cloned()) else { break };
        let (is_call, mut next) = (matches!(step, Move::Call(_)), position.clone());
        let made = space.make(&mut next, &step, functions);
        walked.steps += u64::from(is_call);
        walked.reached.add(Reached::beyond(known, &next.session).unwrap_or_default());
        if let Err(cause) = made {
            witness.moves.push(step);
            walked.fault = Some((cause, witness));
            break;
        }
        let is_ending = next.open.as_ref().and_then(|(step, _)| step.leads_to()).is_some_and(|state| state.terminal);
        let is_promising = visited.insert(space.fingerprint(&next)) && !is_ending;
        if !is_call || is_promising || rng.u8(..8) == 0 {
            witness.moves.push(step);
            position = next;
        }
        if witness.calls() >= MOST_CALLS {
            break;
        }
    }
    walked
}

/// Takes out each stretch of moves that the fault does not need.
fn shrink(space: &Space<'_>, mut witness: Witness, cause: &Cause, functions: &dyn Functions) -> Witness {
    loop {
        let before = witness.moves.len();
        for length in [32, 16, 8, 6, 5, 4, 3, 2, 1] {
            let mut from = 0;
            while from + length <= witness.moves.len() {
                let rest = witness.moves[..from].iter().chain(&witness.moves[from + length..]);
                match way_to(cause, space, witness.start, rest, functions)
                    .filter(|moves| moves.len() < witness.moves.len())
                {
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

/// Makes the moves that fit, and adds those that a call needs before it. Returns the moves made, if they meet the cause.
fn way_to<'m>(
    cause: &Cause,
    space: &Space<'_>,
    start: usize,
    moves: impl Iterator<Item = &'m Move>,
    functions: &dyn Functions,
) -> Option<Vec<Move>> {
    let (mut position, mut made) = (space.start(start), Vec::new());
    let fits = |position: &Position<'_>, step: &Move| match step {
        Move::Call(call) => position.session.offered_tools().contains(&call.name.as_str()),
        Move::CloseStep => position.is_in_a_step(),
        Move::EndTurn => !position.is_in_a_step() && !position.is_between_turns(),
        Move::Speak { .. } => position.is_between_turns() && !position.awaits_approval(),
        Move::Decide { .. } => position.is_between_turns() && position.awaits_approval(),
    };
    for step in moves {
        for _ in 0..4 {
            let is_blocked = matches!(step, Move::Call(_)) && !space.may_call(&position);
            let next = if is_blocked { space.free_moves(&position).swap_remove(0) } else { step.clone() };
            if fits(&position, &next) {
                let outcome = space.make(&mut position, &next, functions);
                made.push(next);
                if let Err(met) = outcome {
                    return (met == *cause).then_some(made);
                }
            }
            if !is_blocked {
                break;
            }
        }
    }
    None
}
