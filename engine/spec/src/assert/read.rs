//! Reads an assertion in its short or long form, with any wrappers around it.

use std::sync::Arc;

use runthrough_lang::template::{TreeTemplate, warn_of_our_template};
use runthrough_lang::yaml::{Node, Sink};
use runthrough_results::{Code, Diagnostic, Severity, Sought};

use super::{Assertion, AssertionType, Body, Bounds, Dialect, Scope, When, find, params, self_comparison, types};
use crate::{Lints, Vocabulary};

/// The keys that may stand beside the type in either form.
pub const BESIDE_TYPE: [&str; 5] = ["message", "when", "scope", "pass_threshold", "allow"];
pub const WHEN_KEYS: [&str; 4] = ["tool_called", "tool_called_pattern", "any_tool_called", "min_tool_calls"];
pub const WRAPPERS: [&str; 3] = ["not", "assertion", "guardrail"];

/// Where an assertion stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub scope: Scope,
    pub dialect: Dialect,
    pub vocabulary: &'a Arc<Vocabulary>,
    /// Further keys beside the type, which the caller reads.
    pub extra_keys: &'a [&'a str],
}

/// A type's name and what it is given.
#[derive(Clone, Copy)]
struct Written<'a> {
    name: Node<'a>,
    given: Option<Node<'a>>,
    short: bool,
}

impl<'a> Written<'a> {
    /// What a failure points at.
    fn anchor(self) -> Node<'a> {
        let on_same_line = |given: &Node<'_>| given.tree.position.line == self.name.tree.position.line;
        self.given.filter(|given| self.short && !given.tree.is_null()).filter(on_same_line).unwrap_or(self.name)
    }
}

pub fn read(node: Node<'_>, place: Place<'_>) -> Option<Assertion> {
    let earlier = node.sink.count();
    let mut assertion = read_within(node, place, false)?;
    node.sink.extend(node.sink.take_after(earlier).into_iter().map(as_lint));
    assertion.lints.claim(node.sink, earlier);
    Some(assertion)
}

/// What a strict format refuses to load, a lenient one only warns of. In a check, that may hide a failure.
fn as_lint(found: Diagnostic) -> Diagnostic {
    let code = match found.code {
        _ if found.severity != Severity::Warning => found.code,
        Code::UnknownKey | Code::NoEffect => Code::IgnoredParam,
        Code::NeverRuns => Code::UndefinedName,
        Code::CannotFail => Code::AlwaysTrue,
        other => other,
    };
    Diagnostic { code, ..found }
}

fn read_within(node: Node<'_>, place: Place<'_>, is_negated: bool) -> Option<Assertion> {
    let written = split(node, place)?;
    let mut assertion = unwrap(written, place, is_negated)?;
    assertion.name = written.name.string()?;
    let beside = |key| node.peek(key).filter(|value| !value.tree.is_null());
    let inner_message = || if place.dialect.is_lenient() { written.given?.peek("message") } else { None };
    if let Some(message) = beside("message").or_else(inner_message) {
        if !place.dialect.is_lenient() {
            warn_of_our_template(message);
        }
        assertion.message = message.string().filter(|message| !message.is_empty());
    }
    if let Some(when) = beside("when") {
        assertion.when = read_when(when, place).map(Box::new);
        let awaited = when.peek("tool_called").and_then(|tool| Some((tool.tree.text()?, tool.span())));
        assertion.lints.sought.extend(awaited.map(|(tool, at)| (vec![Sought::TOOL.to_owned(), tool.to_owned()], at)));
    }
    assertion.lints.read_allow(node);
    if let Some(scope) = beside("scope") {
        assertion.scope = scope.choice("scope", &[("turn", Scope::Turn), ("conversation", Scope::Conversation)])?;
    }
    if let Some(threshold) = beside("pass_threshold") {
        assertion.pass_threshold = threshold.fraction().filter(|share| *share > 0.0);
    }
    Some(assertion)
}

fn split<'a>(node: Node<'a>, place: Place<'_>) -> Option<Written<'a>> {
    if node.tree.text().is_some() && !place.dialect.is_lenient() {
        return node.name().map(|_| Written { name: node, given: None, short: true });
    }
    let is_beside = |key: &str| BESIDE_TYPE.contains(&key) || place.extra_keys.contains(&key);
    let long = node.peek("type").is_some();
    let mut others = node.entries().filter(|(key, ..)| !(is_beside(key) || long && matches!(*key, "type" | "params")));
    let written = match node.peek("type") {
        Some(name) => Written { name, given: node.peek("params"), short: false },
        None if !node.is_map() => return None,
        None => {
            let Some((_, name, given)) = others.next() else {
                return node.refuse(Code::Missing, "this assertion has no type");
            };
            Written { name, given: Some(given), short: true }
        }
    };
    for (name, key, _) in others {
        if find(name).is_some() {
            key.error(
                Code::Duplicate,
                format!("`{name}` is a second assertion in one item; start it with its own `- `"),
            );
        } else {
            let known = BESIDE_TYPE.iter().chain(place.extra_keys).chain(long.then_some(&"params"));
            key.unknown(Severity::Error, "key", known);
        }
    }
    Some(written)
}

