//! One run's place in a recording, as it is written or replayed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::matcher::equal;
use runthrough_lang::text::digest;
use runthrough_results::{Message, json};
use runthrough_spec::{Speaker, Suite, Target, Workflow};
use runthrough_wire::history::signed_blocks;
use runthrough_wire::recording::{
    Channel, Difference, Exchange, Masks, Recording, Redactions, comparable, whole_requests,
};
use runthrough_wire::{ModelReply, ModelRequest};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Job;

pub struct Tape<'a> {
    mode: Mode<'a>,
    masks: &'a Masks,
    redactions: Redactions,
    /// How many of those were known at the start.
    supplied: usize,
    /// Judge checks come and go without making a recording stale, so each numbers its own redacted values.
    judge_redactions: Redactions,
    /// Each channel's history so far, so that a request stores only its new messages.
    histories: BTreeMap<Channel, Vec<Arc<Message>>>,
    /// Recorded volatile values, and what they are in this run.
    volatile: BTreeMap<String, String>,
    is_stale: bool,
    /// An outside agent may make requests at the same time, so they are matched by content, and not by order.
    is_unordered: bool,
}

enum Mode<'a> {
    Off,
    Record(Vec<Exchange>),
    /// Each with its request in the form that is compared.
    Replay {
        unplayed: Vec<(&'a Exchange, Cow<'a, Value>)>,
        has_mcp: bool,
    },
}

impl<'a> Tape<'a> {
    pub fn for_job(suite: &'a Suite, job: &'a Job) -> Self {
        let (masks, is_unordered) = (&suite.masks, suite.agent.is_some());
        let mode = match &job.target {
            Target::Replay(_, Ok(recording)) => {
                let exchanges = &recording.exchanges;
                let requests: Vec<_> = match is_unordered {
                    true => whole_requests(exchanges).into_iter().map(Cow::Owned).collect(),
                    false => exchanges.iter().map(|exchange| Cow::Borrowed(&exchange.request)).collect(),
                };
                Mode::Replay { unplayed: exchanges.iter().zip(requests).collect(), has_mcp: has_mcp(recording) }
            }
            _ if job.record => Mode::Record(Vec::new()),
            _ => Mode::Off,
        };
        let mut redactions = Redactions::supplied_by(own_texts(suite, job), masks);
        if let Target::Replay(_, Ok(recording)) = &job.target {
            redactions.fit(recording.supplied);
        }
        Self {
            mode,
            masks,
            supplied: redactions.count(),
            redactions,
            judge_redactions: Redactions::default(),
            histories: BTreeMap::new(),
            volatile: BTreeMap::new(),
            is_stale: false,
            is_unordered,
        }
    }

