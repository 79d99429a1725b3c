//! `${input.a}` and `${step.output.a}`.

use std::collections::BTreeMap;

use runthrough_results::json;
use serde_json::Value;

/// What stands between the braces.
#[derive(Clone, Debug)]
pub struct Reference(String);

impl Reference {
    pub const INPUT: &str = "input";

    /// The first in `text`, with the text before and after it.
    fn find(text: &str) -> Option<(&str, Self, &str)> {
        let (before, rest) = text.split_once("${")?;
        let (path, after) = rest.split_once('}')?;
        Some((before, Self(path.trim().to_owned()), after))
    }

    /// `None` unless the text is one reference and nothing else.
    pub fn whole(text: &str) -> Option<Self> {
        match Self::find(text.trim())? {
            ("", reference, "") => Some(reference),
            _ => None,
        }
    }

    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::find(text), |(.., after)| Self::find(after)).map(|(_, reference, _)| reference)
    }

    /// Without its last key.
    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('.').map(|(parent, _)| Self(parent.to_owned()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.split('.')
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "${{{}}}", self.0)
    }
}

/// What references can reach.
pub struct Values {
    pub input: Value,
    pub outputs: BTreeMap<String, Value>,
}

impl Values {
    pub fn get(&self, reference: &Reference) -> Option<&Value> {
        let mut keys = reference.keys();
        let root = match keys.next()? {
            Reference::INPUT => &self.input,
            step if keys.next() == Some("output") => self.outputs.get(step)?,
            _ => return None,
        };
        keys.try_fold(root, |value, key| value.as_object()?.get(key))
    }

    /// With each reference in it replaced. The error is the first that has no value.
    pub fn fill(&self, template: &Value) -> Result<Value, Reference> {
        match template {
            Value::String(text) => self.fill_text(text),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| Ok((key.clone(), self.fill(value)?))).collect(),
            other => Ok(other.clone()),
        }
    }

    fn fill_text(&self, text: &str) -> Result<Value, Reference> {
        if let Some(reference) = Reference::whole(text) {
            return self.get(&reference).cloned().ok_or(reference);
        }
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, reference, after)) = Reference::find(rest) {
            let value = self.get(&reference).ok_or(reference)?;
            filled += before;
            filled += value.as_str().map_or_else(|| json::compact(value), str::to_owned).as_str();
            rest = after;
        }
        Ok(Value::String(filled + rest))
    }
}
