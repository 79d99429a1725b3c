//! Answers an outside agent's own model calls: from the turn's steps, a recording or a live provider.

use std::sync::Arc;

use runthrough_lang::text::{count, digest};
use runthrough_results::{Code, Message, Usage};
use runthrough_session::{Asking, Flow, Session, follow_handoffs};
use runthrough_spec::{Agent, ScriptedError, Target};
use runthrough_wire::served::{HttpAnswer, HttpCall, Route, route};
use runthrough_wire::{Api, Memory, ModelReply, ServedRequest};

use super::overlap::Overlap;
use super::seen_calls::SeenCalls;
use super::{fault, forward, witness};
use crate::Services;
use crate::script::{self, Script};

pub struct Endpoint<'a> {
    agent: &'a Agent,
    script: Script,
    pub calls: SeenCalls<'a>,
    pub overlap: Overlap,
    memory: Memory,
    /// The requests so far, and the messages of the latest.
    requests: u32,
    last_messages: Vec<Arc<Message>>,
}

impl<'a> Endpoint<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        let (script, calls, overlap, memory) = Default::default();
        Self { agent, script, calls, overlap, memory, requests: 0, last_messages: Vec::new() }
    }

    pub fn serve(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        call: &HttpCall,
    ) -> Flow<HttpAnswer> {
        match route(call, &self.memory).map_err(|what| fault(self.agent, services, &what))? {
            Route::Answered(answer) => Ok(answer),
            Route::Embeddings(request) => forward::embeddings(self.agent, session, services, &request),
            Route::Model(request) => self.answer(session, services, call, &request),
            Route::Refused(api, reason) => {
                let message = format!(
                    "the agent sent its model a request that the vendor would refuse, and got HTTP 400: {reason}"
                );
                session.warn(Code::RefusedRequest, message, session.now().here());
                Ok(HttpAnswer::error(api, 400, &reason))
            }
        }
    }

    fn answer(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        call: &HttpCall,
        request: &ServedRequest,
    ) -> Flow<HttpAnswer> {
        let mut observer = session.observe(witness(self.agent));
        let reported = observer.reported();
        (reported.calls, reported.usage, reported.time, reported.requests) = (true, true, true, true);
        self.calls.take_results(&mut observer, request);
        follow_handoffs(&mut observer, true)?;
        observer.model_called()?;
        self.requests += 1;
        let id = digest(&format!("{} {}", session.conversation().saved().id, self.requests));

        let improvised = crate::improvise::reply(services, session.now(), &request.tools, &id);
        let (reply, step) = match (improvised, services.job.target.provider()) {
            (Some(reply), _) => (reply, None),
            (None, Some(provider)) => (forward::model(self.agent, session, services, provider, request)?, None),
            (None, None) => {
                let step = self.script.next_step(session.now(), || asking(request).to_json())?;
                let reply = if step.error.is_some() {
                    ModelReply::default()
                } else {
                    script::render(step, session.now(), &id)?
                };
                self.overlap.note(session.conversation().turns_played(), request, step, &reply);
                (reply, Some(step))
            }
        };
        self.trace_request(session, services, request, reply.usage)?;
        if let Some(error) = step.and_then(|step| step.error.as_ref()) {
            return Ok(scripted_error(request.api, error));
        }
        self.calls.add(&mut session.observe(witness(self.agent)), request, &reply, step.map(|step| &step.span))?;
        let answer =
            if reply.whole.is_null() { request.api.codec().write_answer(request, &reply, &id) } else { reply.whole };
        if request.api == Api::OpenAiResponses {
            self.memory.remember(&request.body, &answer);
        }
        Ok(HttpAnswer::reply(call, request, &answer, &reply.key_order))
    }

    fn trace_request(
        &mut self,
        session: &mut Session<'a>,
        services: &Services<'a, '_>,
        request: &ServedRequest,
        usage: Usage,
    ) -> Flow {
        services.keep_text(&digest(&request.system), &request.system);
        let earlier = std::mem::replace(&mut self.last_messages, request.messages.clone());
        let shared =
            earlier.iter().zip(&request.messages).take_while(|(a, b)| (a.role, &a.text) == (b.role, &b.text)).count();
        session.observe(witness(self.agent)).model_replied(asking(request), shared, usage)
    }

    pub fn end_turn(&mut self, session: &Session<'a>, services: &Services<'a, '_>) -> Flow {
        if !matches!(services.job.target, Target::Steps) {
            return Ok(());
        }
        let made = count(session.conversation().model_calls_in_turn() as usize, "model call");
        self.script
            .expect_played_out(session.now(), || format!("the agent made {made} to the endpoint that it was given"))
    }
}

fn asking(request: &ServedRequest) -> Asking<'_> {
    Asking {
        api: Some(request.api),
        model: Some(&request.model),
        system: &request.system,
        messages: &request.messages,
        tools: request.tools.iter().map(|tool| &*tool.name).collect(),
        parameters: request.other_fields(),
    }
}

fn scripted_error(api: Api, error: &ScriptedError) -> HttpAnswer {
    let mut answer = HttpAnswer::error(api, error.status.unwrap_or(500), &error.message);
    if error.status.is_none() {
        // A client's own retry would take the next step of the script.
        answer.headers.push(("x-should-retry", "false".to_owned()));
    }
    if let Some(wait) = error.retry_after {
        answer.headers.push(("retry-after", wait.as_secs_f64().ceil().to_string()));
        // The vendors' clients take a wait of 0 for none given, and then wait longer.
        answer.headers.push(("retry-after-ms", wait.as_millis().max(1).to_string()));
    }
    answer
}
