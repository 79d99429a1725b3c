//! Gets the agent's next reply from the run's source.

use std::borrow::Cow;

use runthrough_results::ToolCall;

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, ModelReply, ModelRequest};
use crate::model::{ProviderKind, Step};
use crate::replay::Channel;
use crate::source::Span;

impl<'a, H: Host> Conversation<'a, H> {
    /// The reply, and the line that scripted it.
    pub async fn ask_agent_model(
        &mut self,
        system: &str,
        offered: &[&'a str],
        round: u32,
    ) -> Flow<(ModelReply, Option<&'a Span>)> {
        let Some(own) = self.job.target.provider() else {
            let step = self.next_step()?;
            return match &step.error {
                Some(error) => Err(Stop::broken(format!("the model call failed: {error}"), &step.span)),
                None => Ok((self.render_step(step)?, Some(&step.span))),
            };
        };
        let provider = self.state().and_then(|state| state.provider.as_ref()).unwrap_or(own);
        if let ProviderKind::Mock(file) = &provider.kind {
            return self.ask_agent_mock(provider, file.as_deref(), system, !offered.is_empty());
        }
        let tools: Vec<_> = offered.iter().map(|name| self.tool_spec(name)).collect();
        let messages = std::mem::take(&mut self.session.messages);
        let request = ModelRequest {
            model: &provider.model,
            system,
            messages: &messages,
            tools: &tools,
            tool_choice: self.scenario.policy.tool_choice.as_deref().filter(|_| round == 1 && !tools.is_empty()),
            parameters: provider.endpoint().map_or_else(Cow::default, |endpoint| Cow::Borrowed(&endpoint.parameters)),
        };
        let at = self.prompt_of(self.state()).map_or(self.here(), |prompt| &prompt.template.span);
        let reply = self.exchange(Channel::Agent, provider, &request, at).await;
        self.session.messages = messages;
        Ok((reply?, None))
    }

    pub fn next_step(&mut self) -> Flow<&'a Step> {
        let steps = self.turn.script.map_or(&[][..], |turn| &turn.steps);
        let Some(step) = steps.get(self.turn.steps_taken) else {
            let place = self.session.state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default();
            let hint = match steps {
                [] => "give the turn `model:` steps, or give the pack a provider and run the scenario live",
                _ => "the model is asked again after its calls; end the turn with a `say` step",
            };
            let at = steps.last().map_or(self.here(), |step| &step.span);
            return Err(Stop::failed(format!("the model was called{place}, but a script step is missing"), at)
                .hint(hint.to_owned()));
        };
        self.turn.steps_taken += 1;
        Ok(step)
    }

    pub fn render_step(&self, step: &Step) -> Flow<ModelReply> {
        let scope = self.scope();
        let text = step.say.as_ref().map(|say| say.render(&scope)).transpose()?.unwrap_or_default().into_owned();
        let mut calls = Vec::new();
        for call in &step.calls {
            let id = format!("call_{}_{}", self.session.messages.len(), calls.len() + 1);
            calls.push(ToolCall {
                id,
                name: call.name.clone(),
                arguments: call.arguments.render(&scope)?,
                ..ToolCall::default()
            });
        }
        Ok(ModelReply { text, calls, ..ModelReply::default() })
    }
}
