//! The wire format of OpenAI's Chat Completions, which many other servers speak too.

use runthrough_engine::model::Api;
use runthrough_engine::run::{ModelReply, ModelRequest};
use runthrough_engine::transcript::openai::{read_message, write_message};
use runthrough_results::{Message, Usage};
use serde_json::{Value, json};

/// The URL, headers and body.
pub fn request(
    base_url: &str,
    key: Option<&str>,
    request: &ModelRequest<'_>,
) -> (String, Vec<(String, String)>, Value) {
    let mut body = super::parameters(request);
    // OpenAI's newer models refuse `max_tokens`, and other servers do not all know its successor.
    if base_url == Api::OpenAi.usual_url()
        && let Some(most) = body.remove("max_tokens")
    {
        body.entry("max_completion_tokens").or_insert(most);
    }
    let mut body = Value::Object(body);
    let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
    body["model"] = request.model.into();
    body["messages"] = system.into_iter().chain(request.messages.iter().map(history_message)).collect();
    if !request.tools.is_empty() {
        let functions = request
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "parameters": super::schema(tool)}));
        body["tools"] = functions.map(|function| json!({"type": "function", "function": function})).collect();
    }
    match request.tool_choice {
        Some(mode @ ("none" | "auto" | "required")) => body["tool_choice"] = mode.into(),
        Some(name) => body["tool_choice"] = json!({"type": "function", "function": {"name": name}}),
        None => {}
    }
    let headers = key.map(|key| ("authorization".to_owned(), format!("Bearer {key}")));
    (format!("{base_url}/chat/completions"), headers.into_iter().collect(), body)
}

/// Servers that parse the history refuse arguments that are not JSON. The call's result quotes them to the model.
fn history_message(message: &Message) -> Value {
    let mut written = write_message(message);
    for (index, _) in message.calls.iter().enumerate().filter(|(_, call)| !call.arguments.is_object()) {
        written["tool_calls"][index]["function"]["arguments"] = "{}".into();
    }
    written
}

/// The calls are read whatever `finish_reason` says, as several servers send `stop` with them.
pub fn reply(answer: &Value) -> Result<ModelReply, &'static str> {
    let message =
        Some(&answer["choices"][0]["message"]).filter(|message| message.is_object()).ok_or("has no message")?;
    let message = read_message(message).ok_or("has a tool call with no name")?;
    let is_empty = message.text.trim().is_empty() && message.calls.is_empty();
    match answer["choices"][0]["finish_reason"].as_str() {
        Some("error") => Err("ended with `finish_reason: error`"),
        Some("length") if is_empty => Err(super::OUT_OF_TOKENS),
        Some("content_filter") if is_empty => Err(super::WITHHELD),
        _ => Ok(ModelReply { text: message.text, calls: message.calls, opaque: message.opaque, usage: usage(answer) }),
    }
}

pub fn usage(answer: &Value) -> Usage {
    let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
    let input_tokens = tokens("prompt_tokens");
    // Some servers count reasoning in the total alone.
    let output_tokens = tokens("completion_tokens").max(tokens("total_tokens").saturating_sub(input_tokens));
    Usage { input_tokens, output_tokens, ..Usage::default() }
}
