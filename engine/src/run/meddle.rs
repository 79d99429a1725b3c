//! The points at which a run can be changed from inside: mutation testing plants its faults here.

use serde_json::Value;

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, ModelReply};
use crate::source::Span;

/// Where a run is when its agent's model is called.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub turn: u32,
    pub state: Option<&'a str>,
}

pub trait Meddler {
    /// A reply to use in place of the run's own source, or why the run cannot go on.
    fn stand_in(&mut self, moment: Moment<'_>) -> Option<Result<ModelReply, String>>;

    /// The reply as the run is to hear it. With `None` it never happened, and the model is asked again.
    fn alter_reply(&mut self, moment: Moment<'_>, reply: ModelReply, origin: Option<&Span>) -> Option<ModelReply>;

    /// Changes what the business logic of the tool or state `by` is about to save.
    fn alter_store(&mut self, by: &str, before: &Value, after: &mut Value);
}

impl<'a, H: Host> Conversation<'a, H> {
    /// The agent's next reply, and the line that scripted it.
    pub async fn hear_agent(
        &mut self,
        system: &str,
        offered: &[&'a str],
        round: u32,
    ) -> Flow<(ModelReply, Option<&'a Span>)> {
        if self.host.meddler().is_none() {
            return self.ask_agent_model(system, offered, round).await;
        }
        let moment = Moment { turn: self.turns_played, state: self.state().map(|state| state.name.as_str()) };
        loop {
            let (reply, origin) = match self.host.meddler().and_then(|meddler| meddler.stand_in(moment)) {
                Some(reply) => (reply.map_err(|reason| Stop::failed(reason, self.here()))?, None),
                None => self.ask_agent_model(system, offered, round).await?,
            };
            if let Some(reply) = self.host.meddler().and_then(|meddler| meddler.alter_reply(moment, reply, origin)) {
                return Ok((reply, origin));
            }
        }
    }
}
