//! The page's requests.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use runthrough_files::limits;
use runthrough_messages::{RunRequest, Update};
use runthrough_results::{Code, Diagnostic, Severity};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::guard::Guard;
use super::project::{Project, chosen};
use super::running::Runs;
use super::site::Site;
use super::{lock, saving};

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
    pub runs: Runs,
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
            "api/changes" => {
                let has_news = self.runs.have_news();
                json!(lock(&self.project).changes(&read(body)?, has_news)).to_string()
            }
            "api/save" => json!(saving::save(&mut lock(&self.project), read(body)?)).to_string(),
            "api/search" => {
                let (suites, _turn) = (lock(&self.project).suites.clone(), lock(&self.runs.programs));
                super::searching::answer(&read(body)?, &suites).map_err(|why| (StatusCode::CONFLICT, why))?.to_string()
            }
            "api/run" => return Ok(("application/x-ndjson", self.start_run(read(body)?))),
            _ => return Err(not_found()),
        };
        Ok(("application/json", text.into()))
    }

    /// The body has a line for each update. Once the page drops it, the runs are stopped.
    fn start_run(self: Arc<Self>, request: RunRequest) -> Body {
        let ((sender, updates), is_stopped) = (tokio::sync::mpsc::channel(1), Arc::new(AtomicBool::new(false)));
        let stop = StopOnDrop(is_stopped.clone());
        std::thread::spawn(move || {
            let mut send = |update: Update| {
                drop(sender.blocking_send(serde_json::to_string(&update).expect("it is plain data") + "\n"))
            };
            let suites = lock(&self.project).suites.clone();
            let blank = Update { suites: suites.keys().cloned().collect(), ..Update::default() };
            match chosen(&suites, request.suite.as_ref()) {
                Some((main, found)) => {
                    let suite = (found, Update { suite: Some(main.clone()), ..blank });
                    self.runs.run(&request, suite, &|| is_stopped.load(Ordering::Relaxed), &mut send);
                }
                None => {
                    let message = "there is no pack.yaml or *.arena.yaml in the folder";
                    send(Update {
                        diagnostics: vec![Diagnostic::new(Severity::Error, Code::Usage, None, message)],
                        ..blank
                    });
                }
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

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T, (StatusCode, String)> {
    serde_json::from_slice(body).map_err(bad_request)
}

fn bad_request(error: impl std::fmt::Display) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, format!("the request is unreadable: {error}"))
}

fn not_found() -> (StatusCode, String) {
    (StatusCode::NOT_FOUND, "there is nothing here".to_owned())
}
