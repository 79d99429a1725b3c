//! A model that plays the user.

use std::borrow::Cow;
use std::sync::Arc;

use runthrough_results::{Code, Message, Role};
use runthrough_session::{Flow, Session, Stop};
use runthrough_spec::{Persona, ProviderKind};
use runthrough_wire::ModelRequest;
use runthrough_wire::content::without_reasoning;
use runthrough_wire::recording::Channel;
use serde_json::Value;

use crate::{Services, mock};

const DONE: &str = "[CONVERSATION_COMPLETE]";

pub struct UserMessage {
    pub text: String,
    pub is_last: bool,
}

/// Its message with this number, counted from 1. `None` if it has met its goal and has nothing more to say.
pub fn next_message(
    session: &mut Session<'_>,
    services: &mut Services<'_, '_>,
    persona: &Persona,
    number: u32,
) -> Flow<Option<UserMessage>> {
    let mut written = ask(session, services, persona)?;
    // A live model now and then says nothing, and that is no fault of the agent's.
    if written.trim().is_empty() {
        written = ask(session, services, persona)?;
    }
    let is_last = written.contains(DONE) && number >= persona.min_turns;
    let text = written.replace(DONE, "").trim().to_owned();
    // PromptArena sends on what is left of a bare farewell, but a real model may refuse an empty message.
    let agent_is_mock = services.job.target.provider().is_some_and(|agent| agent.endpoint().is_none());
    if !text.is_empty() || is_last && agent_is_mock {
        Ok(Some(UserMessage { text, is_last }))
    } else if is_last && number > 1 {
        Ok(None)
    } else {
        Err(Stop::broken(
            Code::ModelFailed,
            format!("the persona `{}` wrote no message", persona.id),
            session.now().here(),
        ))
    }
}

fn ask(session: &mut Session<'_>, services: &mut Services<'_, '_>, persona: &Persona) -> Flow<String> {
    let Some(provider) = persona.provider.as_ref().or(services.job.target.provider()) else {
        return Err(Stop::broken(Code::Missing, "a persona needs a provider", session.now().here()));
    };
    if let ProviderKind::Mock(file) = &provider.kind {
        return Ok(mock::persona_line(session, provider, file.as_deref(), &persona.id));
    }
    let now = session.now();
    let mut system = persona.prompt.render(&now.scope())?.into_owned();
    system += "\n\nYou play the user. Write only the user's next message.";
    if persona.max_turns > persona.min_turns {
        system += &format!(" Once your goal is met, or cannot be, end that message with {DONE}.");
    }
    let mut parameters = provider.endpoint().map(|endpoint| endpoint.parameters.clone()).unwrap_or_default();
    if let Some(temperature) = persona.temperature
        && parameters.get("temperature") != Some(&Value::Null)
    {
        parameters.insert("temperature".to_owned(), temperature.into());
    }
    let messages = from_the_other_side(&now.conversation.saved().messages);
    let request =
        ModelRequest { parameters: Cow::Owned(parameters), ..ModelRequest::new(&provider.model, &system, &messages) };
    Ok(without_reasoning(&services.ask_model(now, Channel::Persona, provider, &request, &persona.prompt.span)?.text))
}

/// The roles are swapped, and the persona sees no tool traffic.
fn from_the_other_side(history: &[Arc<Message>]) -> Vec<Arc<Message>> {
    let mut messages = vec![Message::new(Role::User, "(The conversation begins.)")];
    for message in history.iter().filter(|message| !message.text.is_empty()) {
        match message.role {
            Role::User => messages.push(Message::new(Role::Assistant, &message.text)),
            Role::Assistant => messages.push(Message::new(Role::User, &message.text)),
            Role::Tool => {}
        }
    }
    // A model takes a last message of its own for one that it should continue.
    if messages.last().is_some_and(|message| message.role == Role::Assistant) {
        messages.push(Message::new(Role::User, "(No reply.)"));
    }
    messages.into_iter().map(Arc::new).collect()
}
