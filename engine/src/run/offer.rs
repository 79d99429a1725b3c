//! What the model is given in the current state: its prompt and its tools.

use std::borrow::Cow;

use serde_json::json;

use super::conversation::Conversation;
use super::stop::Flow;
use super::{Host, ToolSpec};
use crate::model::{ACTIVATE_SKILL, DEACTIVATE_SKILL, READ_SKILL_RESOURCE, SET_ARTIFACT, TRANSITION};

impl<'a, H: Host> Conversation<'a, H> {
    pub fn system_prompt(&self) -> Flow<Cow<'a, str>> {
        let mut text = match self.prompt_of(self.state()) {
            Some(prompt) => prompt.template.render(&self.scope())?,
            None => Cow::Borrowed(""),
        };
        for skill in self.suite.skills.iter().filter(|skill| skill.preload) {
            *text.to_mut() += &format!("\n\n{}", skill.instructions);
        }
        Ok(text)
    }

    /// By name, sorted.
    pub fn offered_tools(&self) -> Vec<&'a str> {
        let suite = self.suite;
        if self.scenario.policy.tool_choice.as_deref() == Some("none") {
            return Vec::new();
        }
        let of_prompt = self.prompt_of(self.state()).into_iter().flat_map(|prompt| &prompt.tools);
        let active_skills = suite.skills.iter().filter(|skill| self.session.skills.contains(&skill.name));
        let of_skills = active_skills.flat_map(|skill| &skill.tools).filter(|tool| suite.tools.contains_key(*tool));
        let everywhere = suite.tools.values().filter(|tool| tool.everywhere).map(|tool| &tool.name);
        let mut names: Vec<&str> = of_prompt.chain(of_skills).chain(everywhere).map(String::as_str).collect();
        if suite.workflow.is_some() && (suite.rules.one_transition_tool || self.offered_events().next().is_some()) {
            names.push(TRANSITION);
        }
        if self.artifact_names().next().is_some() {
            names.push(SET_ARTIFACT);
        }
        if !suite.skills.is_empty() {
            names.extend([ACTIVATE_SKILL, DEACTIVATE_SKILL, READ_SKILL_RESOURCE]);
        }
        if suite.rules.retire_failing_tools {
            let this_turn = &self.trace.calls[self.turn.from.calls..];
            names.retain(|name| this_turn.iter().filter(|call| call.failed() && call.name == *name).count() < 2);
        }
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The events that the transition tool lists.
    pub fn offered_events(&self) -> impl Iterator<Item = &'a str> + use<'a, H> {
        let everywhere = self.suite.rules.one_transition_tool;
        let current = self.state().filter(|state| !state.terminal);
        let states = self.suite.workflow.iter().flat_map(|workflow| &workflow.states);
        let listed =
            states.filter(move |state| everywhere || current.is_some_and(|current| current.name == state.name));
        listed.flat_map(|state| state.events(runthrough_results::EdgeKind::Event))
    }

    pub fn artifact_names(&self) -> impl Iterator<Item = &'a str> + use<'a, H> {
        let states = self.suite.workflow.iter().flat_map(|workflow| &workflow.states);
        states.flat_map(|state| &state.artifacts).map(|artifact| artifact.name.as_str())
    }

    /// The wording here is part of every recording, so a change to it makes them all stale.
    pub fn tool_spec(&self, name: &'a str) -> ToolSpec<'a> {
        if let Some(tool) = self.suite.tools.get(name) {
            let no_parameters = || Cow::Owned(json!({"type": "object", "properties": {}}));
            let parameters = tool.parameters.as_ref().map_or_else(no_parameters, |schema| Cow::Borrowed(&*schema.json));
            return ToolSpec { name: name.into(), description: Cow::Borrowed(&tool.description), parameters };
        }
        let one_of = |names: &mut dyn Iterator<Item = &'a str>| json!({"type": "string", "enum": names.collect::<std::collections::BTreeSet<_>>()});
        let text = |description: &str| json!({"type": "string", "description": description});
        let skills = || one_of(&mut self.suite.skills.iter().map(|skill| skill.name.as_str()));
        let (description, properties) = match name {
            TRANSITION => (
                "Move the conversation to its next state.".to_owned(),
                json!({"event": one_of(&mut self.offered_events()), "context": text("What the next state needs to know.")}),
            ),
            SET_ARTIFACT => (
                "Save a note that later states can read.".to_owned(),
                json!({"name": one_of(&mut self.artifact_names()), "value": text("The note.")}),
            ),
            ACTIVATE_SKILL => {
                let list: String = self
                    .suite
                    .skills
                    .iter()
                    .map(|skill| format!("\n- {}: {}", skill.name, skill.description))
                    .collect();
                (format!("Get a skill's instructions and tools. The skills are:{list}"), json!({"name": skills()}))
            }
            DEACTIVATE_SKILL => ("Put a skill away.".to_owned(), json!({"name": skills()})),
            _ => (
                "Read a file of a skill.".to_owned(),
                json!({"skill_name": skills(), "path": text("The file's path in the skill.")}),
            ),
        };
        let parameters = json!({"type": "object", "properties": properties, "required": self.required_arguments(name)});
        ToolSpec { name: name.into(), description: Cow::Owned(description), parameters: Cow::Owned(parameters) }
    }

    /// Of one of the engine's own tools.
    pub fn required_arguments(&self, name: &str) -> &'static [&'static str] {
        match name {
            TRANSITION if self.suite.rules.one_transition_tool => &["event", "context"],
            TRANSITION => &["event"],
            SET_ARTIFACT => &["name", "value"],
            READ_SKILL_RESOURCE => &["skill_name", "path"],
            _ => &["name"],
        }
    }
}
