//! What the runs of a suite must settle between them, and what its author has allowed.

use serde::{Deserialize, Serialize};

use crate::{Code, Diagnostic, Location, Severity, is_default};

/// Leave to pass in spite of one lint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Allowance {
    /// `None` for one from the command line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    pub code: Code,
    pub reason: String,
}

/// A name on whose absence a check rests. Unless some run shows it, the check could not have failed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sought {
    /// One of the roots below, and the keys from there.
    pub path: Vec<String>,
    pub at: Location,
    /// Some script builds a map with a key of that name, though it is not known where the map goes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_in_a_script: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<Allowance>,
}

impl Sought {
    /// A step that stands for any item, key or tool.
    pub const ANY: &str = "*";
    pub const STORE: &str = "store";
    /// The next step of these three is a tool's name.
    pub const TOOL: &str = "tool";
    pub const ARGUMENTS: &str = "arguments";
    pub const RESULT: &str = "result";
    pub const REQUEST: &str = "request";
    /// The result of a service check.
    pub const RETURNED: &str = "returned";

    pub fn new(path: Vec<String>, at: Location) -> Self {
        Self { path, at, is_in_a_script: false, allowed_by: None }
    }

    pub fn code(&self) -> Code {
        if self.path.first().is_some_and(|root| root == Self::TOOL) {
            Code::MisnamedTool
        } else {
            Code::KeyNeverPresent
        }
    }

    /// The steps that say which value it is in, and the keys within that value.
    pub fn split(&self) -> (&[String], &[String]) {
        let is_of_a_tool = self.path.first().is_some_and(|root| root == Self::ARGUMENTS || root == Self::RESULT);
        self.path.split_at((1 + usize::from(is_of_a_tool)).min(self.path.len()))
    }
}

/// A lint that one run met, and that is an error only if all the runs in its reach did.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doubt {
    pub reach: Reach,
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowed_by: Option<Allowance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// The runs of the scenario as it is written: its logs, trials and providers.
    Scenario,
    /// The pack's runs on the same provider.
    Provider,
    /// The pack's runs that are no logs.
    Played,
    Pack,
}

impl Diagnostic {
    /// A lint as an error, with the way to allow it. `by_flag` is for a suite whose files cannot take `allow`.
    pub fn denied(self, by_flag: bool) -> Self {
        let way_out = match by_flag {
            true => format!("if it is meant, pass: --allow {}", self.code.as_str()),
            false => format!("if it is meant, add: allow: {{{}: REASON}}", self.code.as_str()),
        };
        let hint = self.hint.map_or(way_out.clone(), |own| format!("{own}\n{way_out}"));
        Self { severity: Severity::Error, hint: Some(hint), ..self }
    }
}

impl From<Diagnostic> for crate::Detail {
    fn from(Diagnostic { message, hint, at, code, .. }: Diagnostic) -> Self {
        Self { message: Some(message), hint, at, code, ..Self::default() }
    }
}
