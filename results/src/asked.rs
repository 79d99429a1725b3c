//! What a model was asked, beside its prompt.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Role, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    #[serde(skip_serializing_if = "Value::is_null", serialize_with = "crate::json::sorted")]
    pub parameters: Value,
    /// On Runthrough's own runs: it was sent this many of the session's messages.
    #[serde(skip_serializing_if = "is_default")]
    pub session_messages: usize,
    /// For an outside agent: it began with this many of the messages of the request before.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier_messages: usize,
    /// Those that followed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<AskedMessage>,
    /// One of the pack's `side_requests` matches it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_side: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskedMessage {
    pub role: Role,
    pub text: String,
}
