//! The wire format of OpenAI's Chat Completions, which many other servers speak too.

use runthrough_engine::model::Api;
use runthrough_engine::run::{ModelReply, ModelRequest};
use runthrough_engine::transcript::openai::{read_message, write_message};
use runthrough_results::Usage;
use serde_json::{Value, json};

/// The URL, headers and body.
pub fn request(
    base_url: &str,
    key: Option<&str>,
    request: &ModelRequest<'_>,
) -> (String, Vec<(String, String)>, Value) {
    let mut body = request.parameters.clone().into_owned();
    // OpenAI's newer models refuse `max_tokens`, and other servers do not all know its successor.
    if base_url == Api::OpenAi.usual_url()
        && let Some(most) = body.remove("max_tokens")
    {
        body.entry("max_completion_tokens").or_insert(most);
    }
    let mut body = Value::Object(body);
    let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
    body["model"] = request.model.into();
    body["messages"] = system.into_iter().chain(request.messages.iter().map(write_message)).collect();
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    match request.tool_choice {
        Some(mode @ ("none" | "auto" | "required")) => body["tool_choice"] = mode.into(),
        Some(name) => body["tool_choice"] = json!({"type": "function", "function": {"name": name}}),
        None => {}
    }
    let headers = key.map(|key| ("authorization".to_owned(), format!("Bearer {key}")));
    (format!("{base_url}/chat/completions"), headers.into_iter().collect(), body)
}

/// The calls are read whatever `finish_reason` says, as several servers send `stop` with them.
pub fn reply(answer: &Value) -> Result<ModelReply, &'static str> {
    let message =
        Some(&answer["choices"][0]["message"]).filter(|message| message.is_object()).ok_or("has no message")?;
    let message = read_message(message).ok_or("has a tool call with no name")?;
    let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
    let usage =
        Usage { input_tokens: tokens("prompt_tokens"), output_tokens: tokens("completion_tokens"), ..Usage::default() };
    Ok(ModelReply { text: message.text, calls: message.calls, opaque: message.opaque, usage })
}
