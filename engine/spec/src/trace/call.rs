//! A call, as all of its events so far leave it.

use std::sync::{Arc, OnceLock};

use runthrough_lang::limits;
use runthrough_lang::matcher::equal;
use runthrough_results::{Approval, EventKind, ToolErrorKind, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Searchable;
use crate::Builtin;

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub number: u32,
    pub name: String,
    /// Those with which it ran, once it has.
    pub arguments: Arc<Value>,
    /// No source shows its arguments.
    pub lacks_arguments: bool,
    pub state: Option<String>,
    /// `None` until it has run, or if no source shows it.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::present")]
    pub result: Option<Arc<Value>>,
    pub error: Option<ToolErrorKind>,
    pub approval: Option<Approval>,
    /// As the person approved it.
    approved_arguments: Option<Arc<Value>>,
    /// The person changed them first.
    pub was_edited: bool,
    /// A source shows that it ran, and not what it answered.
    pub is_known_to_run: bool,
    /// The index of the event at which it was made, or at which a later turn took it up.
    pub taken_up: usize,
    /// It is among the answered calls of its tool.
    pub(super) is_counted: bool,
    #[serde(skip)]
    text: OnceLock<Searchable>,
}

/// What became of a call. Matchers and scripts see one word for all that have not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    /// The model asked for it, and nothing came of that.
    #[serde(rename = "never_ran")]
    Proposed,
    #[serde(rename = "never_ran")]
    Awaiting,
    #[serde(rename = "never_ran")]
    Denied,
    /// It was not offered, had invalid arguments, or the engine said no.
    #[serde(rename = "never_ran")]
    Refused,
    Succeeded,
    /// The tool answered with an error, or said no.
    Failed,
    /// No source tells.
    Unknown,
}

impl CallOutcome {
    pub const NAMES: [&str; 4] = ["succeeded", "failed", "never_ran", "unknown"];
}

impl Call {
    pub(super) fn new(
        number: u32,
        name: String,
        arguments: &Arc<Value>,
        state: Option<String>,
        taken_up: usize,
    ) -> Self {
        let (result, error, approval, approved_arguments, was_edited, is_known_to_run, text) = Default::default();
        let (arguments, lacks_arguments) = or_empty(arguments);
        Self {
            number,
            name,
            arguments,
            lacks_arguments,
            state,
            result,
            error,
            approval,
            approved_arguments,
            was_edited,
            is_known_to_run,
            taken_up,
            is_counted: false,
            text,
        }
    }

    /// Takes in a later event of its own.
    pub(super) fn follow(&mut self, event: &EventKind) {
        let (arguments, result, error) = match event {
            EventKind::ToolResult { arguments, result, error, .. } => (arguments, Some(result.clone()), *error),
            EventKind::ToolRan { arguments, .. } => {
                self.is_known_to_run = true;
                (arguments, None, None)
            }
            EventKind::Approval { arguments, status, .. } => {
                self.approval = Some(*status);
                self.was_edited |= arguments.is_some();
                let shown = arguments.clone().or((!self.lacks_arguments).then(|| self.arguments.clone()));
                self.approved_arguments = shown.filter(|_| *status == Approval::Approved);
                (arguments, None, None)
            }
            _ => return,
        };
        (self.result, self.error, self.text) = (result, error, OnceLock::new());
        if let Some(arguments) = arguments {
            (self.arguments, self.lacks_arguments) = or_empty(arguments);
        }
    }

    pub fn outcome(&self) -> CallOutcome {
        use ToolErrorKind::{Crashed, Failed, InvalidArguments, NotOffered, NotRun, Refused, Repeated};
        match (self.error, self.approval) {
            (Some(NotRun), _) => CallOutcome::Proposed,
            (Some(NotOffered | InvalidArguments | Repeated), _) => CallOutcome::Refused,
            (Some(Refused), _) if Builtin::named(&self.name).is_some() => CallOutcome::Refused,
            (Some(Failed | Crashed | Refused), _) => CallOutcome::Failed,
            (None, _) if self.result.is_some() => CallOutcome::Succeeded,
            (None, _) if self.is_known_to_run => CallOutcome::Unknown,
            (None, Some(Approval::Awaiting)) => CallOutcome::Awaiting,
            (None, Some(Approval::Denied)) => CallOutcome::Denied,
            (None, Some(Approval::Approved) | None) => CallOutcome::Unknown,
        }
    }

