//! What a suite says, whichever format it was written in. Nothing downstream asks for the format: where the rules of
//! two differ, the loader sets a field.

mod agent;
pub mod assert;
pub mod composition;
mod dialect;
mod invariant;
mod lints;
mod mcp;
mod memory;
mod provider;
pub mod python;
mod scenario;
pub mod script_lints;
mod suite;
mod tool;
pub mod trace;
mod transition;
mod vocabulary;
mod workflow;

pub use agent::*;
pub use dialect::Dialect;
pub use invariant::*;
pub use lints::*;
pub use mcp::*;
pub use memory::*;
pub use provider::*;
pub use scenario::*;
pub use suite::*;
pub use tool::*;
pub use transition::*;
pub use vocabulary::*;
pub use workflow::*;
