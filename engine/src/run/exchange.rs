//! Every request that leaves the engine passes here, so recording and replay exist once.

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, HttpRequest, HttpResponse, ModelReply, ModelRequest};
use crate::model::{Provider, Tool};
use crate::replay::{Channel, Difference};
use crate::source::{Position, Span};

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
        let reply = match self.tape.replay(channel, &asked) {
            Some(replayed) => replayed.map_err(|difference| self.stale(channel, difference, at))?,
            None => {
                let failed =
                    |reason: String| Stop::broken(format!("the provider `{}` failed: {reason}", provider.id), at);
                let endpoint = provider.endpoint().ok_or_else(|| failed("Runthrough lacks its type".to_owned()))?;
                let mut reply = self.host.complete(endpoint, request).await.map_err(failed)?;
                reply.usage.cost_usd = endpoint.cost(&reply.usage);
                self.tape.record(channel, self.turn_number, self.session.state.as_deref(), asked, &reply);
                reply
            }
        };
        self.tape.heard(channel, &reply);
        self.usage.add(&reply.usage);
        Ok(reply)
    }

    pub async fn exchange_http(&mut self, request: &HttpRequest, redact: &[String], tool: &Tool) -> Flow<HttpResponse> {
        let asked = self.tape.http_request(request);
        if let Some(replayed) = self.tape.replay(Channel::Http, &asked) {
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
        let separator = if self.scenario.id.starts_with('-') { '=' } else { ' ' };
        let id = crate::text::shell_word(&self.scenario.id);
        format!("to record it, run: {} --scenario{separator}{id}", crate::report::RECORD_COMMAND)
    }

    fn stale(&self, channel: Channel, difference: Difference, prompt: &Span) -> Stop {
        let place = self.session.state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default();
        let message = format!("the recording is stale: the {}'s request{place} {}", channel.noun(), difference.summary);
        let at = match (&difference.prompt_line, channel) {
            (Some(line), _) => line_in(prompt, line),
            (None, Channel::Agent) => self.here().clone(),
            (None, _) => prompt.clone(),
        };
        let mut stop = Stop::failed(message, &at).hint(self.how_to_record());
        (stop.detail.diff, stop.cut_short) = (difference.diff, true);
        stop
    }
}

/// The line of the prompt's file that holds `text`, or else where the prompt starts.
fn line_in(prompt: &Span, text: &str) -> Span {
    let first = prompt.position.line;
    let lines = prompt.file.text.lines().skip(first as usize - 1);
    match lines.into_iter().position(|line| !text.trim().is_empty() && line.contains(text.trim())) {
        Some(offset) if offset > 0 => {
            Span::new(&prompt.file, Position { line: first + offset as u32, ..Position::START })
        }
        _ => prompt.clone(),
    }
}
