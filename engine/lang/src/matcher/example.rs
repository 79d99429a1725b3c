//! Values that have what a matcher asks for, or what it forbids.

use runthrough_results::{Json, List, Map};
use serde_json::Number;

use super::compare::number;
use super::test::test;
use super::{Matcher, Rule};
use crate::clock;

const LONGEST: usize = 1_000;

pub fn holding(matcher: &Matcher, value: Option<&Json>) -> Option<Json> {
    let holds = |candidate: &Json| test(matcher, Some(candidate), Default::default()).is_ok();
    value.cloned().into_iter().find(holds).or_else(|| candidates(matcher, value).into_iter().find(holds))
}

fn candidates(matcher: &Matcher, value: Option<&Json>) -> Vec<Json> {
    let number_of = |number: f64| Number::from_f64(number).map(Json::Number);
    let list =
        |items: &[Matcher]| items.iter().map(|item| holding(item, None)).collect::<Option<List>>().map(Json::List);
    let candidate = match &matcher.rule {
        Rule::Equal => Some(matcher.written.clone()),
        Rule::Present(_) => Some("something".into()),
        Rule::Matches(pattern) => pattern.example().map(|text| text.as_str().into()),
        Rule::Approx { value, .. } => number_of(*value),
        Rule::Items(items) | Rule::Unordered(items) => list(items),
        Rule::Every(inner) => list(std::slice::from_ref(inner)),
        Rule::Exact(inner) => holding(inner, None),
        Rule::Keys(keys) => with_keys(keys, value),
        Rule::All(parts) => return parts.iter().flat_map(|part| candidates(part, value)).collect(),
        Rule::Not(_) => return vec![Json::Null, "something".into()],
        Rule::Compare(bound, _) => {
            let beside = |step: i32| match bound {
                Json::Text(time) if let Ok(other) = clock::add_days(time, step.into()) => Some(other.as_str().into()),
                _ => number_of(number(bound)? + f64::from(step)),
            };
            return [Some(bound.clone()), beside(1), beside(-1)].into_iter().flatten().collect();
        }
        Rule::Contains(inner) => holding(inner, None).map(|part| match (value, &part) {
            (Some(Json::List(items)), _) => Json::List(items.iter().cloned().chain([part]).collect()),
            (_, Json::Text(_)) => part,
            _ => Json::List([part].into_iter().collect()),
        }),
        Rule::Length(inner) => {
            let length = holding(inner, None).as_ref().and_then(number).map(|length| (length as usize).min(LONGEST));
            length.map(|length| Json::List(std::iter::repeat_n(Json::Null, length).collect()))
        }
    };
    candidate.into_iter().collect()
}

fn with_keys(keys: &[(String, Matcher)], value: Option<&Json>) -> Option<Json> {
    let mut map = value.and_then(Json::as_map).cloned().unwrap_or_default();
    for (key, inner) in keys {
        match holding(inner, map.get(key)) {
            Some(found) => map.insert(key, found),
            None if test(inner, None, Default::default()).is_ok() => drop(map.remove(key)),
            None => return None,
        }
    }
    Some(Json::Map(map))
}

pub fn with_forbidden(matcher: &Matcher, value: Option<&Json>) -> Option<Json> {
    let in_item = |items: &List, index: usize, inner: &Matcher| {
        let (changed, mut items) = (with_forbidden(inner, Some(items.get(index)?))?, items.clone());
        items.set(index, changed);
        Some(Json::List(items))
    };
    match (&matcher.rule, value) {
        (Rule::Present(false), _) => Some("something".into()),
        (Rule::Not(inner), _) => holding(inner, value),
        (Rule::Exact(inner), _) => with_forbidden(inner, value),
        (Rule::All(parts), _) => parts.iter().find_map(|part| with_forbidden(part, value)),
        (Rule::Keys(keys), Some(Json::Map(map))) => keys.iter().find_map(|(key, inner)| {
            let mut changed: Map = map.clone();
            changed.insert(key, with_forbidden(inner, map.get(key))?);
            Some(Json::Map(changed))
        }),
        (Rule::Items(wanted), Some(Json::List(items))) => {
            wanted.iter().enumerate().find_map(|(index, inner)| in_item(items, index, inner))
        }
        (Rule::Every(inner), Some(Json::List(items))) => in_item(items, 0, inner),
        _ => None,
    }
}
