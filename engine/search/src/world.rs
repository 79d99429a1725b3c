//! What a search needs of the thing that it searches.

use std::sync::Arc;

use runthrough_results::ToolCall;
use runthrough_session::Functions;

use crate::{Cause, Reached, Workers};

pub trait World {
    /// A snapshot. A clone is cheap, and a move on it leaves the original as it was.
    type Position: Clone + Send;
    /// How many ways to one fault are kept, as a world that cuts corners may find some that do not hold.
    const WITNESSES: usize;
    /// About the calls that are tried between two looks at what was found.
    const BATCH_STEPS: u64;

    fn starts(&self) -> usize;

    fn start(&self, index: usize) -> Self::Position;

    fn standing(&self, position: &Self::Position) -> Standing;

    /// It is the same for two positions with the same future.
    fn fingerprint(&self, position: &Self::Position) -> u128;

    /// Those that are no call.
    fn free_moves(&self, position: &Self::Position) -> Vec<Move>;

    /// A walk gives a `draw`, for which a world that has too many calls to list gives a few, and others each time.
    fn calls(&self, position: &Self::Position, draw: Option<u64>) -> Offer;

    /// Whether a move that was made elsewhere can be made here.
    fn fits(&self, position: &Self::Position, step: &Move) -> bool;

    fn make(&self, position: &mut Self::Position, step: &Move, functions: &dyn Functions) -> Made;

    /// What the latest move got to work, and `known` lacks.
    fn reached(&self, known: &Reached, position: &Self::Position) -> Option<Reached>;

    /// Drops what only [`Self::reached`] needs, as the position is to wait.
    fn put_by(&self, position: &mut Self::Position);

    /// Does the job for each item, on as many threads as the world allows. The outcomes are in the order of the items.
    fn each<T: Send, R: Send>(
        &self,
        workers: &dyn Workers,
        items: Vec<T>,
        job: impl Fn(&Self, T, &dyn Functions) -> R + Sync,
    ) -> Vec<R>;

    /// The position at the end of a way that does not stop.
    fn replay(&self, witness: &Witness, functions: &dyn Functions) -> Self::Position {
        let mut position = self.start(witness.start);
        witness.moves.iter().for_each(|step| _ = self.make(&mut position, step, functions));
        self.put_by(&mut position);
        position
    }
}

#[derive(Clone, Debug)]
pub enum Move {
    Call(Arc<ToolCall>),
    /// The step has no more calls.
    CloseStep,
    /// The model answers in words.
    EndTurn,
    /// A person decides on the earliest call that waits.
    Decide {
        approves: bool,
    },
    /// The user writes. These are indexes of the world's messages, and of its moves of the clock.
    Speak {
        message: usize,
        advance: Option<usize>,
    },
}

/// A way from one of the starts.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    pub start: usize,
    pub moves: Vec<Move>,
}

impl Witness {
    pub fn calls(&self) -> usize {
        self.moves.iter().filter(|step| matches!(step, Move::Call(_))).count()
    }
}

#[derive(Default)]
pub struct Offer {
    /// Those of one tool stand together.
    pub calls: Vec<Arc<ToolCall>>,
    /// The tools that are offered and cannot be called.
    pub untried: Vec<String>,
    /// Those that have more fitting values, or more combinations, than `calls` holds.
    pub sampled: Vec<String>,
    /// Another draw would give other calls.
    pub is_drawn: bool,
}

#[derive(Default)]
pub struct Made {
    pub faults: Vec<Cause>,
    /// Nothing can follow the move.
    pub stops: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Standing {
    /// The index of the state in which it would be a dead end, if no end could be reached from it.
    pub state: Option<usize>,
    pub has_ended: bool,
    pub is_in_a_step: bool,
    /// The step that is open leads to an end.
    pub is_ending: bool,
    pub has_free_moves: bool,
    pub may_call: bool,
    /// Turns since the last call.
    pub idle_turns: u32,
    /// Positions of one sort differ only in their values. Where there are many, a few stand for all.
    pub sort: Option<u64>,
}
