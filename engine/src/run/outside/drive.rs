//! Sends a turn to an outside agent, and serves its model calls until it answers.

use serde_json::{Map, Value, json};

use super::{AgentEvent, AgentInput, Outside};
use crate::model::{Agent, AgentRequest, Target, Transport};
use crate::run::conversation::Conversation;
use crate::run::http_tool::fill_braces;
use crate::run::stop::{Flow, Stop};
use crate::run::{Host, HttpRequest};
use crate::template::Scope;
use crate::text::show;

impl<H: Host> Conversation<'_, H> {
    pub(super) fn outside(&mut self) -> &mut Outside {
        self.outside.get_or_insert_default()
    }

    pub async fn ask_agent(&mut self, agent: &Agent) -> Flow {
        if self.outside().start.is_none() {
            let serves_model = !matches!(self.job.target, Target::OwnModel);
            let started = self.host.start_agent(agent, serves_model).await;
            self.outside().start = Some(
                started.map_err(|reason| Stop::broken(format!("the agent could not start: {reason}"), &agent.span))?,
            );
        }
        let answer = match &agent.transport {
            Transport::Command { .. } => {
                let mut line =
                    json!({"session": self.session.id, "user": self.turn.user_text, "now": self.session.now});
                if self.turns_played == 1 {
                    line["store"] = self.session.store.clone();
                    if let Some(start) = &self.scenario.start {
                        line["start"] = start.as_str().into();
                    }
                }
                self.converse(agent, AgentInput::Line(line)).await?
            }
            Transport::Http { turn, fetch } => {
                let mut fields = Map::new();
                let has_own_ids = turn.mappings.iter().any(|(field, _)| field == "session");
                for request in std::iter::once(turn).chain(fetch) {
                    let input = AgentInput::Http(self.render_request(agent, request, has_own_ids)?);
                    let body = self.converse(agent, input).await?;
                    self.map_answer(agent, request, &body, &mut fields)?;
                }
                Value::Object(fields)
            }
        };
        self.take_answer(agent, &answer)
    }

    /// An answer too many shifts every later one, and shows only once the agent has ended.
    pub async fn dismiss_agent(&mut self) -> Flow {
        let Some(agent) =
            self.suite.agent.as_ref().filter(|_| self.outside.as_ref().is_some_and(|outside| outside.start.is_some()))
        else {
            return Ok(());
        };
        if let Some(status) = self.host.stop_agent().await.map_err(|fault| self.agent_fault(agent, &fault))? {
            self.warn(format!("after its last answer the agent ended badly ({status})"), &agent.span);
        }
        self.warn_of_calls_not_run();
        let (has_path, has_model_call) = (self.outside().reported.path, self.outside().reported.usage);
        if !has_path && self.suite.workflow.is_some() {
            self.warn("the agent reports no `path`, so nothing holds it to the workflow".to_owned(), &agent.span);
        }
        if let Some(provider) = self.job.target.provider().filter(|_| !has_model_call) {
            let message = format!(
                "the agent sent no request to the model endpoint, so `{}` and its recording play no part in this run",
                provider.id
            );
            self.warn(message, &self.scenario.span);
        }
        Ok(())
    }

    async fn converse(&mut self, agent: &Agent, input: AgentInput) -> Flow<Value> {
        self.host.send_to_agent(input).await.map_err(|fault| self.agent_fault(agent, &fault))?;
        loop {
            match self.host.next_from_agent().await.map_err(|fault| self.agent_fault(agent, &fault))? {
                AgentEvent::Answer(answer) => return Ok(answer),
                AgentEvent::Model(request) => {
                    // The agent is left waiting, and is stopped with the run; its turn has no reply to check.
                    let reply = self.serve_model(&request).await.map_err(|stop| Stop { cut_short: true, ..stop })?;
                    self.host.answer_agent_model(reply);
                }
            }
        }
    }

    /// An error that shows the end of what the agent logged.
    pub(super) fn agent_fault(&mut self, agent: &Agent, fault: &str) -> Stop {
        let log = Some(self.host.agent_log()).filter(|log| !log.trim().is_empty());
        Stop::broken(format!("the agent {fault}"), &agent.span)
            .hint(log.map(|log| format!("its standard error ends:\n{log}")))
    }

    fn render_request(&mut self, agent: &Agent, request: &AgentRequest, has_own_ids: bool) -> Flow<HttpRequest> {
        let Outside { start, agent_session, .. } = self.outside();
        let start = start.clone().unwrap_or_default();
        let session =
            agent_session.clone().unwrap_or_else(|| if has_own_ids { Value::Null } else { start.fresh_id.into() });
        let mut variables = self.scenario.variables.clone();
        variables["user"] = self.turn.user_text.as_str().into();
        variables["session"] = session;
        variables["start"] = json!(self.scenario.start);
        variables["openai_base_url"] = json!(start.model_url.as_ref().map(|url| format!("{url}/v1")));
        variables["anthropic_base_url"] = json!(start.model_url);
        let scope = Scope { variables: &variables, ..self.scope() };
        let mut body = request.body.as_ref().map(|body| body.render(&scope)).transpose()?;
        if let Some((rendered, written)) = body.as_mut().zip(request.body.as_ref()) {
            drop_unset(rendered, &written.source());
        }
        let url = fill_braces(&request.url, |name| variables.get(name).filter(|value| !value.is_null()).cloned());
        let url = url.map_err(|reason| Stop::broken(reason, &agent.span))?;
        let mut http = HttpRequest {
            method: request.method.clone(),
            url,
            body,
            timeout_ms: agent.timeout_ms,
            ..HttpRequest::default()
        };
        for (name, template) in &request.headers {
            match (template.is_literal(), template.render(&scope)?.into_owned()) {
                (true, value) => http.headers.push((name.clone(), value)),
                (false, value) => http.literal_headers.extend((value != "null").then(|| (name.clone(), value))),
            }
        }
        Ok(http)
    }

    fn map_answer(
        &mut self,
        agent: &Agent,
        request: &AgentRequest,
        body: &Value,
        fields: &mut Map<String, Value>,
    ) -> Flow {
        for (field, query) in &request.mappings {
            let found = query
                .search(body)
                .map_err(|reason| Stop::broken(format!("the mapping of `{field}`: {reason}"), &agent.span))?;
            let known = self.outside().agent_session.clone();
            if found.is_null() && (field == "reply" || field == "session" && known.is_none()) {
                let message =
                    format!("the mapping `{field}: {query}` finds nothing in the agent's answer {}", show(body));
                return Err(Stop::broken(message, &agent.span));
            }
            match (field.as_str(), known) {
                ("session", Some(first)) if !found.is_null() && found != first => {
                    let message =
                        format!("the agent left the session {} and answered in {}", show(&first), show(&found));
                    return Err(Stop { cut_short: true, ..Stop::failed(message, self.here()) });
                }
                ("session", None) => {
                    self.session.id = found.as_str().map_or_else(|| found.to_string(), str::to_owned);
                    self.outside().agent_session = Some(found);
                }
                ("session", _) => {}
                _ => drop(fields.insert(field.clone(), found)),
            }
        }
        Ok(())
    }
}

/// Leaves out each key whose template gave null, such as the session id before there is one.
fn drop_unset(rendered: &mut Value, written: &Value) {
    if let (Some(map), true) = (rendered.as_object_mut(), written.is_object()) {
        map.retain(|key, value| !(value.is_null() && written[key].is_string()));
        map.iter_mut().for_each(|(key, value)| drop_unset(value, &written[key]));
    }
}
