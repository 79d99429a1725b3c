//! Who answers a session: a script, a mock, a recording, a live model, an outside agent, a transcript or a persona.
//!
//! [`plan`] lists a suite's jobs, and [`play`] plays one over a [`Host`].

mod agent;
mod composition;
mod host;
mod improvise;
mod job;
mod judge;
mod logged;
mod mcp;
mod mock;
mod model;
mod obstacle;
mod offline;

mod persona;
mod play;
mod script;
mod services;
mod tape;
mod texts;
mod transcript;
mod verdict;

pub use agent::hooks::{Change as PythonChange, apply_changes as apply_python_changes};
pub use agent::tools as served_tools;
pub use host::{
    AgentEvent, AgentInput, AgentLink, AgentReply, AgentStart, Host, Hosts, McpServers, Network, Secrets, Serves,
};
pub use improvise::Improviser;
pub use job::{Job, Options, plan, selected_checks, unmatched_filters};
pub use model::{Heard, Model, model_for};
pub use obstacle::skip_reason;
pub use offline::{Deferring, Offline, Refusing};
pub use play::{Played, play, play_improvised, play_offline, play_with};
pub use services::Services;
pub use texts::Texts;
