//! The agent's model: whoever answers the session's requests.

use std::borrow::Cow;

use runthrough_lang::source::Span;
use runthrough_lang::text::stable_hash;
use runthrough_session::{Flow, Request, Session};
use runthrough_spec::{Provider, ProviderKind};
use runthrough_wire::content::without_reasoning;
use runthrough_wire::{ModelReply, ModelRequest};
use serde_json::json;

use crate::mock::Mock;
use crate::script::Script;
use crate::{Job, Services};

pub trait Model<'a> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>>;

    /// The turn has its reply.
    fn end_turn(&mut self, _session: &mut Session<'a>) -> Flow {
        Ok(())
    }

    /// Every turn was played, and none went wrong.
    fn end_run(&mut self, _session: &mut Session<'a>) {}
}

pub struct Heard<'a> {
    pub reply: ModelReply,
    /// The line that scripted it.
    pub origin: Option<&'a Span>,
}

pub fn model_for<'a>(job: &'a Job) -> Box<dyn Model<'a> + 'a> {
    match job.target.provider() {
        None => Box::new(Script::default()),
        Some(provider) => match &provider.kind {
            ProviderKind::Mock(file) => Box::new(Mock::new(provider, file.as_deref())),
            ProviderKind::Logged(replies) => Box::new(&**replies),
            _ => Box::new(Live { provider, bound_to: 0, signed_from: 0 }),
        },
    }
}

/// A live model, or the recording of one.
struct Live<'a> {
    provider: &'a Provider,
    /// A hash of the latest request's model, prompt and tools, and the number of messages when those last changed.
    bound_to: u64,
    signed_from: usize,
}

impl<'a> Model<'a> for Live<'a> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let now = session.now();
        let provider = request.provider.unwrap_or(self.provider);
        let (tools, messages) =
            (crate::mcp::tool_specs(now, services, request)?, now.conversation.saved().messages.clone());
        let bound_to = stable_hash(json!([provider.model, request.prompt, tools]).to_string());
        if std::mem::replace(&mut self.bound_to, bound_to) != bound_to {
            self.signed_from = messages.len();
        }
        let may_be_forced = now.conversation.model_calls_in_turn() == 0 && !tools.is_empty();
        let asked = ModelRequest {
            model: &provider.model,
            system: &request.prompt,
            messages: &messages,
            tools: &tools,
            signed_from: self.signed_from,
            original: None,
            tool_choice: if may_be_forced { now.setting.scenario.policy.tool_choice.as_deref() } else { None },
            parameters: provider.endpoint().map_or_else(Cow::default, |endpoint| Cow::Borrowed(&endpoint.parameters)),
        };
        let at = now.prompt().map_or(now.here(), |prompt| &prompt.template.span);
        let reply = services.ask_agent_model(session, provider, &asked, at)?;
        Ok(Heard { reply: ModelReply { text: without_reasoning(&reply.text), ..reply }, origin: None })
    }
}
