//! The vendors' side of HTTP, as an outside agent meets it.

mod attachment;
pub(crate) mod frame;
mod memory;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::outside_json;
use serde_json::{Value, json};

use crate::embeddings::Embeddings;
use crate::{Api, ServedRequest, history};
pub use memory::Memory;

const BYTES_IN_A_TOKEN: usize = 4;
const MODEL: &str = "runthrough";

pub struct HttpCall {
    pub method: String,
    pub path: String,
    pub query: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

pub struct HttpAnswer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// It is held back for this long, while other requests are served.
    pub delay_ms: u64,
}

impl HttpAnswer {
    pub fn json(status: u16, body: String) -> Self {
        Self { status, headers: vec![("content-type", "application/json".to_owned())], body, delay_ms: 0 }
    }

    pub fn error(api: Api, status: u16, message: &str) -> Self {
        Self::json(status, api.codec().write_error(status, message).to_string())
    }

    /// Whole or streamed, as it was asked for.
    pub fn reply(call: &HttpCall, asked: &ServedRequest, answer: &Value, order: &KeyOrder) -> Self {
        if !asked.is_streamed {
            Self::json(200, order.write(answer))
        } else if asked.api == Api::Gemini && !call.query.contains("alt=sse") {
            Self::json(200, format!("[{}]", order.write(answer)))
        } else {
            let body = asked.api.codec().write_stream(asked, answer);
            Self { status: 200, headers: vec![("content-type", "text/event-stream".to_owned())], body, delay_ms: 0 }
        }
    }
}

/// What a call comes to.
pub enum Route {
    Model(Box<ServedRequest>),
    Embeddings(Embeddings),
    /// It needs no model.
    Answered(HttpAnswer),
    /// The vendor would answer 400, for this reason.
    Refused(Api, String),
}

/// The error follows the words "the agent".
pub fn route(call: &HttpCall, memory: &Memory) -> Result<Route, String> {
    let path = call.path.trim_end_matches('/');
    if call.method != "POST" {
        let kept = path.rsplit('/').next().and_then(|id| memory.answer(id));
        return Ok(Route::Answered(
            kept.map_or_else(|| models(path), |answer| HttpAnswer::json(200, answer.to_string())),
        ));
    }
    let unreadable = |reason: String| format!("sent its model a request that {reason}");
    let read = || outside_json::read(&call.body).map_err(|error| unreadable(format!("is not a JSON object: {error}")));
    if ["/count_tokens", "/responses/input_tokens", ":countTokens"].iter().any(|ending| path.ends_with(ending)) {
        let tokens = call.body.len().div_ceil(BYTES_IN_A_TOKEN);
        let counted = if path.contains(':') {
            json!({"totalTokens": tokens})
        } else {
            json!({"object": "response.input_tokens", "input_tokens": tokens})
        };
        return Ok(Route::Answered(HttpAnswer::json(200, counted.to_string())));
    }
    if Embeddings::serves(path) {
        return Ok(
            Embeddings::read(path, read()?).map_or_else(|(api, reason)| Route::Refused(api, reason), Route::Embeddings)
        );
    }
    let Some(api) = Api::ALL.into_iter().find(|api| api.codec().serves(path)) else {
        return Err(format!(
            "called its model in a way that is not served: Runthrough serves Chat Completions, Responses, Messages, \
             Gemini's generateContent and Interactions, and embeddings, not {path}"
        ));
    };
    let (body, order) = (read()?, KeyOrder::of_text(&call.body));
    let recalled = match memory.recall(api, &body) {
        Ok(recalled) => recalled,
        Err(reason) => return Ok(Route::Refused(api, reason)),
    };
    let mut request = api.codec().read_request(path, recalled.as_ref().unwrap_or(&body), &order).map_err(unreadable)?;
    if let Err(reason) = history::check(api, &request.messages) {
        return Ok(Route::Refused(api, reason));
    }
    let changes_the_api = |name: &str| name.ends_with("-beta") || ["anthropic-version", "api-revision"].contains(&name);
    request.headers = call.headers.iter().filter(|(name, _)| changes_the_api(name)).cloned().collect();
    (request.body, request.key_order) = (body, order);
    Ok(Route::Model(Box::new(request)))
}

/// Any model that is asked for by name exists. One body holds each vendor's keys, as their paths are alike.
fn models(path: &str) -> HttpAnswer {
    let describe = |name: &str| {
        json!({
            "id": name, "object": "model", "created": 0, "owned_by": MODEL,
            "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z",
            "name": format!("models/{name}"), "supportedGenerationMethods": ["generateContent", "countTokens", "embedContent"],
        })
    };
    let body = match path.split_once("/models") {
        Some((_, "")) => {
            json!({"object": "list", "data": [describe(MODEL)], "has_more": false, "first_id": MODEL, "last_id": MODEL, "models": [describe(MODEL)]})
        }
        Some((_, name)) => describe(name.trim_start_matches('/')),
        None => return HttpAnswer::error(Api::OpenAi, 404, &format!("Runthrough does not serve {path}")),
    };
    HttpAnswer::json(200, body.to_string())
}
