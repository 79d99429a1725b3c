//! What reconciling comes to.

use std::sync::Arc;

use runthrough_results::{Approval, Code, Json, Known, ToolErrorKind, Usage};
use runthrough_wire::observation::SeenRequest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Shown;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settled {
    /// In the order in which they go into the trace.
    pub facts: Vec<Fact>,
    /// By this turn's sources.
    pub shown: Shown,
    /// As the turn began, if a source tells.
    pub store_before: Option<Json>,
    /// The store was seen after each call, and not only after the turn.
    pub sees_each_write: bool,
    /// The calls that a later turn may still settle.
    pub open: Vec<OpenCall>,
    pub conflict: Option<Conflict>,
}

/// The sources cannot all be right, or leave open what must be known.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub code: Code,
    pub message: String,
    pub hint: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub known: Known,
    /// `None` if it is not known.
    pub state: Option<String>,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    User {
        text: String,
        persona: Option<String>,
    },
    Request(Arc<SeenRequest>),
    Said {
        text: String,
        usage: Usage,
        agent: Option<String>,
    },
    Unfinished(String),
    Guardrail {
        name: String,
        direction: String,
        blocked: String,
    },
    /// Its arguments are null if they are not known.
    Call {
        number: u32,
        id: Option<String>,
        name: String,
        arguments: Arc<Value>,
        role: CallRole,
    },
    // In these three, `arguments` are there if they differ from what was known of the call.
    Approval {
        number: u32,
        status: Approval,
        arguments: Option<Arc<Value>>,
    },
    Ran {
        number: u32,
        arguments: Option<Arc<Value>>,
    },
    Ended {
        number: u32,
        result: Arc<Value>,
        error: Option<ToolErrorKind>,
        arguments: Option<Arc<Value>>,
    },
    Wrote {
        by: String,
        store: Json,
    },
    Moved {
        to: String,
    },
    /// By the workflow's own tool.
    Fired {
        event: String,
    },
    /// A handoff that fits no state's `entered_by`.
    StrayHandoff {
        tool: String,
        arguments: Arc<Value>,
        agent: Option<String>,
    },
    Completed(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallRole {
    Tool,
    Handoff,
    /// It only carries the model's structured answer.
    Answer,
}

/// A call that has no result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    /// 0 if the trace no longer holds it.
    pub number: u32,
    /// Its sources may each have their own. The last is the one by which a decision names it.
    pub ids: Vec<String>,
    pub name: String,
    pub arguments: Option<Arc<Value>>,
    /// The model's, if a person has edited them.
    pub unedited: Option<Arc<Value>>,
    pub approval: Option<Approval>,
    pub has_run: bool,
    /// Its turn was seen to end without it.
    pub was_dropped: bool,
}

impl OpenCall {
    pub fn is_waiting(&self) -> bool {
        self.approval == Some(Approval::Awaiting) && !self.was_dropped && !self.has_run
    }
}

impl Settled {
    /// That of the call which was made in this turn with this id.
    pub fn number_of(&self, wanted: &str) -> Option<u32> {
        self.facts.iter().find_map(|fact| match &fact.what {
            What::Call { number, id: Some(id), .. } if id == wanted => Some(*number),
            _ => None,
        })
    }
}
