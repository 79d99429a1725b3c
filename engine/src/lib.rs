//! Every rule of Runthrough, and no IO.
//!
//! This crate is the top layer: the one way in which the command, the test harness and the browser run suites is its
//! [`service`].

pub mod gates;
pub mod service;
pub mod shard;
mod sources;

pub use runthrough_analysis as analysis;
pub use runthrough_drivers as drivers;
pub use runthrough_formats as formats;
pub use runthrough_lang as lang;
pub use runthrough_report as report;
pub use runthrough_search as search;
pub use runthrough_session as session;
pub use runthrough_spec as spec;
pub use runthrough_wire as wire;
pub use service::{Rerun, Round, run_offline};
pub use sources::{Sources, first_error};
