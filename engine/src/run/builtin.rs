//! The engine's own tools: transitions, artifacts and skills.

use runthrough_results::{EdgeKind, EventKind, ToolCall, ToolErrorKind};
use serde_json::{Value, json};

use super::Host;
use super::conversation::Conversation;
use super::stop::Flow;
use super::tools::{Answer, Round, invalid};
use crate::model::{ACTIVATE_SKILL, DEACTIVATE_SKILL, READ_SKILL_RESOURCE, SET_ARTIFACT, Skill, TRANSITION};
use crate::text::{glob_matches, names};

impl<'a, H: Host> Conversation<'a, H> {
    pub fn is_builtin(&self, name: &str) -> bool {
        match name {
            TRANSITION => self.suite.workflow.is_some(),
            SET_ARTIFACT => self.artifact_names().next().is_some(),
            ACTIVATE_SKILL | DEACTIVATE_SKILL | READ_SKILL_RESOURCE => !self.suite.skills.is_empty(),
            _ => false,
        }
    }

    pub fn run_builtin(&mut self, name: &str, arguments: &Value, round: &mut Round<'a>) -> Flow<Answer> {
        if let Some(missing) = self.required_arguments(name).iter().find(|key| !arguments[**key].is_string()) {
            return Ok(Err(invalid(&format!("`{missing}` is required, as text"))));
        }
        let text = |key: &str| arguments[key].as_str().unwrap_or_default();
        Ok(match name {
            TRANSITION => self.transition(text("event"), arguments["context"].as_str(), round)?,
            SET_ARTIFACT => self.set_artifact(text("name"), text("value")),
            ACTIVATE_SKILL => self.skill(text("name")).and_then(|skill| self.activate(skill)),
            DEACTIVATE_SKILL => self.skill(text("name")).map(|skill| {
                self.session.skills.retain(|active| *active != skill.name);
                json!({"removed_tools": skill.tools})
            }),
            _ => self.skill(text("skill_name")).and_then(|skill| {
                let content = skill.resources.get(&crate::files::join("", text("path")));
                let missing = || invalid(&format!("the skill has no file `{}`", text("path")));
                content.map(|content| json!({"content": content})).ok_or_else(missing)
            }),
        })
    }

    /// The workflow's event that a model's spelling stands for.
    fn event_named(&self, written: &str) -> Option<&'a str> {
        let states = || self.suite.workflow.iter().flat_map(|workflow| &workflow.states);
        let events = || states().flat_map(|state| state.events(EdgeKind::Event));
        let is_near = |event: &&str| self.suite.rules.coerce_arguments && event.eq_ignore_ascii_case(written.trim());
        events().find(|event| *event == written).or_else(|| events().find(is_near))
    }

    pub fn is_valid_transition(&self, call: &ToolCall) -> bool {
        call.name == TRANSITION
            && self.required_arguments(TRANSITION).iter().all(|key| call.arguments[*key].is_string())
            && call.arguments["event"].as_str().and_then(|event| self.event_named(event)).is_some()
    }

    fn transition(&mut self, written: &str, context: Option<&str>, round: &mut Round<'a>) -> Flow<Answer> {
        let known = self.event_named(written);
        let event = known.unwrap_or(written);
        if let Some(context) = context.filter(|_| known.is_some()) {
            context.clone_into(&mut self.session.context);
        }
        let proposed = match round.pending.is_some() || round.is_outranked {
            true => Err(format!("`{event}` was not taken, as another transition was asked for in the same step")),
            false => self.propose(EdgeKind::Event, event, round.origin)?,
        };
        match proposed {
            Ok(pending) => {
                let result = json!({"event": event, "status": "transition_scheduled", "target_state": pending.to});
                round.pending = Some(pending);
                Ok(Ok(result))
            }
            Err(reason) => {
                self.flag_refusal("a scripted", event, &reason, round.origin);
                Ok(Err((ToolErrorKind::Refused, format!("Transition refused: {reason}"))))
            }
        }
    }

    fn set_artifact(&mut self, name: &str, value: &str) -> Answer {
        let everywhere = self.suite.workflow.iter().flat_map(|workflow| &workflow.states);
        let mut declared = self.state().into_iter().chain(everywhere).flat_map(|state| &state.artifacts);
        let Some(artifact) = declared.find(|artifact| artifact.name == name) else {
            return Err(invalid(&format!("there is no artifact `{name}`; there are {}", names(self.artifact_names()))));
        };
        let text = self.session.artifacts.entry(name.to_owned()).or_default();
        if !artifact.append {
            text.clear();
        }
        text.push_str(value);
        let value = text.clone();
        self.emit(EventKind::Artifact { name: name.to_owned(), value });
        Ok(json!({"artifact": name, "status": "artifact_set"}))
    }

    fn skill(&self, name: &str) -> Result<&'a Skill, (ToolErrorKind, String)> {
        self.suite
            .skills
            .iter()
            .find(|skill| skill.name == name)
            .ok_or_else(|| invalid(&format!("there is no skill `{name}`")))
    }

    fn activate(&mut self, skill: &Skill) -> Answer {
        let is_active = self.session.skills.contains(&skill.name);
        let filter_applies = !self.suite.rules.settings_lag_a_turn || self.turn.from.moves > 0;
        let filter = self.settings_state().and_then(|state| state.skills.as_deref()).filter(|_| filter_applies);
        if !is_active
            && !skill.preload
            && filter.is_some_and(|glob| glob == "none" || !glob_matches(glob, &skill.folder))
        {
            return Err((
                ToolErrorKind::Refused,
                format!("Tool execution failed: the skill `{}` is not available here", skill.name),
            ));
        }
        if !is_active {
            self.session.skills.push(skill.name.clone());
        }
        let added: Vec<_> = skill.tools.iter().filter(|tool| self.suite.tools.contains_key(*tool)).collect();
        Ok(json!({"instructions": skill.instructions, "added_tools": added}))
    }
}
