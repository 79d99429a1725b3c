//! What keeps a run from starting.

use runthrough_results::{Code, Source};
use runthrough_session::{Flow, Stop};
use runthrough_spec::{McpServer, ProviderKind, Speaker, Suite, Target};

use crate::services::with_record_hint;
use crate::{Host, Job};

/// Why a job would be skipped before it starts, such as a key that is not set.
pub fn skip_reason(suite: &Suite, job: &Job, host: &mut dyn Host) -> Option<String> {
    find(suite, job, host).ok().flatten()
}

/// A reason to skip the run, or an error that keeps it from starting.
pub fn find(suite: &Suite, job: &Job, host: &mut dyn Host) -> Flow<Option<String>> {
    let (scenario, at) = (&job.scenario, &job.scenario.span);
    let unavailable = |reason: String| {
        if job.requires_live { Err(Stop::broken(Code::Unavailable, reason, at)) } else { Ok(Some(reason)) }
    };
    if let Some((reason, at)) = &scenario.obstacle {
        return Err(Stop::broken(Code::Unsupported, reason, at));
    }
    if job.target.is_transcript() && scenario.turns.is_empty() {
        return Ok(Some("it holds nothing but side requests".to_owned()));
    }
    if let Target::Replay(_, Err(reason)) = &job.target {
        return Err(with_record_hint(Stop::broken(Code::MissingRecording, reason, at), job));
    }
    if !job.target.is_transcript()
        && let Some(reason) = suite.agent.as_ref().and_then(|agent| host.agent().why_unusable(agent, job.source))
    {
        return unavailable(format!("the agent cannot run here: {reason}"));
    }
    let is_recorded = matches!(&job.target, Target::Replay(_, Ok(recording)) if crate::tape::has_mcp(recording));
    for server in
        suite.mcp.iter().filter(|server| !is_recorded && !job.target.is_transcript() && may_use(suite, job, server))
    {
        if let Some(reason) = host.servers().why_unusable(server) {
            return unavailable(format!("the MCP server `{}` cannot be used: {reason}", server.name));
        }
    }
    if job.source != Source::Live {
        return Ok(None);
    }
    let states = suite.workflow.iter().flat_map(|workflow| workflow.states());
    let of_states = states.filter_map(|state| state.provider.as_ref());
    let of_personas = scenario.turns.iter().filter_map(|turn| match &turn.speaker {
        Speaker::Persona(persona) => persona.provider.as_ref(),
        _ => None,
    });
    for provider in job.target.provider().into_iter().chain(of_states).chain(of_personas) {
        if let ProviderKind::Unsupported(kind) = &provider.kind {
            let message = format!("the provider `{}` needs {kind}, which Runthrough lacks", provider.id);
            return Err(Stop::broken(Code::Unsupported, message, at));
        }
        if let Some(reason) = provider.endpoint().and_then(|endpoint| host.network().why_unusable(endpoint)) {
            return unavailable(format!("the provider `{}` cannot be used: {reason}", provider.id));
        }
    }
    Ok(None)
}

/// A mock's calls are known, so its run needs no server that it never calls.
fn may_use(suite: &Suite, job: &Job, server: &McpServer) -> bool {
    let kind = job.target.provider().map(|provider| &provider.kind);
    let (Some(namespace), Some(ProviderKind::Mock(file))) = (&server.namespace, kind) else { return true };
    let script = file.as_ref().and_then(|file| file.scenarios.get(job.scenario.written_id()));
    let mut calls = script.into_iter().flat_map(|script| script.entries.values()).flat_map(|entry| &entry.calls);
    suite.compositions().next().is_some() || calls.any(|(name, _)| namespace.own_name(name).is_some())
}
