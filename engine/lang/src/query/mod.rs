//! JMESPath expressions.

mod growth;
mod slips;

use std::sync::Arc;

use jmespath::ast::Ast;
use runthrough_results::Json;
use serde_json::Value;

use crate::limits;
use crate::text::clip;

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
        if growth::largest_result(self.0.as_ast(), value.to_string().len() as f64).is_none() {
            return Err(format!(
                "`{}` could build a value over the limit of {} MiB",
                clip(self.0.as_str()),
                limits::QUERY_BYTES >> 20
            ));
        }
        let found = self.0.search(value).map_err(|error| format!("`{self}` failed: {}", error.reason))?;
        let found = serde_json::to_value(&*found).map_err(|error| error.to_string())?;
        if Json::from(&found).height() > limits::OUTSIDE_NESTING {
            return Err(format!(
                "`{}` finds a value over the limit of {} levels",
                clip(self.0.as_str()),
                limits::OUTSIDE_NESTING
            ));
        }
        Ok(found)
    }

    /// Whether `found`, its result, says no: it is null, a test that is false, or a filter's empty result. What a
    /// plain path leads to is there, even if it is `false` or `[]`.
    pub fn says_no(&self, found: &Value) -> bool {
        let whole = self.0.as_ast();
        match found {
            Value::Null => true,
            Value::Bool(flag) => !flag && is_test(whole),
            Value::Array(items) => {
                items.is_empty() && (has_filter(whole) || matches!(whole, Ast::And { .. } | Ast::Or { .. }))
            }
            _ => *found == 0 && has_filter(whole) && is_test(whole),
        }
    }

    /// A warning of a name in it that `value` lacks, and that was likely meant otherwise.
    pub fn doubtful_name(&self, value: &Value) -> Option<String> {
        slips::doubtful_name(self.0.as_ast(), value)
    }

    /// Two values that it compares, at any depth, and that have different types.
    pub fn type_clash(&self, value: &Value) -> Option<String> {
        slips::type_clash(self.0.as_ast(), value)
    }

    /// The two sides, if it is a comparison.
    pub fn sides(&self, value: &Value) -> Option<[Value; 2]> {
        let Ast::Comparison { lhs, rhs, .. } = self.0.as_ast() else { return None };
        Some([self.part(lhs).search(value).ok()?, self.part(rhs).search(value).ok()?])
    }

    /// As [`Self::search`], but where `list[].key` would drop an item that lacks the key, it gives null for that item.
    pub fn search_keeping_gaps(&self, value: &Value) -> Result<Value, String> {
        match self.0.as_ast() {
            Ast::Projection { lhs, rhs, .. } if !has_filter(rhs) => {
                let of_item = self.part(rhs);
                match self.part(lhs).search(value)? {
                    Value::Array(items) => items.iter().map(|item| of_item.search(item)).collect(),
                    _ => Ok(Value::Null),
                }
            }
            _ => self.search(value),
        }
    }

    /// Whether it treats each item of a list by itself, as `[].key` and `[?test].key` do.
    pub fn is_for_each_item(&self) -> bool {
        let Ast::Projection { lhs, .. } = self.0.as_ast() else { return false };
        let list = if let Ast::Flatten { node, .. } = &**lhs { node } else { lhs };
        matches!(**list, Ast::Identity { .. })
    }

    pub fn filters(&self) -> bool {
        has_filter(self.0.as_ast())
    }

    fn part(&self, ast: &Ast) -> Self {
        Self(Arc::new(jmespath::Expression::new(self.0.as_str(), ast.clone(), &jmespath::DEFAULT_RUNTIME)))
    }
}

/// Whether its last step works a value out, and does not look one up.
fn is_test(ast: &Ast) -> bool {
    match ast {
        Ast::Subexpr { rhs, .. } => is_test(rhs),
        _ => matches!(
            ast,
            Ast::Comparison { .. } | Ast::Not { .. } | Ast::And { .. } | Ast::Or { .. } | Ast::Function { .. }
        ),
    }
}

fn has_filter(ast: &Ast) -> bool {
    match ast {
        Ast::Condition { .. } => true,
        Ast::Subexpr { lhs, rhs, .. } | Ast::Projection { lhs, rhs, .. } => has_filter(lhs) || has_filter(rhs),
        Ast::Flatten { node, .. } | Ast::ObjectValues { node, .. } => has_filter(node),
        Ast::Function { args, .. } => args.iter().any(has_filter),
        _ => false,
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.as_str())
    }
}
