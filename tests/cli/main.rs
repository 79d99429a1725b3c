//! The real binary, on packs that each test writes or copies.

mod agent_http;
mod agent_model;
mod agent_process;
mod broken_packs;
mod commands;
mod coverage;
mod diff;
mod docs;
mod fake_provider;
mod generate;
mod graph;
mod limits;
mod live;
mod mutate;
mod pitfalls;
mod saved_files;
mod shards;
mod stored;
mod support;
mod transcripts;
