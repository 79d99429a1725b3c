//! A run, a service check, and the summary of repeated runs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Allowance, Approval, AssertionResult, Detail, Diagnostic, Doubt, Event, EventKind, FileContents, Json, Location,
    PathMove, SavedSession, StoreFiles, Usage, is_default,
};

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
    /// The task of which it is a trial, together with runs of other scenarios.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial_of: Option<String>,
    /// Where the scenario is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// The line of each turn in that file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turn_lines: Vec<u32>,
    /// The first state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// The store before the first turn; `store_change` events lead from it to the session's.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub initial_store: Json,
    #[serde(default, skip_serializing_if = "StoreFiles::is_empty")]
    pub initial_store_files: StoreFiles,
    pub events: Vec<Event>,
    /// In the order of their events.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaches: Vec<crate::Breach>,
    /// As last saved.
    #[serde(default)]
    pub session: SavedSession,
    /// The agent's, judge's and persona's calls together.
    #[serde(default, skip_serializing_if = "is_default")]
    pub usage: Usage,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// The allowances that silenced something in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Allowance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    /// Its scenario has no check, so a pass says only that the conversation ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_smoke_test: bool,
}

/// What tells a run from all others. Results are in the order of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct RunKey {
    pub pack: String,
    pub scenario: String,
    pub provider: String,
    pub source: Source,
    pub trial: u32,
}

/// A pack, scenario, provider and source: what the trials of one another share.
pub type Cell<'a> = (&'a str, &'a str, &'a str, Source);

impl RunKey {
    pub fn cell(&self) -> Cell<'_> {
        (&self.pack, &self.scenario, &self.provider, self.source)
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
}

impl Run {
    pub fn key(&self) -> RunKey {
        let Self { pack, scenario, provider, source, trial, .. } = self;
        RunKey {
            pack: pack.clone(),
            scenario: scenario.clone(),
            provider: provider.clone(),
            source: *source,
            trial: *trial,
        }
    }

    pub fn cell(&self) -> Cell<'_> {
        (&self.pack, &self.scenario, &self.provider, self.source)
    }

    pub fn id(&self) -> String {
        self.key().id()
    }

    pub fn title(&self) -> String {
        self.key().title()
    }

    /// The first state and each one entered after it.
    pub fn path(&self) -> Vec<&str> {
        let entered = self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Transition { to, .. } => Some(to.as_str()),
            _ => None,
        });
        self.start.as_deref().into_iter().chain(entered).collect()
    }

    pub fn moves(&self) -> Vec<PathMove> {
        let step = |event: &Event| match &event.kind {
            EventKind::Transition { from, to, event, redirected_from } => Some(PathMove {
                from: from.clone(),
                to: to.clone(),
                event: event.clone(),
                redirected_from: redirected_from.clone(),
            }),
            _ => None,
        };
        self.events.iter().filter_map(step).collect()
    }

    pub fn assertions(&self) -> impl Iterator<Item = &AssertionResult> {
        self.events.iter().filter_map(|event| match &event.kind {
            EventKind::Assertion(result) => Some(&**result),
            _ => None,
        })
    }

    /// The tool of each call that waits for a person as it ends.
    pub fn waiting_tools(&self) -> Vec<String> {
        let mut waiting = std::collections::BTreeMap::new();
        for event in &self.events {
            match &event.kind {
                EventKind::Approval { call, name, status: Approval::Awaiting, .. } => {
                    _ = waiting.insert(call, name.clone())
                }
                EventKind::Approval { call, .. }
                | EventKind::ToolResult { call, .. }
                | EventKind::ToolRan { call, .. } => _ = waiting.remove(call),
                _ => {}
            }
        }
        waiting.into_values().collect()
    }

    /// The store once the first `events` had happened.
    pub fn store_after(&self, events: usize) -> Json {
        let mut store = self.initial_store.clone();
        for event in self.events.iter().take(events) {
            if let EventKind::StoreChange { changes, .. } = &event.kind {
                changes.iter().for_each(|change| change.apply(&mut store));
            }
        }
        store
    }

    /// Its text in `results.json`, without what [`crate::Results::store_files`] holds.
    pub fn to_json(&self) -> Vec<u8> {
        const USUAL_EVENT_BYTES: usize = 320;
        let write = |run: &Self| {
            let mut text = Vec::with_capacity(run.events.len() * USUAL_EVENT_BYTES);
            serde_json::to_writer(&mut text, run).expect("a run has string keys only");
            text
        };
        if self.initial_store_files.is_empty() && self.session.store_files.is_empty() {
            return write(self);
        }
        let mut run = self.clone();
        run.initial_store_files.take_from(&mut run.initial_store);
        run.session.store_files.take_from(&mut run.session.store);
        write(&run)
    }

    /// Makes the stores of a run that was read whole again. The error is a message for the user.
    pub fn restore_stores(&mut self, contents: &FileContents) -> Result<(), String> {
        let initial = self.initial_store_files.restore_to(&mut self.initial_store, contents);
        let saved = self.session.store_files.restore_to(&mut self.session.store, contents);
        initial.and(saved).map_err(|key| format!("`store_files` lacks the file of `{key}` in the run {}", self.id()))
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
    /// The allowances that silenced something in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Allowance>,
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
    pub fn cell(&self) -> Cell<'_> {
        (&self.pack, &self.scenario, &self.provider, self.source)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathCount {
    pub path: Vec<String>,
    pub count: u32,
}
