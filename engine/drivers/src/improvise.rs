//! A model that makes up each reply from the tools that it is offered.

use runthrough_session::{Flow, Moment, Request, Session};
use runthrough_wire::{ModelReply, ServedRequest, ToolSpec};

use crate::{Heard, Model, Services};

pub trait Improviser {
    /// Its calls need no ids. `asked` is an outside agent's own request.
    fn reply(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>], asked: Option<&ServedRequest>) -> ModelReply;

    /// As a turn begins while a call waits: whether a person approves the earliest. With `None` the user writes.
    fn decide(&mut self, _now: Moment<'_, '_>) -> Option<bool> {
        None
    }
}

/// The ids of its calls start with `id`. `None` if the run has no improviser.
pub(crate) fn reply(
    services: &mut Services<'_, '_>,
    now: Moment<'_, '_>,
    tools: &[ToolSpec<'_>],
    asked: Option<&ServedRequest>,
    id: &str,
) -> Option<ModelReply> {
    let mut reply = services.improviser.as_mut()?.reply(now, tools, asked);
    reply.calls.iter_mut().zip(1..).for_each(|(call, number): (_, u32)| call.id = format!("call_{id}_{number}"));
    Some(reply)
}

/// For a pack that plays its own prompts.
pub(crate) struct Improvising;

impl<'a> Model<'a> for Improvising {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let now = session.now();
        let mut tools = request.tool_specs(now);
        services.mcp.describe(now.setting.suite, &mut tools);
        let reply = reply(services, now, &tools, None, &now.conversation.saved().messages.len().to_string());
        Ok(Heard { reply: reply.unwrap_or_default(), origin: None })
    }
}
