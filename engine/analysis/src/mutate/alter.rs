//! Small, plausible changes to arguments.

use runthrough_lang::schema::Schema;
use serde_json::{Number, Value};

/// The arguments with another value for `key`: one that the schema allows, if that can be found.
pub fn argument(arguments: &Value, key: &str, schema: Option<&Schema>) -> Option<Value> {
    let value = arguments.get(key)?;
    let listed = schema.and_then(|schema| schema.json["properties"][key]["enum"].as_array()).into_iter().flatten();
    let with = |other: Value| {
        let mut changed = arguments.clone();
        changed[key] = other;
        changed
    };
    let mut candidates: Vec<Value> =
        listed.cloned().chain(others(value)).filter(|other| other != value).map(with).collect();
    let valid = candidates.iter().position(|changed| schema.is_none_or(|schema| schema.check(changed).is_ok()));
    (!candidates.is_empty()).then(|| candidates.swap_remove(valid.unwrap_or(0)))
}

/// Values of the same shape, the most different first.
fn others(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Bool(flag) => vec![Value::Bool(!flag)],
        Value::Number(number) => [1, -1].into_iter().filter_map(|step| shifted(number, step)).collect(),
        Value::String(text) => {
            let last = text.char_indices().rfind(|(_, c)| c.is_ascii_alphanumeric()).map(|(at, _)| at);
            let next_where = |is_changed: &dyn Fn(usize) -> bool| -> String {
                text.char_indices().map(|(at, c)| if is_changed(at) { next_character(c) } else { c }).collect()
            };
            let texts = [next_where(&|_| true), next_where(&|at| Some(at) == last), "other".to_owned()];
            texts.into_iter().filter(|other| other != text).map(Value::String).collect()
        }
        Value::Array(items) => {
            let with_first = |first| std::iter::once(first).chain(items[1..].iter().cloned()).collect();
            let shorter = items.split_last().map(|(_, rest)| Value::from(rest));
            items.first().map(others).into_iter().flatten().map(with_first).chain(shorter).collect()
        }
        Value::Object(map) => {
            let keys: std::collections::BTreeSet<&String> = map.keys().collect();
            keys.into_iter().filter_map(|key| argument(value, key, None)).collect()
        }
    }
}

fn next_character(character: char) -> char {
    match character {
        '9' => '0',
        'z' => 'a',
        'Z' => 'A',
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ => character,
    }
}

pub fn shifted(number: &Number, step: i32) -> Option<Value> {
    let whole = number.as_i128().and_then(|whole| Number::from_i128(whole + i128::from(step)));
    whole.or_else(|| Number::from_f64(number.as_f64()? + f64::from(step))).map(Value::Number)
}
