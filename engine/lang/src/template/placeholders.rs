//! `{{name}}` placeholders, with no logic.

use std::collections::BTreeMap;

use super::Scope;
use crate::limits;

/// Values may themselves hold placeholders, this many deep.
const PASSES: usize = 10;

/// One pass that replaces each `{{name}}` that has a value.
pub fn substitute<'a>(text: &str, value_of: impl Fn(&str) -> Option<&'a str>) -> Result<String, String> {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, name, after)) = next_placeholder(rest) {
        out += before;
        out += value_of(name).unwrap_or(&rest[before.len()..rest.len() - after.len()]);
        rest = after;
        if out.len() > limits::TEXT_BYTES {
            return Err(format!("the template's output is over the limit of {} MiB", limits::TEXT_BYTES >> 20));
        }
    }
    Ok(out + rest)
}

/// The names in `text` that nothing will fill.
pub fn unresolved<'a>(text: &'a str, values: &BTreeMap<String, String>) -> Vec<&'a str> {
    let names = std::iter::successors(next_placeholder(text), |(_, _, after)| next_placeholder(after));
    let is_filled =
        |name: &str| values.contains_key(name) || name == "workflow_context" || name.starts_with("artifacts.");
    names.map(|(_, name, _)| name).filter(|name| !is_filled(name)).collect()
}

fn next_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    let first = text.find("{{")?;
    let close = first + text[first..].find("}}")?;
    let open = text[..close].rfind("{{")?;
    Some((&text[..open], &text[open + 2..close], &text[close + 2..]))
}

pub(super) fn render(source: &str, values: &BTreeMap<String, String>, scope: &Scope<'_>) -> Result<String, String> {
    let own = |name: &str| scope.variables[name].as_str().or_else(|| values.get(name).map(String::as_str));
    let mut text = source.to_owned();
    for _ in 0..PASSES {
        let next = substitute(&text, own)?;
        if next == text {
            break;
        }
        text = next;
    }
    // What the model wrote goes in last, so that it is never itself expanded.
    substitute(&text, |name| match name.strip_prefix("artifacts.") {
        Some(artifact) => Some(scope.artifacts.get(artifact).map_or("", String::as_str)),
        None => (name == "workflow_context").then_some(scope.context),
    })
}
