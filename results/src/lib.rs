//! The data in Runthrough's results files. A viewer needs this crate alone, never the engine.
//!
//! These types are a stored format: a new field needs `#[serde(default)]`, and none may be renamed or removed.

mod change;
mod diagnostic;
mod diff;
mod event;
pub mod json;
mod mutants;
mod pack;
mod run;
mod session;
mod tally;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use change::Change;
pub use diagnostic::{Diagnostic, Location, Severity};
pub use diff::{Diff, DiffEntry, DiffKind, Divergence};
pub use event::{AssertionResult, Detail, Event, EventKind, Judgement, ToolErrorKind, Usage};
pub use mutants::{Mutant, MutantStatus, Mutants};
pub use pack::{Coverage, Covered, Edge, EdgeKind, Graph, GraphState, Pack, ToolInfo};
pub use run::{Check, PathCount, Run, Source, Trials, Verdict};
pub use session::{Message, Role, Session, Status, ToolCall};
pub use tally::Tally;

/// The version of `results.json` that this release writes.
pub const FORMAT: u32 = 1;

/// Everything that one invocation ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    /// Sorted by [`Run::key`].
    pub runs: Vec<Run>,
    #[serde(default)]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub packs: Vec<Pack>,
    /// One entry for each scenario that ran more than once on a provider.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<Trials>,
    /// Rendered prompts by id, so that each is stored once.
    #[serde(default)]
    pub texts: BTreeMap<String, Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

/// Which part of a split suite a results file holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Counts from 1.
    pub index: u32,
    pub count: u32,
    /// A digest of the whole suite and selection, equal in shards that belong together.
    pub suite: String,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            format: FORMAT,
            runs: Vec::new(),
            checks: Vec::new(),
            packs: Vec::new(),
            trials: Vec::new(),
            texts: BTreeMap::new(),
            shard: None,
        }
    }
}

impl Results {
    /// Reads a `results.json`. The error is a message for the user.
    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error| format!("not a Runthrough results file: {error}");
        match serde_json::from_str::<Header>(text).map_err(unreadable)?.format {
            FORMAT => serde_json::from_str(text).map_err(unreadable),
            other => Err(format!("this results file has format {other}, and this Runthrough reads format {FORMAT}")),
        }
    }

    /// The text of `results.json`, the same on every platform.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("results have string keys only") + "\n"
    }

    pub fn pack(&self, name: &str) -> Option<&Pack> {
        self.packs.iter().find(|pack| pack.name == name)
    }

    /// Whether a failed run is one of several trials that together met their pass rate.
    pub fn tolerates(&self, run: &Run) -> bool {
        run.verdict == Verdict::Failed && self.trials.iter().any(|trials| trials.met && trials.includes(run))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
