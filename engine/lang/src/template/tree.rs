//! A YAML value whose texts are templates: call arguments, mock results and assertion params.

use std::sync::Arc;

use serde_json::Value;

use super::{RenderError, Scope, jinja};
use crate::source::{Position, Span};
use crate::yaml::{Node, Shape, Tree};

#[derive(Clone, Debug)]
pub struct TreeTemplate {
    span: Span,
    tree: Tree,
    /// One for each templated text, in the tree's order.
    slots: Vec<Slot>,
}

#[derive(Clone, Debug)]
struct Slot {
    position: Position,
    compiled: Arc<jinja::Compiled>,
    /// The text is a single `{{ … }}`, so its value keeps its type.
    typed: bool,
}

impl TreeTemplate {
    /// A value in which nothing is expanded.
    pub fn literal(value: &Value, span: Span) -> Self {
        Self { tree: Tree::inserted(value, span.position), span, slots: Vec::new() }
    }

    /// A value that the loader put together from `node`; its texts are templates.
    pub fn with_templates(value: &Value, node: Node<'_>) -> Option<Self> {
        let mut tree = Tree::inserted(value, node.tree.position);
        tree.inserted = false;
        if let Shape::Map(entries) = &mut tree.shape {
            entries.iter_mut().for_each(|(_, value)| value.inserted = false);
        }
        Self::read(Node { tree: &tree, ..node })
    }

    pub fn read(node: Node<'_>) -> Option<Self> {
        let mut tree = node.tree.clone();
        let mut slots = Vec::new();
        let compiled = visit(&mut tree, &mut |text| {
            let (source, span) = (text.text().unwrap_or_default(), Span::new(node.file, text.position));
            let as_text = jinja::Compiled::text(source, &span)?;
            let as_value = jinja::Compiled::value(source, &span);
            slots.push(Slot {
                position: text.position,
                typed: as_value.is_some(),
                compiled: Arc::new(as_value.unwrap_or(as_text)),
            });
            Ok(())
        });
        compiled.map_err(|error| error.report(node)).ok()?;
        Some(Self { span: node.span(), tree, slots })
    }

    pub fn is_literal(&self) -> bool {
        self.slots.is_empty()
    }

    /// Whether a templated text starts at this line and column.
    pub fn has_slot_at(&self, line: u32, column: u32) -> bool {
        self.slots.iter().any(|slot| (slot.position.line, slot.position.column) == (line, column))
    }

    /// The value with its templates unexpanded.
    pub fn source(&self) -> Value {
        self.tree.to_json()
    }

    pub fn span(&self) -> &Span {
        &self.span
    }

    pub fn render(&self, scope: &Scope<'_>) -> Result<Value, RenderError> {
        if self.is_literal() { Ok(self.source()) } else { self.render_tree(scope).map(|tree| tree.to_json()) }
    }

    pub fn render_tree(&self, scope: &Scope<'_>) -> Result<Tree, RenderError> {
        let mut tree = self.tree.clone();
        let mut slots = self.slots.iter();
        visit(&mut tree, &mut |text| {
            let Some(slot) = slots.next() else { return Ok(()) };
            let at = Span::new(&self.span.file, slot.position);
            let rendered = slot.compiled.render(scope, &at)?;
            let value = match slot.typed {
                true => {
                    serde_json::from_str(&rendered).map_err(|error| RenderError { message: error.to_string(), at })?
                }
                false => Value::String(rendered),
            };
            *text = Tree::inserted(&value, slot.position);
            Ok(())
        })?;
        Ok(tree)
    }
}

fn visit(tree: &mut Tree, each: &mut dyn FnMut(&mut Tree) -> Result<(), RenderError>) -> Result<(), RenderError> {
    match &mut tree.shape {
        _ if tree.inserted => Ok(()),
        Shape::List(items) => items.iter_mut().try_for_each(|item| visit(item, each)),
        Shape::Map(entries) => entries.iter_mut().try_for_each(|(_, value)| visit(value, each)),
        Shape::Plain(text) | Shape::Quoted(text) if jinja::has_syntax(text) => each(tree),
        _ => Ok(()),
    }
}
