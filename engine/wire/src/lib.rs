//! What is sent to models and kept of them: one codec for each API, the readers of logs, and recordings.

mod answer;
mod anthropic;
mod api;
pub mod asking;
pub mod content;
pub mod embeddings;
mod ending;
mod gemini;
pub mod history;
mod interactions;
pub mod log;
pub mod mcp;
pub mod observation;
mod openai;
mod outgoing;
pub mod parameters;
mod parts;
pub mod recording;
mod request;
mod responses;
pub mod served;
pub mod sse;
pub mod tool_error;

pub use answer::{error_in, error_message, is_transient, retry_delay};
pub use api::response_format;
pub use api::{Api, Codec};
pub use outgoing::Outgoing;
pub use parts::{parse_result, read_arguments};
pub use request::{HttpRequest, HttpResponse, ModelReply, ModelRequest, ServedRequest, ToolSpec};
pub use served::Memory;
