//! The wire format of Anthropic's Messages API.

use runthrough_engine::run::{ModelReply, ModelRequest};
use runthrough_engine::transcript::openai::text_of;
use runthrough_results::{Message, Role, ToolCall, Usage};
use serde_json::{Value, json};

/// The version that compatible servers speak too. A provider's `headers` can name another.
const VERSION: &str = "2023-06-01";
/// The API has no default of its own.
const DEFAULT_MAX_TOKENS: u32 = 4096;

/// The URL, headers and body.
pub fn request(
    base_url: &str,
    key: Option<&str>,
    request: &ModelRequest<'_>,
) -> (String, Vec<(String, String)>, Value) {
    let mut body = super::parameters(request);
    body.entry("max_tokens").or_insert(DEFAULT_MAX_TOKENS.into());
    let mut body = Value::Object(body);
    body["model"] = request.model.into();
    if !request.system.is_empty() {
        body["system"] = request.system.into();
    }
    // The results of parallel calls must come back in one message, and a message cannot be empty.
    let role = |message: &Message| if message.role == Role::Assistant { "assistant" } else { "user" };
    let spoken: Vec<_> = request
        .messages
        .iter()
        .map(|message| (role(message), blocks(message)))
        .filter(|(_, blocks)| !blocks.is_empty())
        .collect();
    let merge = |group: &[(&str, Vec<Value>)]| json!({"role": group[0].0, "content": group.iter().flat_map(|(_, blocks)| blocks).collect::<Vec<_>>()});
    body["messages"] = spoken.chunk_by(|a, b| a.0 == b.0).map(merge).collect();
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "input_schema": super::schema(tool)}),
        );
        body["tools"] = tools.collect();
    }
    match request.tool_choice {
        Some(mode @ ("none" | "auto")) => body["tool_choice"] = json!({"type": mode}),
        Some("required") => body["tool_choice"] = json!({"type": "any"}),
        Some(name) => body["tool_choice"] = json!({"type": "tool", "name": name}),
        None => {}
    }
    let headers = [("anthropic-version", Some(VERSION)), ("x-api-key", key)];
    let headers = headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    (format!("{}/v1/messages", base_url.trim_end_matches("/v1")), headers.collect(), body)
}

pub fn blocks(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        return vec![
            json!({"type": "tool_result", "tool_use_id": message.call_id, "content": message.text, "is_error": message.is_error}),
        ];
    }
    let thinking = message.opaque.as_array().into_iter().flatten().cloned();
    let text = (!message.text.trim().is_empty()).then(|| json!({"type": "text", "text": message.text}));
    let calls = message.calls.iter().map(|call| {
        let input = if call.arguments.is_object() { call.arguments.clone() } else { json!({}) };
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
    });
    thinking.chain(text).chain(calls).collect()
}

/// An assistant's content, whether it comes in an answer or in a request's history.
pub fn read_content(content: &Value) -> Option<Message> {
    let blocks = || content.as_array().into_iter().flatten();
    let call = |block: &Value| {
        Some(ToolCall {
            id: block["id"].as_str().unwrap_or_default().to_owned(),
            name: block["name"].as_str()?.to_owned(),
            arguments: runthrough_engine::transcript::openai::read_arguments(&block["input"]),
            opaque: Value::Null,
        })
    };
    let thinking: Vec<_> =
        blocks().filter(|block| block["type"] == "thinking" || block["type"] == "redacted_thinking").cloned().collect();
    Some(Message {
        calls: blocks().filter(|block| block["type"] == "tool_use").map(call).collect::<Option<_>>()?,
        opaque: if thinking.is_empty() { Value::Null } else { thinking.into() },
        ..Message::new(Role::Assistant, text_of(content))
    })
}

pub fn reply(answer: &Value) -> Result<ModelReply, &'static str> {
    let content = Some(&answer["content"]).filter(|content| content.is_array()).ok_or("has no content")?;
    let mut message = read_content(content).ok_or("has a tool call with no name")?;
    let is_cut_off = matches!(answer["stop_reason"].as_str(), Some("max_tokens" | "model_context_window_exceeded"));
    let ends_in_a_call =
        content.as_array().and_then(|blocks| blocks.last()).is_some_and(|last| last["type"] == "tool_use");
    // The API closes the braces of a call that was cut off, and it must not run with a part of its arguments.
    if let Some(call) = message.calls.last_mut().filter(|_| is_cut_off && ends_in_a_call) {
        call.arguments = format!("{} (cut off)", call.arguments).into();
    }
    match message.text.trim().is_empty() && message.calls.is_empty() {
        true if is_cut_off => Err(super::OUT_OF_TOKENS),
        true if answer["stop_reason"] == "refusal" => Err(super::WITHHELD),
        _ => Ok(ModelReply { text: message.text, calls: message.calls, opaque: message.opaque, usage: usage(answer) }),
    }
}

pub fn usage(answer: &Value) -> Usage {
    let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(tokens);
    let input_tokens = inputs.into_iter().fold(0, u64::saturating_add);
    Usage { input_tokens, output_tokens: tokens("output_tokens"), ..Usage::default() }
}
