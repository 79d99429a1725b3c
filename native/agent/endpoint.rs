//! One agent's own loopback port, so that parallel runs never mix. It serves the agent's model and the pack's tools.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use runthrough_engine::drivers::{AgentEvent, AgentReply};
use runthrough_engine::lang::limits;
use runthrough_engine::wire::served::{HttpAnswer, HttpCall};
use tokio::task::{JoinHandle, JoinSet};

use super::Signal;
use crate::mcp::server::{self, Ask};
use crate::runtime::runtime;

pub const MCP_PATH: &str = "/mcp";

pub struct Endpoint {
    pub url: String,
    listening: JoinHandle<()>,
}

impl Endpoint {
    pub fn start(signals: SyncSender<Signal>) -> Result<Self, String> {
        let cannot_serve = |error| format!("cannot serve its model: {error}");
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).map_err(cannot_serve)?;
        let url = format!("http://{}", listener.local_addr().map_err(cannot_serve)?);
        let faults = signals.clone();
        let ask: Ask = Arc::new(move |event| {
            let (sender, reply) = mpsc::channel();
            signals.send(Signal::Asks(event, sender)).ok()?;
            reply.recv().ok()
        });
        let listening = runtime().spawn(async move {
            // Dropping the set closes the connections.
            let (mut connections, tools) = (JoinSet::new(), server::over_http(ask.clone()));
            while let Ok((stream, _)) = listener.accept().await {
                let _ = stream.set_nodelay(true);
                let (ask, tools, faults) = (ask.clone(), tools.clone(), faults.clone());
                let service = hyper::service::service_fn(move |request: Request<Incoming>| {
                    let (ask, tools, faults) = (ask.clone(), tools.clone(), faults.clone());
                    async move {
                        let is_for_tools = request.uri().path().trim_end_matches('/') == MCP_PATH;
                        if is_for_tools {
                            Ok(tools.handle(request).await)
                        } else {
                            serve_model(request, ask, faults).await
                        }
                    }
                });
                connections
                    .spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { url, listening })
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

/// An error closes the connection: the run is over.
async fn serve_model(
    request: Request<Incoming>,
    ask: Ask,
    faults: SyncSender<Signal>,
) -> Result<Response<BoxBody<Bytes, Infallible>>, &'static str> {
    let (head, body) = request.into_parts();
    let body = match Limited::new(body, limits::ANSWER_BYTES).collect().await {
        Ok(body) => String::from_utf8(body.to_bytes().into()).map_err(|error| format!("that cannot be read: {error}")),
        Err(error) if error.is::<http_body_util::LengthLimitError>() => {
            Err(format!("over the limit of {} MiB", limits::ANSWER_BYTES >> 20))
        }
        // A framework cancels a request that it no longer needs.
        Err(_) => return Err("the agent hung up"),
    };
    let headers = head
        .headers
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
        .collect();
    let (method, path, query) =
        (head.method.to_string(), head.uri.path().replace("%3A", ":"), head.uri.query().unwrap_or_default().to_owned());
    let reply = tokio::task::spawn_blocking(move || match body {
        Ok(body) => ask(AgentEvent::Http(HttpCall { method, path, query, headers, body })),
        Err(what) => faults.send(Signal::Fault(format!("sent its model a request {what}"))).ok().and(None),
    });
    let Ok(Some(AgentReply::Http(HttpAnswer { status, headers, body, .. }))) = reply.await else {
        return Err("the run is over");
    };
    let response = headers
        .into_iter()
        .fold(Response::builder().status(status), |response, (name, value)| response.header(name, value));
    response.body(Full::from(body).boxed()).map_err(|_| "the answer has a bad header")
}
