//! A model that plays the user.

use std::borrow::Cow;

use runthrough_results::{Message, Role};
use serde_json::Value;

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, ModelRequest};
use crate::model::{Persona, ProviderKind, Turn};
use crate::replay::Channel;

const DONE: &str = "[CONVERSATION_COMPLETE]";

impl<'a, H: Host> Conversation<'a, H> {
    pub async fn play_persona_turns(&mut self, turn: &'a Turn, persona: &'a Persona) -> Flow {
        for played in 1..=persona.max_turns {
            self.begin_turn(turn)?;
            let written = self.ask_persona(persona).await?;
            let is_done = written.contains(DONE) && played >= persona.min_turns;
            let text = written.replace(DONE, "").trim().to_owned();
            // PromptArena sends on what is left of a bare farewell, but a real model may refuse an empty message.
            let is_sent_empty = is_done && self.job.target.provider().is_some_and(|agent| agent.endpoint().is_none());
            if text.is_empty() && is_done && played > 1 && !is_sent_empty {
                self.turns_played -= 1;
                break;
            }
            if text.is_empty() && !is_sent_empty {
                return Err(Stop::broken(format!("the persona `{}` wrote no message", persona.id), &turn.span));
            }
            self.finish_turn(turn, text, Some(persona.id.clone())).await?;
            if is_done || self.verdict.is_red() {
                break;
            }
        }
        Ok(())
    }

    async fn ask_persona(&mut self, persona: &'a Persona) -> Flow<String> {
        let Some(provider) = persona.provider.as_ref().or(self.job.target.provider()) else {
            return Err(Stop::broken("a persona needs a provider", self.here()));
        };
        if let ProviderKind::Mock(file) = &provider.kind {
            return Ok(self.ask_persona_mock(provider, file.as_deref(), &persona.id));
        }
        let mut system = persona.prompt.render(&self.scope())?.into_owned();
        system += "\n\nYou play the user. Write only the user's next message.";
        if persona.max_turns > persona.min_turns {
            system += &format!(" Once your goal is met, or cannot be, end that message with {DONE}.");
        }
        // The roles are swapped, and the persona sees no tool traffic.
        let swapped =
            self.session.messages.iter().filter(|message| !message.text.is_empty()).filter_map(|message| match message
                .role
            {
                Role::User => Some(Message::new(Role::Assistant, &message.text)),
                Role::Assistant => Some(Message::new(Role::User, &message.text)),
                Role::Tool => None,
            });
        let mut messages: Vec<_> =
            std::iter::once(Message::new(Role::User, "(The conversation begins.)")).chain(swapped).collect();
        // A model takes a last message of its own for one that it should continue.
        if messages.last().is_some_and(|message| message.role == Role::Assistant) {
            messages.push(Message::new(Role::User, "(No reply.)"));
        }
        let mut parameters = provider.endpoint().map(|endpoint| endpoint.parameters.clone()).unwrap_or_default();
        let temperature = persona.temperature.filter(|_| parameters.get("temperature") != Some(&Value::Null));
        parameters.extend(temperature.map(|temperature| ("temperature".to_owned(), temperature.into())));
        let request = ModelRequest {
            model: &provider.model,
            system: &system,
            messages: &messages,
            tools: &[],
            tool_choice: None,
            parameters: Cow::Owned(parameters),
        };
        Ok(self.exchange(Channel::Persona, provider, &request, &persona.prompt.span).await?.text)
    }
}
