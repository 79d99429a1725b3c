//! Every request that leaves the engine passes here, so recording and replay exist once.

use crate::Improviser;
use runthrough_lang::source::Span;
use runthrough_lang::text::{count, shell_word};
use runthrough_results::{Code, Json, Usage, how_to_record, mask_value};
use runthrough_session::{Flow, Functions, Moment, Outside, Ruling, Session, Stop, ToolResult};
use runthrough_spec::assert::Finding;
use runthrough_spec::assert::Question;
use runthrough_spec::{HttpTool, Provider, Suite, Tool};
use runthrough_wire::recording::{Channel, Difference};
use runthrough_wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::mcp::McpTools;
use crate::tape::Tape;
use crate::{Host, Job, Texts, judge};

/// One run's way to models and outside tools: through its recording if it has one, and else through the host.
pub struct Services<'a, 'h> {
    pub(crate) job: &'a Job,
    pub(crate) host: &'h mut dyn Host,
    pub(crate) tape: Tape<'a>,
    pub(crate) mcp: McpTools,
    pub(crate) logged_replies_used: usize,
    /// It answers in place of a script.
    pub(crate) improviser: Option<&'h mut dyn Improviser>,
    texts: &'h Texts,
    /// All that the agent, the judge and the persona used.
    usage: Usage,
}

impl<'a, 'h> Services<'a, 'h> {
    pub fn new(suite: &'a Suite, job: &'a Job, texts: &'h Texts, host: &'h mut dyn Host) -> Self {
        Self {
            job,
            host,
            tape: Tape::for_job(suite, job),
            mcp: McpTools::default(),
            logged_replies_used: 0,
            improviser: None,
            texts,
            usage: Usage::default(),
        }
    }

    pub(crate) fn finish(self) -> (Tape<'a>, Usage, &'h dyn Host) {
        (self.tape, self.usage, self.host)
    }

    pub(crate) fn keep_text(&self, id: &str, text: &str) {
        if self.host.secrets().any() {
            self.texts.add(id, &self.host.secrets().mask(text))
        } else {
            self.texts.add(id, text)
        }
    }

    fn record(&mut self, now: Moment<'_, '_>, channel: Channel, asked: Value, reply: &impl Serialize) {
        if self.tape.is_recording() {
            // Sending a request may be what first shows that a value is a secret.
            let (asked, reply) = (masked(self.host, asked), masked(self.host, json!(reply)));
            self.tape.record(
                channel,
                now.conversation.turn_number(),
                now.conversation.saved().state.as_deref(),
                asked,
                reply,
            );
        }
    }

    pub(crate) fn spend(&mut self, usage: &Usage) {
        self.usage.add(usage);
    }

    pub(crate) fn ask_agent_model(
        &mut self,
        session: &mut Session<'_>,
        provider: &Provider,
        request: &ModelRequest<'_>,
        at: &Span,
    ) -> Flow<ModelReply> {
        let reply = self.ask_model(session.now(), Channel::Agent, provider, request, at)?;
        if reply.usage.cost_usd.is_none() && self.job.scenario.policy.max_cost_usd.is_some() {
            let message = format!("`max_cost_usd` cannot be kept, as the provider `{}` has no prices", provider.id);
            session.warn(Code::UnusedLimit, message, &self.job.scenario.span);
        }
        Ok(reply)
    }

    /// Asks a live model, or the recording of one. `at` is where the request's prompt is written.
    pub(crate) fn ask_model(
        &mut self,
        now: Moment<'_, '_>,
        channel: Channel,
        provider: &Provider,
        request: &ModelRequest<'_>,
        at: &Span,
    ) -> Flow<ModelReply> {
        let (asked, turn) = (self.tape.model_request(channel, request), now.conversation.turn_number());
        let mut reply = match self.tape.replay(channel, turn, &asked, &|value| masked(self.host, value)) {
            Some(replayed) => replayed.map_err(|difference| self.stale(now, channel, difference, at))?,
            None => {
                let failed = |reason: String| {
                    Stop::broken(Code::ModelFailed, format!("the provider `{}` failed: {reason}", provider.id), at)
                };
                let endpoint = provider.endpoint().ok_or_else(|| failed("Runthrough lacks its type".to_owned()))?;
                let reply = self.host.network().complete(endpoint, request).map_err(failed)?;
                self.record(now, channel, asked, &reply);
                reply
            }
        };
        // Not recorded, so that a change of prices needs no new recording.
        reply.usage.cost_usd = provider.endpoint().and_then(|endpoint| endpoint.cost(&reply.usage));
        self.tape.heard(channel, &reply);
        self.spend(&reply.usage);
        Ok(reply)
    }

