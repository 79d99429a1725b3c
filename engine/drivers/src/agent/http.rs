//! The requests to an agent that is an HTTP service, and the reading of its answers.

use runthrough_lang::template::Scope;
use runthrough_lang::text::show;
use runthrough_results::Code;
use runthrough_session::{Flow, Moment, Session, Stop, fill_braces};
use runthrough_spec::{Agent, AgentHttpRequest};
use runthrough_wire::HttpRequest;
use serde_json::{Map, Value, json};

use crate::AgentStart;

#[derive(Default)]
pub struct HttpSession {
    /// The id that the agent gave in its first answer.
    id: Option<Value>,
}

impl HttpSession {
    /// The names that a request's templates can use.
    pub fn variables(&self, now: Moment<'_, '_>, opening: &Value, start: &AgentStart, has_own_ids: bool) -> Value {
        let scenario = now.setting.scenario;
        let first_id = || if has_own_ids { Value::Null } else { start.fresh_id.as_str().into() };
        let mut variables = scenario.variables.clone();
        for field in ["user", "approvals"] {
            variables[field] = opening[field].clone();
        }
        variables["session"] = self.id.clone().unwrap_or_else(first_id);
        variables["start"] = json!(scenario.start);
        variables["openai_base_url"] = json!(start.model_url.as_ref().map(|url| format!("{url}/v1")));
        variables["anthropic_base_url"] = json!(start.model_url);
        variables["gemini_base_url"] = json!(start.model_url);
        variables["mcp_url"] = json!(start.mcp_url);
        variables
    }

    /// Adds what the request's mappings find in `body` to the `fields` of the agent's answer.
    pub fn map_answer(
        &mut self,
        session: &mut Session<'_>,
        agent: &Agent,
        request: &AgentHttpRequest,
        body: &Value,
        fields: &mut Map<String, Value>,
    ) -> Flow {
        let broken = |message: String| Stop::broken(Code::AgentFault, message, &agent.span);
        let has_some = |found: Value| found.as_array().is_some_and(|calls| !calls.is_empty());
        let pauses =
            request.mappings.iter().any(|(field, query)| field == "awaiting" && query.search(body).is_ok_and(has_some));
        for (field, query) in &request.mappings {
            let found = query.search(body).map_err(|reason| broken(format!("the mapping of `{field}`: {reason}")))?;
            // An expression that joins nothing gives an empty text, which the agent never said.
            let has_no_reply =
                !pauses && (found.is_null() || found == "" && (body.is_array() || !holds_an_empty_text(body)));
            if field == "reply" && has_no_reply || field == "session" && found.is_null() && self.id.is_none() {
                return Err(broken(format!(
                    "the mapping `{field}: {query}` finds nothing in the agent's answer {}",
                    show(body)
                )));
            }
            match (field.as_str(), &self.id) {
                ("session", Some(first)) if !found.is_null() && found != *first => {
                    let message =
                        format!("the agent left the session {} and answered in {}", show(first), show(&found));
                    return Err(Stop {
                        cut_short: true,
                        ..Stop::failed(Code::AgentFault, message, session.now().here())
                    });
                }
                ("session", Some(_)) => {}
                ("session", None) => {
                    session.set_id(found.as_str().map_or_else(|| found.to_string(), str::to_owned));
                    self.id = Some(found);
                }
                _ => drop(fields.insert(field.clone(), found)),
            }
        }
        Ok(())
    }
}

fn holds_an_empty_text(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_an_empty_text),
        Value::Object(fields) => fields.values().any(holds_an_empty_text),
        _ => value == "",
    }
}

pub fn render(agent: &Agent, request: &AgentHttpRequest, now: Moment<'_, '_>, variables: &Value) -> Flow<HttpRequest> {
    let scope = Scope { variables, ..now.scope() };
    let mut body = request.body.as_ref().map(|body| body.render(&scope)).transpose()?;
    if let Some((rendered, written)) = body.as_mut().zip(request.body.as_ref()) {
        drop_unset(rendered, &written.source());
    }
    let url = fill_braces(&request.url, |name| variables.get(name).filter(|value| !value.is_null()).cloned());
    let url = url.map_err(|reason| Stop::broken(Code::Template, reason, &agent.span))?;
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

/// Leaves out each key whose template gave null, such as the session id before there is one.
fn drop_unset(rendered: &mut Value, written: &Value) {
    if let (Some(map), true) = (rendered.as_object_mut(), written.is_object()) {
        map.retain(|key, value| !(value.is_null() && written[key].is_string()));
        map.iter_mut().for_each(|(key, value)| drop_unset(value, &written[key]));
    }
}
