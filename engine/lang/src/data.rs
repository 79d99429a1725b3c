//! Business data as it is read from a file or an agent.

use std::sync::Arc;

use runthrough_results::{Diagnostic, Json};
use serde_json::{Number, Value};

use crate::files::has_extension;
use crate::source::SourceFile;
use crate::yaml::{Shape, Tree};
use crate::{limits, money, yaml};

/// The content of a JSON or YAML file.
pub fn read(file: &Arc<SourceFile>) -> Result<Json, Box<Diagnostic>> {
    // A database needs no positions, and keeping them would cost several times its size. The parser that keeps them
    // is left to say what is wrong with a file, and where.
    if has_extension(&file.path, &["json"])
        && let Ok(content) = serde_json::from_str::<Json>(&file.text)
        && content.height() <= limits::NESTING
        && let Some(content) = with_plain_numbers(&content)
    {
        return Ok(content);
    }
    Ok(from_tree(&yaml::parse(file)?.root))
}

/// As [`from_value`], with no copy of the whole on the way.
pub fn from_tree(tree: &Tree) -> Json {
    match &tree.shape {
        Shape::List(items) => Json::List(items.iter().map(from_tree).collect()),
        Shape::Map(entries) => {
            Json::Map(entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), from_tree(value))).collect())
        }
        Shape::Plain(_) | Shape::Quoted(_) => from_value(tree.to_json()),
    }
}

pub fn from_value(value: Value) -> Json {
    Json::from(&with_whole_numbers(value))
}

/// Writes `289.0` as `289`, as a script would, so that saving a value again is no change.
pub fn with_whole_numbers(mut value: Value) -> Value {
    fn visit(value: &mut Value) {
        match value {
            Value::Number(number) => *number = plain(number),
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(map) => map.values_mut().for_each(visit),
            _ => {}
        }
    }
    visit(&mut value);
    value
}

fn plain(number: &Number) -> Number {
    let is_whole_float = number.is_f64() && number.as_f64().is_some_and(|float| float.fract() == 0.0);
    if !is_whole_float {
        return number.clone();
    }
    money::from_number(number).and_then(money::to_number).unwrap_or_else(|_| number.clone())
}

/// As [`with_whole_numbers`]. `None` if a number is so large that reading it may have lost digits.
fn with_plain_numbers(value: &Json) -> Option<Json> {
    Some(match value {
        Json::Number(number) if number.is_f64() && number.as_f64()?.abs() >= i64::MAX as f64 => return None,
        Json::Number(number) => Json::Number(plain(number)),
        Json::List(list) => {
            let mut changed = list.clone();
            for (index, item) in list.iter().enumerate() {
                let plain = with_plain_numbers(item)?;
                if plain != *item {
                    changed.set(index, plain);
                }
            }
            Json::List(changed)
        }
        Json::Map(map) => {
            let mut changed = map.clone();
            for (key, item) in map.iter() {
                let plain = with_plain_numbers(item)?;
                if plain != *item {
                    changed.insert(key, plain);
                }
            }
            Json::Map(changed)
        }
        other => other.clone(),
    })
}
