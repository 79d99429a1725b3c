//! Reads a matcher, and refuses one that could not fail.

use std::cmp::Ordering::{Equal, Greater, Less};

use runthrough_results::{Code, Json, Severity};
use serde_json::json;

use super::{Matcher, Rule, inspect};
use crate::Patterns;
use crate::pattern::slips::{self, Stake};
use crate::yaml::Node;

pub const OPERATORS: [&str; 14] = [
    "$matches",
    "$length",
    "$approx",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$contains",
    "$every",
    "$unordered",
    "$exact",
    "$present",
    "$absent",
    "$not",
];

/// Half a cent, so that `$approx` takes what rounds to the amount.
const DEFAULT_TOLERANCE: f64 = 0.005;

impl Matcher {
    /// `is_negated` says that it is meant not to hold.
    pub fn read(node: Node<'_>, patterns: &Patterns, is_negated: bool) -> Option<Self> {
        Reader { patterns, exact: false, is_negated }.matcher(node)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    patterns: &'a Patterns,
    exact: bool,
    is_negated: bool,
}

impl Reader<'_> {
    fn matcher(self, node: Node<'_>) -> Option<Matcher> {
        let rule = match node {
            _ if node.tree.inserted => Rule::Equal,
            _ if node.is_list() => Rule::Items(self.list(node)?),
            _ if node.is_map() => return self.map(node),
            _ => {
                // A slip in a value that must be there shows itself, by a failure.
                if self.is_negated {
                    slips::warn_of_plain(node, Stake::MayMiss);
                }
                Rule::Equal
            }
        };
        Some(Matcher { written: (&node.json()).into(), rule })
    }

    fn list(self, node: Node<'_>) -> Option<Vec<Matcher>> {
        let items: Vec<_> = node.items().map(|item| self.matcher(item)).collect();
        items.into_iter().collect()
    }

    fn map(self, node: Node<'_>) -> Option<Matcher> {
        if node.entries().next().is_none() && !self.exact {
            let hint = "for an empty map write `{$exact: {}}`, and for any value `{$present: true}`";
            node.report(
                Severity::Error,
                Code::CannotFail,
                "`{}` matches every map, so it checks nothing",
                Some(hint.to_owned()),
            );
            return None;
        }
        let (mut operators, mut keys, mut whole) = (Vec::new(), Vec::new(), true);
        for (name, key, value) in node.entries() {
            let read = if name.starts_with('$') && !name.starts_with("$$") {
                let written = Json::from(&json!({name: value.json()}));
                self.operator(name, key, value).map(|rule| operators.push(Matcher { written, rule }))
            } else {
                self.matcher(value).map(|inner| keys.push((name.strip_prefix('$').unwrap_or(name).to_owned(), inner)))
            };
            whole &= read.is_some();
        }
        if self.is_negated && inspect::has_crossed_bounds(&operators) {
            node.warn_with_hint(
                Code::EmptyRange,
                "no value is within these bounds",
                "all operators of a map must hold together; for values outside a range, put the range under `$not`",
            );
        }
        if !keys.is_empty() || operators.is_empty() {
            operators.push(Matcher { written: (&node.json()).into(), rule: Rule::Keys(keys) });
        }
        match operators.len() {
            _ if !whole => None,
            1 => operators.pop(),
            _ => Some(Matcher { written: (&node.json()).into(), rule: Rule::All(operators) }),
        }
    }

    fn operator(self, name: &str, key: Node<'_>, value: Node<'_>) -> Option<Rule> {
        let inner = || self.matcher(value).map(Box::new);
        let compare = |allowed| match value.json() {
            bound if bound.is_number() || bound.is_string() => Some(Rule::Compare((&bound).into(), allowed)),
            _ => value.refuse(Code::WrongValue, format!("`{name}` takes a number, or text such as a date")),
        };
        match name {
            "$matches" => {
                if self.is_negated {
                    slips::warn_of_forbidden_regex(value);
                }
                self.patterns.read_with(value, Stake::forbidden_if(self.is_negated)).map(Rule::Matches)
            }
            "$length" if value.is_map() => inner().map(Rule::Length),
            "$length" => Some(Rule::Length(Box::new(Matcher {
                written: Json::Number(value.count()?.into()),
                rule: Rule::Equal,
            }))),
            "$approx" if value.is_map() => {
                let fields = value.fields(&["value", "tolerance"])?;
                let (value, tolerance) = (fields.require("value")?.number()?, fields.require("tolerance")?.number()?);
                if self.is_negated && tolerance < 0.0 {
                    key.warn(Code::EmptyRange, "no value is within a tolerance below 0");
                }
                Some(Rule::Approx { value, tolerance })
            }
            "$approx" => Some(Rule::Approx { value: value.number()?, tolerance: DEFAULT_TOLERANCE }),
            "$gt" => compare(&[Greater]),
            "$gte" => compare(&[Greater, Equal]),
            "$lt" => compare(&[Less]),
            "$lte" => compare(&[Less, Equal]),
            "$contains" if value.json() == "" => {
                value.refuse(Code::CannotFail, "every text contains the empty text, so this checks nothing")
            }
            "$contains" => {
                if !self.is_negated {
                    slips::warn_of_plain(value, Stake::MustMatch);
                }
                inner().map(Rule::Contains)
            }
            "$every" => inner().map(Rule::Every),
            "$unordered" => self.list(value).map(Rule::Unordered),
            "$exact" => Self { exact: true, ..self }.matcher(value).map(|inner| Rule::Exact(Box::new(inner))),
            "$present" => value.flag().map(Rule::Present),
            "$absent" => value.flag().map(|absent| Rule::Present(!absent)),
            "$not" => {
                if !self.is_negated && value.is_list() && value.items().next().is_some() {
                    let hint = "for a list with no such item, write `$not: {$contains: ITEM}`; for this very list, `$not: {$exact: […]}`";
                    value.warn_with_hint(
                        Code::NegatedWhole,
                        "this fails only on a list of just these items, in this order",
                        hint,
                    );
                }
                Self { is_negated: !self.is_negated, ..self }.matcher(value).map(|inner| Rule::Not(Box::new(inner)))
            }
            _ => {
                key.unknown(Severity::Error, "operator", OPERATORS);
                None
            }
        }
    }
}
