//! Text that differs from run to run, and text that must not be stored.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use runthrough_lang::pattern::Pattern;
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Masks {
    pub volatile: Vec<Pattern>,
    pub redact: Vec<Pattern>,
}

/// Ends a text that stands for a masked number, so that a replay can make it a number again.
const WAS_NUMBER: &str = " (number)";

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[redacted [0-9]+\]").expect("a valid regex"));

/// A redacted number as it looks once a replay has written it into JSON text.
static QUOTED_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""((?:[-.0-9]*\[redacted [0-9]+\])+[.0-9]*) \(number\)""#).expect("a valid regex"));

/// Rewrites every text in a value, in the order of sorted keys. Within a call's arguments and an HTTP body, which
/// `is_data` marks, keys and numbers count as texts too.
fn each_text(value: &mut Value, is_data: bool, rewrite: &mut dyn FnMut(&str) -> String) {
    let as_number = |text: String| text.parse().map_or_else(|_| (text.clone() + WAS_NUMBER).into(), Value::Number);
    match value {
        Value::Number(number) if is_data => *value = as_number(rewrite(&number.to_string())),
        Value::String(text) => match text.strip_suffix(WAS_NUMBER).filter(|number| TOKEN.is_match(number)) {
            Some(number) if is_data => *value = as_number(rewrite(number)),
            _ => *text = rewrite(text),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, is_data, rewrite)),
        Value::Object(map) => {
            map.sort_keys();
            for (key, mut item) in std::mem::take(map) {
                let mut key = if is_data { rewrite(&key) } else { key };
                each_text(
                    &mut item,
                    is_data || ["arguments", "body", "args", "input", "structuredContent"].contains(&key.as_str()),
                    rewrite,
                );
                // Two volatile keys are blanked alike, and neither value may be lost.
                while map.contains_key(&key) {
                    key.push('\'');
                }
                map.insert(key, item);
            }
        }
        _ => {}
    }
}

/// A text with JSON's escapes undone, however often it was quoted, and for each of its bytes, and its end, the offset
/// in the original.
fn unescape(text: &str) -> (String, Vec<usize>) {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\+u[dD][89abAB][[:xdigit:]]{2}\\+u[[:xdigit:]]{4}";
        Regex::new(&format!(r#"(?s){pair}|\\+(?:u[[:xdigit:]]{{4}}|[nrt"/])?|[^\\]+"#)).expect("a valid regex")
    });
    let (mut plain, mut offsets) = (String::new(), Vec::new());
    for piece in PIECE.find_iter(text) {
        if piece.as_str().starts_with('\\') {
            let once: String =
                piece.as_str().split('\\').filter(|part| !part.is_empty()).flat_map(|part| ["\\", part]).collect();
            let meant = serde_json::from_str::<String>(&format!("\"{once}\"")).ok().filter(|meant| !meant.is_empty());
            plain += meant.as_deref().unwrap_or("\\");
            offsets.resize(plain.len(), piece.start());
        } else {
            plain += piece.as_str();
            offsets.extend(piece.range());
        }
    }
    offsets.push(text.len());
    (plain, offsets)
}

/// Replaces each match, and each redaction token, in one pass, so that no pattern matches inside a token.
///
/// Tool results and a judge's material are JSON, where the `n` of a `\n` would join the word after it. So a text is
/// also searched with its escapes undone.
fn replace(text: &str, patterns: &[Pattern], with: &mut dyn FnMut(&str) -> String) -> String {
    let find = |text: &str| -> Vec<(Range<usize>, String)> {
        let regexes = std::iter::once(&*TOKEN).chain(patterns.iter().map(Pattern::regex));
        let found = regexes.flat_map(|regex| regex.find_iter(text)).filter(|found| !found.is_empty());
        found.map(|found| (found.range(), found.as_str().to_owned())).collect()
    };
    let mut found = find(text);
    if text.contains('\\') {
        let (plain, offsets) = unescape(text);
        let unescaped: Vec<_> =
            find(&plain).into_iter().map(|(range, part)| (offsets[range.start]..offsets[range.end], part)).collect();
        found.retain(|(own, _)| !unescaped.iter().any(|(other, _)| own.start < other.end && other.start < own.end));
        found.extend(unescaped);
    }
    found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let (mut replaced, mut at) = (String::new(), 0);
    for (range, part) in found {
        if range.start >= at {
            let new = with(&part);
            replaced += &text[at..range.start];
            replaced += if new == part { &text[range.clone()] } else { new.as_str() };
        }
        at = at.max(range.end);
    }
    replaced + &text[at..]
}

