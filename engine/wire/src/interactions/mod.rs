//! Gemini's Interactions API.

pub(crate) mod steps;
mod stream;

use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Message, Role, Usage};
use serde_json::{Map, Value, json};
use steps::{is_of_model, kind};

use crate::answer::Answer;
use crate::content::{text_of, unread_part};
use crate::gemini::{Gemini, with_version};
use crate::served::frame::tool_choice;
use crate::{Api, Codec, ModelReply, ModelRequest, ServedRequest, parts, sse};

pub struct Interactions;

impl Codec for Interactions {
    fn name(&self) -> &'static str {
        "gemini-interactions"
    }

    fn usual_url(&self) -> &'static str {
        Gemini.usual_url()
    }

    fn usual_key(&self) -> &'static str {
        Gemini.usual_key()
    }

    fn url(&self, base_url: &str, _: &str) -> String {
        format!("{}/interactions", with_version(base_url))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        Gemini.headers(key)
    }

    fn add_parameters(&self, _: &str, body: &mut Map<String, Value>, parameters: Map<String, Value>) {
        let names = [("temperature", "temperature"), ("top_p", "top_p"), ("max_tokens", "max_output_tokens")];
        crate::parameters::add_nested(body, parameters, "generation_config", names);
    }

    fn write_request(&self, base_url: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value {
        // Each request holds the whole conversation, so the vendor need keep none of it.
        let mut body =
            Map::from_iter((!request.parameters.contains_key("store")).then(|| ("store".to_owned(), false.into())));
        self.add_parameters(base_url, &mut body, parts::parameters(request));
        let choice = request.tool_choice.map(|choice| match choice {
            "none" | "auto" => choice.into(),
            "required" => "any".into(),
            name => json!({"allowed_tools": {"mode": "any", "tools": [name]}}),
        });
        crate::parameters::overlay(
            &mut body,
            choice.map(|choice| ("generation_config".to_owned(), json!({"tool_choice": choice}))),
        );
        let mut body = Value::Object(body);
        body["model"] = request.model.into();
        if !request.system.is_empty() {
            body["system_instruction"] = request.system.into();
        }
        let speaks_first = request.messages.first().is_none_or(|first| first.role == Role::Assistant);
        let spoken = (0..request.messages.len()).flat_map(|index| steps::write(request.messages, index));
        body["input"] = speaks_first.then(|| steps::said_by_user(parts::OPENING)).into_iter().chain(spoken).collect();
        if !request.tools.is_empty() {
            let tools = request.tools.iter().enumerate().map(|(index, tool)| {
                parts::place_schema(order, &format!("tools/{index}/parameters"), tool);
                json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": parts::schema(tool)})
            });
            body["tools"] = tools.collect();
        }
        body
    }

    fn read_answer(&self, answer: &Value) -> Result<Answer, String> {
        let all = answer["steps"].as_array().ok_or("has no steps")?;
        // It may repeat the steps that it was sent.
        let is_sent = |step: &Value| matches!(kind(step), "user_input" | "function_result");
        let own = &all[all.iter().rposition(is_sent).map_or(0, |last| last + 1)..];
        let unread = own.iter().find_map(|step| match kind(step) {
            "model_output" => unread_part(&step["content"], &[]),
            other => (!is_of_model(step)).then(|| format!("a step of the type `{other}`")),
        });
        let run_by_google = own.iter().filter(|step| kind(step).ends_with("_call") && !is_of_model(step));
        Ok(Answer {
            message: steps::read_reply(own).ok_or(parts::NO_NAME)?,
            ending: match own.iter().any(|step| step["error"].is_object()) {
                true => "error".into(),
                false => answer["status"].clone(),
            },
            unread,
            server_calls: run_by_google.filter_map(steps::read_call).collect(),
        })
    }

    fn read_usage(&self, answer: &Value) -> Usage {
        let tokens = |name: &str| answer["usage"][name].as_u64().unwrap_or(0);
        let output_tokens = tokens("total_output_tokens").saturating_add(tokens("total_thought_tokens"));
        Usage { input_tokens: tokens("total_input_tokens"), output_tokens, ..Usage::default() }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with("/interactions")
    }

    fn read_request(&self, _: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String> {
        let mut request = ServedRequest::new(Api::GeminiInteractions, body, &["input", "system_instruction"])?;
        if !body["agent"].is_null() {
            return Err("names an `agent`, which only Google can run; Runthrough stands in for a `model`".to_owned());
        }
        request.add_system(&body["system_instruction"]);
        request.add_tools(&body["tools"], order.get("tools"));
        let choice = &body["generation_config"]["tool_choice"];
        let allowed = &choice["allowed_tools"];
        request.tool_choice = match allowed["tools"].as_array().map(Vec::as_slice) {
            Some([only]) if allowed["mode"] == "any" => tool_choice(only),
            _ => tool_choice(choice).or(tool_choice(allowed)).filter(|mode| mode != "validated"),
        };
        for group in body["input"].as_array().ok_or("has no `input`")?.chunk_by(|a, b| is_of_model(a) && is_of_model(b))
        {
            let step = &group[0];
            group.iter().for_each(|step| request.note_unread_parts(&step["content"]));
            match kind(step) {
                _ if is_of_model(step) => request.messages.push(steps::read_reply(group).ok_or(parts::NO_NAME)?.into()),
                "user_input" => request.messages.push(Message::new(Role::User, text_of(&step["content"])).into()),
                "function_result" => {
                    if step["result"][0]["type"].is_string() {
                        request.attach_all_but_text(&step["result"]);
                    }
                    request.messages.push(steps::read_result(step).into());
                }
                "system_input" if step["added_tools"].is_null() && step["removed_tools"].is_null() => {
                    request.add_system(&step["content"]);
                }
                "system_input" => {
                    return Err("changes its tools in a `system_input` step; send them in `tools`".to_owned());
                }
                other => {
                    request.note_unread(format!("a step of the type `{other}`"), step);
                    request.attach(step);
                }
            }
        }
        Ok(request)
    }

    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value {
        let Usage { input_tokens, output_tokens, .. } = reply.usage;
        json!({
            "id": format!("v1_{id}"), "object": "interaction", "model": asked.model,
            "status": if reply.calls.is_empty() { "completed" } else { "requires_action" },
            "created": "1970-01-01T00:00:00Z", "updated": "1970-01-01T00:00:00Z",
            "steps": steps::write_reply(&reply.to_message()),
            "usage": {"total_input_tokens": input_tokens, "total_output_tokens": output_tokens, "total_tokens": reply.usage.tokens()},
        })
    }

    fn write_stream(&self, _: &ServedRequest, answer: &Value) -> String {
        sse::write(&stream::events(answer))
    }

    fn write_error(&self, status: u16, message: &str) -> Value {
        Gemini.write_error(status, message)
    }
}
