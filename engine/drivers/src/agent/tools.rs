//! The pack's own tools, for a client of MCP.

use runthrough_session::{Flow, Session, Setting, served_tools};
use runthrough_wire::mcp::McpTool;
use runthrough_wire::observation::SeenCall;
use serde_json::Value;

use crate::{AgentReply, Services};

pub fn list(setting: Setting<'_>) -> AgentReply {
    let tools = served_tools(setting).into_iter().map(|spec| {
        let mut parameters = spec.parameters.into_owned();
        // MCP demands it.
        parameters["type"] = "object".into();
        McpTool { name: spec.name.into_owned(), description: spec.description.into_owned(), parameters }
    });
    AgentReply::Tools(tools.collect())
}

pub fn call(
    session: &mut Session<'_>,
    services: &mut Services<'_, '_>,
    name: &str,
    arguments: Value,
) -> Flow<(AgentReply, SeenCall)> {
    let (result, seen) = session.serve_call(services, name, arguments)?;
    Ok((AgentReply::Result(result.map_err(|error| error.text)), seen))
}
