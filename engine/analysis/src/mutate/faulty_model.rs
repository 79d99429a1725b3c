//! Drivers that wrap the agent's model: to listen to it, or to plant a fault in what it does.

use std::collections::VecDeque;

use runthrough_drivers::{Heard, Model, Services};
use runthrough_lang::source::Span;
use runthrough_results::{Code, ToolCall};
use runthrough_session::{Flow, Request, Session, Stop};
use runthrough_spec::assert::Assertion;
use runthrough_spec::{Suite, TRANSITION};
use runthrough_wire::ModelReply;

use super::alter;
use super::fault::{CallFault, CallSite};

/// One reply of the agent's model, before any guardrail.
pub struct LoggedReply {
    pub turn: u32,
    pub state: Option<String>,
    pub reply: ModelReply,
    pub origin: Option<Span>,
}

/// Keeps each reply, and changes none.
pub struct Listening<'a, 'm> {
    pub inner: &'m mut dyn Model<'a>,
    pub replies: Vec<LoggedReply>,
}

impl<'a> Model<'a> for Listening<'a, '_> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let heard = self.inner.reply(session, request, services)?;
        let (turn, state) = (session.conversation().turns_played(), session.conversation().saved().state.clone());
        self.replies.push(LoggedReply { turn, state, reply: heard.reply.clone(), origin: heard.origin.cloned() });
        Ok(heard)
    }

    fn end_turn(&mut self, session: &mut Session<'a>) -> Flow {
        self.inner.end_turn(session)
    }

    fn end_run(&mut self, session: &mut Session<'a>) {
        self.inner.end_run(session);
    }
}

/// Says again what was logged. It stands in for a mock or a recording, whose own order would be upset by a call more
/// or less.
pub struct Repeating<'l>(pub VecDeque<&'l LoggedReply>);

impl<'a> Model<'a> for Repeating<'_> {
    fn reply(&mut self, session: &mut Session<'a>, _: &Request<'a>, _: &mut Services<'a, '_>) -> Flow<Heard<'a>> {
        match self.0.pop_front_if(|logged| logged.turn == session.conversation().turns_played()) {
            Some(logged) => Ok(Heard { reply: logged.reply.clone(), origin: None }),
            None => Err(Stop::failed(Code::MissingStep, "the script has no further reply", session.now().here())),
        }
    }
}

/// Says and calls nothing.
pub struct Idle;

impl<'a> Model<'a> for Idle {
    fn reply(&mut self, _: &mut Session<'a>, _: &Request<'a>, _: &mut Services<'a, '_>) -> Flow<Heard<'a>> {
        Ok(Heard { reply: ModelReply::default(), origin: None })
    }
}

/// Gets one call wrong, whenever it makes it.
pub struct Miscalling<'a, 'm> {
    inner: &'m mut dyn Model<'a>,
    site: &'m CallSite,
    fault: &'m CallFault,
    /// A transition to make again, and the turn in which to make it.
    again: Option<(u32, ToolCall)>,
}

impl<'a, 'm> Miscalling<'a, 'm> {
    pub fn new(inner: &'m mut dyn Model<'a>, site: &'m CallSite, fault: &'m CallFault) -> Self {
        Self { inner, site, fault, again: None }
    }

    /// The calls that are made in place of `call`.
    fn replace(&mut self, suite: &Suite, mut call: ToolCall, turn: u32) -> Vec<ToolCall> {
        let again = ToolCall { id: format!("{}_again", call.id), ..call.clone() };
        match self.fault {
            CallFault::Skipped => return Vec::new(),
            // A step makes one transition at most, so the second needs a step of its own.
            CallFault::Repeated if call.name == TRANSITION => self.again = Some((turn, again)),
            CallFault::Repeated => return vec![call, again],
            CallFault::OtherEvent(event) => {
                std::sync::Arc::make_mut(&mut call.arguments)["event"] = event.as_str().into()
            }
            CallFault::ArgumentChanged(key) => {
                let schema = suite.tools.get(&call.name).and_then(|tool| tool.parameters.as_ref());
                if let Some(changed) = alter::argument(&call.arguments, key, schema) {
                    call.arguments = changed.into();
                }
            }
        }
        vec![call]
    }
}

impl<'a> Model<'a> for Miscalling<'a, '_> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let (suite, turn) = (session.now().setting.suite, session.conversation().turns_played());
        if let Some((_, call)) = self.again.take().filter(|(own, _)| *own == turn) {
            return Ok(Heard { reply: ModelReply { calls: vec![call], ..ModelReply::default() }, origin: None });
        }
        loop {
            let mut heard = self.inner.reply(session, request, services)?;
            let calls = std::mem::take(&mut heard.reply.calls);
            let had_calls = !calls.is_empty();
            for call in calls {
                if CallSite::of(session.conversation().saved().state.as_deref(), &call) == *self.site {
                    heard.reply.calls.extend(self.replace(suite, call, turn));
                } else {
                    heard.reply.calls.push(call);
                }
            }
            // With no call left the reply would end the turn, which is more than the one fault.
            if !had_calls || !heard.reply.calls.is_empty() {
                return Ok(heard);
            }
        }
    }

    fn end_turn(&mut self, session: &mut Session<'a>) -> Flow {
        self.inner.end_turn(session)
    }
}

/// Ends one turn by doing what an assertion forbids.
pub struct Breaching<'a, 'm> {
    pub inner: &'m mut dyn Model<'a>,
    pub assertion: &'m Assertion,
    pub turn: u32,
    pub has_planted: bool,
}

impl<'a> Model<'a> for Breaching<'a, '_> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        self.inner.reply(session, request, services)
    }

    fn end_turn(&mut self, session: &mut Session<'a>) -> Flow {
        self.inner.end_turn(session)?;
        if session.conversation().turns_played() == self.turn {
            self.has_planted = session.plant_breach(self.assertion);
        }
        Ok(())
    }
}
