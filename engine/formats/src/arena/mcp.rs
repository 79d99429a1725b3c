//! `spec.mcp_servers`.

use runthrough_lang::files::join;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::{McpServer, McpTransport, Namespace};

const DEFAULT_TIMEOUT_MS: u32 = 30_000;
const OF_A_COMMAND: [&str; 4] = ["command", "args", "env", "working_dir"];
const OTHER_KEYS: [&str; 9] =
    ["name", "url", "headers", "transport", "timeout_ms", "tool_filter", "source", "scope", "source_args"];

pub fn read(arena: Fields<'_>) -> Vec<McpServer> {
    let mut servers: Vec<McpServer> = Vec::new();
    for server in arena.items("mcp_servers").filter_map(server) {
        if servers.iter().any(|other| other.name == server.name) {
            arena.node.sink.push(server.span.error(Code::Duplicate, format!("duplicate MCP server `{}`", server.name)));
        }
        servers.push(server);
    }
    servers
}

/// The `source` of a server that would have to be provisioned.
pub fn provisioned(arena: Fields<'_>) -> Option<Node<'_>> {
    arena.items("mcp_servers").find_map(|server| server.peek("source")?.unless_null())
}

fn server(node: Node<'_>) -> Option<McpServer> {
    let fields = node.fields(&[&OF_A_COMMAND[..], &OTHER_KEYS].concat())?;
    let name = fields.require("name")?;
    if fields.get("source").is_some() {
        return None;
    }
    let filter = fields.fields("tool_filter", &["allowlist", "blocklist"]);
    let [allowed, blocked] =
        ["allowlist", "blocklist"].map(|key| filter.map(|filter| filter.strings(key)).unwrap_or_default());
    if !allowed.is_empty() && !blocked.is_empty() {
        filter?.key("blocklist")?.warn(Code::NoEffect, "beside an `allowlist`, a `blocklist` has no effect");
    }
    Some(McpServer {
        name: name.name()?.to_owned(),
        span: name.span(),
        transport: transport(fields)?,
        store: None,
        reuse: false,
        timeout_ms: fields.count("timeout_ms").filter(|ms| *ms > 0).unwrap_or(DEFAULT_TIMEOUT_MS).into(),
        namespace: Some(Namespace { prefix: format!("mcp__{}__", name.text()?), allowed, blocked }),
    })
}

fn transport(fields: Fields<'_>) -> Option<McpTransport> {
    let kinds = ["stdio", "sse", "streamable_http"].map(|kind| (kind, kind));
    let usual = if fields.get("url").is_some() { "sse" } else { "stdio" };
    let kind = fields.get("transport").map_or(Some(usual), |node| node.choice("transport", &kinds))?;
    let idle: &[&str] = if kind == "stdio" { &["url", "headers"] } else { &OF_A_COMMAND };
    for key in idle.iter().chain(&["scope", "source_args"]).filter(|key| fields.get(key).is_some()) {
        fields.key(key)?.warn(Code::NoEffect, format!("`{key}` has no effect on a server of the transport `{kind}`"));
    }
    if kind == "stdio" {
        let (program, folder) = (fields.require("command")?.name()?, fields.string("working_dir").unwrap_or_default());
        let is_relative = program.contains('/') && !program.starts_with('/') && !folder.is_empty();
        let program = if is_relative { join(&folder, program) } else { program.to_owned() };
        let words = [program].into_iter().chain(fields.strings("args")).collect();
        return Some(McpTransport::Command { words, variables: fields.pairs("env"), folder });
    }
    let (url, headers) = (fields.require("url")?.string()?, fields.pairs("headers"));
    Some(if kind == "sse" { McpTransport::Sse { url, headers } } else { McpTransport::Http { url, headers } })
}
