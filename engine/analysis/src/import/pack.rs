//! Drafts a pack from logs: their tools, and their agents as states.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_formats::write::{block_lines, literal_text};
use runthrough_lang::pattern::Pattern;
use runthrough_lang::schema::Schema;

use runthrough_spec::{Builtin, TRANSITION};
use runthrough_wire::log::{handoff_target, plain_name};

use serde_json::{Value, json};

use super::redact::spells_out;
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

#[derive(Default)]
struct ToolDraft {
    description: Option<String>,
    /// The first that a log holds, or why that is of no use.
    schema: Option<Result<Value, String>>,
    /// For each argument, the types that its calls have. `None` if there is no call.
    types: Option<BTreeMap<String, BTreeSet<&'static str>>>,
    needs_approval: bool,
}

#[derive(Default)]
pub struct PackDraft {
    states: BTreeMap<String, StateDraft>,
    /// How many logs begin in each state.
    starts: BTreeMap<String, usize>,
    tools: BTreeMap<String, ToolDraft>,
}

impl PackDraft {
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn add(&mut self, story: &Story) {
        *self.starts.entry(follow(story, &mut self.states)).or_default() += 1;
        for tool in &story.tools {
            let draft = self.tools.entry(tool.name.clone()).or_default();
            draft.description = tool.description.clone().filter(|text| !text.is_empty()).or(draft.description.take());
            if draft.schema.is_none() && tool.parameters.is_object() {
                draft.schema = Some(Schema::new(tool.parameters.clone()).map(|_| tool.parameters.clone()));
            }
        }
        for call in &story.calls {
            let draft = self.tools.entry(call.name.clone()).or_default();
            draft.needs_approval |= call.was_gated;
            let types = draft.types.get_or_insert_default();
            for (name, value) in call.arguments.as_object().into_iter().flatten() {
                types.entry(name.clone()).or_default().insert(runthrough_results::json::type_name(value));
            }
        }
    }

    pub fn finish(self, name: &str, redact: &[Pattern], notes: &mut Vec<String>) -> String {
        let entry = self.starts.iter().max_by_key(|(_, count)| **count).map(|(state, _)| state);
        let states: Value = self.states.into_iter().map(|(name, state)| (name, state.into_value())).collect();
        let tools = self.tools.into_iter().filter(|(name, _)| !Builtin::is_reserved(name));
        let tools: Value = tools.map(|(name, tool)| (name.clone(), tool.into_value(&name, notes))).collect();
        let mut lines = vec!["# Drafted from logs. It holds only what they show.".to_owned(), "format: 1".to_owned()];
        lines.extend(block_lines("name", &name.into(), 0));
        lines.extend(block_lines("workflow", &json!({"entry": entry, "states": states}), 3));
        lines.extend(block_lines("tools", &tools, 2));
        let kept: Vec<_> = redact.iter().filter(|pattern| !spells_out(pattern)).map(Pattern::source).collect();
        if kept.len() < redact.len() {
            let note = "a pattern with words in it may spell out what it hides, so it is not in the pack's `redact`; \
                        give it again with each import";
            notes.push(note.to_owned());
        }
        if !kept.is_empty() {
            lines.extend(block_lines("recordings", &json!({"redact": kept}), 1));
        }
        lines.join("\n") + "\n"
    }
}

/// Adds the log's states and edges, and returns its first state.
fn follow(story: &Story, states: &mut BTreeMap<String, StateDraft>) -> String {
    let start = story.first_agent().map_or(FIRST_STATE.to_owned(), plain_name);
    let first = states.entry(start.clone()).or_default();
    first.prompt = first.prompt.take().or(story.system.clone());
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
    // Some frameworks never show a handoff's result.
    let result = call.result.as_ref().map_or(Ok(&Value::Null), |result| result.as_deref()).ok()?;
    let state = states.entry(from.to_owned()).or_default();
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

impl ToolDraft {
    /// With the schema that the logs hold, or else with the arguments that its calls have.
    fn into_value(self, name: &str, notes: &mut Vec<String>) -> Value {
        if let Some(Err(reason)) = &self.schema {
            notes.push(format!(
                "the logged schema of `{name}` is left out, and one is drafted from its calls: {reason}"
            ));
        }
        let of_calls = self.types.map(|arguments| {
            let schema = |types: BTreeSet<&str>| {
                if types.len() == 1 { json!({"type": types.first()}) } else { json!({"type": types}) }
            };
            let properties: Value = arguments.into_iter().map(|(name, types)| (name, schema(types))).collect();
            json!({"type": "object", "properties": properties})
        });
        let fields = [
            ("description", self.description.map(Value::from)),
            ("parameters", self.schema.and_then(Result::ok).or(of_calls)),
            ("needs_approval", self.needs_approval.then_some(true.into())),
        ];
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}
