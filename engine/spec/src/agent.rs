//! An agent that lives outside the pack, which the workflow then specifies.

use runthrough_lang::query::Query;
use runthrough_lang::source::Span;
use runthrough_lang::template::{Template, TreeTemplate};

use crate::python::PythonAgent;

#[derive(Clone, Debug)]
pub struct Agent {
    pub span: Span,
    pub transport: Transport,
    /// For each answer, not counting the time that its model takes.
    pub timeout_ms: u64,
    /// A command that must succeed, or the agent's runs are skipped.
    pub requires: Vec<String>,
    /// One process serves many sessions, one at a time.
    pub reuse: bool,
}

#[derive(Clone, Debug)]
pub enum Transport {
    /// A process for each run, speaking JSON lines. The host fills in `${VAR}` in both.
    Command {
        words: Vec<String>,
        variables: Vec<(String, String)>,
    },
    Http {
        turn: Box<AgentHttpRequest>,
        fetch: Option<Box<AgentHttpRequest>>,
    },
    Python(Box<PythonAgent>),
}

impl Agent {
    pub fn python(&self) -> Option<&PythonAgent> {
        match &self.transport {
            Transport::Python(python) => Some(python),
            _ => None,
        }
    }
}

/// A request to an HTTP agent, and how to read its answer.
#[derive(Clone, Debug)]
pub struct AgentHttpRequest {
    pub method: String,
    /// `{name}` takes a template variable.
    pub url: String,
    pub headers: Vec<(String, Template)>,
    pub body: Option<TreeTemplate>,
    /// For each field of an answer, where to find it.
    pub mappings: Vec<(String, Query)>,
    /// The names in the templates of its body.
    pub sends: Vec<String>,
}

/// The fields of an agent's answer.
pub const ANSWER_FIELDS: [&str; 9] =
    ["reply", "error", "session", "path", "whole_path", "tool_calls", "awaiting", "store", "completed"];
