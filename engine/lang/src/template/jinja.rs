//! MiniJinja, strict and bounded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior, Value};
use runthrough_results::Json;

use super::filters::as_json;
use super::{RenderError, Scope, shared};
use crate::source::{Position, Span};
use crate::unread::Section;
use crate::{clock, limits};

const NAME: &str = "template";

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(limits::TEMPLATE_STEPS));
    environment.set_debug(true);
    // A namespace lets a loop nest a value without bound, and dropping that overflows the stack.
    environment.remove_global("namespace");
    let syntax = minijinja::syntax::SyntaxConfig::builder().keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the default delimiters are valid"));
    environment.set_formatter(|out, _, value| {
        let text = match value.kind() {
            ValueKind::String => value.to_string(),
            _ => as_json(value)?,
        };
        out.write_str(&text).map_err(Error::from)
    });
    super::filters::register(&mut environment);
    environment
});

/// Each `{{ … }}` and `{% … %}`, in which quoted text closes nothing.
pub fn tags(source: &str) -> impl Iterator<Item = &str> {
    static TAG: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r#"(?s)\{[{%](?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^"'])*?[}%]\}"#).expect("a valid regex")
    });
    TAG.find_iter(source).map(|tag| tag.as_str())
}

fn over_a_limit(source: &str) -> Option<String> {
    if source.len() > limits::TAG_CHARS && tags(source).any(|tag| tag.len() > limits::TAG_CHARS) {
        return Some(format!("a tag of the template is over the limit of {} characters", limits::TAG_CHARS));
    }
    let may_grow = source.contains("{%") || source.contains('*');
    (may_grow && super::growth::most_copies(tags(source)) > limits::TEMPLATE_STEPS as f64)
        .then(|| format!("the template builds a value over the limit of {} items", limits::TEMPLATE_STEPS))
}

pub fn has_syntax(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

#[derive(Debug)]
pub struct Compiled {
    environment: Environment<'static>,
    /// Only these are converted for a rendering.
    names: BTreeSet<String>,
}

impl Compiled {
    pub fn text(source: &str, span: &Span) -> Result<Self, RenderError> {
        if let Some(message) = over_a_limit(source) {
            return Err(RenderError { message, at: span.clone() });
        }
        let mut environment = BASE.clone();
        let refuse =
            |error: Error| locate(&error, source, span, format!("the template does not compile: {}", cause(&error)));
        environment.add_template_owned(NAME, source.to_owned()).map_err(refuse)?;
        let names = environment.get_template(NAME).map_err(refuse)?.undeclared_variables(false).into_iter().collect();
        Ok(Self { environment, names })
    }

    /// If `source` is one `{{ … }}` and nothing else: a template that renders its value as JSON.
    pub fn value(source: &str, span: &Span) -> Option<Self> {
        let expression = source.strip_prefix("{{")?.strip_suffix("}}").filter(|inner| !inner.contains("{{"))?;
        Self::text(&format!("{{{{ ({expression}) | json }}}}"), span).ok()
    }

    pub fn render(&self, scope: &Scope<'_>, span: &Span) -> Result<String, RenderError> {
        if scope.now.is_none() && self.names.contains("now") {
            return Err(RenderError { message: clock::UNSET.to_owned(), at: span.clone() });
        }
        let values: BTreeMap<String, Value> =
            self.names.iter().filter_map(|name| Some((name.clone(), lookup(scope, name)?))).collect();
        let template = self.environment.get_template(NAME).expect("the template was added");
        let mut out = Bounded::default();
        let Err(error) = template.render_captured_to(values, &mut out) else { return Ok(out.into_text()) };
        let source = template.source();
        let message = match error.kind() {
            ErrorKind::OutOfFuel => format!("the template is over the limit of {} steps", limits::TEMPLATE_STEPS),
            ErrorKind::WriteFailure => {
                format!("the template's output is over the limit of {} MiB", limits::TEXT_BYTES >> 20)
            }
            _ => format!("the template failed: {}", cause(&error)),
        };
        Err(locate(&error, source, span, message))
    }
}

fn lookup(scope: &Scope<'_>, name: &str) -> Option<Value> {
    Some(match name {
        "store" => shared::watched(scope.store, Section::Store, scope.unread),
        "data" => shared::watched(&Json::Map(scope.data.clone()), Section::Data, scope.unread),
        "now" => {
            scope.unread.read_all(Section::Clock);
            scope.now?.into()
        }
        "last_result" => Serde(scope.last_result?).into(),
        "artifacts" => Serde(scope.artifacts).into(),
        "workflow_context" => scope.context.into(),
        _ => {
            scope.unread.read(Section::Variables, name);
            Serde(scope.variables.get(name)?).into()
        }
    })
}

fn cause(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()))
}

/// Finds the template's faulty line in the user's file, at or after the place where the template starts.
fn locate(error: &Error, source: &str, span: &Span, message: String) -> RenderError {
    let offset = error.line().unwrap_or(1).saturating_sub(1);
    let faulty = source.lines().nth(offset).unwrap_or_default().trim();
    let line = span.position.line + offset as u32;
    let found = (line..=line + 1).find(|line| offset > 0 && span.file.line(*line).contains(faulty));
    let at = found.map_or_else(|| span.clone(), |line| Span::new(&span.file, Position { line, ..Position::START }));
    RenderError { message, at }
}

/// Output that stops at the limit on rendered text.
#[derive(Default)]
pub struct Bounded(Vec<u8>);

impl Bounded {
    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > limits::TEXT_BYTES {
            return Err(std::io::Error::other("the output is over the limit"));
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
