//! The condition of a branch step.

use std::cmp::Ordering;

use runthrough_lang::matcher::equal;
use runthrough_lang::text::show;
use serde_json::Value;

use super::{Reference, Values};

#[derive(Clone, Debug)]
pub enum Predicate {
    Compares { path: Reference, comparison: Comparison, value: Value },
    Exists(Reference),
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    Not(Box<Predicate>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equals,
    /// The value is a list.
    In,
    /// The value is a number.
    Is(Ordering),
}

impl Predicate {
    /// A path that it compares, and that leads into a value which has no fields.
    pub fn dead_end(&self, values: &Values) -> Option<String> {
        match self {
            Self::Exists(_) => None,
            Self::Not(inner) => inner.dead_end(values),
            Self::All(all) | Self::Any(all) => all.iter().find_map(|part| part.dead_end(values)),
            Self::Compares { path, .. } => {
                let holder = values.get(&path.parent()?).filter(|holder| !holder.is_object() && !holder.is_null())?;
                Some(format!("{path} is a field of {}, which has none", show(holder)))
            }
        }
    }

    pub fn holds(&self, values: &Values) -> Result<bool, String> {
        Ok(match self {
            Self::Exists(path) => values.get(path).is_some(),
            Self::Not(inner) => !inner.holds(values)?,
            Self::All(all) => !any_is(false, all, values)?,
            Self::Any(all) => any_is(true, all, values)?,
            Self::Compares { path, comparison, value } => {
                let found = values.get(path).unwrap_or(&Value::Null);
                match comparison {
                    Comparison::Equals => equal(found, value),
                    Comparison::In => value.as_array().is_some_and(|items| items.iter().any(|item| equal(found, item))),
                    Comparison::Is(order) => {
                        let number = found
                            .as_f64()
                            .ok_or_else(|| format!("{path} is {}, which is not a number", show(found)))?;
                        Some(number).partial_cmp(&value.as_f64()) == Some(*order)
                    }
                }
            }
        })
    }
}

/// Those after the first that is `wanted` are not evaluated.
fn any_is(wanted: bool, predicates: &[Predicate], values: &Values) -> Result<bool, String> {
    for predicate in predicates {
        if predicate.holds(values)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}
