//! JSON that another program wrote. `serde_json` alone would round a long id, and refuse half an emoji.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// A whole number too long for 64 bits is read as the text of its digits, as in a pack's own files. Half of a
/// surrogate pair is read as U+FFFD.
pub fn read(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&mended(text))
}

/// The value with which the text begins, and the number of bytes that follow it.
pub fn read_first(text: &str) -> serde_json::Result<(Value, usize)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    values.next().transpose()?;
    let (first, rest) = text.split_at(values.byte_offset());
    Ok((read(first)?, rest.len()))
}

/// Whether it is the digits of a whole number that is too long for 64 bits.
pub fn is_long_number(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_number = digits.len() > 18 && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number && text.parse::<i64>().is_err() && text.parse::<u64>().is_err()
}

/// The text as [`read`] gives it to the parser.
pub fn mended(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|-?[0-9][-+.0-9eE]*"#).expect("a valid regex"));
    if !has_many_digits(text) && !text.contains("\\ud") && !text.contains("\\uD") {
        return Cow::Borrowed(text);
    }
    TOKEN.replace_all(text, |token: &Captures<'_>| match &token[0] {
        digits if is_long_number(digits) => format!("\"{digits}\""),
        other => without_half_pairs(other).into_owned(),
    })
}

/// Any 19 digits in a row fill one of the text's pieces of 10 bytes.
fn has_many_digits(text: &str) -> bool {
    text.as_bytes().chunks_exact(10).any(|piece| piece.iter().all(u8::is_ascii_digit))
        && text.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= 19)
}

pub(crate) fn without_half_pairs(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
        Regex::new(&format!(r"\\\\|{pair}|(?<half>\\u[dD][89a-fA-F][[:xdigit:]]{{2}})")).expect("a valid regex")
    });
    ESCAPE.replace_all(text, |escape: &Captures<'_>| escape.name("half").map_or(&escape[0], |_| r"\ufffd").to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn long_numbers_keep_their_digits_and_half_pairs_lose_nothing_else() {
        let text = r#"[89014103211118510720, -9223372036854775809, 18446744073709551615, 0.12345678901234567890123,
            "id 89014103211118510720", "a\ud83d", "\ude00b", "\ud83d\ude00", "\\ud83d"]"#;
        let wanted = json!([
            "89014103211118510720",
            "-9223372036854775809",
            u64::MAX,
            0.123_456_789_012_345_68,
            "id 89014103211118510720",
            "a\u{fffd}",
            "\u{fffd}b",
            "😀",
            r"\ud83d"
        ]);
        assert_eq!(read(text).unwrap(), wanted);
        assert_eq!(read_first(r#"{"a": "\ud83d"} etc"#).unwrap(), (json!({"a": "\u{fffd}"}), 4));
    }
}
