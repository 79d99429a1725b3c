//! Finds the conversations in a JSON value, by its shape.

use std::collections::BTreeMap;

use runthrough_lang::text::{count, names};
use runthrough_results::Code;
use serde_json::Value;

use super::message::{self, is_message};
use super::{Log, Misread, arena_session, first_of, label, part, spans};
use crate::content::may_carry;
use crate::parts::items;

/// The keys under which formats keep a conversation's messages.
const LIST_KEYS: [&str; 6] = ["messages", "Messages", "events", "contents", "input", "items"];
const SYSTEM_KEYS: [&str; 4] = ["system", "instructions", "systemInstruction", "system_instruction"];
const WRAPPER_KEYS: [&str; 3] = ["session", "spec", "values"];
/// The keys under which a request's answer may be logged beside it.
const REPLY_KEYS: [&str; 11] = [
    "response",
    "choices",
    "candidates",
    "completion",
    "output",
    "final_output",
    "new_items",
    "intermediate_steps",
    "reply",
    "answer",
    "tool_calls",
];
/// The keys by which a message names its conversation.
const CONVERSATION_KEYS: [&str; 6] =
    ["conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId"];
/// How deep a hint looks for messages.
const HINT_DEPTH: usize = 6;

/// The outer error is for a value that holds none.
pub fn conversations(value: &Value) -> Result<Vec<Result<Log, Misread>>, Misread> {
    if let Some(logs) = split_by_conversation(value) {
        return Ok(logs);
    }
    if is_conversation(value) {
        return Ok(vec![conversation(value)]);
    }
    if let Some(logs) = spans::read(value) {
        return logs;
    }
    let (list, key) = value.get("runs").map_or((value, None), |runs| (runs, Some("runs")));
    match list.as_array() {
        Some(items) if items.is_empty() => Log::default().finish().map(|log| vec![Ok(log)]),
        Some(items) if items.iter().any(is_conversation) => {
            expect_nothing_beside(value, "runs")?;
            let locate = |index, misread: Misread| key.into_iter().fold(misread.under(index), Misread::under);
            let logs = items.iter().map(conversation).enumerate();
            Ok(logs.map(|(index, log)| log.map_err(|misread| locate(index, misread))).collect())
        }
        _ => Err(not_understood(value)),
    }
}

pub fn is_conversation(value: &Value) -> bool {
    is_message_list(value) || holder(value).is_some() || wrapped(value).is_some() || arena_session::is_recording(value)
}

fn is_message_list(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(|item| is_message(item) && holder(item).is_none()))
}

fn holder(value: &Value) -> Option<&'static str> {
    LIST_KEYS.into_iter().find(|key| is_message_list(&value[key]))
}

fn wrapped(value: &Value) -> Option<&'static str> {
    WRAPPER_KEYS.into_iter().find(|key| holder(&value[key]).is_some())
}

pub fn conversation(value: &Value) -> Result<Log, Misread> {
    if arena_session::is_recording(value) {
        return arena_session::read(value);
    }
    if let Some(key) = wrapped(value) {
        expect_nothing_beside(value, key)?;
        return conversation(&value[key]).map_err(|misread| misread.under(key));
    }
    let Some(key) = holder(value) else {
        return if is_message_list(value) { read_list(value, Log::default()) } else { Err(not_understood(value)) };
    };
    expect_nothing_beside(value, key)?;
    let system = first_of(value, &SYSTEM_KEYS);
    let system = (!system.is_null()).then(|| part::result_text(system.get("parts").unwrap_or(system)));
    let mut log = Log { system, ..Log::default() };
    [&value["tools"], &value["functions"], &value["toolConfig"]["tools"]]
        .into_iter()
        .for_each(|tools| log.learn_tools(tools));
    let log = read_list(&value[key], log).map_err(|misread| misread.under(key))?;
    // An outside agent's saved session counts its calls, and does not hold them.
    let held: usize = log.entries.iter().map(|entry| entry.message.calls.len()).sum();
    match value["calls"].as_u64() {
        Some(made) if made > held as u64 => {
            let message = format!("this session made {}, and its messages hold {held}", count(made as usize, "call"));
            Err(Misread::new(Code::UnreadPart, message).under("calls"))
        }
        _ => Ok(log),
    }
}

