//! An agent that lives outside the pack. It fills the same trace, so every assertion and report works on it unchanged.

mod answer;
mod endpoint;
mod exchanges;
mod forward;
pub mod hooks;
mod http;
mod overlap;
mod python;
mod snapshot;
pub mod tools;

use answer::Answers;
use endpoint::Endpoint;
use http::HttpSession;
use runthrough_results::{Code, Message, Role, ToolErrorKind};
use runthrough_session::{Decided, Flow, Session, Stop, Witness, served_tools};
use runthrough_spec::trace::CallOutcome;
use runthrough_spec::{Agent, Snapshot, Target, Transport};
use runthrough_wire::observation::{Aspect, Observation, Progress, Seen, SeenCall, Vantage};
use serde_json::{Map, Value, json};

use crate::play::Opening;
use crate::{AgentEvent, AgentInput, AgentReply, AgentStart, Serves, Services};

/// Of an agent's standard error, in a message.
const SHOWN_LOG_LINES: usize = 12;

pub struct OutsideAgent<'a> {
    agent: &'a Agent,
    /// `None` until its first turn.
    start: Option<AgentStart>,
    endpoint: Endpoint<'a>,
    http: HttpSession,
    answers: Answers,
    /// It has connected to the pack's tools, so their store is its own.
    uses_served_tools: bool,
    /// In this turn: what it was sent, and its calls of the pack's tools.
    sent: Vec<Seen>,
    served: Vec<Seen>,
    python: python::Python,
}

pub fn witness(agent: &Agent) -> Witness {
    match agent.transport {
        Transport::Command { .. } => Witness::Command,
        Transport::Python(_) => Witness::Python,
        Transport::Http { .. } => Witness::Http,
    }
}

/// An error that shows the end of what the agent logged, and keeps all of it. `what` follows the words "the agent".
fn fault(agent: &Agent, services: &mut Services<'_, '_>, what: &str) -> Stop {
    let log = services.host.agent().log();
    let lines: Vec<&str> = log.trim_end().lines().collect();
    let end = lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..].iter().map(|line| runthrough_lang::text::clip(line));
    let end = Vec::from_iter(end).join("\n");
    let hint = (!end.trim().is_empty()).then(|| format!("its standard error ends:\n{end}"));
    let mut stop = Stop::broken(Code::AgentFault, format!("the agent {what}"), &agent.span).hint(hint);
    stop.detail.log = (end != log.trim_end()).then_some(log);
    stop
}

