//! Requests to live providers and HTTP tools.

mod client;

mod retry;
mod run;
mod spending;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use client::{Client, Request, Response};
pub use client::{Cookies, causes};
pub use run::RunNetwork;
use runthrough_engine::lang::outside_json;
use runthrough_engine::lang::text::{clip, count};
use runthrough_engine::spec::Endpoint;
use runthrough_engine::wire::{
    Api, HttpRequest, HttpResponse, ModelReply, ModelRequest, Outgoing, error_in, error_message, parse_result, sse,
};
use runthrough_results::{Usage, json};
use serde_json::Value;
pub use spending::Spending;

use crate::environment::Environment;

#[derive(Default)]
pub struct Network {
    pub client: Client,
    pub spending: Spending,
    /// Requests under way, by base URL.
    in_flight: (Mutex<BTreeMap<String, u32>>, Condvar),
}

impl Network {
    pub fn complete(
        &self,
        endpoint: &Endpoint,
        request: &ModelRequest<'_>,
        environment: &Environment,
    ) -> Result<ModelReply, String> {
        let credentials = environment.credentials(endpoint)?;
        let outgoing = Outgoing::new(
            endpoint.api,
            &credentials.base_url,
            credentials.key.as_deref(),
            request,
            &endpoint.key_order,
        );
        let headers = with_own_headers(outgoing.headers.clone(), credentials.headers);
        self.with_slot(endpoint, || {
            self.spending.check(endpoint)?;
            let (answer, text, took) = self.post(endpoint, &outgoing.url, &headers, &outgoing.body)?;
            let mut usage = endpoint.api.codec().read_usage(&answer);
            // If the server reports none, it is estimated, so that caps and budgets can still be exceeded.
            if usage.tokens() == 0 {
                let estimate = |text: &str| (text.len() as u64).div_ceil(4);
                (usage.input_tokens, usage.output_tokens) = (estimate(&outgoing.body), estimate(&text));
            }
            usage.latency_ms = took.as_millis() as u64;
            self.spending.add(endpoint, &usage);
            let reply =
                outgoing.read_reply(answer, &text).map_err(|reason| format!("its answer {reason}: {}", clip(&text)))?;
            Ok(ModelReply { usage, ..reply })
        })
    }

    pub fn pass_on(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: &Value,
        environment: &Environment,
    ) -> Result<Value, String> {
        let credentials = environment.credentials(endpoint)?;
        let url = Outgoing::url_below(endpoint.api, &credentials.base_url, path);
        let headers = with_own_headers(endpoint.api.codec().headers(credentials.key.as_deref()), credentials.headers);
        self.with_slot(endpoint, || {
            self.spending.check(endpoint)?;
            let (answer, ..) = self.post(endpoint, &url, &headers, &json::compact(body))?;
            self.spending.add(
                endpoint,
                &Usage { input_tokens: answer["usage"]["total_tokens"].as_u64().unwrap_or(0), ..Usage::default() },
            );
            Ok(answer)
        })
    }

    /// Sent once: a tool may not be safe to repeat.
    pub fn http(
        &self,
        request: &HttpRequest,
        environment: &Environment,
        cookies: Option<&Cookies>,
    ) -> Result<HttpResponse, String> {
        let url = environment.expand(&request.url, &[], false)?;
        let headers = [environment.headers(&request.headers)?, request.literal_headers.clone()].concat();
        let timeout = Duration::from_millis(request.timeout_ms);
        let body = request.body.as_ref().map(json::compact);
        let wire =
            Request { method: &request.method, url: &url, headers: &headers, body: body.as_deref(), timeout, cookies };
        let response = self.client.send(&wire).map_err(|failure| failure.message)?;
        let (kind, text) =
            (response.header("content-type").unwrap_or_default(), response.text.trim_start_matches('\u{feff}'));
        let body = if kind.starts_with("text/event-stream") {
            sse::read(text).into()
        } else if kind.contains("ndjson") || kind.contains("jsonl") {
            text.lines().filter(|line| !line.trim().is_empty()).map(parse_result).collect()
        } else {
            parse_result(text)
        };
        Ok(HttpResponse { status: response.status, body })
    }

    /// Tries until there is an answer that is no error. Returns it with its text and the time that it took.
    fn post(
        &self,
        endpoint: &Endpoint,
        url: &str,
        headers: &[(String, String)],
        body: &str,
    ) -> Result<(Value, String, Duration), String> {
        let request = Request {
            method: "POST",
            url,
            headers,
            body: Some(body),
            timeout: Duration::from_millis(endpoint.timeout_ms),
            cookies: None,
        };
        let mut attempts = 0;
        loop {
            let started = Instant::now();
            let (problem, wait) = match self.client.send(&request) {
                Ok(mut response) => {
                    let answer = outside_json::read(&response.text);
                    if (200..300).contains(&response.status) {
                        let answer =
                            answer.as_ref().map_err(|_| format!("its answer is not JSON: {}", clip(&response.text)))?;
                        let Some(status) = error_in(answer) else {
                            return Ok((answer.clone(), response.text, started.elapsed()));
                        };
                        response.status = status;
                    }
                    let answer = answer.unwrap_or_default();
                    (
                        describe_refusal(endpoint, &response, &answer),
                        retry::after_response(&response, &answer, attempts),
                    )
                }
                Err(failure) => (
                    failure.message,
                    if failure.is_transient { Ok(retry::backoff(attempts)) } else { Err(String::new()) },
                ),
            };
            attempts += 1;
            match wait {
                Ok(wait) if attempts <= endpoint.retries => crate::halt::sleep(wait)?,
                Ok(_) => return Err(format!("{problem} (after {})", count(attempts as usize, "attempt"))),
                Err(reason) => return Err(format!("{problem}{reason}")),
            }
        }
    }

    fn with_slot<T>(&self, endpoint: &Endpoint, work: impl FnOnce() -> T) -> T {
        let (counts, freed) = &self.in_flight;
        let lock = || counts.lock().expect("nothing panics while it is held");
        let is_full = |counts: &mut BTreeMap<String, u32>| {
            counts.get(&endpoint.base_url).is_some_and(|n| *n >= endpoint.concurrency)
        };
        *freed
            .wait_while(lock(), is_full)
            .expect("nothing panics while it is held")
            .entry(endpoint.base_url.clone())
            .or_default() += 1;
        let result = work();
        lock().entry(endpoint.base_url.clone()).and_modify(|count| *count -= 1);
        freed.notify_all();
        result
    }
}

fn describe_refusal(endpoint: &Endpoint, response: &Response, answer: &Value) -> String {
    let message = error_message(answer).unwrap_or_else(|| clip(response.text.trim()));
    let wants_responses = endpoint.api == Api::OpenAi && response.text.contains("v1/responses");
    format!(
        "HTTP {}: {message}{}",
        response.status,
        if wants_responses { " (give the provider `api: openai-responses`)" } else { "" }
    )
}

/// A provider's own headers replace the usual ones.
fn with_own_headers(mut usual: Vec<(String, String)>, own: Vec<(String, String)>) -> Vec<(String, String)> {
    usual.retain(|(name, _)| !own.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)));
    [usual, own].concat()
}
