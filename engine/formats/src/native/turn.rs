//! A turn of a scenario, with the model's scripted steps.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::template::{Template, TreeTemplate};
use runthrough_lang::yaml::Sink;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_lang::{clock, limits};
use runthrough_results::Code;
use runthrough_results::{Diagnostic, Severity};
use runthrough_spec::assert::{Scope, check_request_keys};
use runthrough_spec::{Persona, ScriptedCall, ScriptedError, Speaker, Step, TRANSITION, Turn};
use serde_json::json;

use super::{Pack, keys};
use crate::workflow::known_name;

pub struct Context {
    pub is_first: bool,
    pub has_clock: bool,
    pub is_adversarial: bool,
}

pub fn read(pack: &Pack<'_>, node: Node<'_>, Context { is_first, has_clock, is_adversarial }: Context) -> Option<Turn> {
    let fields = keys::TURN.read(node)?;
    let steps = if is_adversarial { adversarial_steps(pack, fields) } else { steps(pack, fields) };
    let expect = pack.assertions(fields, "expect", Scope::Turn);
    let advance = fields.get("advance").and_then(|advance| match has_clock {
        true => advance.parse(clock::parse_duration),
        false => {
            advance.refuse(Code::Missing, "there is no clock to advance; add `clock:` to the pack or the scenario")
        }
    });
    let speaker = match fields.get("persona") {
        Some(persona) => Speaker::Persona(read_persona(pack, persona, fields)?.into()),
        // Any other turn with no `user` has more likely lost it to a wrong indentation.
        None if node.peek("user").is_none() && (is_first || !steps.is_empty() || advance.is_some()) => Speaker::Nobody,
        None => Speaker::User(Template::read(fields.require("user")?)?),
    };
    Some(Turn { label: fields.string("label"), advance, steps, expect, ..Turn::new(node.span(), speaker) })
}

fn read_persona(pack: &Pack<'_>, node: Node<'_>, turn: Fields<'_>) -> Option<Persona> {
    for key in ["user", "model"].into_iter().filter_map(|key| turn.key(key)) {
        key.error(Code::Conflict, "a persona's turns are not scripted, so this cannot stand beside `persona`");
    }
    if pack.vocabulary.judges.is_empty() {
        node.error(Code::Missing, "a persona needs a provider; add `providers` to the pack");
    }
    let fields = keys::PERSONA.read(node)?;
    let (goal, max_turns) = (fields.require("goal"), fields.require("max_turns"));
    let text = format!("{}\nYour goal: {}", fields.text("description").unwrap_or_default(), goal?.name()?);
    Some(Persona {
        id: "persona".to_owned(),
        prompt: Template::jinja(text.trim(), goal?.span()).map_err(|error| error.report(node)).ok()?,
        provider: fields.get("provider").and_then(|name| pack.provider(name)),
        min_turns: 1,
        max_turns: max_turns?.count_in(1, limits::REPEATS)?,
        temperature: None,
    })
}

pub fn steps(pack: &Pack<'_>, turn: Fields<'_>) -> Vec<Step> {
    turn.items("model").filter_map(|node| step(pack, node)).collect()
}

/// A fault may be mended by taking an event or a tool away. A step that names it is then left out, with a warning.
fn adversarial_steps(pack: &Pack<'_>, turn: Fields<'_>) -> Vec<Step> {
    let sink = Sink::default();
    let steps = turn.items("model").filter_map(|node| step(pack, Node { sink: &sink, ..node })).collect();
    let soften = |problem: Diagnostic| match problem.code {
        Code::UnknownName => Diagnostic { severity: Severity::Warning, ..problem },
        _ => problem,
    };
    turn.node.sink.extend(sink.take().into_iter().map(soften));
    steps
}

fn step(pack: &Pack<'_>, node: Node<'_>) -> Option<Step> {
    let errors = node.sink.errors();
    let fields = keys::STEP.read(node)?;
    let mut calls = Vec::new();
    for (key, _, value) in node.entries() {
        match key {
            "call" => calls.extend(value.each().filter_map(|call| tool_call(pack, call))),
            "transition" => calls.extend(transition(pack, value)),
            _ => {}
        }
    }
    let (say, error) = (node.peek("say").and_then(Template::read), node.peek("error").and_then(scripted_error));
    let only_for = fields.get("for").and_then(|matcher| {
        check_request_keys(matcher);
        runthrough_lang::template::warn_of_any_template(matcher);
        Matcher::read(matcher, &pack.vocabulary.patterns, false).map(Box::new)
    });
    match (error.is_some(), say.is_some() || !calls.is_empty()) {
        (true, true) => fields.key("error")?.refuse(Code::Conflict, "a model call that fails says and calls nothing"),
        (false, false) if node.sink.errors() == errors => {
            node.refuse(Code::Missing, "a step needs `say`, `call`, `transition` or `error`")
        }
        _ => Some(Step {
            span: node.span(),
            say,
            calls,
            error,
            only_for,
            is_optional: fields.flag("optional") == Some(true),
        }),
    }
}

fn scripted_error(node: Node<'_>) -> Option<ScriptedError> {
    if !node.is_map() {
        return Some(ScriptedError { message: node.string()?, status: None, retry_after: None });
    }
    let fields = keys::MODEL_ERROR.read(node)?;
    let status = fields.require("status")?.count_in(400, 599)? as u16;
    let wait = |node: Node<'_>| match node.json().as_u64() {
        Some(seconds) => Some(jiff::SignedDuration::from_secs(seconds.min(u32::MAX.into()) as i64)),
        None => node.parse(clock::parse_duration),
    };
    let message = fields.string("message").unwrap_or_else(|| format!("HTTP {status}"));
    Some(ScriptedError { message, status: Some(status), retry_after: fields.get("retry_after").and_then(wait) })
}

fn tool_call(pack: &Pack<'_>, node: Node<'_>) -> Option<ScriptedCall> {
    let (name, arguments) = match node.is_map().then(|| node.entries().collect::<Vec<_>>()).as_deref() {
        None => (node, None),
        Some([(_, name, arguments)]) => (*name, Some(*arguments).filter(|arguments| !arguments.tree.is_null())),
        Some(_) => {
            return node.refuse(Code::WrongValue, "a call is `{TOOL: ARGUMENTS}`; for several calls, write a list");
        }
    };
    let arguments = match arguments {
        Some(arguments) => arguments.object().and_then(|_| TreeTemplate::read(arguments)),
        None => Some(TreeTemplate::literal(&json!({}), node.span())),
    };
    let name = pack.tool_name(name);
    Some(ScriptedCall { name: name?, arguments: arguments? })
}

fn transition(pack: &Pack<'_>, node: Node<'_>) -> Option<ScriptedCall> {
    let fields = if node.is_map() { Some(node.fields(&["event", "context"])?) } else { None };
    let event = fields.map_or(Some(node), |fields| fields.require("event"))?;
    let mut arguments = json!({"event": known_name(event, "event", &pack.vocabulary.events)?});
    if let Some(context) = fields.and_then(|fields| fields.string("context")) {
        arguments["context"] = context.into();
    }
    Some(ScriptedCall { name: TRANSITION.to_owned(), arguments: TreeTemplate::with_templates(&arguments, node)? })
}