impl<'a> OutsideAgent<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        let (start, http, answers, uses_served_tools, sent, served, python) = Default::default();
        Self { agent, start, endpoint: Endpoint::new(agent), http, answers, uses_served_tools, sent, served, python }
    }

    /// Sends it the turn's opening, serves its requests until it answers, and settles all that was seen.
    pub fn take_turn(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>, opening: Opening) -> Flow {
        (self.sent, self.served) = (self.what_is_sent(session, &opening), Vec::new());
        let line = line(session, &opening);
        let answered = match self.agent.transport {
            Transport::Python(_) => self.python_turn(session, services, &line),
            _ => self
                .get_answer(session, services, &line)
                .and_then(|answer| self.answers.read(self.agent, session, services, &answer)),
        };

        let mut observations = self.beside_the_endpoint(session);
        observations.extend(Vantage::Endpoint.saw(self.endpoint.exchanges.seen(answered.is_ok())));
        observations.extend(Vantage::Answer.saw(answered.iter().flatten().cloned()));
        let (settled, applied) = session.settle(&observations, &self.agent.span);
        self.python.hooks.verdicts.drain(..).for_each(|verdict| session.hear_rule(&verdict));
        session.keep_messages(observations.into_iter().filter_map(|observation| match observation.seen {
            Seen::User { text, .. } => Some(Message::new(Role::User, text)),
            Seen::Said { text, .. } => Some(Message::new(Role::Assistant, text)),
            _ => None,
        }));
        let has_crashed = answered.as_ref().is_err_and(|stop| stop.detail.code == Code::AgentFault);
        self.endpoint.explain(session, &settled, has_crashed);
        flag_invalid_arguments(session);
        answered.and(applied)?;
        // Whether the model is asked before a guardrail trips is the framework's affair.
        if self.python.hooks.has_tripped() {
            return Ok(());
        }
        self.endpoint.expect_played_out(session, services)
    }

    fn what_is_sent(&self, session: &Session<'a>, opening: &Opening) -> Vec<Seen> {
        let sends_store = match &self.agent.transport {
            Transport::Command { .. } => true,
            Transport::Python(_) => false,
            Transport::Http { turn, .. } => turn.sends.iter().any(|name| name == "store"),
        };
        let now = session.now();
        let has_first_store =
            sends_store && now.conversation.turns_played() == 1 && now.setting.scenario.world.is_store_written;
        let mut sent =
            Vec::from_iter(has_first_store.then(|| Seen::StoreBefore(now.conversation.saved().store.clone())));
        match opening {
            Opening::User { text, persona } => sent.push(Seen::User { text: text.clone(), persona: persona.clone() }),
            Opening::Decisions(decisions) => {
                sent.extend(decisions.iter().map(|Decided { call, approves, arguments }| {
                    Seen::Call(SeenCall {
                        id: call.ids.last().cloned(),
                        name: Some(call.name.clone()),
                        arguments: arguments.clone(),
                        progress: if *approves { Progress::Approved } else { Progress::Denied },
                        ..SeenCall::default()
                    })
                }))
            }
            Opening::Nothing => {}
        }
        sent
    }

    fn beside_the_endpoint(&self, session: &Session<'a>) -> Vec<Observation> {
        let store = Seen::StoreBefore(session.conversation().saved().store.clone());
        let of_served =
            [store, Seen::Shows(Aspect::Store), Seen::Shows(Aspect::Calls)].into_iter().chain(self.served.clone());
        let served = Vantage::Served.saw(of_served.filter(|_| self.uses_served_tools));
        Vantage::Scenario
            .saw(self.sent.clone())
            .chain(Vantage::Hooks.saw(self.python.hooks.seen()))
            .chain(served)
            .collect()
    }

    fn get_answer(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>, line: &Value) -> Flow<Value> {
        let (agent, start) = (self.agent, self.started(session, services)?);
        let Transport::Http { turn, fetch } = &agent.transport else {
            return self.converse(session, services, AgentInput::Line(line.clone()));
        };
        if !line["approvals"].is_null() && !turn.sends.iter().any(|name| name == "approvals") {
            let stop = Stop::broken(Code::Missing, "this turn's decisions would never reach the agent", &agent.span);
            return Err(stop.hint("put `{{ approvals }}` in the request's `body`".to_owned()));
        }
        let mut fields = Map::new();
        let has_own_ids = turn.mappings.iter().any(|(field, _)| field == "session");
        for request in std::iter::once(turn).chain(fetch) {
            let variables = self.http.variables(session.now(), line, &start, has_own_ids);
            let input = AgentInput::Http(http::render(agent, request, session.now(), &variables)?);
            let body = self.converse(session, services, input)?;
            self.http.map_answer(session, agent, request, &body, &mut fields)?;
        }
        Ok(Value::Object(fields))
    }

    fn started(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>) -> Flow<AgentStart> {
        if let Some(start) = &self.start {
            return Ok(start.clone());
        }
        let serves = Serves {
            model: !matches!(services.job.target, Target::OwnModel),
            tools: self.is_served_tools(session),
            clock: session.conversation().saved().now.is_some(),
        };
        let start =
            services.host.agent().start(self.agent, serves, &session.conversation().saved().id).map_err(|reason| {
                Stop::broken(Code::AgentFault, format!("the agent could not start: {reason}"), &self.agent.span)
            })?;
        self.uses_served_tools = start.uses_served_tools;
        Ok(self.start.insert(start).clone())
    }

    fn converse(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        input: AgentInput,
    ) -> Flow<Value> {
        services.host.agent().send(input).map_err(|what| fault(self.agent, services, &what))?;
        loop {
            let reply = match services.host.agent().next().map_err(|what| fault(self.agent, services, &what))? {
                AgentEvent::Answer(answer) => return Ok(answer),
                AgentEvent::Http(call) => {
                    let others = self.beside_the_endpoint(session);
                    self.endpoint.serve(session, services, &call, others).map(AgentReply::Http)
                }
                AgentEvent::ListTools => {
                    self.uses_served_tools = true;
                    Ok(tools::list(session.now().setting))
                }
                AgentEvent::CallTool { name, arguments } => self.serve_call(session, services, &name, arguments),
            };
            // The agent is left waiting, and is stopped with the run; its turn has no reply to check.
            services.host.agent().reply(reply.map_err(|stop| Stop { cut_short: true, ..stop })?);
        }
    }

    /// A Python agent's stand-ins answer inside its own tools.
    fn is_served_tools(&self, session: &Session<'a>) -> bool {
        self.agent.python().is_none() && !served_tools(session.now().setting).is_empty()
    }

    fn glimpse(&self, session: &Session<'a>) -> Flow<Session<'a>> {
        let mut observations = self.beside_the_endpoint(session);
        observations.extend(Vantage::Endpoint.saw(self.endpoint.exchanges.seen(true)));
        session.glimpse(&observations)
    }

    /// What it has asked its model, if the run keeps a snapshot of that.
    pub fn prompts(&self, services: &Services<'a, '_>) -> Option<String> {
        let is_kept = services.job.keeps_snapshot();
        is_kept.then(|| services.host.secrets().mask(&self.endpoint.prompts.text()))
    }

    fn serve_call(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        name: &str,
        arguments: Value,
    ) -> Flow<AgentReply> {
        self.uses_served_tools = true;
        let mut glimpse = self.glimpse(session)?;
        let (reply, seen) = tools::call(&mut glimpse, services, name, arguments)?;
        self.served.push(Seen::Call(seen));
        session.learn_from(glimpse);
        Ok(reply)
    }

    /// An answer too many shifts every later one, and shows only once the agent has ended.
    pub fn dismiss(&mut self, session: &mut Session<'a>, services: &mut Services<'a, '_>) -> Flow {
        let (agent, setting) = (self.agent, session.now().setting);
        if self.start.is_none() {
            return Ok(());
        }
        if let Some(status) = services.host.agent().stop().map_err(|what| fault(agent, services, &what))? {
            session.warn(
                Code::AgentFault,
                format!("after its last answer the agent ended badly ({status})"),
                &agent.span,
            );
        }
        warn_of_calls_not_run(session);
        if !self.uses_served_tools && self.is_served_tools(session) {
            let message =
                "the agent never connects to RUNTHROUGH_MCP_URL, so what the pack's tools would answer has no effect";
            session.warn(Code::UnusedTools, message.to_owned(), &agent.span);
        }
        let has_steps = setting.is_scripted && setting.scenario.turns.iter().any(|turn| !turn.steps.is_empty());
        let given = services.job.target.provider().map(|provider| format!("`{}` and its recordings", provider.id));
        if !session.conversation().shows(Aspect::Requests)
            && let Some(given) = given.or(has_steps.then(|| "the `model` steps".to_owned()))
        {
            let message = format!("the agent never sends a request to the model endpoint, so {given} play no part");
            // Other runs may ask it. But whoever records this one should know now.
            let code = if services.job.record { Code::NoEffect } else { Code::UnusedModel };
            session.warn(code, message, &agent.span);
        }
        session.expect_held_to_workflow(&agent.span)?;
        match (&setting.scenario.snapshot, self.prompts(services)) {
            (Some(Snapshot::Kept(kept)), Some(asked)) => snapshot::compare(kept, &asked),
            _ => Ok(()),
        }
    }
}

