//! An agent that lives outside the pack. It fills the same trace, so every assertion and report works on it unchanged.

mod answer;
mod endpoint;
mod forward;
mod http;
mod overlap;
mod seen_calls;
pub mod tools;

use answer::Answers;
use endpoint::Endpoint;
use http::HttpSession;
use runthrough_results::Code;
use runthrough_session::{Flow, Session, Stop, Witness, served_tools};
use runthrough_spec::{Agent, Target, Transport};
use serde_json::{Map, Value, json};

use crate::{AgentEvent, AgentInput, AgentReply, AgentStart, Serves, Services};

pub struct OutsideAgent<'a> {
    agent: &'a Agent,
    /// `None` until its first turn.
    start: Option<AgentStart>,
    endpoint: Endpoint<'a>,
    http: HttpSession,
    answers: Answers,
}

fn witness(agent: &Agent) -> Witness {
    match agent.transport {
        Transport::Command { .. } => Witness::Command,
        Transport::Http { .. } => Witness::Http,
    }
}

/// An error that shows the end of what the agent logged. `what` follows the words "the agent".
fn fault(agent: &Agent, services: &mut Services<'_, '_>, what: &str) -> Stop {
    let log = services.host.agent_log();
    let hint = (!log.trim().is_empty()).then(|| format!("its standard error ends:\n{log}"));
    Stop::broken(Code::AgentFault, format!("the agent {what}"), &agent.span).hint(hint)
}

impl<'a> OutsideAgent<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        Self {
            agent,
            start: None,
            endpoint: Endpoint::new(agent),
            http: HttpSession::default(),
            answers: Answers::default(),
        }
    }

    /// Sends it the user's message, and serves its model calls until it answers.
    pub fn take_turn(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        text: Option<String>,
        persona: Option<String>,
    ) -> Flow {
        let agent = self.agent;
        let mut observer = session.observe(witness(agent));
        text.iter().for_each(|text| observer.user_said(text.clone(), persona.clone()));
        let start = self.started(session, services)?;
        let answer = match &agent.transport {
            Transport::Command { .. } => {
                self.converse(session, services, AgentInput::Line(line(session, text.as_deref())))?
            }
            Transport::Http { turn, fetch } => {
                let mut fields = Map::new();
                let has_own_ids = turn.mappings.iter().any(|(field, _)| field == "session");
                for request in std::iter::once(turn).chain(fetch) {
                    let variables = self.http.variables(session.now(), text.as_deref(), &start, has_own_ids);
                    let input = AgentInput::Http(http::render(agent, request, session.now(), &variables)?);
                    let body = self.converse(session, services, input)?;
                    self.http.map_answer(&mut session.observe(Witness::Http), agent, request, &body, &mut fields)?;
                }
                Value::Object(fields)
            }
        };
        self.endpoint
            .calls
            .take_answers(&mut session.observe(witness(agent)), answer["reply"].as_str().unwrap_or_default());
        self.answers.take(agent, session, services, &answer)?;
        self.endpoint.end_turn(session, services)
    }

    pub fn who_got_which_step(&self) -> Option<String> {
        self.endpoint.overlap.describe()
    }

    fn started(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>) -> Flow<AgentStart> {
        if let Some(start) = &self.start {
            return Ok(start.clone());
        }
        let serves = Serves {
            model: !matches!(services.job.target, Target::OwnModel),
            tools: !served_tools(session.now().setting).is_empty(),
        };
        let start =
            services.host.start_agent(self.agent, serves, &session.conversation().saved().id).map_err(|reason| {
                Stop::broken(Code::AgentFault, format!("the agent could not start: {reason}"), &self.agent.span)
            })?;
        session.observe(witness(self.agent)).reported().uses_served_tools = start.uses_served_tools;
        Ok(self.start.insert(start).clone())
    }

    fn converse(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        input: AgentInput,
    ) -> Flow<Value> {
        services.host.send_to_agent(input).map_err(|what| fault(self.agent, services, &what))?;
        loop {
            let reply = match services.host.next_from_agent().map_err(|what| fault(self.agent, services, &what))? {
                AgentEvent::Answer(answer) => return Ok(answer),
                AgentEvent::Http(call) => self.endpoint.serve(session, services, &call).map(AgentReply::Http),
                AgentEvent::ListTools => Ok(tools::list(&mut session.observe(witness(self.agent)))),
                AgentEvent::CallTool { name, arguments } => {
                    tools::call(&mut session.observe(witness(self.agent)), services, &name, arguments)
                }
            };
            // The agent is left waiting, and is stopped with the run; its turn has no reply to check.
            services.host.reply_to_agent(reply.map_err(|stop| Stop { cut_short: true, ..stop })?);
        }
    }

    /// An answer too many shifts every later one, and shows only once the agent has ended.
    pub fn dismiss(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>) -> Flow {
        let (agent, setting) = (self.agent, session.now().setting);
        if self.start.is_none() {
            return Ok(());
        }
        if let Some(status) = services.host.stop_agent().map_err(|what| fault(agent, services, &what))? {
            session.warn(
                Code::AgentFault,
                format!("after its last answer the agent ended badly ({status})"),
                &agent.span,
            );
        }
        self.answers.warn_of_calls_not_run(session);
        let reported = session.conversation().reported().cloned().unwrap_or_default();
        if !reported.path && setting.suite.workflow.is_some() {
            let message = "the agent reports no `path`, so nothing holds it to the workflow";
            session.warn(Code::NotReported, message.to_owned(), &agent.span);
        }
        if !reported.uses_served_tools && !served_tools(setting).is_empty() {
            let message =
                "the agent never connects to RUNTHROUGH_MCP_URL, so what the pack's tools would answer has no effect";
            session.warn(Code::NoEffect, message.to_owned(), &agent.span);
        }
        if !reported.usage
            && let Some(provider) = services.job.target.provider()
        {
            let message = format!(
                "the agent sent no request to the model endpoint, so `{}` and its recording play no part in this run",
                provider.id
            );
            session.warn(Code::NoEffect, message, &setting.scenario.span);
        }
        Ok(())
    }
}

/// What a process is sent for a turn.
fn line(session: &Session<'_>, text: Option<&str>) -> Value {
    let saved = session.conversation().saved();
    let mut line = json!({"session": saved.id, "user": text, "now": saved.now});
    if session.conversation().turns_played() == 1 {
        line["store"] = saved.store.to_value();
        if let Some(start) = &session.now().setting.scenario.start {
            line["start"] = start.as_str().into();
        }
    }
    line
}
