//! Times and dates. The clock is always an input, and always UTC.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub const UNSET: &str = "`now` is used, but no clock is set: add `clock:` to the pack or the scenario, or pass --clock";

/// An RFC 3339 time, or a date or time with no offset, read as UTC.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    text.parse::<Timestamp>()
        .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?))
        .map_err(|_| format!("`{text}` is not a time such as 2027-07-15T09:30:00Z or a date such as 2027-07-15"))
}

/// A length of time such as `90s`, `11m`, `1h 30m` or `3d`.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
    let duration = text.trim().parse::<jiff::Span>().and_then(|span| span.to_duration(days_are_24_hours));
    duration
        .ok()
        .filter(|duration| !duration.is_negative())
        .ok_or_else(|| format!("`{text}` is not a length of time such as 30s, 11m, 2h or 3d"))
}

pub fn date(text: &str) -> Result<Date, String> {
    parse_time(text).map(|time| TimeZone::UTC.to_datetime(time).date())
}

/// Calendar days; negative if `to` is earlier.
pub fn days_between(from: &str, to: &str) -> Result<i64, String> {
    Ok(date(to)?.duration_since(date(from)?).as_hours() / 24)
}

/// Whole minutes; negative if `to` is earlier.
pub fn minutes_between(from: &str, to: &str) -> Result<i64, String> {
    Ok(parse_time(to)?.duration_since(parse_time(from)?).as_mins())
}

/// A date gives a date, and a time a time.
pub fn add_days(text: &str, days: i64) -> Result<String, String> {
    let out_of_range = || format!("{text} plus {days} days is out of range");
    let seconds = days.checked_mul(24 * 60 * 60).ok_or_else(out_of_range)?;
    let time = parse_time(text)?.checked_add(SignedDuration::from_secs(seconds)).map_err(|_| out_of_range())?;
    Ok(if text.contains(':') { time.to_string() } else { TimeZone::UTC.to_datetime(time).date().to_string() })
}

/// With a `strftime` format.
pub fn format_date(text: &str, format: &str) -> Result<String, String> {
    jiff::fmt::strtime::format(format, &parse_time(text)?.to_zoned_datetime(TimeZone::UTC))
        .map_err(|error| error.to_string())
}
