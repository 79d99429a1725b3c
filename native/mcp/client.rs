//! A connection to an MCP server, over standard input and output or over streamable HTTP.

use reqwest::header::{HeaderName, HeaderValue};
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use runthrough_engine::lang::text::clip;
use runthrough_engine::spec::{McpServer, McpTransport};
use runthrough_engine::wire::mcp::{McpTool, TOOLS_NOW};
use serde_json::{Value, json};

use super::incoming::{Noticed, Watched, checked_lines};
use crate::child::{self, Process, Scratch};
use crate::environment::Environment;
use crate::net::{Network, causes};
use crate::runtime::runtime;

const MOST_PAGES: usize = 1_000;

type Service = RunningService<RoleClient, ()>;

/// Its errors follow the words "the MCP server".
pub struct Connection {
    service: Service,
    process: Option<(Process, Scratch)>,
    pub tools: Vec<McpTool>,
    timeout: Duration,
    noticed: Arc<Noticed>,
    /// It has failed, or its tools are no longer those with which it began.
    is_spent: bool,
}

impl Connection {
    pub fn open(server: &McpServer, network: &Network, environment: &Environment) -> Result<Self, String> {
        // Nearly all servers take the older handshake, and some do not survive being asked for the newer.
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let open = |mode| Self::open_with(server, network, environment, mode);
        let mut connection = open(ClientLifecycleMode::Initialize)
            .or_else(|first| if first.was_refused { open(newer).map_err(|_| first) } else { Err(first) })
            .map_err(|failure| failure.message)?;
        connection.tools = connection.list_tools(environment)?;
        Ok(connection)
    }

    fn list_tools(&mut self, environment: &Environment) -> Result<Vec<McpTool>, String> {
        let every_page = async {
            let (mut tools, mut cursor) = (Vec::new(), None);
            for _ in 0..MOST_PAGES {
                let asked = PaginatedRequestParams::default().with_cursor(cursor);
                let page = self.service.list_tools(Some(asked)).await.map_err(|error| causes(&error))?;
                tools.extend(page.tools);
                // The official clients take an empty cursor for none.
                cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
                if cursor.is_none() {
                    return serde_json::from_value(json!(tools)).map_err(|error| error.to_string());
                }
            }
            Err(format!("the list has over {MOST_PAGES} pages"))
        };
        within(self.timeout, every_page)
            .flatten()
            .map_err(|reason| self.fail("did not list its tools", &reason, environment))
    }

