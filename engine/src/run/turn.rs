//! One turn: the user's message, the model and logic states in turn until a reply, then the checks.

use std::sync::Arc;

use runthrough_results::{EventKind, Message, Role, Usage};
use serde_json::json;

use super::conversation::{Conversation, TurnState};
use super::stop::{Flow, Stop};
use super::{Host, ModelReply};
use crate::clock;
use crate::model::{Limit, Policy, State, Target, Turn};
use crate::template::Template;
use crate::text::count;

impl<'a, H: Host> Conversation<'a, H> {
    pub async fn play_user_turn(&mut self, turn: &'a Turn, template: &Template) -> Flow {
        self.begin_turn(turn)?;
        let mut text = template.render(&self.scope())?.into_owned();
        for (name, value) in self.job.variant() {
            text = text.replace(&format!("{{{name}}}"), value);
        }
        self.finish_turn(turn, text, None).await
    }

    pub fn begin_turn(&mut self, turn: &'a Turn) -> Flow {
        self.turns_played += 1;
        self.turn_number = Some(self.turns_played);
        let earlier = &self.turn.from;
        let is_changed = |event: &runthrough_results::Event| matches!(event.kind, EventKind::StoreChange { .. });
        let store = match self.trace.events[earlier.events..].iter().any(is_changed) {
            true => Arc::new(self.session.store.clone()),
            false => earlier.store.clone(),
        };
        let from = self.trace.mark(self.session.state.clone(), store);
        self.turn = TurnState { script: Some(turn), from, ..TurnState::default() };
        if let Some(advance) = turn.advance {
            let now = self.session.now.as_deref().ok_or_else(|| clock::UNSET.to_owned()).and_then(clock::parse_time);
            let later =
                now.and_then(|now| now.checked_add(advance).map_err(|_| "the clock is out of range".to_owned()));
            self.session.now = Some(later.map_err(|message| Stop::broken(message, &turn.span))?.to_string());
        }
        Ok(())
    }

    pub async fn finish_turn(&mut self, turn: &'a Turn, text: String, persona: Option<String>) -> Flow {
        let (label, now) = (turn.label.clone(), self.session.now.clone());
        self.emit(EventKind::User { text: text.clone(), label, now, persona });
        self.session.messages.push(Message::new(Role::User, &text));
        self.turn.user_text = text;
        let answered = match &self.suite.agent {
            Some(agent) => self.ask_agent(agent).await,
            None => self.answer().await,
        };
        self.check_turn(turn, answered.and_then(|()| self.expect_steps_played_out(turn))).await
    }

    pub async fn check_turn(&mut self, turn: &'a Turn, answered: Flow) -> Flow {
        let stop = match answered {
            Err(stop) if stop.cut_short => return Err(stop),
            other => other.err(),
        };
        let before_checks = self.trace.events.len();
        for assertion in turn.expect.iter().chain(&*self.scenario.always) {
            self.evaluate(assertion).await;
        }
        // What went wrong in the turn is the likely cause of any failed assertion, so it is told first.
        let checks = self.trace.events.split_off(before_checks);
        for stop in std::mem::take(&mut self.turn.unexpected).into_iter().map(|(_, stop)| stop).chain(stop) {
            self.record_stop(stop);
        }
        self.trace.events.extend(checks);
        Ok(())
    }

    async fn answer(&mut self) -> Flow {
        if let Some(script) = self.state().and_then(|state| state.before_turn.as_ref()) {
            let replied = self.run_state_script(script, false)?;
            if replied {
                return Ok(());
            }
        }
        if self.guard_input().await? {
            return Ok(());
        }
        let policy = &self.scenario.policy;
        let (mut rounds, mut hops) = (0, 0);
        loop {
            let replied = match self.state() {
                Some(State { run: Some(script), .. }) => {
                    hops += 1;
                    self.within(hops, &policy.max_hops, Policy::DEFAULT_MAX_HOPS, "max_hops", "logic state")?;
                    self.run_state_script(script, true)?
                }
                _ => {
                    rounds += 1;
                    self.within(rounds, &policy.max_rounds, Policy::DEFAULT_MAX_ROUNDS, "max_rounds", "model call")?;
                    self.round(rounds).await?
                }
            };
            if replied {
                return Ok(());
            }
        }
    }

