//! Which draft a schema is read by. People mix the keywords of draft 7, 2020-12 and OpenAPI, and mean them all.

use jsonschema::{Draft, ValidationOptions};
use serde_json::{Map, Value, json};

use super::keywords::{OF_NAMED_SCHEMAS, OF_SCHEMAS, is_among};

const AFTER_DRAFT_7: &str = "prefixItems unevaluatedItems unevaluatedProperties dependentRequired dependentSchemas \
    minContains maxContains $anchor $dynamicRef";
const NO_RULES: &str = "$ref $id $schema $comment $defs definitions title description default examples";

/// The options for the validator, and the schema as it is to be compiled.
pub fn prepare(schema: &Value) -> (ValidationOptions<'static>, Value) {
    let (mut schema, mut needs_2020) = (schema.clone(), false);
    each_schema(&mut schema, &mut |rules| {
        // Draft 7 passes over whatever stands beside a `$ref`.
        let has_rule_beside_reference =
            rules.contains_key("$ref") && rules.keys().any(|name| !is_among(NO_RULES, name));
        needs_2020 |= has_rule_beside_reference || rules.keys().any(|name| is_among(AFTER_DRAFT_7, name));
        if rules.get("nullable") == Some(&Value::Bool(true))
            && let Some(name @ Value::String(_)) = rules.get_mut("type")
        {
            *name = json!([name.take(), "null"]);
        }
    });
    let options = jsonschema::options();
    match schema["$schema"].as_str() {
        Some(named) if !named.contains("draft-07") => (options, schema),
        _ if !needs_2020 => (options.with_draft(Draft::Draft7), schema),
        _ => {
            each_schema(&mut schema, &mut to_2020);
            (options.with_draft(Draft::Draft202012).should_validate_formats(true), schema)
        }
    }
}

/// What drafts 3 and 4 wrote in another way is rewritten. Any other keyword that does not compile alone is taken out.
pub fn without_broken_keywords(schema: &Value) -> Value {
    let (whole, mut schema) = (schema, schema.clone());
    each_schema(&mut schema, &mut |rules| {
        from_early_drafts(rules);
        rules.retain(|name, value| match name.as_str() {
            "$schema" | "$id" => false,
            "$ref" => value.as_str().and_then(|to| whole.pointer(to.strip_prefix('#')?)).is_some(),
            _ if is_among(OF_NAMED_SCHEMAS, name) => value.is_object(),
            _ if is_among(OF_SCHEMAS, name) => value.is_object() || value.is_array() || value.is_boolean(),
            _ => jsonschema::options().with_draft(Draft::Draft7).offline().build(&json!({name: value})).is_ok(),
        });
    });
    schema
}

fn from_early_drafts(rules: &mut Map<String, Value>) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if rules.get(flag) == Some(&Value::Bool(true))
            && let Some(bound) = rules.remove(bound)
        {
            rules.insert(flag.to_owned(), bound);
        }
    }
    let properties = rules.get("properties").and_then(Value::as_object).into_iter().flatten();
    let mut required: Vec<Value> =
        properties.filter(|(_, property)| property["required"] == true).map(|(name, _)| name.as_str().into()).collect();
    if !required.is_empty() {
        let listed = rules.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        required.retain(|name| !listed.contains(name));
        rules.insert("required".to_owned(), [listed, required].concat().into());
    }
}

fn to_2020(rules: &mut Map<String, Value>) {
    rules.remove("$schema");
    if rules.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            if let Some(value) = rules.remove(old) {
                rules.insert(new.to_owned(), value);
            }
        }
    }
}

fn each_schema(schema: &mut Value, visit: &mut dyn FnMut(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|inner| each_schema(inner, visit)),
        Value::Object(rules) => {
            visit(rules);
            for (name, value) in rules {
                match value {
                    Value::Object(named) if is_among(OF_NAMED_SCHEMAS, name) => {
                        named.values_mut().for_each(|inner| each_schema(inner, visit))
                    }
                    _ if is_among(OF_SCHEMAS, name) => each_schema(value, visit),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