/// A scripted call that the pack's own tool refuses fails the run, unless an assertion expects it.
fn flag_invalid_arguments(session: &mut Session<'_>) {
    let now = session.now();
    let of_turn = now.conversation.trace().calls()[now.conversation.turn_start().calls..].iter();
    let invalid =
        of_turn.filter(|call| now.setting.refusals_fail && call.error == Some(ToolErrorKind::InvalidArguments));
    let stops: Vec<_> = invalid
        .map(|call| (call.number, Stop::invalid_arguments(&call.name, call.result_text(), now.here())))
        .collect();
    stops.into_iter().for_each(|(number, stop)| session.flag_call(number, stop));
}

/// An agent may run a call some turns after its model asked for it, so this is known only at the end.
fn warn_of_calls_not_run(session: &mut Session<'_>) {
    let (calls, at) = (session.conversation().trace().calls().to_vec(), &session.now().setting.scenario.span);
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| call.approval.is_none()) {
        let is_unseen = matches!(call.outcome(), CallOutcome::Proposed | CallOutcome::Unknown);
        if is_unseen && !calls[index..].iter().any(|later| later.name == call.name && later.has_run()) {
            let message = format!(
                "the model asked for `{}`, but neither a result nor the agent's `tool_calls` shows that it ran",
                call.name
            );
            session.warn(Code::NotReported, message, at);
        }
    }
}

/// What a process is sent for a turn.
fn line(session: &Session<'_>, opening: &Opening) -> Value {
    let saved = session.conversation().saved();
    let mut line = json!({"session": saved.id, "user": null, "now": saved.now});
    match opening {
        Opening::User { text, .. } => line["user"] = text.as_str().into(),
        Opening::Decisions(decisions) => {
            let told = |Decided { call, approves, arguments }: &Decided| match arguments {
                Some(arguments) => json!({"id": call.ids.last(), "approved": approves, "arguments": arguments}),
                None => json!({"id": call.ids.last(), "approved": approves}),
            };
            line["approvals"] = decisions.iter().map(told).collect();
        }
        Opening::Nothing => {}
    }
    if session.conversation().turns_played() == 1 {
        line["store"] = saved.store.to_value();
        if let Some(start) = &session.now().setting.scenario.start {
            line["start"] = start.as_str().into();
        }
    }
    line
}
