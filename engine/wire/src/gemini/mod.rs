//! Google's Gemini API.

pub(crate) mod content;

use content::{Contents, field, unread_key};
use runthrough_lang::key_order::KeyOrder;
use runthrough_results::{Role, Usage};
use serde_json::{Map, Value, json};

use crate::answer::Answer;
use crate::parts::items;
use crate::{Api, Codec, ModelReply, ModelRequest, ServedRequest, parts, sse};

pub struct Gemini;

/// Google's own clients take an address with no version.
pub fn with_version(base_url: &str) -> String {
    format!("{base_url}{}", if base_url.contains("/v1") { "" } else { "/v1beta" })
}

impl Codec for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn usual_url(&self) -> &'static str {
        "https://generativelanguage.googleapis.com/v1beta"
    }

    fn usual_key(&self) -> &'static str {
        "GEMINI_API_KEY"
    }

    fn url(&self, base_url: &str, model: &str) -> String {
        format!("{}/models/{}:generateContent", with_version(base_url), model.trim_start_matches("models/"))
    }

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        key.map(|key| ("x-goog-api-key".to_owned(), key.to_owned())).into_iter().collect()
    }

    fn add_parameters(&self, _: &str, body: &mut Map<String, Value>, parameters: Map<String, Value>) {
        let holder = if body.contains_key("generation_config") { "generation_config" } else { "generationConfig" };
        let names = [("temperature", "temperature"), ("top_p", "topP"), ("max_tokens", "maxOutputTokens")];
        crate::parameters::add_nested(body, parameters, holder, names);
    }

    fn write_request(&self, base_url: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value {
        let mut body = Map::new();
        self.add_parameters(base_url, &mut body, parts::parameters(request));
        let mut body = Value::Object(body);
        if !request.system.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
        }
        let spoken = request
            .messages
            .iter()
            .enumerate()
            .map(|(index, message)| (message.role == Role::Assistant, content::write(request.messages, index)));
        let contents = parts::alternating(spoken, |text| json!({"text": text})).into_iter();
        body["contents"] = contents
            .map(|(is_model, parts)| json!({"role": if is_model { "model" } else { "user" }, "parts": parts}))
            .collect();
        if !request.tools.is_empty() {
            let tools = request.tools.iter().enumerate().map(|(index, tool)| {
                parts::place_schema(order, &format!("tools/0/functionDeclarations/{index}/parametersJsonSchema"), tool);
                json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": parts::schema(tool)})
            });
            body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
        }
        let config = request.tool_choice.map(|choice| match choice {
            "none" | "auto" => json!({"mode": choice.to_uppercase()}),
            "required" => json!({"mode": "ANY"}),
            name => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        });
        if let Some(config) = config {
            body["toolConfig"] = json!({"functionCallingConfig": config});
        }
        body
    }

    fn read_answer(&self, answer: &Value) -> Result<Answer, String> {
        let candidate = &answer["candidates"][0];
        if let Some(reason) = answer["promptFeedback"]["blockReason"].as_str() {
            return Err(format!("was stopped by the provider's filter (`{reason}`)"));
        } else if !candidate.is_object() {
            return Err("has no candidate".to_owned());
        }
        let parts = &candidate["content"]["parts"];
        let unread = items(parts).find_map(unread_key).map(|key| format!("a part with the key `{key}`"));
        Ok(Answer {
            message: content::read_reply(parts).ok_or(parts::NO_NAME)?,
            ending: candidate["finishReason"].clone(),
            unread: unread.or(answer["candidates"].get(1).map(|_| "a second candidate".to_owned())),
            server_calls: Vec::new(),
        })
    }

    fn read_usage(&self, answer: &Value) -> Usage {
        let tokens = |name: &str| answer["usageMetadata"][name].as_u64().unwrap_or(0);
        let output_tokens = tokens("candidatesTokenCount").saturating_add(tokens("thoughtsTokenCount"));
        Usage { input_tokens: tokens("promptTokenCount"), output_tokens, ..Usage::default() }
    }

    fn serves(&self, path: &str) -> bool {
        path.ends_with(":generateContent") || path.ends_with(":streamGenerateContent")
    }

    fn read_request(&self, path: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String> {
        let read = ["contents", "systemInstruction", "system_instruction", "toolConfig", "tool_config"];
        let mut request = ServedRequest::new(Api::Gemini, body, &read)?;
        let (model, method) = path.rsplit('/').next().and_then(|last| last.rsplit_once(':')).unwrap_or_default();
        (request.model, request.is_streamed) = (model.to_owned(), method.starts_with("stream"));
        let system = field(body, "systemInstruction");
        request.add_system(system.get("parts").unwrap_or(system));
        items(&body["tools"])
            .enumerate()
            .for_each(|(index, tool)| add_tools(&mut request, tool, order.get("tools").get(&index.to_string())));
        let config = field(field(body, "toolConfig"), "functionCallingConfig");
        request.tool_choice =
            match (config["mode"].as_str(), field(config, "allowedFunctionNames").as_array().map(Vec::as_slice)) {
                (Some("ANY"), Some([only])) => only.as_str().map(str::to_owned),
                (Some("ANY"), _) => Some("required".to_owned()),
                (Some("NONE"), _) => Some("none".to_owned()),
                _ => None,
            };
        let mut contents = Contents::default();
        for content in body["contents"].as_array().ok_or("has no `contents`")? {
            for part in items(&content["parts"]) {
                if let Some(key) = unread_key(part) {
                    request.note_unread(format!("`{key}` content"), part);
                    request.attach(part);
                }
            }
            request.messages.extend(contents.read(content).ok_or(parts::NO_NAME)?.into_iter().map(Into::into));
        }
        Ok(request)
    }

    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value {
        let parts = Some(content::write_reply(&reply.to_message()))
            .filter(|parts| !parts.is_empty())
            .unwrap_or(vec![json!({"text": ""})]);
        let Usage { input_tokens, output_tokens, .. } = reply.usage;
        json!({
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": input_tokens, "candidatesTokenCount": output_tokens, "totalTokenCount": reply.usage.tokens()},
            "modelVersion": asked.model,
            "responseId": id,
        })
    }

    /// Plain text comes in pieces. Any other part comes whole, and the last chunk has all the rest.
    fn write_stream(&self, _: &ServedRequest, answer: &Value) -> String {
        let is_plain_text = |part: &Value| {
            part.as_object().is_some_and(|part| part.len() == 1) && part["text"] != "" && part["text"].is_string()
        };
        let mut last = answer.clone();
        let mut rest: Vec<Value> = items(&answer["candidates"][0]["content"]["parts"]).cloned().collect();
        let mut pieces = if rest.first().is_some_and(is_plain_text) {
            parts::take_pieces(&mut rest.remove(0)["text"])
        } else {
            Vec::new()
        };
        if rest.is_empty() {
            rest.extend(pieces.pop().map(|text| json!({"text": text})));
        }
        last["candidates"][0]["content"] = json!({"role": "model", "parts": rest});
        let chunk = |text: String| json!({"candidates": [{"index": 0, "content": {"role": "model", "parts": [{"text": text}]}}], "modelVersion": answer["modelVersion"], "responseId": answer["responseId"]});
        sse::write(&pieces.into_iter().map(chunk).chain([last]).collect::<Vec<_>>())
    }

    fn write_error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": status, "message": message, "status": kind}})
    }
}

fn add_tools(request: &mut ServedRequest, tool: &Value, order: &KeyOrder) {
    for (key, declared) in tool.as_object().into_iter().flatten() {
        if key != "functionDeclarations" && key != "function_declarations" {
            request.note_unread(format!("the tool `{key}`"), declared);
            continue;
        }
        for (index, function) in items(declared).enumerate() {
            let schema_key = ["parametersJsonSchema", "parameters_json_schema"]
                .into_iter()
                .find(|key| function[key].is_object())
                .unwrap_or("parameters");
            let mut schema = function[schema_key].clone();
            lower_types(&mut schema);
            request.add_tool(
                &function["name"],
                &function["description"],
                schema,
                order.get(key).get(&index.to_string()).get(schema_key),
            );
        }
    }
}

/// Gemini's own schemas write `OBJECT` for JSON Schema's `object`.
fn lower_types(schema: &mut Value) {
    if let Some(Value::String(name)) = schema.get_mut("type") {
        name.make_ascii_lowercase();
    }
    match schema {
        Value::Array(items) => items.iter_mut().for_each(lower_types),
        Value::Object(fields) => fields.values_mut().for_each(lower_types),
        _ => {}
    }
}
