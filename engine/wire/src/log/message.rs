//! One logged message, which may come to several entries.

use runthrough_lang::text::clip;
use runthrough_results::{Code, Message, Role, ToolCall};
use serde_json::Value;

use super::part::{self, LoggedResult, Part};
use super::{Entry, Log, Misread, approval, arena, claude, first_of, label, tags};
use crate::content::{holds_a_call, text_of, unread_key, without_reasoning};
use crate::gemini::content::field;
use crate::parts::items;
use crate::responses::items as responses;
use crate::{ending, openai};

const SPEECH_KEYS: [&str; 3] = ["content", "parts", "text"];
const CALL_KEYS: [&str; 4] = ["tool_calls", "toolCalls", "invalid_tool_calls", "calls"];
/// These are read, repeat what is read, or hold nothing that was said or done.
const KNOWN_KEYS: &[&str] = &[
    "content",
    "parts",
    "text",
    "tool_calls",
    "toolCalls",
    "invalid_tool_calls",
    "calls",
    "raw_data",
    "providerData",
    "role",
    "name",
    "tool_call_id",
    "function_call",
    "toolInvocations",
    "additional_kwargs",
    "refusal",
    "tool_result",
    "validations",
    "meta",
    "opaque",
    "artifact",
    "response_metadata",
    "provider_details",
    "tool_call_chunks",
];

const BROKE_OFF: &str = "broke off while it was streamed";

pub fn is_message(item: &Value) -> bool {
    const KINDS: [&str; 9] = [
        "human",
        "ai",
        "tool",
        "system",
        "message",
        "function_call",
        "function_call_output",
        "reasoning",
        "constructor",
    ];
    item.get("role").is_some()
        || item["type"].as_str().is_some_and(|kind| KINDS.contains(&kind))
        || is_adk_event(item)
        || claude::is_message(item)
        || tags::is_sharegpt(item)
        || item["kind"].is_string() && item["parts"].is_array()
}

fn is_adk_event(item: &Value) -> bool {
    item["author"].is_string()
        && item.get("role").is_none()
        && (item["content"].is_object() || item["actions"].is_object())
}

/// Adds a message to the log.
pub fn read(written: &Value, log: &mut Log) -> Result<(), Misread> {
    let deeds = |entries: &[Entry]| {
        entries
            .iter()
            .map(|entry| entry.message.calls.len() + usize::from(entry.message.role == Role::Tool))
            .sum::<usize>()
    };
    // In tau2-bench the user has tools too, which are not the agent's.
    if written["requestor"] == "user" {
        return Ok(());
    }
    if written["role"] == "user" && written["tool_calls"][0]["requestor"] == "user" {
        let said = label(&written["content"]).map(|text| Message::new(Role::User, text));
        log.entries.extend(said.map(|message| Entry { message, ..Entry::default() }));
        return Ok(());
    }
    let start = log.entries.len().saturating_sub(1);
    let before = deeds(&log.entries[start..]);
    read_any(written, log)?;
    // The last guard: however a message was taken, a call in it must have been seen.
    if deeds(log.entries.get(start..).unwrap_or_default()) == before
        && written["partial"] != true
        && holds_a_call(written)
    {
        return Err(Misread::unread("a call in an unknown place"));
    }
    Ok(())
}

fn read_any(written: &Value, log: &mut Log) -> Result<(), Misread> {
    if is_adk_event(written) {
        return read_adk_event(written, log);
    }
    if tags::is_sharegpt(written) && written.get("role").is_none() {
        return read_any(&tags::from_sharegpt(written), log);
    }
    match written["type"].as_str() {
        Some("constructor") => {
            let class = items(&written["id"]).next_back().and_then(Value::as_str).unwrap_or_default();
            let kind = class.trim_end_matches("Chunk").trim_end_matches("Message").to_lowercase();
            read_as(&written["kwargs"], written["kwargs"]["role"].as_str().unwrap_or(&kind), log)
        }
        Some(kind) if written["data"].is_object() && written.get("content").is_none() => {
            read_as(&written["data"], written["data"]["role"].as_str().unwrap_or(kind), log)
        }
        Some("reasoning" | "mcp_list_tools") => Ok(()),
        Some(kind @ ("mcp_approval_request" | "mcp_approval_response")) => {
            if kind == "mcp_approval_request" {
                log.entries.push(reply_entry(String::new(), vec![part::call(written)?]));
            }
            log.entries.extend(approval::read(written).map(result_entry));
            Ok(())
        }
        Some(kind) if kind.ends_with("_call_output") || kind.ends_with("_call_result") => {
            log.entries.push(result_entry(part::outcome(written)));
            Ok(())
        }
        Some(kind) if kind.ends_with("_call") && written.get("role").is_none() => read_responses_call(written, log),
        _ => match first_of(written, &["role", "type", "kind"]).as_str() {
            Some(role) => read_as(written, role, log),
            None => Err(Misread::new(Code::Missing, "this message has no `role`")),
        },
    }
}

