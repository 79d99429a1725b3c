//! OpenAI's Chat Completions, which many other servers speak too.

mod message;
mod stream;

use message::write_message;
pub use message::{is_refusal, read_message, unread_in};
use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Message, Usage};
use serde_json::{Map, Value, json};

use crate::answer::Answer;
use crate::{Api, Codec, ModelReply, ModelRequest, ServedRequest, parts, sse};

/// OpenAI's reasoning models refuse `max_tokens`, wherever they are hosted. Other servers do not all know this one.
const NEWER_LIMIT: &str = "max_completion_tokens";

pub struct ChatCompletions;

/// Such as `gpt-5` or `o3`. The open `gpt-oss` runs on other servers.
fn is_openais(model: &str) -> bool {
    let version = model.strip_prefix("gpt-").or(model.strip_prefix('o'));
    version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
}

impl Codec for ChatCompletions {
    fn name(&self) -> &'static str {
        "openai"
    }

    fn usual_url(&self) -> &'static str {
        "https://api.openai.com/v1"
    }

    fn usual_key(&self) -> &'static str {
        "OPENAI_API_KEY"
    }

    fn url(&self, base_url: &str, _: &str) -> String {
        format!("{base_url}/chat/completions")
    }

    fn add_parameters(&self, base_url: &str, body: &mut Map<String, Value>, mut parameters: Map<String, Value>) {
        let limit = parameters.remove("max_tokens");
        if limit.is_some() || parameters.contains_key(NEWER_LIMIT) {
            body.remove("max_tokens");
        }
        let model = body.get("model").and_then(Value::as_str).unwrap_or_default();
        let is_newer = base_url == self.usual_url() || is_openais(model) || base_url.contains(".azure.com");
        let is_newer = is_newer || body.contains_key(NEWER_LIMIT) || parameters.contains_key(NEWER_LIMIT);
        body.extend(limit.map(|limit| (if is_newer { NEWER_LIMIT } else { "max_tokens" }.to_owned(), limit)));
        body.extend(parameters);
    }

    fn write_request(&self, base_url: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value {
        let mut body = Map::from_iter([("model".to_owned(), request.model.into())]);
        self.add_parameters(base_url, &mut body, parts::parameters(request));
        let mut body = Value::Object(body);
        let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));

        body["messages"] =
            system.into_iter().chain(request.messages.iter().map(|message| history_message(message))).collect();
        if !request.tools.is_empty() {
            let tools = request.tools.iter().enumerate().map(|(index, tool)| {
                parts::place_schema(order, &format!("tools/{index}/function/parameters"), tool);
                let function =
                    json!({"name": tool.name, "description": tool.description, "parameters": parts::schema(tool)});
                json!({"type": "function", "function": function})
            });
            body["tools"] = tools.collect();
        }
        match request.tool_choice {
            Some(mode @ ("none" | "auto" | "required")) => body["tool_choice"] = mode.into(),
            Some(name) => body["tool_choice"] = json!({"type": "function", "function": {"name": name}}),
            None => {}
        }
        body
    }

    fn read_answer(&self, answer: &Value) -> Result<Answer, String> {
        let choice = &answer["choices"][0];
        let written = &choice["message"];
        if !written.is_object() {
            return Err("has no message".to_owned());
        }
        let second_choice = answer["choices"].get(1).map(|_| "a second choice".to_owned());
        Ok(Answer {
            // The calls are read whatever `finish_reason` says, as several servers send `stop` with them.
            message: read_message(written).ok_or(parts::NO_NAME)?,
            ending: if is_refusal(written) { "refusal".into() } else { choice["finish_reason"].clone() },
            unread: unread_in(written, &[]).or(second_choice),
            server_calls: Vec::new(),
        })
    }

    fn read_usage(&self, answer: &Value) -> Usage {
        let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
        let input_tokens = tokens("prompt_tokens");
        // Some servers count reasoning in the total alone.
        let output_tokens = tokens("completion_tokens").max(tokens("total_tokens").saturating_sub(input_tokens));
        Usage { input_tokens, output_tokens, ..Usage::default() }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/chat/completions")
    }

    fn read_request(&self, _: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String> {
        let mut request = ServedRequest::new(Api::OpenAi, body, &["messages", "system"])?;
        request.add_system(&body["system"]);
        request.add_tools(&body["tools"], order.get("tools"));
        for message in body["messages"].as_array().ok_or("has no `messages`")? {
            request.note_unread_parts(&message["content"]);
            match message["role"].as_str() {
                Some("system" | "developer") => request.add_system(&message["content"]),
                _ => request.messages.push(read_message(message).ok_or(parts::NO_NAME)?.into()),
            }
        }
        Ok(request)
    }

    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value {
        let Usage { input_tokens, output_tokens, .. } = reply.usage;
        json!({
            "id": format!("chatcmpl-{id}"),
            "object": "chat.completion",
            "created": 0,
            "model": asked.model,
            "choices": [{
                "index": 0,
                "message": write_message(&reply.to_message()),
                "finish_reason": if reply.calls.is_empty() { "stop" } else { "tool_calls" },
            }],
            "usage": {"prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": reply.usage.tokens()},
        })
    }

    fn write_stream(&self, asked: &ServedRequest, answer: &Value) -> String {
        sse::write(&stream::chunks(answer, asked.body["stream_options"]["include_usage"] == true)) + "data: [DONE]\n\n"
    }
}

/// Servers that parse the history refuse arguments that are not JSON. The call's result quotes them to the model.
fn history_message(message: &Message) -> Value {
    let mut written = write_message(message);
    for (index, _) in message.calls.iter().enumerate().filter(|(_, call)| !call.arguments.is_object()) {
        written["tool_calls"][index]["function"]["arguments"] = "{}".into();
    }
    written
}
