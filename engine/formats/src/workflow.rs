//! The parts of a workflow that both formats write alike.

use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, EdgeKind, Severity};
use runthrough_spec::{Artifact, Budget, Edge, Limit, Names, State};

pub const BUDGET_KEYS: [&str; 3] = ["max_total_visits", "max_tool_calls", "max_wall_time_sec"];

/// Reads a bound. In PromptArena's files 0 means that there is none.
pub fn limit(fields: Fields<'_>, key: &str, least: u32) -> Option<Limit> {
    let node = fields.get(key)?;
    node.count_in(least, u32::MAX).filter(|most| *most > 0).map(|most| Limit { most, span: node.span() })
}

pub fn budget(fields: Option<Fields<'_>>, least: u32) -> Budget {
    let [max_total_visits, max_tool_calls, max_wall_time_sec] = BUDGET_KEYS.map(|key| limit(fields?, key, least));
    Budget { max_total_visits, max_tool_calls, max_wall_time_sec, needs_a_spare_call: false }
}

/// A scalar that must be one of `names`.
pub fn known_name(node: Node<'_>, noun: &str, names: &Names) -> Option<String> {
    let name = node.string()?;
    if !names.has(&name) {
        node.unknown(Severity::Error, noun, names.iter());
        return None;
    }
    Some(name)
}

/// A state with its edges, limit and artifacts, and as yet no prompt or script.
pub fn state(name: Node<'_>, fields: Fields<'_>, states: &Names, least_visits: u32) -> Option<State> {
    let edge = |kind, event: Option<&str>, target: Node<'_>| {
        Some(Edge {
            kind,
            event: event.map(str::to_owned),
            to: known_name(target, "state", states)?,
            span: target.span(),
        })
    };
    let mut edges = Vec::new();
    for (key, kind) in [("on_event", EdgeKind::Event), ("on_outcome", EdgeKind::Outcome)] {
        edges.extend(fields.entries(key).filter_map(|(event, _, target)| edge(kind, Some(event), target)));
    }
    edges.extend(
        fields.get("next").into_iter().flat_map(Node::each).filter_map(|target| edge(EdgeKind::Next, None, target)),
    );
    let max_visits = limit(fields, "max_visits", least_visits);
    if let Some(target) = fields.get("on_max_visits") {
        if fields.get("max_visits").is_none() {
            target.warn(Code::NoEffect, "`on_max_visits` does nothing without `max_visits`");
        }
        let redirect = edge(EdgeKind::Redirect, None, target);
        if max_visits.is_some() {
            edges.extend(redirect);
        }
    }
    let artifacts = fields.entries("artifacts").map(|(name, _, declaration)| {
        let fields = Some(declaration)
            .filter(|node| !node.tree.is_null())
            .and_then(|node| node.fields(&["type", "description", "mode"]));
        let mode =
            fields.and_then(|fields| fields.get("mode")?.choice("mode", &[("replace", false), ("append", true)]));
        Artifact { name: name.to_owned(), append: mode == Some(true) }
    });
    Some(State {
        edges,
        terminal: fields.flag("terminal") == Some(true),
        max_visits,
        artifacts: artifacts.collect(),
        lists_tools: fields.get("tools").is_some(),
        skills: fields
            .string("skills")
            .map(|glob| runthrough_lang::files::join("", &glob))
            .filter(|glob| !glob.is_empty()),
        ..State::named(name.name()?.to_owned(), name.span())
    })
}
