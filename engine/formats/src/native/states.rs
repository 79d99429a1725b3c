//! A pack's workflow.

use std::sync::Arc;

use runthrough_lang::matcher::Matcher;
use runthrough_lang::source::{Position, Span};
use runthrough_lang::template::Template;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, EdgeKind};
use runthrough_spec::assert::{
    BESIDE_TYPE, Place, Scope, {self},
};
use runthrough_spec::{Builtin, Guardrail, Handoff, Prompt, State, Workflow};

use super::{Pack, keys};
use crate::workflow::{
    known_name, {self},
};

pub fn read(pack: &Pack<'_>, fields: Fields<'_>, root: Fields<'_>) -> Option<Workflow> {
    let everywhere = guardrails(pack, root);
    let states = fields
        .require("states")?
        .entries()
        .filter_map(|(_, name, node)| state(pack, name, node, &everywhere))
        .collect();
    let holder = keys::ENGINE.under(fields, "engine");
    if let Some(second) = holder.and(fields.key("budget")) {
        second.error(Code::Duplicate, "the budget is given twice, here and under `engine`");
    }
    let budget = workflow::budget(keys::BUDGET.under(holder.unwrap_or(fields), "budget"), 1);
    for hidden in fields.get("ignore_states").into_iter().flat_map(Node::each) {
        if hidden.text().is_some_and(|name| pack.vocabulary.states.has(name)) {
            hidden.error(Code::Conflict, "this is a state of the workflow, so it cannot also be ignored");
        }
    }
    let entry = known_name(fields.require("entry")?, "state", &pack.vocabulary.states)?;
    Some(Workflow::new(entry, states, budget, fields.strings("ignore_states")))
}

fn state(pack: &Pack<'_>, name: Node<'_>, node: Node<'_>, everywhere: &[Guardrail]) -> Option<State> {
    let fields = keys::STATE.read_or_empty(node)?;
    let mut state = workflow::state(name, fields, &pack.vocabulary.states, 1)?;
    for (tool, arguments) in fields.get("entered_by").into_iter().flat_map(handoffs) {
        let arguments = arguments.and_then(|node| Matcher::read(node, &pack.vocabulary.patterns, false));
        state.entered_by.extend(tool.string().map(|tool| Handoff { tool, arguments }));
    }
    state.before_turn = fields.get("before_turn").and_then(|script| pack.callable(script, &[1, 0]));
    state.provider = fields.get("provider").and_then(|name| pack.provider(name));
    if let Some(event) =
        state.events(EdgeKind::Event).find(|event| state.events(EdgeKind::Outcome).any(|other| other == *event))
    {
        name.error(
            Code::Conflict,
            format!("`{event}` is in both `on_event` and `on_outcome`, so the model could fire it"),
        );
    }
    if let Some(script) = fields.get("run") {
        for key in
            ["prompt", "tools", "on_event", "provider", "guardrails"].into_iter().filter_map(|key| fields.key(key))
        {
            key.error(
                Code::NoEffect,
                "a logic state calls no model, so this would do nothing; its script fires the events in `on_outcome`",
            );
        }
        state.run = pack.callable(script, &[1, 0]);
        return Some(state);
    }
    let tools = fields.get("tools").into_iter().flat_map(Node::each);
    let tools = tools.filter_map(|tool| pack.tool_name(tool)).filter(|tool| !Builtin::is_of_workflow(tool));
    let (tools, guardrails) = (tools.collect(), [everywhere, &guardrails(pack, fields)].concat());
    let template = match fields.get("prompt") {
        Some(prompt) => template(pack, prompt)?,
        None => Template::literal("", name.span()),
    };
    state.prompt = Some(Arc::new(Prompt { template, tools, guardrails }));
    Some(state)
}

/// Each tool's name, with any matcher of its arguments.
fn handoffs(written: Node<'_>) -> Vec<(Node<'_>, Option<Node<'_>>)> {
    let (maps, names): (Vec<_>, Vec<_>) = written.each().partition(|item| item.is_map());
    let with_arguments =
        maps.into_iter().flat_map(Node::entries).map(|(_, tool, arguments)| (tool, arguments.unless_null()));
    names.into_iter().map(|tool| (tool, None)).chain(with_arguments).collect()
}

pub fn handoff_tools(root: Fields<'_>) -> Vec<Node<'_>> {
    let states = root.get("workflow").and_then(|workflow| workflow.peek("states")).filter(|states| states.is_map());
    let written =
        states.into_iter().flat_map(Node::entries).filter_map(|(.., state)| state.peek("entered_by")?.unless_null());
    written.flat_map(handoffs).map(|(tool, _)| tool).collect()
}

fn template(pack: &Pack<'_>, prompt: Node<'_>) -> Option<Template> {
    if !prompt.is_map() {
        return Template::read(prompt);
    }
    let file = pack.folder.named_source(keys::FILE.read(prompt)?.require("file")?)?;
    Template::jinja(&file.text, Span::new(&file, Position::START)).map_err(|error| error.report(prompt)).ok()
}

fn guardrails(pack: &Pack<'_>, fields: Fields<'_>) -> Vec<Guardrail> {
    let read = |node: Node<'_>| {
        let assertion = assert::read(node, Place { extra_keys: &["direction"], ..pack.place(Scope::Turn) })?;
        Guardrail::new(assertion, node.peek("direction"))
    };
    fields.items("guardrails").filter_map(read).collect()
}

/// The type of each guardrail, as it is written.
pub fn learn_guardrails(vocabulary: &mut runthrough_spec::Vocabulary, root: Fields<'_>) {
    let states = root.get("workflow").and_then(|workflow| workflow.peek("states")).filter(|states| states.is_map());
    let holders = states.into_iter().flat_map(Node::entries).map(|(_, _, state)| state).chain([root.node]);
    let name = |guardrail: Node<'_>| {
        let keys = Some(guardrail).filter(|node| node.is_map()).into_iter().flat_map(Node::entries);
        let short = keys
            .map(|(_, key, _)| key)
            .find(|key| key.tree.text().is_some_and(|k| !BESIDE_TYPE.contains(&k) && k != "direction"));
        guardrail.peek("type").or(short).unwrap_or(guardrail).tree.text().map(str::to_owned)
    };
    for guardrail in holders.filter_map(|holder| holder.peek("guardrails")).flat_map(Node::each) {
        name(guardrail).into_iter().for_each(|name| vocabulary.guardrails.add(&name));
        vocabulary.has_input_guardrails |=
            guardrail.peek("direction").is_some_and(|side| side.tree.text() != Some("output"));
    }
}
