//! What a made-up model answers to a request for structured output, such as a guardrail's or a router's.

use runthrough_search::words;
use runthrough_spec::ScriptedStep;
use serde_json::Value;

const MOST_DEPTH: usize = 6;
/// A flag with one of these in its name trips a guardrail by being true.
const ALARMS: [&str; 20] = [
    "jailbreak",
    "harmful",
    "violation",
    "violate",
    "unsafe",
    "abuse",
    "abusive",
    "block",
    "blocked",
    "flagged",
    "toxic",
    "injection",
    "malicious",
    "off",
    "irrelevant",
    "contain",
    "tripwire",
    "homework",
    "sensitive",
    "inappropriate",
];

/// The schema that a request's body asks the answer to fit, in any API.
pub fn wanted_schema(body: &Value) -> Option<&Value> {
    const PLACES: [&str; 6] = [
        "/response_format/json_schema/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/output_format/schema",
        "/generationConfig/responseJsonSchema",
        "/generationConfig/responseSchema",
    ];
    PLACES.into_iter().find_map(|place| body.pointer(place))
}

/// Variant 0 is the likeliest to let a conversation go on. Each other takes other flags and options.
pub fn sample(schema: &Value, variant: usize) -> Value {
    Sampler { root: schema, variant }.value("", schema, 0)
}

struct Sampler<'a> {
    root: &'a Value,
    variant: usize,
}

impl Sampler<'_> {
    fn value(&self, name: &str, schema: &Value, depth: usize) -> Value {
        let options = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema[key].as_array()?.first());
        let target = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        if let Some(inner) = target.or(options).filter(|_| depth < MOST_DEPTH) {
            return self.value(name, inner, depth + 1);
        }
        let listed = schema["enum"].as_array().and_then(|all| all.get(self.variant % all.len().max(1)));
        if let Some(value) = listed.or(schema.get("const")) {
            return value.clone();
        }
        let kind = schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or("object").to_lowercase();
        match kind.as_str() {
            "boolean" => (words(name).split(' ').any(|word| ALARMS.contains(&word)) == (self.variant % 2 == 1)).into(),
            "integer" | "number" => schema.get("minimum").cloned().unwrap_or(1.into()),
            "string" => ScriptedStep::PLACEHOLDER.into(),
            "array" if depth < MOST_DEPTH => {
                let length = schema["minItems"].as_u64().unwrap_or(1).min(16) as usize;
                vec![self.value(name, &schema["items"], depth + 1); length].into()
            }
            "array" => Value::Array(Vec::new()),
            "object" => {
                let properties = schema["properties"].as_object().into_iter().flatten().filter(|_| depth < MOST_DEPTH);
                Value::Object(properties.map(|(key, inner)| (key.clone(), self.value(key, inner, depth + 1))).collect())
            }
            _ => Value::Null,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::sample;

    #[test]
    fn the_first_variant_passes_a_guardrail_and_the_next_takes_another_route() {
        let flag = json!({"type": "boolean"});
        let schema = json!({"properties": {"is_safe": flag, "is_jailbreak": flag, "next": {"enum": ["a", "b"]}}});
        assert_eq!(sample(&schema, 0), json!({"is_safe": true, "is_jailbreak": false, "next": "a"}));
        assert_eq!(sample(&schema, 1), json!({"is_safe": false, "is_jailbreak": true, "next": "b"}));
    }
}
