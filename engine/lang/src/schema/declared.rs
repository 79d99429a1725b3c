//! Which keys a JSON Schema declares.

use runthrough_results::Sought;
use serde_json::Value;

/// References may go round, so only so many are followed in a row.
const MOST_HOPS: usize = 8;

/// Whether a value of this schema is said to have something at the path.
pub fn declares(schema: &Value, path: &[String]) -> bool {
    let mut reached = vec![schema];
    for step in path {
        reached = alternatives(schema, reached).into_iter().flat_map(|at| below(at, step)).collect();
    }
    !reached.is_empty()
}

/// These schemas, and those that they refer to or are made of.
fn alternatives<'a>(root: &'a Value, mut all: Vec<&'a Value>) -> Vec<&'a Value> {
    let mut first_new = 0;
    for _ in 0..MOST_HOPS {
        let parts = |schema: &&'a Value| {
            let listed = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
            let referred = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
            listed.chain(referred).chain(schema.get("then")).chain(schema.get("else")).collect::<Vec<_>>()
        };
        let found: Vec<&Value> = all[first_new..].iter().flat_map(parts).collect();
        first_new = all.len();
        for part in found {
            if !all.iter().any(|known| std::ptr::eq(*known, part)) {
                all.push(part);
            }
        }
    }
    all
}

fn below<'a>(schema: &'a Value, step: &str) -> Vec<&'a Value> {
    let values_of = |key: &str| schema[key].as_object().into_iter().flat_map(|map| map.values());
    // A table of records has its fields declared, whatever their ids.
    let of_any_key =
        values_of("patternProperties").chain(Some(&schema["additionalProperties"]).filter(|inner| inner.is_object()));
    if step != Sought::ANY {
        let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == step));
        return schema["properties"]
            .get(step)
            .into_iter()
            .chain(is_required.then_some(&Value::Null))
            .chain(of_any_key)
            .collect();
    }
    let items = ["items", "prefixItems", "contains"].into_iter().filter_map(|key| schema.get(key));
    let items = items.flat_map(|inner| inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice));
    items.chain(values_of("properties")).chain(of_any_key).collect()
}
