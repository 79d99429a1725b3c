//! Text that differs from run to run, and text that must not be stored.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::pattern::Pattern;

#[derive(Clone, Debug, Default)]
pub struct Masks {
    pub volatile: Vec<Pattern>,
    pub redact: Vec<Pattern>,
}

/// Rewrites every text in a value, in the order of sorted keys.
fn each_text(value: &mut Value, rewrite: &mut dyn FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, rewrite)),
        Value::Object(map) => {
            map.sort_keys();
            map.values_mut().for_each(|item| each_text(item, rewrite));
        }
        _ => {}
    }
}

fn replace(value: &mut Value, regex: &Regex, mut with: impl FnMut(&str) -> String) {
    let mut with = |found: &Captures<'_>| if found[0].is_empty() { String::new() } else { with(&found[0]) };
    each_text(value, &mut |text| regex.replace_all(text, &mut with).into_owned());
}

impl Masks {
    /// The value with its volatile parts blanked, and those parts in order.
    pub(super) fn blank_volatile(&self, value: &Value) -> (Value, Vec<String>) {
        let (mut blanked, mut parts) = (value.clone(), Vec::new());
        for pattern in &self.volatile {
            replace(&mut blanked, pattern.regex(), |part| {
                parts.push(part.to_owned());
                "<volatile>".to_owned()
            });
        }
        (blanked, parts)
    }

    /// Puts this run's volatile values in place of the recorded ones.
    pub(super) fn carry_over(&self, value: &mut Value, current: &BTreeMap<String, String>) {
        for pattern in &self.volatile {
            replace(value, pattern.regex(), |part| current.get(part).map_or(part, String::as_str).to_owned());
        }
    }
}

/// Numbers the redacted values by first appearance. A replay meets them in the same order, so it can put the real
/// value back wherever the scenario itself supplied it.
#[derive(Default)]
pub(super) struct Redactions(Vec<String>);

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[redacted [0-9]+\]").expect("a valid regex"));

impl Redactions {
    pub fn hide(&mut self, value: &mut Value, masks: &Masks) {
        if masks.redact.is_empty() {
            return;
        }
        each_text(value, &mut |text| {
            let (mut hidden, mut at) = (String::new(), 0);
            // One pass over all patterns, stepping over tokens, so that no pattern matches inside a token.
            let regexes = || std::iter::once(&*TOKEN).chain(masks.redact.iter().map(Pattern::regex));
            let mut found: Vec<_> =
                regexes().flat_map(|regex| regex.find_iter(text)).filter(|found| !found.is_empty()).collect();
            found.sort_by_key(|found| (found.start(), std::cmp::Reverse(found.end())));
            for found in found {
                if found.start() >= at {
                    hidden += &text[at..found.start()];
                    hidden += &self.token(found.as_str());
                }
                at = at.max(found.end());
            }
            hidden + &text[at..]
        });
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
        if masks.redact.is_empty() {
            return;
        }
        replace(value, &TOKEN, |token| {
            let number: usize = token.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0);
            if number == self.0.len() + 1 {
                self.0.push(token.to_owned());
            }
            self.0.get(number.wrapping_sub(1)).map_or(token, String::as_str).to_owned()
        });
    }
}