/// `read` is the key that is read. Other keys are mostly notes on the conversation, but may be a part of it.
fn expect_nothing_beside(holder: &Value, read: &str) -> Result<(), Misread> {
    let is_part = |(key, value): &(&String, &Value)| match key.as_str() {
        key if SYSTEM_KEYS.contains(&key) => false,
        "message" | "content" => !value.is_string() && may_carry("reply", value) || holder["role"] == "assistant",
        key if REPLY_KEYS.contains(&key) => may_carry("reply", value),
        _ => is_message_list(value) && items(value).any(has_speech) || items(value).any(is_conversation),
    };
    let mut others = holder.as_object().into_iter().flatten().filter(|(key, _)| *key != read);
    let Some((beside, _)) = others.find(is_part) else { return Ok(()) };
    let message = format!("`{beside}` stands beside `{read}`, so its text or calls would be missed");
    let hint = Some("join the two with `select`, as in `[[messages, [response]][]]`, or select only one".to_owned());
    Err(Misread { hint, ..Misread::new(Code::UnreadPart, message).under(beside) })
}

/// A list of the people in a conversation has roles too.
fn has_speech(message: &Value) -> bool {
    ["content", "parts", "tool_calls", "arguments"].iter().any(|key| message.get(key).is_some())
}

/// `None` unless it is a list of messages that name several conversations. One that names none goes with the one before.
fn split_by_conversation(list: &Value) -> Option<Vec<Result<Log, Misread>>> {
    let named = |item| label(first_of(item, &CONVERSATION_KEYS));
    let mut current = items(list).find_map(named).filter(|_| is_message_list(list))?;
    let mut groups = BTreeMap::<String, Vec<usize>>::new();
    for (index, item) in items(list).enumerate() {
        current = named(item).unwrap_or(current);
        groups.entry(current.clone()).or_default().push(index);
    }
    let read = |(id, indexes): (String, Vec<usize>)| {
        read_messages(indexes.into_iter().map(|index| (index, &list[index])), Log { id: Some(id), ..Log::default() })
    };
    (groups.len() > 1).then(|| groups.into_iter().map(read).collect())
}

fn read_list(list: &Value, log: Log) -> Result<Log, Misread> {
    read_messages(items(list).enumerate(), log)
}

fn read_messages<'a>(messages: impl Iterator<Item = (usize, &'a Value)>, mut log: Log) -> Result<Log, Misread> {
    for (index, item) in messages {
        message::read(item, &mut log).map_err(|misread| misread.under(index))?;
    }
    log.finish()
}

fn not_understood(value: &Value) -> Misread {
    let message = format!("this is no log that Runthrough reads: it looks like {}", describe(value));
    let hint = match way_to_messages(value, HINT_DEPTH) {
        Some(way) if way.contains("[]") => format!("it has messages inside; try `select: '{way}'`"),
        Some(way) => format!("it has messages inside; try `select: '[{way}]'`"),
        None if value.is_null() => {
            "`select` finds nothing in this record; a filter leaves such records out, as in `[?traj].traj`".into()
        }
        None => {
            "a log is a list of messages, each with a role, or OpenTelemetry spans; `select` can reshape others".into()
        }
    };
    Misread { hint: Some(hint), ..Misread::new(Code::WrongValue, message) }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Array(items) => match items.first() {
            Some(first) => {
                format!("a list of {}, of which the first is {}", count(items.len(), "item"), describe(first))
            }
            None => "an empty list".to_owned(),
        },
        Value::Object(map) if map.is_empty() => "an empty map".to_owned(),
        Value::Object(map) => format!("a map with the keys {}", names(map.keys())),
        Value::String(_) => "plain text".to_owned(),
        Value::Null => "nothing".to_owned(),
        other => format!("the value {other}"),
    }
}

/// A JMESPath expression.
fn way_to_messages(value: &Value, depth: usize) -> Option<String> {
    let joined = |step: String, inner: &Value| {
        if is_conversation(inner) {
            return Some(step);
        }
        let rest = way_to_messages(inner, depth.checked_sub(1)?)?;
        Some(format!("{step}{}{rest}", if rest.starts_with('[') { "" } else { "." }))
    };
    let quoted = |key: &str| {
        let is_plain = key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        if is_plain { key.to_owned() } else { Value::from(key).to_string() }
    };
    match value {
        Value::Array(items) => joined("[]".to_owned(), items.first()?),
        Value::Object(map) => map.iter().find_map(|(key, inner)| joined(quoted(key), inner)),
        _ => None,
    }
}
