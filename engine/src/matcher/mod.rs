//! The one language for matching the store, tool arguments, tool results and service checks.

mod read;

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::pattern::Pattern;
use crate::text::{count, normal, show};
pub use read::OPERATORS;

#[derive(Clone, Debug)]
pub struct Matcher {
    /// As written, for messages.
    written: Value,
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
    Compare(Value, &'static [Ordering]),
    Contains(Box<Matcher>),
    Every(Box<Matcher>),
    Unordered(Vec<Matcher>),
    Exact(Box<Matcher>),
    Present(bool),
    Not(Box<Matcher>),
}

/// Where a value first departs from a matcher.
#[derive(Debug, PartialEq)]
pub struct Mismatch {
    /// Such as `.refunds[0].amount`; empty for the value itself.
    pub path: String,
    pub expected: String,
    pub actual: String,
}

impl Mismatch {
    fn under(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }

    /// The expected and actual lines for a value called `root`.
    pub fn describe(&self, root: &str) -> (String, String) {
        let path = format!("{root}{}", self.path);
        (format!("{path} = {}", self.expected), format!("{path} = {}", self.actual))
    }
}

impl std::fmt::Display for Matcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&show(&self.written))
    }
}

impl Matcher {
    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        self.test(Some(value), false)
    }

    /// The keys that it names, down through maps.
    pub fn keys(&self) -> Vec<String> {
        match &self.rule {
            Rule::Keys(keys) => {
                keys.iter().flat_map(|(key, inner)| inner.keys().into_iter().chain([key.clone()])).collect()
            }
            Rule::All(all) => all.iter().flat_map(Self::keys).collect(),
            _ => Vec::new(),
        }
    }

    /// The keys for which it holds if they are absent, as a misspelt one always is.
    pub fn absent_keys(&self) -> Vec<String> {
        match &self.rule {
            Rule::Keys(keys) => keys
                .iter()
                .flat_map(|(key, inner)| match inner.rule {
                    Rule::Present(false) | Rule::Not(_) => {
                        inner.absent_keys().into_iter().chain([key.clone()]).collect()
                    }
                    _ => inner.absent_keys(),
                })
                .collect(),
            Rule::Items(all) | Rule::All(all) | Rule::Unordered(all) => {
                all.iter().flat_map(Self::absent_keys).collect()
            }
            Rule::Contains(inner) | Rule::Every(inner) | Rule::Exact(inner) => inner.absent_keys(),
            Rule::Not(inner) => inner.keys(),
            _ => Vec::new(),
        }
    }

    fn test(&self, value: Option<&Value>, exact: bool) -> Result<(), Mismatch> {
        let mismatch = |note: String| Mismatch {
            path: String::new(),
            expected: self.to_string(),
            actual: value.map_or_else(|| "(absent)".to_owned(), show) + note.as_str(),
        };
        let holds = |holds: bool| if holds { Ok(()) } else { Err(mismatch(String::new())) };
        let wrong_length = |length: usize| mismatch(format!(" (length {length})"));
        match (&self.rule, value) {
            (Rule::Present(wanted), _) => holds(value.is_some() == *wanted),
            (Rule::Not(inner), _) => holds(inner.test(value, exact).is_err()),
            (Rule::All(all), _) => all.iter().try_for_each(|one| one.test(value, exact)),
            (Rule::Exact(inner), _) => inner.test(value, true),
            (Rule::Equal, Some(value)) => holds(equal(&self.written, value)),
            (Rule::Keys(keys), Some(Value::Object(map))) => {
                for (key, inner) in keys {
                    inner.test(map.get(key), exact).map_err(|found| found.under(&format!(".{key}")))?;
                }
                let extra = map.iter().filter(|(key, _)| exact && keys.iter().all(|(known, _)| known != *key));
                extra.min_by_key(|(key, _)| *key).map_or(Ok(()), |(key, value)| {
                    Err(Mismatch { path: format!(".{key}"), expected: "(absent)".to_owned(), actual: show(value) })
                })
            }
            (Rule::Items(wanted), Some(Value::Array(items))) => {
                each_item(wanted.iter().zip(items), exact)?;
                if wanted.len() == items.len() { Ok(()) } else { Err(wrong_length(items.len())) }
            }
            (Rule::Matches(pattern), Some(Value::String(text))) => holds(pattern.is_match(text)),
            (Rule::Length(inner), Some(value)) => match length(value) {
                Some(length) => inner.check(&length.into()).map_err(|_| wrong_length(length)),
                None => holds(false),
            },
            (Rule::Approx { value: wanted, tolerance }, Some(Value::Number(number))) => {
                // The slack keeps 1.01 within 0.01 of 1, which binary fractions would not.
                holds(number.as_f64().is_some_and(|n| (n - wanted).abs() <= tolerance * (1.0 + 1e-9)))
            }
            (Rule::Compare(bound, allowed), Some(value)) => {
                holds(order(value, bound).is_some_and(|o| allowed.contains(&o)))
            }
            (Rule::Contains(inner), Some(Value::String(text))) => holds(match &inner.written {
                Value::String(part) => normal(text).contains(&*normal(part)),
                part @ (Value::Number(_) | Value::Bool(_)) => text.contains(&part.to_string()),
                _ => inner.test(value, exact).is_ok(),
            }),
            (Rule::Contains(inner), Some(Value::Array(items))) => {
                holds(items.iter().any(|item| inner.test(Some(item), exact).is_ok()))
            }
            (Rule::Every(inner), Some(Value::Array(items))) if !items.is_empty() => {
                each_item(items.iter().map(|item| (&**inner, item)), exact)
            }
            (Rule::Unordered(wanted), Some(Value::Array(items))) if wanted.len() != items.len() => {
                Err(wrong_length(items.len()))
            }
            (Rule::Unordered(wanted), Some(Value::Array(items))) => match unpaired(wanted, items, exact) {
                0 => Ok(()),
                left => Err(mismatch(format!(" ({} with no partner)", count(left, "item")))),
            },
            _ => holds(false),
        }
    }
}

