//! Why a run ends early.

use runthrough_lang::script::ScriptError;
use runthrough_lang::source::Span;
use runthrough_lang::template::RenderError;
use runthrough_results::Diagnostic;
use runthrough_results::{Code, Detail, Verdict};
use serde::{Deserialize, Serialize};

pub type Flow<T = ()> = Result<T, Stop>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub verdict: Verdict,
    pub detail: Box<Detail>,
    /// The conversation is not the agent's own doing, so checking it would only mislead.
    pub cut_short: bool,
}

impl Stop {
    /// The agent, or its script, did wrong.
    pub fn failed(code: Code, message: impl Into<String>, at: &Span) -> Self {
        let detail = Detail { message: Some(message.into()), at: Some(at.location()), code, ..Detail::default() };
        Self { verdict: Verdict::Failed, detail: Box::new(detail), cut_short: false }
    }

    /// The run could not finish.
    pub fn broken(code: Code, message: impl Into<String>, at: &Span) -> Self {
        Self { verdict: Verdict::Error, cut_short: true, ..Self::failed(code, message, at) }
    }

    /// For a scripted call. `told` is the error that the model would be given.
    pub fn invalid_arguments(tool: &str, told: &str, step: &Span) -> Self {
        let mut stop =
            Self::failed(Code::InvalidArguments, format!("`{tool}` did not run, as its arguments are invalid"), step);
        stop.detail.actual = Some(runthrough_lang::text::clip(told));
        stop.hint(format!("if that is the point, add `tool_failed: {tool}` to the turn's `expect`"))
    }

    pub fn hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.detail.hint = hint.into();
        self
    }
}

impl From<RenderError> for Stop {
    fn from(error: RenderError) -> Self {
        Self::broken(Code::Template, error.message, &error.at)
    }
}

impl From<ScriptError> for Stop {
    fn from(error: ScriptError) -> Self {
        const HINT: &str =
            "if a tool means to turn the call down, `refuse(\"why\")` tells the model; `throw` is a fault";
        let hint = error.was_thrown().then(|| HINT.to_owned());
        Self::broken(Code::Script, error.message, &error.at).hint(hint)
    }
}

impl From<Diagnostic> for Stop {
    fn from(Diagnostic { code, message, at, hint, .. }: Diagnostic) -> Self {
        let detail = Detail { message: Some(message), at, hint, code, ..Detail::default() };
        Self { verdict: Verdict::Error, detail: Box::new(detail), cut_short: true }
    }
}
