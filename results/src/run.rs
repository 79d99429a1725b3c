//! A run, a service check, and the summary of repeated runs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Detail, Diagnostic, Event, EventKind, Location, Session, Usage, is_default};

/// Ordered by weight: a whole has the greatest verdict of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Skipped,
    Passed,
    /// It could not finish, so nothing is known.
    Error,
    Failed,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Passed => "passed",
            Self::Error => "error",
            Self::Failed => "failed",
        }
    }

    pub fn is_red(self) -> bool {
        self > Self::Passed
    }
}

/// Where the model's replies came from. The order is that of the names, as run ids sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Live,
    Replayed,
    Scripted,
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Replayed => "replayed",
            Self::Scripted => "scripted",
        }
    }
}

/// One scenario, on one provider, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub pack: String,
    pub scenario: String,
    pub provider: String,
    pub source: Source,
    pub trial: u32,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The perturbed values of this trial, as `name=value` pairs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// The share of trials that must pass, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_pass_rate: Option<f64>,
    /// Where the scenario is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// The first state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// The store before the first turn; `store_change` events lead from it to the session's.
    #[serde(default, skip_serializing_if = "Value::is_null", serialize_with = "crate::json::sorted")]
    pub initial_store: Value,
    pub events: Vec<Event>,
    /// As last saved.
    #[serde(default)]
    pub session: Session,
    /// The agent's, judge's and persona's calls together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

impl Run {
    /// The parts of the id, in sorting order.
    pub fn key(&self) -> (&str, &str, &str, Source, u32) {
        (&self.pack, &self.scenario, &self.provider, self.source, self.trial)
    }

    /// `pack/scenario/provider/source/trial`.
    pub fn id(&self) -> String {
        format!("{}/{}/{}/{}/{}", self.pack, self.scenario, self.provider, self.source.as_str(), self.trial)
    }

    /// The scenario's name, with only as much of the rest of the id as says something.
    pub fn title(&self) -> String {
        let mut title = self.scenario.clone();
        if self.source != Source::Scripted {
            title += &format!(" [{}, {}]", self.provider, self.source.as_str());
        } else if self.provider != Source::Scripted.as_str() {
            title += &format!(" [{}]", self.provider);
        }
        if self.trial > 1 {
            title += &format!(" #{}", self.trial);
        }
        title
    }

    /// The first state and each one entered after it.
    pub fn path(&self) -> Vec<&str> {
        let entered = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Transition { to, .. } => Some(to.as_str()),
            _ => None,
        });
        self.start.as_deref().into_iter().chain(entered).collect()
    }
}

/// A service check: a function called with no conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub pack: String,
    pub name: String,
    pub verdict: Verdict,
    /// The function or expression.
    #[serde(default)]
    pub call: String,
    #[serde(flatten)]
    pub detail: Detail,
    #[serde(default, skip_serializing_if = "Value::is_null", serialize_with = "crate::json::sorted")]
    pub result: Value,
    /// As [`crate::AssertionResult::absent_keys`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_keys: Vec<String>,
}

/// How the trials of one scenario, on one provider and source, went together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trials {
    pub pack: String,
    pub scenario: String,
    pub provider: String,
    pub source: Source,
    pub trials: u32,
    pub passed: u32,
    /// The share that had to pass.
    pub threshold: f64,
    pub met: bool,
    /// Item `k - 1` is pass^k: the chance that `k` trials drawn from these all pass.
    pub pass_hat_k: Vec<f64>,
    /// Most frequent first.
    pub paths: Vec<PathCount>,
}

impl Trials {
    pub fn includes(&self, run: &Run) -> bool {
        (&self.pack, &self.scenario, &self.provider, self.source)
            == (&run.pack, &run.scenario, &run.provider, run.source)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathCount {
    pub path: Vec<String>,
    pub count: u32,
}
