//! Every request that leaves the engine passes here, so recording and replay exist once.

use runthrough_results::Source;

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, HttpRequest, HttpResponse, ModelReply, ModelRequest};
use crate::model::{Provider, Tool};
use crate::replay::{Channel, Difference};
use crate::source::Span;

impl<H: Host> Conversation<'_, H> {
    /// Asks a live model, or the recording of one. `at` is where the request's prompt is written.
    pub async fn exchange(
        &mut self,
        channel: Channel,
        provider: &Provider,
        request: &ModelRequest<'_>,
        at: &Span,
    ) -> Flow<ModelReply> {
        let asked = self.tape.model_request(channel, request);
        let mut reply = match self.tape.replay(channel, self.turn_number, &asked) {
            Some(replayed) => replayed.map_err(|difference| self.stale(channel, difference, at))?,
            None => {
                let failed =
                    |reason: String| Stop::broken(format!("the provider `{}` failed: {reason}", provider.id), at);
                let endpoint = provider.endpoint().ok_or_else(|| failed("Runthrough lacks its type".to_owned()))?;
                let reply = self.host.complete(endpoint, request).await.map_err(failed)?;
                self.tape.record(channel, self.turn_number, self.session.state.as_deref(), asked, &reply);
                reply
            }
        };
        // Not recorded, so that a change of prices needs no new recording.
        reply.usage.cost_usd = provider.endpoint().and_then(|endpoint| endpoint.cost(&reply.usage));
        if channel == Channel::Agent && reply.usage.cost_usd.is_none() && self.scenario.policy.max_cost_usd.is_some() {
            let message = format!("`max_cost_usd` cannot be kept, as the provider `{}` has no prices", provider.id);
            self.warn(message, &self.scenario.span);
        }
        self.tape.heard(channel, &reply);
        self.usage.add(&reply.usage);
        Ok(reply)
    }

    pub async fn exchange_http(&mut self, request: &HttpRequest, redact: &[String], tool: &Tool) -> Flow<HttpResponse> {
        let asked = self.tape.http_request(request);
        if let Some(replayed) = self.tape.replay(Channel::Http, self.turn_number, &asked) {
            return replayed.map_err(|difference| self.stale(Channel::Http, difference, &tool.span));
        }
        let unreachable =
            |reason| Stop::broken(format!("the tool `{}` got no answer: {reason}", tool.name), &tool.span);
        let mut response = self.host.http(request).await.map_err(unreachable)?;
        for key in redact {
            response.body.get_mut(key).into_iter().for_each(|value| *value = "[REDACTED]".into());
        }
        self.tape.record(Channel::Http, self.turn_number, self.session.state.as_deref(), asked, &response);
        Ok(response)
    }

    pub fn expect_tape_played_out(&mut self) -> Flow {
        if self.job.source == Source::Replayed && self.scenario.variants() > 1 {
            let message = "a recording holds only the first variant of these perturbations; --live runs them all";
            self.warn(message.to_owned(), &self.scenario.span);
        }
        match self.tape.left_over() {
            0 => Ok(()),
            left => {
                let message = format!(
                    "the recording is stale: it holds {} that the run did not make",
                    crate::text::count(left, "request")
                );
                Err(Stop::failed(message, &self.scenario.span).hint(self.how_to_record()))
            }
        }
    }

    pub fn how_to_record(&self) -> String {
        let mut filters = vec![("scenario", self.scenario.id.as_str())];
        filters.extend((self.scenario.live_providers.len() > 1).then(|| ("provider", self.job.target.provider_id())));
        let flag = |(name, id): (&str, &str)| match id {
            // A filter would take it for a list.
            _ if id.contains(',') => "--stale".to_owned(),
            _ => format!("--{name}{}{}", if id.starts_with('-') { '=' } else { ' ' }, crate::text::shell_word(id)),
        };
        let mut flags: Vec<_> = filters.into_iter().map(flag).collect();
        flags.dedup();
        format!("to record it, run: {} {}", crate::report::RECORD_COMMAND, flags.join(" "))
    }

    fn stale(&self, channel: Channel, difference: Difference, prompt: &Span) -> Stop {
        let place = self.session.state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default();
        let message = format!("the recording is stale: the {}'s request{place} {}", channel.noun(), difference.summary);
        let elsewhere = if channel == Channel::Agent { self.here() } else { prompt };
        let at = difference.place_in(prompt).unwrap_or_else(|| elsewhere.clone());
        let mut stop = Stop::failed(message, &at).hint(self.how_to_record());
        (stop.detail.diff, stop.cut_short) = (difference.diff, true);
        stop
    }
}
