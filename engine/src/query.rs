//! JMESPath expressions.

use std::sync::Arc;

use serde_json::Value;

use crate::limits;

#[derive(Clone, Debug)]
pub struct Query(Arc<jmespath::Expression<'static>>);

impl Query {
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > limits::EXPRESSION_CHARS {
            return Err(format!("the expression is over the limit of {} characters", limits::EXPRESSION_CHARS));
        }
        // The library's lexer panics on a number that does not fit in 32 bits.
        let mut unquoted = source.split(['`', '\'', '"']).step_by(2);
        let is_huge = |word: &str| word.len() > 9 && word.starts_with(|c: char| c.is_ascii_digit());
        if unquoted.any(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(is_huge)) {
            return Err("an index in the expression is too large".to_owned());
        }
        let compiled = jmespath::compile(source);
        compiled.map(|query| Self(Arc::new(query))).map_err(|error| format!("this is not JMESPath: {}", error.reason))
    }

    pub fn search(&self, value: &Value) -> Result<Value, String> {
        let found = self.0.search(value).map_err(|error| format!("`{self}` failed: {}", error.reason))?;
        serde_json::to_value(&*found).map_err(|error| error.to_string())
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.as_str())
    }
}
