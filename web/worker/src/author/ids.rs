//! The ids that `new_id` made in a run. They depend on the scenario's name, so nothing that is written may pin one.

use runthrough_engine::lang::source::SourceFile;
use runthrough_engine::lang::yaml;
use runthrough_results::Run;
use serde_json::{Value, json};

/// Their patterns, in which `#` stands for a digit.
pub struct Generated<'a>(Vec<&'a str>);

fn starts_with(text: &str, pattern: &str) -> bool {
    let mut characters = text.chars();
    pattern.chars().all(|wanted| {
        characters.next().is_some_and(|own| if wanted == '#' { own.is_ascii_digit() } else { own == wanted })
    })
}

impl<'a> Generated<'a> {
    pub fn in_run(run: &'a Run) -> Self {
        Self(run.session.ids.keys().map(String::as_str).collect())
    }

    /// Where the first one in the text begins, and its pattern.
    pub fn find(&self, text: &str) -> Option<(usize, &'a str)> {
        text.char_indices()
            .find_map(|(at, _)| Some((at, *self.0.iter().find(|pattern| starts_with(&text[at..], pattern))?)))
    }

    /// The matcher, taking any id of the same pattern in the place of each.
    pub fn loosen(&self, matcher: &Value) -> Value {
        match matcher {
            Value::String(text) => {
                self.find(text).map_or_else(|| matcher.clone(), |(_, pattern)| json!({"$matches": as_regex(pattern)}))
            }
            Value::Array(items) => items.iter().map(|item| self.loosen(item)).collect(),
            Value::Object(map) if map.keys().any(|key| self.find(key).is_some()) => json!({"$length": map.len()}),
            Value::Object(map) => map.iter().map(|(key, inner)| (key.clone(), self.loosen(inner))).collect(),
            _ => matcher.clone(),
        }
    }

    /// A call's arguments, as YAML, with a template in the place of each id that the store holds.
    pub fn read_from(&self, store: &Value, arguments: &str) -> String {
        let parsed = yaml::parse(&SourceFile::new("arguments.yaml", arguments.to_owned()));
        parsed.map_or_else(
            |_| arguments.to_owned(),
            |document| yaml::flow(&self.with_templates(store, &document.root.to_json())),
        )
    }

    fn with_templates(&self, store: &Value, value: &Value) -> Value {
        match value {
            Value::String(text) if self.find(text).is_some() => {
                way_to(value, store).map_or_else(|| value.clone(), |way| format!("{{{{ store{way} }}}}").into())
            }
            Value::Array(items) => items.iter().map(|item| self.with_templates(store, item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, inner)| (key.clone(), self.with_templates(store, inner))).collect()
            }
            _ => value.clone(),
        }
    }
}

fn as_regex(pattern: &str) -> String {
    let part = |character: char| match character {
        '#' => r"\d".to_owned(),
        _ if r"\.+*?()|[]{}^$".contains(character) => format!(r"\{character}"),
        _ => character.to_string(),
    };
    pattern.chars().map(part).collect()
}

/// As a template writes it, such as `.refunds[0].rma`.
fn way_to(wanted: &Value, within: &Value) -> Option<String> {
    let is_name = |key: &str| key.chars().all(|character| character.is_ascii_alphabetic() || character == '_');
    match within {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| Some(format!("[{index}]{}", way_to(wanted, item)?)))
        }
        Value::Object(map) => map.iter().find_map(|(key, inner)| {
            let rest = way_to(wanted, inner)?;
            Some(if is_name(key) { format!(".{key}{rest}") } else { format!("[{}]{rest}", json!(key)) })
        }),
        _ => (within == wanted).then(String::new),
    }
}
