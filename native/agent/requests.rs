//! Reads the requests that an agent's model client sends.

use std::collections::BTreeSet;

use runthrough_engine::model::Api;
use runthrough_engine::run::{AgentModelRequest, ToolSpec};
use runthrough_engine::transcript::openai::{read_message, text_of};
use runthrough_results::{Message, Role};
use serde_json::{Map, Value};

use crate::net::anthropic::read_content;

const NO_NAME: &str = "has a tool call with no name";

/// The error follows the words "a request that".
pub fn read(api: Api, body: &str) -> Result<AgentModelRequest, String> {
    let mut fields: Map<String, Value> =
        serde_json::from_str(body).map_err(|error| format!("is not a JSON object: {error}"))?;
    let [model, system, messages, tools, choice, ..] =
        ["model", "system", "messages", "tools", "tool_choice", "stream", "stream_options"]
            .map(|name| fields.remove(name).unwrap_or_default());
    let mut request = AgentModelRequest {
        api,
        model: text_of(&model),
        system: text_of(&system),
        messages: Vec::new(),
        tools: tools.as_array().into_iter().flatten().map(tool).collect(),
        tool_choice: tool_choice(&choice),
        parameters: fields,
        unread: unread_parts(&messages, &tools),
    };
    for message in messages.as_array().ok_or("has no `messages`")? {
        match (api, message["role"].as_str()) {
            (_, Some("system" | "developer")) => {
                request.system = [request.system.as_str(), &text_of(&message["content"])]
                    .join("\n")
                    .trim_start_matches('\n')
                    .to_owned();
            }
            (Api::OpenAi, _) => request.messages.push(read_message(message).ok_or(NO_NAME)?),
            (Api::Anthropic, Some("assistant")) => {
                request.messages.push(read_content(&message["content"]).ok_or(NO_NAME)?)
            }
            (Api::Anthropic, _) => request.messages.extend(user_blocks(&message["content"])),
        }
    }
    Ok(request)
}

fn unread_parts(messages: &Value, tools: &Value) -> BTreeSet<String> {
    const READ: [&str; 6] = ["text", "refusal", "tool_use", "tool_result", "thinking", "redacted_thinking"];
    fn items(list: &Value) -> impl Iterator<Item = &Value> {
        list.as_array().into_iter().flatten()
    }
    let is_system = |message: &&Value| message["role"] == "system" || message["role"] == "developer";
    let kinds = items(messages).flat_map(|message| items(&message["content"])).filter_map(|part| part["type"].as_str());
    let is_strict = items(tools).any(|tool| tool.get("function").unwrap_or(tool)["strict"] == true);
    let has_late_system = items(messages).skip_while(is_system).any(|message| is_system(&message));
    let parts = kinds.filter(|kind| !READ.contains(kind)).map(|kind| format!("`{kind}` content"));
    let strict = is_strict.then(|| "a tool's `strict`".to_owned());
    parts
        .chain(strict)
        .chain(has_late_system.then(|| "a system message's place after other messages".to_owned()))
        .collect()
}

fn tool(written: &Value) -> ToolSpec<'static> {
    let spec = written.get("function").unwrap_or(written);
    let parameters = spec.get("parameters").or(spec.get("input_schema")).cloned();
    ToolSpec {
        name: text_of(&spec["name"]).into(),
        description: text_of(&spec["description"]).into(),
        parameters: std::borrow::Cow::Owned(
            parameters.unwrap_or_else(|| serde_json::json!({"type": "object", "properties": {}})),
        ),
    }
}

fn tool_choice(choice: &Value) -> Option<String> {
    match [choice, &choice["function"]["name"], &choice["name"], &choice["type"]].into_iter().find_map(Value::as_str)? {
        "auto" => None,
        "any" => Some("required".to_owned()),
        other => Some(other.to_owned()),
    }
}

/// Anthropic carries tool results in a user's message.
fn user_blocks(content: &Value) -> Vec<Message> {
    let results =
        content.as_array().into_iter().flatten().filter(|block| block["type"] == "tool_result").map(|block| Message {
            call_id: block["tool_use_id"].as_str().map(str::to_owned),
            is_error: block["is_error"] == true,
            ..Message::new(Role::Tool, text_of(&block["content"]))
        });
    results
        .chain(Some(text_of(content)).filter(|text| !text.is_empty()).map(|text| Message::new(Role::User, text)))
        .collect()
}
