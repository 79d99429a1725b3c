//! A server whose real tools the states may offer.

use runthrough_lang::source::Span;

#[derive(Clone, Debug)]
pub struct McpServer {
    pub name: String,
    pub span: Span,
    pub transport: McpTransport,
    /// The tool, hidden from the model, whose result is the store.
    pub store: Option<String>,
    /// One process serves many sessions, one at a time.
    pub reuse: bool,
    /// For starting, and for each call.
    pub timeout_ms: u64,
    /// With one, it starts at its first use, and its results read as in PromptArena.
    pub namespace: Option<Namespace>,
}

/// A server's tools as `mcp__SERVER__TOOL`.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub prefix: String,
    /// If there are any, they alone decide.
    pub allowed: Vec<String>,
    pub blocked: Vec<String>,
}

impl Namespace {
    /// The server's own name for a tool, if the filter lets that through.
    pub fn own_name<'n>(&self, tool: &'n str) -> Option<&'n str> {
        let name = tool.strip_prefix(&self.prefix)?;
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| names_tool(pattern, name));
        let passes = if self.allowed.is_empty() { !is_in(&self.blocked) } else { is_in(&self.allowed) };
        passes.then_some(name)
    }
}

/// A pattern is a tool's name, or the start of one and `*`.
pub fn names_tool(pattern: &str, tool: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == tool, |start| tool.starts_with(start))
}

/// The host fills in `${VAR}` in all of these.
#[derive(Clone, Debug)]
pub enum McpTransport {
    /// `folder` is relative to the suite's.
    Command {
        words: Vec<String>,
        variables: Vec<(String, String)>,
        folder: String,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
    },
    /// The older transport over HTTP.
    Sse {
        url: String,
        headers: Vec<(String, String)>,
    },
}
