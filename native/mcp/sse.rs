//! MCP's older transport over HTTP: one stream of events from the server, and a POST for each message to it. The MCP
//! library no longer has it, so it is joined to that as a pipe of lines.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Response, Url};
use runthrough_engine::lang::limits;

use sse_stream::{Sse, SseStream};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio_stream::{Stream, StreamExt};

use crate::net::causes;

const PIPE_BYTES: usize = 64 << 10;

pub async fn connect(client: Client, url: &str, headers: HeaderMap) -> Result<DuplexStream, String> {
    let asked = client.get(url).headers(headers.clone()).header(ACCEPT, "text/event-stream").send().await;
    let response = asked.and_then(Response::error_for_status).map_err(|error| causes(&error.without_url()))?;
    let (base, events) = (response.url().clone(), events_of(response));
    // A comment or a retry time may come first.
    let mut events = events.filter(|event| event.data.is_some());
    let inbox = inbox(&base, events.next().await)?;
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
        while let Some(event) = events.next().await {
            // JSON has a line break only where a space may stand.
            let message = event.data.unwrap_or_default().replace('\n', " ") + "\n";
            if message.contains("\"jsonrpc\"") && incoming.write_all(message.as_bytes()).await.is_err() {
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

/// An error ends the events, as does one that is too long to hold.
fn events_of(response: Response) -> impl Stream<Item = Sse> + Unpin {
    let since_last = Arc::new(AtomicUsize::new(0));
    let counted = since_last.clone();
    let bytes = response.bytes_stream().take_while(move |chunk| {
        let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
        counted.fetch_add(length, Ordering::Relaxed) <= limits::ANSWER_BYTES
    });
    Box::pin(SseStream::from_bytes_stream(bytes).map_while(move |event| {
        since_last.store(0, Ordering::Relaxed);
        event.ok()
    }))
}

/// The first event says where messages go. Another host must not get the headers.
fn inbox(base: &Url, first: Option<Sse>) -> Result<Url, String> {
    let named = first.filter(|first| first.event.as_deref() == Some("endpoint")).and_then(|first| first.data);
    let named = named.ok_or("it sent no `endpoint` event; for a newer server, set `transport: streamable_http`")?;
    let inbox = base.join(&named).ok().filter(|inbox| inbox.origin() == base.origin());
    inbox.ok_or_else(|| "its `endpoint` event names another host".to_owned())
}
