//! Requests to live providers and HTTP tools.

pub mod anthropic;
mod client;
pub mod openai;
mod retry;
mod spending;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use runthrough_engine::model::{Api, Endpoint};
use runthrough_engine::run::{HttpRequest, HttpResponse, ModelReply, ModelRequest, ToolSpec};
use runthrough_engine::text::{clip, count};
use runthrough_results::{ToolCall, json};
use serde_json::{Map, Value};

use crate::environment::Environment;
use client::{Client, Request, Response};
pub use spending::Spending;

// An empty reply would pass every negative check, so one that the model did not choose is an error.
const OUT_OF_TOKENS: &str = "is empty, as the model ran out of tokens; raise `max_tokens`";
const WITHHELD: &str = "was withheld by the provider's filter";

#[derive(Default)]
pub struct Network {
    client: Client,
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
        let (base_url, key) = (credentials.base_url.trim_end_matches('/'), credentials.key.as_deref());
        let (url, mut headers, body) = match endpoint.api {
            Api::OpenAi => openai::request(base_url, key, request),
            Api::Anthropic => anthropic::request(base_url, key, request),
        };
        headers.retain(|(name, _)| !credentials.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)));
        headers.extend(credentials.headers);
        let wire = Request {
            method: "POST",
            url: &url,
            headers: &headers,
            body: Some(&body),
            timeout: Duration::from_millis(endpoint.timeout_ms),
        };
        self.with_slot(endpoint, || {
            self.spending.check(endpoint)?;
            let (response, took) = self.send_with_retries(&wire, endpoint.retries, environment)?;
            let unreadable = |reason: &str| format!("its answer {reason}: {}", clip(&response.text));
            let answer: Value = serde_json::from_str(&response.text).map_err(|_| unreadable("is not JSON"))?;
            let (reply, mut usage) = match endpoint.api {
                Api::OpenAi => (openai::reply(&answer), openai::usage(&answer)),
                Api::Anthropic => (anthropic::reply(&answer), anthropic::usage(&answer)),
            };
            // If the server reports none, it is estimated, so that caps and budgets can still be exceeded.
            if usage.tokens() == 0 {
                let estimate = |text: &str| (text.len() as u64).div_ceil(4);
                (usage.input_tokens, usage.output_tokens) = (estimate(&json::compact(&body)), estimate(&response.text));
            }
            usage.latency_ms = took.as_millis() as u64;
            self.spending.add(endpoint, &usage);
            let mut reply = ModelReply { usage, ..reply.map_err(unreadable)? };
            name_calls(&mut reply.calls, request.messages.len());
            Ok(reply)
        })
    }

    /// Sent once: a tool may not be safe to repeat.
    pub fn http(&self, request: &HttpRequest, environment: &Environment) -> Result<HttpResponse, String> {
        let url = environment.expand(&request.url, &[], false)?;
        let headers = [environment.headers(&request.headers)?, request.literal_headers.clone()].concat();
        let timeout = Duration::from_millis(request.timeout_ms);
        let wire =
            Request { method: &request.method, url: &url, headers: &headers, body: request.body.as_ref(), timeout };
        let Response { status, text, .. } = self.client.send(&wire, environment).map_err(|failure| failure.message)?;
        Ok(HttpResponse {
            status,
            body: serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or(Value::String(text)),
        })
    }

    fn send_with_retries(
        &self,
        request: &Request<'_>,
        retries: u32,
        environment: &Environment,
    ) -> Result<(Response, Duration), String> {
        let mut attempts = 0;
        loop {
            let started = Instant::now();
            let (problem, wait) = match self.client.send(request, environment) {
                Ok(response) if (200..300).contains(&response.status) => return Ok((response, started.elapsed())),
                Ok(response) => (describe_refusal(&response), retry::after_response(&response, attempts)),
                Err(failure) => (
                    failure.message,
                    if failure.is_transient { Ok(retry::backoff(attempts)) } else { Err(String::new()) },
                ),
            };
            attempts += 1;
            match wait {
                Ok(wait) if attempts <= retries => std::thread::sleep(wait),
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

/// A request's parameters, without those that are set to null.
fn parameters(request: &ModelRequest<'_>) -> Map<String, Value> {
    let mut parameters = request.parameters.clone().into_owned();
    parameters.retain(|_, value| !value.is_null());
    parameters
}

/// Anthropic refuses a schema with no `type`, and OpenAI one with no `properties`.
fn schema(tool: &ToolSpec<'_>) -> Value {
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    schema.entry("properties").or_insert(Map::new().into());
    schema.into()
}

fn describe_refusal(response: &Response) -> String {
    let answer: Value = serde_json::from_str(&response.text).unwrap_or_default();
    let message = [&answer["error"]["message"], &answer[0]["error"]["message"], &answer["error"]]
        .into_iter()
        .find_map(Value::as_str);
    format!("HTTP {}: {}", response.status, clip(message.unwrap_or(response.text.trim())))
}

/// Some servers give calls no id, or the same one twice, and a result needs one to answer.
fn name_calls(calls: &mut [ToolCall], history_length: usize) {
    for index in 0..calls.len() {
        if calls[index].id.is_empty() || calls[..index].iter().any(|earlier| earlier.id == calls[index].id) {
            calls[index].id = format!("call_{history_length}_{}", index + 1);
        }
    }
}