fn each_item<'a>(pairs: impl Iterator<Item = (&'a Matcher, &'a Value)>, exact: bool) -> Result<(), Mismatch> {
    pairs.enumerate().try_for_each(|(index, (matcher, item))| {
        matcher.test(Some(item), exact).map_err(|found| found.under(&format!("[{index}]")))
    })
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(normal(text).chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(map) => Some(map.len()),
        _ => None,
    }
}

/// How many matchers the best pairing leaves over. A greedy pairing could spend an item on the wrong matcher.
fn unpaired(matchers: &[Matcher], items: &[Value], exact: bool) -> usize {
    fn place(matcher: usize, fits: &[Vec<bool>], owners: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        let fitting = || (0..fits[matcher].len()).filter(|item| fits[matcher][*item]);
        // A free item first, since moving another matcher on is the costly part.
        let item = fitting().find(|item| owners[*item].is_none()).or_else(|| {
            fitting().find(|item| {
                !std::mem::replace(&mut tried[*item], true)
                    && owners[*item].is_some_and(|owner| place(owner, fits, owners, tried))
            })
        });
        item.inspect(|item| owners[*item] = Some(matcher)).is_some()
    }
    let fits: Vec<Vec<bool>> = matchers
        .iter()
        .map(|matcher| items.iter().map(|item| matcher.test(Some(item), exact).is_ok()).collect())
        .collect();
    let mut owners = vec![None; items.len()];
    (0..matchers.len()).filter(|matcher| !place(*matcher, &fits, &mut owners, &mut vec![false; items.len()])).count()
}

/// Equal in type and value at every depth: `136` equals `136.0`, and text equals its decomposed form.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b || compare(a, b) == Some(Ordering::Equal),
    }
}

/// As [`compare`], but two texts that are both amounts, or both times, go by what they stand for.
fn order(a: &Value, b: &Value) -> Option<Ordering> {
    fn by<T: Ord>(read: fn(&str) -> Result<T, String>, a: &Value, b: &Value) -> Option<Ordering> {
        Some(read(a.as_str()?).ok()?.cmp(&read(b.as_str()?).ok()?))
    }
    by(crate::money::parse, a, b).or_else(|| by(crate::clock::parse_time, a, b)).or_else(|| compare(a, b))
}

/// Numbers by value, and texts by their characters.
fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let whole = |number: &Number| number.as_i128();
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => match (whole(a), whole(b)) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
        },
        (Value::String(a), Value::String(b)) => Some(normal(a).cmp(&normal(b))),
        _ => None,
    }
}