    /// The request as it is stored and compared.
    pub fn model_request(&mut self, channel: Channel, request: &ModelRequest<'_>) -> Value {
        if matches!(self.mode, Mode::Off) {
            return Value::Null;
        }
        let is_whole =
            channel == Channel::Judge || channel == Channel::Agent && self.is_unordered && !self.is_recording();
        let history = self.histories.entry(channel).or_default();
        let is_same = |(a, b): &(&Arc<Message>, &Arc<Message>)| {
            !is_whole && (a.role, &a.text, &a.calls) == (b.role, &b.text, &b.calls)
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
        if let Some(original) = request.original {
            if original.model != request.model {
                stored["agent_model"] = original.model.as_str().into();
            }
            stored["api"] = original.api.codec().name().into();
            if !original.speakers().is_empty() {
                stored["speakers"] = original.speakers().into();
            }
            stored["signed_blocks"] = signed_blocks(request.messages).into();
            stored["other_parts"] =
                original.unread.iter().map(|(what, part)| format!("{what} {}", digest(&json::compact(part)))).collect();
        }
        self.judge_redactions = Redactions::default();
        self.hide(channel, stored)
    }

    pub fn hide(&mut self, channel: Channel, mut value: Value) -> Value {
        let masks = self.masks;
        self.redactions_of(channel).hide(&mut value, masks);
        value
    }

    fn redactions_of(&mut self, channel: Channel) -> &mut Redactions {
        if channel == Channel::Judge { &mut self.judge_redactions } else { &mut self.redactions }
    }

    pub fn heard(&mut self, channel: Channel, reply: &ModelReply) {
        if let Some(history) = self.histories.get_mut(&channel) {
            history.push(reply.to_message().into());
        }
    }

    pub fn is_recording(&self) -> bool {
        matches!(self.mode, Mode::Record(_))
    }

    pub fn record(&mut self, channel: Channel, turn: Option<u32>, state: Option<&str>, request: Value, reply: Value) {
        let reply = self.hide(channel, reply);
        if let Mode::Record(exchanges) = &mut self.mode {
            exchanges.push(Exchange { channel, turn, state: state.map(str::to_owned), request, reply, optional: &[] });
        }
    }

    /// The recorded reply, or how the request differs. `None` unless this is a replay. Both requests are `masked`, as
    /// a value may have been no secret where it was recorded.
    pub fn replay<T: DeserializeOwned>(
        &mut self,
        channel: Channel,
        turn: Option<u32>,
        asked: &Value,
        masked: &dyn Fn(Value) -> Value,
    ) -> Option<Result<T, Difference>> {
        let Mode::Replay { unplayed, has_mcp } = &mut self.mode else { return None };
        if channel == Channel::Mcp && !*has_mcp {
            return None;
        }
        let on_channel = unplayed.iter().enumerate().filter(|(_, (exchange, _))| exchange.channel == channel);
        // A conversation goes in order; a judge's questions and embeddings stand alone.
        let stands_alone = matches!(channel, Channel::Judge | Channel::Embeddings);
        let is_in_order = !stands_alone && (channel == Channel::Persona || !self.is_unordered);
        let candidates = on_channel.take(if is_in_order { 1 } else { usize::MAX });
        let mut nearest: Vec<[Value; 2]> = Vec::new();
        for (index, (exchange, request)) in
            candidates.filter(|(_, (exchange, _))| is_in_order || stands_alone || exchange.turn == turn)
        {
            let [(recorded, earlier), (blanked, current)] = comparable(exchange.optional, request, asked)
                .map(|request| self.masks.blank_volatile(&masked(request)));
            if !equal(&recorded, &blanked) {
                nearest.extend((is_in_order || exchange.turn == turn).then_some([recorded, blanked]));
                continue;
            }
            self.volatile.extend(earlier.into_iter().zip(current));
            let mut reply = unplayed.remove(index).0.reply.clone();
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
        let unlikeness = |[recorded, asked]: &&[Value; 2]| {
            ["system", "tools", "parameters"].iter().filter(|key| recorded[key] != asked[key]).count()
        };
        Some(Err(nearest.iter().min_by_key(unlikeness).map_or_else(
            || Difference::plain("is not in it"),
            |[recorded, asked]| Difference::between(recorded, asked),
        )))
    }

    /// How many recorded requests are not yet made. A judge's do not count, as removing a check changes no behaviour,
    /// and neither do embeddings, which an agent may cache.
    pub fn unplayed(&self) -> usize {
        let Mode::Replay { unplayed, .. } = &self.mode else { return 0 };
        unplayed
            .iter()
            .filter(|(exchange, _)| !matches!(exchange.channel, Channel::Judge | Channel::Embeddings))
            .count()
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
        let mut recording = Recording::new(&suite.name, &job.scenario.id, job.target.provider_id(), exchanges);
        recording.supplied = self.supplied;
        Some(recording)
    }
}

/// The user's messages and the prompts, as they are written.
fn own_texts<'a>(suite: &'a Suite, job: &'a Job) -> impl Iterator<Item = &'a str> {
    let said = job.scenario.turns.iter().filter_map(|turn| match &turn.speaker {
        Speaker::User(template) => Some(template),
        _ => None,
    });
    let prompts = suite.workflow.iter().flat_map(Workflow::states).filter_map(|state| state.prompt.as_deref());
    said.chain(prompts.map(|prompt| &prompt.template)).map(|template| &*template.source)
}

/// With none, a replay uses the real servers.
pub fn has_mcp(recording: &Recording) -> bool {
    recording.exchanges.iter().any(|exchange| exchange.channel == Channel::Mcp)
}
