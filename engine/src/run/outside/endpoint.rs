//! Answers an outside agent's own model calls: from the turn's steps, a recording or a live provider.

use std::borrow::Cow;

use runthrough_results::{EventKind, ToolErrorKind};

use super::{AgentModelRequest, parse_result};
use crate::model::{Policy, Provider};
use crate::replay::Channel;
use crate::run::conversation::Conversation;
use crate::run::stop::{Flow, Stop};
use crate::run::{Host, ModelReply, ModelRequest};
use crate::text::names;

/// The fields of a request that mean the same in both APIs.
const SHARED_PARAMETERS: [&str; 3] = ["temperature", "top_p", "max_tokens"];

impl<H: Host> Conversation<'_, H> {
    /// The reply, or the message of a failure that the scenario scripts.
    pub(super) async fn serve_model(&mut self, request: &AgentModelRequest) -> Flow<Result<ModelReply, String>> {
        let reported = &mut self.outside().reported;
        (reported.calls, reported.usage) = (true, true);
        self.take_results(request);
        self.turn.agent_rounds += 1;
        self.within(
            self.turn.agent_rounds,
            &self.scenario.policy.max_rounds,
            Policy::DEFAULT_MAX_ROUNDS,
            "max_rounds",
            "model call",
        )?;
        let (reply, origin) = match self.job.target.provider() {
            Some(provider) => (self.forward(provider, request).await?, None),
            None => match self.next_step()? {
                crate::model::Step { error: Some(error), .. } => return Ok(Err(error.clone())),
                step => (self.render_step(step)?, Some(&step.span)),
            },
        };
        // The agent may use a model's text to route or to extract, so only its own answer counts as a reply.
        let prompt = Some(self.intern(&request.system));
        self.emit(EventKind::Assistant { text: String::new(), prompt, by: None, usage: reply.usage });
        self.agent_usage.add(&reply.usage);
        self.check_spending()?;
        for call in &reply.calls {
            let number = self.record_call(call);
            self.outside().await_result(&call.id, number);
            self.check_call_limits()?;
            if let Some(step) = origin.filter(|_| request.tools.iter().all(|tool| tool.name != call.name)) {
                let offers = if request.tools.is_empty() {
                    "no tool".to_owned()
                } else {
                    names(request.tools.iter().map(|tool| &tool.name))
                };
                let stop = Stop::failed(
                    format!("`{}` was called, but the agent did not offer it to its model", call.name),
                    step,
                );
                self.turn.unexpected.push((number, stop.hint(format!("it offered {offers}"))));
            }
        }
        Ok(Ok(reply))
    }

    /// The results that the agent shows its model are those of the calls that we gave it.
    fn take_results(&mut self, request: &AgentModelRequest) {
        // From the end, since an older call in the history may have had the same id.
        let answered = request
            .messages
            .iter()
            .rev()
            .filter_map(|message| Some((self.outside().take_awaiting(message.call_id.as_ref()?)?, message)));
        for (number, message) in answered.collect::<Vec<_>>().into_iter().rev() {
            self.record_result(number, parse_result(&message.text), message.is_error.then_some(ToolErrorKind::Failed));
        }
    }

    async fn forward(&mut self, provider: &Provider, request: &AgentModelRequest) -> Flow<ModelReply> {
        let endpoint = provider.endpoint();
        let is_same_api = endpoint.is_some_and(|endpoint| endpoint.api == request.api);
        let mut parameters = request.parameters.clone();
        parameters.retain(|name, _| is_same_api || SHARED_PARAMETERS.contains(&name.as_str()));
        parameters.extend(endpoint.map(|endpoint| endpoint.parameters.clone()).unwrap_or_default());
        let at = self.suite.agent.as_ref().map_or(self.here(), |agent| &agent.span);
        for part in &request.unread {
            self.warn(
                format!("the agent's request has {part}, which the provider is not sent and a replay does not compare"),
                at,
            );
        }
        if request.model != provider.model {
            self.tape.agent_model = Some(request.model.clone());
            self.warn(
                format!(
                    "the agent asks for the model `{}`, and the provider `{}` answers with `{}`",
                    request.model, provider.id, provider.model
                ),
                at,
            );
        }
        let forwarded = ModelRequest {
            model: &provider.model,
            system: &request.system,
            messages: &request.messages,
            tools: &request.tools,
            tool_choice: request.tool_choice.as_deref(),
            parameters: Cow::Owned(parameters),
        };
        self.exchange(Channel::Agent, provider, &forwarded, at).await
    }
}
