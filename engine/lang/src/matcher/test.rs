//! Tests a value against a matcher. It holds, it does not, or the two cannot be compared.

use runthrough_results::{Json, List};

use super::compare::{equality, number, order, type_of};
use super::{Matcher, Mismatch, Rule};
use crate::text::{count, normal, show_shared};

type Matched = Result<(), Mismatch>;

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// A map may have no other keys.
    pub is_exact: bool,
    /// Of the texts that must be equal.
    pub ignores_case: bool,
}

pub fn test(matcher: &Matcher, value: Option<&Json>, mode: Mode) -> Matched {
    let mismatch = |note: String| Mismatch {
        path: String::new(),
        expected: matcher.to_string(),
        actual: value.map_or_else(|| "(absent)".to_owned(), show_shared) + note.as_str(),
        is_incomparable: false,
        is_only_by_case: false,
    };
    let incomparable = |note: String| Mismatch { is_incomparable: true, ..mismatch(note) };
    let decided = |holds: Option<bool>| match holds {
        Some(true) => Ok(()),
        Some(false) => Err(mismatch(String::new())),
        None => Err(incomparable(format!(" ({}, so the two cannot be compared)", value.map_or("", type_of)))),
    };
    let holds = |holds: bool| decided(Some(holds));
    let wrong_length = |length: usize| mismatch(format!(" (length {length})"));
    match (&matcher.rule, value) {
        (Rule::Present(wanted), _) => holds(value.is_some() == *wanted),
        (Rule::Not(inner), _) => match test(inner, value, mode) {
            Err(found) if found.is_incomparable => {
                Err(Mismatch { expected: format!("not {}", found.expected), ..found })
            }
            inner => holds(inner.is_err()),
        },
        (Rule::All(parts), _) => all(parts.iter().map(|part| test(part, value, mode))),
        (Rule::Exact(inner), _) => test(inner, value, Mode { is_exact: true, ..mode }),
        (Rule::Equal, Some(Json::Text(text)))
            if mode.ignores_case
                && matches!(&matcher.written, Json::Text(written) if written.to_lowercase() == text.to_lowercase()) =>
        {
            Ok(())
        }
        (Rule::Equal, Some(value)) => decided(equality(&matcher.written, value)),
        (_, None | Some(Json::Null)) => holds(false),
        (Rule::Keys(keys), Some(Json::Map(map))) => {
            let named = keys.iter().map(|(key, inner)| under(test(inner, map.get(key), mode), || format!(".{key}")));
            let extra = map
                .iter()
                .take(if mode.is_exact { usize::MAX } else { 0 })
                .filter(|(key, _)| keys.iter().all(|(known, _)| known != key));
            all(named.chain(extra.map(|(key, value)| Err(extra_key(key, value)))))
        }
        (Rule::Items(wanted), Some(Json::List(items))) => {
            let length = if wanted.len() == items.len() { Ok(()) } else { Err(wrong_length(items.len())) };
            all(each_item(wanted.iter().zip(items.iter()), mode).chain([length]))
        }
        (Rule::Matches(pattern), Some(Json::Text(text))) => holds(pattern.is_match(text)),
        (Rule::Length(inner), Some(value)) => match length(value) {
            Some(length) => inner
                .check_shared(&Json::Number(length.into()))
                .map_err(|found| Mismatch { is_incomparable: found.is_incomparable, ..wrong_length(length) }),
            None => decided(None),
        },
        (Rule::Approx { value: wanted, tolerance }, Some(value)) => {
            // The slack keeps 1.01 within 0.01 of 1, which binary fractions would not.
            decided(number(value).map(|found| (found - wanted).abs() <= tolerance * (1.0 + 1e-9)))
        }
        (Rule::Compare(bound, allowed), Some(value)) => match order(value, bound) {
            None if type_of(value) == type_of(bound) => {
                Err(incomparable(" (the two are not both plain amounts, or both ISO times)".to_owned()))
            }
            found => decided(found.map(|found| allowed.contains(&found))),
        },
        (Rule::Contains(inner), Some(Json::Text(text))) => match &inner.written {
            Json::Text(part) => holds(normal(text).contains(&*normal(part))),
            part @ (Json::Number(_) | Json::Bool(_)) => holds(text.contains(&show_shared(part))),
            _ => decided(truth(test(inner, value, mode))),
        },
        (Rule::Contains(inner), Some(Json::List(items))) => {
            let mut doubt = None;
            for outcome in each_item(items.iter().map(|item| (&**inner, item)), mode) {
                match outcome {
                    Ok(()) => return Ok(()),
                    Err(found) if found.is_incomparable => doubt = doubt.or(Some(found)),
                    Err(_) => {}
                }
            }
            doubt.map_or_else(|| holds(false), Err)
        }
        (Rule::Every(_), Some(Json::List(items))) if items.is_empty() => holds(false),
        (Rule::Every(inner), Some(Json::List(items))) => {
            all(each_item(items.iter().map(|item| (&**inner, item)), mode))
        }
        (Rule::Unordered(wanted), Some(Json::List(items))) if wanted.len() != items.len() => {
            Err(wrong_length(items.len()))
        }
        (Rule::Unordered(wanted), Some(Json::List(items))) => {
            let left_over = |in_doubt: bool| {
                unpaired(wanted, items, |one, item| truth(test(one, Some(item), mode)).unwrap_or(in_doubt))
            };
            match left_over(false) {
                0 => Ok(()),
                left if left_over(true) == 0 => {
                    Err(incomparable(format!(" ({} of another type)", count(left, "item"))))
                }
                left => Err(mismatch(format!(" ({} with no partner)", count(left, "item")))),
            }
        }
        _ => decided(None),
    }
}

