//! The page's requests.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use runthrough_files::limits;
use runthrough_messages::{RunRequest, Update};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::guard::Guard;
use super::project::{Project, Saved};
use super::running::{self, Finished};
use super::site::Site;
use crate::net::Network;

/// With its media type.
type Answer = Result<(&'static str, Body), (StatusCode, String)>;

const HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    // The address holds the secret.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub struct Server {
    pub guard: Guard,
    pub site: Site,
    pub project: Mutex<Project>,
    /// The caps count all runs together.
    pub network: Arc<Network>,
    pub latest: Mutex<Option<Finished>>,
}

impl Server {
    pub async fn listen(self, listener: TcpListener) -> std::io::Result<()> {
        // One handler, so that no route can be reached without the guard.
        axum::serve(listener, Router::new().fallback(Self::respond).with_state(Arc::new(self))).await
    }

    async fn respond(State(server): State<Arc<Self>>, request: Request) -> impl IntoResponse {
        (HEADERS, server.answer(request).await.map(|(media_type, body)| ([("content-type", media_type)], body)))
    }

    async fn answer(self: Arc<Self>, request: Request) -> Answer {
        let (head, body) = request.into_parts();
        let path = self.guard.admit(&head).map_err(|reason| (StatusCode::FORBIDDEN, reason.to_owned()))?.to_owned();
        if head.method != Method::POST {
            let (media_type, bytes) = self.site.get(&path).ok_or_else(not_found)?;
            return Ok((media_type, bytes.into()));
        }
        let body = to_bytes(body, limits::RESULTS_BYTES).await.map_err(bad_request)?;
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
            "api/search" => {
                let suites = lock(&self.project).suites.clone();
                super::searching::answer(&read(body)?, &suites).map_err(|why| (StatusCode::CONFLICT, why))?.to_string()
            }
            "api/results" => self.results()?,
            "api/run" => return Ok(("application/x-ndjson", self.start_run(read(body)?))),
            _ => return Err(not_found()),
        };
        Ok(("application/json", text.into()))
    }

    /// Those of the latest run, or of a new one if the files have changed since.
    fn results(&self) -> Result<String, (StatusCode, String)> {
        let mut latest = lock(&self.latest);
        let finished = latest.as_mut().ok_or_else(not_found)?;
        if !finished.is_still_true() {
            let request = RunRequest { suite: Some(finished.suite.clone()), ..RunRequest::default() };
            let again = self.run(&request, &AtomicBool::new(false), &mut drop);
            *finished = again.ok_or_else(|| (StatusCode::CONFLICT, "the pack does not load".to_owned()))?;
        }
        Ok(finished.results.to_json())
    }

    fn run(
        &self,
        request: &RunRequest,
        is_stopped: &AtomicBool,
        send: &mut (dyn FnMut(Update) + Send),
    ) -> Option<Finished> {
        let suites = lock(&self.project).suites.clone();
        running::run(request, &suites, &self.network, is_stopped, send)
    }

    /// The body has a line for each update. Once the page drops it, no more runs start.
    fn start_run(self: Arc<Self>, request: RunRequest) -> Body {
        let ((sender, updates), is_stopped) = (tokio::sync::mpsc::channel(1), Arc::new(AtomicBool::new(false)));
        let stop = StopOnDrop(is_stopped.clone());
        std::thread::spawn(move || {
            let mut send = |update: Update| drop(sender.blocking_send(format!("{}\n", json!(update))));
            if let Some(finished) = self.run(&request, &is_stopped, &mut send) {
                *lock(&self.latest) = Some(finished);
            }
        });
        Body::from_stream(ReceiverStream::new(updates).map(move |line| {
            let _held_by_the_body = &stop;
            Ok::<_, Infallible>(line)
        }))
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
