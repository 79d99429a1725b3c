//! What a server sends, watched for two things that the MCP library passes over or tells too late.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rmcp::RoleClient;
use rmcp::model::{JsonRpcMessage, ServerNotification};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use runthrough_engine::lang::{limits, outside_json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

const PIPE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Noticed {
    has_new_tools: AtomicBool,
    /// Why its output was given up.
    pub garbled: OnceLock<String>,
}

impl Noticed {
    /// Whether the server has said so since this was last asked.
    pub fn take_change_of_tools(&self) -> bool {
        self.has_new_tools.swap(false, Ordering::SeqCst)
    }
}

/// The library hands a notification to a task of its own, which may run after the result that followed it.
pub struct Watched<T>(pub T, pub Arc<Noticed>);

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        let message = self.0.receive().await?;
        if let JsonRpcMessage::Notification(told) = &message
            && matches!(told.notification, ServerNotification::ToolListChangedNotification(_))
        {
            self.1.has_new_tools.store(true, Ordering::SeqCst);
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.0.close()
    }
}

/// The library skips a message that is not JSON, and waits on. These lines end at such a one. A stray log is no message.
pub fn checked_lines(output: impl AsyncRead + Send + Unpin + 'static, noticed: Arc<Noticed>) -> DuplexStream {
    let (checked, mut passed) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(async move {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        while let Ok(1..) = (&mut output).take(limits::ANSWER_BYTES as u64 + 1).read_until(b'\n', &mut line).await {
            match check(&std::mem::take(&mut line)) {
                Ok(text) if passed.write_all(text.as_bytes()).await.is_ok() => {}
                Ok(_) => break,
                Err(reason) => return drop(noticed.garbled.set(reason)),
            }
        }
    });
    checked
}

fn check(line: &[u8]) -> Result<String, String> {
    if line.len() > limits::ANSWER_BYTES {
        return Err(format!("its answer is over the limit of {} MiB", limits::ANSWER_BYTES >> 20));
    }
    let text = String::from_utf8_lossy(line);
    let text = outside_json::mended(text.trim_start_matches('\u{feff}'));
    match serde_json::from_str::<serde::de::IgnoredAny>(&text) {
        Err(error) if text.trim_start().starts_with('{') && text.contains("\"jsonrpc\"") => {
            Err(format!("its answer is not JSON ({error}): {}", runthrough_engine::lang::text::clip(text.trim())))
        }
        _ => Ok(text.into_owned()),
    }
}
