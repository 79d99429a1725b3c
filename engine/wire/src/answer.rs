//! A provider's answer, and whether it can be used.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use runthrough_lang::text::clip;
use runthrough_results::{Message, ToolCall};
use serde_json::Value;

use crate::content::without_reasoning;
use crate::{ModelReply, ending, parts};

/// What a codec finds in an answer.
#[derive(Default)]
pub struct Answer {
    pub message: Message,
    /// Why the model stopped, in the API's own word.
    pub ending: Value,
    /// The first thing in it that is not in `message`, and that may hold text or calls.
    pub unread: Option<String>,
    /// Those that the vendor ran itself, such as a web search.
    pub server_calls: Vec<ToolCall>,
}

impl Answer {
    /// The error follows the words "its answer". One that is passed on whole loses nothing by what is not read here.
    pub(crate) fn into_reply(self, is_passed_on: bool, offers_tools: bool) -> Result<ModelReply, String> {
        let Self { message: Message { text, calls, opaque, .. }, ending, unread, server_calls } = self;
        if let Some(what) = unread
            && !is_passed_on
        {
            return Err(parts::unread(what));
        }
        if text.trim_start().starts_with("<think>") && !text.contains("</think>") {
            return Err("was cut off in the middle of the model's reasoning".to_owned());
        }
        // These pauses are for the agent to go on from.
        if !(is_passed_on && (ending == "pause_turn" || ending == "compaction")) {
            ending::expect_finished(&ending, without_reasoning(&text).trim().is_empty() && calls.is_empty())?;
        }
        // An agent that offers no tools in the API's way may have asked for such tags, and reads them itself.
        if (offers_tools || !is_passed_on) && has_tagged_call(&without_reasoning(&text)) {
            return Err(
                "has a call in its text, between `<tool_call>` tags, which the server did not read as one".to_owned()
            );
        }
        Ok(ModelReply { text, calls, opaque, server_calls, ..ModelReply::default() })
    }
}

fn has_tagged_call(text: &str) -> bool {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)<tool_call>\s*(?:[{\[<]|.*</tool_call>)").expect("a valid regex"));
    CALL.is_match(text)
}

fn error_of(answer: &Value) -> Option<&Value> {
    let places = [&answer["error"], &answer[0]["error"], &answer["choices"][0]["error"]];
    places.into_iter().find(|error| error.is_object() || error.as_str().is_some_and(|text| !text.is_empty()))
}

/// The status that an answer stands for, if a gateway sent an error inside a 200.
pub fn error_in(answer: &Value) -> Option<u16> {
    let error = error_of(answer)?;
    let number =
        |code: &Value| code.as_u64().or_else(|| code.as_str()?.parse().ok()).filter(|code| (400..600).contains(code));
    let words = format!("{} {}", error["code"], error["type"]);
    let is_transient =
        ["overloaded", "rate_limit", "server_error", "api_error"].iter().any(|word| words.contains(word));
    Some(
        number(&error["code"])
            .or(number(&error["status"]))
            .map_or(if is_transient { 503 } else { 400 }, |code| code as u16),
    )
}

/// What an error's body says, with what a gateway quotes of the vendor behind it.
pub fn error_message(answer: &Value) -> Option<String> {
    let error = error_of(answer)?;
    let message = clip(error["message"].as_str().or(error.as_str())?);
    Some(match &error["metadata"]["raw"] {
        Value::Null => message,
        Value::String(raw) => format!("{message}: {}", clip(raw)),
        raw => format!("{message}: {}", clip(&raw.to_string())),
    })
}

/// Google asks for a wait in the error's body, as in `"retryDelay": "1.5s"`.
pub fn retry_delay(answer: &Value) -> Option<Duration> {
    let written = parts::items(&error_of(answer)?["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(written.strip_suffix('s')?.parse().ok()?).ok()
}

/// Whether the vendors' own clients try again after this status.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}
