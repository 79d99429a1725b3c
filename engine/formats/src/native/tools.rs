//! A pack's tools.

use runthrough_spec::Scenario;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::query::Query;
use runthrough_lang::source::Position;
use runthrough_lang::template::{TreeTemplate, warn_of_any_template, warn_of_our_template};
use runthrough_lang::yaml::{Fields, Node, Shape, Tree};
use runthrough_results::Code;
use runthrough_spec::{Behavior, Builtin, Callable, HttpTool, Tool, UrlTemplate};

use runthrough_wire::tool_error::FailureRule;

use super::{Pack, keys, providers};

const BEHAVIORS: [&str; 7] = ["result", "results", "run", "http", "error", "raises", "timeout"];
const DEFAULT_TIMEOUT_MS: u64 = 30_000;

pub fn read(pack: &Pack<'_>, fields: Fields<'_>) -> BTreeMap<String, Tool> {
    written(fields).filter_map(|(key, node)| tool(pack, key, node)).map(|tool| (tool.name.clone(), tool)).collect()
}

/// Each tool's name and definition. A list gives names alone.
pub fn written<'a>(fields: Fields<'a>) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
    static NOTHING: Tree = Tree { position: Position::START, inserted: false, shape: Shape::Plain(String::new()) };
    let (list, map): (Vec<_>, Vec<_>) = fields.get("tools").into_iter().partition(|tools| tools.is_list());
    let named = list.into_iter().flat_map(Node::items).map(|name| (name, Node { tree: &NOTHING, ..name }));
    named.chain(map.into_iter().flat_map(Node::entries).map(|(_, key, node)| (key, node)))
}

fn tool(pack: &Pack<'_>, key: Node<'_>, node: Node<'_>) -> Option<Tool> {
    let name = key.name()?.to_owned();
    if Builtin::is_reserved(&name) {
        key.error(Code::Conflict, "names that start with `workflow__` or `skill__` belong to Runthrough's own tools");
    }
    let fields = keys::TOOL.read_or_empty(node)?;
    let schema = |key| pack.vocabulary.patterns.schema(fields.get(key)?);
    let (parameters, returns) = (schema("parameters"), schema("returns"));
    let behavior = match pack.folder.options.functions.contains(&name) {
        true => Behavior::Call(Callable::Host(name.clone(), key.span())),
        false if !has_behavior(node) => {
            if pack.has_mcp {
                Behavior::Mcp
            } else {
                unimplemented()
            }
        }
        false => behavior(pack, key, fields)?,
    };
    fields.get("description").into_iter().for_each(warn_of_our_template);
    let description = fields.string("description").unwrap_or_default();
    Some(Tool {
        name,
        span: key.span(),
        description,
        parameters,
        key_order: fields.get("parameters").map(|node| KeyOrder::of_tree(node.tree)).unwrap_or_default(),
        returns,
        everywhere: false,
        needs_approval: fields.flag("needs_approval") == Some(true),
        behavior,
    })
}

/// How a tool, or a scenario's stand-in for one, answers.
pub fn behavior(pack: &Pack<'_>, name: Node<'_>, fields: Fields<'_>) -> Option<Behavior> {
    let mut given = BEHAVIORS.into_iter().filter_map(|key| Some((key, fields.node.peek(key)?)));
    let Some((key, node)) = given.next() else {
        return name.refuse(Code::Missing, "this tool needs one of `result`, `run`, `http` and `error`");
    };
    if let Some((second, _)) = given.next() {
        return fields
            .key(second)?
            .refuse(Code::Conflict, format!("this tool has both `{key}` and `{second}`; keep one"));
    }
    match key {
        "result" => TreeTemplate::read(node).map(Behavior::Result),
        "results" => {
            node.items().map(|answer| logged_answer(pack, answer)).collect::<Option<_>>().map(Behavior::Sequence)
        }
        "raises" | "timeout" => exception(pack, key, node),
        "run" => pack.callable(node, &[1, 0]).map(Behavior::Call),
        "http" => http(node).map(|http| Behavior::Http(Box::new(http))),
        _ => {
            warn_of_any_template(node);
            node.string().map(Behavior::Fails)
        }
    }
}

