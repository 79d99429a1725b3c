//! What a check finds.

use std::sync::Arc;

use runthrough_lang::matcher::Mismatch;
use runthrough_lang::script::ScriptCall;
use runthrough_lang::template::Template;
use runthrough_results::{Code, Json};
use serde_json::Value;

use crate::trace::{Call, CallOutcome};

pub struct Finding {
    /// From 0 to 1.
    pub score: f64,
    pub expected: String,
    pub actual: String,
    pub hint: Option<String>,
    /// The calls that it is about. A passing assertion thereby expects them, refused or not.
    pub evidence: Vec<u32>,
    pub doubt: Option<Doubt>,
    /// Why it would prove nothing if it held, as only a run can show.
    pub lint: Option<(Code, String)>,
    /// What it forbids, such as "`refund`", for the evidence of a pass.
    pub forbidden: Option<Arc<str>>,
    /// There was nothing for it to look at, so holding is no evidence.
    pub is_untested: bool,
    /// A list differs as a whole, but has a listed item. A negation was likely meant to forbid that item.
    pub has_listed_item: bool,
}

/// Why a score is not the whole truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It met a value that cannot be compared, so neither it nor its negation can pass.
    Incomparable,
    /// Only the case of a text decides it.
    OtherCase,
    /// It depends on what became of a call, which is not known.
    UnknownOutcome,
}

/// What was wanted of a value, and what was found.
pub struct Difference {
    pub expected: String,
    pub actual: String,
    pub doubt: Option<Doubt>,
}

impl Difference {
    pub fn new(expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self { expected: expected.into(), actual: actual.into(), doubt: None }
    }

    /// For a value called `root`.
    pub fn of(mismatch: &Mismatch, root: &str) -> Self {
        let (expected, actual) = mismatch.describe(root);
        let doubt = mismatch.is_incomparable.then_some(Doubt::Incomparable);
        Self { expected, actual, doubt: doubt.or(mismatch.is_only_by_case.then_some(Doubt::OtherCase)) }
    }
}

impl From<Difference> for Finding {
    fn from(Difference { expected, actual, doubt }: Difference) -> Self {
        Self { doubt, ..Self::new(false, expected, actual) }
    }
}

/// The very thing that a negative check forbids.
pub enum Breach {
    Say(String),
    /// Each with its arguments, and all of them succeed.
    Calls(Vec<(String, Value)>),
    FailedCall(String),
    Enter(String),
    Store(Json),
}

impl Finding {
    pub fn new(holds: bool, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        Self::ratio(usize::from(holds), 1, expected, actual)
    }

    /// Scores `met` out of `of`; nothing out of nothing is full marks.
    pub fn ratio(met: usize, of: usize, expected: impl Into<String>, actual: impl Into<String>) -> Self {
        let score = if met >= of { 1.0 } else { met as f64 / of as f64 };
        Self {
            score,
            expected: expected.into(),
            actual: actual.into(),
            hint: None,
            evidence: Vec::new(),
            doubt: None,
            lint: None,
            forbidden: None,
            is_untested: false,
            has_listed_item: false,
        }
    }

    /// Adds a hint, which is worked out only if the check fell short.
    pub fn hint(mut self, hint: impl FnOnce() -> Option<String>) -> Self {
        if self.score < 1.0 {
            self.hint = hint();
        }
        self
    }

    /// For a check that holds if some of these calls fit: with one unknown, falling short decides nothing.
    pub fn needing_some<'a>(self, calls: impl Iterator<Item = &'a Call>) -> Self {
        if self.score < 1.0 { self.doubting_unknown(calls) } else { self }
    }

    /// For a check that holds if all of these calls fit.
    pub fn needing_all<'a>(self, calls: impl Iterator<Item = &'a Call>) -> Self {
        if self.score < 1.0 { self } else { self.doubting_unknown(calls) }
    }

    pub fn doubting_unknown<'a>(mut self, mut calls: impl Iterator<Item = &'a Call>) -> Self {
        if calls.any(|call| call.outcome() == CallOutcome::Unknown) {
            self.doubt = Some(Doubt::UnknownOutcome);
        }
        self
    }

    pub fn flagged(self, code: Code, message: Option<impl Into<String>>) -> Self {
        Self { lint: self.lint.or(message.map(|message| (code, message.into()))), ..self }
    }

    pub fn forbidding(self, what: &Arc<str>) -> Self {
        Self { forbidden: Some(what.clone()), ..self }
    }

    pub fn about(mut self, calls: impl IntoIterator<Item = u32>) -> Self {
        self.evidence.extend(calls);
        self
    }
}

/// A finding, or what the run must do to get one.
pub enum Tested {
    Found(Finding),
    Ask(Question),
    RunTool {
        name: String,
        arguments: Value,
        then: Box<dyn FnOnce(Result<String, String>) -> Finding>,
    },
    /// A script decides, given the conversation.
    RunScript(ScriptCall),
    /// Whether a model could still bring the conversation to a terminal state.
    SearchForAnEnd,
    /// The check cannot be made, for this reason.
    Broken(String),
}

impl From<Finding> for Tested {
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
    /// The least score that counts as a yes.
    pub pass_mark: f64,
    /// Replaces the judge's standing instructions.
    pub instructions: Option<Template>,
    pub judge: Option<String>,
    pub model: Option<String>,
    /// The check has already held on its own, and passes on that if there is no judge.
    pub optional: bool,
}
