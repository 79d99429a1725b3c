//! Conversations that already happened, in other tools' formats.
//!
//! A format is known by its shape, one message at a time, since frameworks wrap and mix the vendors' shapes.

mod approval;
mod arena;
mod arena_session;
mod beside;
mod claude;
mod file;
mod json;
mod message;
mod observe;
mod own_run;
mod part;
mod records;
mod shape;
mod spans;
mod stretch;
mod tags;

use std::sync::Arc;

use runthrough_results::{Approval, Code, Message, Role, Usage};
use serde_json::Value;

pub use self::file::{Found, find};
pub use self::observe::observations;
use crate::asking::Asking;
use crate::observation::Telling;

/// One conversation.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// What its source calls it, if it was gathered from several records.
    pub id: Option<String>,
    pub entries: Vec<Entry>,
    /// The first system prompt.
    pub system: Option<String>,
    /// Those that the model was offered, if the log says.
    pub tools: Vec<LoggedTool>,
    /// The requests beside the conversation, if the log holds them.
    pub asides: Vec<Aside>,
    /// Those that it was joined from. Only a pack can tell which of them are side requests.
    spans: Option<Arc<[spans::SpanStep]>>,
}

/// One message. A call whose arguments were not logged has null for them.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub message: Message,
    /// The agent that wrote it.
    pub agent: Option<String>,
    /// For a tool's result: the tool.
    pub tool: Option<String>,
    pub usage: Usage,
    /// The guardrails that fired on it.
    pub guardrails: Vec<String>,
    /// In place of a tool's result: its call pauses for a person, or the person decides.
    pub approval: Option<Approval>,
    /// The id by which the log names a request for approval, if that is not the call's.
    pub(crate) approval_id: Option<String>,
    /// For a tool's result: the log shows that the tool ran, and not what it answered.
    pub lacks_result: bool,
    /// For a tool's result: those with which it ran, if the log tells them again.
    pub arguments: Option<Arc<Value>>,
    /// Why a reply cannot be trusted, following the words "a reply that".
    pub flaw: Option<String>,
    pub telling: Telling,
    /// For a reply: why it may not have been said to the user.
    pub doubt: Option<String>,
}

/// A request with one answer, which is not said to the user: a guardrail's, a title's or an inner agent's.
#[derive(Clone, Debug)]
pub struct Aside {
    pub system: String,
    pub asked: String,
    pub answer: String,
}

#[derive(Clone, Debug)]
pub struct LoggedTool {
    pub name: String,
    pub description: Option<String>,
    /// Null if the log has no schema.
    pub parameters: Value,
}

/// Why a conversation cannot be read whole.
#[derive(Clone, Debug)]
struct Misread {
    code: Code,
    message: String,
    hint: Option<String>,
    /// The keys and indexes that lead to it, the innermost first.
    place: Vec<String>,
}

impl Misread {
    fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, place: Vec::new() }
    }

    fn unread(what: &str) -> Self {
        Self::new(Code::UnreadPart, format!("this message has {what}, whose text or calls would be missed"))
    }

    fn under(mut self, step: impl ToString) -> Self {
        self.place.push(step.to_string());
        self
    }
}

impl Entry {
    fn repeats(&self, earlier: &Self) -> bool {
        let (own, earlier) = (&self.message, &earlier.message);
        (own.role, &own.text, &own.calls, &own.call_id)
            == (earlier.role, &earlier.text, &earlier.calls, &earlier.call_id)
    }

    fn is_decision(&self) -> bool {
        matches!(self.approval, Some(Approval::Approved | Approval::Denied))
    }
}

impl Log {
    /// A turn opens with a message of the user, or with a person's decisions. The first also has whatever came before.
    pub fn into_turns(self) -> Vec<Vec<Entry>> {
        let (mut turns, mut turn, mut has_user) = (Vec::new(), Vec::<Entry>::new(), false);
        for entry in self.entries {
            let opens = match entry.message.role {
                Role::User => std::mem::replace(&mut has_user, true),
                _ => entry.is_decision() && has_user && !turn.last().is_some_and(Entry::is_decision),
            };
            if opens {
                turns.push(std::mem::take(&mut turn));
            }
            turn.push(entry);
        }
        turns.push(turn);
        turns
    }

