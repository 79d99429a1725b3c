//! OpenAI's Responses API.

pub(crate) mod items;

mod stream;
mod tools;

use items::{is_call, is_of_model, is_result, kind};

use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Message, Role, Usage};
use serde_json::{Map, Value, json};

use crate::answer::Answer;
use crate::content::{text_of, unread_part};
use crate::{Api, Codec, ModelReply, ModelRequest, ServedRequest, parts, sse};

pub struct Responses;

impl Codec for Responses {
    fn name(&self) -> &'static str {
        "openai-responses"
    }

    fn usual_url(&self) -> &'static str {
        "https://api.openai.com/v1"
    }

    fn usual_key(&self) -> &'static str {
        "OPENAI_API_KEY"
    }

    fn url(&self, base_url: &str, _: &str) -> String {
        format!("{base_url}/responses")
    }

    fn add_parameters(&self, _: &str, body: &mut Map<String, Value>, parameters: Map<String, Value>) {
        let rename = |name: String| if name == "max_tokens" { "max_output_tokens".to_owned() } else { name };
        body.extend(parameters.into_iter().map(|(name, value)| (rename(name), value)));
    }

    fn write_request(&self, base_url: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value {
        // Each request holds the whole conversation, so the vendor need keep none of it.
        let defaults = [("store", json!(false)), ("include", json!(["reasoning.encrypted_content"]))].into_iter();
        let mut body = defaults
            .filter(|(name, _)| !request.parameters.contains_key(*name))
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        self.add_parameters(base_url, &mut body, parts::parameters(request));
        let mut body = Value::Object(body);
        body["model"] = request.model.into();
        if !request.system.is_empty() {
            body["instructions"] = request.system.into();
        }
        body["input"] = match request.messages {
            [] => parts::OPENING.into(),
            messages => messages.iter().flat_map(|message| items::write(message)).collect(),
        };
        if !request.tools.is_empty() {
            let tools = request.tools.iter().enumerate().map(|(index, tool)| {
                parts::place_schema(order, &format!("tools/{index}/parameters"), tool);
                // Left to itself, this API makes every argument a required one.
                json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": parts::schema(tool), "strict": false})
            });
            body["tools"] = tools.collect();
        }
        match request.tool_choice {
            Some(mode @ ("none" | "auto" | "required")) => body["tool_choice"] = mode.into(),
            Some(name) => body["tool_choice"] = json!({"type": "function", "name": name}),
            None => {}
        }
        body
    }

    fn read_answer(&self, answer: &Value) -> Result<Answer, String> {
        let output = answer["output"].as_array().ok_or("has no output")?;
        if output.iter().any(|item| item["async"] == true) {
            return Err(format!("has an `async` call; {}", tools::ONLY_AWAITED));
        }
        let is_refusal =
            output.iter().flat_map(|item| parts::items(&item["content"])).any(|part| part["type"] == "refusal");
        let unread = output.iter().find_map(|item| match kind(item) {
            "message" => unread_part(&item["content"], &["refusal"]),
            other => (!is_of_model(item)).then(|| format!("an item of the type `{other}`")),
        });
        let reason = &answer["incomplete_details"]["reason"];
        Ok(Answer {
            message: items::read_reply(output.iter()).ok_or(parts::NO_NAME)?,
            ending: match &answer["status"] {
                _ if is_refusal => "refusal".into(),
                _ if reason == "max_output_tokens" || reason == "content_filter" => reason.clone(),
                status => status.clone(),
            },
            unread,
            server_calls: output
                .iter()
                .filter(|item| kind(item).ends_with("_call") && !is_call(item))
                .filter_map(items::read_call)
                .collect(),
        })
    }

    fn read_usage(&self, answer: &Value) -> Usage {
        let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
        Usage { input_tokens: tokens("input_tokens"), output_tokens: tokens("output_tokens"), ..Usage::default() }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/responses")
    }

    fn read_request(&self, _: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String> {
        let mut request = ServedRequest::new(Api::OpenAiResponses, body, &["input", "instructions"])?;
        if !body["conversation"].is_null() {
            return Err("names a `conversation`, which only OpenAI holds; send the history, or `previous_response_id`"
                .to_owned());
        }
        request.add_system(&body["instructions"]);
        tools::add(&mut request, &body["tools"], order.get("tools"))?;
        for group in body["input"].as_array().ok_or("has no `input`")?.chunk_by(|a, b| is_of_model(a) && is_of_model(b))
        {
            let item = &group[0];
            group
                .iter()
                .filter(|item| kind(item) == "message")
                .for_each(|item| request.note_unread_parts(&item["content"]));
            match (kind(item), item["role"].as_str()) {
                _ if is_of_model(item) => {
                    request.messages.push(items::read_reply(group.iter()).ok_or(parts::NO_NAME)?.into())
                }
                _ if is_result(item) => {
                    if item["output"][0]["type"].is_string() {
                        request.attach_all_but_text(&item["output"]);
                    }
                    request.messages.push(items::read_result(item).into())
                }
                ("message", Some("system" | "developer")) => request.add_system(&item["content"]),
                ("message", _) => request.messages.push(Message::new(Role::User, text_of(&item["content"])).into()),
                (other, _) => {
                    request.note_unread(format!("an item of the type `{other}`"), item);
                    request.attach(item);
                }
            }
        }
        Ok(request)
    }

    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value {
        let content = json!([{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}]);
        let message = json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed", "content": content});
        let calls = reply.calls.iter().enumerate().map(|(index, call)| {
            let mut item = tools::write_call(call, &asked.body["tools"]);
            (item["id"], item["status"]) = (format!("fc_{id}_{index}").into(), "completed".into());
            item
        });
        let output: Value =
            (!reply.text.is_empty() || reply.calls.is_empty()).then_some(message).into_iter().chain(calls).collect();
        let echo = |key: &str, default: Value| asked.body.get(key).cloned().unwrap_or(default);
        let Usage { input_tokens, output_tokens, .. } = reply.usage;
        json!({
            "id": format!("resp_{id}"), "object": "response", "created_at": 0, "status": "completed", "model": asked.model,
            "output": output, "error": null, "incomplete_details": null,
            "instructions": asked.body["instructions"], "previous_response_id": asked.body["previous_response_id"],
            "tools": echo("tools", json!([])), "tool_choice": echo("tool_choice", "auto".into()),
            "parallel_tool_calls": echo("parallel_tool_calls", true.into()), "text": echo("text", json!({"format": {"type": "text"}})),
            "usage": {
                "input_tokens": input_tokens, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": output_tokens, "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.usage.tokens(),
            },
        })
    }

    fn write_stream(&self, _: &ServedRequest, answer: &Value) -> String {
        sse::write(&stream::events(answer))
    }
}
