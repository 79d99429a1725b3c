//! Every rule of Runthrough, and no IO.
//!
//! This crate is the top layer: the one way in which the command, the test harness and the browser run suites. A front
//! door loads suites with [`formats::load`], makes a [`Plan`], runs it on its [`Platform`], and applies the [`gates`].

pub mod gates;
mod plan;
mod rerun;
pub mod shard;
mod sources;

pub use plan::{Plan, Platform, Reporter, run_offline};
pub use rerun::{Rerun, Round};
pub use runthrough_analysis as analysis;
pub use runthrough_drivers as drivers;
pub use runthrough_formats as formats;
pub use runthrough_lang as lang;
pub use runthrough_report as report;
pub use runthrough_search as search;
pub use runthrough_session as session;
pub use runthrough_spec as spec;
pub use runthrough_wire as wire;
pub use sources::{Sources, first_error};
