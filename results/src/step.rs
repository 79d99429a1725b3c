//! A step of a composition, which is a fixed graph that a state runs in place of a model call.

use serde::{Deserialize, Serialize};

use crate::Location;

/// What became of one step. Values are JSON text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ComposedStep {
    pub composition: String,
    pub step: String,
    /// `prompt`, `agent`, `tool`, `branch` or `parallel`.
    #[serde(rename = "type")]
    pub kind: String,
    pub status: StepStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<StepCall>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    #[default]
    Completed,
    Skipped,
    Failed,
}

/// One of the two ways out of a branch step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Whether the predicate holds.
    pub holds: bool,
    /// `None` for a missing `else`.
    pub to: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    pub name: String,
    pub arguments: String,
    pub result: String,
    pub error: Option<crate::ToolErrorKind>,
}

/// A choice that some run should make.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub composition: String,
    pub step: String,
    pub choice: Choice,
    pub at: Location,
}

impl Choice {
    pub fn describe(&self) -> String {
        format!("{} {}", if self.holds { "then" } else { "else" }, self.to.as_deref().unwrap_or("nothing"))
    }
}

impl Branch {
    pub fn describe(&self) -> String {
        format!("{}.{}: {}", self.composition, self.step, self.choice.describe())
    }

    pub fn is_taken_in(&self, step: &ComposedStep) -> bool {
        self.composition == step.composition && self.step == step.step && step.choice.as_ref() == Some(&self.choice)
    }
}
