//! The sorts of fault.

use std::collections::BTreeSet;

use runthrough_lang::source::Span;
use runthrough_results::{EdgeKind, ToolCall};
use runthrough_spec::assert::Assertion;
use runthrough_spec::{Agent, Suite, TRANSITION, Transport};

/// A fault, with what a report says of it and the runs that it can touch.
pub struct Planted {
    /// The kind, then the names that say where. It holds no position, so other edits leave it as it is.
    pub id: String,
    /// Other ids by which a waiver may name it.
    pub aliases: BTreeSet<String>,
    pub fault: Fault,
    pub description: String,
    pub at: Span,
    /// Indexes of subjects.
    pub affected: Vec<usize>,
}

impl Planted {
    pub fn is_named(&self, id: &str) -> bool {
        self.id == id || self.aliases.contains(id)
    }
}

pub enum Fault {
    /// In the state with this index.
    Workflow(usize, WorkflowFault),
    /// Whenever it makes this call.
    Call(CallSite, CallFault),
    /// At the end of a turn, the agent does what this negative assertion forbids.
    Forbidden(Box<Assertion>),
    /// The agent says and calls nothing.
    Idle,
    /// Whenever the tool or state `by` writes to `path`, a JSON Pointer with `*` for any place in a list and any record.
    Store { by: String, path: String, fault: StoreFault },
    /// A Python agent's process plants it. The names say where.
    InPython { kind: &'static str, names: Vec<String> },
}

pub enum WorkflowFault {
    /// An edge by its index in the state, and its new target.
    Redirected(usize, String),
    Removed(usize),
    TerminalDropped,
    LimitDropped,
}

/// A call that the agent makes in a state. A transition is told apart by its event.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallSite {
    pub state: Option<String>,
    pub tool: String,
    pub event: Option<String>,
}

impl CallSite {
    pub fn of(state: Option<&str>, call: &ToolCall) -> Self {
        let event = (call.name == TRANSITION).then(|| call.arguments["event"].as_str().unwrap_or_default().to_owned());
        Self { state: state.map(str::to_owned), tool: call.name.clone(), event }
    }
}

pub enum CallFault {
    Skipped,
    Repeated,
    OtherEvent(String),
    ArgumentChanged(String),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StoreFault {
    WriteDropped,
    NumberChanged,
}

impl Fault {
    /// As `mutants.json` and waivers spell it, so it must never change.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Workflow(_, WorkflowFault::Redirected(..)) => "edge_redirected",
            Self::Workflow(_, WorkflowFault::Removed(_)) => "edge_removed",
            Self::Workflow(_, WorkflowFault::TerminalDropped) => "terminal_dropped",
            Self::Workflow(_, WorkflowFault::LimitDropped) => "visit_limit_dropped",
            Self::Call(CallSite { event: Some(_), .. }, CallFault::Skipped) => "transition_skipped",
            Self::Call(CallSite { event: Some(_), .. }, CallFault::Repeated) => "transition_repeated",
            Self::Call(_, CallFault::Skipped) => "call_skipped",
            Self::Call(_, CallFault::Repeated) => "call_repeated",
            Self::Call(_, CallFault::OtherEvent(_)) => "event_changed",
            Self::Call(_, CallFault::ArgumentChanged(_)) => "argument_changed",
            Self::InPython { kind, .. } => kind,
            Self::Idle => "agent_idle",
            Self::Forbidden(_) => "forbidden_planted",
            Self::Store { fault: StoreFault::WriteDropped, .. } => "write_dropped",
            Self::Store { fault: StoreFault::NumberChanged, .. } => "number_changed",
        }
    }

    pub fn is_in_agent(&self) -> bool {
        matches!(self, Self::Call(..) | Self::Idle)
    }

    /// The suite as it would load with this fault in its workflow or its agent.
    pub fn apply(&self, suite: &Suite) -> Option<Suite> {
        if let Self::InPython { kind, names } = self {
            let mut agent = Agent::clone(suite.agent.as_ref()?);
            let Transport::Python(python) = &mut agent.transport else { return None };
            python.planted = Some((kind, names.clone()));
            return Some(Suite { agent: Some(agent.into()), ..suite.clone() });
        }
        let Self::Workflow(index, fault) = self else { return None };
        let workflow = suite.workflow.as_ref()?.with_state(*index, |state| {
            match fault {
                WorkflowFault::Redirected(edge, to) => state.edges[*edge].to.clone_from(to),
                WorkflowFault::Removed(edge) => drop(state.edges.remove(*edge)),
                WorkflowFault::TerminalDropped => state.terminal = false,
                WorkflowFault::LimitDropped => state.max_visits = None,
            }
            state.terminal |= suite.dialect.dead_ends_are_terminal() && state.events(EdgeKind::Event).next().is_none();
        });
        Some(Suite { workflow: Some(workflow), ..suite.clone() })
    }
}
