//! Messages that point at a line of the user's files.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Code, is_default};

/// A place in a pack's file. Lines and columns count characters from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    /// Relative to the pack's folder, with `/` separators.
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// How many characters of the line to mark.
    pub length: u32,
    /// The source line, cut if very long.
    pub excerpt: String,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// Worth knowing, and never a reason to fail.
    Note,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// Something wrong or doubtful in a suite's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub code: Code,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, at: Option<Location>, message: impl Into<String>) -> Self {
        Self { severity, at, message: message.into(), hint: None, code }
    }

    pub fn with_hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}
