//! Serves tools over MCP. The engine lists and runs them.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use runthrough_engine::drivers::{AgentEvent, AgentReply};
use runthrough_results::json;
use serde_json::{Value, json};

/// Blocks until there is a reply. `None` if there will be none.
pub type Ask = Arc<dyn Fn(AgentEvent) -> Option<AgentReply> + Send + Sync>;

#[derive(Clone)]
pub struct Tools(Ask);

pub fn over_http(ask: Ask) -> StreamableHttpService<Tools, NeverSessionManager> {
    let mut config = StreamableHttpServerConfig::default();
    (config.legacy_session_mode, config.json_response) = (false, true);
    StreamableHttpService::new(move || Ok(Tools(ask.clone())), Arc::default(), config)
}

/// Returns when the client closes standard input.
#[cfg(feature = "cli")]
pub fn over_stdio(ask: Ask) -> Result<(), String> {
    crate::runtime::runtime().block_on(async {
        let running = rmcp::serve_server(Tools(ask), rmcp::transport::stdio())
            .await
            .map_err(|error| format!("no MCP client began a session: {error}"))?;
        running.waiting().await.map(drop).map_err(|error| error.to_string())
    })
}

impl Tools {
    async fn ask(&self, event: AgentEvent) -> Option<AgentReply> {
        let ask = self.0.clone();
        tokio::task::spawn_blocking(move || ask(event)).await.ok()?
    }
}

fn internal(problem: impl ToString) -> ErrorData {
    ErrorData::internal_error(problem.to_string(), None)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("runthrough", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let Some(AgentReply::Tools(tools)) = self.ask(AgentEvent::ListTools).await else {
            return Err(internal("the run is over"));
        };
        serde_json::from_value(json!(tools)).map(ListToolsResult::with_all_items).map_err(internal)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let event =
            AgentEvent::CallTool { name: call.name.into_owned(), arguments: call.arguments.unwrap_or_default().into() };
        let Some(AgentReply::Result(result)) = self.ask(event).await else { return Err(internal("the run is over")) };
        let text = |text: String| vec![rmcp::model::ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match result {
            Ok(Value::String(answer)) => CallToolResult::success(text(answer)),
            Ok(object @ Value::Object(_)) => CallToolResult::structured(object),
            Ok(other) => CallToolResult::success(text(json::compact(&other))),
            Err(error) => CallToolResult::error(text(error)),
        }))
    }
}
