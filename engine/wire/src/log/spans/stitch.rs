//! Joins the steps of one conversation. Each request repeats some of the history, which must count only once. Which
//! result or span belongs to which call is not settled here.

use std::collections::{BTreeMap, VecDeque};

use runthrough_results::{Role, ToolCall, json};

use super::asides::{self, Standing};
use super::request::Request;
use super::{Act, SpanStep};
use crate::log::{Aside, Entry, Log, Misread};
use crate::observation::Telling;

const DOUBT: &str = "a trace has requests that share no history, and each is read as talk with the user; if one is beside \
                     the conversation, name it in the pack's `side_requests`";

/// What makes two mentions the same text, call or result.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    User(String),
    Reply(String),
    /// A history may change a call's id or its arguments, but not both.
    CallId(String, String),
    CallArguments(String, String),
    /// The call's id or the tool, and the text.
    Result(String, String),
    /// Whether it is the decision, and not the request for one.
    Approval(String, bool),
}

fn keys_of_call(call: &ToolCall) -> impl Iterator<Item = Key> + use<> {
    let by_id = (!call.id.is_empty()).then(|| Key::CallId(call.name.clone(), call.id.clone()));
    by_id.into_iter().chain([Key::CallArguments(call.name.clone(), json::compact(&call.arguments))])
}

fn key(entry: &Entry) -> Key {
    let (text, id) = (entry.message.text.trim().to_owned(), entry.message.call_id.as_ref().or(entry.tool.as_ref()));
    match entry.message.role {
        Role::User => Key::User(text),
        Role::Assistant => Key::Reply(text),
        Role::Tool if entry.approval.is_some() => Key::Approval(id.cloned().unwrap_or_default(), entry.is_decision()),
        Role::Tool => Key::Result(id.cloned().unwrap_or_default(), text),
    }
}

pub fn keys_of_reply(entry: &Entry) -> impl Iterator<Item = Key> {
    let has_words = entry.message.role == Role::Assistant && !entry.message.text.trim().is_empty();
    has_words.then(|| key(entry)).into_iter().chain(entry.message.calls.iter().flat_map(keys_of_call))
}

#[derive(Default)]
struct Stitcher<'a> {
    log: Log,
    /// How many entries have each key.
    known: BTreeMap<Key, usize>,
    /// The user's latest message, and the trace in which it first came.
    latest_user: Option<(Key, &'a str)>,
    /// An agent's span holds all its replies. Each waits for the spans of the calls before it.
    held: VecDeque<Entry>,
    calls_before_held: usize,
    latest_request: Option<&'a SpanStep>,
}

pub fn stitch(steps: &[&SpanStep]) -> Result<Log, Misread> {
    let (mut stitcher, mut lost) = (Stitcher::default(), None::<(&SpanStep, &Request)>);
    for (step, standing) in std::iter::zip(steps, asides::standings(steps)) {
        match &step.act {
            Act::Tool(told) => stitcher.take_tool(told),
            Act::Request(request) => {
                if standing != Standing::Aside {
                    lost.take_if(|(_, earlier)| goes_on_from(earlier, request));
                    lost = lost.or(request.loss.is_some().then_some((step, request)));
                }
                stitcher.take_request(step, request, standing);
            }
            Act::Wrapper(reply) => {
                lost.take_if(|(inner, _)| inner.start == step.start && !reply.is_empty());
                stitcher.take_history(step, reply, standing);
            }
        }
    }
    if let Some((step, Request { loss: Some(loss), .. })) = lost {
        return Err(Misread { message: format!("in the span `{}`, {}", step.name, loss.message), ..loss.clone() });
    }
    stitcher.release_all();
    Ok(stitcher.log)
}

/// Whether the later request's history holds what the earlier one was answered.
fn goes_on_from(earlier: &Request, later: &Request) -> bool {
    let (before, after) = (&earlier.history.entries, &later.history.entries);
    after.get(before.len()).is_some_and(|next| next.message.role == Role::Assistant)
        && std::iter::zip(before, after).all(|(before, after)| key(before) == key(after))
}

impl<'a> Stitcher<'a> {
    fn take_tool(&mut self, told: &Entry) {
        self.log.entries.push(told.clone());
        self.calls_before_held = self.calls_before_held.saturating_sub(1);
        self.release();
    }

