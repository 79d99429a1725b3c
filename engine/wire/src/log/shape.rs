//! Finds the conversations in a JSON value, by its shape.

use runthrough_lang::text::{count, names};
use runthrough_results::Code;
use serde_json::Value;

use super::message::{self, is_message};
use super::{Log, Misread, arena_session, first_of, part, spans};
use crate::content::may_carry;

/// The keys under which formats keep a conversation's messages.
const LIST_KEYS: [&str; 6] = ["messages", "Messages", "events", "contents", "input", "items"];
const WRAPPER_KEYS: [&str; 3] = ["session", "spec", "values"];
const REPLY_KEYS: [&str; 7] = ["response", "choices", "completion", "output", "reply", "answer", "tool_calls"];
/// How deep a hint looks for messages.
const HINT_DEPTH: usize = 6;

/// The outer error is for a value that holds none.
pub fn conversations(value: &Value) -> Result<Vec<Result<Log, Misread>>, Misread> {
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
        return conversation(&value[key]).map_err(|misread| misread.under(key));
    }
    let Some(key) = holder(value) else {
        return if is_message_list(value) { read_list(value, Log::default()) } else { Err(not_understood(value)) };
    };
    if let Some(beside) = REPLY_KEYS.into_iter().find(|beside| may_carry(beside, &value[beside])) {
        let message = format!("`{beside}` stands beside the messages, so its text or calls would be missed");
        let hint = Some("join the two with `select`, as in `[[messages, [response]][]]`".to_owned());
        return Err(Misread { hint, ..Misread::new(Code::UnreadPart, message).under(beside) });
    }
    let system = first_of(value, &["system", "instructions", "systemInstruction", "system_instruction"]);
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

fn read_list(list: &Value, mut log: Log) -> Result<Log, Misread> {
    for (index, item) in crate::parts::items(list).enumerate() {
        message::read(item, &mut log).map_err(|misread| misread.under(index))?;
    }
    log.finish()
}

fn not_understood(value: &Value) -> Misread {
    let message = format!("this is no log that Runthrough reads: it looks like {}", describe(value));
    let hint = match way_to_messages(value, HINT_DEPTH) {
        Some(way) if way.contains("[]") => format!("it has messages inside; try `select: '{way}'`"),
        Some(way) => format!("it has messages inside; try `select: '[{way}]'`"),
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
