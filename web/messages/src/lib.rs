//! What the playground page and its worker say to each other. The page cannot link the worker, which holds the engine.

use std::collections::BTreeMap;

use runthrough_results::{Diagnostic, Event};
use serde::{Deserialize, Serialize};

/// Part of the public JavaScript API: see `web/worker/src/api.d.ts`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunOptions {
    pub suite: Option<String>,
}

/// Part of the public JavaScript API: see `web/worker/src/api.d.ts`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunOutput {
    pub suites: Vec<String>,
    pub suite: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub results: Option<String>,
}

/// The files in the playground, and which suite among them is meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Project {
    pub files: BTreeMap<String, String>,
    pub suite: Option<String>,
}

/// A turn that the user is authoring.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTurn {
    /// The scenario's file, relative to the pack. It is created if it does not exist.
    pub file: String,
    pub user: String,
    pub steps: Vec<Step>,
    /// Assertions, each as one line of YAML.
    pub expect: Vec<String>,
}

/// One thing that the scripted model does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Transition(String),
    /// The arguments are YAML or JSON.
    Call {
        tool: String,
        arguments: String,
    },
    Say(String),
}

/// How far a [`NewTurn`] got when it was played.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnPreview {
    /// What has happened in the turn so far.
    pub trace: Vec<Event>,
    /// What the model may do next; `None` once the turn has ended.
    pub offer: Option<Offer>,
    /// Assertions that hold for the ended turn, each as one line of YAML.
    pub suggestions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub state: Option<String>,
    /// Each event with its target.
    pub events: Vec<(String, String)>,
    /// Each tool with a starting point for its arguments.
    pub tools: Vec<(String, String)>,
}

/// The scenario files that cover missed transitions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    /// Each path, relative to the suite's folder, with its text.
    pub files: Vec<(String, String)>,
    /// Each transition that could not be covered, and why.
    pub notes: Vec<String>,
    /// For a format that lists its scenarios: the new main file among `files`, which lists the new ones too.
    pub suite: Option<String>,
}
