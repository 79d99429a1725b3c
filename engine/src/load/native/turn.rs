//! A turn of a scenario, with the model's scripted steps.

use serde_json::json;

use super::{Pack, keys};
use crate::assert::Scope;
use crate::load::workflow::known_name;
use crate::model::{Persona, ScriptedCall, Speaker, Step, TRANSITION, Turn};
use crate::template::{Template, TreeTemplate};
use crate::yaml::{Fields, Node};
use crate::{clock, limits};

pub fn read(pack: &Pack<'_>, node: Node<'_>, has_clock: bool) -> Option<Turn> {
    let fields = keys::TURN.read(node)?;
    let (steps, expect) = (steps(pack, fields), pack.assertions(fields, "expect", Scope::Turn));
    let advance = fields.get("advance").and_then(|advance| match has_clock {
        true => advance.parse(clock::parse_duration),
        false => advance.refuse("there is no clock to advance; add `clock:` to the pack or the scenario"),
    });
    let speaker = match fields.get("persona") {
        Some(persona) => Speaker::Persona(read_persona(pack, persona, fields)?),
        None => Speaker::User(Template::read(fields.require("user")?)?),
    };
    Some(Turn { label: fields.string("label"), advance, steps, expect, ..Turn::new(node.span(), speaker) })
}

fn read_persona(pack: &Pack<'_>, node: Node<'_>, turn: Fields<'_>) -> Option<Persona> {
    for key in ["user", "model"].into_iter().filter_map(|key| turn.key(key)) {
        key.error("a persona's turns are not scripted, so this cannot stand beside `persona`");
    }
    if pack.vocabulary.judges.is_empty() {
        node.error("a persona needs a provider; add `providers` to the pack");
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
    let (say, error) = (node.peek("say").and_then(Template::read), node.peek("error").and_then(Node::string));
    match (error.is_some(), say.is_some() || !calls.is_empty()) {
        (true, true) => fields.key("error")?.refuse("a model call that fails says and calls nothing"),
        (false, false) if node.sink.errors() == errors => {
            node.refuse("a step needs `say`, `call`, `transition` or `error`")
        }
        _ => Some(Step { span: node.span(), say, calls, error }),
    }
}

fn tool_call(pack: &Pack<'_>, node: Node<'_>) -> Option<ScriptedCall> {
    let (name, arguments) = match node.is_map().then(|| node.entries().collect::<Vec<_>>()).as_deref() {
        None => (node, None),
        Some([(_, name, arguments)]) => (*name, Some(*arguments).filter(|arguments| !arguments.tree.is_null())),
        Some(_) => return node.refuse("a call is `{TOOL: ARGUMENTS}`; for several calls, write a list"),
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
