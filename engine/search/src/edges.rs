//! The values at the edges of what a schema allows, and next to those that are known.

use runthrough_lang::clock;
use runthrough_lang::data::with_whole_numbers;
use runthrough_lang::pattern::Pattern;
use serde_json::Value;

use crate::values::words;

/// Stands for any text that the pack does not know.
const UNKNOWN_TEXT: &str = "x";
const LONG_TEXT: usize = 300;
const LARGE_NUMBER: f64 = 1_000_000.0;
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

/// Rounded, so that 0.1 + 0.2 is what a person would write.
fn number(value: f64) -> Value {
    with_whole_numbers(((value * 1e6).round() / 1e6).into())
}

/// With the number itself.
pub fn neighbours(value: &Value) -> Vec<Value> {
    value.as_f64().map(|own| vec![value.clone(), number(own + 1.0), number(own - 1.0)]).unwrap_or_default()
}

pub fn sum(values: &[Value]) -> Value {
    number(values.iter().filter_map(Value::as_f64).sum())
}

/// Some may be out of bounds.
pub fn numbers(schema: &Value) -> Vec<Value> {
    let bounds = BOUNDS.iter().flat_map(|key| neighbours(&schema[key]));
    let least = schema["minimum"].as_f64().or(schema["exclusiveMinimum"].as_f64()).unwrap_or(0.0);
    let step = schema["multipleOf"].as_f64().map(|step| ((least / step).floor() + 1.0) * step);
    let plain = [1.0, 0.0, -1.0].into_iter().chain(step).map(number);
    plain.chain(bounds).chain([least + 0.5, LARGE_NUMBER].map(number)).collect()
}

pub fn allows_number(schema: &Value, value: &Value, is_whole: bool) -> bool {
    let [least, most, above, below] = BOUNDS.map(|key| schema[key].as_f64());
    value.as_f64().is_some_and(|number| {
        least.is_none_or(|least| number >= least)
            && most.is_none_or(|most| number <= most)
            && above.is_none_or(|above| number > above)
            && below.is_none_or(|below| number < below)
            && (!is_whole || number.fract() == 0.0)
    })
}

fn pattern(schema: &Value) -> Option<Pattern> {
    Pattern::new(schema["pattern"].as_str()?).ok()
}

/// Whether a value is a text of the schema's length, pattern and format of time.
pub fn text_test(schema: &Value) -> impl Fn(&Value) -> bool + use<> {
    let (pattern, is_a_time) = (pattern(schema), matches!(schema["format"].as_str(), Some("date" | "date-time")));
    let lengths = schema["minLength"].as_u64().unwrap_or(0)..=schema["maxLength"].as_u64().unwrap_or(u64::MAX);
    move |value| {
        value.as_str().is_some_and(|text| {
            lengths.contains(&(text.chars().count() as u64))
                && pattern.as_ref().is_none_or(|pattern| pattern.regex().is_match(text))
                && (!is_a_time || clock::parse_time(text).is_ok())
        })
    }
}

/// Those that fit the schema, and that no data holds.
pub fn unknown_texts(schema: &Value) -> Vec<Value> {
    let plain = match schema["format"].as_str() {
        Some("email") => "someone@example.com".to_owned(),
        Some("uri" | "url") => "https://example.com/".to_owned(),
        Some("uuid") => "00000000-0000-4000-8000-000000000000".to_owned(),
        Some("time") => "12:00:00".to_owned(),
        _ => UNKNOWN_TEXT.repeat(schema["minLength"].as_u64().unwrap_or(1).clamp(1, 10_000) as usize),
    };
    pattern(schema).and_then(|pattern| pattern.example()).into_iter().chain([plain]).map(Value::from).collect()
}

/// The empty text, and a long one.
pub fn extreme_texts(schema: &Value) -> Vec<Value> {
    let longest = schema["maxLength"].as_u64().map_or(LONG_TEXT, |most| most.min(10_000) as usize);
    let texts = [String::new(), UNKNOWN_TEXT.repeat(longest)];
    texts.into_iter().filter(|_| schema["format"].is_null()).map(Value::from).collect()
}

/// For an argument that is a date or a time: those around each clock, and as many days off as a literal says.
pub fn dates(name: &str, schema: &Value, examples: &[&Value], clocks: &[String], literals: &[Value]) -> Vec<Value> {
    const OF_DATES: [&str; 4] = ["date", "day", "deadline", "birthday"];
    const USUAL_DAY: &str = "2030-06-15T12:00:00Z";
    let example = examples.iter().filter_map(|value| value.as_str()).find(|text| clock::parse_time(text).is_ok());
    let has_time = match (schema["format"].as_str(), example) {
        (Some("date"), _) => false,
        (Some("date-time"), _) => true,
        (_, Some(example)) => example.contains(':'),
        _ if words(name).split(' ').any(|word| OF_DATES.contains(&word)) => false,
        _ => return Vec::new(),
    };
    let limits = literals.iter().filter_map(Value::as_i64).filter(|days| (2..=1_000).contains(days));
    let offsets: Vec<i64> =
        [1, 0, -1, 400, -400].into_iter().chain(limits.flat_map(|days| [days + 1, -days - 1])).collect();
    let centres = clocks.iter().map(String::as_str).chain(clocks.is_empty().then(|| example.unwrap_or(USUAL_DAY)));
    let written = |centre: &str| match has_time {
        true => clock::parse_time(centre).ok().map(|time| time.to_string()),
        false => clock::date(centre).ok().map(|date| date.to_string()),
    };
    let around = |centre: String| offsets.iter().filter_map(move |days| clock::add_days(&centre, *days).ok());
    centres.filter_map(written).flat_map(around).map(Value::from).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_number_gets_a_fraction_and_an_integer_none() {
        let schema = json!({"minimum": 0, "maximum": 4});
        let allowed =
            |is_whole| numbers(&schema).into_iter().filter(|own| allows_number(&schema, own, is_whole)).count();
        assert!(numbers(&schema).contains(&json!(0.5)));
        assert_eq!(allowed(false), allowed(true) + 1);
        assert_eq!(sum(&[json!(0.1), json!(0.2)]), json!(0.3));
    }

    #[test]
    fn a_pattern_gets_a_text_that_fits_it() {
        let schema = json!({"pattern": "^[A-Z]{6}$"});
        assert_eq!(Vec::from_iter(unknown_texts(&schema).into_iter().filter(text_test(&schema))), [json!("AAAAAA")]);
    }

    #[test]
    fn dates_lie_on_both_sides_of_the_clock_and_past_a_limit() {
        let clocks = ["2027-07-15T09:00:00Z".to_owned()];
        let found = dates("pickup_date", &json!({}), &[], &clocks, &[json!(30)]);
        assert!(["2027-07-14", "2027-07-15", "2027-07-16", "2027-08-15"].iter().all(|day| found.contains(&json!(day))));
        assert!(dates("colour", &json!({}), &[], &clocks, &[]).is_empty());
    }
}
