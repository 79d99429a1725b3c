//! One run's use of its suite's MCP servers.

mod namespaced;

use std::collections::{BTreeMap, BTreeSet};

use runthrough_lang::data;
use runthrough_lang::schema::{Misfit, Schema};
use runthrough_lang::text::{show, suggest};
use runthrough_results::{Code, Json, pointer_step};
use runthrough_session::{Flow, Moment, Request, Session, Stop, ToolError, ToolResult};
use runthrough_spec::{Behavior, McpServer, Suite, Tool};
use runthrough_wire::ToolSpec;
use runthrough_wire::mcp::{McpTool, TOOLS_NOW, read_result};
use runthrough_wire::recording::Channel;
use serde_json::{Value, json};

use crate::{Host, Services};

#[derive(Default)]
pub struct McpTools {
    /// Those that the suite names, each with the index of its server.
    tools: BTreeMap<String, (usize, McpTool)>,
    /// The names of all that the servers have listed in this run.
    ever_listed: BTreeSet<String>,
    /// The keys of the store that each server showed last.
    keys: BTreeMap<String, Vec<String>>,
    /// All tools of each server with a namespace, once that has been used.
    listed: BTreeMap<String, Vec<McpTool>>,
}

impl McpTools {
    /// Fills in what the servers say of their tools, and takes out those that no server has at present.
    pub fn describe(&self, suite: &Suite, specs: &mut Vec<ToolSpec<'_>>) {
        specs.retain_mut(|spec| match self.tools.get(&*spec.name) {
            Some((_, tool)) => {
                *spec = tool.spec(tool.name.clone());
                true
            }
            None => !suite.tools.get(&*spec.name).is_some_and(|tool| is_wanted(suite, tool)),
        });
    }

    /// These are now the tools of the server with this index.
    fn learn(&mut self, suite: &Suite, index: usize, listed: Vec<McpTool>) -> Flow {
        self.tools.retain(|_, (server, _)| *server != index);
        self.ever_listed.extend(listed.iter().map(|tool| tool.name.clone()));
        for tool in listed
            .into_iter()
            .filter(|listed| suite.tools.get(&*listed.name).is_some_and(|tool| is_wanted(suite, tool)))
        {
            if let Some((other, tool)) = self.tools.insert(tool.name.clone(), (index, tool)) {
                let (other, server) = (&suite.mcp[other].name, &suite.mcp[index]);
                let message =
                    format!("the MCP servers `{other}` and `{}` both have a tool `{}`", server.name, tool.name);
                return Err(Stop::broken(Code::Duplicate, message, &server.span));
            }
        }
        Ok(())
    }

    fn never_listed<'s>(&self, suite: &'s Suite) -> impl Iterator<Item = &'s Tool> {
        suite.tools.values().filter(|tool| is_wanted(suite, tool) && !self.ever_listed.contains(&tool.name))
    }
}

/// Whether the suite expects it of a server, under its bare name.
fn is_wanted(suite: &Suite, tool: &Tool) -> bool {
    matches!(tool.behavior, Behavior::Mcp) && suite.server_of(&tool.name).is_none()
}

fn tools_now(result: &Value) -> Option<Vec<McpTool>> {
    serde_json::from_value(result.get(TOOLS_NOW)?.clone()).ok()
}

/// The request's tools as a model is told of them.
pub fn tool_specs<'a>(
    now: Moment<'a, '_>,
    services: &mut Services<'_, '_>,
    request: &Request<'a>,
) -> Flow<Vec<ToolSpec<'a>>> {
    let mut specs = request.tool_specs(now);
    services.mcp.describe(now.setting.suite, &mut specs);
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
    let servers = || suite.mcp.iter().enumerate().filter(|(_, server)| server.namespace.is_none());
    for (index, server) in servers() {
        let listed = list_tools(session.now(), services, server)?;
        services.mcp.learn(suite, index, listed)?;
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
    let Some(tool) = services.mcp.never_listed(suite).next() else { return Ok(()) };
    for (_, server) in servers() {
        let (asked, tag) =
            (json!({"server": server.name, "capability": "listChanged"}), services.session_tag(session.now()));
        let ask = |host: &mut dyn Host| {
            host.servers().may_change_tools(server, &tag).map_err(|reason| unreachable(server, &reason))
        };
        if services.exchange(session.now(), Channel::Mcp, asked, &server.span, ask)? {
            return Ok(());
        }
    }
    let message = format!("neither the pack nor an MCP server has the tool `{}`", tool.name);
    Err(Stop::broken(Code::UnknownName, message, &tool.span).hint(suggest(&tool.name, &services.mcp.ever_listed)))
}

/// At the end of a run. A server that adds tools as it goes must list each that the pack names in some run.
pub fn note_unlisted(session: &mut Session<'_>, services: &Services<'_, '_>) {
    for tool in services.mcp.never_listed(session.now().setting.suite) {
        session.warn(Code::UnusedTools, format!("no MCP server ever listed the tool `{}`", tool.name), &tool.span);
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
        let text = format!("no MCP server has the tool `{}` at present", tool.name);
        if now.setting.refusals_fail {
            return Err(Stop::failed(Code::NotOffered, text, now.here()));
        }
        return Ok((Err(ToolError { kind: runthrough_results::ToolErrorKind::NotOffered, text }), None));
    };
    if let Some(Err(Misfit::Rules(broken))) =
        Schema::of_outside(&described.parameters).map(|schema| schema.check(arguments))
    {
        return Ok((Err(ToolError::invalid(&broken)), None));
    }
    let (index, server) = (*index, &now.setting.suite.mcp[*index]);
    let answer = send(now, services, server, &tool.name, arguments)?;
    if let Some(listed) = tools_now(&answer) {
        services.mcp.learn(now.setting.suite, index, listed)?;
    }
    let result = read_result(&answer);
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