fn read_adk_event(event: &Value, log: &mut Log) -> Result<(), Misread> {
    let author = label(&event["author"]).filter(|author| author != "user");
    // A streamed reply is logged in pieces, and then whole.
    let is_piece = |entry: &mut Entry| entry.flaw.as_deref() == Some(BROKE_OFF) && entry.agent == author;
    let pieces = event["content"]["parts"].is_array().then(|| log.entries.pop_if(is_piece)).flatten();
    if event["partial"] == true && event["content"]["parts"].is_array() {
        let text =
            pieces.map(|entry| entry.message.text).unwrap_or_default() + text_of(&event["content"]["parts"]).as_str();
        log.entries.push(Entry { agent: author, flaw: Some(BROKE_OFF.to_owned()), ..reply_entry(text, Vec::new()) });
        return Ok(());
    }
    let start = log.entries.len();
    if !event["content"]["parts"].is_null() {
        read_as(&event["content"], if author.is_some() { "model" } else { "user" }, log)?;
    }
    if !event["content"].is_null() && !event["content"].is_object() {
        return Err(wrong_shape());
    }
    if let Some(code) = field(event, "errorCode").as_str() {
        let flaw = Some(format!("was not finished (`{code}`)"));
        log.entries.push(Entry { message: Message::new(Role::Assistant, ""), flaw, ..Entry::default() });
    }
    for entry in log.entries[start..].iter_mut().filter(|entry| entry.message.role == Role::Assistant) {
        entry.agent.clone_from(&author);
        entry.flaw = entry.flaw.take().or(ending::expect_finished(field(event, "finishReason"), false).err());
    }
    Ok(())
}

/// Responses writes each call of a reply as an item of its own.
fn read_responses_call(item: &Value, log: &mut Log) -> Result<(), Misread> {
    let call = match item["type"] == "function_call" {
        true => part::call(item)?,
        false => responses::read_call(item).ok_or_else(|| Misread::unread("a call with no name"))?,
    };
    // An MCP call that had to be approved is in the log already, under the id of that request.
    let approved = label(&item["approval_request_id"])
        .filter(|id| log.entries.iter().rev().any(|entry| entry.message.calls.iter().any(|call| call.id == *id)));
    if approved.is_some() {
        log.entries.push(result_entry(LoggedResult {
            id: approved,
            arguments: Some(call.arguments),
            ..part::outcome(item)
        }));
        return Ok(());
    }
    let id = Some(call.id.clone());
    match log.entries.last_mut().filter(|last| last.message.role == Role::Assistant) {
        Some(reply) => reply.message.calls.push(call),
        None => log.entries.push(reply_entry(String::new(), vec![call])),
    }
    // The vendor ran it, and no item of its own holds the result.
    if !responses::is_call(item) && item.get("call_id").is_none() {
        log.entries.push(result_entry(LoggedResult { id, ..part::outcome(item) }));
    }
    Ok(())
}

fn read_as(written: &Value, role: &str, log: &mut Log) -> Result<(), Misread> {
    let role = match role.to_ascii_lowercase().as_str() {
        "user" | "human" | "request" => Role::User,
        "assistant" | "ai" | "model" | "response" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        "system" | "developer" => {
            log.system.get_or_insert_with(|| part::result_text(first_of(written, &SPEECH_KEYS)));
            return Ok(());
        }
        _ => return Err(Misread::new(Code::UnknownName, format!("unknown role `{}`", clip(role))).under("role")),
    };
    if let Some(what) = unread_key(written, KNOWN_KEYS) {
        return Err(Misread::unread(&what));
    }
    if log.system.is_none() {
        log.system = label(&written["instructions"]);
    }
    let start = log.entries.len();
    match whole_result(written, role) {
        Some(outcome) => {
            log.entries.push(result_entry(outcome));
            add_parts(listed_calls(written)?, Role::Assistant, log);
        }
        None => add_parts(parts_of(written, role)?, role, log),
    }
    if role == Role::Assistant {
        describe_reply(written, &mut log.entries, start);
    } else if log.entries.len() == start && role == Role::User && written["kind"] != "request" {
        log.entries.push(Entry::default());
    }
    Ok(())
}

