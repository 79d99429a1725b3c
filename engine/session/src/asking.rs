//! A request to the model, as assertions, steps and reports see it.

use std::sync::Arc;

use runthrough_results::{Asked, AskedMessage, Message};
use runthrough_wire::Api;
use serde_json::{Map, Value, json};

use crate::{Conversation, Request};

pub struct Asking<'r> {
    pub api: Option<Api>,
    pub model: Option<&'r str>,
    pub system: &'r str,
    pub messages: &'r [Arc<Message>],
    pub tools: Vec<&'r str>,
    pub parameters: Map<String, Value>,
}

impl<'r> Asking<'r> {
    /// That of the engine's own turn loop.
    pub fn of(request: &'r Request<'_>, conversation: &'r Conversation) -> Self {
        let endpoint = request.provider.and_then(|provider| provider.endpoint());
        let parameters =
            endpoint.into_iter().flat_map(|endpoint| &endpoint.parameters).filter(|(_, value)| !value.is_null());
        Self {
            api: endpoint.map(|endpoint| endpoint.api),
            model: request.provider.map(|provider| provider.model.as_str()),
            system: &request.prompt,
            messages: &conversation.saved().messages,
            tools: request.tools.clone(),
            parameters: parameters.map(|(name, value)| (name.clone(), value.clone())).collect(),
        }
    }

    pub fn to_json(&self) -> Value {
        let Self { model, system, tools, parameters, .. } = self;
        let (api, messages) = (self.api.map(|api| api.codec().name()), self.messages_from(0));
        json!({"api": api, "model": model, "system": system, "messages": messages, "tools": tools, "parameters": parameters})
    }

    pub(crate) fn messages_from(&self, first: usize) -> Vec<AskedMessage> {
        self.messages[first..]
            .iter()
            .map(|message| AskedMessage { role: message.role, text: message.text.clone() })
            .collect()
    }

    /// With no messages yet.
    pub(crate) fn into_stored(self) -> Asked {
        Asked {
            api: self.api.map(|api| api.codec().name().to_owned()),
            model: self.model.map(str::to_owned),
            tools: self.tools.into_iter().map(str::to_owned).collect(),
            parameters: if self.parameters.is_empty() { Value::Null } else { self.parameters.into() },
            ..Asked::default()
        }
    }
}