fn truth(outcome: Matched) -> Option<bool> {
    match outcome {
        Err(found) if found.is_incomparable => None,
        outcome => Some(outcome.is_ok()),
    }
}

/// One part that does not hold decides the whole, even if another cannot be compared.
fn all(outcomes: impl Iterator<Item = Matched>) -> Matched {
    let mut doubt = None;
    for found in outcomes.filter_map(Result::err) {
        if !found.is_incomparable {
            return Err(found);
        }
        doubt.get_or_insert(found);
    }
    doubt.map_or(Ok(()), Err)
}

fn under(outcome: Matched, step: impl FnOnce() -> String) -> Matched {
    outcome.map_err(|found| Mismatch { path: step() + found.path.as_str(), ..found })
}

fn each_item<'a>(pairs: impl Iterator<Item = (&'a Matcher, &'a Json)>, mode: Mode) -> impl Iterator<Item = Matched> {
    pairs
        .enumerate()
        .map(move |(index, (matcher, item))| under(test(matcher, Some(item), mode), || format!("[{index}]")))
}

fn extra_key(key: &str, value: &Json) -> Mismatch {
    Mismatch {
        path: format!(".{key}"),
        expected: "(absent)".to_owned(),
        actual: show_shared(value),
        is_incomparable: false,
        is_only_by_case: false,
    }
}

fn length(value: &Json) -> Option<usize> {
    match value {
        Json::Text(text) => Some(normal(text).chars().count()),
        Json::List(items) => Some(items.len()),
        Json::Map(map) => Some(map.len()),
        _ => None,
    }
}

/// How many matchers the best pairing leaves over. A greedy pairing could spend an item on the wrong matcher.
fn unpaired(matchers: &[Matcher], items: &List, fit: impl Fn(&Matcher, &Json) -> bool) -> usize {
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
    let fits: Vec<Vec<bool>> =
        matchers.iter().map(|matcher| items.iter().map(|item| fit(matcher, item)).collect()).collect();
    let mut owners = vec![None; items.len()];
    (0..matchers.len()).filter(|matcher| !place(*matcher, &fits, &mut owners, &mut vec![false; items.len()])).count()
}