    /// `is_side` is given each request as a matcher sees it. `None` if the log holds nothing else.
    pub fn without_side_requests(self, is_side: &dyn Fn(&Value) -> bool) -> Result<Option<Self>, String> {
        let rest = match &self.spans {
            Some(all) => spans::without_side_requests(all, is_side).map_err(|misread| misread.message)?,
            None => {
                let asked = self.entries.iter().rposition(|entry| entry.message.role != Role::Assistant).unwrap_or(0);
                if !is_side(&self.as_request(None, &self.entries[..=asked])) {
                    return Ok(Some(self));
                }
                None
            }
        };
        // However wide a matcher is, a conversation in which a tool ran is no side request.
        Ok(match rest {
            Some(rest) => Some(Self { id: self.id, ..rest }),
            None => self.entries.iter().any(|entry| entry.message.role == Role::Tool).then_some(self),
        })
    }

    fn as_request(&self, model: Option<&str>, history: &[Entry]) -> Value {
        let messages: Vec<_> = history.iter().map(|entry| Arc::new(entry.message.clone())).collect();
        let (system, tools) = (self.system.as_deref().unwrap_or_default(), self.tools.iter().map(|tool| &*tool.name));
        Asking { model, system, messages: &messages, tools: tools.collect(), ..Asking::default() }.to_json()
    }

    /// Adds the next record of the same session. It may begin with the history again, which counts only once.
    fn go_on_with(&mut self, next: Self) {
        let repeats = |count: &usize| {
            let (old, new) = (&self.entries[self.entries.len() - count..], &next.entries[..*count]);
            // The same words with nothing after them were said again, unless a call's id shows otherwise.
            std::iter::zip(new, old).all(|(new, old)| new.repeats(old))
                && (*count < next.entries.len() || new.iter().any(|entry| entry.message.call_id.is_some()))
        };
        let repeated = (1..=self.entries.len().min(next.entries.len())).rev().find(repeats).unwrap_or(0);
        self.entries.extend(next.entries.into_iter().skip(repeated));
        self.system = self.system.take().or(next.system);
        self.add_tools(&next.tools);
    }

    fn add_tools(&mut self, tools: &[LoggedTool]) {
        for tool in tools {
            if self.tools.iter().all(|known| known.name != tool.name) {
                self.tools.push(tool.clone());
            }
        }
    }

    fn finish(mut self) -> Result<Self, Misread> {
        // A user may leave before any reply, and an agent may work with no user.
        let is_idle = |entry: &Entry| entry.message.calls.is_empty() && entry.telling != Telling::ToolSpan;
        if self.entries.iter().all(|entry| entry.message.role != Role::User && is_idle(entry)) {
            return Err(Misread::new(Code::Missing, "the transcript has no message of the user, and no call"));
        }
        approval::name_their_calls(&mut self.entries);
        Ok(self)
    }

    /// Takes a list of tools in any vendor's shape.
    fn learn_tools(&mut self, offered: &Value) {
        for item in crate::parts::items(offered) {
            self.learn_tools(crate::gemini::content::field(item, "functionDeclarations"));
            let tool = ["function", "toolSpec"].iter().find_map(|key| item.get(key)).unwrap_or(item);
            let is_new = |name: &&str| self.tools.iter().all(|known| known.name != *name);
            let Some(name) = tool["name"].as_str().filter(is_new) else { continue };
            let keys = ["parameters", "input_schema", "inputSchema", "parametersJsonSchema"];
            let schema = keys.iter().find_map(|key| tool.get(key)).map(|schema| schema.get("json").unwrap_or(schema));
            self.tools.push(LoggedTool {
                name: name.to_owned(),
                description: tool["description"].as_str().map(str::to_owned),
                parameters: schema.map(decoded).filter(Value::is_object).unwrap_or_default(),
            });
        }
    }
}

/// The agent to which a call hands over, by the names that the Agents SDK, LangGraph and ADK give such tools.
pub fn handoff_target<'a>(tool: &'a str, arguments: &'a Value) -> Option<&'a str> {
    if tool == "transfer_to_agent" {
        return arguments["agent_name"].as_str();
    }
    // A bank's `transfer_to_savings` has an amount.
    let has_arguments = arguments.as_object().is_some_and(|arguments| !arguments.is_empty());
    ["transfer_to_", "transfer_back_to_"].iter().find_map(|start| tool.strip_prefix(start)).filter(|_| !has_arguments)
}

/// An agent's name as it stands in a handoff tool's.
pub fn plain_name(agent: &str) -> String {
    agent.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_")
}

/// JSON that may have been logged as text.
fn decoded(value: &Value) -> Value {
    value.as_str().and_then(|text| json::read(text).ok()).unwrap_or_else(|| value.clone())
}

/// The first of these keys that is not null.
pub(crate) fn first_of<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// An id or a name, which some loggers write as a number.
fn label(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
