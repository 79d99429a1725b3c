//! JSON Schemas for tool arguments, tool results and replies.

mod declared;
mod drafts;
mod keywords;
mod work;

use std::sync::Arc;

pub use declared::declares;
pub use keywords::warn_of_idle_keywords;
use serde_json::Value;

use crate::outside_json::is_long_number;
use crate::text::clip;

#[derive(Clone, Debug)]
pub struct Schema {
    pub json: Arc<Value>,
    validator: Arc<jsonschema::Validator>,
    /// Without one, the work of a check is in step with the sizes of the schema and the value.
    has_references: bool,
}

/// Why a value was not accepted.
#[derive(Debug, PartialEq)]
pub enum Misfit {
    /// It breaks these rules.
    Rules(String),
    /// Checking it would take too long, so nothing is known.
    TooMuchWork(String),
}

impl Schema {
    /// Nothing is fetched.
    pub fn new(json: Value) -> Result<Self, String> {
        let has_references = work::has_references(&json);
        if has_references {
            work::expect_bounded(&json, &Value::Null)?;
        }
        let (options, upgraded) = drafts::prepare(&json);
        let validator = options
            .offline()
            .build(&upgraded)
            .map_err(|error| format!("the schema does not compile: {}", describe(&error)))?;
        Ok(Self { json: Arc::new(json), validator: Arc::new(validator), has_references })
    }

    /// For a schema that a server or an agent gave. A keyword that does not compile is left out, and the rest holds.
    pub fn of_outside(json: &Value) -> Option<Self> {
        Self::new(json.clone()).or_else(|_| Self::new(drafts::without_broken_keywords(json))).ok()
    }

    pub fn check(&self, value: &Value) -> Result<(), Misfit> {
        if self.has_references {
            work::expect_bounded(&self.json, value).map_err(Misfit::TooMuchWork)?;
        }
        if self.validator.is_valid(value) {
            return Ok(());
        }
        // A number too long to be held whole is text here, and may stand for either.
        let mut as_numbers = value.clone();
        for error in self.validator.iter_errors(value) {
            if let Some(digits) = error.instance().as_str().filter(|text| is_long_number(text))
                && let Some(place) = as_numbers.pointer_mut(error.instance_path().as_str())
            {
                *place = digits.parse::<f64>().unwrap_or_default().into();
            }
        }
        let mut problems: Vec<String> = self.validator.iter_errors(&as_numbers).map(|error| describe(&error)).collect();
        problems.sort();
        problems.truncate(5);
        if problems.is_empty() { Ok(()) } else { Err(Misfit::Rules(problems.join("; "))) }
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
