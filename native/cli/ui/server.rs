//! The page's requests.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http_body_util::channel::Channel;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use runthrough_files::limits;
use runthrough_messages::{RunRequest, Update};
use runthrough_results::Results;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;

use super::guard::Guard;
use super::project::{Project, Saved};
use super::running::{self, Order};
use super::site::Site;
use crate::net::Network;
use crate::runtime::runtime;

type Body = BoxBody<Bytes, Infallible>;
/// With its media type.
type Answer = Result<(&'static str, Body), (StatusCode, String)>;

pub struct Server {
    pub guard: Guard,
    pub site: Site,
    pub project: Mutex<Project>,
    /// The caps count all runs together.
    pub network: Arc<Network>,
    pub latest_results: Mutex<Option<Results>>,
}

impl Server {
    /// Returns only if it can take no more connections.
    pub async fn listen(self: Arc<Self>, listener: TcpListener) -> std::io::Error {
        loop {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => continue,
                Err(error) => return error,
            };
            let server = self.clone();
            let service = hyper::service::service_fn(move |request| server.clone().respond(request));
            tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>) -> hyper::http::Result<Response<Body>> {
        let (status, (media_type, body)) = match self.answer(request).await {
            Ok(content) => (StatusCode::OK, content),
            Err((status, reason)) => (status, ("text/plain; charset=utf-8", Full::from(reason).boxed())),
        };
        Response::builder()
            .status(status)
            .header("content-type", media_type)
            .header("cache-control", "no-store")
            // The address holds the secret.
            .header("referrer-policy", "same-origin")
            .header("x-content-type-options", "nosniff")
            .header("x-frame-options", "DENY")
            .body(body)
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let path = self.guard.admit(&head).map_err(|reason| (StatusCode::FORBIDDEN, reason.to_owned()))?.to_owned();
        if head.method != Method::POST {
            let (media_type, bytes) = self.site.get(&path).ok_or_else(not_found)?;
            return Ok((media_type, Full::from(bytes).boxed()));
        }
        let body = Limited::new(body, limits::RESULTS_BYTES).collect().await.map_err(bad_request)?.to_bytes();
        let answering = tokio::task::spawn_blocking(move || self.call(&path, &body));
        answering.await.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
    }

    fn call(self: Arc<Self>, path: &str, body: &[u8]) -> Answer {
        let text = match path {
            "api/changes" => json!(lock(&self.project).changes(&read(body)?)).to_string(),
            "api/save" => {
                match lock(&self.project).save(read(body)?).map_err(|reason| (StatusCode::FORBIDDEN, reason))? {
                    Saved::Done => json!({}).to_string(),
                    Saved::Outdated(text) => json!({"newer": {"text": text}}).to_string(),
                }
            }
            "api/results" => lock(&self.latest_results).as_ref().ok_or_else(not_found)?.to_json(),
            "api/run" => return Ok(("application/x-ndjson", self.start_run(read(body)?))),
            _ => return Err(not_found()),
        };
        Ok(("application/json", Full::from(text).boxed()))
    }

    /// The body has a line for each update. Once the page drops it, no more runs start.
    fn start_run(self: Arc<Self>, request: RunRequest) -> Body {
        let ((mut sender, body), is_stopped) = (Channel::new(1), Arc::new(AtomicBool::new(false)));
        let stop = StopOnDrop(is_stopped.clone());
        std::thread::spawn(move || {
            let suites = lock(&self.project).suites.clone();
            let order = Order { request: &request, suites: &suites, network: &self.network, is_stopped: &is_stopped };
            let mut send =
                |update: Update| drop(runtime().block_on(sender.send_data(format!("{}\n", json!(update)).into())));
            if let Some(results) = running::run(&order, &mut send) {
                *lock(&self.latest_results) = Some(results);
            }
        });
        let keeping_stop = move |frame| {
            let _held_by_the_body = &stop;
            frame
        };
        body.map_frame(keeping_stop).boxed()
    }
}

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, (StatusCode, String)> {
    serde_json::from_slice(body).map_err(bad_request)
}

fn bad_request(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, format!("the request is unreadable: {error}"))
}

fn not_found() -> (StatusCode, String) {
    (StatusCode::NOT_FOUND, "there is nothing here".to_owned())
}
