//! Text that is filled in at run time.

mod filters;
mod go;
mod jinja;
mod placeholders;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::source::Span;
use crate::yaml::{Node, Shape};
pub use go::{GoTemplate, print as go_print};
pub use placeholders::{substitute, unresolved};
pub use tree::TreeTemplate;

/// A pack's read-only data, converted at most once for templates.
#[derive(Debug, Default)]
pub struct Data {
    pub files: serde_json::Map<String, Value>,
    for_templates: OnceLock<minijinja::Value>,
}

impl Data {
    pub fn new(files: serde_json::Map<String, Value>) -> Arc<Self> {
        Arc::new(Self { files, ..Self::default() })
    }
}

/// What a template can see.
pub struct Scope<'a> {
    pub store: &'a Value,
    pub data: &'a Data,
    pub now: Option<&'a str>,
    pub last_result: Option<&'a Value>,
    pub artifacts: &'a BTreeMap<String, String>,
    /// The note that the model left with its latest transition.
    pub context: &'a str,
    /// More names, as a map.
    pub variables: &'a Value,
}

#[derive(Debug)]
pub struct RenderError {
    pub message: String,
    pub at: Span,
}

#[derive(Clone, Debug)]
pub struct Template {
    pub source: Arc<str>,
    pub span: Span,
    syntax: Syntax,
}

#[derive(Clone, Debug)]
enum Syntax {
    Literal,
    Jinja(Arc<jinja::Compiled>),
    /// Plain `{{name}}` placeholders. One with no value stays as it is.
    Placeholders(Arc<BTreeMap<String, String>>),
}

impl Template {
    pub fn literal(text: &str, span: Span) -> Self {
        Self { source: text.into(), span, syntax: Syntax::Literal }
    }

    pub fn placeholders(text: &str, span: Span, values: BTreeMap<String, String>) -> Self {
        let syntax = if text.contains("{{") { Syntax::Placeholders(Arc::new(values)) } else { Syntax::Literal };
        Self { source: text.into(), span, syntax }
    }

    /// MiniJinja text whose first line is at `span`.
    pub fn jinja(text: &str, span: Span) -> Result<Self, RenderError> {
        if !jinja::has_syntax(text) {
            return Ok(Self::literal(text, span));
        }
        let compiled = jinja::Compiled::text(text, &span)?;
        Ok(Self { source: text.into(), span, syntax: Syntax::Jinja(Arc::new(compiled)) })
    }

    /// A scalar of a native file.
    pub fn read(node: Node<'_>) -> Option<Self> {
        warn_of_comment(node);
        Self::jinja(node.text()?, node.span()).map_err(|error| error.report(node)).ok()
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.syntax, Syntax::Literal)
    }

    pub fn render(&self, scope: &Scope<'_>) -> Result<Cow<'_, str>, RenderError> {
        match &self.syntax {
            Syntax::Literal => Ok(Cow::Borrowed(&self.source)),
            Syntax::Jinja(compiled) => compiled.render(scope, &self.span).map(Cow::Owned),
            Syntax::Placeholders(values) => placeholders::render(&self.source, values, scope)
                .map(Cow::Owned)
                .map_err(|message| RenderError { message, at: self.span.clone() }),
        }
    }
}

impl RenderError {
    pub fn report(self, node: Node<'_>) {
        node.sink.push(self.at.diagnostic(runthrough_results::Severity::Error, self.message));
    }
}

/// `user: Where is order #12?` loses its end to a YAML comment, which nobody means.
pub fn warn_of_comment(node: Node<'_>) {
    let position = node.tree.position;
    if !matches!(node.tree.shape, Shape::Plain(_)) || position.length == 0 || position.column > 1_000 {
        return;
    }
    let mut rest = node.file.line(position.line).chars().skip((position.column + position.length - 1) as usize);
    if (rest.next(), rest.next()) == (Some(' '), Some('#')) && rest.next().is_some_and(char::is_alphanumeric) {
        node.warn("YAML reads the rest of this line, from ` #`, as a comment; put quotes around the whole text");
    }
}
