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
    /// Why the command failed although no run did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed_gate: Option<String>,
}

/// Which part of a split suite a results file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Counts from 1.
    pub index: u32,
    pub count: u32,
    /// A digest of the whole suite and selection, equal in shards that belong together.
    pub suite: String,
    /// Runs and service checks in all the shards together.
    pub total: u32,
    /// Those that the shard was run with. They can only be applied to the whole.
    #[serde(default)]
    pub gates: Gates,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gates {
    pub deny_warnings: bool,
    pub deny_skips: bool,
    pub min_coverage: Option<f64>,
}

impl Gates {
    /// The stricter of each.
    pub fn and(self, other: Self) -> Self {
        Self {
            deny_warnings: self.deny_warnings || other.deny_warnings,
            deny_skips: self.deny_skips || other.deny_skips,
            min_coverage: self.min_coverage.into_iter().chain(other.min_coverage).reduce(f64::max),
        }
    }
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
            missed_gate: None,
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

    /// Writes the same bytes as [`Self::to_json`], without holding them all in memory.
    pub fn write_json(&self, mut out: impl std::io::Write) -> std::io::Result<()> {
        serde_json::to_writer(&mut out, self)?;
        out.write_all(b"\n")
    }

    pub fn pack(&self, name: &str) -> Option<&Pack> {
        self.packs.iter().find(|pack| pack.name == name)
    }

    /// Whether a failed run is one of several trials that together met their pass rate. A shard has only some of the
    /// trials, so it leaves a run with a threshold for the merge to decide.
    pub fn tolerates(&self, run: &Run) -> bool {
        let has_threshold = |event: &Event| matches!(&event.kind, EventKind::Assertion(result) if result.verdict.is_red() && result.pass_threshold.is_some_and(|share| share < 1.0));
        run.verdict == Verdict::Failed
            && match self.shard {
                Some(_) => run.min_pass_rate.is_some_and(|share| share < 1.0) || run.events.iter().any(has_threshold),
                None => self.trials.iter().any(|trials| trials.met && trials.includes(run)),
            }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
