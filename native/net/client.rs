//! One HTTP request. No other module knows the HTTP library.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use runthrough_engine::limits;
use runthrough_results::json;
use serde_json::Value;
use ureq::http::{self, HeaderMap};

use crate::environment::Environment;

#[derive(Default)]
pub struct Client(OnceLock<ureq::Agent>);

pub struct Request<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub headers: &'a [(String, String)],
    pub body: Option<&'a Value>,
    pub timeout: Duration,
}

pub struct Response {
    pub status: u16,
    headers: HeaderMap,
    /// With secrets blanked out: a server may echo the key.
    pub text: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub struct Failure {
    pub message: String,
    pub is_transient: bool,
}

impl Client {
    pub fn send(&self, request: &Request<'_>, environment: &Environment) -> Result<Response, Failure> {
        self.try_send(request, environment).map_err(|error| {
            let host =
                request.url.parse::<http::Uri>().ok().and_then(|uri| uri.host().map(str::to_owned)).unwrap_or_default();
            let message = match &error {
                ureq::Error::Timeout(_) => format!("it timed out after {:?}", request.timeout),
                ureq::Error::BodyExceedsLimit(_) => {
                    format!("its answer is over the limit of {} MiB", limits::ANSWER_BYTES >> 20)
                }
                other => format!("the request to {host} failed: {other}"),
            };
            let is_transient = matches!(
                error,
                ureq::Error::Timeout(_) | ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_)
            );
            Failure { message: environment.scrub(&message), is_transient }
        })
    }

    fn try_send(&self, request: &Request<'_>, environment: &Environment) -> Result<Response, ureq::Error> {
        let mut builder = http::Request::builder().method(request.method).uri(request.url);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if request.body.is_some() && !request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        {
            builder = builder.header("content-type", "application/json");
        }
        let mut response = match request.body {
            Some(body) => self.run(builder.body(json::compact(body))?, request.timeout),
            None => self.run(builder.body(())?, request.timeout),
        }?;
        let bytes = response.body_mut().with_config().limit(limits::ANSWER_BYTES as u64).read_to_vec()?;
        let text = environment.scrub(&String::from_utf8_lossy(&bytes));
        Ok(Response { status: response.status().as_u16(), headers: std::mem::take(response.headers_mut()), text })
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        timeout: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let agent = self.0.get_or_init(|| {
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
            let tls = ureq::tls::TlsConfig::builder()
                .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
            let config = ureq::Agent::config_builder()
                .tls_config(tls.build())
                .user_agent(concat!("runthrough/", env!("CARGO_PKG_VERSION")));
            // A redirect would carry the key to another address.
            config.http_status_as_error(false).max_redirects(0).build().into()
        });
        let is_loopback = matches!(request.uri().host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let configured = agent.configure_request(request).timeout_global(Some(timeout));
        agent.run(if is_loopback { configured.proxy(None) } else { configured }.build())
    }
}
