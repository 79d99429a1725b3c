//! The steps that ask a model.

use std::borrow::Cow;
use std::sync::Arc;

use runthrough_lang::outside_json;
use runthrough_results::{Code, ComposedStep, Message, Role, json};
use runthrough_session::{Flow, Request, Stop, ToolError};
use runthrough_spec::composition::{Ask, CompositionStep};
use runthrough_spec::trace::result_text;
use runthrough_spec::{Policy, ProviderKind, names_tool};
use runthrough_wire::content::without_reasoning;
use runthrough_wire::recording::Channel;
use runthrough_wire::{ModelReply, ModelRequest, response_format};
use serde_json::Value;

use super::{Output, Runner, failure};
use crate::{logged, mcp, mock};

impl<'a> Runner<'a, '_, '_> {
    pub(super) fn ask(&mut self, step: &'a CompositionStep, ask: &'a Ask, record: &mut ComposedStep) -> Flow<Output> {
        let input = match self.fill(step, &ask.input)? {
            Value::String(text) => text,
            Value::Null => String::new(),
            data => json::compact(&data),
        };
        let mut messages = vec![Arc::new(Message::new(Role::User, record.input.insert(input).as_str()))];
        let most_rounds = ask.agent.as_ref().and_then(|agent| agent.max_rounds);
        for round in 1..=most_rounds.unwrap_or(Policy::DEFAULT_MAX_ROUNDS) {
            let reply = self.reply(step, ask, &messages)?;
            self.composer.spend(&reply.usage)?;
            let Some(agent) = ask.agent.as_ref().filter(|_| !reply.calls.is_empty()) else {
                return Ok(output(ask, reply.text));
            };
            messages.push(reply.to_message().into());
            for call in &reply.calls {
                let result = match agent.tools.iter().any(|pattern| names_tool(pattern, &call.name)) {
                    true => self.call(&call.name, &call.arguments, record)?,
                    false => Err(ToolError::not_offered(&call.name)),
                };
                let text = result.as_ref().map_or_else(|error| error.text.clone(), result_text);
                let message = Message {
                    call_id: Some(call.id.clone()),
                    is_error: result.is_err(),
                    ..Message::new(Role::Tool, text)
                };
                messages.push(message.into());
            }
            if most_rounds == Some(round) || reply.calls.iter().any(|call| agent.ends_on.as_ref() == Some(&call.name)) {
                return Ok(output(ask, reply.text));
            }
        }
        Err(failure(step, &format!("it was still calling tools after {} rounds", Policy::DEFAULT_MAX_ROUNDS)))
    }

    fn reply(&mut self, step: &CompositionStep, ask: &'a Ask, messages: &[Arc<Message>]) -> Flow<ModelReply> {
        let now = self.composer.now();
        let provider =
            now.setting.provider.ok_or_else(|| Stop::broken(Code::Missing, "a step needs a provider", &step.span))?;
        let prompt = ask.prompt.template.render(&now.scope())?;
        match &provider.kind {
            ProviderKind::Mock(file) => {
                let reply = mock::reply_to_step(now, file.as_deref(), step, &prompt, messages)?;
                self.services.spend(&reply.usage);
                return Ok(reply);
            }
            ProviderKind::Logged(replies) => return logged::next_reply(now, self.services, replies, messages),
            _ => {}
        }
        let offered = ask.agent.iter().flat_map(|agent| &agent.tools).map(String::as_str).collect();
        let request = Request { prompt, prompt_id: String::new(), tools: offered, provider: Some(provider) };
        let tools = mcp::tool_specs(now, self.services, &request)?;
        let mut parameters = provider.endpoint().map(|endpoint| endpoint.parameters.clone()).unwrap_or_default();
        if let Some((endpoint, schema)) = provider.endpoint().zip(ask.output_schema.as_ref()) {
            runthrough_wire::parameters::overlay(&mut parameters, response_format(endpoint.api, &step.id, schema));
        }
        let asked = ModelRequest {
            tools: &tools,
            parameters: Cow::Owned(parameters),
            ..ModelRequest::new(&provider.model, &request.prompt, messages)
        };
        let reply = self.services.ask_model(now, Channel::Agent, provider, &asked, &ask.prompt.template.span)?;
        Ok(ModelReply { text: without_reasoning(&reply.text), ..reply })
    }
}

fn output(ask: &Ask, reply: String) -> Output {
    match outside_json::read(&reply) {
        Ok(value) if ask.output_schema.is_some() => Output { value, text: reply.trim().to_owned() },
        _ => Value::String(reply).into(),
    }
}
