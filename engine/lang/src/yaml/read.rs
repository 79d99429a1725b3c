//! Typed reading of the tree. A value of the wrong shape is reported to a [`Sink`] and read as `None`, so that one
//! pass finds every error.

use std::cell::RefCell;
use std::sync::Arc;

use runthrough_results::{Code, Diagnostic, Severity};
use serde_json::Value;

use super::{Shape, Tree, boolean};
use crate::source::{SourceFile, Span};
use crate::text::{clip, suggest};

/// Collects diagnostics.
#[derive(Default)]
pub struct Sink(RefCell<Vec<Diagnostic>>);

impl Sink {
    pub fn push(&self, diagnostic: Diagnostic) {
        self.0.borrow_mut().push(diagnostic);
    }

    pub fn extend(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.0.borrow_mut().extend(diagnostics);
    }

    pub fn errors(&self) -> usize {
        self.0.borrow().iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count()
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// Takes out all but the first `earlier`.
    pub fn take_after(&self, earlier: usize) -> Vec<Diagnostic> {
        self.0.borrow_mut().split_off(earlier)
    }

    pub fn take(&self) -> Vec<Diagnostic> {
        self.0.take()
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub tree: &'a Tree,
    pub file: &'a Arc<SourceFile>,
    pub sink: &'a Sink,
}

impl<'a> Node<'a> {
    fn at(self, tree: &'a Tree) -> Self {
        Self { tree, ..self }
    }

    pub fn span(self) -> Span {
        Span::new(self.file, self.tree.position)
    }

    pub fn report(self, severity: Severity, code: Code, message: impl Into<String>, hint: Option<String>) {
        self.sink.push(self.span().diagnostic(severity, code, message).with_hint(hint));
    }

    pub fn error(self, code: Code, message: impl Into<String>) {
        self.report(Severity::Error, code, message, None);
    }

    pub fn warn(self, code: Code, message: impl Into<String>) {
        self.report(Severity::Warning, code, message, None);
    }

    pub fn warn_with_hint(self, code: Code, message: impl Into<String>, hint: impl Into<String>) {
        self.report(Severity::Warning, code, message, Some(hint.into()));
    }

    /// Reports an error and gives up on the value.
    pub fn refuse<T>(self, code: Code, message: impl Into<String>) -> Option<T> {
        self.error(code, message);
        None
    }

    /// `None` if it is null.
    pub fn unless_null(self) -> Option<Self> {
        if self.tree.is_null() { None } else { Some(self) }
    }

    /// Reports that this scalar names no known `noun`.
    pub fn unknown<S: AsRef<str>>(self, severity: Severity, noun: &str, known: impl IntoIterator<Item = S>) {
        let name = self.tree.text().unwrap_or_default();
        let code = if noun == "key" { Code::UnknownKey } else { Code::UnknownName };
        let known: Vec<S> = known.into_iter().collect();
        // YAML takes `tools [a]` and `{to:b}` for keys.
        let first_word = name.split_once([' ', ':']).map(|(word, _)| word);
        let hint = match first_word.filter(|word| noun == "key" && known.iter().any(|key| key.as_ref() == *word)) {
            Some(key) => Some(format!("write `{key}: `, with a colon and a space")),
            None => suggest(name, known),
        };
        self.report(severity, code, format!("unknown {noun} `{}`", clip(name)), hint);
    }

    /// As [`Self::unknown`], as a lint: the suite still loads.
    pub fn undefined<S: AsRef<str>>(self, noun: &str, known: impl IntoIterator<Item = S>) {
        let name = self.tree.text().unwrap_or_default();
        self.report(
            Severity::Warning,
            Code::UndefinedName,
            format!("unknown {noun} `{}`", clip(name)),
            suggest(name, known),
        );
    }

    /// Reports a failure here.
    pub fn accept<T>(self, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.error(Code::WrongValue, message)).ok()
    }

    fn wrong<T>(self, wanted: &str) -> Option<T> {
        let found = match &self.tree.shape {
            _ if self.tree.is_null() => "nothing".to_owned(),
            Shape::Plain(text) | Shape::Quoted(text) => format!("`{}`", clip(text)),
            Shape::List(_) => "a list".to_owned(),
            Shape::Map(_) => "a map".to_owned(),
        };
        self.refuse(Code::WrongValue, format!("expected {wanted}, found {found}"))
    }

    pub fn is_map(self) -> bool {
        matches!(self.tree.shape, Shape::Map(_))
    }

    pub fn is_list(self) -> bool {
        matches!(self.tree.shape, Shape::List(_))
    }

    /// Any scalar but null, as it was typed.
    pub fn text(self) -> Option<&'a str> {
        match self.tree.text() {
            Some(text) if !self.tree.is_null() => Some(text),
            _ => self.wrong("text"),
        }
    }

    pub fn string(self) -> Option<String> {
        self.text().map(str::to_owned)
    }

