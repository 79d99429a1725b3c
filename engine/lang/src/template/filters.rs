//! Our filters, and stricter forms of those of MiniJinja that pass over a misspelt name.

use std::borrow::Cow;

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use runthrough_results::json;

use crate::{clock, limits, money};

pub fn register(environment: &mut Environment<'static>) {
    environment.add_filter("json", |value: &Value| as_json(value));
    environment.add_filter("tojson", bounded_tojson);
    environment
        .add_filter("regex_escape", |value: &Value| defined(value).map(|value| regex::escape(&value.to_string())));
    environment.add_filter("money", |amount: &Value, symbol: Option<&str>| {
        let amount = money::parse(&defined(amount)?.to_string()).map_err(invalid)?;
        Ok::<_, Error>(money::format(amount, symbol.unwrap_or("$")))
    });
    environment.add_filter("format_date", |time: &str, format: &str| clock::format_date(time, format).map_err(invalid));
    environment.add_filter("add_days", |time: &str, days: i64| clock::add_days(time, days).map_err(invalid));
    environment.add_function("days_between", |from: &str, to: &str| clock::days_between(from, to).map_err(invalid));
    environment.add_filter("map", |state: &mut State, items: Value, rest: Rest<ValueOrKwargs>| {
        let mapped = filters::map(state, items, rest)?;
        if !mapped.is_empty() && mapped.iter().all(Value::is_undefined) {
            return Err(invalid(
                "`map` finds its attribute undefined in every item; if it is optional, give `default=`".to_owned(),
            ));
        }
        Ok(mapped)
    });
    type Select =
        fn(&mut State, Value, Cow<'_, str>, Option<Cow<'_, str>>, Rest<ValueOrKwargs>) -> Result<Vec<Value>, Error>;
    for (name, select) in [("selectattr", filters::selectattr as Select), ("rejectattr", filters::rejectattr)] {
        let strict = move |state: &mut State,
                           items: Value,
                           key: &str,
                           test: Option<&str>,
                           rest: Rest<ValueOrKwargs>| {
            // With no test the key is a flag, which may not be set anywhere yet.
            let is_about_absence = matches!(test, None | Some("defined" | "undefined" | "true" | "false" | "none"));
            if !is_about_absence && items.is_true() {
                let having =
                    filters::selectattr(state, items.clone(), key.into(), Some("defined".into()), Rest(Vec::new()))?;
                having.first().ok_or_else(|| invalid(format!("no item has `{key}`")))?;
            }
            select(state, items, key.into(), test.map(Cow::from), rest)
        };
        environment.add_filter(name, strict);
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

fn defined(value: &Value) -> Result<&Value, Error> {
    if value.is_undefined() { Err(ErrorKind::UndefinedError.into()) } else { Ok(value) }
}

/// Refuses a value that is too large, or that holds an undefined one, which would be written as null.
fn writable(value: &Value) -> Result<&Value, Error> {
    fn visit(value: &Value, bytes_left: &mut usize) -> Result<(), Error> {
        let over = || invalid(format!("the value is over the limit of {} MiB as text", limits::TEXT_BYTES >> 20));
        *bytes_left = bytes_left.checked_sub(2 + defined(value)?.as_str().map_or(0, str::len)).ok_or_else(over)?;
        match value.kind() {
            ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.try_for_each(|item| visit(&item, bytes_left)),
            ValueKind::Map => value.try_iter()?.try_for_each(|key| visit(&value.get_item(&key)?, bytes_left)),
            _ => Ok(()),
        }
    }
    if value.len().is_some_and(|items| items > limits::SCRIPT_ITEMS) && value.as_str().is_none() {
        return Err(invalid(format!("the value is over the limit of {} items", limits::SCRIPT_ITEMS)));
    }
    visit(value, &mut { limits::TEXT_BYTES }).map(|()| value)
}

pub fn as_json(value: &Value) -> Result<String, Error> {
    let value = serde_json::to_value(writable(value)?).map_err(|error| invalid(error.to_string()))?;
    Ok(json::compact(&value))
}

/// MiniJinja's own counts its work only once the text is built.
fn bounded_tojson(value: &Value, indent: Option<Value>, named: Kwargs) -> Result<Value, Error> {
    const WIDEST_INDENT: usize = 16;
    let indent = indent.or(named.get("indent")?);
    if indent.as_ref().and_then(Value::as_usize).is_some_and(|width| width > WIDEST_INDENT) {
        return Err(invalid(format!("the indent is over the limit of {WIDEST_INDENT}")));
    }
    filters::tojson(writable(value)?, indent, named)
}
