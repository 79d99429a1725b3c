//! Recordings of live runs: the file, what is masked in it, and how a request differs from a recorded one.

mod compare;
mod file;
mod masks;
mod migrate;
mod whole;

pub use compare::{Difference, short_diff};
pub use file::{Channel, Exchange, Recording};
pub use masks::{Masks, Redactions};
pub use whole::{comparable, whole_requests};
