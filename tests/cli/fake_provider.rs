//! A loopback server that stands in for a model provider, in both APIs, and for any other HTTP endpoint.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::{Value, json};

/// The values of a provider's `api`.
pub const APIS: [&str; 2] = ["openai", "anthropic"];

/// Every reply reports 10 input and 5 output tokens. Dropping it stops the server.
pub struct FakeProvider {
    /// Such as `http://127.0.0.1:40000`. As a `base_url` it serves both APIs.
    pub url: String,
    server: Arc<tiny_http::Server>,
    listener: Option<JoinHandle<()>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Counts from 1.
    pub number: usize,
    pub method: String,
    /// With the query.
    pub path: String,
    /// `null` unless it is JSON.
    pub body: Value,
    headers: Vec<(String, String)>,
}

pub enum Answer {
    /// A model's text and calls, in the API that was asked.
    Reply(String, Vec<(String, Value)>),
    /// A status, headers and a body, sent as they are.
    Raw(u16, Vec<(&'static str, String)>, String),
}

pub fn say(text: impl Into<String>) -> Answer {
    Answer::Reply(text.into(), Vec::new())
}

pub fn call(tool: &str, arguments: Value) -> Answer {
    Answer::Reply(String::new(), vec![(tool.to_owned(), arguments)])
}

pub fn transition(event: &str) -> Answer {
    call("workflow__transition", json!({"event": event}))
}

pub fn raw(status: u16, body: Value) -> Answer {
    Answer::Raw(status, Vec::new(), body.to_string())
}

impl FakeProvider {
    /// Each request is answered on a thread of its own, so `answer` may wait.
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let (incoming, seen) = (server.clone(), requests.clone());
        let listener = std::thread::spawn(move || {
            for (index, mut wire) in incoming.incoming_requests().enumerate() {
                let (request, answer) = (Request::read(index + 1, &mut wire), answer.clone());
                seen.lock().unwrap().push(request.clone());
                std::thread::spawn(move || respond(wire, &request, answer(&request)));
            }
        });
        Self { url: format!("http://{}", server.server_addr()), server, listener: Some(listener), requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for FakeProvider {
    fn drop(&mut self) {
        self.server.unblock();
        self.listener.take().map(JoinHandle::join);
    }
}

impl Request {
    fn read(number: usize, wire: &mut tiny_http::Request) -> Self {
        let body = serde_json::from_reader(wire.as_reader()).unwrap_or_default();
        let header = |header: &tiny_http::Header| (header.field.to_string().to_lowercase(), header.value.to_string());
        let headers = wire.headers().iter().map(header).collect();
        Self { number, method: wire.method().to_string(), path: wire.url().to_owned(), body, headers }
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn system(&self) -> &str {
        let first = Some(&self.body["messages"][0]).filter(|message| message["role"] == "system");
        first.map_or(&self.body["system"], |message| &message["content"]).as_str().unwrap_or_default()
    }

    /// The text of the last message, or of its last block.
    pub fn last_text(&self) -> &str {
        let part = self.last_part();
        part["content"].as_str().or(part["text"].as_str()).unwrap_or_default()
    }

    /// Whether the last message is a tool's result.
    pub fn follows_a_call(&self) -> bool {
        self.last_part()["role"] == "tool" || self.last_part()["type"] == "tool_result"
    }

    fn last_part(&self) -> &Value {
        let message = self.body["messages"].as_array().and_then(|messages| messages.last()).unwrap_or(&Value::Null);
        message["content"].as_array().and_then(|blocks| blocks.last()).unwrap_or(message)
    }
}

fn respond(wire: tiny_http::Request, request: &Request, answer: Answer) {
    let (status, headers, body) = match answer {
        Answer::Reply(text, calls) => (200, Vec::new(), reply(request, text, calls).to_string()),
        Answer::Raw(status, headers, body) => (status, headers, body),
    };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    // Written by hand to close the connection: tiny_http can leave a new one waiting behind one that is kept alive.
    let head = format!("HTTP/1.1 {status} Status\r\nconnection: close\r\ncontent-type: application/json\r\n{headers}");
    let mut writer = wire.into_writer();
    // The client may have given up by now.
    let _ = write!(writer, "{head}content-length: {}\r\n\r\n{body}", body.len()).and_then(|()| writer.flush());
}

fn reply(request: &Request, text: String, calls: Vec<(String, Value)>) -> Value {
    let history = request.body["messages"].as_array().map_or(0, Vec::len);
    let calls = calls.into_iter().enumerate().map(|(index, call)| (format!("fake_{history}_{index}"), call));
    let text = Some(text).filter(|text| !text.is_empty());
    if request.path.ends_with("/v1/messages") {
        let calls =
            calls.map(|(id, (name, input))| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        let content: Value = text.map(|text| json!({"type": "text", "text": text})).into_iter().chain(calls).collect();
        return json!({"role": "assistant", "content": content, "usage": {"input_tokens": 10, "output_tokens": 5}});
    }
    let call = |(id, (name, arguments)): (_, (_, Value))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"id": id, "type": "function", "function": function})
    };
    let message = json!({"role": "assistant", "content": text, "tool_calls": calls.map(call).collect::<Value>()});
    json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
}
