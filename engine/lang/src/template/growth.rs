//! Bounds the values that a template builds. `{% set a = [a, a] %}` costs one step and doubles what printing `a` costs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::words;

/// How many times over one expression of these tags may hold a value that the template was given.
pub fn most_copies<'a>(tags: impl Iterator<Item = &'a str>) -> f64 {
    static BINDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^\{%[-+]?\s*(?:set|with|for)\s(.*?)(?:=|\sin\s)(.*)").expect("a valid regex")
    });
    static REPEAT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\]\s*\)?\s*\*\s*([0-9]+)").expect("a valid regex"));
    let (mut bound, mut most) = (BTreeMap::<&str, f64>::new(), 1.0_f64);
    for tag in tags {
        let (names, expression) = BINDING.captures(tag).map_or(("", tag), |parts| parts.extract::<2>().1.into());
        let used = words(expression).filter_map(|word| bound.get(word).copied());
        // Texts are counted as they are joined, so only what makes a list or a map can add up unseen.
        let copies = if expression.contains([',', '+']) { used.sum() } else { used.fold(0.0, f64::max) };
        let repeats = REPEAT.captures_iter(expression).filter_map(|count| count[1].parse::<f64>().ok());
        let copies = copies.max(1.0) * repeats.product::<f64>();
        bound.extend(words(names).map(|name| (name, copies)));
        most = most.max(copies);
    }
    most
}