    /// Text that is not blank.
    pub fn name(self) -> Option<&'a str> {
        self.text().and_then(|text| {
            if text.trim().is_empty() { self.refuse(Code::Missing, "this cannot be empty") } else { Some(text) }
        })
    }

    pub fn parse<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        self.accept(parse(self.text()?))
    }

    pub fn flag(self) -> Option<bool> {
        self.tree.text().and_then(boolean).or_else(|| self.wrong("`true` or `false`"))
    }

    pub fn number(self) -> Option<f64> {
        let number = self.tree.text().and_then(|text| text.trim().parse::<f64>().ok());
        number.filter(|number| number.is_finite()).or_else(|| self.wrong("a number"))
    }

    /// A number from 0 to 1.
    pub fn fraction(self) -> Option<f64> {
        self.number().and_then(|n| if (0.0..=1.0).contains(&n) { Some(n) } else { self.wrong("a number from 0 to 1") })
    }

    /// A whole number from 0.
    pub fn count(self) -> Option<u32> {
        self.count_in(0, u32::MAX)
    }

    pub fn count_in(self, least: u32, most: u32) -> Option<u32> {
        let number = self.tree.text().and_then(|text| text.trim().parse::<f64>().ok());
        let fits = |n: &f64| n.fract() == 0.0 && (f64::from(least)..=f64::from(most)).contains(n);
        number.filter(fits).map(|n| n as u32).or_else(|| match most {
            u32::MAX => self.wrong(&format!("a whole number from {least}")),
            _ => self.wrong(&format!("a whole number from {least} to {most}")),
        })
    }

    /// The value paired with this scalar in `options`.
    pub fn choice<T: Copy>(self, noun: &str, options: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let found = options.iter().find(|(name, _)| *name == text).map(|(_, value)| *value);
        if found.is_none() {
            self.unknown(Severity::Error, noun, options.iter().map(|(name, _)| name));
        }
        found
    }

    pub fn json(self) -> Value {
        self.tree.to_json()
    }

    pub fn object(self) -> Option<Value> {
        if self.is_map() { Some(self.json()) } else { self.wrong("a map") }
    }

    /// A list's items.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let items = match &self.tree.shape {
            Shape::List(items) => items.as_slice(),
            _ => self.wrong("a list").unwrap_or_default(),
        };
        items.iter().map(move |item| self.at(item))
    }

    /// A list's items, or the value itself if it is no list.
    pub fn each(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let items = match &self.tree.shape {
            Shape::List(items) => items.as_slice(),
            _ => std::slice::from_ref(self.tree),
        };
        items.iter().map(move |item| self.at(item))
    }

    pub fn strings(self) -> Vec<String> {
        self.each().filter_map(Node::string).collect()
    }

    /// A map's entries as name, key and value.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>, Node<'a>)> + Clone {
        let entries = match &self.tree.shape {
            Shape::Map(entries) => entries.as_slice(),
            _ => self.wrong("a map").unwrap_or_default(),
        };
        entries.iter().map(move |(key, value)| (key.text().unwrap_or_default(), self.at(key), self.at(value)))
    }

    /// A map of text to text.
    pub fn pairs(self) -> Vec<(String, String)> {
        self.entries().filter_map(|(name, _, value)| Some((name.to_owned(), value.string()?))).collect()
    }

    /// The value under `key`, null included, if this is a map that has it.
    pub fn peek(self, key: &str) -> Option<Node<'a>> {
        let Shape::Map(entries) = &self.tree.shape else { return None };
        entries.iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| self.at(value))
    }

    /// A map with no keys but `known`.
    pub fn fields(self, known: &[&str]) -> Option<Fields<'a>> {
        self.fields_or(Severity::Error, known)
    }

    /// A map in which a key outside `known` is reported with `severity`.
    pub fn fields_or(self, severity: Severity, known: &[&str]) -> Option<Fields<'a>> {
        let mut has_unknown = false;
        for (_, key, _) in self.entries().filter(|(name, ..)| !known.contains(name)) {
            key.unknown(severity, "key", known);
            has_unknown = true;
        }
        self.is_map().then_some(Fields { node: self, has_unknown: has_unknown && severity == Severity::Error })
    }
}

/// A map whose keys were checked.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: Node<'a>,
    has_unknown: bool,
}

impl<'a> Fields<'a> {
    /// The value under `key`; a null one counts as left out.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.node.peek(key).filter(|value| !value.tree.is_null())
    }

    pub fn require(self, key: &str) -> Option<Node<'a>> {
        let value = self.get(key);
        // A misspelt key has its own error, which names the missing one.
        if value.is_none() && !self.has_unknown {
            self.node
                .peek(key)
                .unwrap_or(self.node)
                .error(Code::Missing, format!("`{key}` is missing or has no value"));
        }
        value
    }

    pub fn key(self, key: &str) -> Option<Node<'a>> {
        self.node.entries().find(|(name, ..)| *name == key).map(|(_, key, _)| key)
    }

    pub fn text(self, key: &str) -> Option<&'a str> {
        self.get(key)?.text()
    }

    pub fn string(self, key: &str) -> Option<String> {
        self.get(key)?.string()
    }

    pub fn strings(self, key: &str) -> Vec<String> {
        self.get(key).map(Node::strings).unwrap_or_default()
    }

    pub fn pairs(self, key: &str) -> Vec<(String, String)> {
        self.get(key).map(Node::pairs).unwrap_or_default()
    }

    pub fn flag(self, key: &str) -> Option<bool> {
        self.get(key)?.flag()
    }

    pub fn count(self, key: &str) -> Option<u32> {
        self.get(key)?.count()
    }

    pub fn number(self, key: &str) -> Option<f64> {
        self.get(key)?.number()
    }

    pub fn items(self, key: &str) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        self.get(key).map(Node::items).into_iter().flatten()
    }

    pub fn entries(self, key: &str) -> impl Iterator<Item = (&'a str, Node<'a>, Node<'a>)> + Clone + use<'a> {
        self.get(key).map(Node::entries).into_iter().flatten()
    }

    pub fn fields(self, key: &str, known: &[&str]) -> Option<Fields<'a>> {
        self.get(key)?.fields(known)
    }
}
