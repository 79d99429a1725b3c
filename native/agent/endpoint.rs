//! One agent's own loopback port, so that parallel runs never mix. It serves the agent's model and the pack's tools.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use axum::Router;
use axum::extract::rejection::StringRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::serve::ListenerExt;
use runthrough_engine::drivers::{AgentEvent, AgentReply};
use runthrough_engine::lang::limits;
use runthrough_engine::wire::served::HttpCall;
use tokio::sync::oneshot;

use super::Signal;
use crate::mcp::server::{self, Ask};
use crate::python::Sandbox;
use crate::runtime::runtime;

pub const MCP_PATH: &str = "/mcp";

pub struct Endpoint {
    pub url: String,
    /// Dropping it closes the port.
    _open: oneshot::Sender<()>,
}

impl Endpoint {
    pub fn start(signals: SyncSender<Signal>, sandbox: Option<&Sandbox>) -> Result<Self, String> {
        let cannot_serve = |error| format!("cannot serve its model: {error}");
        let address = sandbox.map_or(([127, 0, 0, 1], 0).into(), Sandbox::next_address);
        let listener = runtime().block_on(tokio::net::TcpListener::bind(address)).map_err(cannot_serve)?;
        let url = format!("http://{}", listener.local_addr().map_err(cannot_serve)?);
        let faults = signals.clone();
        let ask: Ask = Arc::new(move |event| {
            let (sender, reply) = mpsc::channel();
            signals.send(Signal::Asks(event, sender)).ok()?;
            reply.recv().ok()
        });
        let (_open, closed) = oneshot::channel();
        runtime().spawn(async move {
            let router = Router::new()
                .nest_service(MCP_PATH, server::over_http(ask.clone()))
                .fallback(serve_model)
                .layer(DefaultBodyLimit::max(limits::ANSWER_BYTES))
                .with_state((ask, faults));
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, router).with_graceful_shutdown(async { closed.await.unwrap_or(()) }).await
        });
        Ok(Self { url, _open })
    }
}

/// Serves a model of which no run is told, for as long as `work` takes. That is given the address.
#[cfg(target_os = "linux")]
pub fn serve_model_during<T>(
    answer: fn(&HttpCall) -> runthrough_engine::wire::served::HttpAnswer,
    sandbox: Option<&Sandbox>,
    work: impl FnOnce(&str) -> T,
) -> Result<T, String> {
    let (signals, asked) = mpsc::sync_channel(0);
    let endpoint = Endpoint::start(signals, sandbox)?;
    std::thread::spawn(move || {
        while let Ok(Signal::Asks(AgentEvent::Http(call), waiting)) = asked.recv() {
            drop(waiting.send(AgentReply::Http(answer(&call))));
        }
    });
    Ok(work(&endpoint.url))
}

async fn serve_model(
    State((ask, faults)): State<(Ask, SyncSender<Signal>)>,
    head: Parts,
    body: Result<String, StringRejection>,
) -> Response {
    let headers = head
        .headers
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
        .collect();
    let (method, path, query) =
        (head.method.to_string(), head.uri.path().replace("%3A", ":"), head.uri.query().unwrap_or_default().to_owned());
    let reply = tokio::task::spawn_blocking(move || {
        let what = match body {
            Ok(body) => return ask(AgentEvent::Http(HttpCall { method, path, query, headers, body })),
            Err(StringRejection::InvalidUtf8(_)) => "that cannot be read, as it is not UTF-8".to_owned(),
            Err(error) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                format!("over the limit of {} MiB", limits::ANSWER_BYTES >> 20)
            }
            // A framework cancels a request that it no longer needs.
            Err(_) => return None,
        };
        faults.send(Signal::Fault(format!("sent its model a request {what}"))).ok().and(None)
    });
    let Ok(Some(AgentReply::Http(answer))) = reply.await else {
        return (StatusCode::GONE, "the run is over").into_response();
    };
    // The run has gone on, and serves other requests meanwhile.
    if answer.delay_ms > 0 {
        tokio::time::sleep(Duration::from_millis(answer.delay_ms)).await;
    }
    let status = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, AppendHeaders(answer.headers), axum::body::Body::from(answer.body)).into_response()
}
