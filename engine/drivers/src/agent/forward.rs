//! Sends an outside agent's request on to the run's provider, or to the recording of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use runthrough_results::Code;
use runthrough_session::{Flow, Session, Stop};
use runthrough_spec::{Agent, Provider};
use runthrough_wire::embeddings::Embeddings;
use runthrough_wire::parameters::overlay;
use runthrough_wire::recording::Channel;
use runthrough_wire::served::HttpAnswer;
use runthrough_wire::{ModelReply, ModelRequest, ServedRequest};
use serde_json::{Map, Value, json};

use crate::Services;

/// The fields that mean the same in all APIs: as each writes them, and as Runthrough does.
const SHARED: [(&str, &str); 7] = [
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("topP", "top_p"),
    ("max_tokens", "max_tokens"),
    ("max_completion_tokens", "max_tokens"),
    ("max_output_tokens", "max_tokens"),
    ("maxOutputTokens", "max_tokens"),
];
/// These change nothing in a reply.
const IDLE: [&str; 6] = ["store", "include", "metadata", "user", "prompt_cache_key", "service_tier"];

pub fn model(
    agent: &Agent,
    session: &mut Session<'_>,
    services: &mut Services<'_, '_>,
    provider: &Provider,
    request: &ServedRequest,
) -> Flow<ModelReply> {
    let (endpoint, at) = (provider.endpoint(), &agent.span);
    let mut parameters = request.parameters.clone();
    if endpoint.is_none_or(|endpoint| endpoint.api != request.api) {
        let mut lost: BTreeSet<String> = request.unread.iter().map(|(what, _)| what.clone()).collect();
        parameters = shared_parameters(parameters, &mut lost);
        for what in lost {
            let message = format!(
                "the agent's request has {what}, which is lost, as the provider `{}` speaks another API",
                provider.id
            );
            session.warn(Code::NotForwarded, message, at);
        }
    }
    overlay(&mut parameters, endpoint.map(|endpoint| endpoint.parameters.clone()).unwrap_or_default());
    if request.model != provider.model {
        let message = format!(
            "the agent asks for the model `{}`, and the provider `{}` answers with `{}`",
            request.model, provider.id, provider.model
        );
        session.warn(Code::NotForwarded, message, at);
    }
    let forwarded = ModelRequest {
        tools: &request.tools,
        tool_choice: request.tool_choice.as_deref(),
        parameters: Cow::Owned(parameters),
        original: Some(request),
        ..ModelRequest::new(&provider.model, &request.system, &request.messages)
    };
    services.ask_agent_model(session, provider, &forwarded, at)
}

fn shared_parameters(mut written: Map<String, Value>, lost: &mut BTreeSet<String>) -> Map<String, Value> {
    for holder in ["generationConfig", "generation_config"] {
        if let Some(Value::Object(config)) = written.remove(holder) {
            written.extend(config.into_iter().filter(|(name, _)| name != "tool_choice"));
        }
    }
    let mut shared = Map::new();
    for (name, value) in written.into_iter().filter(|(name, _)| !IDLE.contains(&name.as_str())) {
        match SHARED.iter().find(|(theirs, _)| *theirs == name) {
            Some((_, ours)) => _ = shared.insert((*ours).to_owned(), value),
            None if value.is_null() => {}
            None => _ = lost.insert(format!("`{name}`")),
        }
    }
    shared
}

pub fn embeddings(
    agent: &Agent,
    session: &mut Session<'_>,
    services: &mut Services<'_, '_>,
    request: &Embeddings,
) -> Flow<HttpAnswer> {
    let provider = services.job.target.provider();
    let answer = match provider.zip(provider.and_then(|provider| provider.endpoint())) {
        Some((provider, endpoint)) if request.is_served_by(endpoint.api) => {
            let asked = json!({"url": request.path, "body": request.body});
            services.exchange(session.now(), Channel::Embeddings, asked, &agent.span, |host| {
                let failed = |reason| {
                    Stop::broken(
                        Code::ModelFailed,
                        format!("the provider `{}` failed: {reason}", provider.id),
                        &agent.span,
                    )
                };
                host.network().pass_on(endpoint, &request.path, &request.body).map_err(failed)
            })?
        }
        Some((provider, _)) => {
            let message = format!(
                "the provider `{}` speaks another API, so the agent's embeddings are made up from their words",
                provider.id
            );
            session.warn(Code::NotForwarded, message, &agent.span);
            request.stable_answer()
        }
        None => request.stable_answer(),
    };
    Ok(HttpAnswer::json(200, answer.to_string()))
}
