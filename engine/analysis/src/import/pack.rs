//! Drafts a pack from logs: their tools, and their agents as states.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_formats::write::{block_lines, literal_text};
use runthrough_lang::pattern::Pattern;
use runthrough_lang::schema::Schema;
use runthrough_results::{Role, ToolCall};
use runthrough_spec::{Builtin, TRANSITION};
use runthrough_wire::log::{Log, handoff_target, plain_name};
use runthrough_wire::parse_result;
use serde_json::{Value, json};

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
    let starts: Vec<String> = logs.iter().map(|(_, log)| follow(log, &mut states)).collect();
    let entry = starts
        .iter()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .max_by_key(|start| starts.iter().filter(|other| other == start).count());
    let states: Value = states.into_iter().map(|(name, state)| (name, state.into_value())).collect();
    let mut lines = vec!["# Drafted from logs. It holds only what they show.".to_owned(), "format: 1".to_owned()];
    lines.extend(block_lines("name", &name.into(), 0));
    lines.extend(block_lines("workflow", &json!({"entry": entry, "states": states}), 3));
    lines.extend(block_lines("tools", &tools(logs), 2));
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
fn follow(log: &Log, states: &mut BTreeMap<String, StateDraft>) -> String {
    let first_reply = log.entries.iter().find(|entry| entry.message.role == Role::Assistant);
    let start = first_reply.and_then(|entry| entry.agent.as_deref()).map_or(FIRST_STATE.to_owned(), plain_name);
    let first = states.entry(start.clone()).or_default();
    first.prompt = first.prompt.take().or(log.system.clone());
    let (mut current, mut calls) = (start.clone(), Vec::<&ToolCall>::new());
    for entry in &log.entries {
        if let Some(agent) = entry.agent.as_deref().map(plain_name).filter(|agent| *agent != current) {
            states.entry(current).or_default().on_event.insert(format!("to_{agent}"), agent.clone());
            current = agent;
        }
        let state = states.entry(current.clone()).or_default();
        state.tools.extend(
            entry.message.calls.iter().map(|call| call.name.clone()).filter(|tool| !Builtin::is_reserved(tool)),
        );
        calls.extend(&entry.message.calls);
        let answered =
            calls.iter().rfind(|call| Some(&call.id) == entry.message.call_id.as_ref() && !entry.message.is_error);
        let Some(call) = answered else { continue };
        let target = parse_result(&entry.message.text)["target_state"].as_str().map(str::to_owned);
        if let Some((event, target)) = call.arguments["event"].as_str().zip(target).filter(|_| call.name == TRANSITION)
        {
            state.on_event.insert(event.to_owned(), target.clone());
            current = target;
        } else if let Some(agent) = handoff_target(&call.name, &call.arguments) {
            current = plain_name(agent);
            state.next.insert(current.clone());
            let way = if call.name == "transfer_to_agent" {
                json!({&call.name: {"agent_name": agent}})
            } else {
                json!(call.name)
            };
            let ways = &mut states.entry(current.clone()).or_default().entered_by;
            ways.extend((!ways.contains(&way)).then_some(way));
        }
    }
    states.entry(current).or_default();
    start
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
fn tools(logs: &[(String, Log)]) -> Value {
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
    tools.into_iter().filter(|(name, _)| !Builtin::is_reserved(name)).collect()
}
