//! Rules that every step of every conversation must obey.

use runthrough_lang::pattern::Pattern;
use runthrough_lang::script::ScriptCall;
use runthrough_lang::source::Span;

#[derive(Clone, Debug)]
pub struct Invariant {
    pub name: String,
    pub span: Span,
    /// Those whose calls it is about; none for [`Rule::Holds`] and [`Rule::Python`].
    pub tools: Vec<String>,
    pub rule: Rule,
    pub lints: crate::Lints,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Holds(Condition),
    /// One of these must have succeeded before.
    OnlyAfter(Vec<String>),
    UserSaid(Pattern),
    /// `per` names an argument.
    AtMost {
        most: u32,
        per: Option<String>,
        /// A call that failed counts too, as it may have written before it did.
        counts_attempts: bool,
    },
    /// A person approved each call that ran.
    Approved,
    /// `MODULE:FUNCTION`, which a Python agent's process runs after every call.
    Python(String),
    /// No call is a fault of this kind: a crash, a failure that wrote, or a lookup that did.
    Never(runthrough_results::FindingKind),
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub expression: ScriptCall,
    /// The names in it that are variables.
    pub variables: std::collections::BTreeSet<String>,
    /// The keys of `before` that it reads, unless it may read all.
    pub earlier_keys: Option<Vec<String>>,
    /// It is true of any step that is no call of one of these.
    pub only_for_tools: Option<Vec<String>>,
}

impl Invariant {
    /// Then a conversation tests it by not doing that thing.
    pub fn only_forbids(&self) -> bool {
        match &self.rule {
            Rule::AtMost { most, .. } => *most == 0,
            Rule::Holds(condition) => condition.variables.iter().all(|name| name == "tool" || name == "state"),
            _ => false,
        }
    }
}

impl Condition {
    /// What it is given, beside `store`, `data` and `now`, which every script sees.
    pub const PARAMETERS: [&str; 5] = ["before", "state", "tool", "args", "result"];

    pub fn uses(&self, variable: &str) -> bool {
        self.variables.contains(variable)
    }
}
