//! One HTTP request. No other module knows the HTTP library.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::cookie::CookieStore;
use reqwest::header::{self, HeaderMap};
use reqwest::{Certificate, Url};
use runthrough_engine::lang::limits;

use crate::halt;

pub type Cookies = reqwest::cookie::Jar;

/// One for plain HTTP on loopback, which needs no certificates, one for the rest of loopback, and one for all else.
#[derive(Default)]
pub struct Client([OnceLock<Result<reqwest::Client, String>>; 3]);

pub struct Request<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub headers: &'a [(String, String)],
    pub body: Option<&'a str>,
    pub timeout: Duration,
    pub cookies: Option<&'a Cookies>,
}

pub struct Response {
    pub status: u16,
    headers: HeaderMap,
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

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, is_transient: false }
    }
}

impl Client {
    pub fn send(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let url = parse(request.url)?;
        let method = request.method.parse().map_err(|_| format!("`{}` is no HTTP method", request.method))?;
        let mut builder = self.for_url(request.url)?.request(method, url.clone()).timeout(request.timeout);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if let Some(cookies) = request.cookies.and_then(|jar| jar.cookies(&url)) {
            builder = builder.header(header::COOKIE, cookies);
        }
        if let Some(body) = request.body {
            if !request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
                builder = builder.header(header::CONTENT_TYPE, "application/json");
            }
            builder = builder.body(body.to_owned());
        }
        let explain = |error: reqwest::Error| Failure {
            is_transient: !error.is_builder(),
            message: match error.is_timeout() {
                true => format!("it timed out after {:?}", request.timeout),
                false => format!(
                    "the request to {} failed: {}",
                    url.host_str().unwrap_or_default(),
                    causes(&error.without_url())
                ),
            },
        };
        halt::block_on(async {
            let (mut response, mut bytes) = (builder.send().await.map_err(explain)?, Vec::new());
            while let Some(chunk) = response.chunk().await.map_err(explain)? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > limits::ANSWER_BYTES {
                    return Err(format!("its answer is over the limit of {} MiB", limits::ANSWER_BYTES >> 20).into());
                }
            }
            request
                .cookies
                .iter()
                .for_each(|jar| jar.set_cookies(&mut response.headers().get_all(header::SET_COOKIE).iter(), &url));
            let text = String::from_utf8_lossy(&bytes).into_owned();
            Ok(Response { status: response.status().as_u16(), headers: std::mem::take(response.headers_mut()), text })
        })?
    }

    pub fn for_url(&self, url: &str) -> Result<reqwest::Client, String> {
        let url = parse(url)?;
        let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let needs_certificates = !is_loopback || url.scheme() == "https";
        self.0[usize::from(needs_certificates) + usize::from(!is_loopback)]
            .get_or_init(|| build(is_loopback, needs_certificates))
            .clone()
    }
}

fn parse(url: &str) -> Result<Url, String> {
    Url::parse(url).map_err(|error| format!("its address is no URL: {error}"))
}

fn build(is_loopback: bool, needs_certificates: bool) -> Result<reqwest::Client, String> {
    // ring lacks post-quantum key exchange, but builds far faster than aws-lc. A user's test may have chosen already.
    #[allow(deprecated, reason = "see above")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the key to another address.
    let builder = reqwest::Client::builder()
        .user_agent(concat!("runthrough/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none());
    // A server may close a connection just as it is used again, and a tool's request cannot be repeated.
    let builder = if is_loopback {
        builder.no_proxy().pool_max_idle_per_host(0)
    } else {
        builder.pool_idle_timeout(Duration::from_secs(4))
    };
    let builder =
        if needs_certificates { builder.tls_certs_merge(more_certificates()?) } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| causes(&error))
}

/// Beside the system's: Mozilla's, for a container that has none, and those in `SSL_CERT_FILE`.
fn more_certificates() -> Result<Vec<Certificate>, String> {
    let mut certificates: Vec<_> =
        webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().filter_map(|root| Certificate::from_der(root).ok()).collect();
    if let Some(path) = std::env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()) {
        let unreadable = |reason: String| format!("cannot read SSL_CERT_FILE, {}: {reason}", path.display());
        let bundle = std::fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
        certificates.extend(Certificate::from_pem_bundle(&bundle).map_err(|error| unreadable(causes(&error)))?);
    }
    Ok(certificates)
}

/// The error and all that led to it, as the last is mostly the one that helps.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut texts: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    texts.dedup_by(|cause, effect| effect.contains(cause.as_str()));
    texts.join(": ")
}
