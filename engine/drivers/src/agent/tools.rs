//! The pack's own tools, for a client of MCP.

use runthrough_session::{Flow, Observer, run_served_tool, served_tools};
use runthrough_wire::mcp::McpTool;
use serde_json::Value;

use crate::{AgentReply, Services};

pub fn list(observer: &mut Observer<'_, '_>) -> AgentReply {
    observer.reported().uses_served_tools = true;
    let tools = served_tools(observer.now().setting).into_iter().map(|spec| {
        let mut parameters = spec.parameters.into_owned();
        // MCP demands it.
        parameters["type"] = "object".into();
        McpTool { name: spec.name.into_owned(), description: spec.description.into_owned(), parameters }
    });
    AgentReply::Tools(tools.collect())
}

pub fn call(
    observer: &mut Observer<'_, '_>,
    services: &mut Services<'_, '_>,
    name: &str,
    arguments: Value,
) -> Flow<AgentReply> {
    observer.reported().uses_served_tools = true;
    run_served_tool(observer, services, name, arguments).map(AgentReply::Result)
}