pub fn has_behavior(tool: Node<'_>) -> bool {
    BEHAVIORS.iter().any(|key| tool.peek(key).is_some())
}

fn exception(pack: &Pack<'_>, key: &str, node: Node<'_>) -> Option<Behavior> {
    let class = match key {
        "raises" => pack.for_python(node)?.string()?,
        _ if pack.for_python(node)?.flag()? => "TimeoutError".to_owned(),
        _ => return node.refuse(Code::NoEffect, "`timeout: false` stands in for nothing; leave the tool out"),
    };
    Some(Behavior::Raises(class, node.span()))
}

/// It is data, and never a template.
fn logged_answer(pack: &Pack<'_>, node: Node<'_>) -> Option<Behavior> {
    let fields = keys::ANSWER.read(node)?;
    if node.peek("raises").or(node.peek("timeout")).is_some() {
        return behavior(pack, node, fields);
    }
    match (node.peek("result"), node.peek("error")) {
        (Some(result), None) => Some(Behavior::Result(TreeTemplate::literal(&result.json(), result.span()))),
        (None, Some(error)) => error.string().map(Behavior::Fails),
        _ => node.refuse(Code::Missing, "each of these needs either `result` or `error`"),
    }
}

/// The pack's `tool_error_pattern`.
pub fn failure_rule(pack: &Pack<'_>, fields: Fields<'_>) -> FailureRule {
    let (mut rule, patterns) = (FailureRule::default(), &pack.vocabulary.patterns);
    match fields.get("tool_error_pattern") {
        Some(by_tool) if by_tool.is_map() => {
            for (tool, key, pattern) in by_tool.entries() {
                match tool {
                    "*" => rule.for_all = patterns.read(pattern),
                    _ => rule.by_tool.extend(pack.tool_name(key).zip(patterns.read(pattern))),
                }
            }
        }
        for_all => rule.for_all = for_all.and_then(|pattern| patterns.read(pattern)),
    }
    rule
}

/// A pack that lists no tools has those for which its scenarios have stand-ins.
pub fn of_stand_ins(scenarios: &[Arc<Scenario>]) -> impl Iterator<Item = (String, Tool)> {
    let named = scenarios.iter().flat_map(|scenario| scenario.tools.keys().map(|name| (name, &scenario.span)));
    named.map(|(name, span)| (name.clone(), Tool::named(name.clone(), span.clone(), unimplemented())))
}

pub fn unimplemented() -> Behavior {
    Behavior::Unavailable("has no implementation".to_owned())
}

pub fn method(fields: Fields<'_>, default: &'static str) -> Option<String> {
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| (method, method));
    fields.get("method").map_or(Some(default), |node| node.choice("method", &methods)).map(str::to_owned)
}

fn http(node: Node<'_>) -> Option<HttpTool> {
    let fields = keys::HTTP.read(node)?;
    let mapping = |key| fields.get(key)?.parse(Query::new);
    let method = method(fields, "POST")?;
    ["url", "headers"].into_iter().filter_map(|key| fields.get(key)).for_each(warn_of_any_template);
    if let Some(body) = fields.key("body")
        && (method == "GET" || method == "DELETE")
    {
        body.error(Code::Conflict, format!("a {method} request has no body; its arguments go in the query"));
    }
    Some(HttpTool {
        headers: fields.pairs("headers"),
        body_mapping: mapping("body"),
        result_mapping: mapping("result"),
        ..HttpTool::new(
            method,
            UrlTemplate::Braces(providers::url(fields.require("url")?)?),
            super::timeout(fields).unwrap_or(DEFAULT_TIMEOUT_MS),
        )
    })
}
