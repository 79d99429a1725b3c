//! A connection to an MCP server, over standard input and output or over streamable HTTP.

use reqwest::header::{HeaderName, HeaderValue};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use runthrough_engine::lang::text::clip;
use runthrough_engine::spec::{McpServer, McpTransport};
use runthrough_engine::wire::mcp::McpTool;
use serde_json::{Value, json};

use crate::child::{self, Process, Scratch};
use crate::environment::Environment;
use crate::net::{Network, causes};
use crate::runtime::runtime;

type Service = RunningService<RoleClient, ()>;

/// Its errors follow the words "the MCP server".
pub struct Connection {
    service: Service,
    process: Option<(Process, Scratch)>,
    pub tools: Vec<McpTool>,
    timeout: Duration,
    has_failed: bool,
}

impl Connection {
    pub fn open(server: &McpServer, network: &Network, environment: &Environment) -> Result<Self, String> {
        // Nearly all servers take the older handshake, and some do not survive being asked for the newer.
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let open = |mode| Self::open_with(server, network, environment, mode);
        let mut connection = open(ClientLifecycleMode::Initialize)
            .or_else(|first| if first.was_refused { open(newer).map_err(|_| first) } else { Err(first) })
            .map_err(|failure| failure.message)?;
        let listed = within(connection.timeout, connection.service.list_all_tools());
        let tools = listed
            .and_then(|listed| listed.map_err(|error| causes(&error)))
            .and_then(|tools| serde_json::from_value(json!(tools)).map_err(|error| error.to_string()));
        connection.tools =
            tools.map_err(|reason| connection.fail(&format!("did not list its tools: {reason}"), environment))?;
        Ok(connection)
    }

    fn open_with(
        server: &McpServer,
        network: &Network,
        environment: &Environment,
        mode: ClientLifecycleMode,
    ) -> Result<Self, StartFailure> {
        let (timeout, _inside) = (Duration::from_millis(server.timeout_ms), runtime().enter());
        let (service, mut process) = match &server.transport {
            McpTransport::Command { words, variables, folder } => {
                let scratch = Scratch::new()?;
                let own = [("RUNTHROUGH_SCRATCH", scratch.path().to_string_lossy().into_owned())];
                let mut command = child::command(words, variables, &own, environment)?;
                command.current_dir(environment.folder.join(folder));
                let (process, input, output) = Process::start(command)?;
                let pipes = tokio::process::ChildStdout::from_std(output)
                    .and_then(|output| Ok((output, tokio::process::ChildStdin::from_std(input)?)));
                (handshake(pipes.map_err(|error| error.to_string())?, mode, timeout), Some((process, scratch)))
            }
            McpTransport::Sse { url, headers } => {
                let url = environment.expand(url, &[], false)?;
                let connecting =
                    super::sse::connect(network.client.for_url(&url)?, &url, http_headers(headers, environment)?);
                (handshake(within(timeout, connecting)??, mode, timeout), None)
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
                    ),
                    None,
                )
            }
        };
        let service = service.map_err(|failure| StartFailure {
            message: with_log(&failure.message, process.as_mut(), environment),
            ..failure
        })?;
        Ok(Self { service, process, tools: Vec::new(), timeout, has_failed: false })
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
            Ok(Err(error)) => causes(&error),
            Err(reason) => reason,
        };
        Err(self.fail(&format!("gave no result for `{tool}`: {reason}"), environment))
    }

    fn fail(&mut self, message: &str, environment: &Environment) -> String {
        self.has_failed = true;
        with_log(message, self.process.as_mut(), environment)
    }

    /// Whether it still works, and no session has left a file in its scratch folder.
    pub fn is_clean(&mut self) -> bool {
        self.process.iter().for_each(|(process, _)| process.forget_log());
        !self.has_failed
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
) -> Result<Service, StartFailure> {
    within(timeout, serve_client_with_lifecycle((), transport, mode))?.map_err(|error| match &error {
        ClientInitializeError::TransportError { error, .. } => causes(&*error.error).into(),
        _ => StartFailure {
            was_refused: matches!(error, ClientInitializeError::JsonRpcError(_)),
            ..causes(&error).into()
        },
    })
}

fn within<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, String> {
    runtime()
        .block_on(async { tokio::time::timeout(timeout, work).await })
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
