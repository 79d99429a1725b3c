//! One run's place in a recording, as it is written or replayed.

use std::collections::BTreeMap;

use runthrough_results::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::masks::Redactions;
use super::{Channel, Difference, Exchange, Masks, Recording};
use crate::model::{Suite, Target};
use crate::run::{HttpRequest, Job, ModelReply, ModelRequest};

pub struct Tape<'a> {
    mode: Mode<'a>,
    masks: &'a Masks,
    redactions: Redactions,
    /// Judge checks come and go without making a recording stale, so each numbers its own redacted values.
    judge_redactions: Redactions,
    /// Each channel's history so far, so that a request stores only its new messages.
    histories: BTreeMap<Channel, Vec<Message>>,
    /// Recorded volatile values, and what they are in this run.
    volatile: BTreeMap<String, String>,
    is_stale: bool,
    /// The model that an outside agent asks for, if the provider's is another.
    pub agent_model: Option<String>,
}

enum Mode<'a> {
    Off,
    Record(Vec<Exchange>),
    Replay { unplayed: Vec<&'a Exchange> },
}

impl<'a> Tape<'a> {
    pub fn for_job(job: &'a Job, masks: &'a Masks) -> Self {
        let mode = match &job.target {
            Target::Replay(_, Ok(recording)) => Mode::Replay { unplayed: recording.exchanges.iter().collect() },
            _ if job.record => Mode::Record(Vec::new()),
            _ => Mode::Off,
        };
        Self {
            mode,
            masks,
            redactions: Redactions::default(),
            judge_redactions: Redactions::default(),
            histories: BTreeMap::new(),
            volatile: BTreeMap::new(),
            is_stale: false,
            agent_model: None,
        }
    }

    /// The request as it is stored and compared.
    pub fn model_request(&mut self, channel: Channel, request: &ModelRequest<'_>) -> Value {
        if matches!(self.mode, Mode::Off) {
            return Value::Null;
        }
        let history = self.histories.entry(channel).or_default();
        let is_same = |(a, b): &(&Message, &Message)| {
            channel != Channel::Judge && (a.role, &a.text, &a.calls) == (b.role, &b.text, &b.calls)
        };
        let kept = history.iter().zip(request.messages).take_while(is_same).count();
        history.truncate(kept);
        history.extend_from_slice(&request.messages[kept..]);
        let mut stored = json!({
            "model": request.model,
            "parameters": request.parameters,
            "system": request.system,
            "tools": request.tools,
            "earlier_messages": kept,
            "messages": request.messages[kept..],
        });
        if let Some(choice) = request.tool_choice {
            stored["tool_choice"] = choice.into();
        }
        if let Some(model) = self.agent_model.take() {
            stored["agent_model"] = model.into();
        }
        self.judge_redactions = Redactions::default();
        self.hide(channel, stored)
    }

    /// Headers are left out, as they hold keys. The URL is decoded, so that patterns match the values in it.
    pub fn http_request(&mut self, request: &HttpRequest) -> Value {
        let url = percent_encoding::percent_decode_str(&request.url).decode_utf8_lossy();
        self.hide(Channel::Http, json!({"method": request.method, "url": url, "body": request.body}))
    }

    fn hide(&mut self, channel: Channel, mut value: Value) -> Value {
        let masks = self.masks;
        self.redactions_of(channel).hide(&mut value, masks);
        value
    }

    fn redactions_of(&mut self, channel: Channel) -> &mut Redactions {
        if channel == Channel::Judge { &mut self.judge_redactions } else { &mut self.redactions }
    }

    pub fn heard(&mut self, channel: Channel, reply: &ModelReply) {
        if let Some(history) = self.histories.get_mut(&channel) {
            history.push(reply.to_message());
        }
    }

    pub fn record(
        &mut self,
        channel: Channel,
        turn: Option<u32>,
        state: Option<&str>,
        request: Value,
        reply: &impl Serialize,
    ) {
        if !matches!(self.mode, Mode::Record(_)) {
            return;
        }
        let reply = self.hide(channel, json!(reply));
        if let Mode::Record(exchanges) = &mut self.mode {
            exchanges.push(Exchange { channel, turn, state: state.map(str::to_owned), request, reply });
        }
    }

    /// The recorded reply, or how the request differs. `None` unless this is a replay.
    pub fn replay<T: DeserializeOwned>(
        &mut self,
        channel: Channel,
        turn: Option<u32>,
        asked: &Value,
    ) -> Option<Result<T, Difference>> {
        let Mode::Replay { unplayed } = &mut self.mode else { return None };
        let (blanked, current) = self.masks.blank_volatile(asked);
        let on_channel = unplayed.iter().enumerate().filter(|(_, exchange)| exchange.channel == channel);
        // A conversation goes in order; a judge's questions stand alone.
        let candidates = on_channel.take(if channel == Channel::Judge { usize::MAX } else { 1 });
        let mut nearest = None;
        for (index, exchange) in candidates {
            let (recorded, earlier) = self.masks.blank_volatile(&exchange.request);
            if !crate::matcher::equal(&recorded, &blanked) {
                nearest = nearest.or((channel != Channel::Judge || exchange.turn == turn).then_some(recorded));
                continue;
            }
            self.volatile.extend(earlier.into_iter().zip(current));
            let mut reply = unplayed.remove(index).reply.clone();
            if self.masks.has_unredacted(&reply) {
                self.is_stale = true;
                return Some(Err(Difference::plain(
                    "has a recorded reply with text that `recordings.redact` now hides",
                )));
            }
            self.masks.carry_over(&mut reply, &self.volatile);
            let masks = self.masks;
            self.redactions_of(channel).reveal(&mut reply, masks);
            let reply = serde_json::from_value(reply);
            self.is_stale |= reply.is_err();
            return Some(
                reply.map_err(|error| Difference::plain(format!("has a recorded reply that cannot be read: {error}"))),
            );
        }
        self.is_stale = true;
        Some(Err(nearest
            .map_or_else(|| Difference::plain("is not in it"), |recorded| Difference::between(&recorded, &blanked))))
    }

    /// How many recorded requests are not yet made. A judge's do not count, as removing a check changes no behaviour.
    pub fn unplayed(&self) -> usize {
        let Mode::Replay { unplayed } = &self.mode else { return 0 };
        unplayed.iter().filter(|exchange| exchange.channel != Channel::Judge).count()
    }

    /// At the end of a run that went well, any unplayed request makes the recording stale.
    pub fn left_over(&mut self) -> usize {
        self.is_stale |= self.unplayed() > 0;
        self.unplayed()
    }

    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn into_recording(self, suite: &Suite, job: &Job) -> Option<Recording> {
        let Mode::Record(exchanges) = self.mode else { return None };
        Some(Recording::new(&suite.name, &job.scenario.id, job.target.provider_id(), exchanges))
    }
}
