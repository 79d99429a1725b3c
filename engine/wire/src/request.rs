//! Requests and replies, in no API's own shape.

use std::borrow::Cow;

use std::sync::Arc;

use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Message, Role, ToolCall, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Api;

/// A request that an outside agent made to the model endpoint.
#[derive(Clone, Debug)]
pub struct ServedRequest {
    pub api: Api,
    pub model: String,
    pub system: String,
    pub messages: Vec<Arc<Message>>,
    /// Text that its messages do not hold, such as a document's, each with the number of messages before it.
    pub attached: Vec<(usize, String)>,
    pub tools: Vec<ToolSpec<'static>>,
    pub tool_choice: Option<String>,
    /// The body's other fields.
    pub parameters: Map<String, Value>,
    /// What it holds beyond all that, which only a provider of the same API can be sent.
    pub unread: Vec<(String, Value)>,
    pub is_streamed: bool,
    /// As it came, with the headers that change what a vendor does.
    pub body: Value,
    pub key_order: KeyOrder,
    pub headers: Vec<(String, String)>,
}

/// The one request that agents, judges and personas all make. It borrows the history.
#[derive(Clone)]
pub struct ModelRequest<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub messages: &'a [Arc<Message>],
    pub tools: &'a [ToolSpec<'a>],
    /// `none`, `required` or a tool's name.
    pub tool_choice: Option<&'a str>,
    pub parameters: Cow<'a, Map<String, Value>>,
    /// The messages before this one were written under another prompt or other tools, to which a signature binds them.
    pub signed_from: usize,
    /// An outside agent's request that this one stands for.
    pub original: Option<&'a ServedRequest>,
}

impl<'a> ModelRequest<'a> {
    /// With no tools and no parameters.
    pub fn new(model: &'a str, system: &'a str, messages: &'a [Arc<Message>]) -> Self {
        Self {
            model,
            system,
            messages,
            tools: &[],
            tool_choice: None,
            parameters: Cow::default(),
            signed_from: 0,
            original: None,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec<'a> {
    pub name: Cow<'a, str>,
    pub description: Cow<'a, str>,
    pub parameters: Cow<'a, Value>,
    #[serde(skip)]
    pub key_order: Cow<'a, KeyOrder>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReply {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
    pub usage: Usage,
    /// Those that the vendor ran itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub server_calls: Vec<ToolCall>,
    /// The answer as it came, for an agent that speaks the provider's API.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub whole: Value,
    #[serde(skip)]
    pub key_order: KeyOrder,
}

impl ModelReply {
    pub fn to_message(&self) -> Message {
        Message { calls: self.calls.clone(), opaque: self.opaque.clone(), ..Message::new(Role::Assistant, &self.text) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    pub method: String,
    /// The host fills in `${VAR}` here and in `headers`. Values from a conversation are percent-encoded.
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Sent as they are.
    pub literal_headers: Vec<(String, String)>,
    pub body: Option<Value>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HttpResponse {
    pub status: u16,
    /// JSON, or else the text.
    pub body: Value,
}
