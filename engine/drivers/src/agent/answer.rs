//! Turns an agent's answer into trace events.

use std::sync::Arc;

use runthrough_lang::data;
use runthrough_lang::matcher::equal;
use runthrough_lang::text::{show, suggest};
use runthrough_results::{Code, Status, ToolCall, ToolErrorKind};
use runthrough_session::{Flow, Observer, Session, Stop, follow_handoffs};
use runthrough_spec::trace::Call;
use runthrough_spec::{ANSWER_FIELDS, Agent};
use runthrough_wire::content::{may_carry, without_reasoning};
use runthrough_wire::{parse_result, read_arguments, tool_error};
use serde::Deserialize;
use serde_json::Value;

use super::{fault, witness};
use crate::Services;

/// A field that is null counts as not reported.
struct AgentAnswer {
    reply: String,
    path: Option<Vec<String>>,
    whole_path: Option<Vec<String>>,
    tool_calls: Option<Vec<ReportedCall>>,
    store: Option<serde_json::Map<String, Value>>,
    completed: Option<bool>,
}

#[derive(Deserialize)]
struct ReportedCall {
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
    Ok(AgentAnswer {
        reply: field(answer, "reply")?,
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
    /// The numbers of the calls that the endpoint saw and the agent did not report.
    unconfirmed: Vec<u32>,
    /// The `whole_path` of the turn before.
    path_seen: Vec<String>,
}

impl Answers {
    pub fn take(
        &mut self,
        agent: &Agent,
        session: &mut Session<'_>,
        services: &mut Services<'_, '_>,
        written: &Value,
    ) -> Flow {
        let answer = read(written)
            .map_err(|reason| fault(agent, services, &format!("gave a garbled answer, {}: {reason}", show(written))))?;
        let tail = answer.whole_path.map(|whole| self.new_part_of(whole)).transpose();
        let tail = tail.map_err(|what| fault(agent, services, what))?;
        if answer.path.as_ref().zip(tail.as_ref()).is_some_and(|(path, tail)| !path.ends_with(tail)) {
            return Err(fault(agent, services, "reported a `path` and a `whole_path` that disagree"));
        }
        let path = answer.path.or(tail);
        check_unknown_fields(session, agent, written)?;
        let said = without_reasoning(&answer.reply);
        if said != answer.reply {
            let message = "the agent's `reply` holds its model's reasoning, between tags; no check sees that part";
            session.warn(Code::UnreadPart, message.to_owned(), &agent.span);
        }

        let status_before = session.conversation().saved().status;
        let mut observer = session.observe(witness(agent));
        let reported = observer.reported();
        reported.path |= path.is_some();
        reported.calls |= answer.tool_calls.is_some() || reported.uses_served_tools;
        reported.completed |= answer.completed.is_some();
        reported.store = answer.store.is_some() || reported.uses_served_tools;
        reported.store_ever |= reported.store;
        let has_own_status = reported.completed;

        let (stated, merged) = match answer.tool_calls {
            Some(calls) => self.merge_calls(&mut observer, calls),
            None => {
                self.unconfirmed.extend(calls_of_turn(&observer).iter().map(|call| call.number));
                (Vec::new(), Ok(()))
            }
        };
        let handed_over = merged.and_then(|()| follow_handoffs(&mut observer, false));
        let followed = handed_over.and_then(|()| follow(&mut observer, agent, path.as_deref(), &stated));
        if let Some(store) = answer.store {
            observer.store(data::from_value(Value::Object(store)));
        }
        match answer.completed {
            Some(true) => observer.status(Status::Completed),
            Some(false) => observer.status(Status::Running),
            None if has_own_status => observer.status(status_before),
            None => {}
        }
        observer.agent_said(said);
        followed?;
        observer.check_call_limits()?;
        observer.expect_calls_allowed()
    }

    fn new_part_of(&mut self, whole: Vec<String>) -> Result<Vec<String>, &'static str> {
        let seen = std::mem::replace(&mut self.path_seen, whole);
        let tail = self.path_seen.strip_prefix(&seen[..]).map(<[String]>::to_vec);
        tail.ok_or("reported a `whole_path` that does not go on from that of the turn before")
    }

    /// An agent may wait a turn for the user's approval, so this is known only at the end.
    pub fn warn_of_calls_not_run(&self, session: &mut Session<'_>) {
        let has_run = |call: &Call| call.result.is_some() && call.error != Some(ToolErrorKind::NotRun);
        for number in &self.unconfirmed {
            let from_it = &session.conversation().trace().calls()[*number as usize - 1..];
            let name = &from_it[0].name;
            if !from_it.iter().any(|later| later.name == *name && has_run(later)) {
                let message = format!(
                    "the model asked for `{name}`, but neither a result nor the agent's `tool_calls` shows that it ran"
                );
                session.warn(Code::NotReported, message, &session.now().setting.scenario.span);
            }
        }
    }

    /// Adds the reported calls that the model endpoint did not already see. Returns the states that calls name,
    /// and whether the workflow allows their handoffs.
    fn merge_calls(
        &mut self,
        observer: &mut Observer<'_, '_>,
        reported: Vec<ReportedCall>,
    ) -> (Vec<(u32, String)>, Flow) {
        let mut unclaimed = calls_of_turn(observer);
        let mut claim = |fits: &dyn Fn(&Call) -> bool| {
            let position = unclaimed.iter().position(|seen| fits(seen))?;
            Some(unclaimed.remove(position).number)
        };
        let arguments: Vec<_> = reported.iter().map(|call| Arc::new(read_arguments(&call.arguments))).collect();
        let exact: Vec<_> = std::iter::zip(&reported, &arguments)
            .map(|(call, arguments)| claim(&|seen| seen.name == call.name && equal(&seen.arguments, arguments)))
            .collect();
        // An agent may fill in defaults before it reports a call.
        let twins: Vec<_> = std::iter::zip(&reported, exact)
            .map(|(call, exact)| exact.or_else(|| claim(&|seen| seen.name == call.name)))
            .collect();

        let (mut stated, mut handed_over) = (Vec::new(), Ok(()));
        for ((call, arguments), twin) in reported.into_iter().zip(arguments).zip(twins) {
            let number = match twin {
                Some(number) if call.arguments.is_null() => number,
                Some(number) => {
                    // What the agent ran is what counts, not what its model asked for.
                    observer.correct_arguments(number, arguments);
                    number
                }
                None => observer.call(&ToolCall { name: call.name.clone(), arguments, ..ToolCall::default() }),
            };
            if twin.is_none() && call.arguments.is_null() {
                observer.lacks_arguments(number);
            }
            observer.confirm(number);
            if let Some((result, error_flag)) = call.outcome() {
                observer.answered(number, result, error_flag);
            }
            stated.extend(call.state.map(|state| (number, state)));
            handed_over = handed_over.and_then(|()| follow_handoffs(observer, false));
        }
        for call in unclaimed {
            if call.result.is_none() {
                let reason = "the model asked for this call, but the agent did not report running it";
                observer.result(call.number, reason.into(), Some(ToolErrorKind::NotRun));
            }
            self.unconfirmed.push(call.number);
        }
        (stated, handed_over)
    }
}

impl ReportedCall {
    /// Its result, and whether the agent says that it failed.
    fn outcome(&self) -> Option<(Value, Option<bool>)> {
        let result = self.result.as_ref().map(|result| result.as_str().map_or_else(|| result.clone(), parse_result));
        let (flag, error) = (tool_error::flag(&self.others), &self.others["error"]);
        match flag {
            Some(true) if error.is_string() || error.is_object() => Some((error.clone(), flag)),
            Some(true) => Some((result.unwrap_or_default(), flag)),
            _ => Some((result?, flag)),
        }
    }
}

/// Takes the path that the agent reports, from where its handoffs have led in this turn.
fn follow(observer: &mut Observer<'_, '_>, agent: &Agent, path: Option<&[String]>, stated: &[(u32, String)]) -> Flow {
    let now = observer.now();
    let handed_to: Vec<_> =
        now.conversation.trace().moves()[now.conversation.turn_start().moves..].iter().map(|step| &step.to).collect();
    if let Some(last) = handed_to.last() {
        let path = path.unwrap_or_default();
        let rest = path.iter().rposition(|state| state == *last).map_or(path, |index| &path[index + 1..]);
        return observer.follow_path(rest, &agent.span);
    }
    let followed = observer.follow_path(path.unwrap_or_default(), &agent.span);
    followed.and(observer.place_calls(stated, &agent.span))
}

fn calls_of_turn(observer: &Observer<'_, '_>) -> Vec<Arc<Call>> {
    let conversation = observer.now().conversation;
    conversation.trace().calls()[conversation.turn_start().calls..].to_vec()
}

fn check_unknown_fields(session: &mut Session<'_>, agent: &Agent, answer: &Value) -> Flow {
    let call_fields = [&["name", "arguments", "args", "result", "state", "id"][..], &tool_error::FLAGS].concat();
    let calls = answer["tool_calls"].as_array().into_iter().flatten().map(|call| (call, &call_fields[..]));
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
