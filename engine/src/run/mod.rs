//! Plays scenarios and service checks.

mod builtin;
mod conversation;
mod evaluate;
mod exchange;
mod guardrails;
mod host;
mod http_tool;
mod judge;
mod logic;
mod machine;
mod meddle;
mod mock;
mod model;
mod offer;
mod outside;
mod persona;
mod plan;
mod service;
mod stop;
mod tools;
mod turn;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runthrough_results::{Results, Run};

use crate::Suite;
use crate::replay::Recording;
pub use conversation::{play, skip_reason};
pub use host::{Host, HttpRequest, HttpResponse, ModelReply, ModelRequest, Offline, ToolSpec};
pub use meddle::{Meddler, Moment};
pub use outside::{AgentEvent, AgentInput, AgentModelRequest, AgentStart};
pub use plan::{Job, Options, plan, selected_checks, unmatched_filters};
pub use service::run_check;

/// A finished job.
pub struct Played {
    pub run: Run,
    /// What a job that records heard, if it passed.
    pub recording: Option<Recording>,
    /// It was replayed, and its recording is missing or out of date.
    pub stale: bool,
}

/// The rendered prompts of all runs, each kept once.
#[derive(Default)]
pub struct Texts(Mutex<BTreeMap<String, Arc<str>>>);

impl Texts {
    fn add(&self, id: &str, text: &str) {
        let mut texts = self.0.lock().expect("nothing panics while it is held");
        if !texts.contains_key(id) {
            texts.insert(id.to_owned(), text.into());
        }
    }

    pub fn into_map(self) -> BTreeMap<String, Arc<str>> {
        self.0.into_inner().expect("nothing panics while it is held")
    }
}

/// Plays one job with no network.
pub fn play_offline(suite: &Suite, job: &Job, texts: &Texts) -> Played {
    pollster::block_on(play(suite, job, texts, &mut Offline::default()))
}

/// Runs a suite's service checks and scenarios on this thread, with no network.
pub fn run_offline(suite: &Suite, options: &Options) -> Results {
    let texts = Texts::default();
    let checks =
        selected_checks(suite, options).iter().map(|check| run_check(suite, check, &Offline::default())).collect();
    let runs = plan(suite, options).iter().map(|job| play_offline(suite, job, &texts).run).collect();
    crate::outcome::assemble(vec![suite.describe()], runs, checks, texts.into_map())
}
