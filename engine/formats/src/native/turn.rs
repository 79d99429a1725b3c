//! A turn of a scenario, with the model's scripted steps.

use std::sync::Arc;

use runthrough_lang::matcher::Matcher;
use runthrough_lang::template::{Template, TreeTemplate};
use runthrough_lang::yaml::Sink;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_lang::{clock, limits};
use runthrough_results::Code;
use runthrough_results::{Diagnostic, Severity};
use runthrough_spec::assert::{Scope, check_request_keys};
use runthrough_spec::{Decision, Persona, ScriptedCall, ScriptedError, ScriptedStep, Speaker, TRANSITION, Turn};
use serde_json::json;

use super::{Pack, keys};
use crate::workflow::known_name;

const DECISIONS: [&str; 2] = ["approve", "deny"];
const LONGEST_DELAY_MS: i128 = 600_000;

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
        _ if DECISIONS.iter().any(|key| node.peek(key).is_some()) => Speaker::Reviewer(decisions(pack, fields)?),
        Some(persona) => Speaker::Persona(read_persona(pack, persona, fields)?.into()),
        // Any other turn with no `user` has more likely lost it to a wrong indentation.
        None if node.peek("user").is_none() && (is_first || !steps.is_empty() || advance.is_some()) => Speaker::Nobody,
        None => Speaker::User(Template::read(fields.require("user")?)?),
    };
    Some(Turn { label: fields.string("label"), advance, steps, expect, ..Turn::new(node.span(), speaker) })
}

/// In the order of the file.
fn decisions(pack: &Pack<'_>, turn: Fields<'_>) -> Option<Vec<Decision>> {
    for key in ["user", "persona"].into_iter().filter_map(|key| turn.key(key)) {
        key.error(Code::Conflict, "`approve` and `deny` stand in place of this; write two turns");
    }
    let mut decisions = Vec::new();
    for (key, _, listed) in turn.node.entries().filter(|(key, ..)| DECISIONS.contains(key)) {
        let approves = key == "approve";
        if listed.tree.is_null() || listed.each().next().is_none() {
            return listed.refuse(Code::Missing, format!("`{key}` needs the name of a tool, or a list of them"));
        }
        for item in listed.each() {
            let ScriptedCall { name, arguments } = tool_call(pack, item)?;
            if !approves && arguments.source() != json!({}) {
                return item
                    .refuse(Code::WrongValue, "a denied call has no arguments to edit; write the tool's name alone");
            }
            decisions.push(Decision {
                span: item.span(),
                tool: name,
                approves,
                edits: item.is_map().then_some(arguments),
            });
        }
    }
    Some(decisions)
}

/// Those written here, and then the pack's.
pub fn side_requests(pack: &Pack<'_>, fields: Fields<'_>) -> Arc<[ScriptedStep]> {
    if fields.get("side_requests").is_none() {
        return pack.side_requests.clone();
    }
    let read = |node| {
        let fields = keys::SIDE_REQUEST.read(node)?;
        let matcher = fields.require("for")?;
        if matcher.is_map() && matcher.entries().next().is_none() {
            return matcher.refuse(Code::WrongValue, "this matches every request, the conversation's own too");
        }
        reply(pack, fields)
    };
    fields.items("side_requests").filter_map(read).chain(pack.side_requests.iter().cloned()).collect()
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

pub fn steps(pack: &Pack<'_>, turn: Fields<'_>) -> Vec<ScriptedStep> {
    turn.items("model").filter_map(|node| step(pack, node)).collect()
}

/// A fault may be mended by taking an event or a tool away. A step that names it is then left out, and its run
/// is an error unless that is allowed.
fn adversarial_steps(pack: &Pack<'_>, turn: Fields<'_>) -> Vec<ScriptedStep> {
    let sink = Sink::default();
    let steps = turn.items("model").filter_map(|node| step(pack, Node { sink: &sink, ..node })).collect();
    let soften = |problem: Diagnostic| match problem.code {
        Code::UnknownName => Diagnostic { severity: Severity::Warning, code: Code::UndefinedName, ..problem },
        _ => problem,
    };
    turn.node.sink.extend(sink.take().into_iter().map(soften));
    steps
}

fn step(pack: &Pack<'_>, node: Node<'_>) -> Option<ScriptedStep> {
    let errors = node.sink.errors();
    let step = reply(pack, keys::STEP.read(node)?)?;
    match step.say.is_none() && step.calls.is_empty() && step.error.is_none() && node.sink.errors() == errors {
        true => node.refuse(Code::Missing, "a step needs `say`, `call`, `transition` or `error`"),
        false => Some(step),
    }
}

/// A step, or the answer to a side request. It may be empty.
fn reply(pack: &Pack<'_>, fields: Fields<'_>) -> Option<ScriptedStep> {
    let node = fields.node;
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
    if error.is_some() && (say.is_some() || !calls.is_empty()) {
        return fields.key("error")?.refuse(Code::Conflict, "a model call that fails says and calls nothing");
    }
    let (is_optional, delay_ms) =
        (fields.flag("optional") == Some(true), fields.get("delay").and_then(|delay| self::delay(pack, delay)));
    Some(ScriptedStep { span: node.span(), say, calls, error, only_for, is_optional, delay_ms: delay_ms.unwrap_or(0) })
}

fn delay(pack: &Pack<'_>, node: Node<'_>) -> Option<u64> {
    match node.parse(clock::parse_duration)?.as_millis() {
        _ if !pack.has_agent => node.refuse(
            Code::NoEffect,
            "only an outside agent makes two requests at once; to move the clock, use `advance`",
        ),
        milliseconds @ 0..=LONGEST_DELAY_MS => Some(milliseconds as u64),
        _ => node.refuse(Code::WrongValue, "a delay is from 0ms to 10m"),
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
