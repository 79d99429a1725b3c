//! One run's use of its suite's MCP servers.

mod namespaced;

use std::collections::BTreeMap;

use runthrough_lang::data;
use runthrough_lang::schema::{Misfit, Schema};
use runthrough_lang::text::{show, suggest};
use runthrough_results::{Code, Json, pointer_step};
use runthrough_session::{Flow, Moment, Request, Session, Stop, ToolError, ToolResult};
use runthrough_spec::{Behavior, McpServer, Tool};
use runthrough_wire::ToolSpec;
use runthrough_wire::mcp::{McpTool, read_result};
use runthrough_wire::recording::Channel;
use serde_json::{Value, json};

use crate::Services;

#[derive(Default)]
pub struct McpTools {
    /// Those that the suite names, each with the index of its server.
    tools: BTreeMap<String, (usize, McpTool)>,
    /// The keys of the store that each server showed last.
    keys: BTreeMap<String, Vec<String>>,
    /// All tools of each server with a namespace, once that has been used.
    listed: BTreeMap<String, Vec<McpTool>>,
}

impl McpTools {
    /// Fills in what the servers say of their tools.
    pub fn describe(&self, specs: &mut [ToolSpec<'_>]) {
        for spec in specs {
            if let Some((_, tool)) = self.tools.get(&*spec.name) {
                *spec = tool.spec(tool.name.clone());
            }
        }
    }
}

/// The request's tools as a model is told of them.
pub fn tool_specs<'a>(
    now: Moment<'a, '_>,
    services: &mut Services<'_, '_>,
    request: &Request<'a>,
) -> Flow<Vec<ToolSpec<'a>>> {
    let mut specs = request.tool_specs(now);
    services.mcp.describe(&mut specs);
    specs.retain(|spec| now.setting.suite.server_of(&spec.name).is_none());
    specs.extend(namespaced::offered(now, services, &request.tools)?);
    Ok(specs)
}

fn list_tools(now: Moment<'_, '_>, services: &mut Services<'_, '_>, server: &McpServer) -> Flow<Vec<McpTool>> {
    let session = services.session_tag(now);
    services.exchange(now, Channel::Mcp, json!({"server": server.name}), &server.span, |host| {
        if let Some(reason) = host.servers().why_unusable(server) {
            return Err(unreachable(server, &format!("cannot be used: {reason}")));
        }
        host.servers().connect(server, &session).map_err(|reason| unreachable(server, &reason))
    })
}

/// Learns the servers' tools, and starts the store as they show it.
pub fn connect(session: &mut Session<'_>, services: &mut Services<'_, '_>) -> Flow {
    let suite = session.now().setting.suite;
    let wanted = || {
        suite
            .tools
            .values()
            .filter(|tool| matches!(tool.behavior, Behavior::Mcp) && suite.server_of(&tool.name).is_none())
    };
    let mut all_names = Vec::new();
    for (index, server) in suite.mcp.iter().enumerate().filter(|(_, server)| server.namespace.is_none()) {
        let listed = list_tools(session.now(), services, server)?;
        all_names.extend(listed.iter().map(|tool| tool.name.clone()));
        for tool in listed.into_iter().filter(|listed| wanted().any(|tool| tool.name == listed.name)) {
            if let Some((other, tool)) = services.mcp.tools.insert(tool.name.clone(), (index, tool)) {
                let message = format!(
                    "the MCP servers `{}` and `{}` both have a tool `{}`",
                    suite.mcp[other].name, server.name, tool.name
                );
                return Err(Stop::broken(Code::Duplicate, message, &server.span));
            }
        }
        if let Some(store) = read_store(session.now(), services, server)? {
            let own = &session.conversation().saved().store;
            if let Some(key) = services.mcp.keys[&server.name]
                .iter()
                .find(|key| own.get(key).is_some_and(|own| store.get(key) != Some(own)))
            {
                let message = format!(
                    "the MCP server `{}` holds `{key}` itself, so the `store` that is written for it has no effect",
                    server.name
                );
                session.warn(Code::UnusedInput, message, &session.now().setting.scenario.span);
            }
            session.start_with_store(store);
        }
    }
    match wanted().find(|tool| !services.mcp.tools.contains_key(&tool.name)) {
        Some(tool) => {
            let message = format!("neither the pack nor an MCP server has the tool `{}`", tool.name);
            Err(Stop::broken(Code::UnknownName, message, &tool.span).hint(suggest(&tool.name, &all_names)))
        }
        None => Ok(()),
    }
}

pub fn call(
    now: Moment<'_, '_>,
    services: &mut Services<'_, '_>,
    tool: &Tool,
    arguments: &Value,
) -> Flow<(ToolResult, Option<Json>)> {
    if let Some((server, own_name)) = now.setting.suite.server_of(&tool.name) {
        return Ok((namespaced::call(now, services, server, own_name, arguments)?, None));
    }
    let Some((index, described)) = services.mcp.tools.get(&tool.name) else {
        return Err(Stop::broken(
            Code::Unavailable,
            format!("the server of `{}` is not connected", tool.name),
            &tool.span,
        ));
    };
    if let Ok(Err(Misfit::Rules(broken))) =
        Schema::new(described.parameters.clone()).map(|schema| schema.check(arguments))
    {
        return Ok((Err(ToolError::invalid(&broken)), None));
    }
    let server = &now.setting.suite.mcp[*index];
    let result = read_result(&send(now, services, server, &tool.name, arguments)?);
    Ok((
        result.map_err(|text| ToolError { kind: runthrough_results::ToolErrorKind::Failed, text }),
        read_store(now, services, server)?,
    ))
}

fn send(
    now: Moment<'_, '_>,
    services: &mut Services<'_, '_>,
    server: &McpServer,
    tool: &str,
    arguments: &Value,
) -> Flow<Value> {
    let (asked, session) =
        (json!({"server": server.name, "tool": tool, "arguments": arguments}), services.session_tag(now));
    services.exchange(now, Channel::Mcp, asked, &server.span, |host| {
        host.servers().call(server, tool, arguments, &session).map_err(|reason| unreachable(server, &reason))
    })
}

/// The session's store, with this server's keys as they now are.
fn read_store(now: Moment<'_, '_>, services: &mut Services<'_, '_>, server: &McpServer) -> Flow<Option<Json>> {
    let Some(tool) = &server.store else { return Ok(None) };
    let broken = |what: String| {
        Stop::broken(Code::WrongValue, format!("`{tool}`, the `store` of `{}`, {what}", server.name), &server.span)
    };
    let shown = match read_result(&send(now, services, server, tool, &json!({}))?) {
        Ok(Value::Object(shown)) => shown,
        Ok(other) => return Err(broken(format!("gave {}, which is not an object", show(&other)))),
        Err(error) => return Err(broken(format!("failed: {error}"))),
    };
    let mut store = now.conversation.saved().store.clone();
    let earlier = services.mcp.keys.insert(server.name.clone(), shown.keys().cloned().collect());
    earlier.iter().flatten().for_each(|key| store.set(&pointer_step(key), None));
    shown.into_iter().for_each(|(key, value)| store.set(&pointer_step(&key), Some(data::from_value(value))));
    Ok(Some(store))
}

fn unreachable(server: &McpServer, reason: &str) -> Stop {
    Stop::broken(Code::McpFault, format!("the MCP server `{}` {reason}", server.name), &server.span)
}
