//! Which requests and messages are not a part of the talk with the user, where no span above them says so.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::Role;
use serde_json::Value;

use super::request::Request;
use super::stitch::{Key, keys_of_reply};
use super::{Act, SpanStep};
use crate::log::{Entry, handoff_target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Talk,
    /// It may be a stage of the answer, or a request beside the conversation.
    Doubtful,
    /// Of an agent inside a tool, or beside the conversation. Only its calls count.
    Aside,
}

/// What a framework tells the next agent of the conversation so far, or asks again, in the form of a message.
pub fn is_of_framework(entry: &Entry) -> bool {
    let text = entry.message.text.trim();
    match entry.message.role {
        Role::User => text.starts_with("For context:") || text.ends_with("Fix the errors and try again."),
        Role::Assistant => text.contains("<CONVERSATION HISTORY>") && entry.message.calls.is_empty(),
        Role::Tool => false,
    }
}

pub fn standings(steps: &[&SpanStep]) -> Vec<Standing> {
    let mut all = inside_tools(steps);
    let requests = steps.iter().enumerate().filter(|(index, _)| all[*index] == Standing::Talk);
    let requests: Vec<_> = requests.filter_map(|(index, step)| Some((index, &step.trace, step.request()?))).collect();

    // For each reply or call, and then for each trace: the last request whose history holds it.
    let mut last_told = BTreeMap::<Key, (usize, &Request)>::new();
    for (index, _, request) in &requests {
        last_told.extend(request.history.entries.iter().flat_map(keys_of_reply).map(|key| (key, (*index, *request))));
    }
    let retold = |index: usize, request: &Request| {
        let tellings = request.reply.iter().flat_map(keys_of_reply).filter_map(|key| last_told.get(&key).copied());
        tellings.filter(|(later, _)| *later > index).max_by_key(|(later, _)| *later)
    };
    let (mut trace_told, mut systems) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, trace, request) in &requests {
        if let Some(told) = retold(*index, request) {
            let latest = trace_told.entry(trace).or_insert(told);
            *latest = std::cmp::max_by_key(*latest, told, |(later, _)| *later);
        }
        systems.entry(trace).or_default().push(&request.history.system);
    }
    for (index, trace, request) in &requests {
        let is_other = |system: &Option<String>| *system != request.history.system;
        all[*index] = match trace_told.get(trace) {
            _ if !stands_alone(request) || retold(*index, request).is_some() => Standing::Talk,
            // The conversation goes on with the rest of this trace, and without this reply.
            Some((later, teller)) if later > index && is_other(&teller.history.system) => Standing::Aside,
            // With no prompts to compare, it may as well be a reply that was made anew.
            Some((later, _)) if later > index && request.history.system.is_none() => Standing::Doubtful,
            _ if systems[trace].iter().any(|system| is_other(system)) => Standing::Doubtful,
            _ => Standing::Talk,
        };
    }
    // A span around a request repeats its reply, and has its start.
    let asides = requests.iter().filter(|(index, ..)| all[*index] == Standing::Aside);
    let asides: BTreeSet<_> = asides.map(|(index, trace, _)| (*trace, steps[*index].start)).collect();
    for (step, standing) in std::iter::zip(steps, &mut all) {
        if matches!(step.act, Act::Wrapper(_)) && asides.contains(&(&step.trace, step.start)) {
            *standing = Standing::Aside;
        }
    }
    all
}

pub fn stands_alone(request: &Request) -> bool {
    request.history.entries.iter().all(|entry| entry.message.role == Role::User)
        && request.reply.iter().all(|entry| entry.message.calls.is_empty())
}

/// Some instrumentations hang an inner agent's spans beside its tool's. It is known by its time, and by not having
/// heard the user, as an agent on a parallel branch would have.
fn inside_tools(steps: &[&SpanStep]) -> Vec<Standing> {
    let (mut running, mut asked) = (Vec::<&SpanStep>::new(), None::<&String>);
    let mut standings = Vec::new();
    for step in steps {
        running.retain(|tool| tool.end >= Some(step.start));
        let mut is_aside = step.is_inner;
        match &step.act {
            Act::Tool(call) if handoff_target(call.tool.as_deref().unwrap_or_default(), &Value::Null).is_none() => {
                running.push(step);
            }
            Act::Request(request) if !is_aside => {
                let said = request.history.entries.iter().filter(|entry| entry.message.role == Role::User);
                let said = said.filter(|entry| !is_of_framework(entry)).map(|entry| &entry.message.text);
                is_aside =
                    running.iter().any(|tool| tool.trace == step.trace && step.end.is_some() && step.end <= tool.end)
                        && asked.is_some_and(|asked| said.clone().all(|text| text != asked));
                asked = said.clone().next_back().filter(|_| !is_aside).or(asked);
            }
            _ => {}
        }
        standings.push(if is_aside { Standing::Aside } else { Standing::Talk });
    }
    standings
}
