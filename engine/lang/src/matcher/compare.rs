//! When two values are equal, which is the greater, and when they cannot be compared at all.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use runthrough_results::Json;
use serde_json::Value;

use crate::outside_json::is_long_number;
use crate::text::normal;
use crate::{clock, money};

/// Equal in type and value at every depth: `136` equals `136.0`, and texts compare in their normal form.
pub fn equal(a: &Value, b: &Value) -> bool {
    a == b || equality(&a.into(), &b.into()) == Some(true)
}

/// `None` if all that tells them apart is a value of another type. Null compares with anything.
pub fn equality(a: &Json, b: &Json) -> Option<bool> {
    match (a, b) {
        _ if a == b => Some(true),
        (Json::Null, _) | (_, Json::Null) | (Json::Bool(_), Json::Bool(_)) => Some(false),
        (Json::List(a), Json::List(b)) if a.len() == b.len() => {
            all(a.iter().zip(b.iter()).map(|(a, b)| equality(a, b)))
        }
        (Json::Map(a), Json::Map(b)) if a.len() == b.len() => {
            all(a.iter().map(|(key, a)| b.get(key).map_or(Some(false), |b| equality(a, b))))
        }
        (Json::List(_), Json::List(_)) | (Json::Map(_), Json::Map(_)) => Some(false),
        (Json::Text(a), Json::Text(b)) => Some(normal(a) == normal(b)),
        _ => by_number(a, b).map(Ordering::is_eq),
    }
}

fn all(parts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(true);
    for part in parts {
        match part {
            Some(true) => {}
            Some(false) => return part,
            None => so_far = None,
        }
    }
    so_far
}

/// Texts that are both amounts, or both times, go by what they stand for. Others go by their characters.
pub fn order(a: &Json, b: &Json) -> Option<Ordering> {
    // A price with its sign, or a date with its year last: the order of their characters means nothing.
    static UNORDERED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^-?[$€£¥] ?[0-9]|^[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?$|^[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}")
            .expect("a valid regex")
    });
    static GROUPED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[0-9]+(,[0-9]{3})*(\.[0-9]{1,2})?$").expect("a valid regex"));
    let (Json::Text(ours), Json::Text(theirs)) = (a, b) else { return by_number(a, b) };
    // Two prices in one currency are amounts too.
    let sign = ['$', '€', '£', '¥'].into_iter().find(|sign| ours.starts_with(*sign) && theirs.starts_with(*sign));
    let amount = |text: &str| match sign {
        Some(sign) if GROUPED.is_match(&text[sign.len_utf8()..]) => {
            money::parse(&text[sign.len_utf8()..].replace(',', ""))
        }
        _ => money::parse(text),
    };
    match (amount(ours), amount(theirs), clock::parse_time(ours), clock::parse_time(theirs)) {
        (Ok(ours), Ok(theirs), ..) => Some(ours.cmp(&theirs)),
        (.., Ok(ours), Ok(theirs)) => Some(ours.cmp(&theirs)),
        (Err(_), Err(_), Err(_), Err(_)) if !UNORDERED.is_match(ours) && !UNORDERED.is_match(theirs) => {
            Some(normal(ours).cmp(&normal(theirs)))
        }
        _ => None,
    }
}

fn by_number(a: &Json, b: &Json) -> Option<Ordering> {
    if let (Json::Number(a), Json::Number(b)) = (a, b)
        && let (Some(a), Some(b)) = (a.as_i128(), b.as_i128())
    {
        return Some(a.cmp(&b));
    }
    number(a)?.partial_cmp(&number(b)?)
}

pub fn number(value: &Json) -> Option<f64> {
    match value {
        Json::Number(number) => number.as_f64(),
        Json::Text(digits) if is_long_number(digits) => digits.parse().ok(),
        _ => None,
    }
}

/// For messages.
pub fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "true or false",
        Json::Number(_) => "a number",
        Json::Text(_) => "a text",
        Json::List(_) => "a list",
        Json::Map(_) => "a map",
    }
}
