//! JSON to script values and back. Rhai's own bridge would pass decimals through `f64`.

use rhai::Dynamic;
use serde_json::Value;

use super::frame::{DataHandle, StoreHandle};
use crate::{limits, money};

pub fn to_script(value: &Value) -> Result<Dynamic, String> {
    Ok(match value {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => money::from_number(number)?.into(),
        },
        Value::String(text) => text.into(),
        Value::Array(items) => Dynamic::from_array(items.iter().map(to_script).collect::<Result<_, _>>()?),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key.as_str().into(), to_script(value)?)));
            Dynamic::from_map(entries.collect::<Result<_, String>>()?)
        }
    })
}

pub fn to_json(value: &Dynamic, depth: usize) -> Result<Value, String> {
    if depth > limits::NESTING {
        return Err(format!("the value's nesting is over the limit of {} levels", limits::NESTING));
    }
    if let Ok(items) = value.as_array_ref() {
        return items.iter().map(|item| to_json(item, depth + 1)).collect();
    }
    if let Ok(map) = value.as_map_ref() {
        return map.iter().map(|(key, value)| Ok((key.to_string(), to_json(value, depth + 1)?))).collect();
    }
    let value = value.flatten_clone();
    Ok(if value.is_unit() {
        Value::Null
    } else if let Ok(flag) = value.as_bool() {
        flag.into()
    } else if let Ok(whole) = value.as_int() {
        whole.into()
    } else if let Ok(amount) = value.as_decimal() {
        money::to_number(amount)?.into()
    } else if value.is_string() || value.is_char() {
        value.to_string().into()
    } else if let Some(store) = value.clone().try_cast::<StoreHandle>() {
        store.whole()
    } else if let Some(data) = value.clone().try_cast::<DataHandle>() {
        data.whole()
    } else {
        return Err(format!("a value of type {} cannot be saved or returned", value.type_name()));
    })
}

/// Writes `289.0` as `289`, as a script would, so that saving a value again is no change.
pub fn with_whole_numbers(mut value: Value) -> Value {
    fn visit(value: &mut Value) {
        match value {
            Value::Number(number) if number.is_f64() => {
                if let Ok(plain) = money::from_number(number).and_then(money::to_number) {
                    *number = plain;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(map) => map.values_mut().for_each(visit),
            _ => {}
        }
    }
    visit(&mut value);
    value
}

/// Roughly the bytes of its JSON.
pub fn size_of(value: &Value) -> usize {
    const OF_ANY_VALUE: usize = 8;
    OF_ANY_VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size_of).sum(),
            Value::Object(map) => map.iter().map(|(key, value)| key.len() + size_of(value)).sum(),
            _ => 0,
        }
}