fn is_token(text: &str) -> bool {
    TOKEN.find(text).is_some_and(|found| found.len() == text.len())
}

impl Masks {
    fn replace_volatile(&self, value: &mut Value, mut with: impl FnMut(&str) -> String) {
        if !self.volatile.is_empty() {
            let mut with = |part: &str| if is_token(part) { part.to_owned() } else { with(part) };
            each_text(value, false, &mut |text| replace(text, &self.volatile, &mut with));
        }
    }

    /// The value with its volatile parts blanked, and those parts in order.
    pub fn blank_volatile(&self, value: &Value) -> (Value, Vec<String>) {
        let (mut blanked, mut parts) = (value.clone(), Vec::new());
        self.replace_volatile(&mut blanked, |part| {
            parts.push(part.to_owned());
            "<volatile>".to_owned()
        });
        (blanked, parts)
    }

    pub fn has_unredacted(&self, value: &Value) -> bool {
        let mut met = Redactions::default();
        met.hide(&mut value.clone(), self);
        met.0.iter().any(|part| !is_token(part))
    }

    /// Puts this run's volatile values in place of the recorded ones.
    pub fn carry_over(&self, value: &mut Value, current: &BTreeMap<String, String>) {
        self.replace_volatile(value, |part| current.get(part).map_or(part, String::as_str).to_owned());
    }
}

/// Numbers the redacted values by first appearance. A replay meets them in the same order, so it can put the real
/// value back wherever the scenario itself supplied it.
#[derive(Default)]
pub struct Redactions(Vec<String>);

impl Redactions {
    /// Numbers what the run's own texts hold, so that a replay knows a value even if a tool shows it first.
    pub fn supplied_by<'t>(texts: impl Iterator<Item = &'t str>, masks: &Masks) -> Self {
        let mut supplied = Self::default();
        if !masks.redact.is_empty() {
            texts.for_each(|text| supplied.hide(&mut text.into(), masks));
        }
        supplied
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Makes it as many as a recording began with.
    pub fn fit(&mut self, count: usize) {
        self.0.truncate(count);
        (self.0.len()..count).for_each(|index| self.0.push(format!("[redacted {}]", index + 1)));
    }

    pub fn hide(&mut self, value: &mut Value, masks: &Masks) {
        if !masks.redact.is_empty() {
            each_text(value, false, &mut |text| {
                replace(&QUOTED_NUMBER.replace_all(text, "$1"), &masks.redact, &mut |secret| self.token(secret))
            });
        }
    }

    fn token(&mut self, secret: &str) -> String {
        let index = self.0.iter().position(|known| known == secret).unwrap_or_else(|| {
            self.0.push(secret.to_owned());
            self.0.len() - 1
        });
        format!("[redacted {}]", index + 1)
    }

    /// A value that first came from the provider was never stored, so its token stands for it from then on.
    pub fn reveal(&mut self, value: &mut Value, masks: &Masks) {
        let mut secret_of = |token: &str| {
            let number: usize = token.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0);
            if number == self.0.len() + 1 {
                self.0.push(token.to_owned());
            }
            self.0.get(number.wrapping_sub(1)).map_or(token, String::as_str).to_owned()
        };
        if !masks.redact.is_empty() {
            each_text(value, false, &mut |text| replace(text, &[], &mut secret_of));
        }
    }
}
