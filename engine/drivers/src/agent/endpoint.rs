//! Answers an outside agent's own model calls: from the turn's steps, a recording or a live provider.

use runthrough_lang::schema::Schema;
use runthrough_lang::source::Span;
use runthrough_lang::text::{count, digest, names, stable_hash};
use runthrough_results::{Code, ToolErrorKind};
use runthrough_session::reconcile::Settled;
use runthrough_session::{Flow, Session, Stop};
use runthrough_spec::{Agent, Scenario, ScriptedError, ScriptedStep, Target};
use runthrough_wire::asking::Asking;
use runthrough_wire::observation::Observation;
use runthrough_wire::served::{HttpAnswer, HttpCall, Route, route};
use runthrough_wire::{Api, Memory, ModelReply, ServedRequest};

use serde_json::Value;

use super::exchanges::{Exchanges, Rank};
use super::overlap::Overlap;
use super::snapshot::Prompts;
use super::{fault, forward};
use crate::Services;
use crate::script::{self, Script};

/// In one turn. They are no rounds of the conversation, so `max_rounds` does not bound them.
const MOST_SIDE_REQUESTS: usize = 1_000;

pub struct Endpoint<'a> {
    agent: &'a Agent,
    script: Script,
    pub exchanges: Exchanges,
    pub prompts: Prompts,
    overlap: Overlap,
    memory: Memory,
    /// Those that a provider or an improviser answered.
    requests: u32,
    doubtful_calls: Vec<DoubtfulCall<'a>>,
    /// What the agent was told in this turn that may make it crash.
    bad_news: Option<Stop>,
}

/// A scripted call that the agent's own request does not allow.
struct DoubtfulCall<'a> {
    id: String,
    step: &'a Span,
    /// `None` if it is offered, and its arguments do not fit the schema.
    not_offered: Option<Stop>,
}

/// A reply, and what it is made from.
struct Answered<'a> {
    rank: Rank,
    id: String,
    step: Option<&'a ScriptedStep>,
    reply: ModelReply,
}