    fn take_request(&mut self, step: &'a SpanStep, request: &Request, standing: Standing) {
        if self.latest_request.replace(step).is_some_and(|before| is_reported_twice(before, step)) {
            return;
        }
        self.take_history(step, &request.history.entries, standing);
        if standing != Standing::Aside && self.log.system.is_none() {
            self.log.system.clone_from(&request.history.system);
        }
        if standing == Standing::Aside && asides::stands_alone(request) && request.loss.is_none() {
            let text = |entries: &[Entry]| entries.last().map(|entry| entry.message.text.clone()).unwrap_or_default();
            let system = request.history.system.clone().unwrap_or_default();
            self.log.asides.push(Aside { system, asked: text(&request.history.entries), answer: text(&request.reply) });
        }
        self.log.add_tools(&request.history.tools);
        for mut entry in request.reply.iter().cloned() {
            entry.agent = step.agent.clone().or(entry.agent);
            entry.doubt = (standing == Standing::Doubtful).then(|| DOUBT.to_owned());
            self.held.extend(if standing == Standing::Aside { without_words(entry) } else { Some(entry) });
        }
        self.release();
    }

    /// The nth mention in one request stands for the nth such entry of the conversation.
    fn take_history(&mut self, step: &'a SpanStep, history: &[Entry], standing: Standing) {
        self.release_all();
        let mut mentions = BTreeMap::<Key, usize>::new();
        for (entry, number) in history.iter().zip(1..).filter(|(entry, _)| !asides::is_of_framework(entry)) {
            let mut is_known = |key: Key| {
                let known = self.known.get(&key).copied().unwrap_or(0);
                *mentions.entry(key).and_modify(|count| *count += 1).or_insert(1) <= known
            };
            let mut entry = Entry { telling: Telling::History, ..entry.clone() };
            entry.message.calls.retain(|call| keys_of_call(call).filter(|key| is_known(key.clone())).count() == 0);
            let own = key(&entry);
            let is_old = is_known(own.clone());
            let new = match entry.message.role {
                Role::User if standing == Standing::Aside => None,
                Role::User => {
                    // A request with no history may bring the same words again.
                    let latest = Some((own, step.trace.as_str()));
                    let is_new = !is_old || number == history.len() && self.latest_user != latest;
                    self.latest_user = if is_new { latest } else { self.latest_user.take() };
                    is_new.then_some(entry)
                }
                Role::Assistant if is_old || standing == Standing::Aside || entry.message.text.is_empty() => {
                    without_words(entry)
                }
                Role::Assistant => Some(entry),
                Role::Tool => (!is_old).then_some(entry),
            };
            new.into_iter().for_each(|entry| self.add(entry));
        }
    }

    fn release(&mut self) {
        while self.calls_before_held == 0
            && let Some(entry) = self.held.pop_front()
        {
            // One reply may be spread over several entries, a call in each.
            let is_followed_by_words = self.held.front().is_some_and(|next| !next.message.text.is_empty());
            self.calls_before_held = if is_followed_by_words { entry.message.calls.len() } else { 0 };
            self.add(entry);
        }
    }

    fn release_all(&mut self) {
        std::mem::take(&mut self.held).into_iter().for_each(|entry| self.add(entry));
        self.calls_before_held = 0;
    }

    fn add(&mut self, entry: Entry) {
        for key in entry.message.calls.iter().flat_map(keys_of_call).chain([key(&entry)]) {
            *self.known.entry(key).or_default() += 1;
        }
        self.log.entries.push(entry);
    }
}

/// `None` if it makes no call.
fn without_words(mut entry: Entry) -> Option<Entry> {
    entry.message.text.clear();
    (entry.agent, entry.flaw) = (None, None);
    (!entry.message.calls.is_empty() || entry.message.role == Role::Tool).then_some(entry)
}

/// By two instrumentations, side by side.
fn is_reported_twice(before: &SpanStep, step: &SpanStep) -> bool {
    let told = |step: &SpanStep| -> Vec<Key> {
        step.request().into_iter().flat_map(|request| &request.reply).flat_map(keys_of_reply).collect()
    };
    let is_within = step.end.is_some_and(|end| before.end >= Some(end) && end > step.start);
    is_within && before.trace == step.trace && told(before) == told(step)
}
