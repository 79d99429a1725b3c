//! An agent that is an object of a Python framework, and what is read from it.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use runthrough_lang::source::Span;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct PythonAgent {
    pub import: Import,
    /// `None` where no Python can be started, as in a browser.
    pub imported: Option<Arc<dyn Imported>>,
    /// The fault that `mutate` has its process plant: the kind, and the names that say where.
    pub planted: Option<(&'static str, Vec<String>)>,
    /// The pack has a `workflow` of its own.
    pub is_specified: bool,
    pub drift: Vec<Drift>,
}

/// How to load it. Paths are from the pack's folder.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// `MODULE:OBJECT`, as `context` is.
    pub object: String,
    pub interpreter: String,
    pub path: Vec<String>,
    pub working_folder: String,
    pub context: Option<String>,
    pub store: Option<PythonStore>,
    pub variables: Vec<(String, String)>,
    pub may_fork: bool,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PythonStore {
    /// `MODULE:OBJECT`.
    Object(String),
    Sqlite(String),
}

/// A host's way to load the agents of the suite in one folder.
pub trait Importer: Debug + Send + Sync {
    fn import(&self, import: &Import) -> Result<Arc<dyn Imported>, Problem>;
}

/// A process that has loaded the agent. It lasts as long as the suite, and its host starts each run from it.
pub trait Imported: Any + Debug + Send + Sync {
    fn outline(&self) -> &Outline;

    fn is_sandboxed(&self) -> bool;

    fn check(&self, names: &PythonNames) -> Result<Checked, Problem>;
}

/// The Python objects that a pack names beside its agent.
#[derive(Debug, Default, Serialize)]
pub struct PythonNames {
    pub rules: Vec<String>,
    pub exceptions: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Checked {
    /// By the name that is at fault.
    pub problems: BTreeMap<String, Problem>,
    /// The user's own modules that are loaded by now.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Problem {
    /// The key of `agent` that is at fault.
    pub key: String,
    pub message: String,
    pub detail: Option<String>,
    /// The user's modules in which it may be mended.
    #[serde(default)]
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Outline {
    /// The first is the entry.
    pub states: Vec<OutlinedState>,
    pub tools: Vec<OutlinedTool>,
    pub guardrails: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct OutlinedState {
    pub name: String,
    pub tools: Vec<String>,
    /// What else can be called here: handoffs, structured answers and the tools of nested agents.
    pub other_calls: Vec<String>,
    pub next: Vec<String>,
    /// The states that can follow with no edge: where the next turn starts, or what runs side by side with this one.
    pub followed_by: Vec<String>,
    /// False if some can be known only by running the agent.
    pub lists_all_tools: bool,
    pub lists_all_edges: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct OutlinedTool {
    pub name: String,
    pub description: String,
    /// A JSON Schema, or null.
    pub parameters: Value,
    pub place: Option<SourcePlace>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SourcePlace {
    pub file: String,
    pub line: u32,
}

impl PythonAgent {
    pub fn outline(&self) -> Option<&Outline> {
        self.imported.as_deref().map(Imported::outline)
    }
}

impl Problem {
    pub fn new(key: &str, message: impl Into<String>) -> Self {
        Self { key: key.to_owned(), message: message.into(), detail: None, files: Vec::new() }
    }
}

impl Outline {
    pub fn state(&self, name: &str) -> Option<&OutlinedState> {
        self.states.iter().find(|state| state.name == name)
    }

    pub fn lists_all_tools(&self) -> bool {
        self.states.iter().all(|state| state.lists_all_tools)
    }
}

/// One way in which the pack's specification is not what the agent is.
#[derive(Clone, Debug)]
pub struct Drift {
    /// Such as "the edges from `billing`".
    pub subject: String,
    pub summary: String,
    pub in_pack: String,
    pub in_agent: String,
    pub span: Span,
}
