//! Checks on replies that are JSON.

use serde_json::Value;

use super::prelude::*;
use crate::assert::Param;
use crate::matcher::equal;
use crate::query::Query;
use crate::yaml::Node;

const ALLOW_WRAPPED: Param = optional(&["allow_wrapped"], Kind::Flag);
const EXTRACT_JSON: Param = optional(&["extract_json"], Kind::Flag);

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["json_valid", "is_valid_json", "valid_json"],
        doc: "The reply is JSON. `allow_wrapped` takes it from the first fenced code block, and `extract_json` from \
              the first `{`, or else the first `[`.",
        params: &[ALLOW_WRAPPED, EXTRACT_JSON],
        example: "{allow_wrapped: true}",
        needs: Needs::Replies,
        build: |params| on_json(params, "JSON".to_owned(), |value| Ok(show(value))),
    },
    AssertionType {
        names: &["json_schema"],
        doc: "The reply is JSON that fits the schema (draft 7, unless `$schema` names another).",
        params: &[required(&["schema"], Kind::Map), ALLOW_WRAPPED, EXTRACT_JSON],
        example: "{schema: {type: object, required: [total]}}",
        needs: Needs::Replies,
        build: |params| {
            let schema = params.vocabulary.patterns.schema(params.node("schema")?)?;
            if !schema.has_rules() {
                params.cannot_fail(
                    "its schema rules nothing out; check the spelling of its keywords, or use `json_valid`",
                );
            }
            on_json(params, "JSON that fits the schema".to_owned(), move |value| {
                schema.check(value).map(|()| show(value))
            })
        },
    },
    AssertionType {
        names: &["json_path"],
        doc: "What the JMESPath expression finds in the reply equals `expected`, holds all of `contains`, and is within \
              the bounds on its value or its number of items. With no test, it must find something other than null.",
        params: &[
            required(&["expression", "jmespath_expression"], Kind::Text),
            optional(&["expected"], Kind::Json),
            optional(&["contains"], Kind::Json),
            optional(&["min"], Kind::Number),
            optional(&["max"], Kind::Number),
            optional(&["min_results"], Kind::Count),
            optional(&["max_results"], Kind::Count),
            ALLOW_WRAPPED,
            EXTRACT_JSON,
        ],
        example: "{expression: order.total, expected: 136}",
        needs: Needs::Replies,
        build: json_path,
    },
];

/// A check that `judge` accepts each answer's JSON. Either way it says what it saw.
fn on_json(
    params: &Params<'_>,
    expected: String,
    judge: impl Fn(&Value) -> Result<String, String> + Send + Sync + 'static,
) -> Option<Test> {
    let (wrapped, extract) = (params.flag("allow_wrapped") == Some(true), params.flag("extract_json") == Some(true));
    test(move |view| {
        let seen = view.answers().try_fold(None, |_, reply| judge(&parse(&reply.text, wrapped, extract)?).map(Some));
        match seen {
            Ok(Some(actual)) => Finding::new(true, &expected, actual),
            Ok(None) => Finding::new(false, &expected, "no reply"),
            Err(actual) => Finding::new(false, &expected, actual),
        }
    })
}

fn parse(reply: &str, wrapped: bool, extract: bool) -> Result<Value, String> {
    let parsed = match (wrapped.then(|| fenced(reply)).flatten(), reply.find('{').or_else(|| reply.find('['))) {
        (Some(block), _) => serde_json::from_str(block),
        (None, Some(start)) if extract => {
            serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_str(&reply[start..]))
        }
        _ => serde_json::from_str(reply),
    };
    parsed.map_err(|error| format!("{} is not JSON: {error}", quote(reply)))
}

fn fenced(reply: &str) -> Option<&str> {
    let mut blocks = reply.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.find(|(tag, _)| matches!(tag.trim(), "" | "json")).map(|(_, block)| block)
}

type Condition = (String, Box<dyn Fn(&Value) -> bool + Send + Sync>);

fn json_path(params: &Params<'_>) -> Option<Test> {
    let query = params.node("expression")?.parse(Query::new)?;
    let mut conditions: Vec<Condition> = Vec::new();
    if let Some(expected) = params.node("expected").map(Node::json) {
        conditions.push((format!("equals {}", show(&expected)), Box::new(move |found| equal(found, &expected))));
    }
    for item in params.each("contains").into_iter().map(Node::json) {
        let description = format!("holds {}", show(&item));
        let holds = move |found: &Value| found.as_array().is_some_and(|all| all.iter().any(|one| equal(one, &item)));
        conditions.push((description, Box::new(holds)));
    }
    if let Some(min) = params.number("min") {
        conditions
            .push((format!("is at least {min}"), Box::new(move |found| found.as_f64().is_some_and(|n| n >= min))));
    }
    if let Some(max) = params.number("max") {
        conditions.push((format!("is at most {max}"), Box::new(move |found| found.as_f64().is_some_and(|n| n <= max))));
    }
    let max = params.count("max_results").filter(|max| *max > 0 || !params.dialect.lenient);
    let items = Range { min: params.count("min_results").unwrap_or(0), max };
    if items.min > 0 || items.max.is_some() {
        let holds = move |found: &Value| found.as_array().is_some_and(|all| items.holds(all.len()));
        conditions.push((format!("has {items} items"), Box::new(holds)));
    }
    if conditions.is_empty() {
        conditions.push(("is not null".to_owned(), Box::new(|found| !found.is_null())));
    }
    let wanted: Vec<&str> = conditions.iter().map(|(description, _)| description.as_str()).collect();
    on_json(params, format!("`{query}` {}", wanted.join(" and ")), move |value| {
        let found = query.search(value)?;
        if conditions.iter().all(|(_, holds)| holds(&found)) { Ok(show(&found)) } else { Err(show(&found)) }
    })
}
