//! A loopback server that stands in for a model provider, in each API, and for any other HTTP endpoint.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::{Value, json};

/// The values of a provider's `api`.
pub const APIS: [&str; 5] = ["openai", "openai-responses", "anthropic", "gemini", "gemini-interactions"];

/// Every reply reports 10 input and 5 output tokens. Dropping it stops the server.
pub struct FakeProvider {
    /// Such as `http://127.0.0.1:40000`. As a `base_url` it serves all APIs.
    pub url: String,
    is_stopped: Arc<AtomicBool>,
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
    pub text: String,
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
        Self::behind(Some, answer)
    }

    /// `open` gets each connection first, to put a handshake before HTTP.
    pub fn behind<S: Read + Write>(
        open: impl Fn(TcpStream) -> Option<S> + Send + Sync + 'static,
        answer: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let (requests, answer, is_stopped) =
            (Arc::new(Mutex::new(Vec::new())), Arc::new(answer), Arc::new(AtomicBool::new(false)));
        let (seen, stopped, open) = (requests.clone(), is_stopped.clone(), Arc::new(open));
        let listener = std::thread::spawn(move || {
            for stream in socket.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (seen, answer, open) = (seen.clone(), answer.clone(), open.clone());
                std::thread::spawn(move || {
                    let mut stream = open(stream)?;
                    let mut request = Request::read(&mut stream)?;
                    let mut seen = seen.lock().unwrap();
                    request.number = seen.len() + 1;
                    seen.push(request.clone());
                    drop(seen);
                    respond(stream, &request, answer(&request));
                    Some(())
                });
            }
        });
        Self { url, is_stopped, listener: Some(listener), requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for FakeProvider {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.url.trim_start_matches("http://")));
        self.listener.take().map(JoinHandle::join);
    }
}

impl Request {
    fn read(stream: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut start = head.first()?.split(' ').map(str::to_owned);
        let headers = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let mut request = Self {
            number: 0,
            method: start.next()?,
            path: start.next()?,
            body: Value::Null,
            text: String::new(),
            headers: headers.collect(),
        };
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request.text).ok()?;
        request.body = serde_json::from_str(&request.text).unwrap_or_default();
        Some(request)
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn system(&self) -> &str {
        let first = Some(&self.body["messages"][0]).filter(|message| message["role"] == "system");
        let elsewhere = [
            &self.body["system"],
            &self.body["system_instruction"],
            &self.body["instructions"],
            &self.body["systemInstruction"]["parts"][0]["text"],
        ];
        first
            .map(|message| &message["content"])
            .into_iter()
            .chain(elsewhere)
            .find_map(Value::as_str)
            .unwrap_or_default()
    }

    /// The text of the last message, or of its last block.
    pub fn last_text(&self) -> &str {
        let part = self.last_part();
        let response = &part["functionResponse"]["response"];
        let texts = [
            &part["content"],
            &part["text"],
            &part["output"],
            &part["result"][0]["text"],
            &response["status"],
            &response["output"],
        ];
        texts.into_iter().find_map(Value::as_str).unwrap_or_default()
    }

    /// Whether the last message is a tool's result.
    pub fn follows_a_call(&self) -> bool {
        let part = self.last_part();
        part["role"] == "tool"
            || part["type"] == "tool_result"
            || part["type"] == "function_call_output"
            || part["type"] == "function_result"
            || part["functionResponse"].is_object()
    }

    fn last_part(&self) -> &Value {
        let message = self.history().last().unwrap_or(&Value::Null);
        message["content"]
            .as_array()
            .or(message["parts"].as_array())
            .and_then(|blocks| blocks.last())
            .unwrap_or(message)
    }

    pub fn history(&self) -> &[Value] {
        ["messages", "input", "contents"].iter().find_map(|key| self.body[key].as_array()).map_or(&[], Vec::as_slice)
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_else(|| self.path.rsplit(['/', ':']).nth(1).unwrap_or_default())
    }
}

fn respond(mut writer: impl Write, request: &Request, answer: Answer) {
    let (status, headers, body) = match answer {
        Answer::Reply(text, calls) => (200, Vec::new(), reply(request, text, calls).to_string()),
        Answer::Raw(status, headers, body) => (status, headers, body),
    };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let kind = if headers.contains("content-type") { "" } else { "content-type: application/json\r\n" };
    let head = format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n{kind}{headers}");

    // The client may have given up by now.
    let _ = write!(writer, "{head}content-length: {}\r\n\r\n{body}", body.len()).and_then(|()| writer.flush());
}

fn reply(request: &Request, text: String, calls: Vec<(String, Value)>) -> Value {
    let history = request.history().len();
    let calls = calls.into_iter().enumerate().map(|(index, call)| (format!("fake_{history}_{index}"), call));
    let text = Some(text).filter(|text| !text.is_empty());
    if request.path.ends_with("/responses") {
        let calls = calls.map(|(id, (name, input))| json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}));
        let message = text.map(
            |text| json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
        );
        let output: Value = message.into_iter().chain(calls).collect();
        return json!({"status": "completed", "output": output, "usage": {"input_tokens": 10, "output_tokens": 5}});
    }
    if request.path.ends_with("/interactions") {
        let calls = calls
            .map(|(id, (name, input))| json!({"type": "function_call", "id": id, "name": name, "arguments": input}));
        let said = text.map(|text| json!({"type": "model_output", "content": [{"type": "text", "text": text}]}));
        let steps: Value = said.into_iter().chain(calls).collect();
        return json!({"status": "completed", "steps": steps, "usage": {"total_input_tokens": 10, "total_output_tokens": 5}});
    }
    if request.path.ends_with(":generateContent") {
        let calls = calls.map(|(_, (name, input))| json!({"functionCall": {"name": name, "args": input}}));
        let content = json!({"role": "model", "parts": text.map(|text| json!({"text": text})).into_iter().chain(calls).collect::<Value>()});
        let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 5});
        return json!({"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage});
    }
    if request.path.ends_with("/v1/messages") {
        let calls =
            calls.map(|(id, (name, input))| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
        let content: Value = text.map(|text| json!({"type": "text", "text": text})).into_iter().chain(calls).collect();
        return json!({"role": "assistant", "content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 10, "output_tokens": 5}});
    }
    let call = |(id, (name, arguments)): (_, (_, Value))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"id": id, "type": "function", "function": function})
    };
    let message = json!({"role": "assistant", "content": text, "tool_calls": calls.map(call).collect::<Value>()});
    json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})
}
