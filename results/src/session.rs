//! One conversation, as it is saved after each turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{History, Json, StoreFiles, Usage, is_default};

/// All that is needed to go on with a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedSession {
    pub id: String,
    pub status: Status,
    pub state: Option<String>,
    /// `null` when an outside agent does not report it.
    pub store: Json,
    #[serde(skip_serializing_if = "StoreFiles::is_empty")]
    pub store_files: StoreFiles,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// How often each state was entered; starting in one counts.
    #[serde(skip_serializing_if = "is_default")]
    pub visits: BTreeMap<String, u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub artifacts: BTreeMap<String, String>,
    /// The note that the model left with its latest transition.
    #[serde(skip_serializing_if = "is_default")]
    pub context: String,
    /// How many ids each pattern has given out.
    #[serde(skip_serializing_if = "is_default")]
    pub ids: BTreeMap<String, u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub skills: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub messages: History<Message>,
    /// What templates and scripts see under that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(serialize_with = "crate::json::sorted_if_present", deserialize_with = "crate::json::present")]
    pub last_result: Option<Arc<Value>>,
    /// The tool calls made, which budgets count.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: u32,
    /// What the agent's own model calls took, which budgets count.
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Running,
    Completed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Assistant,
    Tool,
}

/// One message of the history that a model is sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: Role,
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ToolCall>,
    /// For a tool's result: the id of its call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_error: bool,
    /// What the provider wants sent back untouched, such as signed reasoning.
    #[serde(skip_serializing_if = "Value::is_null", serialize_with = "crate::json::sorted")]
    pub opaque: Value,
}

impl Message {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object, or the raw text if the model did not send JSON.
    #[serde(serialize_with = "crate::json::sorted")]
    pub arguments: Arc<Value>,
    /// As [`Message::opaque`].
    #[serde(skip_serializing_if = "Value::is_null", serialize_with = "crate::json::sorted")]
    pub opaque: Value,
}
