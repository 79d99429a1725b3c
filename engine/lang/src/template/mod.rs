//! Text that is filled in at run time.

mod filters;
mod go;
mod growth;
mod jinja;
mod placeholders;
mod shared;
mod tree;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use go::{GoTemplate, print as go_print};
pub use jinja::tags;
pub use placeholders::{substitute, unresolved};
use runthrough_results::{Code, Json, Map};
use serde_json::Value;
pub use tree::TreeTemplate;

use crate::source::Span;
use crate::unread::Unread;
use crate::yaml::{Node, Shape};

/// What a template can see.
pub struct Scope<'a> {
    pub store: &'a Json,
    pub data: &'a Map,
    pub now: Option<&'a str>,
    pub last_result: Option<&'a Value>,
    pub artifacts: &'a BTreeMap<String, String>,
    /// The note that the model left with its latest transition.
    pub context: &'a str,
    /// More names, as a map.
    pub variables: &'a Value,
    pub unread: &'a Unread,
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

    pub fn as_literal(&self) -> Option<&str> {
        self.is_literal().then_some(&self.source)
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
        let hint = "if the braces are only text, put them between `{% raw %}` and `{% endraw %}`";
        node.sink.push(self.at.error(Code::Template, self.message).with_hint(hint.to_owned()));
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
        node.warn(
            Code::CutByComment,
            "YAML reads the rest of this line, from ` #`, as a comment; put quotes around the whole text",
        );
    }
}

/// For a setting that takes no template, such as a header.
pub fn warn_of_any_template(node: Node<'_>) {
    warn_of_tags(node, &|_| true);
}

/// For data, which may hold templates of the user's own business: only one that names our values is a slip.
pub fn warn_of_our_template(node: Node<'_>) {
    const OURS: [&str; 7] = ["store", "data", "now", "last_result", "artifacts", "workflow_context", "args"];
    warn_of_tags(node, &|tag| crate::text::words(tag).next().is_some_and(|name| OURS.contains(&name)));
}

fn warn_of_tags(node: Node<'_>, is_slip: &dyn Fn(&str) -> bool) {
    match &node.tree.shape {
        Shape::List(_) => node.items().for_each(|item| warn_of_tags(item, is_slip)),
        Shape::Map(_) => node.entries().for_each(|(.., value)| warn_of_tags(value, is_slip)),
        Shape::Plain(text) | Shape::Quoted(text) => {
            if jinja::has_syntax(text)
                && let Some(tag) = tags(text).find(|tag| is_slip(tag))
            {
                node.warn(
                    Code::UnfilledTemplate,
                    format!("no template is filled in here, so `{}` stays as it is", crate::text::clip(tag)),
                );
            }
        }
    }
}
