//! `history.json`: the entries of a report site.

use serde::{Deserialize, Serialize};

use crate::Verdict;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteHistory {
    pub format: u32,
    /// Oldest first.
    pub entries: Vec<SiteEntry>,
}

impl SiteHistory {
    /// The version that this release writes.
    pub const FORMAT: u32 = 1;
}

/// One `results.json`, in figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteEntry {
    pub label: String,
    /// Runs and service checks together.
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub skipped: usize,
    /// The name of its folder. It only grows, so a link to an entry never leads to another.
    pub number: u64,
    /// Of the whole, gates and pass rates included, and its words.
    pub verdict: Verdict,
    pub headline: String,
    /// The names of its packs.
    pub subject: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// The percentage of all packs' transitions and branches that the passing runs took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<RuleRate>,
    /// The name of the folder of the style and scripts that its page was written for.
    pub assets: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleRate {
    pub pack: String,
    /// The same in every entry, though its line may move.
    pub name: String,
    /// What the entry's own filter calls it.
    pub filter: String,
    pub broken: usize,
    /// The runs in which it was checked.
    pub checked: usize,
}
