//! The model APIs, and what each one's codec does.

use runthrough_lang::key_order::KeyOrder;
use runthrough_results::Usage;
use serde_json::{Map, Value, json};

use crate::answer::Answer;
use crate::anthropic::Messages;
use crate::gemini::Gemini;
use crate::interactions::Interactions;
use crate::openai::ChatCompletions;
use crate::responses::Responses;
use crate::{ModelReply, ModelRequest, ServedRequest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    OpenAiResponses,
    Anthropic,
    Gemini,
    GeminiInteractions,
}

impl Api {
    pub const ALL: [Self; 5] =
        [Self::OpenAi, Self::OpenAiResponses, Self::Anthropic, Self::Gemini, Self::GeminiInteractions];

    pub(crate) fn is_googles(self) -> bool {
        matches!(self, Self::Gemini | Self::GeminiInteractions)
    }

    pub fn codec(self) -> &'static dyn Codec {
        match self {
            Self::OpenAi => &ChatCompletions,
            Self::OpenAiResponses => &Responses,
            Self::Anthropic => &Messages,
            Self::Gemini => &Gemini,
            Self::GeminiInteractions => &Interactions,
        }
    }
}

/// One API in both directions: as the client of a live model, and as the endpoint that an outside agent calls.
pub trait Codec: Sync {
    /// As a provider's `api` spells it.
    fn name(&self) -> &'static str;

    fn usual_url(&self) -> &'static str;

    /// The variable in which the vendor's own clients look for a key.
    fn usual_key(&self) -> &'static str;

    fn url(&self, base_url: &str, model: &str) -> String;

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        key.map(|key| ("authorization".to_owned(), format!("Bearer {key}"))).into_iter().collect()
    }

    /// Puts parameters in a body that has its `model`. `temperature`, `top_p` and `max_tokens` get this API's names.
    fn add_parameters(&self, _base_url: &str, body: &mut Map<String, Value>, parameters: Map<String, Value>) {
        body.extend(parameters);
    }

    /// The body. It notes in `order` where each tool's schema went.
    fn write_request(&self, base_url: &str, request: &ModelRequest<'_>, order: &mut KeyOrder) -> Value;

    /// The error follows the words "its answer".
    fn read_answer(&self, answer: &Value) -> Result<Answer, String>;

    /// Apart from the reply, as an answer that cannot be used was paid for too.
    fn read_usage(&self, answer: &Value) -> Usage;

    /// Whether a POST to this path asks for a reply in this API.
    fn serves(&self, path: &str) -> bool;

    /// The error follows the words "a request that".
    fn read_request(&self, path: &str, body: &Value, order: &KeyOrder) -> Result<ServedRequest, String>;

    /// `id` is this answer's alone, as frameworks merge messages by id.
    fn write_answer(&self, asked: &ServedRequest, reply: &ModelReply, id: &str) -> Value;

    /// A whole answer as server-sent events.
    fn write_stream(&self, asked: &ServedRequest, answer: &Value) -> String;

    /// OpenAI's and Anthropic's clients both read this shape.
    fn write_error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message, "param": null, "code": null}})
    }
}

/// The parameters that ask a model for JSON of this schema.
pub fn response_format(api: Api, name: &str, schema: &serde_json::Value) -> Vec<(String, serde_json::Value)> {
    let parameters = match api {
        Api::OpenAi => {
            vec![("response_format", json!({"type": "json_schema", "json_schema": {"name": name, "schema": schema}}))]
        }
        Api::OpenAiResponses => {
            vec![("text", json!({"format": {"type": "json_schema", "name": name, "schema": schema, "strict": false}}))]
        }
        Api::Anthropic => vec![("output_config", json!({"format": {"type": "json_schema", "schema": schema}}))],
        Api::Gemini => {
            vec![("generationConfig", json!({"responseMimeType": "application/json", "responseJsonSchema": schema}))]
        }
        Api::GeminiInteractions => {
            vec![("response_format", json!({"type": "text", "mime_type": "application/json", "schema": schema}))]
        }
    };
    parameters.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
