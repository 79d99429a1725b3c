//! What a check finds.

use serde_json::Value;

use crate::template::Template;

pub struct Finding {
    /// From 0 to 1.
    pub score: f64,
    pub expected: String,
    pub actual: String,
    pub hint: Option<String>,
    /// The calls that it is about. A passing assertion thereby expects them, refused or not.
    pub evidence: Vec<u32>,
}

impl Finding {
    pub fn new(holds: bool, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self::ratio(usize::from(holds), 1, expected, actual)
    }

    /// Scores `met` out of `of`; nothing out of nothing is full marks.
    pub fn ratio(met: usize, of: usize, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        let score = if met >= of { 1.0 } else { met as f64 / of as f64 };
        Self { score, expected: expected.into(), actual: actual.into(), hint: None, evidence: Vec::new() }
    }

    /// Adds a hint, which is worked out only if the check fell short.
    pub fn hint(mut self, hint: impl FnOnce() -> Option<String>) -> Self {
        if self.score < 1.0 {
            self.hint = hint();
        }
        self
    }

    pub fn about(mut self, calls: impl IntoIterator<Item = u32>) -> Self {
        self.evidence.extend(calls);
        self
    }
}

/// A finding, or what the run must do to get one.
pub enum Outcome {
    Found(Finding),
    Ask(Question),
    RunTool {
        name: String,
        arguments: Value,
        then: Box<dyn FnOnce(Result<String, String>) -> Finding>,
    },
    /// The check cannot be made, for this reason.
    Broken(String),
}

impl From<Finding> for Outcome {
    fn from(finding: Finding) -> Self {
        Self::Found(finding)
    }
}

/// What a judge is asked.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub criteria: Vec<String>,
    pub rubric: Option<String>,
    /// What is to be judged, and any more material, by heading.
    pub sections: Vec<(&'static str, String)>,
    /// Replaces the judge's standing instructions.
    pub instructions: Option<Template>,
    pub judge: Option<String>,
    pub model: Option<String>,
    /// The check has already held on its own, and passes on that if there is no judge.
    pub optional: bool,
}
