//! `mutants.json`: the faults that were planted, and which of them the suite caught.

use serde::{Deserialize, Serialize};

use crate::Location;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mutants {
    pub format: u32,
    pub caught: u32,
    pub missed: u32,
    pub not_reached: u32,
    pub inconclusive: u32,
    pub waived: u32,
    /// caught / (caught + missed + not reached), as a percentage; `None` when that sum is zero.
    pub score: Option<f64>,
    pub mutants: Vec<Mutant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub pack: String,
    /// Stable across edits elsewhere in the pack; a waiver names it.
    pub id: String,
    /// The sort of fault, such as `edge_redirected`.
    pub kind: String,
    pub description: String,
    pub status: MutantStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// The scenario that caught it, or in which the suggestion belongs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// An assertion that would catch it, as one line of YAML in the suite's format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// The turn that the suggestion is for; `None` for the closing assertions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion_turn: Option<u32>,
    /// A waiver's reason, or what else to do when no assertion would help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MutantStatus {
    Caught,
    Missed,
    NotReached,
    Inconclusive,
    Waived,
}
