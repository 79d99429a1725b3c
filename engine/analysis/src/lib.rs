//! What many runs come to, and how strong a suite is.

mod coverage;
pub mod diff;
pub mod explore;
pub mod generate;
pub mod import;
pub mod mutate;
pub mod python;
mod rehearsal;
pub mod summary;
pub mod validate;
