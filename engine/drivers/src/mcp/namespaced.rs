//! Servers whose tools are named `mcp__SERVER__TOOL`. Each is started when a run first needs it.

use runthrough_lang::schema::{Misfit, Schema};
use runthrough_lang::text::suggest;
use runthrough_results::ToolErrorKind;
use runthrough_session::{Flow, Moment, ToolError, ToolResult};
use runthrough_spec::{McpServer, names_tool};
use runthrough_wire::ToolSpec;
use runthrough_wire::mcp::{McpTool, read_result_as_text};
use serde_json::Value;

use crate::Services;

fn tools_of<'s>(now: Moment<'_, '_>, services: &'s mut Services<'_, '_>, server: &McpServer) -> Flow<&'s [McpTool]> {
    if !services.mcp.listed.contains_key(&server.name) {
        let listed = super::list_tools(now, services, server)?;
        services.mcp.listed.insert(server.name.clone(), listed);
    }
    Ok(&services.mcp.listed[&server.name])
}

/// The tools that these patterns name.
pub fn offered(
    now: Moment<'_, '_>,
    services: &mut Services<'_, '_>,
    patterns: &[&str],
) -> Flow<Vec<ToolSpec<'static>>> {
    let mut specs = Vec::new();
    for server in now.setting.suite.mcp.iter() {
        let Some(namespace) = &server.namespace else { continue };
        if !patterns.iter().any(|pattern| pattern.starts_with(&namespace.prefix)) {
            continue;
        }
        for tool in tools_of(now, services, server)? {
            let name = format!("{}{}", namespace.prefix, tool.name);
            if namespace.own_name(&name).is_some() && patterns.iter().any(|pattern| names_tool(pattern, &name)) {
                specs.push(tool.spec(name));
            }
        }
    }
    Ok(specs)
}

pub fn call(
    now: Moment<'_, '_>,
    services: &mut Services<'_, '_>,
    server: &McpServer,
    name: &str,
    arguments: &Value,
) -> Flow<ToolResult> {
    let tools = tools_of(now, services, server)?;
    let Some(tool) = tools.iter().find(|tool| tool.name == name) else {
        let hint =
            suggest(name, tools.iter().map(|tool| &tool.name)).map(|hint| format!("; {hint}")).unwrap_or_default();
        return Ok(Err(ToolError { kind: ToolErrorKind::NotOffered, text: format!("tool not found: {name}{hint}") }));
    };
    let mut arguments = arguments.clone();
    if let Some(schema) = Schema::of_outside(&tool.parameters) {
        schema.coerce(&mut arguments);
        if let Err(Misfit::Rules(broken)) = schema.check(&arguments) {
            return Ok(Err(ToolError::invalid(&broken)));
        }
    }
    let result = super::send(now, services, server, name, &arguments)?;
    if let Some(tools) = super::tools_now(&result) {
        services.mcp.listed.insert(server.name.clone(), tools);
    }
    Ok(read_result_as_text(&result).map_err(|text| ToolError { kind: ToolErrorKind::Failed, text }))
}
