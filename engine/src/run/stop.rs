//! Why a run ends early.

use runthrough_results::{Detail, Verdict};

use crate::script::ScriptError;
use crate::source::Span;
use crate::template::RenderError;

pub type Flow<T = ()> = Result<T, Stop>;

#[derive(Debug)]
pub struct Stop {
    pub verdict: Verdict,
    pub detail: Box<Detail>,
    /// The conversation is not the agent's own doing, so checking it would only mislead.
    pub cut_short: bool,
}

impl Stop {
    /// The agent, or its script, did wrong.
    pub fn failed(message: impl Into<String>, at: &Span) -> Self {
        let detail = Detail { message: Some(message.into()), at: Some(at.location()), ..Detail::default() };
        Self { verdict: Verdict::Failed, detail: Box::new(detail), cut_short: false }
    }

    /// The run could not finish.
    pub fn broken(message: impl Into<String>, at: &Span) -> Self {
        Self { verdict: Verdict::Error, cut_short: true, ..Self::failed(message, at) }
    }

    pub fn hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.detail.hint = hint.into();
        self
    }
}

impl From<RenderError> for Stop {
    fn from(error: RenderError) -> Self {
        Self::broken(error.message, &error.at)
    }
}

impl From<ScriptError> for Stop {
    fn from(error: ScriptError) -> Self {
        Self::broken(error.message, &error.at)
    }
}
