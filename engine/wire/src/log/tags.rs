//! Fine-tuning files: ShareGPT's messages, and calls and results that stand between tags in a message's text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::part::{self, LoggedResult, Part};
use super::{Misread, decoded, label};

pub fn is_sharegpt(message: &Value) -> bool {
    message["from"].is_string() && message.get("value").is_some()
}

/// As Chat Completions would have it.
pub fn from_sharegpt(message: &Value) -> Value {
    let mut plain = message.clone();
    let mut take = |key| plain.as_object_mut().and_then(|keys| keys.remove(key)).unwrap_or_default();
    let (from, value) = (take("from"), take("value"));
    let (role, key, value) = match from.as_str().unwrap_or_default() {
        "function_call" | "tool_call" => match decoded(&value) {
            calls @ Value::Array(_) => ("assistant", "tool_calls", calls),
            call => ("assistant", "tool_calls", json!([call])),
        },
        "observation" | "function_response" | "function-response" => ("tool", "content", value),
        "gpt" | "chatgpt" | "bot" => ("assistant", "content", value),
        other => (other, "content", value),
    };
    (plain["role"], plain[key]) = (role.into(), value);
    plain
}

pub fn has_results(text: &str) -> bool {
    text.trim_start().starts_with("<tool_response>")
}

/// A reply's calls, or the results with which another message begins. Elsewhere a tag is just talk.
pub fn split(text: String, is_reply: bool) -> Result<Vec<Part>, Misread> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| tagged(r"tool_call|function_?call", r"[{\[<].*?"));
    static RESULT: LazyLock<Regex> = LazyLock::new(|| tagged("tool_response", ".*?"));
    if if is_reply { !text.contains("call>") } else { !has_results(&text) } {
        return Ok(vec![Part::Text(text)]);
    }
    let text = if is_reply { crate::content::without_reasoning(&text) } else { text };
    let (mut parts, mut at) = (Vec::new(), 0);
    let words = |text: &str| Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Part::Text(text.to_owned()));
    for found in if is_reply { &CALL } else { &RESULT }.captures_iter(&text) {
        let (whole, inner) = (found.get(0).map_or(0..0, |whole| whole.range()), decoded(&found[1].into()));
        parts.extend(words(&text[at..whole.start]));
        at = whole.end;
        parts.push(match is_reply {
            true if !inner.is_object() => return Err(Misread::unread("a call between tags that is not JSON")),
            true => Part::Call(part::call(&inner)?, Vec::new()),
            false if inner["name"].is_string() && inner.get("content").is_some() => {
                Part::Result(LoggedResult { id: None, tool: label(&inner["name"]), ..part::outcome(&inner) })
            }
            false => Part::Result(LoggedResult { text: found[1].to_owned(), ..LoggedResult::default() }),
        });
    }
    parts.extend(words(&text[at..]));
    Ok(parts)
}

/// The closing tag may be missing, as it is often the model's stop word.
fn tagged(tag: &str, content: &str) -> Regex {
    Regex::new(&format!(r"(?s)<(?:{tag})>\s*({content})\s*(?:</(?:{tag})>|\z)")).expect("a valid regex")
}
