//! JSON to script values and back. Rhai's own bridge would pass decimals through `f64`.

use rhai::Dynamic;
use runthrough_results::Json;

use super::frame::{DataHandle, StoreHandle};
use super::large::{LargeList, LargeMap};
use crate::{limits, money};

/// A list or map of more bytes than this is not copied into a script, which gets a handle in its place.
const LARGEST_COPY: u64 = 2048;

pub fn to_script(value: &Json) -> Result<Dynamic, String> {
    match value {
        Json::List(list) if value.bytes() > LARGEST_COPY => Ok(Dynamic::from(LargeList(list.clone()))),
        Json::Map(map) if value.bytes() > LARGEST_COPY => Ok(Dynamic::from(LargeMap(map.clone()))),
        _ => copy(value, to_script),
    }
}

/// As one of Rhai's own values, whatever its size. `inner` converts what is in it.
pub fn copy(value: &Json, inner: fn(&Json) -> Result<Dynamic, String>) -> Result<Dynamic, String> {
    Ok(match value {
        Json::Null => Dynamic::UNIT,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => money::from_number(number)?.into(),
        },
        Json::Text(text) => (&**text).into(),
        Json::List(list) => Dynamic::from_array(list.iter().map(inner).collect::<Result<_, _>>()?),
        Json::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key.into(), inner(value)?)));
            Dynamic::from_map(entries.collect::<Result<_, String>>()?)
        }
    })
}

/// `depth` is the number of levels above the place where the value goes.
pub fn from_script(value: &Dynamic, depth: usize) -> Result<Json, String> {
    let too_deep = || format!("the value's nesting is over the limit of {} levels", limits::NESTING);
    if depth > limits::NESTING {
        return Err(too_deep());
    }
    let converted = if let Ok(items) = value.as_array_ref() {
        Json::List(items.iter().map(|item| from_script(item, depth + 1)).collect::<Result<_, _>>()?)
    } else if let Ok(map) = value.as_map_ref() {
        let entries = map.iter().map(|(key, value)| Ok((key, from_script(value, depth + 1)?)));
        Json::Map(entries.collect::<Result<_, String>>()?)
    } else {
        from_single(value.flatten_clone())?
    };
    if depth + converted.height() > limits::NESTING + 1 {
        return Err(too_deep());
    }
    if converted.bytes() > limits::SCRIPT_VALUE_BYTES {
        return Err(format!("the value is over the limit of {} MiB", limits::SCRIPT_VALUE_BYTES >> 20));
    }
    Ok(converted)
}

/// A scalar or a handle.
fn from_single(value: Dynamic) -> Result<Json, String> {
    Ok(if value.is_unit() {
        Json::Null
    } else if let Ok(flag) = value.as_bool() {
        Json::Bool(flag)
    } else if let Ok(whole) = value.as_int() {
        Json::Number(whole.into())
    } else if let Ok(amount) = value.as_decimal() {
        Json::Number(money::to_number(amount)?)
    } else if value.is_string() || value.is_char() {
        value.to_string().as_str().into()
    } else if let Some(large) = super::large::content(&value) {
        large
    } else if let Some(store) = value.read_lock::<StoreHandle>() {
        store.whole()
    } else if let Some(data) = value.read_lock::<DataHandle>() {
        data.whole()
    } else {
        return Err(format!("a value of type {} cannot be saved or returned", value.type_name()));
    })
}
