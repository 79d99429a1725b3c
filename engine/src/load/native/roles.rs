//! A pack either is the agent or specifies one, and each role has keys that the other would ignore.

use crate::model::{Behavior, Suite};
use crate::yaml::{Fields, Node};

fn entries<'a>(node: Option<Node<'a>>) -> impl Iterator<Item = (&'a str, Node<'a>, Node<'a>)> {
    node.filter(|node| node.is_map()).into_iter().flat_map(Node::entries)
}

pub fn check(suite: &Suite, fields: Fields<'_>) {
    let workflow = fields.get("workflow");
    let states = || entries(workflow.and_then(|workflow| workflow.peek("states")));
    if fields.get("agent").is_some() {
        let ignored = |holder: Node<'_>, keys: &[&str]| {
            for (name, key, _) in entries(Some(holder)).filter(|(name, ..)| keys.contains(name)) {
                key.warn(format!("`{name}` has no effect, as the pack tests an outside agent"));
            }
        };
        ignored(fields.node, &["guardrails", "skills"]);
        states().for_each(|(.., state)| {
            ignored(state, &["prompt", "run", "before_turn", "provider", "guardrails", "artifacts", "skills"])
        });
        entries(fields.get("tools")).for_each(|(.., tool)| ignored(tool, &["result", "run", "http", "error"]));
        return;
    }
    let is_played = |scenario: &std::sync::Arc<crate::model::Scenario>| {
        scenario.targets.iter().any(|target| !target.is_transcript())
    };
    if !suite.scenarios.iter().any(is_played) {
        return;
    }
    fields.require("workflow");
    let only_outside = workflow
        .and_then(|workflow| workflow.peek("ignore_states"))
        .into_iter()
        .chain(states().filter_map(|(.., state)| state.peek("next")));
    only_outside
        .for_each(|node| node.error("this is for a pack with an `agent`; a model moves on the events in `on_event`"));
    let is_bare =
        |state: Node<'_>| ["prompt", "run"].iter().all(|key| state.peek(key).is_none_or(|node| node.tree.is_null()));
    let is_open = |name: &str| {
        suite.workflow.as_ref().and_then(|workflow| workflow.state(name)).is_some_and(|state| !state.terminal)
    };
    for (_, key, _) in states().filter(|(name, _, state)| is_open(name) && is_bare(*state)) {
        key.error("this state needs a `prompt`, or `run` to make it a logic state");
    }
    for tool in suite.tools.values().filter(|tool| matches!(tool.behavior, Behavior::Unavailable(_))) {
        let message = "this tool needs one of `result`, `run`, `http` and `error`";
        fields.node.sink.push(tool.span.diagnostic(runthrough_results::Severity::Error, message));
    }
}
