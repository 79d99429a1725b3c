//! Turns an agent's answer into trace events.

use runthrough_results::{Status, ToolCall, ToolErrorKind};
use serde::Deserialize;
use serde_json::Value;

use super::parse_result;
use crate::matcher::equal;
use crate::model::{ANSWER_FIELDS, Agent};
use crate::run::conversation::Conversation;
use crate::run::stop::Flow;
use crate::run::{Host, ModelReply};
use crate::script::with_whole_numbers;
use crate::text::{show, suggest};
use crate::trace::Call;
use crate::transcript::openai::read_arguments;

/// A field that is null counts as not reported.
struct Answer {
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
    #[serde(default, with = "runthrough_results::json::optional")]
    result: Option<Value>,
    /// Its message, or `true`.
    #[serde(default)]
    error: Value,
    #[serde(default)]
    state: Option<String>,
}

fn field<T: serde::de::DeserializeOwned>(answer: &Value, name: &str) -> Result<T, String> {
    T::deserialize(&answer[name])
        .map_err(|error| format!("`{name}` is {}: {error}", if answer[name].is_null() { "missing" } else { "wrong" }))
}

fn read(answer: &Value) -> Result<Answer, String> {
    Ok(Answer {
        reply: field(answer, "reply")?,
        path: field(answer, "path")?,
        whole_path: field(answer, "whole_path")?,
        tool_calls: field(answer, "tool_calls")?,
        store: field(answer, "store")?,
        completed: field(answer, "completed")?,
    })
}

impl<H: Host> Conversation<'_, H> {
    pub(super) fn take_answer(&mut self, agent: &Agent, written: &Value) -> Flow {
        let answer = read(written).map_err(|reason| {
            self.agent_fault(agent, &format!("gave a garbled answer, {}: {reason}", show(written)))
        })?;
        let outside = self.outside();
        let tail = answer.whole_path.map(|whole| {
            let seen = std::mem::replace(&mut outside.path_seen, whole);
            let tail = outside.path_seen.strip_prefix(&seen[..]).map(<[String]>::to_vec);
            tail.ok_or("reported a `whole_path` that does not go on from that of the turn before")
        });
        let path = answer.path.or(tail.transpose().map_err(|fault| self.agent_fault(agent, fault))?);
        let reported = &mut self.outside().reported;
        reported.path |= path.is_some();
        reported.calls |= answer.tool_calls.is_some();
        reported.completed |= answer.completed.is_some();
        reported.store = answer.store.is_some();
        reported.store_ever |= reported.store;
        let (status_before, has_own_status) = (self.session.status, self.outside().reported.completed);
        let stated = match answer.tool_calls {
            Some(calls) => self.merge_calls(calls),
            None => {
                let seen = self.turn.from.calls..self.trace.calls.len();
                self.outside().unconfirmed.extend(seen);
                Vec::new()
            }
        };
        self.warn_of_unknowns(agent, written);
        let followed = self.follow_path(path.as_deref().unwrap_or_default(), agent);
        self.place_calls(&stated);
        if let Some(store) = answer.store {
            self.save_store(with_whole_numbers(Value::Object(store)), "agent");
        }
        match answer.completed {
            Some(completed) => self.session.status = if completed { Status::Completed } else { Status::Running },
            None if has_own_status => self.session.status = status_before,
            None => {}
        }
        self.say(&ModelReply { text: answer.reply, ..ModelReply::default() }, None, None);
        followed.and_then(|()| self.check_call_limits()).and_then(|()| self.expect_calls_allowed())
    }

    fn warn_of_unknowns(&mut self, agent: &Agent, answer: &Value) {
        const CALL_FIELDS: [&str; 7] = ["name", "arguments", "args", "result", "error", "state", "id"];
        let calls = answer["tool_calls"].as_array().into_iter().flatten().map(|call| (call, &CALL_FIELDS));
        for (object, known) in std::iter::once((answer, &ANSWER_FIELDS)).chain(calls) {
            for name in
                object.as_object().into_iter().flat_map(|map| map.keys()).filter(|name| !known.contains(&name.as_str()))
            {
                let hint = suggest(name, known).unwrap_or_default();
                self.warn(format!("the agent's answer has the field `{name}`, which is not read; {hint}"), &agent.span);
            }
        }
    }

    /// An agent may wait a turn for the user's approval, so this is known only at the end.
    pub(super) fn warn_of_calls_not_run(&mut self) {
        let has_run = |call: &Call| call.result.is_some() && call.error != Some(ToolErrorKind::NotRun);
        for index in std::mem::take(&mut self.outside().unconfirmed) {
            let (call, rest) = (&self.trace.calls[index], &self.trace.calls[index..]);
            if !rest.iter().any(|later| later.name == call.name && has_run(later)) {
                let message = format!(
                    "the model asked for `{}`, but neither a result nor the agent's `tool_calls` shows that it ran",
                    call.name
                );
                self.warn(message, &self.scenario.span);
            }
        }
    }

    /// Adds the reported calls that the model endpoint did not already see. Returns the states that calls name.
    fn merge_calls(&mut self, reported: Vec<ReportedCall>) -> Vec<(u32, String)> {
        let mut unclaimed: Vec<usize> = (self.turn.from.calls..self.trace.calls.len()).collect();
        let mut claim = |fits: &dyn Fn(&Call) -> bool| {
            let position = unclaimed.iter().position(|index| fits(&self.trace.calls[*index]))?;
            Some(unclaimed.remove(position))
        };
        let arguments: Vec<_> = reported.iter().map(|call| read_arguments(&call.arguments)).collect();
        let pairs = || reported.iter().zip(&arguments);
        let exact: Vec<_> = pairs()
            .map(|(call, arguments)| claim(&|seen| seen.name == call.name && equal(&seen.arguments, arguments)))
            .collect();
        // An agent may fill in defaults before it reports a call.
        let twins: Vec<_> = reported
            .iter()
            .zip(exact)
            .map(|(call, exact)| exact.or_else(|| claim(&|seen| seen.name == call.name)))
            .collect();
        let mut stated = Vec::new();
        for ((call, arguments), twin) in reported.into_iter().zip(arguments).zip(twins) {
            let number = match twin {
                Some(index) if call.arguments.is_null() => self.trace.calls[index].number,
                // What the agent ran is what counts, not what its model asked for.
                Some(index) => self.trace.correct_arguments(index, arguments),
                None => self.record_call(&ToolCall { name: call.name, arguments, ..ToolCall::default() }),
            };
            let has_failed = !matches!(call.error, Value::Null | Value::Bool(false)) && call.error != "";
            let result = call.result.map(|result| result.as_str().map(parse_result).unwrap_or(result));
            if let Some(result) = if has_failed && call.error != true {
                Some(call.error)
            } else {
                result.or(has_failed.then_some(Value::Null))
            } {
                self.record_result(number, result, has_failed.then_some(ToolErrorKind::Failed));
            }
            stated.extend(call.state.map(|state| (number, state)));
        }
        for index in &unclaimed {
            if let Call { number, result: None, .. } = self.trace.calls[*index] {
                let reason = "the model asked for this call, but the agent did not report running it";
                self.record_result(number, reason.into(), Some(ToolErrorKind::NotRun));
            }
        }
        self.outside().unconfirmed.extend(unclaimed);
        stated
    }
}
