//! The real binary, on packs that each test writes or copies.

mod agent_http;
mod agent_model;
mod agent_process;
mod fake_provider;
mod live;
mod support;
mod transcripts;
