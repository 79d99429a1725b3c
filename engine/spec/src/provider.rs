//! Where model replies come from.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::source::Span;
use runthrough_lang::yaml::Tree;
use runthrough_results::ToolCall;
use runthrough_wire::Api;
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub struct Provider {
    pub id: String,
    pub model: String,
    pub kind: ProviderKind,
}

#[derive(Clone, Debug)]
pub enum ProviderKind {
    /// `None` when no file is named, so that it has no replies at all.
    Mock(Option<Arc<MockFile>>),
    Api(Box<Endpoint>),
    /// It gives the replies of a logged conversation.
    Logged(Arc<LoggedReplies>),
    /// A sort of provider that Runthrough lacks.
    Unsupported(String),
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api: Api,
    /// `${VAR}` in it, or in a header, is filled in by the host.
    pub base_url: String,
    pub key: Key,
    pub headers: Vec<(String, String)>,
    /// Sent in each request's body: `temperature`, `max_tokens` and the like.
    pub parameters: Map<String, Value>,
    pub key_order: KeyOrder,
    /// US dollars for a million input and output tokens.
    pub prices: Option<(f64, f64)>,
    pub timeout_ms: u64,
    pub retries: u32,
    /// Requests under way at once.
    pub concurrency: u32,
}

impl Endpoint {
    pub fn new(api: Api, base_url: String, key: Key) -> Self {
        let (headers, parameters, key_order) = Default::default();
        Self {
            api,
            base_url,
            key,
            headers,
            parameters,
            key_order,
            prices: None,
            timeout_ms: 600_000,
            retries: 3,
            concurrency: 4,
        }
    }

    pub fn cost(&self, usage: &runthrough_results::Usage) -> Option<f64> {
        self.prices
            .map(|(input, output)| (usage.input_tokens as f64 * input + usage.output_tokens as f64 * output) / 1e6)
    }
}

#[derive(Clone)]
pub enum Key {
    None,
    /// The first of these variables that is set.
    Env(Vec<String>),
    Written(String),
}

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Key")
    }
}

impl Provider {
    /// Whether it answers from a file of the suite.
    pub fn is_canned(&self) -> bool {
        matches!(self.kind, ProviderKind::Mock(_) | ProviderKind::Logged(_))
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match &self.kind {
            ProviderKind::Api(endpoint) => Some(endpoint),
            _ => None,
        }
    }
}

/// Replies numbered by model call, for each scenario and persona.
#[derive(Clone, Debug)]
pub struct MockFile {
    pub span: Span,
    pub default: Option<String>,
    pub scenarios: BTreeMap<String, Arc<MockScript>>,
    pub personas: BTreeMap<String, Arc<MockScript>>,
}

#[derive(Clone, Debug)]
pub struct MockScript {
    pub span: Span,
    pub default: Option<String>,
    pub entries: BTreeMap<u32, MockEntry>,
    /// For the steps of compositions, by id.
    pub steps: BTreeMap<String, MockEntry>,
}

#[derive(Clone, Debug)]
pub struct MockEntry {
    pub span: Span,
    pub text: String,
    /// Each tool's name, with its arguments as they are written. As JSON they would take several times the memory.
    pub calls: Box<[(String, Option<Tree>)]>,
}

impl MockEntry {
    pub fn tool_calls(&self) -> Vec<ToolCall> {
        let call = |(index, (name, arguments)): (usize, &(String, Option<Tree>))| ToolCall {
            id: format!("call_{index}_{name}"),
            name: name.clone(),
            arguments: arguments.as_ref().map_or_else(|| serde_json::json!({}), Tree::to_json).into(),
            ..ToolCall::default()
        };
        self.calls.iter().enumerate().map(call).collect()
    }
}

#[derive(Clone, Debug)]
pub struct LoggedReplies {
    /// Where the file is named.
    pub span: Span,
    pub in_order: Vec<runthrough_wire::ModelReply>,
    /// For a user's message, the index of the reply that it gets out of turn.
    pub by_message: BTreeMap<String, usize>,
}
