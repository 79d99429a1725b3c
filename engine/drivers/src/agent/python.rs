//! A Python agent's turn. Its process tells what its hooks saw as the turn goes, and asks for its stand-ins' answers.

use std::collections::BTreeMap;

use runthrough_results::{Code, Usage};
use runthrough_session::{Flow, Session, Stop, served_tools, stand_in};
use runthrough_spec::Rule;
use runthrough_spec::python::Problem;

use runthrough_wire::observation::Seen;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hooks::{Hooks, Sighting};
use super::{OutsideAgent, fault};
use crate::{AgentInput, Services};

#[derive(Default)]
pub struct Python {
    pub hooks: Hooks,
    has_begun: bool,
    /// How often each stand-in has answered.
    stood_in: BTreeMap<String, usize>,
}

/// One line from the process.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Told {
    saw: Vec<Sighting>,
    /// As the run begins.
    store: Option<Value>,
    stand_in: Option<StandInCall>,
    /// It ends the turn.
    reply: Option<String>,
    crash: Option<Crash>,
    problem: Option<Problem>,
}

#[derive(Deserialize)]
struct StandInCall {
    name: String,
    arguments: Value,
}

#[derive(Deserialize)]
struct Crash {
    message: String,
    detail: String,
    /// It is the framework's own limit on turns or retries.
    is_limit: bool,
}

impl<'a> OutsideAgent<'a> {
    /// `line` is that of the line protocol. Returns what the agent's answer shows.
    pub(super) fn python_turn(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        line: &Value,
    ) -> Flow<Vec<Seen>> {
        self.started(session, services)?;
        if !std::mem::replace(&mut self.python.has_begun, true) {
            let store = self.tell_python(session, services, beginning(session, line))?.store;
            let import = self.agent.python().map(|python| &python.import);
            let is_named = import.is_some_and(|import| import.store.is_some() || import.context.is_some());
            self.python.hooks.begin(store.unwrap_or_default(), is_named);
        }
        self.python.hooks.begin_turn();
        let mut next = json!({"user": line["user"], "approvals": line["approvals"], "now": line["now"]});
        loop {
            next = match self.tell_python(session, services, next)? {
                Told { crash: Some(Crash { message, detail, is_limit }), .. } => {
                    let code = if is_limit { Code::LimitExceeded } else { Code::AgentFault };
                    let message = format!("the agent's run ended in an exception: {message}");
                    return Err(Stop::broken(code, message, &self.agent.span).hint(detail));
                }
                Told { reply: Some(reply), .. } => {
                    self.python.hooks.end_turn();
                    return Ok(vec![Seen::Said { text: reply, usage: Usage::default() }]);
                }
                Told { stand_in: Some(call), .. } => {
                    self.stand_in(session, services, &call).map_err(|stop| Stop { cut_short: true, ..stop })?
                }
                _ => json!({}),
            };
        }
    }

    fn tell_python(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>, line: Value) -> Flow<Told> {
        let answer = self.converse(session, services, AgentInput::Line(line))?;
        let mut told = Told::deserialize(answer)
            .map_err(|error| fault(self.agent, services, &format!("gave a garbled answer: {error}")))?;
        told.saw.drain(..).for_each(|sighting| self.python.hooks.add(sighting));
        match told.problem.take() {
            Some(Problem { message, detail, .. }) => {
                Err(Stop::broken(Code::PythonAgent, message, &self.agent.span).hint(detail))
            }
            None => Ok(told),
        }
    }

    fn stand_in(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        call: &StandInCall,
    ) -> Flow<Value> {
        let Some(tool) = session.now().setting.suite.tools.get(&call.name) else {
            return Err(fault(self.agent, services, &format!("asked for a stand-in that `{}` lacks", call.name)));
        };
        let glimpse = self.glimpse(session)?;
        let times = self.python.stood_in.entry(call.name.clone()).or_default();
        let answer = stand_in(glimpse.now(), services, tool, &call.arguments, std::mem::replace(times, *times + 1))?;
        session.learn_from(glimpse);
        Ok(json!(answer))
    }
}

fn beginning(session: &Session<'_>, line: &Value) -> Value {
    let setting = session.now().setting;
    let rules = setting.scenario.invariants.iter().filter_map(|invariant| match &invariant.rule {
        Rule::Python(function) => Some(function),
        _ => None,
    });
    let stand_ins: Vec<_> = served_tools(setting).into_iter().map(|tool| tool.name).collect();
    let begin = json!({"start": line["start"], "store": line["store"], "rules": Vec::from_iter(rules), "stand_ins": stand_ins, "repeatable_ids": setting.scenario.world.has_repeatable_ids});
    let planted = setting.suite.agent.as_ref().and_then(|agent| agent.python()?.planted.as_ref());
    json!({"begin": begin, "plant": planted, "now": line["now"]})
}