    pub fn has_not_run(&self) -> bool {
        !matches!(self.outcome(), CallOutcome::Succeeded | CallOutcome::Failed | CallOutcome::Unknown)
    }

    /// It is false for a call of which it is not known whether it ran.
    pub fn has_run(&self) -> bool {
        self.own_result().is_some() || self.is_known_to_run
    }

    /// What the tool itself answered. What the engine says in place of a tool is no result.
    pub fn own_result(&self) -> Option<&Arc<Value>> {
        if self.has_not_run() { None } else { self.result.as_ref() }
    }

    /// The result as the model saw it.
    pub fn result_text(&self) -> &Searchable {
        self.text.get_or_init(|| Searchable::new(self.result.as_deref().map(result_text).unwrap_or_default()))
    }

    /// The model was told of an error, by the tool or by the engine.
    pub fn got_error(&self) -> bool {
        self.error.is_some_and(|error| !matches!(error, ToolErrorKind::Repeated | ToolErrorKind::NotRun))
    }

    /// Those that a person approved, if it ran with another value for one of them. An agent may add its defaults, and
    /// may turn `"5"` into 5.
    pub fn unkept_approval(&self) -> Option<&Value> {
        let plain = |value: &Value| value.as_str().map_or_else(|| json::compact(value), str::to_owned);
        let is_kept = |(name, approved): (&String, &Value)| {
            let ran = &self.arguments[name];
            equal(approved, ran) || plain(approved) == plain(ran)
        };
        let approved = self.approved_arguments.as_deref().filter(|_| !self.lacks_arguments)?;
        (!approved.as_object()?.iter().all(is_kept)).then_some(approved)
    }

    /// For a call that has not run.
    pub fn why_not_run(&self) -> &str {
        match self.outcome() {
            CallOutcome::Awaiting => "it awaits approval",
            CallOutcome::Denied => "it was denied",
            _ => self.result_text(),
        }
    }
}

/// Also says whether they are unknown.
fn or_empty(arguments: &Arc<Value>) -> (Arc<Value>, bool) {
    if arguments.is_null() { (Value::Object(Default::default()).into(), true) } else { (arguments.clone(), false) }
}

/// Text as it is, and anything else as indented JSON.
pub fn result_text(result: &Value) -> String {
    let mut text = result.as_str().map_or_else(|| json::pretty(result), str::to_owned);
    text.truncate(text.floor_char_boundary(limits::TOOL_RESULT_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use runthrough_results::Event;
    use serde_json::json;

    use super::*;
    use crate::trace::Trace;

    fn push(trace: &mut Trace, kind: EventKind) {
        trace.push(Event { kind, turn: None, state: None, known: None });
    }

    #[test]
    fn a_call_that_a_later_turn_takes_up_moves_there_and_keeps_its_number() {
        let mut trace = Trace::default();
        for call in 1..=20 {
            push(&mut trace, EventKind::ToolCall { call, name: "pay".into(), arguments: json!({"n": call}).into() });
        }
        let mut turn = trace.mark(None, Default::default());
        for call in 1..=12 {
            trace.take_up(call, &mut turn);
        }
        let arguments = Some(json!({"n": 500}).into());
        push(&mut trace, EventKind::Approval { call: 2, name: "pay".into(), status: Approval::Approved, arguments });

        assert_eq!(Vec::from_iter(trace.calls()[turn.calls..].iter().map(|call| call.number)), Vec::from_iter(1..=12));
        assert!((1..=20).all(|number| trace.call(number).number == number));
        assert_eq!((trace.call(2).arguments["n"].as_u64(), trace.call(2).outcome()), (Some(500), CallOutcome::Unknown));
    }
}
