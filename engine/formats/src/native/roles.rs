//! A pack either is the agent or specifies one, and each role has keys that the other would ignore.

use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::{Behavior, Suite};

fn entries<'a>(node: Option<Node<'a>>) -> impl Iterator<Item = (&'a str, Node<'a>, Node<'a>)> {
    node.filter(|node| node.is_map()).into_iter().flat_map(Node::entries)
}

pub fn check(suite: &Suite, fields: Fields<'_>) {
    let workflow = fields.get("workflow");
    let states = || entries(workflow.and_then(|workflow| workflow.peek("states")));
    if fields.get("agent").is_some() {
        let ignored = |holder: Node<'_>, keys: &[&str]| {
            for (name, key, _) in entries(Some(holder)).filter(|(name, ..)| keys.contains(name)) {
                let code = if name == "guardrails" { Code::UnusedGuardrail } else { Code::NoEffect };
                key.warn(code, format!("`{name}` has no effect, as the pack tests an outside agent"));
            }
        };
        ignored(fields.node, &["guardrails", "skills"]);
        states().for_each(|(.., state)| {
            ignored(state, &["prompt", "run", "before_turn", "provider", "guardrails", "artifacts", "skills"])
        });
        if let Some(key) = fields.key("mcp") {
            key.error(Code::NoEffect, "an outside agent connects to its own MCP servers, so this would do nothing");
        }
        return;
    }
    let is_played = |scenario: &std::sync::Arc<runthrough_spec::Scenario>| {
        scenario.targets.iter().any(|target| !target.is_transcript())
    };
    if !suite.scenarios.iter().any(is_played) {
        // A log may show that one fired.
        let mut assertions = suite.scenarios.iter().flat_map(|scenario| scenario.assertions());
        let is_named = assertions.any(|assertion| assertion.kind.needs == runthrough_spec::assert::Needs::Guardrails);
        let holders = std::iter::once(fields.node).chain(states().map(|(.., state)| state));
        let guardrails = holders.flat_map(|holder| entries(Some(holder))).filter(|(name, ..)| *name == "guardrails");
        for (_, key, _) in guardrails.filter(|_| !suite.scenarios.is_empty() && !is_named) {
            let hint = "to hold the logs to these checks, list them under `always`";
            key.warn_with_hint(
                Code::UnusedGuardrail,
                "no guardrail is applied to a log, and the pack has only logs",
                hint,
            );
        }
        return;
    }
    // What `import` writes is played by stand-ins, in a pack that may only have been meant for logs.
    let is_imported = |scenario: &std::sync::Arc<runthrough_spec::Scenario>| {
        scenario.tags.iter().any(|tag| tag == crate::write::IMPORTED_TAG)
    };
    let plays_only_imports = suite.scenarios.iter().filter(|scenario| is_played(scenario)).all(is_imported);
    if plays_only_imports {
        return;
    }
    fields.require("workflow");
    if let Some(key) = fields.key("side_requests").filter(|_| suite.scenarios.iter().all(is_played)) {
        key.error(Code::NoEffect, "only an outside agent or a log has side requests");
    }
    let has_outside_tools = suite.tools.values().any(|tool| matches!(tool.behavior, Behavior::Mcp | Behavior::Http(_)));
    if let Some(key) = fields.key("tool_error_pattern")
        && suite.scenarios.iter().all(is_played)
        && !has_outside_tools
    {
        key.warn(Code::NoEffect, "this is for logs and outside agents; the pack's own tools say when they fail");
    }
    let only_outside = workflow.and_then(|workflow| workflow.peek("ignore_states")).into_iter().chain(
        states().flat_map(|(.., state)| ["next", "entered_by"].into_iter().filter_map(move |key| state.peek(key))),
    );
    let has_other_ways = suite.workflow.as_ref().is_some_and(|workflow| workflow.has_handoffs())
        || !suite.scenarios.iter().all(is_played);
    only_outside.filter(|_| !has_other_ways).for_each(|node| {
        node.error(Code::NoEffect, "this is for a pack with an `agent`; a model moves on the events in `on_event`")
    });
    let is_bare =
        |state: Node<'_>| ["prompt", "run"].iter().all(|key| state.peek(key).is_none_or(|node| node.tree.is_null()));
    let is_open = |name: &str| {
        suite.workflow.as_ref().and_then(|workflow| workflow.state(name)).is_some_and(|state| !state.terminal)
    };
    for (_, key, _) in states().filter(|(name, _, state)| is_open(name) && is_bare(*state)) {
        key.error(Code::Missing, "this state needs a `prompt`, or `run` to make it a logic state");
    }
    let has_stand_in = |name: &String| {
        suite.scenarios.iter().any(|scenario| is_imported(scenario) && scenario.tools.contains_key(name))
    };
    for tool in suite
        .tools
        .values()
        .filter(|tool| matches!(tool.behavior, Behavior::Unavailable(_)) && !has_stand_in(&tool.name))
    {
        let message = "this tool needs one of `result`, `run`, `http` and `error`";
        fields.node.sink.push(tool.span.diagnostic(runthrough_results::Severity::Error, Code::Missing, message));
    }
}
