//! Regression tests for LLM agents that follow a workflow.
//!
//! Runthrough plays whole conversations and checks the path, the tool calls, the words and the stored business data.
//! This crate is the `runthrough` command, and a [`Harness`] that runs the same packs under `cargo test`.

#[cfg(feature = "network")]
mod agent;
mod cases;
#[cfg(feature = "network")]
mod child;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod discover;
mod disk;
mod environment;
mod explore;
#[cfg(feature = "network")]
mod halt;
mod harness;
mod host;
#[cfg(feature = "network")]
mod mcp;
#[cfg(feature = "network")]
mod net;
mod peers;
mod pool;
#[cfg(feature = "network")]
mod python;
#[cfg(feature = "network")]
mod runtime;
mod stopwatch;

pub use harness::{Call, Harness};
/// The JSON values that registered functions take and give.
pub use serde_json::Value;
/// The JSON values that registered functions take and give.
pub use serde_json::json;
