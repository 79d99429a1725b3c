//! What the playground page says to its workers and to `runthrough ui`. The page cannot link the engine.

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

/// Asks for the results of the files as they now are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRequest {
    /// It grows with each request.
    pub number: u32,
    /// That of the request whose runs the page holds, or 0.
    pub known: u32,
    pub suite: Option<String>,
    pub reach: Reach,
    /// The id of a run, if the click is for that alone.
    pub run: Option<String>,
}

/// How much a run may do. Only `runthrough ui` can do more than the first, and it does so only on a click.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// No program is started, and nothing is sent.
    #[default]
    Offline,
    /// As `runthrough run`.
    Usual,
    Live,
    Record,
}

/// An answer to a [`RunRequest`]. `runthrough ui` gives several, as its runs finish.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Update {
    pub suites: Vec<String>,
    pub suite: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if the suite does not load.
    pub ran: Option<Ran>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ran {
    /// A `results.json` with no runs.
    pub results: String,
    /// Each run's id, and its JSON unless the page already holds it.
    pub runs: Vec<(String, Option<String>)>,
    /// The runs that are still to come.
    pub waiting: usize,
    /// `None` until all have come.
    pub standing: Option<Standing>,
    /// For each tool, the names of its arguments.
    pub arguments: BTreeMap<String, Vec<String>>,
}

/// What the runs come to, and how far that can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    /// The one that `runthrough run` gives for these results.
    pub exit_code: u8,
    /// How many runs wait for a click, with no earlier result to show.
    pub unplayed: usize,
    /// The ids of the runs that were kept from a click, and may no longer be true.
    pub stale: Vec<String>,
    /// The files that have changed since those were played.
    pub changed: Vec<String>,
}

/// What results are compared with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// They are run with the suite that is now chosen.
    Files(BTreeMap<String, String>),
    /// The text of a `results.json`.
    Results(String),
}

/// A file of the suite, with something added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Addition {
    pub file: String,
    pub text: String,
    /// What goes wrong in the scenario now.
    pub faults: Vec<String>,
}

/// A turn that the user is authoring.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewTurn {
    /// The scenario's file, relative to the pack. It is created if it does not exist.
    pub file: String,
    pub user: String,
    /// In place of `user`: a tool whose calls wait, and whether they are approved.
    pub decision: Option<(String, bool)>,
    pub steps: Vec<AuthoredStep>,
    /// Assertions, each as one line of YAML.
    pub expect: Vec<String>,
}

/// One thing that the scripted model does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AuthoredStep {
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

/// What a dropped log came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ImportedLog {
    /// Each path, relative to the pack's folder, with its text.
    pub files: Vec<(String, String)>,
    /// The files are a pack of their own, as the log does not play in the open one.
    pub is_new_pack: bool,
    pub notes: Vec<String>,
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
