//! The one language for matching the store, tool arguments, tool results and service checks.

mod compare;
mod example;
mod inspect;
mod read;
mod test;

use std::cmp::Ordering;

pub use compare::{equal, equality};
pub use read::OPERATORS;
use runthrough_results::Json;
use serde_json::Value;

use crate::pattern::Pattern;
use crate::text::show_shared;

#[derive(Clone, Debug)]
pub struct Matcher {
    /// As written, for messages.
    written: Json,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    /// The written value, whole.
    Equal,
    Keys(Vec<(String, Matcher)>),
    Items(Vec<Matcher>),
    All(Vec<Matcher>),
    Matches(Pattern),
    Length(Box<Matcher>),
    Approx {
        value: f64,
        tolerance: f64,
    },
    Compare(Json, &'static [Ordering]),
    Contains(Box<Matcher>),
    Every(Box<Matcher>),
    Unordered(Vec<Matcher>),
    Exact(Box<Matcher>),
    Present(bool),
    Not(Box<Matcher>),
}

/// Where a value departs from a matcher.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// Such as `.refunds[0].amount`; empty for the value itself.
    pub path: String,
    pub expected: String,
    pub actual: String,
    /// The two cannot be compared, so neither the matcher nor its negation holds.
    pub is_incomparable: bool,
    /// The whole would match, but for the case of a text.
    pub is_only_by_case: bool,
}

impl Mismatch {
    /// The expected and actual lines for a value called `root`.
    pub fn describe(&self, root: &str) -> (String, String) {
        let path = format!("{root}{}", self.path);
        (format!("{path} = {}", self.expected), format!("{path} = {}", self.actual))
    }
}

impl std::fmt::Display for Matcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&show_shared(&self.written))
    }
}

/// If some of these JSON Schemas declare the field at `keys`, and `value` fits it in none: why not, to follow its name.
pub fn conflict_with_all<'a>(
    schemas: impl Iterator<Item = &'a Value>,
    keys: &[String],
    value: &Value,
) -> Option<String> {
    let matcher = Matcher { written: value.into(), rule: Rule::Equal };
    let fields = schemas.map(|schema| keys.iter().fold(schema, |schema, key| &schema["properties"][key]));
    let conflicts: Option<Vec<String>> =
        fields.filter(|field| !field.is_null()).map(|field| matcher.conflict_with(field, true)).collect();
    conflicts?.into_iter().next()
}

impl Matcher {
    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        self.check_shared(&value.into())
    }

    /// It reads only the parts of `value` that it names.
    pub fn check_shared(&self, value: &Json) -> Result<(), Mismatch> {
        let found = test::test(self, Some(value), test::Mode::default());
        found.map_err(|found| Mismatch { is_only_by_case: self.holds_in_any_case(value), ..found })
    }

    /// Whether it would hold if texts that differ only in case were equal.
    pub fn holds_in_any_case(&self, value: &Json) -> bool {
        test::test(self, Some(value), test::Mode { ignores_case: true, ..Default::default() }).is_ok()
    }

    /// Whether all that it names is one list, and `value` has one of the items that it lists.
    pub fn finds_a_listed_item(&self, value: &Json) -> bool {
        match (&self.rule, value) {
            (Rule::Keys(keys), _) if keys.len() == 1 => {
                let (key, inner) = &keys[0];
                value.get(key).is_some_and(|value| inner.finds_a_listed_item(value))
            }
            (Rule::Items(listed), Json::List(items)) => {
                items.iter().any(|item| listed.iter().any(|matcher| matcher.check_shared(item).is_ok()))
            }
            _ => false,
        }
    }

    /// The keys that it names at any depth.
    pub fn keys(&self) -> Vec<String> {
        inspect::keys(self)
    }

    /// The keys of the value itself that it names.
    pub fn own_keys(&self) -> Vec<String> {
        inspect::own_keys(self)
    }

    /// The path of each key whose absence helps it to hold, or with `is_negated` not to. A misspelt key is always absent.
    pub fn absent_keys(&self, is_negated: bool) -> Vec<Vec<String>> {
        inspect::absent_keys(self, is_negated)
    }

    /// Why a part of it that must not hold could not hold for any value of this JSON Schema.
    pub fn conflict_with(&self, schema: &Value, is_negated: bool) -> Option<String> {
        inspect::conflict(self, schema, "", is_negated)
    }

    /// `value`, changed as little as may be so that the matcher holds.
    pub fn make_hold(&self, value: Option<&Json>) -> Option<Json> {
        example::holding(self, value)
    }

    /// `value`, given the first thing that the matcher says it must not have.
    pub fn add_forbidden(&self, value: &Json) -> Option<Json> {
        example::with_forbidden(self, Some(value))
    }

    /// Whether it says of something that it must not be there, or not be so.
    pub fn forbids_something(&self) -> bool {
        inspect::forbids_something(self)
    }
}
