//! Joins the spans of one conversation. Each request repeats some of the history, which must count only once.

use std::collections::BTreeMap;

use runthrough_results::{Code, Role, ToolCall, json};

use super::Placed;
use super::content::{self, INPUT, OUTPUT};
use crate::log::message::{reply_entry, result_entry};
use crate::log::{Entry, Log, Misread};

/// What makes two mentions the same text, call or result.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    User(String),
    Reply(String),
    Call(String),
    Result(String),
    /// Whether it is the decision, and not the request for one.
    Approval(String, bool),
}

fn call_key(call: &ToolCall) -> Key {
    let identity = if call.id.is_empty() { json::compact(&call.arguments) } else { call.id.clone() };
    Key::Call(format!("{} {identity}", call.name))
}

fn key(entry: &Entry) -> Key {
    match entry.message.role {
        Role::User => Key::User(entry.message.text.clone()),
        Role::Assistant => Key::Reply(entry.message.text.trim().to_owned()),
        Role::Tool if entry.approval.is_some() => {
            Key::Approval(entry.message.call_id.clone().unwrap_or_default(), entry.is_decision())
        }
        Role::Tool => Key::Result(entry.message.call_id.clone().unwrap_or_default()),
    }
}

#[derive(Default)]
struct Stitcher<'a> {
    log: Log,
    /// The indexes of the entries with each key.
    known: BTreeMap<Key, Vec<usize>>,
    /// The calls with no result yet.
    open: Vec<ToolCall>,
    /// The user's latest message, and the trace in which it first came.
    latest_user: Option<(Key, &'a str)>,
}

pub fn stitch<'a>(spans: impl IntoIterator<Item = &'a Placed>) -> Result<Log, Misread> {
    let mut stitcher = Stitcher::default();
    for placed in spans {
        if content::is_tool_call(&placed.span) {
            stitcher.take_tool(placed);
        } else {
            stitcher.take_request(placed)?;
        }
    }
    Ok(stitcher.log)
}

impl<'a> Stitcher<'a> {
    fn take_request(&mut self, placed: &'a Placed) -> Result<(), Misread> {
        let span = &placed.span;
        let (input, output) = (content::messages(span, INPUT)?, content::messages(span, OUTPUT)?);
        if output.entries.is_empty() && !span.has_failed {
            let message = format!("the span `{}` does not hold the model's reply", span.name);
            let hint = "switch on the capture of content, as with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
            return Err(Misread { hint: Some(hint.to_owned()), ..Misread::new(Code::UnreadPart, message) });
        }
        content::describe(span, &mut self.log);
        self.log.system = self.log.system.take().or(input.system);
        let (mut mentions, length) = (BTreeMap::new(), input.entries.len());
        for (entry, number) in input.entries.into_iter().zip(1..) {
            if !placed.is_inside_tool || entry.message.role != Role::User {
                self.take_history(entry, number == length, &mut mentions, placed);
            }
        }
        for entry in output.entries {
            self.add(entry, placed, true);
        }
        Ok(())
    }

    /// The nth mention in one request stands for the nth such entry of the conversation.
    fn take_history(
        &mut self,
        mut entry: Entry,
        is_last: bool,
        mentions: &mut BTreeMap<Key, usize>,
        placed: &'a Placed,
    ) {
        let mut known_as = |key: Key| {
            let earlier = mentions.entry(key.clone()).or_default();
            *earlier += 1;
            self.known.get(&key)?.get(*earlier - 1).copied()
        };
        entry.message.calls.retain(|call| known_as(call_key(call)).is_none());
        let own = key(&entry);
        match (entry.message.role, known_as(own.clone())) {
            // A request with no history may bring the same words again.
            (Role::User, Some(_)) if is_last && self.latest_user != Some((own, &placed.span.trace)) => {}
            (Role::User, Some(_)) => return,
            (Role::Tool, Some(index)) => {
                let known = &mut self.log.entries[index];
                if known.message.text.is_empty() {
                    known.message.text = entry.message.text;
                }
                known.message.is_error |= entry.message.is_error;
                known.lacks_result = false;
                return;
            }
            (Role::Assistant, Some(_)) => entry.message.text.clear(),
            (_, None) => {}
        }
        self.add(entry, placed, false);
    }

    fn take_tool(&mut self, placed: &'a Placed) {
        let (call, mut outcome) = content::tool_call(&placed.span);
        let may_be_it = |open: &&ToolCall| {
            open.name == call.name && (call.id.is_empty() || open.id.is_empty() || open.id == call.id)
        };
        match self.open.iter().filter(may_be_it).min_by_key(|open| open.arguments != call.arguments) {
            Some(asked) => outcome.id = Some(asked.id.clone()).filter(|id| !id.is_empty()),
            None => self.add(reply_entry(String::new(), vec![call]), placed, true),
        }
        self.add(result_entry(outcome), placed, true);
    }

    /// `is_own` says that it happened in this span, and is not of its history.
    fn add(&mut self, mut entry: Entry, placed: &'a Placed, is_own: bool) {
        match entry.message.role {
            Role::User => self.latest_user = Some((key(&entry), &placed.span.trace)),
            Role::Assistant => {
                if placed.is_inside_tool {
                    entry.message.text.clear();
                } else if is_own {
                    entry.agent = placed.agent.clone().or(entry.agent);
                }
                let is_empty = entry.message.text.is_empty() && entry.message.calls.is_empty();
                if is_empty && (placed.is_inside_tool || !is_own) {
                    return;
                }
            }
            Role::Tool if entry.approval.is_some() => {}
            Role::Tool => {
                let id = entry.message.call_id.as_deref().unwrap_or_default();
                let is_its_call =
                    |call: &ToolCall| call.id == id && entry.tool.as_ref().is_none_or(|tool| *tool == call.name);
                if let Some(index) = self.open.iter().position(is_its_call) {
                    self.open.remove(index);
                }
            }
        }
        for key in entry.message.calls.iter().map(call_key).chain([key(&entry)]) {
            self.known.entry(key).or_default().push(self.log.entries.len());
        }
        self.open.extend(entry.message.calls.iter().cloned());
        self.log.entries.push(entry);
    }
}
