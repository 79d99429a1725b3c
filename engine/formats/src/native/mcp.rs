//! A pack's MCP servers. Their tools are known only once a run has connected.

use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::{Behavior, Builtin, McpServer, McpTransport, Tool};

use super::{agent, keys, providers};

pub fn servers(pack: Fields<'_>) -> Vec<McpServer> {
    pack.entries("mcp").filter_map(|(name, key, node)| server(name, key, node)).collect()
}

fn server(name: &str, key: Node<'_>, node: Node<'_>) -> Option<McpServer> {
    let fields = keys::MCP_SERVER.read(node)?;
    let (transport, idle_key) = match (fields.get("command"), fields.get("url")) {
        (Some(words), None) => (
            McpTransport::Command {
                words: agent::command(words)?,
                variables: fields.pairs("env"),
                folder: String::new(),
            },
            "headers",
        ),
        (None, Some(url)) => {
            (McpTransport::Http { url: providers::url(url)?, headers: fields.pairs("headers") }, "env")
        }
        _ => return key.refuse(Code::Missing, "an MCP server needs either `command` or `url`"),
    };
    if let Some(idle) = fields.key(idle_key) {
        idle.error(Code::NoEffect, "`env` is for a `command`, and `headers` for a `url`");
    }
    let reuse = fields.flag("reuse") == Some(true);
    if reuse && fields.get("store").is_none() {
        let message = "`reuse` has no effect without `store`, which alone can show that a run left no data behind";
        fields.key("reuse")?.warn_with_hint(Code::NoEffect, message, "name a tool that gives all of the server's data");
    }
    Some(McpServer {
        name: name.to_owned(),
        span: key.span(),
        transport,
        store: fields.string("store"),
        namespace: None,
        reuse,
        timeout_ms: super::timeout(fields).unwrap_or(agent::DEFAULT_TIMEOUT_MS),
    })
}

/// Each name in a state's `tools`, if the pack has a server that might have it.
pub fn listed_names(pack: Fields<'_>) -> Vec<Node<'_>> {
    let states = pack
        .get("mcp")
        .and(pack.get("workflow"))
        .and_then(|workflow| workflow.peek("states"))
        .filter(|states| states.is_map());
    let lists = states.into_iter().flat_map(Node::entries).filter_map(|(.., state)| state.peek("tools")?.unless_null());
    lists.flat_map(Node::each).filter(|name| name.tree.text().is_some_and(|name| !Builtin::is_reserved(name))).collect()
}

pub fn tool(name: Node<'_>, servers: &[McpServer]) -> Option<Tool> {
    if servers.iter().any(|server| server.store.as_deref() == name.tree.text()) {
        return name.refuse(Code::Conflict, "this tool is a server's `store`, which is hidden from the model");
    }
    Some(Tool::named(name.string()?, name.span(), Behavior::Mcp))
}
