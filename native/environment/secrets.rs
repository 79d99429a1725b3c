//! Which values are secrets, and blanking them out of a text however it escapes or cuts them.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

/// A shorter value is a placeholder such as `ollama`, and blanking it would mangle ordinary words.
const SHORTEST: usize = 7;
/// Before an escaped character of a secret, in JSON that is nested in JSON.
const MOST_SLASHES: usize = 16;
const BLANK: &str = "[secret]";
/// Messages mark each cut with it.
const CUT: char = '…';

#[derive(Default)]
pub struct Known(Mutex<Vec<String>>);

impl Known {
    fn values(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().expect("nothing panics while it is held")
    }

    pub fn add(&self, value: &str) {
        let mut values = self.values();
        if value.len() >= SHORTEST && !values.iter().any(|known| known == value) {
            values.push(value.to_owned());
        }
    }

    /// Its value if its name sounds like that of a secret, and the password of any address.
    pub fn add_variable(&self, name: &str, value: &str) {
        let is_a_count = name.to_uppercase().ends_with("TOKENS") && value.parse::<u64>().is_ok();
        if sounds_secret(name) && !is_a_count {
            self.add(value.trim());
            // Node's `dotenv` ends a value there.
            self.add(value.split('#').next().unwrap_or_default().trim());
        }
        let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
        let password = authority.and_then(|authority| authority.rsplit_once('@')?.0.split_once(':'));
        // `postgres:postgres` is a placeholder too.
        password.filter(|(user, password)| user != password).iter().for_each(|(_, password)| self.add(password));
    }

    pub fn add_all_of(&self, other: &Self) {
        let values = other.values().clone();
        values.iter().for_each(|value| self.add(value));
    }

    pub fn any(&self) -> bool {
        !self.values().is_empty()
    }

    /// The most bytes that one secret can take up in a text, however it is escaped.
    pub fn longest_in_text(&self) -> usize {
        self.values().iter().map(String::len).max().unwrap_or(0) * (MOST_SLASHES + "u002f".len())
    }

    /// All are looked for in the text as it came, since one may overlap another.
    pub fn blank(&self, text: &str) -> String {
        let mut found: Vec<_> = self.values().iter().flat_map(|secret| places(text, secret)).collect();
        found.sort_by_key(|place| place.start);
        let (mut blanked, mut at) = (String::with_capacity(text.len()), 0);
        for place in found {
            if place.start >= at {
                blanked.extend([&text[at..place.start], BLANK]);
            }
            at = at.max(place.end);
        }
        blanked + &text[at..]
    }
}

pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 7] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "AUTHORIZATION"];
    let is_secret = |word: &str| ENDINGS.iter().any(|end| word.trim_end_matches('S').ends_with(end));
    let name = name.to_uppercase();
    name.ends_with("_PASS") || name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret)
}

fn places(text: &str, secret: &str) -> Vec<Range<usize>> {
    let first = secret.chars().next().unwrap_or(CUT);
    let place = |(at, _): (usize, &str)| {
        let (start, after) = match text[at..].strip_prefix(CUT) {
            Some(rest) => (at + CUT.len_utf8(), after_an_end_of(rest, secret)?),
            None => (at, after_secret(&text[at..], secret)?),
        };
        Some(start..text.len() - after.len())
    };
    text.match_indices([first, '%', '\\', CUT]).filter_map(place).collect()
}

/// For a text whose start was cut away in the middle of a secret.
fn after_an_end_of<'a>(text: &'a str, secret: &str) -> Option<&'a str> {
    let ends = secret.char_indices().map(|(at, _)| &secret[at..]);
    ends.take_while(|end| end.len() >= SHORTEST).find_map(|end| after_secret(text, end))
}

/// What follows a secret at the start of `text`. A message may have cut the text short in the middle of one.
fn after_secret<'a>(mut text: &'a str, secret: &str) -> Option<&'a str> {
    for (index, wanted) in secret.chars().enumerate() {
        match after_char(text, wanted) {
            Some(rest) => text = rest,
            None => return (index >= SHORTEST && text.trim_start_matches('\\').starts_with(CUT)).then_some(text),
        }
    }
    Some(text)
}

/// What follows `wanted` at the start of `text`. Besides `/`, that may be `%2F`, `\/` or `\u002f`, with more
/// backslashes where JSON is nested in JSON.
fn after_char(text: &str, wanted: char) -> Option<&str> {
    let after_code = |text, digits| {
        let (code, rest) = str::split_at_checked(text, digits)?;
        (u32::from_str_radix(code, 16) == Ok(wanted.into())).then_some(rest)
    };
    text.strip_prefix(wanted).or_else(|| after_code(text.strip_prefix('%')?, 2)).or_else(|| {
        let slashes = text.bytes().take(MOST_SLASHES).take_while(|byte| *byte == b'\\').count();
        if slashes == 0 {
            return None;
        }
        let escaped = &text[slashes..];
        let by_letter = match wanted {
            '\n' => escaped.strip_prefix('n'),
            _ if wanted.is_alphanumeric() => None,
            _ => escaped.strip_prefix(wanted),
        };
        by_letter.or_else(|| after_code(escaped.strip_prefix('u')?, 4))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_cut_leaves_of_a_secret_is_blanked_on_either_side() {
        let known = Known::default();
        known.add("QXZJ-0123456789-WVKY");
        assert_eq!(known.blank("a QXZJ-0123… …6789-WVKY b …J-0123456… c…"), "a [secret]… …[secret] b …[secret]… c…");
    }

    #[test]
    fn a_variable_is_a_secret_by_its_name_or_for_its_password() {
        let known = Known::default();
        let variables = [
            ("SIGNING_KEY", "first line\nsecond line"),
            ("DATABASE_URL", "postgres://shop:open-sesame@db/shop"),
            ("TEST_URL", "postgres://postgres:postgres@db"),
            ("MAX_TOKENS", "1000000"),
            ("KEYSPACE", "delivery"),
        ];
        variables.iter().for_each(|(name, value)| known.add_variable(name, value));
        assert_eq!(known.blank(r"first line\nsecond line, open-sesame"), "[secret], [secret]");
        assert_eq!(known.blank("postgres 1000000 delivery"), "postgres 1000000 delivery");
    }
}
