//! Money and dates for scripts.

use rhai::{Dynamic, Engine, INT};
use rust_decimal::{Decimal, RoundingStrategy};

use super::Fallible;
use crate::{clock, money};

pub fn register(engine: &mut Engine) {
    engine.register_fn("/", divide);
    engine.register_fn("/=", |a: &mut INT, b: INT| -> Fallible<()> {
        let inexact = |_| format!("{a} / {b} is not a whole number; write `x = x / y` to get a decimal");
        *a = divide(*a, b)?.as_int().map_err(inexact)?;
        Ok(())
    });
    engine.register_fn("cents", |value: Dynamic| amount(&value).map(money::cents));
    // Rhai's own rounds halves to even, and would disagree with `cents`.
    engine.register_fn("round", |value: Decimal| round(value, 0));
    engine.register_fn("round", round);
    engine.register_fn("round", |value: INT| value).register_fn("round", |value: INT, _: INT| value);
    engine.register_fn("money", |value: Dynamic| amount(&value).map(|amount| money::format(amount, "$")));
    engine.register_fn("money", |value: Dynamic, symbol: &str| {
        amount(&value).map(|amount| money::format(amount, symbol))
    });
    engine.register_fn("date", |time: &str| -> Fallible<String> { Ok(clock::date(time)?.to_string()) });
    engine.register_fn("days_between", |from: &str, to: &str| -> Fallible<INT> { Ok(clock::days_between(from, to)?) });
    engine.register_fn("minutes_between", |from: &str, to: &str| -> Fallible<INT> {
        Ok(clock::minutes_between(from, to)?)
    });
    engine.register_fn("add_days", |time: &str, days: INT| -> Fallible<String> { Ok(clock::add_days(time, days)?) });
    engine.register_fn("format_date", |time: &str, format: &str| -> Fallible<String> {
        Ok(clock::format_date(time, format)?)
    });
    engine.register_fn("join", |items: rhai::Array, separator: &str| -> Fallible<String> {
        super::sandbox::expect_text_fits(items.len().saturating_mul(separator.len()))?;
        if items.iter().any(Dynamic::is_unit) {
            return Err(super::strict::NOTHING_IN_TEXT.into());
        }
        Ok(items.iter().map(Dynamic::to_string).collect::<Vec<_>>().join(separator))
    });
}

/// JSON's 289 is an integer, and `289 * 15 / 100` must not be 43.
fn divide(a: INT, b: INT) -> Fallible<Dynamic> {
    match a.checked_rem(b) {
        Some(0) => Ok((a / b).into()),
        _ => Ok(Decimal::from(a).checked_div(b.into()).ok_or("division by zero")?.into()),
    }
}

fn round(value: Decimal, places: INT) -> Fallible<Decimal> {
    let places = u32::try_from(places).map_err(|_| format!("a number cannot be rounded to {places} places"))?;
    Ok(value.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero))
}

pub fn amount(value: &Dynamic) -> Fallible<Decimal> {
    let amount = value.as_decimal().or_else(|_| value.as_int().map(Decimal::from));
    amount.map_err(|kind| format!("an amount must be a number, not {kind}").into())
}
