//! Drafts a pack from logs: their tools, and their agents as states.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_formats::write::{block_lines, literal_text};
use runthrough_lang::pattern::Pattern;
use runthrough_lang::schema::Schema;

use runthrough_spec::{Builtin, TRANSITION};
use runthrough_wire::log::{Log, handoff_target, plain_name};

use serde_json::{Value, json};

use super::story::{Beat, LoggedCall, Story};

/// For an agent that the logs do not name.
const FIRST_STATE: &str = "agent";

#[derive(Default)]
struct StateDraft {
    prompt: Option<String>,
    tools: BTreeSet<String>,
    on_event: BTreeMap<String, String>,
    next: BTreeSet<String>,
    entered_by: Vec<Value>,
}

pub fn draft(name: &str, logs: &[(String, Log)], redact: &[Pattern]) -> String {
    let mut states = BTreeMap::new();
    // A log that cannot be reconciled is left out later, with the reason.
    let stories: Vec<_> =
        logs.iter().map(|(_, log)| Story::of(log.clone(), &Default::default()).unwrap_or_default()).collect();
    let starts: Vec<String> =
        std::iter::zip(logs, &stories).map(|((_, log), story)| follow(log, story, &mut states)).collect();
    let entry = starts
        .iter()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .max_by_key(|start| starts.iter().filter(|other| other == start).count());
    let states: Value = states.into_iter().map(|(name, state)| (name, state.into_value())).collect();
    let mut lines = vec!["# Drafted from logs. It holds only what they show.".to_owned(), "format: 1".to_owned()];
    lines.extend(block_lines("name", &name.into(), 0));
    lines.extend(block_lines("workflow", &json!({"entry": entry, "states": states}), 3));
    lines.extend(block_lines("tools", &tools(logs, &stories), 2));
    if !redact.is_empty() {
        lines.extend(block_lines(
            "recordings",
            &json!({"redact": redact.iter().map(Pattern::source).collect::<Value>()}),
            1,
        ));
    }
    lines.join("\n") + "\n"
}

/// Adds the log's states and edges, and returns its first state.
fn follow(log: &Log, story: &Story, states: &mut BTreeMap<String, StateDraft>) -> String {
    let start = story.first_agent().map_or(FIRST_STATE.to_owned(), plain_name);
    let first = states.entry(start.clone()).or_default();
    first.prompt = first.prompt.take().or(log.system.clone());
    let mut current = start.clone();
    for beat in &story.beats {
        let Beat::Reply { agent, calls, .. } = beat else { continue };
        if let Some(agent) = agent.as_deref().map(plain_name).filter(|agent| *agent != current) {
            states.entry(current).or_default().on_event.insert(format!("to_{agent}"), agent.clone());
            current = agent;
        }
        let calls = || calls.iter().map(|index| &story.calls[*index]);
        let tools = calls().map(|call| call.name.clone()).filter(|tool| !Builtin::is_reserved(tool));
        states.entry(current.clone()).or_default().tools.extend(tools);
        for call in calls() {
            current = follow_call(call, &current, states).unwrap_or(current);
        }
    }
    states.entry(current).or_default();
    start
}

/// Adds the edge that a call takes, and returns the state that it leads to.
fn follow_call(call: &LoggedCall, from: &str, states: &mut BTreeMap<String, StateDraft>) -> Option<String> {
    let (result, state) = (call.result.as_ref()?.as_ref().ok()?, states.entry(from.to_owned()).or_default());
    if call.name == TRANSITION {
        let (event, target) = call.arguments["event"].as_str().zip(result["target_state"].as_str())?;
        state.on_event.insert(event.to_owned(), target.to_owned());
        return Some(target.to_owned());
    }
    let agent = handoff_target(&call.name, &call.arguments)?;
    state.next.insert(plain_name(agent));
    let way =
        if call.name == "transfer_to_agent" { json!({&call.name: {"agent_name": agent}}) } else { json!(call.name) };
    let ways = &mut states.entry(plain_name(agent)).or_default().entered_by;
    ways.extend((!ways.contains(&way)).then_some(way));
    Some(plain_name(agent))
}

impl StateDraft {
    fn into_value(self) -> Value {
        let prompt = self.prompt.filter(|prompt| !prompt.trim().is_empty());
        let prompt = prompt.map_or("Write this state's prompt here.".to_owned(), |prompt| literal_text(&prompt));
        let fields = json!({"prompt": prompt, "tools": self.tools, "on_event": self.on_event, "next": self.next, "entered_by": self.entered_by});
        let is_filled = |value: &Value| *value != json!([]) && *value != json!({});
        fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| is_filled(value))
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }
}

/// With the schemas that the logs hold, or else with the arguments that their calls have.
fn tools(logs: &[(String, Log)], stories: &[Story]) -> Value {
    let mut tools = BTreeMap::<&str, Value>::new();
    for tool in logs.iter().flat_map(|(_, log)| &log.tools) {
        let drafted = tools.entry(&tool.name).or_insert_with(|| json!({}));
        if let Some(description) = tool.description.as_ref().filter(|text| !text.is_empty()) {
            drafted["description"] = description.as_str().into();
        }
        if drafted.get("parameters").is_none()
            && tool.parameters.is_object()
            && Schema::new(tool.parameters.clone()).is_ok()
        {
            drafted["parameters"] = tool.parameters.clone();
        }
    }
    let mut types = BTreeMap::<&str, BTreeMap<&str, BTreeSet<&str>>>::new();
    for call in logs.iter().flat_map(|(_, log)| &log.entries).flat_map(|entry| &entry.message.calls) {
        let of_tool = types.entry(&call.name).or_default();
        for (name, value) in call.arguments.as_object().into_iter().flatten() {
            of_tool.entry(name).or_default().insert(runthrough_results::json::type_name(value));
        }
    }
    for (name, arguments) in types {
        let schema = |types: BTreeSet<&str>| {
            if types.len() == 1 { json!({"type": types.first()}) } else { json!({"type": types}) }
        };
        let properties: Value = arguments.into_iter().map(|(name, types)| (name, schema(types))).collect();
        let drafted = tools.entry(name).or_insert_with(|| json!({}));
        if drafted.get("parameters").is_none() {
            drafted["parameters"] = json!({"type": "object", "properties": properties});
        }
    }
    for call in stories.iter().flat_map(|story| &story.calls).filter(|call| call.was_gated) {
        tools.entry(&call.name).or_insert_with(|| json!({}))["needs_approval"] = true.into();
    }
    tools.into_iter().filter(|(name, _)| !Builtin::is_reserved(name)).collect()
}
