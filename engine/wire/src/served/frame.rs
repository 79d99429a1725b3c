//! The parts of an agent's request that several APIs write alike.

use std::borrow::Cow;

use runthrough_lang::key_order::KeyOrder;
use serde_json::{Map, Value, json};

use crate::content::text_of;
use crate::parts::items;
use crate::{Api, ServedRequest, ToolSpec};

impl ServedRequest {
    /// With no messages and no tools yet. The fields outside `read` are its parameters.
    pub(crate) fn new(api: Api, body: &Value, read: &[&str]) -> Result<Self, String> {
        let fields = body.as_object().ok_or("is not a JSON object")?.iter();
        let is_read = |name: &str| {
            read.contains(&name) || ["model", "tools", "tool_choice", "stream", "stream_options"].contains(&name)
        };
        Ok(Self {
            api,
            model: text_of(&body["model"]),
            system: String::new(),
            messages: Vec::new(),
            attached: Vec::new(),
            tools: Vec::new(),
            tool_choice: tool_choice(&body["tool_choice"]),
            parameters: fields
                .filter(|(name, _)| !is_read(name))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            unread: Vec::new(),
            is_streamed: body["stream"] == true,
            body: Value::Null,
            key_order: KeyOrder::Unknown,
            headers: Vec::new(),
        })
    }

    /// All of the body but its model, its prompt, its messages and its tools.
    pub fn other_fields(&self) -> Map<String, Value> {
        const READ: [&str; 9] = [
            "model",
            "system",
            "instructions",
            "systemInstruction",
            "system_instruction",
            "messages",
            "input",
            "contents",
            "tools",
        ];
        let fields = self.body.as_object().into_iter().flatten().filter(|(name, _)| !READ.contains(&name.as_str()));
        fields.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The `name` of each message that has one, by which a model tells speakers apart.
    pub fn speakers(&self) -> Vec<&str> {
        let spoken = items(&self.body["messages"]).filter(|message| message["role"] != "tool");
        spoken.filter_map(|message| message["name"].as_str()).collect()
    }

    pub(crate) fn add_system(&mut self, content: &Value) {
        if !self.messages.is_empty() {
            self.note_unread("a system message's place after other messages", &self.messages.len().into());
        }
        self.system = format!("{}\n{}", self.system, text_of(content)).trim_start_matches('\n').to_owned();
    }

    pub(crate) fn note_unread(&mut self, what: impl Into<String>, value: &Value) {
        self.unread.push((what.into(), value.clone()));
    }

    pub(crate) fn note_unread_parts(&mut self, content: &Value) {
        const READ: [&str; 8] = [
            "text",
            "input_text",
            "output_text",
            "refusal",
            "tool_use",
            "tool_result",
            "thinking",
            "redacted_thinking",
        ];
        for part in items(content) {
            if let Some(kind) = part["type"].as_str().filter(|kind| !READ.contains(kind)) {
                self.note_unread(format!("`{kind}` content"), part);
                self.attach(part);
            } else if part["type"] == "tool_result" {
                self.attach_all_but_text(&part["content"]);
            }
        }
    }

    /// For a list of parts of which only the text is read.
    pub(crate) fn attach_all_but_text(&mut self, content: &Value) {
        items(content).filter(|part| part.is_object() && !part["text"].is_string()).for_each(|part| self.attach(part));
    }

    /// Keeps every text in a part that is not read, so that no check on a request can miss it.
    pub(crate) fn attach(&mut self, part: &Value) {
        let before = self.messages.len();
        self.attached.extend(super::attachment::texts(part).into_iter().map(|text| (before, text)));
    }

    /// In OpenAI's two shapes, or in Anthropic's.
    pub(crate) fn add_tools(&mut self, tools: &Value, order: &KeyOrder) {
        items(tools).enumerate().for_each(|(index, tool)| self.add_written_tool(tool, order.get(&index.to_string())));
    }

    pub(crate) fn add_written_tool(&mut self, written: &Value, order: &KeyOrder) {
        let (spec, order) = written.get("function").map_or((written, order), |spec| (spec, order.get("function")));
        match written["type"].as_str() {
            None | Some("function") => {}
            Some("custom") if spec.get("input_schema").is_some() => {}
            Some(kind) => self.note_unread(format!("a tool of the type `{kind}`"), written),
        }
        if spec["strict"] == true {
            self.note_unread("a tool's `strict`", &spec["name"]);
        }
        let key = if spec.get("input_schema").is_some() { "input_schema" } else { "parameters" };
        self.add_tool(
            spec.get("name").unwrap_or(&spec["type"]),
            &spec["description"],
            spec[key].clone(),
            order.get(key),
        );
    }

    pub(crate) fn add_tool(&mut self, name: &Value, description: &Value, schema: Value, order: &KeyOrder) {
        self.tools.push(ToolSpec {
            name: text_of(name).into(),
            description: text_of(description).into(),
            parameters: Cow::Owned(if schema.is_null() { json!({"type": "object", "properties": {}}) } else { schema }),
            key_order: Cow::Owned(order.clone()),
        });
    }
}

pub(crate) fn tool_choice(choice: &Value) -> Option<String> {
    match [choice, &choice["function"]["name"], &choice["name"], &choice["mode"], &choice["type"]]
        .into_iter()
        .find_map(Value::as_str)?
    {
        "auto" => None,
        "any" => Some("required".to_owned()),
        other => Some(other.to_owned()),
    }
}
