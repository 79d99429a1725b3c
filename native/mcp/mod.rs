//! MCP in both directions. No other module knows the library.

pub mod client;
mod incoming;
pub mod server;
pub mod servers;
mod sse;
