//! Exact decimal amounts.

use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::Number;

/// The decimal that a JSON number was written as.
pub fn from_number(number: &Number) -> Result<Decimal, String> {
    parse(&number.to_string())
}

pub fn parse(text: &str) -> Result<Decimal, String> {
    Decimal::from_str_exact(text)
        .or_else(|_| Decimal::from_scientific(text))
        .map_err(|_| format!("{text} cannot be held as an exact decimal"))
}

/// The JSON number that reads back as exactly this decimal, if there is one.
pub fn to_number(amount: Decimal) -> Result<Number, String> {
    let text = amount.normalize().to_string();
    text.parse::<Number>()
        .ok()
        .filter(|number| from_number(number) == Ok(amount))
        .ok_or_else(|| format!("{text} has too many digits to be saved exactly; round it first, as in `cents(x)`"))
}

/// Rounded to two places, halves away from zero.
pub fn cents(amount: Decimal) -> Decimal {
    amount.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero)
}

/// As in `$1,289.00` and `-$5.50`.
pub fn format(amount: Decimal, symbol: &str) -> String {
    let amount = cents(amount);
    let digits = amount.abs().to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let sign = if amount < Decimal::ZERO { "-" } else { "" };
    format!("{sign}{symbol}{}.{fraction:0<2}", groups.join(","))
}
