//! MCP's older transport over HTTP: one stream of events from the server, and a POST for each message to it. The MCP
//! library no longer has it, so it is joined to that as a pipe of lines.

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Response, Url};
use runthrough_engine::lang::limits;
use runthrough_engine::wire::sse;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use crate::net::causes;

const PIPE_BYTES: usize = 64 << 10;

pub async fn connect(client: Client, url: &str, headers: HeaderMap) -> Result<DuplexStream, String> {
    let asked = client.get(url).headers(headers.clone()).header(ACCEPT, "text/event-stream").send().await;
    let response = asked.and_then(Response::error_for_status).map_err(|error| causes(&error.without_url()))?;
    let (base, mut events) = (response.url().clone(), Events { response, unread: Vec::new() });
    let inbox = inbox(&base, &events.next().await.unwrap_or_default())?;
    let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
    let (outgoing, mut incoming) = tokio::io::split(theirs);
    let sending = tokio::spawn(async move {
        let mut lines = BufReader::new(outgoing).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            let request = client.post(inbox.clone()).headers(headers.clone()).header(CONTENT_TYPE, "application/json");
            if request.body(line).send().await.and_then(Response::error_for_status).is_err() {
                break;
            }
        }
    });
    let receiving = tokio::spawn(async move {
        while let Some(mut message) = events.next().await {
            message.as_object_mut().map(|fields| fields.remove("event"));
            if message.get("jsonrpc").is_some() && incoming.write_all(format!("{message}\n").as_bytes()).await.is_err()
            {
                break;
            }
        }
    });
    tokio::spawn(async move {
        let _ = sending.await;
        receiving.abort();
    });
    Ok(ours)
}

/// The first event says where messages go. Another host must not get the headers.
fn inbox(base: &Url, first: &Value) -> Result<Url, String> {
    let named = first["data"].as_str().filter(|_| first["event"] == "endpoint");
    let named = named.ok_or("it sent no `endpoint` event; for a newer server, set `transport: streamable_http`")?;
    let inbox = base.join(named).ok().filter(|inbox| inbox.origin() == base.origin());
    inbox.ok_or_else(|| "its `endpoint` event names another host".to_owned())
}

struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    async fn next(&mut self) -> Option<Value> {
        while self.unread.len() <= limits::ANSWER_BYTES {
            match self.unread.windows(2).position(|pair| pair == b"\n\n") {
                Some(end) => {
                    let block: Vec<u8> = self.unread.drain(..end + 2).collect();
                    if let Some(event) = sse::read(&String::from_utf8_lossy(&block)).pop() {
                        return Some(event);
                    }
                }
                None => self.unread.extend(self.response.chunk().await.ok()??.iter().filter(|byte| **byte != b'\r')),
            }
        }
        None
    }
}
