//! Anthropic's Messages API.

mod message;
mod stream;

use message::{blocks, read_content, user_blocks};
use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Role, Usage};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::content::{text_of, unread_part};
use crate::{Api, Codec, ModelReply, ModelRequest, ServedRequest, parts, sse};

/// The version that compatible servers speak too. A provider's `headers` can name another.
const VERSION: &str = "2023-06-01";
/// The API has no default of its own. This leaves room for reasoning, and is within what it answers with no stream.
const DEFAULT_MAX_TOKENS: u32 = 16_384;

pub struct Messages;

impl Codec for Messages {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn usual_url(&self) -> &'static str {
        "https://api.anthropic.com"
    }

    fn usual_key(&self) -> &'static str {
        "ANTHROPIC_API_KEY"
    }

    fn url(&self, base_url: &str, _: &str) -> String {
        format!("{}/v1/messages", base_url.trim_end_matches("/v1"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        let headers = [("anthropic-version", Some(VERSION)), ("x-api-key", key)];
        headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect()
    }

    fn write_request(&self, _: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value {
        let mut body = parts::parameters(request);
        body.entry("max_tokens").or_insert(DEFAULT_MAX_TOKENS.into());
        let mut body = Value::Object(body);
        body["model"] = request.model.into();
        if !request.system.is_empty() {
            body["system"] = request.system.into();
        }
        let spoken = request.messages.iter().enumerate().map(|(index, message)| {
            let mut blocks = blocks(message);
            blocks.retain(|block| index >= request.signed_from || !message::is_thinking(block));
            (message.role == Role::Assistant, blocks)
        });
        let messages = parts::alternating(spoken, |text| json!({"type": "text", "text": text})).into_iter();
        body["messages"] = messages
            .map(|(is_model, blocks)| json!({"role": if is_model { "assistant" } else { "user" }, "content": blocks}))
            .collect();
        if !request.tools.is_empty() {
            let tools = request.tools.iter().enumerate().map(|(index, tool)| {
                parts::place_schema(order, &format!("tools/{index}/input_schema"), tool);
                json!({"name": tool.name, "description": tool.description, "input_schema": parts::schema(tool)})
            });
            body["tools"] = tools.collect();
        }
        match request.tool_choice {
            Some(mode @ ("none" | "auto")) => body["tool_choice"] = json!({"type": mode}),
            Some("required") => body["tool_choice"] = json!({"type": "any"}),
            Some(name) => body["tool_choice"] = json!({"type": "tool", "name": name}),
            None => {}
        }
        body
    }

    fn read_answer(&self, answer: &Value) -> Result<Answer, String> {
        let content = &answer["content"];
        if !content.is_array() {
            return Err("has no content".to_owned());
        }
        Ok(Answer {
            message: read_content(content).ok_or(parts::NO_NAME)?,
            ending: answer["stop_reason"].clone(),
            unread: unread_part(content, &["tool_use"]),
            server_calls: parts::items(content)
                .filter(|block| text_of(&block["type"]).ends_with("_tool_use"))
                .filter_map(message::read_call)
                .collect(),
        })
    }

    fn read_usage(&self, answer: &Value) -> Usage {
        let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(tokens);
        let input_tokens = inputs.into_iter().fold(0, u64::saturating_add);
        Usage { input_tokens, output_tokens: tokens("output_tokens"), ..Usage::default() }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/messages")
    }

    fn read_request(&self, _: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String> {
        let mut request = ServedRequest::new(Api::Anthropic, body, &["messages", "system"])?;
        request.add_system(&body["system"]);
        request.add_tools(&body["tools"], order.get("tools"));
        for message in body["messages"].as_array().ok_or("has no `messages`")? {
            let content = &message["content"];
            if parts::items(content).any(|block| block["type"] == "tool_result" && block["status"] == "running") {
                return Err("has a tool result with the `status` `running`; Runthrough follows only calls that end with their first result".to_owned());
            }
            request.note_unread_parts(content);
            match message["role"].as_str() {
                Some("system" | "developer") => request.add_system(content),
                Some("assistant") => request.messages.push(read_content(content).ok_or(parts::NO_NAME)?.into()),
                _ => {
                    request.messages.extend(user_blocks(content).into_iter().map(Into::into));
                }
            }
        }
        Ok(request)
    }

    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value {
        let Usage { input_tokens, output_tokens, .. } = reply.usage;
        json!({
            "id": format!("msg_{id}"),
            "type": "message",
            "role": "assistant",
            "model": asked.model,
            "content": blocks(&reply.to_message()),
            "stop_reason": if reply.calls.is_empty() { "end_turn" } else { "tool_use" },
            "stop_sequence": null,
            "usage": {"input_tokens": input_tokens, "output_tokens": output_tokens},
        })
    }

    fn write_stream(&self, _: &ServedRequest, answer: &Value) -> String {
        sse::write(&stream::events(answer))
    }
}