    /// The recorded answer to a request, or else what `ask` gets of the host.
    pub(crate) fn exchange<T: Serialize + DeserializeOwned>(
        &mut self,
        now: Moment<'_, '_>,
        channel: Channel,
        request: Value,
        at: &Span,
        ask: impl FnOnce(&mut dyn Host) -> Flow<T>,
    ) -> Flow<T> {
        let asked = self.tape.hide(channel, request);
        let turn = now.conversation.turn_number();
        if let Some(replayed) = self.tape.replay(channel, turn, &asked, &|value| masked(self.host, value)) {
            return replayed.map_err(|difference| self.stale(now, channel, difference, at));
        }
        let answer = ask(self.host)?;
        self.record(now, channel, asked, &answer);
        Ok(answer)
    }

    /// What a real tool is told, so that it can keep runs apart.
    pub(crate) fn session_tag(&self, now: Moment<'_, '_>) -> String {
        format!("{}-{}", now.conversation.saved().id, self.host.nonce())
    }

    pub(crate) fn expect_recording_played_out(&mut self) -> Flow {
        let left = self.tape.left_over();
        if left == 0 {
            return Ok(());
        }
        let message = format!("the recording is stale: it holds {} that the run did not make", count(left, "request"));
        Err(with_record_hint(Stop::failed(Code::StaleRecording, message, &self.job.scenario.span), self.job))
    }

    fn stale(&self, now: Moment<'_, '_>, channel: Channel, difference: Difference, prompt: &Span) -> Stop {
        let message =
            format!("the recording is stale: the {}'s request{} {}", channel.noun(), now.place(), difference.summary);
        let elsewhere = if channel == Channel::Agent { now.here() } else { prompt };
        let at = difference.place_in(prompt).unwrap_or_else(|| elsewhere.clone());
        let mut stop = with_record_hint(Stop::failed(Code::StaleRecording, message, &at), self.job);
        (stop.detail.diff, stop.cut_short) = (difference.diff, true);
        stop
    }
}

impl Outside for Services<'_, '_> {
    fn functions(&self) -> &dyn Functions {
        self.host
    }

    fn search_for_an_end(&mut self, now: Moment<'_, '_>, asked_at: &Span) -> Flow<Finding> {
        runthrough_search::search_for_an_end(now, self.host, asked_at)
    }

    fn call_http(
        &mut self,
        now: Moment<'_, '_>,
        tool: &Tool,
        http: &HttpTool,
        request: &HttpRequest,
    ) -> Flow<HttpResponse> {
        // Headers are not recorded, as they hold keys. The URL is decoded, so that patterns match the values in it.
        let url = percent_encoding::percent_decode_str(&request.url).decode_utf8_lossy();
        let asked = json!({"method": request.method, "url": url, "body": request.body});
        let mut request = request.clone();
        request.literal_headers.push(("x-runthrough-session".to_owned(), self.session_tag(now)));
        self.exchange(now, Channel::Http, asked, &tool.span, |host| {
            let mut response = host.network().http(&request).map_err(|reason| {
                Stop::broken(
                    Code::ToolUnreachable,
                    format!("the tool `{}` got no answer: {reason}", tool.name),
                    &tool.span,
                )
            })?;
            for key in &http.redact {
                if let Some(value) = response.body.get_mut(key) {
                    *value = "[REDACTED]".into();
                }
            }
            Ok(response)
        })
    }

    fn call_mcp(&mut self, now: Moment<'_, '_>, tool: &Tool, arguments: &Value) -> Flow<(ToolResult, Option<Json>)> {
        crate::mcp::call(now, self, tool, arguments)
    }

    fn judge(&mut self, now: Moment<'_, '_>, question: &Question, asked_at: &Span) -> Flow<Ruling> {
        judge::rule(self, now, question, asked_at)
    }
}

/// For what goes into a recording, or is compared with one.
fn masked(host: &dyn Host, mut value: Value) -> Value {
    if host.secrets().any() {
        mask_value(&mut value, &|text| host.secrets().mask(text));
    }
    value
}

/// Says which command would record this job.
pub(crate) fn with_record_hint(mut stop: Stop, job: &Job) -> Stop {
    let mut filters = vec![("scenario", job.scenario.id.as_str())];
    if job.scenario.live_providers.len() > 1 {
        filters.push(("provider", job.target.provider_id()));
    }
    let flag = |(name, id): (&str, &str)| match id {
        // A filter would take it for a list.
        _ if id.contains(',') => "--stale".to_owned(),
        _ => format!("--{name}{}{}", if id.starts_with('-') { '=' } else { ' ' }, shell_word(id)),
    };
    let mut flags: Vec<_> = filters.into_iter().map(flag).collect();
    flags.dedup();
    let flags = stop.detail.record_flags.insert(flags.join(" "));
    let hint = how_to_record(&format!("runthrough record {flags}"));
    stop.hint(hint)
}
