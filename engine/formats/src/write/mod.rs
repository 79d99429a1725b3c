//! Writes scenarios and their parts. Whatever adds to a suite does so through here.

mod add_check;
mod append;
mod arena;
mod check;
mod native;

pub use add_check::with_check;
pub use append::with_turn;
pub use arena::ArenaWriter;
pub use check::{CheckDraft, literal_key, literal_matcher, literal_text, literal_value};
pub use native::{block_lines, scenario_file, turn_lines};
use serde_json::Value;

pub const IMPORTED_TAG: &str = "imported";

/// A scenario in no format yet.
#[derive(Clone, Debug, Default)]
pub struct ScenarioDraft {
    pub id: String,
    /// The file's first line.
    pub comment: String,
    pub description: String,
    pub tags: Vec<String>,
    /// Other keys of a native scenario, with their values.
    pub settings: Vec<(String, Value)>,
    pub turns: Vec<TurnDraft>,
    pub closing: Vec<CheckDraft>,
}

#[derive(Clone, Debug, Default)]
pub struct TurnDraft {
    /// Text, and never a template.
    pub user: String,
    /// The agent speaks with no message of the user.
    pub is_unasked: bool,
    /// If there are any, they stand in place of the user's message.
    pub decisions: Vec<DecisionDraft>,
    pub advance: Option<String>,
    pub steps: Vec<StepDraft>,
    pub expect: Vec<CheckDraft>,
    /// Follows its assertions.
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub struct DecisionDraft {
    pub tool: String,
    pub approves: bool,
    pub edits: Option<Value>,
}

impl DecisionDraft {
    /// A bare name would decide on all of the tool's calls among those that are `waiting`.
    pub fn of_the_first(tool: &str, approves: bool, waiting: &[String]) -> Self {
        let is_one_of_several = waiting.iter().filter(|other| *other == tool).count() > 1;
        Self { tool: tool.to_owned(), approves, edits: is_one_of_several.then(|| Value::Object(Default::default())) }
    }
}

#[derive(Clone, Debug)]
pub enum StepDraft {
    /// Text, and never a template.
    Say(String),
    Call {
        tool: String,
        arguments: Value,
    },
    Transition(String),
    /// Calls in one step, each a tool with its arguments, after any text.
    Several {
        say: String,
        calls: Vec<(String, Value)>,
    },
}

/// Text as a YAML scalar.
fn scalar(text: &str) -> String {
    runthrough_lang::yaml::flow(&text.into())
}

/// As [`scalar`], with no quotes around a plain sentence.
fn sentence(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.ends_with('.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ' || c == '.');
    if is_plain { text.to_owned() } else { scalar(text) }
}

/// The first of `stem`, `stem-2`, `stem-3`… that is free.
pub fn free_name(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2u32..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Words as an id, in letters that any file system takes.
pub fn slug(words: &str) -> String {
    let lower = words.to_ascii_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    runthrough_lang::text::prefix(&words.join("-"), 60).to_owned()
}
