//! A provider that gives the replies of a logged conversation, whatever it is asked.

use std::sync::Arc;

use runthrough_lang::text::count;
use runthrough_results::{Code, Message, Role};
use runthrough_session::{Flow, Moment, Request, Session, Stop};
use runthrough_spec::LoggedReplies;
use runthrough_wire::ModelReply;

use crate::{Heard, Model, Services};

impl<'a> Model<'a> for &'a LoggedReplies {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        _: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let reply = next_reply(session.now(), services, self, &session.conversation().saved().messages)?;
        Ok(Heard { reply, origin: Some(&self.span) })
    }
}

pub fn next_reply(
    now: Moment<'_, '_>,
    services: &mut Services<'_, '_>,
    replies: &LoggedReplies,
    messages: &[Arc<Message>],
) -> Flow<ModelReply> {
    let of_user = messages.last().filter(|message| message.role == Role::User);
    let index = of_user.and_then(|message| replies.by_message.get(&message.text).copied()).unwrap_or_else(|| {
        services.logged_replies_used += 1;
        services.logged_replies_used - 1
    });
    let reply = replies.in_order.get(index).ok_or_else(|| {
        let message = format!(
            "the model was called again, and the recording has only {}",
            count(replies.in_order.len(), "message")
        );
        Stop::broken(Code::MissingStep, message + " of the agent", now.here())
    })?;
    services.spend(&reply.usage);
    Ok(reply.clone())
}
