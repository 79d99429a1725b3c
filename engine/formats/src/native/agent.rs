//! The `agent` of a pack that tests an outside agent.

use runthrough_lang::query::Query;
use runthrough_lang::template::{Template, TreeTemplate, warn_of_our_template};
use runthrough_lang::text::words;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::python::PythonAgent;
use runthrough_spec::{ANSWER_FIELDS, Agent, AgentHttpRequest, Transport};

use super::{keys, providers, python, tools};

pub const ONE_TRANSPORT: &str = "an agent needs one, and only one, of `python`, `command` and `http`";
pub const DEFAULT_TIMEOUT_MS: u64 = 60_000;

/// `python` is what has been read of a Python agent.
pub fn read(pack: Fields<'_>, python: Option<PythonAgent>) -> Option<Agent> {
    let fields = keys::AGENT.under(pack, "agent")?;
    ["command", "env"].into_iter().filter_map(|key| fields.get(key)).for_each(warn_of_our_template);
    for key in python::KEYS.into_iter().filter(|_| python.is_none()).filter_map(|key| fields.key(key)) {
        key.error(Code::NoEffect, python::ONLY_FOR_PYTHON);
    }
    let transport = match (python, fields.get("command"), fields.get("http")) {
        (Some(python), None, None) => Transport::Python(Box::new(python)),
        (None, Some(words), None) => Transport::Command { words: command(words)?, variables: fields.pairs("env") },
        (None, None, Some(node)) => {
            for key in ["env", "reuse"].into_iter().filter_map(|key| fields.key(key)) {
                key.error(Code::NoEffect, "this is for a `command`; an HTTP agent is already running");
            }
            http(node)?
        }
        _ => return fields.node.refuse(Code::Missing, ONE_TRANSPORT),
    };
    Some(Agent {
        span: pack.key("agent")?.span(),
        transport,
        timeout_ms: super::timeout(fields).unwrap_or(DEFAULT_TIMEOUT_MS),
        reuse: fields.flag("reuse") == Some(true),
        requires: fields.get("requires").and_then(command).unwrap_or_default(),
    })
}

pub fn command(node: Node<'_>) -> Option<Vec<String>> {
    let words = Some(node).filter(|node| node.is_list()).map(Node::strings).filter(|words| !words.is_empty());
    words.or_else(|| {
        node.refuse(Code::WrongValue, "a command is a list, such as `[python3, agent.py]`; no shell reads it")
    })
}

fn http(node: Node<'_>) -> Option<Transport> {
    let fields = keys::AGENT_HTTP.read(node)?;
    let fetch = keys::AGENT_FETCH.under(fields, "fetch").and_then(|fetch| request(fetch, "GET"));
    let turn = request(fields, "POST")?;
    if !turn.mappings.iter().chain(fetch.iter().flat_map(|fetch| &fetch.mappings)).any(|(field, _)| field == "reply") {
        return fields
            .key("map")?
            .refuse(Code::Missing, "nothing maps `reply`; say where the agent's text is, as in `reply: message`");
    }
    Some(Transport::Http { turn: Box::new(turn), fetch: fetch.map(Box::new) })
}

fn request(fields: Fields<'_>, default_method: &'static str) -> Option<AgentHttpRequest> {
    let mappings = fields.require("map")?.fields(&ANSWER_FIELDS)?.node.entries();
    let mappings = mappings.filter_map(|(field, _, node)| Some((field.to_owned(), node.parse(Query::new)?))).collect();
    let url = providers::url(fields.require("url")?)?;
    let body = fields.get("body").map(|body| body.json().to_string()).unwrap_or_default();
    let expressions = body.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    Some(AgentHttpRequest {
        sends: expressions.flat_map(words).map(str::to_owned).collect(),
        method: tools::method(fields, default_method)?,
        // Whichever way a name is written, its value is percent-encoded.
        url: url.replace("{{ ", "{").replace(" }}", "}").replace("{{", "{").replace("}}", "}"),
        headers: fields
            .entries("headers")
            .filter_map(|(name, _, value)| Some((name.to_owned(), Template::read(value)?)))
            .collect(),
        body: fields.get("body").and_then(TreeTemplate::read),
        mappings,
    })
}