/// A tool's message is one result, unless its parts say which calls they answer.
fn whole_result(written: &Value, role: Role) -> Option<LoggedResult> {
    let has_own_id = !first_of(written, &["tool_call_id", "call_id"]).is_null();
    let is_result = |part: &Value| matches!(part::read(part), Ok(Part::Result(_)));
    let content = first_of(written, &SPEECH_KEYS);
    if role != Role::Tool
        || !has_own_id && (items(content).any(is_result) || content.as_str().is_some_and(tags::has_results))
    {
        return None;
    }
    arena::result(written).or_else(|| {
        let mut outcome = part::outcome(written);
        outcome.id = label(first_of(written, &["tool_call_id", "toolCallId", "call_id", "tool_use_id"]));
        if outcome.text.is_empty() {
            outcome.text = part::result_text(&written["parts"]);
        }
        Some(outcome)
    })
}

fn parts_of(written: &Value, role: Role) -> Result<Vec<Part>, Misread> {
    let mut parts = Vec::new();
    for key in ["parts", "content", "text"] {
        // Some formats repeat their parts' text in `content`.
        let is_repeat = |text: &str| {
            let said = parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None });
            said.collect::<String>() == text
        };
        match &written[key] {
            Value::Null => {}
            Value::Array(listed) => parts.extend(listed.iter().map(part::read).collect::<Result<Vec<_>, _>>()?),
            Value::Object(_) => return Err(wrong_shape()),
            Value::String(text) if is_repeat(text) => {}
            other => parts.push(Part::Text(part::result_text(other))),
        }
    }
    let calls = listed_calls(written)?;
    // A server that has read the tags lists their calls too.
    if calls.is_empty() && parts.iter().any(|part| matches!(part, Part::Text(text) if text.contains('<'))) {
        let split = |part| {
            if let Part::Text(text) = part { tags::split(text, role == Role::Assistant) } else { Ok(vec![part]) }
        };
        parts = parts.into_iter().map(split).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    }
    if calls.is_empty() && SPEECH_KEYS.iter().all(|key| written.get(key).is_none()) {
        let is_text = |(key, value): &(&String, &Value)| value.is_string() && !is_bookkeeping(key);
        if let Some((key, _)) = written.as_object().into_iter().flatten().find(is_text) {
            return Err(Misread::unread(&format!("no `content`, but the key `{key}`")));
        }
    }
    // LangChain lists a call again beside the vendor's own form of it.
    let in_content = parts.len();
    for call in calls {
        if !parts[..in_content].iter().any(|earlier| is_same_call(earlier, &call)) {
            parts.push(call);
        }
    }
    Ok(parts)
}

fn is_bookkeeping(key: &str) -> bool {
    ["role", "type", "name", "id", "refusal", "timestamp"].contains(&key) || key.contains("reason")
}

fn is_same_call(a: &Part, b: &Part) -> bool {
    matches!((a, b), (Part::Call(a, _), Part::Call(b, _)) if a.id == b.id && a.name == b.name && !a.id.is_empty())
}

fn wrong_shape() -> Misread {
    Misread::new(Code::WrongValue, "a message's `content` is text or a list of parts, and its `tool_calls` a list")
}

/// The calls that stand beside a message's content.
fn listed_calls(written: &Value) -> Result<Vec<Part>, Misread> {
    let mut calls = Vec::new();
    for listed in CALL_KEYS.map(|key| &written[key]).into_iter().filter(|listed| !listed.is_null()) {
        for call in listed.as_array().ok_or_else(wrong_shape)? {
            calls.push(Part::Call(part::call(call)?, Vec::new()));
        }
    }
    if !written["function_call"].is_null() {
        calls.push(Part::Call(part::call(&written["function_call"])?, Vec::new()));
    }
    for invocation in items(&written["toolInvocations"]) {
        calls.push(part::invocation(invocation, None)?);
    }
    match written.get("additional_kwargs") {
        Some(of_vendor) if calls.is_empty() => listed_calls(of_vendor),
        _ => Ok(calls),
    }
}

