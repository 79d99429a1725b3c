//! Tries everything that a model could do.
//!
//! A [`World`] says which moves a position has, and where each leads. A pack's is a [`Space`], on clones of a session.
//! [`Breadth`] visits the positions in the order of the calls that they take, and [`walk`] goes deep where that cannot get.

mod arguments;
mod atlas;
mod breadth;
mod drawing;
mod edges;
mod ending;
mod fault;
mod graph;
mod position;
mod reached;
mod space;
mod starts;
mod values;
mod walk;
mod workers;
mod world;

pub use arguments::{Sources, calls_for};
pub use atlas::Atlas;
pub use breadth::{Breadth, SearchOutcome};
pub use drawing::{Drawer, Lately};
pub use ending::search_for_an_end;
pub use fault::Cause;
pub use position::Position;
pub use reached::{Reached, Transition};
pub use space::{Advance, Space, advances, examples, literals_of_rules, user_messages};
pub use starts::{Start, own_invariants, starts};
pub use values::{Pool, words};
pub use walk::{shrink, walk};
pub use workers::{OneThread, Sealed, Workers};
pub use world::{Made, Move, Offer, Standing, Witness, World};
