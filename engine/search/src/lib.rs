//! Tries everything that a model could do, on clones of a session.
//!
//! A [`Space`] says which moves a position has, and where each leads. [`Breadth`] visits the positions in the order of
//! the calls that they take, and [`walk`] goes deep where that cannot get.

mod arguments;
mod breadth;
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

pub use arguments::calls_for;
pub use breadth::{Breadth, Outcome};
pub use ending::search_for_an_end;
pub use fault::Cause;
pub use position::{Move, Position};
pub use reached::{Reached, Transition};
pub use space::{Space, Witness, examples, user_messages};
pub use starts::{Start, starts};
pub use values::Pool;
pub use walk::walk;
pub use workers::{OneThread, Workers};