/// Results come first in a user's message, and after their calls in a reply.
fn add_parts(parts: Vec<Part>, role: Role, log: &mut Log) {
    let (mut text, mut calls, mut results) = (String::new(), Vec::new(), Vec::new());
    let mut follows_a_call = false;
    for part in parts.into_iter().chain([Part::NextStep]) {
        let follows_results = role == Role::Assistant && !results.is_empty() && matches!(part, Part::Text(_));
        if follows_results || matches!(part, Part::NextStep) {
            let text = std::mem::take(&mut text);
            let (of_agent, of_user) = if role == Role::User { (String::new(), text) } else { (text, String::new()) };
            if !of_agent.is_empty() || !calls.is_empty() {
                log.entries.push(reply_entry(of_agent, std::mem::take(&mut calls)));
            }
            log.entries.extend(results.drain(..).map(result_entry));
            if !of_user.is_empty() {
                log.entries.push(Entry { message: Message::new(Role::User, of_user), ..Entry::default() });
            }
        }
        match part {
            Part::Text(piece) => {
                // A model's text may be cut anywhere, as by a citation. A user's parts, and those around a call, are apart.
                let is_apart = std::mem::take(&mut follows_a_call) || role == Role::User;
                let is_in_a_word = |edge: Option<char>| edge.is_some_and(|character| !character.is_whitespace());
                if is_apart && is_in_a_word(text.chars().next_back()) && is_in_a_word(piece.chars().next()) {
                    text.push('\n');
                }
                text += &piece;
            }
            Part::Call(call, result) => {
                follows_a_call = true;
                calls.push(call);
                results.extend(result);
            }
            Part::Result(result) => results.push(result),
            Part::System(prompt) => _ = log.system.get_or_insert(prompt),
            Part::Retry => {
                let rejected = log.entries.last_mut().filter(|last| last.message.role == Role::Assistant);
                rejected.into_iter().for_each(|reply| reply.message.text.clear());
            }
            Part::NextStep | Part::Silent => {}
        }
    }
}

/// Fills in what the message says of the entries that it made, which begin at `start`.
fn describe_reply(written: &Value, entries: &mut Vec<Entry>, start: usize) {
    let is_empty = entries.len() == start;
    if is_empty {
        entries.push(reply_entry(text_of(&written["refusal"]), Vec::new()));
    }
    let agent = label(first_of(written, &["agent", "sender", "name"]));
    entries[start..].iter_mut().for_each(|entry| entry.agent.clone_from(&agent));
    let reasons = [written, &written["response_metadata"]].map(|at| first_of(at, &["finish_reason", "stop_reason"]));
    let reason = reasons.into_iter().find(|reason| reason.is_string());
    let reason = reason.or(Some(&written["status"]).filter(|status| ending::is_ending(status)));
    let first = &mut entries[start];
    (first.usage, first.guardrails) = (arena::usage(written), arena::guardrails(written));
    first.flaw = match reason {
        _ if openai::is_refusal(written) => Some(ending::REFUSED.to_owned()),
        Some(reason) => {
            let has_nothing = first.message.text.is_empty() && first.message.calls.is_empty();
            ending::expect_finished(reason, has_nothing).err()
        }
        None => None,
    };
}

pub fn reply_entry(text: String, calls: Vec<ToolCall>) -> Entry {
    let text = if text.contains('<') { without_reasoning(&text) } else { text };
    Entry { message: Message { calls, ..Message::new(Role::Assistant, text) }, ..Entry::default() }
}

pub fn result_entry(outcome: LoggedResult) -> Entry {
    let LoggedResult { id, tool, text, has_failed, approval, approval_id, lacks_result, arguments } = outcome;
    let message = Message { call_id: id, is_error: has_failed, ..Message::new(Role::Tool, text) };
    Entry { message, tool, approval, approval_id, lacks_result, arguments, ..Entry::default() }
}
