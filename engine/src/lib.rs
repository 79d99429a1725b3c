//! Every rule of Runthrough, and no IO.
//!
//! A host [`load`]s a suite through its own [`Files`], asks [`run::plan`] for the jobs, plays each with
//! [`run::play`] over its [`run::Host`], and joins the runs with [`outcome::assemble`]. [`run::run_offline`] does
//! all of that for a host with no network.

mod absence;
pub mod assert;
pub mod clock;
pub mod coverage;
pub mod diff;
pub mod files;
pub mod generate;
pub mod json_schema;
pub mod limits;
pub mod load;
pub mod matcher;
pub mod model;
mod money;
pub mod mutate;
pub mod outcome;
pub mod pattern;
pub mod query;
pub mod replay;
pub mod report;
pub mod run;
pub mod script;
pub mod shard;
pub mod source;
pub mod template;
pub mod text;
pub mod trace;
pub mod transcript;
pub mod yaml;

pub use files::{Files, MemoryFiles};
pub use load::{LoadOptions, load};
pub use model::Suite;
