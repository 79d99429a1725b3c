//! Tool files, and A2A agents, which the model sees as tools.

use std::collections::BTreeMap;

use runthrough_lang::Patterns;
use runthrough_lang::data::with_whole_numbers;
use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::query::Query;
use runthrough_lang::schema::Schema;
use runthrough_lang::template::{GoTemplate, TreeTemplate};
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::{Behavior, CannedRule, HttpTool, Tool, UrlTemplate};
use serde_json::{Value, json};

use super::{Resource, each_resource};
use crate::folder::Folder;

const KEYS: &[&str] = &[
    "name",
    "description",
    "input_schema",
    "output_schema",
    "mode",
    "timeout_ms",
    "mock_result",
    "mock_template",
    "mock_parts",
    "http",
    "exec",
    "client",
];

pub fn read(folder: Folder<'_>, arena: Fields<'_>, patterns: &Patterns) -> BTreeMap<String, Tool> {
    let own = each_resource(folder, arena, ("tools", "tool_specs", "Tool"), |resource, _| tool(resource, patterns));
    let agents = arena.items("a2a_agents").filter_map(|node| agent_tools(node, patterns)).flatten();
    let mut tools = BTreeMap::new();
    for tool in own.into_iter().chain(agents) {
        if let Some(first) = tools.insert(tool.name.clone(), tool) {
            let message = format!("a later tool is also named `{}`, and replaces this one", first.name);
            arena.node.sink.push(first.span.diagnostic(
                runthrough_results::Severity::Warning,
                Code::Duplicate,
                message,
            ));
        }
    }
    tools
}

fn tool(resource: Resource<'_>, patterns: &Patterns) -> Option<Tool> {
    let fields = resource.spec.fields(KEYS)?;
    let (name, at) = resource.id("name")?;
    let schema = |key| patterns.schema(fields.get(key)?);
    let behavior = match fields.get("mode").map_or(Some("mock"), Node::text)? {
        "mock" | "client" => match (
            fields.get("mock_template").filter(|template| template.tree.text() != Some("")),
            fields.get("mock_result"),
        ) {
            (Some(template), _) => Behavior::GoTemplate(template.parse(GoTemplate::new)?),
            (None, None) if fields.get("mock_parts").is_some() => {
                Behavior::Unavailable("needs media, which Runthrough lacks".to_owned())
            }
            (None, result) => Behavior::Result(TreeTemplate::literal(
                &result.map_or(json!({"result": "mock response"}), |node| with_whole_numbers(node.json())),
                at.span(),
            )),
        },
        "live" => Behavior::Http(Box::new(http(fields.require("http")?)?)),
        mode @ ("mcp" | "exec") => Behavior::Unavailable(format!("needs the mode `{mode}`, which Runthrough lacks")),
        _ => {
            return fields
                .get("mode")?
                .refuse(Code::WrongValue, "the mode is one of `mock`, `client`, `live` and `mcp`");
        }
    };
    let description = fields.string("description").unwrap_or_default();
    Some(Tool {
        name,
        span: at.span(),
        description,
        parameters: schema("input_schema"),
        key_order: fields.get("input_schema").map(|node| KeyOrder::of_tree(node.tree)).unwrap_or_default(),
        returns: schema("output_schema"),
        everywhere: false,
        needs_approval: false,
        behavior,
    })
}

fn http(node: Node<'_>) -> Option<HttpTool> {
    let fields = node.fields(&[
        "url",
        "method",
        "headers",
        "headers_from_env",
        "timeout_ms",
        "redact",
        "request",
        "response",
        "multimodal",
    ])?;
    let url = UrlTemplate::Go(fields.require("url")?.parse(GoTemplate::new)?);
    let timeout_ms = fields.count("timeout_ms").filter(|ms| *ms > 0).unwrap_or(30_000);
    let mut http = HttpTool::new(fields.text("method").unwrap_or("POST").to_uppercase(), url, timeout_ms.into());
    http.headers = fields.pairs("headers");
    for pair in fields.items("headers_from_env") {
        let (header, variable) =
            pair.text()?.split_once('=').or_else(|| pair.refuse(Code::WrongValue, "write `Header=VARIABLE`"))?;
        http.headers.push((header.to_owned(), format!("${{{variable}}}")));
    }
    http.redact = fields.strings("redact");
    let mapping = |holder: Fields<'_>| holder.get("body_mapping")?.parse(Query::new);
    http.result_mapping = fields.fields("response", &["body_mapping"]).and_then(mapping);
    let known =
        ["query_params", "header_params", "body_mapping", "exclude", "static_query", "static_headers", "static_body"];
    if let Some(request) = fields.fields("request", &known) {
        http.query_arguments = request.strings("query_params");
        http.dropped_arguments = request.strings("exclude");
        http.fixed_query = request.pairs("static_query");
        http.headers.extend(request.pairs("static_headers"));
        http.fixed_body =
            request.entries("static_body").map(|(name, _, value)| (name.to_owned(), value.json())).collect();
        http.body_mapping = mapping(request);
        let header = |(name, _, value): (&str, _, Node<'_>)| Some((name.to_owned(), value.parse(GoTemplate::new)?));
        http.argument_headers = request.entries("header_params").filter_map(header).collect();
    }
    Some(http)
}

/// One tool for each skill on the agent's card.
fn agent_tools(node: Node<'_>, patterns: &Patterns) -> Option<Vec<Tool>> {
    let fields = node.fields(&[
        "name",
        "card",
        "responses",
        "url",
        "auth",
        "headers",
        "headers_from_env",
        "timeout_ms",
        "skill_filter",
    ])?;
    let card = fields.get("card");
    let slug = |name: &str| {
        name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_").trim_matches('_').to_owned()
    };
    let agent = slug(card.and_then(|card| card.peek("name")).or_else(|| fields.require("name"))?.text()?);
    let parameters =
        Schema::new(json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]})).ok();
    let skill_tool = |skill: Node<'_>| {
        let id = skill.peek("id").or_else(|| skill.refuse(Code::Missing, "the skill has no `id`"))?;
        let own = fields.items("responses").filter(|rule| rule.peek("skill").and_then(Node::text) == id.text());
        Some(Tool {
            name: format!("a2a__{agent}__{}", slug(id.text()?)),
            span: id.span(),
            description: skill.peek("description").and_then(Node::string).unwrap_or_default(),
            parameters: parameters.clone(),
            key_order: KeyOrder::Unknown,
            returns: None,
            everywhere: true,
            needs_approval: false,
            behavior: match fields.get("url") {
                Some(_) => Behavior::Unavailable("needs a remote A2A agent, which Runthrough lacks".to_owned()),
                None => Behavior::Rules(own.filter_map(|rule| canned_rule(rule, patterns)).collect()),
            },
        })
    };
    Some(card.and_then(|card| card.peek("skills")).into_iter().flat_map(Node::items).filter_map(skill_tool).collect())
}

fn canned_rule(node: Node<'_>, patterns: &Patterns) -> Option<CannedRule> {
    let fields = node.fields(&["skill", "match", "response", "error"])?;
    let condition = fields.fields("match", &["contains", "regex"]);
    let parts = fields.fields("response", &["parts"]).into_iter().flat_map(|response| response.items("parts"));
    let texts: Vec<String> = parts.filter_map(|part| part.peek("text")?.string()).collect();
    Some(CannedRule {
        contains: condition.and_then(|condition| condition.string("contains")),
        pattern: condition.and_then(|condition| patterns.read(condition.get("regex")?)),
        answer: fields.string("error").map_or_else(|| Ok::<Value, _>(json!({"response": texts.join("\n")})), Err),
    })
}
