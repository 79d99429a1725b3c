//! What stands beside a conversation's messages. It is mostly notes, but may be a part of the conversation.

use runthrough_lang::matcher::equal;
use runthrough_results::Code;
use serde_json::Value;

use super::shape::{SYSTEM_KEYS, is_conversation, is_message_list};
use super::{Log, Misread, first_of};
use crate::content::may_carry;
use crate::parts::items;
use crate::read_arguments;

/// The keys under which a request's answer may be logged beside it.
const REPLY_KEYS: &str = "response responses choices candidates completion output outputs final_output new_items \
                          intermediate_steps reply answer tool_calls final_answer final_response generations";
/// What stands under a key with one of these in it was offered or hoped for, and did not happen.
const NOT_MADE: [&str; 10] =
    ["expected", "reward", "reference", "golden", "truth", "task", "criteria", "example", "schema", "target"];

/// `read` is the key that is read, and `log` the conversation in it, if it holds just one.
pub fn expect_nothing(holder: &Value, read: &str, log: Option<&Log>) -> Result<(), Misread> {
    let is_part = |(key, value): &(&String, &Value)| match key.as_str() {
        key if SYSTEM_KEYS.contains(&key) => false,
        "message" | "content" => !value.is_string() && may_carry("reply", value) || holder["role"] == "assistant",
        key if REPLY_KEYS.split_whitespace().any(|known| known == key) => {
            may_carry("reply", value) && !log.is_some_and(|log| is_said_in(log, value))
        }
        key => {
            is_message_list(value) && items(value).any(has_speech) && !is_not_made(key)
                || items(value).any(is_conversation) && !is_not_made(key)
                || log.is_some_and(|log| has_another_call(log, key, value))
        }
    };
    let mut others = holder.as_object().into_iter().flatten().filter(|(key, _)| *key != read);
    let Some((beside, _)) = others.find(is_part) else { return Ok(()) };
    let message = format!("`{beside}` stands beside `{read}`, so its text or calls would be missed");
    let hint = Some("join the two with `select`, as in `[[messages, [response]][]]`".to_owned());
    Err(Misread { hint, ..Misread::new(Code::UnreadPart, message).under(beside) })
}

/// A list of the people in a conversation has roles too.
fn has_speech(message: &Value) -> bool {
    ["content", "parts", "tool_calls", "arguments"].iter().any(|key| message.get(key).is_some())
}

fn is_said_in(log: &Log, reply: &Value) -> bool {
    log.entries.last().is_some_and(|last| reply.as_str().is_some_and(|text| text.trim() == last.message.text.trim()))
}

fn is_not_made(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    NOT_MADE.iter().any(|word| key.contains(word))
}

fn has_another_call(log: &Log, key: &str, value: &Value) -> bool {
    if !value.is_array() && !value.is_object() || is_not_made(key) {
        return false;
    }
    let name = first_of(value, &["name", "toolName", "tool_name", "tool", "function_name"]).as_str();
    let arguments = ["arguments", "args", "input", "tool_input", "tool_args"].iter().find_map(|key| value.get(key));
    if let Some((name, arguments)) = name.zip(arguments.map(read_arguments)) {
        let mut calls = log.entries.iter().flat_map(|entry| &entry.message.calls);
        return !calls.any(|call| call.name == name && equal(&call.arguments, &arguments));
    }
    items(value).any(|item| has_another_call(log, "", item))
        || value.as_object().into_iter().flatten().any(|(key, inner)| has_another_call(log, key, inner))
}
