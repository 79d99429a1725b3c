//! A request to a model, as assertions, steps and reports see it, whatever its API.

use std::sync::Arc;

use runthrough_results::{Asked, AskedMessage, Message, Role};
use serde_json::{Map, Value, json};

use crate::parts::items;
use crate::{Api, ServedRequest, ToolSpec};

/// The keys of [`Asking::to_json`].
pub const KEYS: [&str; 7] = ["api", "model", "system", "messages", "tools", "definitions", "parameters"];

#[derive(Default)]
pub struct Asking<'r> {
    pub api: Option<Api>,
    pub model: Option<&'r str>,
    pub system: &'r str,
    pub messages: &'r [Arc<Message>],
    /// As [`ServedRequest::attached`].
    pub attached: &'r [(usize, String)],
    pub tools: Vec<&'r str>,
    /// What the model is told of those tools.
    pub definitions: Map<String, Value>,
    pub parameters: Map<String, Value>,
}

pub fn definitions(tools: &[ToolSpec<'_>]) -> Map<String, Value> {
    let told = |tool: &ToolSpec<'_>| json!({"description": tool.description, "parameters": tool.parameters});
    tools.iter().map(|tool| (tool.name.to_string(), told(tool))).collect()
}

impl<'r> Asking<'r> {
    pub fn of(request: &'r ServedRequest) -> Self {
        let mut asking = Self {
            api: Some(request.api),
            model: Some(&request.model),
            system: &request.system,
            messages: &request.messages,
            attached: &request.attached,
            tools: request.tools.iter().map(|tool| &*tool.name).collect(),
            definitions: definitions(&request.tools),
            parameters: request.other_fields(),
        };
        // The older way in which Chat Completions offers tools.
        for function in items(&request.body["functions"]) {
            let name = function["name"].as_str().unwrap_or_default();
            let told = json!({"description": function["description"], "parameters": function["parameters"]});
            asking.tools.push(name);
            asking.definitions.insert(name.to_owned(), told);
        }
        asking
    }

    pub fn to_json(&self) -> Value {
        let Self { model, system, tools, definitions, parameters, .. } = self;
        let mut messages = json!(self.messages_from(0));
        for (index, message) in self.messages.iter().enumerate().filter(|(_, message)| !message.calls.is_empty()) {
            let calls = message.calls.iter().map(|call| json!({"name": call.name, "arguments": call.arguments}));
            messages[index]["calls"] = calls.collect();
        }
        json!({
            "api": self.api.map(|api| api.codec().name()), "model": model, "system": system, "messages": messages,
            "tools": tools, "definitions": definitions, "parameters": parameters,
        })
    }

    /// What was attached follows the text of its message. What stands in no message is one more of the user's.
    pub fn messages_from(&self, first: usize) -> Vec<AskedMessage> {
        let plain = |message: &Arc<Message>| AskedMessage { role: message.role, text: message.text.clone() };
        let mut messages: Vec<_> = self.messages[first..].iter().map(plain).collect();
        for (index, text) in self.attached.iter().filter(|(index, _)| *index >= first) {
            match messages.get_mut(index - first) {
                Some(message) if message.text.is_empty() => message.text.clone_from(text),
                Some(message) => message.text = format!("{}\n{text}", message.text),
                None => messages.push(AskedMessage { role: Role::User, text: text.clone() }),
            }
        }
        messages
    }

    /// With no messages yet.
    pub fn into_stored(self) -> Asked {
        Asked {
            api: self.api.map(|api| api.codec().name().to_owned()),
            model: self.model.map(str::to_owned),
            tools: self.tools.into_iter().map(str::to_owned).collect(),
            parameters: if self.parameters.is_empty() { Value::Null } else { self.parameters.into() },
            ..Asked::default()
        }
    }
}
