//! Recordings of live runs, and replay that notices when one no longer fits.

mod compare;
mod masks;
mod recording;
mod tape;

pub(crate) use compare::Difference;
pub use masks::Masks;
pub use recording::{Channel, Exchange, Recording};
pub(crate) use tape::Tape;
