//! An assertion as one line of YAML, and values as matchers that take them literally.

use runthrough_lang::yaml::flow;
use runthrough_spec::Dialect;
use runthrough_spec::assert::{self, Kind};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub enum CheckDraft {
    /// A type, with its params by name, or with its matcher.
    Typed(&'static str, Value),
    /// A line that is already written in the file's format.
    Written(String),
}

impl CheckDraft {
    pub fn line(&self, format: Dialect) -> String {
        let (name, params) = match self {
            Self::Typed(name, params) => (*name, params),
            Self::Written(line) => return line.clone(),
        };
        // In the order of the type's reference, which reads better than that of the alphabet.
        let declared = assert::find(name).into_iter().flat_map(|kind| kind.params);
        let declared = declared.filter(|param| param.kind != Kind::WholeMatcher).map(|param| param.names[0]);
        let given: Vec<_> = declared.filter_map(|key| Some((key, flow(params.get(key)?)))).collect();
        let named = given.iter().map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ");
        let whole = if given.is_empty() { flow(params) } else { format!("{{{named}}}") };
        match (format, given.as_slice()) {
            (Dialect::PromptArena, _) if name == "completed" && params["value"] == true => {
                "{type: workflow_complete}".to_owned()
            }
            (Dialect::PromptArena, _) => format!("{{type: {name}, params: {whole}}}"),
            (Dialect::Native, [(_, only)]) => format!("{name}: {only}"),
            (Dialect::Native, _) => format!("{name}: {whole}"),
        }
    }
}

/// Text that reads back as itself, though the native format takes it for a template.
pub fn literal_text(text: &str) -> String {
    if ["{{", "{%", "{#"].iter().any(|opening| text.contains(opening)) {
        text.replace('{', "{{ '{' }}")
    } else {
        text.to_owned()
    }
}

/// As [`literal_text`], for each text in a value.
pub fn literal_value(value: &Value) -> Value {
    match value {
        Value::Object(map) => map.iter().map(|(key, inner)| (key.clone(), literal_value(inner))).collect(),
        Value::Array(items) => items.iter().map(literal_value).collect(),
        Value::String(text) => literal_text(text).into(),
        _ => value.clone(),
    }
}

/// A key that a matcher does not take for an operator.
pub fn literal_key(key: &str) -> String {
    if key.starts_with('$') { format!("${key}") } else { key.to_owned() }
}

/// A matcher that takes this value, whatever operators or templates it seems to hold.
pub fn literal_matcher(value: &Value) -> Value {
    match value {
        Value::Object(map) if map.is_empty() => json!({"$exact": {}}),
        Value::Object(map) => map.iter().map(|(key, inner)| (literal_key(key), literal_matcher(inner))).collect(),
        Value::Array(items) => items.iter().map(literal_matcher).collect(),
        Value::String(text) => literal_text(text).into(),
        _ => value.clone(),
    }
}