fn unwrap(written: Written<'_>, place: Place<'_>, is_negated: bool) -> Option<Assertion> {
    let name = written.name.name()?;
    let inner = || {
        written.given.or_else(|| written.name.refuse(Code::Missing, format!("`{name}` needs an assertion inside it")))
    };
    match name {
        "not" => {
            let inner = inner()?;
            let mut assertion = read_within(inner, Place { extra_keys: &[], ..place }, !is_negated)?;
            assertion.negated = !assertion.negated;
            Some(assertion)
        }
        "assertion" | "guardrail" => {
            let mut known = vec!["eval_type", "eval_params", "min_score", "max_score", "action", "message"];
            // Only PromptArena has a validator's `direction` among its params.
            known.extend(place.dialect.is_lenient().then_some("direction"));
            let fields = inner()?.fields_or(place.dialect.severity(), &known)?;
            let wrapped =
                Written { name: fields.require("eval_type")?, given: fields.get("eval_params"), short: false };
            let bound = |key| fields.get(key).and_then(Node::fraction);
            let bounds = Bounds { min: bound("min_score"), max: bound("max_score") };
            bounds.refuse_if_idle(written.name, place.dialect);
            let inner = unwrap(wrapped, place, is_negated != bounds.wants_a_low_score())?;
            Some(Assertion { bounds: bounds.min.or(bounds.max).map(|_| Box::new(bounds)), ..inner })
        }
        _ => {
            let Some(kind) = find(name) else {
                written.name.unknown(
                    Severity::Error,
                    "assertion type",
                    types().flat_map(|kind| kind.names).chain(&WRAPPERS),
                );
                return None;
            };
            let (body, is_negative, sought) = body(kind, written, place, is_negated)?;
            let compares_with_last_result = match (&body, written.given) {
                (Body::Templated { .. }, Some(given)) => self_comparison::check(kind, given),
                _ => None,
            };
            Some(Assertion {
                lints: Lints { sought, ..Lints::default() },
                is_negative,
                compares_with_last_result,
                name: name.to_owned(),
                span: written.anchor().span(),
                kind,
                message: None,
                when: None,
                scope: place.scope,
                dialect: place.dialect,
                negated: false,
                pass_threshold: None,
                bounds: None,
                body,
            })
        }
    }
}

/// Also says whether it is a negative check, and on the absence of which names it rests.
fn body(
    kind: &'static AssertionType,
    written: Written<'_>,
    place: Place<'_>,
    is_negated: bool,
) -> Option<(Body, bool, params::SoughtNames)> {
    let Written { name, given, short } = written;
    let form = params::Form { is_short: short, dialect: place.dialect, is_negated };
    let template = match given {
        Some(given) if !place.dialect.is_lenient() => {
            Some(TreeTemplate::read(given)?).filter(|template| !template.is_literal())
        }
        _ => None,
    };
    let Some(params) = template else {
        let (check, sought) = super::alike::build(kind, given, name, form, place.vocabulary)?;
        let is_negative = check.breach.is_some();
        return Some((Body::Ready(check), is_negative, sought));
    };
    // All that does not depend on a template's value is checked now, not when a run reaches it.
    let sink = Sink::default();
    let given = given.map(|given| Node { sink: &sink, ..given });
    let unfilled = params::build(kind, given, Node { sink: &sink, ..name }, form, place.vocabulary);
    let is_certain = |at: &runthrough_results::Location| !params.has_slot_at(at.line, at.column);
    name.sink.extend(sink.take().into_iter().filter(|diagnostic| diagnostic.at.as_ref().is_none_or(is_certain)));
    let (is_negative, mut sought) =
        unfilled.map(|(check, sought)| (check.breach.is_some(), sought)).unwrap_or_default();
    sought.retain(|(path, _)| !path.iter().any(|step| step.contains("{{")));
    Some((
        Body::Templated { params: Box::new(params), form, vocabulary: place.vocabulary.clone() },
        is_negative,
        sought,
    ))
}

fn read_when(node: Node<'_>, place: Place<'_>) -> Option<When> {
    let fields = node.fields(&WHEN_KEYS)?;
    let Vocabulary { tools, any_tool, patterns, .. } = &**place.vocabulary;
    let severity = place.dialect.severity();
    let tool = fields.string("tool_called").filter(|tool| !tool.is_empty());
    if tool.as_ref().is_some_and(|tool| !any_tool && !tools.has(tool)) {
        place.dialect.unknown(fields.get("tool_called")?, "tool", tools);
    }
    let any = fields.flag("any_tool_called");
    if any == Some(false) && !place.dialect.is_lenient() {
        fields.get("any_tool_called")?.error(Code::WrongValue, "`any_tool_called` can only be `true`");
    }
    let min_calls = (fields.count("min_tool_calls").unwrap_or(0) as usize).max(usize::from(any == Some(true)));
    let pattern = fields.get("tool_called_pattern").and_then(|node| patterns.read(node));
    if pattern.as_ref().is_some_and(|pattern| !any_tool && !tools.iter().any(|tool| pattern.is_match(tool))) {
        fields.get("tool_called_pattern")?.report(
            severity,
            Code::NeverRuns,
            "this matches no tool, so the assertion would never apply",
            Some(format!(
                "it is a regular expression, and the tools are {}",
                runthrough_lang::text::names(tools.iter())
            )),
        );
    }
    Some(When { tool, pattern, min_calls })
}
