//! The data in Runthrough's results files. A viewer needs this crate alone, never the engine.
//!
//! These types are a stored format: a new field needs `#[serde(default)]`, and none may be renamed or removed.

mod asked;
mod change;
mod code;
mod diagnostic;
mod diff;
mod event;
mod explored;
mod file;
mod history;
pub mod json;
mod lint;
mod mask;
mod mutants;
mod outline;
mod pack;
mod rules;
mod run;
mod session;
mod shared;
mod site;
mod step;
mod store_files;
mod tally;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use asked::{Asked, AskedMessage};
pub use change::Change;
pub use code::Code;
pub use diagnostic::{Diagnostic, Location, Severity};
pub use diff::{ComparedLine, ComparedRun, Diff, DiffEntry, DiffKind, Divergence, PathMove};
pub use event::{
    Approval, AssertionResult, Detail, Event, EventKind, Judgement, Known, ToolErrorKind, Usage, how_to_record,
};
pub use explored::{Exploration, Explored, Finding, FindingKind};
use file::unreadable;
pub use file::{ResultsWriter, read_results};
pub use history::History;
pub use lint::{Allowance, Doubt, Reach, Sought};
pub use mask::mask_value;
pub use mutants::{Mutant, MutantStatus, Mutants};
pub use outline::{Fault, InMemory, Outline, PathStep, SkippedCheck, StoredRuns, Summary};
pub use pack::{Coverage, Covered, Edge, EdgeFinder, EdgeKind, Graph, GraphState, Pack, ToolInfo};
pub use rules::{Breach, RuleCount};
pub use run::{Cell, Check, PathCount, Run, RunKey, Source, Trials, Verdict};
use serde::{Deserialize, Serialize};
pub use session::{Message, Role, SavedSession, Status, ToolCall};
pub use shared::{Json, List, Map, pointer_step, pointer_steps};
pub use site::{RuleRate, SiteEntry, SiteHistory};
pub use step::{Branch, Choice, ComposedStep, StepCall, StepStatus};
pub use store_files::{FileContents, StoreFile, StoreFiles};
pub use tally::Tally;
pub use timeline::{Entry, EntryKind, TRANSITION_TOOL};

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleCount>,
    /// Rendered prompts by id, so that each is stored once.
    #[serde(default)]
    pub texts: BTreeMap<String, Arc<str>>,
    /// What runs took from `store_files`, so that each file is stored once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub store_files: FileContents,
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
    /// Even all the shards together are only a part of the suite.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_filtered: bool,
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
            rules: Vec::new(),
            texts: BTreeMap::new(),
            store_files: BTreeMap::new(),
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

        match serde_json::from_str::<Header>(text).map_err(unreadable)?.format {
            FORMAT => {
                let mut results: Self = json::read_stored(text).map_err(unreadable)?;
                results.runs.iter_mut().try_for_each(|run| run.restore_stores(&results.store_files))?;
                Ok(results)
            }
            other => Err(format!("this results file has format {other}, and this Runthrough reads format {FORMAT}")),
        }
    }

    /// The text of `results.json`, the same on every platform.
    pub fn to_json(&self) -> String {
        let write = || {
            let mut writer = ResultsWriter::new(Vec::new())?;
            self.runs.iter().try_for_each(|run| writer.add(&run.to_json()))?;
            writer.finish(self)
        };
        String::from_utf8(write().expect("memory can be written")).expect("JSON is UTF-8")
    }

    fn without_runs(&self) -> Self {
        Self {
            format: self.format,
            runs: Vec::new(),
            checks: self.checks.clone(),
            packs: self.packs.clone(),
            trials: self.trials.clone(),
            rules: self.rules.clone(),
            texts: self.texts.clone(),
            store_files: self.store_files.clone(),
            shard: self.shard.clone(),
            missed_gate: self.missed_gate.clone(),
        }
    }

    /// What is wrong or doubtful in the packs themselves: the errors of each, then its warnings.
    pub fn pack_diagnostics(&self) -> Vec<Diagnostic> {
        self.packs.iter().flat_map(|pack| pack.errors.iter().chain(&pack.warnings)).cloned().collect()
    }

    pub fn pack(&self, name: &str) -> Option<&Pack> {
        self.packs.iter().find(|pack| pack.name == name)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
