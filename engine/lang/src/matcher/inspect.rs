//! What can be told of a matcher with no value to test.

use std::cmp::Ordering;

use runthrough_results::{Json, Sought};
use serde_json::Value;

use super::compare::order;
use super::{Matcher, Rule};
use crate::outside_json::is_long_number;
use crate::text::is_slip_for;

/// The matchers directly inside it.
fn parts(matcher: &Matcher) -> Vec<&Matcher> {
    match &matcher.rule {
        Rule::Keys(keys) => keys.iter().map(|(_, inner)| inner).collect(),
        Rule::Items(all) | Rule::All(all) | Rule::Unordered(all) => all.iter().collect(),
        Rule::Contains(inner) | Rule::Every(inner) | Rule::Exact(inner) | Rule::Not(inner) => vec![inner],
        _ => Vec::new(),
    }
}

pub fn keys(matcher: &Matcher) -> Vec<String> {
    let mut found: Vec<String> = parts(matcher).into_iter().flat_map(keys).collect();
    if let Rule::Keys(own) = &matcher.rule {
        found.extend(own.iter().map(|(key, _)| key.clone()));
    }
    found
}

pub fn own_keys(matcher: &Matcher) -> Vec<String> {
    match (&matcher.rule, &matcher.written) {
        (Rule::Keys(keys), _) => keys.iter().map(|(key, _)| key.clone()).collect(),
        (Rule::Equal, Json::Map(map)) => map.keys().map(str::to_owned).collect(),
        (Rule::All(_) | Rule::Exact(_) | Rule::Not(_), _) => parts(matcher).into_iter().flat_map(own_keys).collect(),
        _ => Vec::new(),
    }
}

pub fn absent_keys(matcher: &Matcher, is_negated: bool) -> Vec<Vec<String>> {
    let below = |step: &str, inner: &Matcher| {
        let paths = absent_keys(inner, is_negated).into_iter();
        paths.map(|path| [vec![step.to_owned()], path].concat()).collect::<Vec<_>>()
    };
    match &matcher.rule {
        Rule::Keys(keys) => {
            let is_helped = |inner: &Matcher| super::test::test(inner, None, Default::default()).is_ok() != is_negated;
            let own = keys.iter().filter(|(_, inner)| is_helped(inner)).map(|(key, _)| vec![key.clone()]);
            own.chain(keys.iter().flat_map(|(key, inner)| below(key, inner))).collect()
        }
        Rule::Not(inner) => absent_keys(inner, !is_negated),
        Rule::All(_) | Rule::Exact(_) => {
            parts(matcher).into_iter().flat_map(|part| absent_keys(part, is_negated)).collect()
        }
        _ => parts(matcher).into_iter().flat_map(|item| below(Sought::ANY, item)).collect(),
    }
}

pub fn forbids_something(matcher: &Matcher) -> bool {
    matches!(matcher.rule, Rule::Not(_) | Rule::Present(false)) || parts(matcher).into_iter().any(forbids_something)
}

/// Whether two of these, which must all hold, are bounds with no value between them.
pub fn has_crossed_bounds(rules: &[Matcher]) -> bool {
    let bounds = |side: Ordering| {
        rules.iter().filter_map(move |matcher| match &matcher.rule {
            Rule::Compare(bound, allowed) if allowed.contains(&side) => {
                Some((bound, allowed.contains(&Ordering::Equal)))
            }
            _ => None,
        })
    };
    let is_template = |bound: &Json| matches!(bound, Json::Text(text) if text.contains("{{"));
    bounds(Ordering::Greater).any(|(low, low_is_in)| {
        bounds(Ordering::Less).any(|(high, high_is_in)| match order(low, high) {
            _ if is_template(low) || is_template(high) => false,
            Some(Ordering::Greater) => true,
            Some(Ordering::Equal) => !(low_is_in && high_is_in),
            Some(Ordering::Less) | None => false,
        })
    })
}

pub fn conflict(matcher: &Matcher, schema: &Value, path: &str, is_negated: bool) -> Option<String> {
    let (declared, compared) = (declared_types(schema), compared_types(matcher));
    if is_negated && !declared.is_empty() && !compared.is_empty() && !declared.iter().any(|own| compared.contains(own))
    {
        return Some(format!(
            "{path} is declared as {}, so it cannot be compared with {matcher}",
            declared.join(" or ")
        ));
    }
    if let (true, Rule::Equal, Json::Text(text), Some(options)) =
        (is_negated, &matcher.rule, &matcher.written, schema["enum"].as_array())
        && !options.iter().any(|option| option == &**text)
        && let Some(meant) = options.iter().filter_map(Value::as_str).find(|option| {
            is_slip_for(&text.to_lowercase(), &option.to_lowercase()) || option.eq_ignore_ascii_case(text)
        })
    {
        return Some(format!("{path} is never {matcher}, though it may be \"{meant}\""));
    }
    let in_item = |item: &Matcher| conflict(item, &schema["items"], &format!("{path}[]"), is_negated);
    match &matcher.rule {
        Rule::Keys(keys) => keys
            .iter()
            .find_map(|(key, inner)| conflict(inner, &schema["properties"][key], &format!("{path}.{key}"), is_negated)),
        Rule::Not(inner) => conflict(inner, schema, path, !is_negated),
        Rule::All(_) | Rule::Exact(_) => {
            parts(matcher).into_iter().find_map(|part| conflict(part, schema, path, is_negated))
        }
        _ => parts(matcher).into_iter().find_map(in_item),
    }
}

/// Without null, and with `number` for `integer`. Empty if the schema does not say.
fn declared_types(schema: &Value) -> Vec<&str> {
    let mut types: Vec<&str> = match &schema["type"] {
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        Value::String(name) => vec![name],
        _ if schema["enum"].as_array().is_some_and(|options| options.iter().all(Value::is_string)) => vec!["string"],
        _ => {
            let options = schema["anyOf"].as_array().into_iter().flatten().filter(|option| option["type"] != "null");
            let each: Vec<_> = options.map(declared_types).collect();
            if each.iter().any(Vec::is_empty) { Vec::new() } else { each.concat() }
        }
    };
    types.retain(|name| *name != "null");
    types.into_iter().map(|name| if name == "integer" { "number" } else { name }).collect()
}

/// Empty if it compares with any.
fn compared_types(matcher: &Matcher) -> &'static [&'static str] {
    let of_value = |value: &Json| -> &'static [&'static str] {
        match value {
            Json::Null => &[],
            Json::Bool(_) => &["boolean"],
            Json::Number(_) => &["number"],
            // A template's value is not known yet.
            Json::Text(text) if text.contains("{{") => &[],
            Json::Text(digits) if is_long_number(digits) => &["number", "string"],
            Json::Text(_) => &["string"],
            Json::List(_) => &["array"],
            Json::Map(_) => &["object"],
        }
    };
    match &matcher.rule {
        Rule::Equal => of_value(&matcher.written),
        Rule::Compare(bound, _) => of_value(bound),
        Rule::Keys(_) => &["object"],
        Rule::Items(_) | Rule::Every(_) | Rule::Unordered(_) => &["array"],
        Rule::Matches(_) => &["string"],
        Rule::Approx { .. } => &["number"],
        Rule::Contains(_) => &["string", "array"],
        Rule::Length(_) => &["string", "array", "object"],
        Rule::All(_) | Rule::Exact(_) | Rule::Present(_) | Rule::Not(_) => &[],
    }
}