    pub fn may_change_tools(&self) -> bool {
        self.service.peer_info().is_some_and(|about| {
            about.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true))
        })
    }

    /// As [`Self::call`], with the server's tools if they have changed. Over HTTP its word of that may come late, so one
    /// that may change them is always asked.
    pub fn call_and_follow(
        &mut self,
        tool: &str,
        arguments: &Value,
        session: &str,
        environment: &Environment,
    ) -> Result<Value, String> {
        let mut result = self.call(tool, arguments, session, environment)?;
        if self.noticed.take_change_of_tools() || self.may_change_tools() {
            let tools = self.list_tools(environment)?;
            if tools != self.tools {
                result[TOOLS_NOW] = json!(tools);
                (self.tools, self.is_spent) = (tools, true);
            }
        }
        Ok(result)
    }

    fn open_with(
        server: &McpServer,
        network: &Network,
        environment: &Environment,
        mode: ClientLifecycleMode,
    ) -> Result<Self, StartFailure> {
        let (timeout, _inside) = (Duration::from_millis(server.timeout_ms), runtime().enter());
        let noticed = Arc::<Noticed>::default();
        let (service, mut process) = match &server.transport {
            McpTransport::Command { words, variables, folder } => {
                let scratch = Scratch::new()?;
                let own = [("RUNTHROUGH_SCRATCH", scratch.path().to_string_lossy().into_owned())];
                let mut command = child::command(words, variables, &own, environment)?;
                command.current_dir(environment.folder.join(folder));
                let (process, input, output) = Process::start(command)?;
                let pipes = tokio::process::ChildStdout::from_std(output).and_then(|output| {
                    Ok((checked_lines(output, noticed.clone()), tokio::process::ChildStdin::from_std(input)?))
                });
                (
                    handshake(pipes.map_err(|error| error.to_string())?, mode, timeout, &noticed),
                    Some((process, scratch)),
                )
            }
            McpTransport::Sse { url, headers } => {
                let url = environment.expand(url, &[], false)?;
                let connecting =
                    super::sse::connect(network.client.for_url(&url)?, &url, http_headers(headers, environment)?);
                let (output, input) = tokio::io::split(within(timeout, connecting)??);
                (handshake((checked_lines(output, noticed.clone()), input), mode, timeout, &noticed), None)
            }
            McpTransport::Http { url, headers } => {
                let url = environment.expand(url, &[], false)?;
                let headers = http_headers(headers, environment)?;
                // Beginning a lost session again would repeat the call that found it lost.
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers)
                    .reinit_on_expired_session(false);
                (
                    handshake(
                        StreamableHttpClientTransport::with_client(network.client.for_url(&url)?, config),
                        mode,
                        timeout,
                        &noticed,
                    ),
                    None,
                )
            }
        };
        let service = service.map_err(|failure| StartFailure {
            message: with_log(&failure.message, process.as_mut(), environment),
            ..failure
        })?;
        Ok(Self { service, process, tools: Vec::new(), timeout, noticed, is_spent: false })
    }

    /// Gives the `CallToolResult`. It is sent once, as a tool may not be safe to repeat.
    pub fn call(
        &mut self,
        tool: &str,
        arguments: &Value,
        session: &str,
        environment: &Environment,
    ) -> Result<Value, String> {
        let call = json!({"name": tool, "arguments": arguments, "_meta": {"runthrough/session": session}});
        let call: CallToolRequestParams = serde_json::from_value(call).map_err(|error| error.to_string())?;
        let reason = match within(self.timeout, self.service.peer().call_tool(call)) {
            Ok(Ok(result)) => return Ok(json!(result)),
            Ok(Err(ServiceError::McpError(error))) => {
                return Ok(json!({"isError": true, "content": [{"type": "text", "text": error.message}]}));
            }
            Ok(Err(ServiceError::TransportSend(error))) => causes(&*error.error),
            Ok(Err(error)) => causes(&error),
            Err(reason) => reason,
        };
        Err(self.fail(&format!("gave no result for `{tool}`"), &reason, environment))
    }

    fn fail(&mut self, what: &str, reason: &str, environment: &Environment) -> String {
        self.is_spent = true;
        let reason = self.noticed.garbled.get().map_or(reason, String::as_str);
        with_log(&format!("{what}: {reason}"), self.process.as_mut(), environment)
    }

    /// Whether it still works, and no session has left a file in its scratch folder.
    pub fn is_clean(&mut self) -> bool {
        self.process.iter().for_each(|(process, _)| process.forget_log());
        !self.is_spent
            && self.process.as_mut().is_none_or(|(process, scratch)| process.is_running() && scratch.is_empty())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // This closes a process's input, or ends the session at an address.
        let _ = within(child::GRACE, self.service.close());
    }
}

fn http_headers<M: FromIterator<(HeaderName, HeaderValue)>>(
    written: &[(String, String)],
    environment: &Environment,
) -> Result<M, String> {
    let header = |(name, value): (String, String)| Some((name.parse().ok()?, value.parse().ok()?));
    environment
        .headers(written)?
        .into_iter()
        .map(header)
        .collect::<Option<_>>()
        .ok_or_else(|| "a header is not valid HTTP".to_owned())
}

struct StartFailure {
    message: String,
    /// The server is there, and said no.
    was_refused: bool,
}

impl From<String> for StartFailure {
    fn from(reason: String) -> Self {
        Self { message: format!("did not start: {reason}"), was_refused: false }
    }
}

fn handshake<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
    mode: ClientLifecycleMode,
    timeout: Duration,
    noticed: &Arc<Noticed>,
) -> Result<Service, StartFailure> {
    let transport = Watched(transport.into_transport(), noticed.clone());
    within(timeout, serve_client_with_lifecycle((), transport, mode))?.map_err(|error| match &error {
        _ if let Some(reason) = noticed.garbled.get() => reason.clone().into(),
        ClientInitializeError::TransportError { error, .. } => causes(&*error.error).into(),
        _ => StartFailure {
            was_refused: matches!(error, ClientInitializeError::JsonRpcError(_)),
            ..causes(&error).into()
        },
    })
}

fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, String> {
    crate::halt::block_on(async { tokio::time::timeout(timeout, work).await })?
        .map_err(|_| format!("its timeout of {timeout:?} passed"))
}

fn with_log(message: &str, process: Option<&mut (Process, Scratch)>, environment: &Environment) -> String {
    const SHOWN_LINES: usize = 12;
    let log = process.map(|(process, _)| process.stop_and_read_log(environment)).unwrap_or_default();
    let mut last: Vec<_> = log.lines().rev().take(SHOWN_LINES).map(clip).collect();
    last.reverse();
    match last.join("\n") {
        end if !end.is_empty() => format!("{message}; its standard error ends:\n{end}"),
        _ => message.to_owned(),
    }
}
