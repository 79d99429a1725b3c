//! Reads what a message says, and refuses to pass over anything in it that may be text or a call.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const TEXT_PARTS: [&str; 3] = ["text", "input_text", "output_text"];
const MEDIA_PARTS: [&str; 11] = [
    "image",
    "image_url",
    "input_image",
    "audio_url",
    "input_audio",
    "video",
    "video_url",
    "file",
    "input_file",
    "document",
    "source",
];
/// The words that mark a key as one for text or calls, and those that take the mark away again.
const CARRYING: &str = "call calls tool tools function functions action actions invocations content contents text message \
    messages part parts output outputs reply replies answer response responses completion choices transcript audio body \
    result results kwargs";
const NOT_CARRYING: &str = "id ids type name names kind at time ms count tokens usage metadata format filter hash url \
    reasoning thinking thought thoughts signature extra choice available definitions";

pub(crate) fn is_media(part: &Value) -> bool {
    part["type"].as_str().is_some_and(|kind| MEDIA_PARTS.contains(&kind))
}

pub(crate) fn is_reasoning(part: &Value) -> bool {
    let kind = part["type"].as_str().unwrap_or_default();
    part["thought"] == true || ["reasoning", "thinking", "thought"].iter().any(|word| kind.contains(word))
}

/// A content that is text, or a list of parts. Reasoning is no part of it.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts
            .iter()
            .filter(|part| !is_reasoning(part))
            .filter_map(|part| part["text"].as_str().or(part.as_str()))
            .collect(),
        _ => String::new(),
    }
}

/// The first thing in `content` that [`text_of`] passes over and that may matter, as in "a part of the type `x`".
/// The caller reads the parts of the types in `also_read`.
pub fn unread_part(content: &Value, also_read: &[&str]) -> Option<String> {
    if content.is_object() {
        return Some("a `content` that is neither text nor a list of parts".to_owned());
    }
    content.as_array()?.iter().filter(|part| !is_reasoning(part)).find_map(|part| match part["type"].as_str() {
        _ if part.is_string() => None,
        Some(kind) if also_read.contains(&kind) || MEDIA_PARTS.contains(&kind) => None,
        kind if kind.is_none_or(|kind| TEXT_PARTS.contains(&kind)) && part["text"].is_string() => {
            unread_key(part, &["text"])
        }
        Some(kind) => filled_keys(part).any(|(key, _)| key != "type").then(|| format!("a part of the type `{kind}`")),
        None => filled_keys(part).next().map(|(key, _)| format!("a part with the key `{key}`")),
    })
}

/// The first key of `object`, outside `read`, that may hold text or calls, as in "the key `x`".
pub fn unread_key(object: &Value, read: &[&str]) -> Option<String> {
    let mut others = filled_keys(object).filter(|(key, _)| !read.contains(key));
    others.find(|(key, value)| may_carry(key, value)).map(|(key, _)| format!("the key `{key}`"))
}

pub fn may_carry(key: &str, value: &Value) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid regex"));
    let has_one_of = |list: &str| {
        WORD.find_iter(key).any(|word| list.split(' ').any(|known| word.as_str().eq_ignore_ascii_case(known)))
    };
    let is_about_reasoning = key.contains("reasoning") || key.contains("thinking");
    is_filled(value)
        && (has_one_of(CARRYING) && !has_one_of(NOT_CARRYING) || !is_about_reasoning && holds_a_call(value))
}

fn is_filled(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => map.values().any(|inner| is_filled(inner) || inner.is_number()),
        _ => false,
    }
}

fn filled_keys(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value))
        .filter(|(_, value)| is_filled(value))
}

pub(crate) fn holds_a_call(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_a_call),
        Value::Object(map) => {
            let has_one_of = |keys: [&str; 3]| keys.iter().any(|key| map.contains_key(*key));
            has_one_of(["name", "toolName", "tool"]) && has_one_of(["arguments", "args", "input"])
                || map.values().any(holds_a_call)
        }
        _ => false,
    }
}

/// Some servers leave a model's reasoning in its text, between tags. The first tag may be in the prompt, and so missing.
pub fn without_reasoning(text: &str) -> String {
    static TAGGED: LazyLock<Regex> = LazyLock::new(|| {
        let tag = "(?:think|thinking|thought|reasoning)";
        Regex::new(&format!(r"(?si)<{tag}>.*?</{tag}>\s*|\A\s*<{tag}>.*")).expect("a valid regex")
    });
    if !text.contains('<') {
        return text.to_owned();
    }
    let said = TAGGED.replace_all(text, "");
    let said = said.split_once("</think>").map_or(&*said, |(_, after)| after);
    if said.len() == text.len() { text.to_owned() } else { said.trim().to_owned() }
}
