//! MCP in both directions. No other module knows the library.

pub mod client;
pub mod server;
pub mod servers;
mod sse;
