//! The model endpoint of one run, on a loopback port of its own, so that parallel runs never mix.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use runthrough_engine::limits;
use runthrough_engine::model::Api;
use runthrough_engine::run::ModelReply;
use serde_json::{Value, json};
use tiny_http::{Method, Request, Server, StatusCode};

use super::{Signal, answers};

pub struct Endpoint {
    pub url: String,
    server: Arc<Server>,
}

/// A model request that has not been answered.
pub struct Waiting {
    pub api: Api,
    pub body: String,
    request: Request,
}

impl Endpoint {
    pub fn start(signals: SyncSender<Signal>) -> Result<Self, String> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|error| format!("cannot serve its model: {error}"))?);
        let endpoint = Self { url: format!("http://{}", server.server_addr()), server: server.clone() };
        std::thread::spawn(move || {
            server.incoming_requests().filter_map(receive).try_for_each(|signal| signals.send(signal).map_err(drop))
        });
        Ok(endpoint)
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn receive(mut request: Request) -> Option<Signal> {
    let path = request.url().split('?').next().unwrap_or_default().trim_end_matches('/').to_owned();
    let api = match request.method() {
        Method::Post if path.ends_with("/chat/completions") => Api::OpenAi,
        Method::Post if path.ends_with("/v1/messages") => Api::Anthropic,
        _ => {
            let message = format!("Runthrough serves /v1/chat/completions and /v1/messages, not {path}");
            let is_model_call = *request.method() == Method::Post;
            respond(request, 404, "application/json", error_body("not_found_error", &message));
            return is_model_call
                .then(|| Signal::Fault(format!("called its model in a way that is not served: {message}")));
        }
    };
    let mut body = String::new();
    Some(match request.as_reader().take(limits::ANSWER_BYTES as u64 + 1).read_to_string(&mut body) {
        Ok(length) if length <= limits::ANSWER_BYTES => Signal::Model(Waiting { api, body, request }),
        Ok(_) => {
            Signal::Fault(format!("sent its model a request over the limit of {} MiB", limits::ANSWER_BYTES >> 20))
        }
        Err(error) => Signal::Fault(format!("sent its model a request that cannot be read: {error}")),
    })
}

impl Waiting {
    pub fn answer(self, reply: &Result<ModelReply, String>) {
        let asked: Value = serde_json::from_str(&self.body).unwrap_or_default();
        match reply {
            Ok(reply) if asked["stream"] == true => {
                respond(self.request, 200, "text/event-stream", answers::stream(self.api, &asked, reply))
            }
            Ok(reply) => {
                respond(self.request, 200, "application/json", answers::whole(self.api, &asked, reply).to_string())
            }
            Err(message) => respond(self.request, 500, "application/json", error_body("api_error", message)),
        }
    }
}

/// Both vendors' clients read this shape.
fn error_body(kind: &str, message: &str) -> String {
    json!({"type": "error", "error": {"type": kind, "message": message}}).to_string()
}

/// Written by hand, as tiny_http will not send `connection: close`, and in a burst it leaves new connections waiting
/// behind those that are kept open.
fn respond(request: Request, status: u16, content_type: &str, body: String) {
    let (reason, length) = (StatusCode(status).default_reason_phrase(), body.len());
    // A client's own retry of a scripted failure would take the next step of the script.
    let response = format!(
        "HTTP/1.1 {status} {reason}\r\ncontent-type: {content_type}\r\ncontent-length: {length}\r\n\
         x-should-retry: false\r\nconnection: close\r\n\r\n{body}"
    );
    let mut writer = request.into_writer();
    // An agent that has hung up is noticed by its missing answer.
    let _ = writer.write_all(response.as_bytes()).and_then(|()| writer.flush());
}
