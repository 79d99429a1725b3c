//! Reads a matcher, and refuses one that could not fail.

use std::cmp::Ordering::{Equal, Greater, Less};

use runthrough_results::Severity;
use serde_json::json;

use super::{Matcher, Rule};
use crate::load::Patterns;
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
    pub fn read(node: Node<'_>, patterns: &Patterns) -> Option<Self> {
        Reader { patterns, exact: false }.matcher(node)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    patterns: &'a Patterns,
    exact: bool,
}

impl Reader<'_> {
    fn matcher(self, node: Node<'_>) -> Option<Matcher> {
        let rule = match node {
            _ if node.tree.inserted => Rule::Equal,
            _ if node.is_list() => Rule::Items(self.list(node)?),
            _ if node.is_map() => return self.map(node),
            _ => Rule::Equal,
        };
        Some(Matcher { written: node.json(), rule })
    }

    fn list(self, node: Node<'_>) -> Option<Vec<Matcher>> {
        let items: Vec<_> = node.items().map(|item| self.matcher(item)).collect();
        items.into_iter().collect()
    }

    fn map(self, node: Node<'_>) -> Option<Matcher> {
        if node.entries().next().is_none() && !self.exact {
            let hint = "for an empty map write `{$exact: {}}`, and for any value `{$present: true}`";
            node.report(Severity::Error, "`{}` matches every map, so it checks nothing", Some(hint.to_owned()));
            return None;
        }
        let (mut operators, mut keys, mut whole) = (Vec::new(), Vec::new(), true);
        for (name, key, value) in node.entries() {
            let read = if name.starts_with('$') && !name.starts_with("$$") {
                let written = json!({name: value.json()});
                self.operator(name, key, value).map(|rule| operators.push(Matcher { written, rule }))
            } else {
                self.matcher(value).map(|inner| keys.push((name.strip_prefix('$').unwrap_or(name).to_owned(), inner)))
            };
            whole &= read.is_some();
        }
        if !keys.is_empty() || operators.is_empty() {
            operators.push(Matcher { written: node.json(), rule: Rule::Keys(keys) });
        }
        match operators.len() {
            _ if !whole => None,
            1 => operators.pop(),
            _ => Some(Matcher { written: node.json(), rule: Rule::All(operators) }),
        }
    }

    fn operator(self, name: &str, key: Node<'_>, value: Node<'_>) -> Option<Rule> {
        let inner = || self.matcher(value).map(Box::new);
        let compare = |allowed| match value.json() {
            bound if bound.is_number() || bound.is_string() => Some(Rule::Compare(bound, allowed)),
            _ => value.refuse(format!("`{name}` takes a number, or text such as a date")),
        };
        match name {
            "$matches" => self.patterns.read(value).map(Rule::Matches),
            "$length" if value.is_map() => inner().map(Rule::Length),
            "$length" => Some(Rule::Length(Box::new(Matcher { written: value.count()?.into(), rule: Rule::Equal }))),
            "$approx" if value.is_map() => {
                let fields = value.fields(&["value", "tolerance"])?;
                let (value, tolerance) = (fields.require("value")?.number()?, fields.require("tolerance")?.number()?);
                Some(Rule::Approx { value, tolerance })
            }
            "$approx" => Some(Rule::Approx { value: value.number()?, tolerance: DEFAULT_TOLERANCE }),
            "$gt" => compare(&[Greater]),
            "$gte" => compare(&[Greater, Equal]),
            "$lt" => compare(&[Less]),
            "$lte" => compare(&[Less, Equal]),
            "$contains" if value.json() == "" => {
                value.refuse("every text contains the empty text, so this checks nothing")
            }
            "$contains" => inner().map(Rule::Contains),
            "$every" => inner().map(Rule::Every),
            "$unordered" => self.list(value).filter(|_| value.is_list()).map(Rule::Unordered),
            "$exact" => Self { exact: true, ..self }.matcher(value).map(|inner| Rule::Exact(Box::new(inner))),
            "$present" => value.flag().map(Rule::Present),
            "$absent" => value.flag().map(|absent| Rule::Present(!absent)),
            "$not" => inner().map(Rule::Not),
            _ => {
                key.unknown(Severity::Error, "operator", OPERATORS);
                None
            }
        }
    }
}
