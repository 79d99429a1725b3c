//! Checks on replies that are JSON.

use runthrough_lang::matcher::equality;
use runthrough_lang::outside_json;
use runthrough_lang::query::Query;
use runthrough_lang::schema::Misfit;
use runthrough_lang::yaml::Node;
use serde_json::Value;

use super::prelude::*;
use crate::assert::Param;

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
        build: |params| on_json(params, "JSON".to_owned(), None, |value| Ok(show(value))),
    },
    AssertionType {
        names: &["json_schema"],
        doc: "The reply is JSON that fits the schema (see [JSON Schemas](format.md#json-schemas)).",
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
            on_json(
                params,
                "JSON that fits the schema".to_owned(),
                Some(Doubt::Incomparable),
                move |value| match schema.check(value) {
                    Ok(()) => Ok(show(value)),
                    Err(Misfit::Rules(broken)) => Err(Shortfall::Found(broken, None)),
                    Err(Misfit::TooMuchWork(reason)) => Err(Shortfall::Broken(reason)),
                },
            )
        },
    },
    AssertionType {
        names: &["json_path"],
        doc: "What the JMESPath expression finds in the reply equals `expected`, holds all of `contains`, and is within \
              the bounds on its value or its number of items. With no test, it must find something other than null, \
              a comparison must be true, and a filter must find an item.",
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

/// Why a reply's JSON was not accepted.
enum Shortfall {
    Found(String, Option<Doubt>),
    Broken(String),
}

/// A check that `judge` accepts each answer's JSON. Either way it says what it saw. `if_not_json` is the doubt that a
/// reply of another sort leaves.
fn on_json(
    params: &Params<'_>,
    expected: String,
    if_not_json: Option<Doubt>,
    judge: impl Fn(&Value) -> Result<String, Shortfall> + Send + Sync + 'static,
) -> Option<Test> {
    let (wrapped, extract) = (params.flag("allow_wrapped") == Some(true), params.flag("extract_json") == Some(true));
    test(move |view| {
        let read = |text: &str| parse(text, wrapped, extract).map_err(|reason| Shortfall::Found(reason, if_not_json));
        match view.answers().try_fold(None, |_, reply| judge(&read(&reply.text)?).map(Some)) {
            Ok(Some(actual)) => Finding::new(true, &expected, actual).into(),
            Ok(None) => Finding::new(false, &expected, "no reply").into(),
            Err(Shortfall::Found(actual, doubt)) => Finding { doubt, ..Finding::new(false, &expected, actual) }.into(),
            Err(Shortfall::Broken(reason)) => Tested::Broken(reason),
        }
    })
}

fn parse(reply: &str, wrapped: bool, extract: bool) -> Result<Value, String> {
    let parsed = match (wrapped.then(|| fenced(reply)).flatten(), reply.find('{').or_else(|| reply.find('['))) {
        (Some(block), _) => outside_json::read(block),
        (None, Some(start)) if extract => outside_json::read_first(&reply[start..]).map(|(value, _)| value),
        _ => outside_json::read(reply),
    };
    parsed.map_err(|error| format!("{} is not JSON: {error}", quote(reply)))
}

fn fenced(reply: &str) -> Option<&str> {
    let mut blocks = reply.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.find(|(tag, _)| matches!(tag.trim(), "" | "json")).map(|(_, block)| block)
}

/// A description, and a test that gives `None` for a value that it cannot compare.
type Condition = (String, Box<dyn Fn(&Value) -> Option<bool> + Send + Sync>);

fn same(a: &Value, b: &Value) -> Option<bool> {
    equality(&a.into(), &b.into())
}

fn holds_item(list: &Value, wanted: &Value) -> Option<bool> {
    let answers: Vec<_> = list.as_array()?.iter().map(|item| same(item, wanted)).collect();
    if answers.contains(&Some(true)) { Some(true) } else { (!answers.contains(&None)).then_some(false) }
}

fn json_path(params: &Params<'_>) -> Option<Test> {
    let query = params.node("expression")?.parse(Query::new)?;
    params.warn_of_negated_list("contains", "write one `not` for each");
    let mut conditions: Vec<Condition> = Vec::new();
    if let Some(expected) = params.node("expected").map(Node::json) {
        conditions.push((format!("equals {}", show(&expected)), Box::new(move |found| same(found, &expected))));
    }
    for item in params.each("contains").into_iter().map(Node::json) {
        let description = format!("holds {}", show(&item));
        let holds = move |found: &Value| holds_item(found, &item);
        conditions.push((description, Box::new(holds)));
    }
    if let Some(min) = params.number("min") {
        conditions.push((format!("is at least {min}"), Box::new(move |found| found.as_f64().map(|n| n >= min))));
    }
    if let Some(max) = params.number("max") {
        conditions.push((format!("is at most {max}"), Box::new(move |found| found.as_f64().map(|n| n <= max))));
    }
    let max = params.count("max_results").filter(|max| *max > 0 || !params.dialect.is_lenient());
    let items = Range { min: params.count("min_results").unwrap_or(0), max };
    let is_crossed = params.number("min").zip(params.number("max")).is_some_and(|(min, max)| min > max)
        || items.max.is_some_and(|max| items.min > max);
    if is_crossed && params.is_negated() {
        params.node("expression")?.warn(Code::EmptyRange, "no value is within the bounds of this `json_path`");
    }
    if items.min > 0 || items.max.is_some() {
        let holds = move |found: &Value| found.as_array().map(|all| items.holds(all.len()));
        conditions.push((format!("has {items} items"), Box::new(holds)));
    }
    if conditions.is_empty() {
        let query = query.clone();
        conditions.push(("finds something".to_owned(), Box::new(move |found| Some(!query.says_no(found)))));
    }
    let wanted: Vec<&str> = conditions.iter().map(|(description, _)| description.as_str()).collect();
    let (expected, doubted) = (format!("`{query}` {}", wanted.join(" and ")), query.clone());
    let check = on_json(params, expected, Some(Doubt::Incomparable), move |value| {
        let found = query.search(value).map_err(|reason| Shortfall::Found(reason, Some(Doubt::Incomparable)))?;
        let incomparable = |actual: String| {
            Err(Shortfall::Found(format!("{actual}, which cannot be compared"), Some(Doubt::Incomparable)))
        };
        if let Some(clash) = query.type_clash(value) {
            return incomparable(clash);
        }
        if let Some([left, right]) = query.sides(value)
            && same(&left, &right).is_none()
        {
            return incomparable(format!("{} and {}", show(&left), show(&right)));
        }
        let answers: Vec<_> =
            conditions.iter().map(|(_, holds)| holds(&found).or(found.is_null().then_some(false))).collect();
        match (answers.contains(&Some(false)), answers.contains(&None)) {
            (true, _) => Err(Shortfall::Found(show(&found), None)),
            (_, true) => incomparable(show(&found)),
            _ => Ok(show(&found)),
        }
    })?;
    test(move |view| match check(view) {
        Tested::Found(finding) => {
            let mut replies = view.answers().filter_map(|reply| parse(&reply.text, true, true).ok());
            finding.flagged(Code::KeyNeverPresent, replies.find_map(|value| doubted.doubtful_name(&value))).into()
        }
        other => other,
    })
}