    pub fn within(&self, used: u32, limit: &Option<Limit>, default: u32, name: &str, noun: &str) -> Flow {
        let (most, at) = limit.as_ref().map_or((default, self.here()), |limit| (limit.most, &limit.span));
        if used <= most {
            return Ok(());
        }
        Err(self.looping(format!("the turn had no reply after {}, its `{name}` limit", count(most as usize, noun)), at))
    }

    /// One model call and its tool calls. Returns whether the turn is over.
    async fn round(&mut self, number: u32) -> Flow<bool> {
        let offered = self.offered_tools();
        let system = self.system_prompt()?;
        let (mut reply, origin) = self.hear_agent(&system, &offered, number).await?;
        self.guard_output(&mut reply).await?;
        let prompt = Some(self.intern(&system));
        self.say(&reply, prompt, None);
        self.check_spending()?;
        if reply.calls.is_empty() {
            return Ok(true);
        }
        let round = self.run_calls(&reply.calls, &offered, origin).await?;
        let moved = round.pending.is_some();
        if let Some(pending) = round.pending {
            self.commit(pending);
        }
        let replied = !round.replies.is_empty();
        for (text, by) in round.replies {
            self.say_by_code(text, by);
        }
        Ok(replied || moved && self.state().is_some_and(|state| state.ends_turn))
    }

    pub fn say(&mut self, reply: &ModelReply, prompt: Option<String>, by: Option<String>) {
        self.agent_usage.add(&reply.usage);
        self.emit(EventKind::Assistant { text: reply.text.clone(), prompt, by, usage: reply.usage });
        self.session.messages.push(reply.to_message());
    }

    pub fn say_by_code(&mut self, text: String, by: String) {
        self.say(&ModelReply { text, calls: Vec::new(), opaque: json!(null), usage: Usage::default() }, None, Some(by));
    }

    pub fn check_spending(&self) -> Flow {
        let (cost, cap) = (self.agent_usage.cost_usd.unwrap_or(0.0), self.scenario.policy.max_cost_usd);
        if let Some(cap) = cap.filter(|cap| cost > *cap) {
            return Err(self
                .looping(format!("the conversation cost ${cost:.4}, over its `max_cost_usd` of {cap}"), self.here()));
        }
        let limit = self.suite.workflow.as_ref().and_then(|workflow| workflow.budget.max_wall_time_sec.as_ref());
        match limit.filter(|limit| self.agent_usage.latency_ms > u64::from(limit.most) * 1000) {
            Some(limit) => Err(self
                .looping(format!("the workflow's budget ran out: `max_wall_time_sec` is {}", limit.most), &limit.span)),
            None => Ok(()),
        }
    }

    fn expect_steps_played_out(&self, turn: &Turn) -> Flow {
        match turn.steps.get(self.turn.steps_taken).filter(|_| matches!(self.job.target, Target::Steps)) {
            None => Ok(()),
            Some(step) => {
                let left = count(turn.steps.len() - self.turn.steps_taken, "step");
                let hint = match self.trace.events.last().map(|event| &event.kind) {
                    _ if self.suite.agent.is_some() => format!(
                        "the agent made {} to the endpoint that it was given",
                        count(self.turn.agent_rounds as usize, "model call")
                    ),
                    Some(EventKind::Assistant { by: Some(by), .. }) => {
                        format!("`{by}` gave the reply, which ends the turn")
                    }
                    _ => "a step with `say` and no call ends the turn; to speak and call, put both in one step"
                        .to_owned(),
                };
                Err(Stop::failed(format!("the turn ended with {left} of its script left over"), &step.span).hint(hint))
            }
        }
    }
}
