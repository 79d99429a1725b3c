//! Tools, and the ways in which one can answer.

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::pattern::Pattern;
use runthrough_lang::query::Query;
use runthrough_lang::schema::Schema;
use runthrough_lang::script::ScriptCall;
use runthrough_lang::source::Span;
use runthrough_lang::template::{GoTemplate, TreeTemplate};
use serde_json::{Map, Value};

pub const TRANSITION: &str = Builtin::Transition.name();

/// The tools that the engine itself answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Transition,
    SetArtifact,
    ActivateSkill,
    DeactivateSkill,
    ReadSkillResource,
}

impl Builtin {
    pub const OF_SKILLS: [Self; 3] = [Self::ActivateSkill, Self::DeactivateSkill, Self::ReadSkillResource];
    pub const ALL: [Self; 5] =
        [Self::Transition, Self::SetArtifact, Self::ActivateSkill, Self::DeactivateSkill, Self::ReadSkillResource];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Transition => runthrough_results::TRANSITION_TOOL,
            Self::SetArtifact => "workflow__set_artifact",
            Self::ActivateSkill => "skill__activate",
            Self::DeactivateSkill => "skill__deactivate",
            Self::ReadSkillResource => "skill__read_resource",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|builtin| builtin.name() == name)
    }

    /// Whether it is a name of the workflow's own tools, which checks on a pack's calls leave out.
    pub fn is_of_workflow(name: &str) -> bool {
        name.starts_with("workflow__")
    }

    /// Whether no tool of a pack may have this name.
    pub fn is_reserved(name: &str) -> bool {
        Self::is_of_workflow(name) || name.starts_with("skill__")
    }
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub span: Span,
    pub description: String,
    pub parameters: Option<Schema>,
    /// That of its `parameters`.
    pub key_order: KeyOrder,
    pub returns: Option<Schema>,
    /// Offered with every prompt.
    pub everywhere: bool,
    /// A call of it waits until a person decides.
    pub needs_approval: bool,
    pub behavior: Behavior,
}

impl Tool {
    /// One of which nothing else is known.
    pub fn named(name: String, span: Span, behavior: Behavior) -> Self {
        let (description, key_order) = (String::new(), KeyOrder::Unknown);
        Self {
            name,
            span,
            description,
            parameters: None,
            key_order,
            returns: None,
            everywhere: false,
            needs_approval: false,
            behavior,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Behavior {
    Result(TreeTemplate),
    GoTemplate(GoTemplate),
    /// The first rule that fits the call's `query` answers.
    Rules(Vec<CannedRule>),
    Call(Callable),
    Http(Box<HttpTool>),
    /// One of the suite's MCP servers has it, and says what it takes.
    Mcp,
    Memory(crate::MemoryTool),
    /// The nth call of the tool gets the nth of these.
    Sequence(Vec<Behavior>),
    /// It always fails, with this message.
    Fails(String),
    /// In a Python agent's tool, an exception of this class.
    Raises(String, Span),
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

    /// Whether it may read a key of its argument. `is_mentioned` says that some script has that key's name in it.
    pub fn may_read_its_argument(&self, is_mentioned: bool) -> bool {
        match self {
            Self::Script(call) => call.parameters > 0 && is_mentioned,
            Self::Host(..) => true,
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
