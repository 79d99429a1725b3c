//! Bounds the work of a schema. Its references can double that work at each level, and the validator has no limit.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::limits;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Deeper than this, references go round without reaching into the value.
const DEEPEST: usize = 600;

pub fn has_references(schema: &Value) -> bool {
    find(schema, &|inner| REFERENCES.iter().any(|name| inner[name].is_string())).is_some()
}

/// Counts each time that a part of the schema would be applied to a part of the value.
pub fn expect_bounded(schema: &Value, value: &Value) -> Result<(), String> {
    let mut walk = Walk { root: schema, steps_left: limits::SCHEMA_STEPS };
    let over = || format!("the schema's references take it over the limit of {} steps", limits::SCHEMA_STEPS);
    walk.apply(schema, value, 0).ok_or_else(over)
}

struct Walk<'a> {
    root: &'a Value,
    steps_left: u64,
}

impl<'a> Walk<'a> {
    fn apply(&mut self, schema: &'a Value, value: &Value, depth: usize) -> Option<()> {
        let Some(rules) = schema.as_object() else { return Some(()) };
        self.steps_left = self.steps_left.checked_sub(1)?;
        if depth > DEEPEST {
            return None;
        }
        let items = || value.as_array().into_iter().flatten();
        let fields = || value.as_object().into_iter().flatten();
        for (name, rule) in rules {
            let listed = || rule.as_array().into_iter().flatten();
            let named = || rule.as_object().into_iter().flat_map(|schemas| schemas.values());
            let pairs: Vec<(&Value, &Value)> = match name.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    vec![(self.resolve(rule.as_str().unwrap_or_default()), value)]
                }
                "allOf" | "anyOf" | "oneOf" => listed().map(|inner| (inner, value)).collect(),
                "not" | "if" | "then" | "else" | "propertyNames" => vec![(rule, value)],
                "dependencies" | "dependentSchemas" => named().map(|inner| (inner, value)).collect(),
                "items" | "prefixItems" if rule.is_array() => listed().zip(items()).collect(),
                "items" | "additionalItems" | "contains" | "unevaluatedItems" => {
                    items().map(|item| (rule, item)).collect()
                }
                "properties" => fields().filter_map(|(key, field)| Some((rule.get(key)?, field))).collect(),
                "patternProperties" => {
                    named().flat_map(|inner| fields().map(move |(_, field)| (inner, field))).collect()
                }
                "additionalProperties" | "unevaluatedProperties" => fields()
                    .filter(|(key, _)| schema["properties"].get(key).is_none())
                    .map(|(_, field)| (rule, field))
                    .collect(),
                _ => Vec::new(),
            };
            pairs.into_iter().try_for_each(|(inner, part)| self.apply(inner, part, depth + 1))?;
        }
        Some(())
    }

    /// One that leads nowhere is left for the validator to report.
    fn resolve(&self, reference: &str) -> &'a Value {
        let (id, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let has = |schema: &Value, keys: &[&str], name: &str| {
            keys.iter().any(|key| schema[key].as_str().is_some_and(|own| own.ends_with(name)))
        };
        let document = if id.is_empty() { Some(self.root) } else { find(self.root, &|inner| has(inner, &["$id"], id)) };
        let found = document.and_then(|document| match fragment {
            pointer if pointer.is_empty() || pointer.starts_with('/') => {
                document.pointer(&percent_decode_str(pointer).decode_utf8_lossy())
            }
            anchor => find(document, &|inner| has(inner, &["$anchor", "$dynamicAnchor", "$id"], anchor)),
        });
        found.unwrap_or(&Value::Null)
    }
}

fn find<'a>(value: &'a Value, fits: &dyn Fn(&Value) -> bool) -> Option<&'a Value> {
    match value {
        Value::Object(_) if fits(value) => Some(value),
        Value::Object(map) => map.values().find_map(|inner| find(inner, fits)),
        Value::Array(items) => items.iter().find_map(|inner| find(inner, fits)),
        _ => None,
    }
}
