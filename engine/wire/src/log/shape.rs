//! Finds the conversations in a JSON value, by its shape.

use std::collections::BTreeMap;

use runthrough_lang::text::{count, names};
use runthrough_results::Code;
use serde_json::Value;

use super::message::{self, is_message};
use super::{Log, Misread, arena_session, beside, claude, decoded, first_of, label, own_run, part, spans};
use crate::parts::items;

/// The keys under which formats keep a conversation's messages.
const LIST_KEYS: [&str; 7] = ["messages", "Messages", "events", "contents", "input", "items", "conversations"];
/// Those under which they keep several conversations: ours, tau2-bench's and Inspect's.
const MANY_KEYS: [&str; 3] = ["runs", "simulations", "samples"];
pub const SYSTEM_KEYS: [&str; 4] = ["system", "instructions", "systemInstruction", "system_instruction"];
const WRAPPER_KEYS: [&str; 3] = ["session", "spec", "values"];
/// The keys by which a message or a record names its conversation.
pub const SESSION_KEYS: [&str; 6] =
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
    let key = MANY_KEYS.into_iter().find(|key| value[key].is_array());
    let list = key.map_or(value, |key| &value[key]);
    match list.as_array() {
        Some(items) if items.is_empty() => Log::default().finish().map(|log| vec![Ok(log)]),
        Some(items) if items.iter().any(is_conversation) => {
            beside::expect_nothing(value, key.unwrap_or_default(), None)?;
            let locate = |index, misread: Misread| key.into_iter().fold(misread.under(index), Misread::under);
            let logs = items.iter().map(conversation).enumerate();
            Ok(logs.map(|(index, log)| log.map_err(|misread| locate(index, misread))).collect())
        }
        _ => Err(not_understood(value)),
    }
}

pub fn is_conversation(value: &Value) -> bool {
    is_message_list(value)
        || holder(value).is_some()
        || wrapped(value).is_some()
        || arena_session::is_recording(value)
        || own_run::is_run(value)
}

pub fn is_message_list(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(|item| is_message(item) && holder(item).is_none()))
}

fn holder(value: &Value) -> Option<&'static str> {
    LIST_KEYS.into_iter().find(|key| is_message_list(&value[key])).filter(|_| !spans::is_of_a_platform(value))
}

fn wrapped(value: &Value) -> Option<&'static str> {
    WRAPPER_KEYS.into_iter().find(|key| holder(&value[key]).is_some())
}

pub fn conversation(value: &Value) -> Result<Log, Misread> {
    if arena_session::is_recording(value) {
        return arena_session::read(value);
    }
    if own_run::is_run(value) {
        return own_run::read(value);
    }
    if let Some(key) = wrapped(value) {
        let log = conversation(&value[key]).map_err(|misread| misread.under(key))?;
        return beside::expect_nothing(value, key, Some(&log)).map(|()| log);
    }
    let Some(key) = holder(value) else {
        return if is_message_list(value) { read_list(value, Log::default()) } else { Err(not_understood(value)) };
    };
    let system = first_of(value, &SYSTEM_KEYS);
    let system = (!system.is_null()).then(|| part::result_text(system.get("parts").unwrap_or(system)));
    let mut log = Log { system, ..Log::default() };
    [&value["tools"], &value["functions"], &value["toolConfig"]["tools"]]
        .into_iter()
        .for_each(|tools| if tools.is_string() { log.learn_tools(&decoded(tools)) } else { log.learn_tools(tools) });
    let log = read_list(&value[key], log).map_err(|misread| misread.under(key))?;
    beside::expect_nothing(value, key, Some(&log))?;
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

/// `None` unless it is a list of messages that name several conversations. One that names none goes with the one before.
fn split_by_conversation(list: &Value) -> Option<Vec<Result<Log, Misread>>> {
    let named = |item| label(first_of(item, &SESSION_KEYS));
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

fn read_messages<'a>(messages: impl Iterator<Item = (usize, &'a Value)> + Clone, mut log: Log) -> Result<Log, Misread> {
    let read = if messages.clone().any(|(_, item)| claude::is_message(item)) { claude::read } else { message::read };
    for (index, item) in messages {
        read(item, &mut log).map_err(|misread| misread.under(index))?;
    }
    log.finish()
}

fn not_understood(value: &Value) -> Misread {
    let message = format!("this is no log that Runthrough reads: it looks like {}", describe(value));
    let hint = match way_to_messages(value, HINT_DEPTH) {
        Some((way, Some(lost))) => format!("it has messages at `{way}`, but {}", lost.message),
        Some((way, _)) if way.contains("[]") => format!("it has messages inside; try `select: '{way}'`"),
        Some((way, _)) => format!("it has messages inside; try `select: '[{way}]'`"),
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

/// A JMESPath expression, and what it would leave out.
fn way_to_messages(value: &Value, depth: usize) -> Option<(String, Option<Misread>)> {
    let joined = |step: String, inner: &Value| {
        if is_conversation(inner) {
            return Some((step, None));
        }
        let (rest, lost) = way_to_messages(inner, depth.checked_sub(1)?)?;
        Some((format!("{step}{}{rest}", if rest.starts_with('[') { "" } else { "." }), lost))
    };
    let under_key = |key: &str, inner: &Value, step: String| {
        let (way, lost) = joined(step, inner)?;
        Some((way, lost.or_else(|| beside::expect_nothing(value, key, conversation(inner).ok().as_ref()).err())))
    };
    let quoted = |key: &str| {
        let is_plain = key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        if is_plain { key.to_owned() } else { Value::from(key).to_string() }
    };
    match value {
        Value::Array(items) => joined("[]".to_owned(), items.first()?),
        Value::Object(map) => map.iter().find_map(|(key, inner)| under_key(key, inner, quoted(key))),
        _ => None,
    }
}
