//! How a set of results differs from a baseline.

use serde::{Deserialize, Serialize};

use crate::Verdict;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    /// Sorted by kind, then id.
    pub entries: Vec<DiffEntry>,
    pub unchanged: u32,
}

/// One run or service check that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffEntry {
    pub kind: DiffKind,
    pub pack: String,
    /// [`crate::Run::id`], or `pack/name` for a service check.
    pub id: String,
    pub title: String,
    pub old_verdict: Option<Verdict>,
    pub new_verdict: Option<Verdict>,
    /// As [`crate::Run::path`].
    pub old_path: Vec<String>,
    pub new_path: Vec<String>,
    /// How each state of the path after the first was entered.
    #[serde(default)]
    pub old_moves: Vec<PathMove>,
    #[serde(default)]
    pub new_moves: Vec<PathMove>,
    pub divergence: Option<Divergence>,
    /// The old run's and the new one's. Of many entries that differ alike, only the first few have them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timelines: Option<[Vec<ComparedLine>; 2]>,
}

/// An [`crate::Entry`] of a timeline, to be set beside those of another run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedLine {
    pub turn: Option<u32>,
    /// The index of its event.
    pub event: usize,
    pub kind: crate::EntryKind,
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Equal in lines that say the same, volatile text aside.
    pub key: String,
}

/// All that a comparison needs of a run or a service check, for a site that compares with no engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparedRun {
    pub id: String,
    pub title: String,
    pub verdict: Verdict,
    /// A failed trial is not red if the trials together met their pass rate.
    pub is_red: bool,
    /// Of its path, its calls and its store.
    pub digest: String,
    pub lines: Vec<ComparedLine>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffKind {
    NewlyFailing,
    Fixed,
    /// Neither newly red nor fixed, but with another path, other calls, another store or another verdict.
    Changed,
    Added,
    Removed,
}

/// The first point at which two traces differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Divergence {
    pub turn: Option<u32>,
    /// `path`, `calls`, `store`, `reply` or `assertion`.
    pub aspect: String,
    pub old: String,
    pub new: String,
}

/// One transition of a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathMove {
    pub from: String,
    pub to: String,
    pub event: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<String>,
}

impl DiffEntry {
    /// Whether the two runs took other transitions, even if between the same states.
    pub fn has_moved(&self) -> bool {
        self.old_path != self.new_path || self.old_moves != self.new_moves
    }
}
