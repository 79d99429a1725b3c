//! Tools, and the ways in which one can answer.

use serde_json::{Map, Value};

use crate::json_schema::Schema;
use crate::pattern::Pattern;
use crate::query::Query;
use crate::script::ScriptCall;
use crate::source::Span;
use crate::template::{GoTemplate, TreeTemplate};

pub const TRANSITION: &str = "workflow__transition";
pub const SET_ARTIFACT: &str = "workflow__set_artifact";
pub const ACTIVATE_SKILL: &str = "skill__activate";
pub const DEACTIVATE_SKILL: &str = "skill__deactivate";
pub const READ_SKILL_RESOURCE: &str = "skill__read_resource";

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub span: Span,
    pub description: String,
    pub parameters: Option<Schema>,
    pub returns: Option<Schema>,
    /// Offered with every prompt.
    pub everywhere: bool,
    pub behavior: Behavior,
}

#[derive(Clone, Debug)]
pub enum Behavior {
    Result(TreeTemplate),
    GoTemplate(GoTemplate),
    /// The first rule that fits the call's `query` answers.
    Rules(Vec<CannedRule>),
    Call(Callable),
    Http(Box<HttpTool>),
    /// It always fails, with this message.
    Fails(String),
    /// Runthrough cannot run it, for this reason.
    Unavailable(String),
}

/// A function that implements a tool, a logic state or a service check.
#[derive(Clone, Debug)]
pub enum Callable {
    Script(ScriptCall),
    /// One that the host registered under this name.
    Host(String, Span),
}

impl Callable {
    pub fn name(&self) -> &str {
        match self {
            Self::Script(call) => &call.name,
            Self::Host(name, _) => name,
        }
    }

    /// Where the pack names it.
    pub fn span(&self) -> &Span {
        match self {
            Self::Script(call) => &call.span,
            Self::Host(_, span) => span,
        }
    }
}

#[derive(Clone, Debug)]
pub struct CannedRule {
    pub contains: Option<String>,
    pub pattern: Option<Pattern>,
    pub answer: Result<Value, String>,
}

#[derive(Clone, Debug)]
pub struct HttpTool {
    pub method: String,
    pub url: UrlTemplate,
    /// `${VAR}` in a value is filled in by the host.
    pub headers: Vec<(String, String)>,
    /// Rendered from the arguments.
    pub argument_headers: Vec<(String, GoTemplate)>,
    /// Arguments that go in the query whatever the method.
    pub query_arguments: Vec<String>,
    pub dropped_arguments: Vec<String>,
    pub fixed_query: Vec<(String, String)>,
    pub fixed_body: Map<String, Value>,
    pub body_mapping: Option<Query>,
    pub result_mapping: Option<Query>,
    /// Top-level keys of the answer to blank out.
    pub redact: Vec<String>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug)]
pub enum UrlTemplate {
    /// `{name}` takes that argument.
    Braces(String),
    Go(GoTemplate),
}

impl HttpTool {
    /// One that sends its arguments as they are, and answers with what it gets.
    pub fn new(method: String, url: UrlTemplate, timeout_ms: u64) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            argument_headers: Vec::new(),
            query_arguments: Vec::new(),
            dropped_arguments: Vec::new(),
            fixed_query: Vec::new(),
            fixed_body: Map::new(),
            body_mapping: None,
            result_mapping: None,
            redact: Vec::new(),
            timeout_ms,
        }
    }
}