impl<'a> Endpoint<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        let (script, exchanges, prompts, overlap, memory, requests, doubtful_calls, bad_news) = Default::default();
        Self { agent, script, exchanges, prompts, overlap, memory, requests, doubtful_calls, bad_news }
    }

    /// `others` are the turn's observations so far from other vantages.
    pub fn serve(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        call: &HttpCall,
        others: Vec<Observation>,
    ) -> Flow<HttpAnswer> {
        match route(call, &self.memory).map_err(|what| fault(self.agent, services, &what))? {
            Route::Answered(answer) => Ok(answer),
            Route::Embeddings(request) => forward::embeddings(self.agent, session, services, &request),
            Route::Model(request) => {
                let answered = match self.answer_aside(session, services, &request)? {
                    Some(answered) => answered,
                    None => self.answer(session, services, &request, others)?,
                };
                services.keep_text(&digest(&request.system), &request.system);
                let (setting, state) = (session.now().setting, self.stated_state(call));
                if services.job.keeps_snapshot() {
                    let is_side = matches!(answered.rank, Rank::Side(..));
                    let asker = if is_side { Some("(a side request)") } else { state.as_deref() };
                    self.prompts.add(asker.unwrap_or("(the agent)"), &request, &setting.suite.masks);
                }
                self.exchanges.add(answered.rank, &request, &answered.reply, state, setting.keeps_requests);
                let delay_ms = answered.step.map_or(0, |step| step.delay_ms);
                Ok(HttpAnswer { delay_ms, ..self.write(call, &request, answered) })
            }
            Route::Refused(api, reason) => {
                let message = format!(
                    "the agent sent its model a request that the vendor would refuse, and got HTTP 400: {reason}"
                );
                self.bad_news = Some(Stop::broken(Code::RefusedRequest, &message, session.now().here()));
                session.warn(Code::RefusedRequest, message, session.now().here());
                Ok(HttpAnswer::error(api, 400, &reason))
            }
        }
    }

    /// A Python agent's process names its state in each request.
    fn stated_state(&self, call: &HttpCall) -> Option<String> {
        self.agent.python()?;
        let (_, state) = call.headers.iter().find(|(name, _)| name == "x-runthrough-state")?;
        serde_json::from_str(state).ok()
    }

    /// `None` unless it is a side request.
    fn answer_aside(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        request: &ServedRequest,
    ) -> Flow<Option<Answered<'a>>> {
        let Some((index, asked, entry)) = side_request_for(session.now().setting.scenario, request) else {
            return Ok(None);
        };
        if services.job.target.provider().is_none() && self.script.has_step_for(session.now(), &asked) {
            return Ok(None);
        }
        let asked = asked.to_string();
        if self.exchanges.side_requests() == MOST_SIDE_REQUESTS {
            let message = format!("the turn had no reply after {MOST_SIDE_REQUESTS} side requests");
            return Err(Stop::failed(Code::LimitExceeded, message, &entry.span));
        }
        let (rank, id) = (Rank::Side(index, stable_hash(&asked)), digest(&asked));
        let reply = match services.job.target.provider() {
            _ if entry.say.is_some() || !entry.calls.is_empty() || entry.error.is_some() => {
                script::render(entry, session.now(), &id)?
            }
            Some(provider) => forward::model(self.agent, session, services, provider, request)?,
            None => {
                let stop =
                    Stop::failed(Code::MissingStep, "this side request was made, and has no answer", &entry.span);
                return Err(stop.hint("give it a `say`; with none, only a provider can answer it".to_owned()));
            }
        };
        Ok(Some(Answered { rank, id, step: Some(entry), reply }))
    }

    fn answer(
        &mut self,
        session: &mut Session<'a>,
        services: &mut Services<'a, '_>,
        request: &ServedRequest,
        mut observations: Vec<Observation>,
    ) -> Flow<Answered<'a>> {
        observations.extend(self.exchanges.seen_with_results_of(request));
        let mut glimpse = session.glimpse(&observations)?;
        glimpse.allow_model_call()?;
        self.requests += 1;
        let id = digest(&format!("{} {}", session.conversation().saved().id, self.requests));
        let reply = match (
            crate::improvise::reply(services, glimpse.now(), &request.tools, Some(request), &id),
            services.job.target.provider(),
        ) {
            (Some(reply), _) => reply,
            (None, Some(provider)) => forward::model(self.agent, &mut glimpse, services, provider, request)?,
            (None, None) => return self.answer_from_script(&glimpse, request, id),
        };
        session.learn_from(glimpse);
        Ok(Answered { rank: Rank::AsItCame(None), id, step: None, reply })
    }

    fn answer_from_script(
        &mut self,
        glimpse: &Session<'a>,
        request: &ServedRequest,
        unscripted_id: String,
    ) -> Flow<Answered<'a>> {
        let (now, turn) = (glimpse.now(), glimpse.conversation().turns_played());
        let (index, step) = self.script.next_step(now, || Asking::of(request).to_json())?;
        // By its step, so that it is the same whichever request came first.
        let id =
            index.map_or(unscripted_id, |index| digest(&format!("{} {turn} {index}", now.conversation.saved().id)));
        let reply = script::render(step, now, &id)?;
        self.overlap.note(turn, request, step, &reply);
        for call in &reply.calls {
            let offered = request.tools.iter().find(|tool| tool.name == call.name);
            let schema = offered.and_then(|tool| Schema::of_outside(&tool.parameters));
            if offered.is_none() || schema.is_some_and(|schema| schema.check(&call.arguments).is_err()) {
                let not_offered = offered.is_none().then(|| not_offered(&call.name, request, &step.span));
                self.doubtful_calls.push(DoubtfulCall { id: call.id.clone(), step: &step.span, not_offered });
            }
        }
        let rank = match index.filter(|_| step.only_for.is_some()) {
            // A step may answer a side request in its own way, and that stays one.
            Some(index) if reply.calls.is_empty() => match side_request_for(now.setting.scenario, request) {
                Some((_, asked, _)) => Rank::Side(index, stable_hash(asked.to_string())),
                None => Rank::Scripted(index),
            },
            Some(index) if step.delay_ms > 0 => Rank::Delayed(index),
            _ => Rank::AsItCame(index),
        };
        Ok(Answered { rank, id, step: Some(step), reply })
    }

    fn write(
        &mut self,
        call: &HttpCall,
        request: &ServedRequest,
        Answered { id, step, reply, .. }: Answered<'a>,
    ) -> HttpAnswer {
        if let Some((step, error)) = step.and_then(|step| Some((step, step.error.as_ref()?))) {
            let message =
                format!("this step made a model call fail, and the agent did not get over it: {}", error.message);
            self.bad_news = Some(Stop::broken(Code::ModelFailed, message, &step.span));
            return scripted_error(request.api, error);
        }
        if !matches!(step, Some(ScriptedStep { only_for: Some(_), .. })) {
            self.bad_news = None;
        }
        let answer =
            if reply.whole.is_null() { request.api.codec().write_answer(request, &reply, &id) } else { reply.whole };
        self.memory.remember(request, &answer);
        HttpAnswer::reply(call, request, &answer, &reply.key_order)
    }

    /// Once the turn is in the trace: says what the script did wrong, and why the agent may have crashed.
    pub fn explain(&mut self, session: &mut Session<'a>, settled: &Settled, has_crashed: bool) {
        let number = |doubtful: DoubtfulCall<'a>| Some((settled.number_of(&doubtful.id)?, doubtful));
        let mut doubtful: Vec<_> = self.doubtful_calls.drain(..).filter_map(number).collect();
        doubtful.sort_by_key(|(number, _)| *number);
        for (number, DoubtfulCall { step, not_offered, .. }) in doubtful {
            let call = session.conversation().trace().call(number).clone();
            // Frameworks mend many such arguments, so only a call that then failed is a fault of the script.
            let misfit = match call.error {
                Some(ToolErrorKind::Failed | ToolErrorKind::Crashed) => Some(call.result_text().to_string()),
                None if has_crashed && call.result.is_none() => Some("they do not fit the agent's schema".to_owned()),
                _ => None,
            };
            let stop = not_offered.or_else(|| misfit.map(|told| Stop::invalid_arguments(&call.name, &told, step)));
            stop.into_iter().for_each(|stop| session.flag_call(number, stop));
        }
        self.bad_news.take().filter(|_| has_crashed).into_iter().for_each(|stop| session.flag_call(0, stop));
        self.overlap
            .describe(session.conversation().turns_played())
            .into_iter()
            .for_each(|hint| session.add_hint(hint));
        self.exchanges.end_turn();
    }

    pub fn expect_played_out(&mut self, session: &Session<'a>, services: &Services<'a, '_>) -> Flow {
        if !matches!(services.job.target, Target::Steps) {
            return Ok(());
        }
        let made = count(session.conversation().model_calls_in_turn() as usize, "model call");
        self.script
            .expect_played_out(session.now(), || format!("the agent made {made} to the endpoint that it was given"))
    }
}

/// The entry that matches with its index, and the request as it matched.
fn side_request_for<'a>(scenario: &'a Scenario, request: &ServedRequest) -> Option<(usize, Value, &'a ScriptedStep)> {
    let asked = (!scenario.side_requests.is_empty()).then(|| Asking::of(request).to_json())?;
    scenario.side_request_for(&asked).map(|(index, entry)| (index, asked, entry))
}

fn not_offered(tool: &str, request: &ServedRequest, step: &Span) -> Stop {
    let offers = if request.tools.is_empty() {
        "no tool".to_owned()
    } else {
        names(request.tools.iter().map(|tool| &tool.name))
    };
    let message = format!("`{tool}` was called, but the agent did not offer it to its model");
    Stop::failed(Code::NotOffered, message, step).hint(format!("it offered {offers}"))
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
