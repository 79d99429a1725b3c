//! Where model replies come from.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::ToolCall;
use serde_json::{Map, Value};

use crate::source::Span;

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
    /// A sort of provider that Runthrough lacks.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    Anthropic,
}

impl Api {
    pub fn usual_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    pub fn usual_key(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
        }
    }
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
    /// US dollars for a million input and output tokens.
    pub prices: Option<(f64, f64)>,
    pub timeout_ms: u64,
    pub retries: u32,
    /// Requests under way at once.
    pub concurrency: u32,
}

impl Endpoint {
    pub fn new(api: Api, base_url: String, key: Key) -> Self {
        let (headers, parameters) = Default::default();
        Self { api, base_url, key, headers, parameters, prices: None, timeout_ms: 120_000, retries: 3, concurrency: 4 }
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
}

#[derive(Clone, Debug)]
pub struct MockEntry {
    pub span: Span,
    pub text: String,
    pub calls: Vec<ToolCall>,
}
