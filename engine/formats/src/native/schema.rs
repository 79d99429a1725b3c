//! JSON Schemas of the native format, for editors.

use runthrough_spec::assert::{
    AssertionType, Kind, WHEN_KEYS, WRAPPERS, {self},
};
use serde_json::{Map, Value, json};

use super::keys::{
    Table, {self},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaKind {
    Pack,
    Scenario,
    Checks,
}

pub fn json_schema(kind: SchemaKind) -> Value {
    let (title, mut schema) = match kind {
        SchemaKind::Pack => ("Runthrough pack", table(&keys::PACK)),
        SchemaKind::Scenario => ("Runthrough scenario", table(&keys::SCENARIO)),
        SchemaKind::Checks => ("Runthrough service checks", shape("[check]")),
    };
    let mut available: Map<String, Value> = keys::ALL.iter().map(|each| (each.0.to_owned(), table(each))).collect();
    available.insert("assertion".to_owned(), assertion());
    let mut definitions = Map::new();
    loop {
        let so_far = json!([schema, definitions]).to_string();
        let Some(used) = available.keys().find(|name| so_far.contains(&format!("/definitions/{name}\""))).cloned()
        else {
            break;
        };
        definitions.extend(available.remove_entry(&used));
    }
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = title.into();
    schema["definitions"] = definitions.into();
    schema
}

fn described(mut schema: Value, description: &str) -> Value {
    if schema.get("$ref").is_some() {
        schema = json!({"allOf": [schema]});
    }
    schema["description"] = description.into();
    schema
}

fn object(properties: Map<String, Value>, required: Vec<&str>) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn table(table: &Table) -> Value {
    let properties =
        table.1.iter().map(|(name, form, doc)| (name.trim_end_matches('*').to_owned(), described(shape(form), doc)));
    object(properties.collect(), table.1.iter().filter_map(|(name, ..)| name.strip_suffix('*')).collect())
}

fn shape(form: &str) -> Value {
    let mut depth = 0;
    let is_outer_bar = |c| {
        depth += i32::from(matches!(c, '[' | '{')) - i32::from(matches!(c, ']' | '}'));
        c == '|' && depth == 0
    };
    let options: Vec<_> = form.split(is_outer_bar).collect();
    if options.len() > 1 {
        return json!({"anyOf": options.into_iter().map(shape).collect::<Value>()});
    }
    let inside = || shape(&form[1..form.len() - 1]);
    match form {
        // An unquoted 404 or true is read as it was typed.
        "text" => json!({"type": ["string", "number", "boolean"]}),
        "flag" => json!({"type": "boolean"}),
        "count" => json!({"type": "integer", "minimum": 0}),
        "number" => json!({"type": "number"}),
        "map" => json!({"type": "object"}),
        "null" => json!({"type": "null"}),
        "any" => json!({}),
        _ if form.starts_with('=') => json!({"enum": form[1..].split(',').collect::<Value>()}),
        _ if form.starts_with('[') => json!({"type": "array", "items": inside()}),
        _ if form.starts_with('{') => json!({"type": "object", "additionalProperties": inside()}),
        name => json!({"$ref": format!("#/definitions/{name}")}),
    }
}

/// Any param may be a template, which is text.
fn param(kind: Kind) -> Value {
    shape(match kind {
        Kind::OneOf(options) => return json!({"enum": options}),
        Kind::Texts | Kind::States | Kind::Tools | Kind::Skills => "text|[text]",
        Kind::Map => "map|text",
        Kind::Maps => "[map]|map",
        Kind::Json | Kind::Matcher | Kind::WholeMatcher => "any",
        _ => "text",
    })
}

fn short_form(kind: &AssertionType) -> Value {
    if kind.takes_matcher() {
        return described(json!({}), kind.doc);
    }
    let params =
        kind.all_params().flat_map(|each| each.names.iter().map(|name| ((*name).to_owned(), param(each.kind))));
    described(json!({"anyOf": [object(params.collect(), Vec::new()), {"not": {"type": "object"}}]}), kind.doc)
}

fn assertion() -> Value {
    let names: Value = assert::types().flat_map(|kind| kind.names).chain(&WRAPPERS).copied().collect();
    let mut properties: Map<String, Value> =
        assert::types().flat_map(|kind| kind.names.iter().map(|name| ((*name).to_owned(), short_form(kind)))).collect();
    let when = object(WHEN_KEYS.iter().map(|key| ((*key).to_owned(), shape("text"))).collect(), Vec::new());
    let others = [
        ("not", shape("assertion"), "Holds when the assertion inside does not."),
        ("assertion", shape("map"), "`eval_type` with `eval_params`, between `min_score` and `max_score`."),
        ("guardrail", shape("map"), "As `assertion`."),
        ("type", json!({"enum": names}), "The long form: the type's name."),
        ("params", shape("any"), "The long form: its params."),
        ("message", shape("text"), "Shown if it fails; for a guardrail, the reply that it gives."),
        ("when", when, "It is skipped unless these calls were made."),
        ("scope", shape("=turn,conversation"), "How much it looks at."),
        ("pass_threshold", shape("number"), "The share of trials in which it must hold."),
        ("allow", shape("{text}"), "Lints to let pass here: each code, with the reason."),
        ("direction", shape("=input,output,both"), "For a guardrail: which messages it checks."),
    ];
    properties.extend(others.map(|(name, schema, doc)| (name.to_owned(), described(schema, doc))));
    json!({"anyOf": [object(properties, Vec::new()), {"enum": names}]})
}
