//! YAML and JSON files as a tree that keeps every position and every scalar's own spelling.

mod causes;
mod parse;
mod read;
mod repairs;
mod section;
mod write;

use std::sync::Arc;

pub use parse::parse;
pub use read::{Fields, Node, Sink};
pub use section::{Piece, Section};
use serde_json::{Number, Value};
pub use write::flow;

use crate::source::{Position, SourceFile};

#[derive(Clone, Debug)]
pub struct Document {
    pub file: Arc<SourceFile>,
    pub root: Tree,
}

impl Document {
    pub fn root<'a>(&'a self, sink: &'a Sink) -> Node<'a> {
        Node { tree: &self.root, file: &self.file, sink }
    }
}

#[derive(Clone, Debug)]
pub struct Tree {
    pub position: Position,
    /// A template produced it, so it is data: never an operator, and never expanded again.
    pub inserted: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// Unquoted, so it may spell a number, a boolean or null.
    Plain(String),
    Quoted(String),
    List(Vec<Tree>),
    Map(Vec<(Tree, Tree)>),
}

impl Tree {
    pub fn new(position: Position, shape: Shape) -> Self {
        Self { position, inserted: false, shape }
    }

    /// A template's value, standing where the template stood.
    pub fn inserted(value: &Value, position: Position) -> Self {
        let child = |value| Self::inserted(value, position);
        let key = |key: &String| Self::new(position, Shape::Quoted(key.clone()));
        let shape = match value {
            Value::String(text) => Shape::Quoted(text.clone()),
            Value::Array(items) => Shape::List(items.iter().map(child).collect()),
            Value::Object(map) => Shape::Map(map.iter().map(|(name, value)| (key(name), child(value))).collect()),
            scalar => Shape::Plain(scalar.to_string()),
        };
        Self { position, inserted: true, shape }
    }

    /// A scalar as it was typed.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Plain(text) | Shape::Quoted(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Plain(text) if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn to_json(&self) -> Value {
        match &self.shape {
            _ if self.is_null() => Value::Null,
            Shape::Plain(text) => boolean(text)
                .map(Value::Bool)
                .or_else(|| number(text).map(Value::Number))
                .unwrap_or_else(|| text.as_str().into()),
            Shape::Quoted(text) => text.as_str().into(),
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => {
                let entry = |(key, value): &(Tree, Tree)| (key.text().unwrap_or_default().to_owned(), value.to_json());
                let mut map: serde_json::Map<_, _> = entries.iter().map(entry).collect();
                map.sort_keys();
                Value::Object(map)
            }
        }
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Only what JSON calls a number is one, so `00123`, `+4420` and `0x1F` stay as typed; so does an integer too long
/// to be held whole.
fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        return None;
    }
    text.parse::<Number>().ok().filter(|number| !number.is_f64() || text.contains(['.', 'e', 'E']))
}
