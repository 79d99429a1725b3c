//! JSON Schemas for tool arguments, tool results and replies.

use std::sync::Arc;

use serde_json::Value;

use crate::text::clip;

#[derive(Clone, Debug)]
pub struct Schema {
    pub json: Arc<Value>,
    validator: Arc<jsonschema::Validator>,
}

impl Schema {
    /// Draft 7, unless `$schema` names another. Nothing is fetched.
    pub fn new(json: Value) -> Result<Self, String> {
        let mut options = jsonschema::options().offline();
        if json.get("$schema").is_none() {
            options = options.with_draft(jsonschema::Draft::Draft7);
        }
        let validator =
            options.build(&json).map_err(|error| format!("the schema does not compile: {}", describe(&error)))?;
        Ok(Self { json: Arc::new(json), validator: Arc::new(validator) })
    }

    pub fn check(&self, value: &Value) -> Result<(), String> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let mut problems: Vec<String> = self.validator.iter_errors(value).map(|error| describe(&error)).collect();
        problems.sort();
        problems.truncate(5);
        Err(problems.join("; "))
    }

    /// Whether it has a keyword that can rule a value out.
    pub fn has_rules(&self) -> bool {
        const RULES: &str = "type enum const required properties patternProperties additionalProperties propertyNames \
            dependencies dependentRequired dependentSchemas unevaluatedProperties minProperties maxProperties items \
            prefixItems unevaluatedItems contains uniqueItems minItems maxItems pattern format minLength maxLength \
            contentEncoding contentMediaType minimum maximum exclusiveMinimum exclusiveMaximum multipleOf allOf anyOf \
            oneOf not if $ref $dynamicRef $recursiveRef";
        *self.json == false || RULES.split(' ').any(|keyword| self.json.get(keyword).is_some())
    }

    /// Repairs the top-level arguments that models often get nearly right, such as `"5"` for `5`.
    pub fn coerce(&self, arguments: &mut Value) {
        let (Some(arguments), Some(properties)) = (arguments.as_object_mut(), self.json["properties"].as_object())
        else {
            return;
        };
        for (name, property) in properties {
            let Some(value) = arguments.get_mut(name) else { continue };
            let required = self.json["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
            let plain_string = property["type"] == "string" && property.get("enum").is_none();
            if !required && (value.is_null() || (*value == "" && !plain_string)) {
                arguments.remove(name);
            } else if let Some(coerced) = coerced(value, property) {
                *value = coerced;
            }
        }
    }
}

fn coerced(value: &Value, property: &Value) -> Option<Value> {
    let parsed = |fits: fn(&Value) -> bool| serde_json::from_str(value.as_str()?).ok().filter(fits);
    match (property["type"].as_str()?, value) {
        ("number" | "integer", Value::String(_)) => parsed(Value::is_number),
        ("boolean", Value::String(text)) => text.trim().to_lowercase().parse().ok().map(Value::Bool),
        ("boolean", Value::Number(number)) => number.as_u64().filter(|n| *n <= 1).map(|n| Value::Bool(n == 1)),
        ("object", Value::String(_)) => parsed(Value::is_object),
        ("array", Value::String(_)) => parsed(Value::is_array).or_else(|| Some(Value::Array(vec![value.clone()]))),
        ("string", Value::String(text)) => {
            let options = property["enum"].as_array().filter(|options| !options.contains(value))?;
            options.iter().find(|option| option.as_str().is_some_and(|o| o.eq_ignore_ascii_case(text.trim()))).cloned()
        }
        _ => None,
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    match error.instance_path().to_string().as_str() {
        "" => clip(&error.to_string()),
        path => format!("at {path}, {}", clip(&error.to_string())),
    }
}
