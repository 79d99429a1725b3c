//! The trace: what happened in a run, in order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Change, Code, Location, Verdict, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    /// Counts from 1. `None` before the first turn and after the last.
    #[serde(default)]
    pub turn: Option<u32>,
    /// The state in which it happened. `None` with no workflow, or when an outside agent does not say.
    #[serde(default)]
    pub state: Option<String>,
    /// `None` for a check or a problem, and in the results of a release that did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
}

/// How a fact is known, from the weakest to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Known {
    /// By a rule, from other facts.
    Inferred,
    /// The agent or its log says so.
    Reported,
    /// Runthrough saw it where it happened.
    Observed,
}

impl Known {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Inferred => "inferred",
            Self::Reported => "reported",
            Self::Observed => "observed",
        }
    }
}

/// Where a call stands with the person who decides on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    Awaiting,
    Approved,
    Denied,
}

impl Approval {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Awaiting => "awaiting",
            Self::Approved => "approved",
            Self::Denied => "denied",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind {
    User {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        /// The clock, if one is set.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        now: Option<String>,
        /// The persona that wrote the message.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        persona: Option<String>,
    },
    /// One message of the agent. The text is empty when it only made calls.
    Assistant {
        /// As the user saw it, after guardrails.
        text: String,
        /// The id in [`crate::Results::texts`] of the prompt that the model was given.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prompt: Option<String>,
        /// The script that rendered the reply, when no model did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        request: Option<Box<crate::Asked>>,
    },
    ToolCall {
        /// Unique in the run; the result has the same one.
        #[serde(default)]
        call: u32,
        name: String,
        /// The raw text if they were not JSON, and null if no source shows them.
        #[serde(serialize_with = "crate::json::sorted")]
        arguments: Arc<Value>,
    },
    ToolResult {
        call: u32,
        name: String,
        /// The error's text when `error` is set.
        #[serde(serialize_with = "crate::json::sorted")]
        result: Arc<Value>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<ToolErrorKind>,
        /// Those with which a call of an earlier turn ran, if they are others. Null if they are not known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[serde(serialize_with = "crate::json::sorted_if_present", deserialize_with = "crate::json::present")]
        arguments: Option<Arc<Value>>,
    },
    /// In place of a result: the call ran, and no source shows what it answered.
    ToolRan {
        call: u32,
        name: String,
        /// As those of a result.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[serde(serialize_with = "crate::json::sorted_if_present", deserialize_with = "crate::json::present")]
        arguments: Option<Arc<Value>>,
    },
    /// A call pauses for a person, or the person decides.
    Approval {
        call: u32,
        name: String,
        status: Approval,
        /// As the person edited them.
        #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "crate::json::sorted_if_present")]
        arguments: Option<Arc<Value>>,
    },
    /// A committed transition, with its real destination.
    Transition {
        from: String,
        to: String,
        event: Option<String>,
        /// The event's own target, when that state's `max_visits` sent the run elsewhere.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        redirected_from: Option<String>,
    },
    TransitionRefused {
        from: String,
        event: Option<String>,
        reason: String,
    },
    Artifact {
        name: String,
        /// The whole value after the write.
        value: String,
    },
    Guardrail {
        #[serde(rename = "type")]
        guardrail: String,
        /// `input` or `output`.
        direction: String,
        /// The text that was held back.
        blocked: String,
    },
    StoreChange {
        /// The tool or state that made it.
        by: String,
        changes: Vec<Change>,
    },
    Step(Box<crate::ComposedStep>),
    Assertion(Box<AssertionResult>),
    /// The run went wrong outside any assertion: a spent budget, a script fault, a stale recording.
    Problem {
        /// `failed` or `error`.
        verdict: Verdict,
        #[serde(flatten)]
        detail: Box<Detail>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolErrorKind {
    /// The tool does not exist, or the state does not offer it.
    NotOffered,
    InvalidArguments,
    /// A guard, a policy or the workflow said no.
    Refused,
    Failed,
    /// A Python tool let out an exception that its own code did not raise on purpose.
    Crashed,
    /// An identical call was already made too often, so this one was not run.
    Repeated,
    /// The model asked for it, and the turn ended with it neither run nor waiting for a person.
    NotRun,
}

/// What one model call took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// `None` when the provider has no prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub latency_ms: u64,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn add(&mut self, other: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.latency_ms = self.latency_ms.saturating_add(other.latency_ms);
        self.cost_usd = other.cost_usd.map(|cost| cost + self.cost_usd.unwrap_or(0.0)).or(self.cost_usd);
    }
}

/// What a reader needs to understand a verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    /// An assertion's own `message`, or why something failed, broke or was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// Lines that start with `-`, `+` or a space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// Of a problem, or of an assertion that could not be checked.
    #[serde(skip_serializing_if = "is_default")]
    pub code: Code,
    /// The flags of `runthrough record` that would mend it, as the hint names them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_flags: Option<String>,
    /// All that an agent wrote to its standard error, if the hint shows only the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssertionResult {
    /// As written in the file.
    #[serde(rename = "type")]
    pub name: String,
    /// The name of an invariant, whose type is `invariant`.
    #[serde(default, rename = "name", skip_serializing_if = "Option::is_none")]
    pub invariant: Option<String>,
    /// It is an invariant to which no step of the run applied.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untested: bool,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub detail: Detail,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
    /// It was skipped for want of a judge.
    #[serde(default, skip_serializing_if = "is_default")]
    pub needed_judge: bool,
    /// The share of trials in which it must hold, if not all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pass_threshold: Option<f64>,
    /// The keys whose absence would make it hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent_keys: Vec<String>,
}

impl AssertionResult {
    pub fn new(name: String, verdict: Verdict, detail: Detail) -> Self {
        let (invariant, untested, judgement, needed_judge, pass_threshold, absent_keys) = Default::default();
        Self { name, invariant, untested, verdict, detail, judgement, needed_judge, pass_threshold, absent_keys }
    }

    /// Its type, or the invariant's name.
    pub fn title(&self) -> String {
        self.invariant.as_ref().map_or_else(|| self.name.clone(), |name| format!("the invariant `{name}`"))
    }
}

/// A judge's verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub score: f64,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contradicted: Vec<String>,
}

/// The hint of a missing or stale recording.
pub fn how_to_record(command: &str) -> String {
    format!("to record it, run: {command}")
}
