//! An agent's answer, as observations.

use runthrough_lang::data;
use runthrough_lang::text::{show, suggest};
use runthrough_results::{Code, Usage};
use runthrough_session::{Flow, Session, Stop};
use runthrough_spec::{ANSWER_FIELDS, Agent};
use runthrough_wire::content::may_carry;
use runthrough_wire::observation::{Aspect, Progress, Seen, SeenCall};
use runthrough_wire::{parse_result, read_arguments, tool_error};
use serde::Deserialize;
use serde_json::Value;

use super::fault;
use crate::Services;

/// A field that is null counts as not reported.
struct AgentAnswer {
    reply: String,
    path: Option<Vec<String>>,
    whole_path: Option<Vec<String>>,
    tool_calls: Option<Vec<ReportedCall>>,
    awaiting: Vec<ReportedCall>,
    store: Option<serde_json::Map<String, Value>>,
    completed: Option<bool>,
}

#[derive(Deserialize)]
struct ReportedCall {
    #[serde(default)]
    id: Value,
    name: String,
    #[serde(default, alias = "args")]
    arguments: Value,
    #[serde(default, deserialize_with = "runthrough_results::json::present")]
    result: Option<Value>,
    #[serde(default)]
    state: Option<String>,
    /// Among them its error flag, in any spelling.
    #[serde(flatten)]
    others: Value,
}

fn field<T: serde::de::DeserializeOwned>(answer: &Value, name: &str) -> Result<T, String> {
    T::deserialize(&answer[name])
        .map_err(|error| format!("`{name}` is {}: {error}", if answer[name].is_null() { "missing" } else { "wrong" }))
}

fn read(answer: &Value) -> Result<AgentAnswer, String> {
    let awaiting = field::<Option<Vec<ReportedCall>>>(answer, "awaiting")?.unwrap_or_default();
    if let Some(call) = awaiting.iter().find(|call| !call.id.is_string()) {
        return Err(format!("`{}` stands under `awaiting` with no text as its `id`", call.name));
    }
    Ok(AgentAnswer {
        // An agent that pauses may have nothing to say.
        reply: if answer["reply"].is_null() && !awaiting.is_empty() { String::new() } else { field(answer, "reply")? },
        awaiting,
        path: field(answer, "path")?,
        whole_path: field(answer, "whole_path")?,
        tool_calls: field(answer, "tool_calls")?,
        store: field(answer, "store")?,
        completed: field(answer, "completed")?,
    })
}

/// What earlier answers left to be compared with later ones.
#[derive(Default)]
pub struct Answers {
    /// The `whole_path` of the turn before.
    path_seen: Vec<String>,
}

impl Answers {
    pub fn read(
        &mut self,
        agent: &Agent,
        session: &mut Session<'_>,
        services: &mut Services<'_, '_>,
        written: &Value,
    ) -> Flow<Vec<Seen>> {
        if tool_error::flag(&serde_json::json!({"error": written["error"]})) == Some(true) {
            return Err(fault(agent, services, &format!("answered with an error: {}", show(&written["error"]))));
        }
        let answer = read(written)
            .map_err(|reason| fault(agent, services, &format!("gave a garbled answer, {}: {reason}", show(written))))?;
        let tail = answer.whole_path.map(|whole| self.new_part_of(whole)).transpose();
        let tail = tail.map_err(|what| fault(agent, services, what))?;
        if answer.path.as_ref().zip(tail.as_ref()).is_some_and(|(path, tail)| !path.ends_with(tail)) {
            return Err(fault(agent, services, "reported a `path` and a `whole_path` that disagree"));
        }
        let path = answer.path.or(tail);
        check_unknown_fields(session, agent, written)?;

        let mut seen = vec![Seen::Shows(Aspect::Approvals)];
        seen.extend(answer.tool_calls.is_some().then_some(Seen::Shows(Aspect::Calls)));
        seen.extend(path.is_some().then_some(Seen::Shows(Aspect::Path)));
        seen.extend(answer.tool_calls.into_iter().flatten().map(|call| call.seen(call.progress())));
        seen.extend(answer.awaiting.iter().map(|call| call.seen(Progress::Awaiting)));
        seen.extend(path.into_iter().flatten().map(Seen::Entered));
        seen.extend(answer.store.map(|store| Seen::Store(data::from_value(Value::Object(store)))));
        seen.extend(answer.completed.map(Seen::Completed));
        // The user sees all of it, any reasoning too.
        seen.push(Seen::Said { text: answer.reply, usage: Usage::default() });
        Ok(seen)
    }

    fn new_part_of(&mut self, whole: Vec<String>) -> Result<Vec<String>, &'static str> {
        let seen = std::mem::replace(&mut self.path_seen, whole);
        let tail = self.path_seen.strip_prefix(&seen[..]).map(<[String]>::to_vec);
        tail.ok_or("reported a `whole_path` that does not go on from that of the turn before")
    }
}

impl ReportedCall {
    fn seen(&self, progress: Progress) -> Seen {
        Seen::Call(SeenCall {
            id: self.id.as_str().map(str::to_owned),
            name: Some(self.name.clone()),
            arguments: (!self.arguments.is_null()).then(|| read_arguments(&self.arguments).into()),
            state: self.state.clone(),
            progress,
            ..SeenCall::default()
        })
    }

    fn progress(&self) -> Progress {
        let result = self.result.as_ref().map(|result| result.as_str().map_or_else(|| result.clone(), parse_result));
        match (tool_error::flag(&self.others) == Some(true), &self.others["error"]) {
            _ if self.others["status"] == "denied" => Progress::Denied,
            (true, error @ (Value::String(_) | Value::Object(_))) => Progress::ended(error.clone(), true),
            (true, _) => Progress::ended(result.unwrap_or_default(), true),
            (false, _) => result.map_or(Progress::Ran, |result| Progress::ended(result, false)),
        }
    }
}

fn check_unknown_fields(session: &mut Session<'_>, agent: &Agent, answer: &Value) -> Flow {
    let call_fields = [&["name", "arguments", "args", "result", "state", "id"][..], &tool_error::FLAGS].concat();
    let calls = ["tool_calls", "awaiting"]
        .into_iter()
        .filter_map(|list| answer[list].as_array())
        .flatten()
        .map(|call| (call, &call_fields[..]));
    for (object, known) in std::iter::once((answer, &ANSWER_FIELDS[..])).chain(calls) {
        for (name, value) in
            object.as_object().into_iter().flatten().filter(|(name, _)| !known.contains(&name.as_str()))
        {
            let hint = suggest(name, known).unwrap_or_default();
            let message = format!("the agent's answer has the field `{name}`, which is not read");
            if may_carry(name, value) {
                return Err(Stop::broken(
                    Code::UnreadPart,
                    format!("{message}, and which may hold text or calls"),
                    &agent.span,
                )
                .hint(hint));
            }
            session.warn(Code::UnknownKey, format!("{message}; {hint}"), &agent.span);
        }
    }
    Ok(())
}
