//! The engine's own tools for artifacts and skills.

use runthrough_lang::files::join;
use runthrough_lang::text::{glob_matches, names};
use runthrough_results::ToolErrorKind;
use runthrough_spec::{Skill, Suite};
use serde_json::json;

use crate::offer::artifact_names;
use crate::tool::{ToolError, ToolResult};
use crate::{Conversation, Setting};

pub fn set_artifact(setting: Setting<'_>, conversation: &mut Conversation, name: &str, value: &str) -> ToolResult {
    let of_state = setting.at(conversation).state().into_iter().flat_map(|state| &state.artifacts);
    let of_any_state = setting.suite.workflow.iter().flat_map(|workflow| workflow.artifacts());
    let Some(artifact) = of_state.chain(of_any_state).find(|artifact| artifact.name == name) else {
        let known = names(artifact_names(setting.suite));
        return Err(ToolError::invalid(&format!("there is no artifact `{name}`; there are {known}")));
    };
    conversation.set_artifact(artifact, value);
    Ok(json!({"artifact": name, "status": "artifact_set"}))
}

fn skill<'a>(suite: &'a Suite, name: &str) -> Result<&'a Skill, ToolError> {
    let found = suite.skills.iter().find(|skill| skill.name == name);
    found.ok_or_else(|| ToolError::invalid(&format!("there is no skill `{name}`")))
}

pub fn activate_skill(setting: Setting<'_>, conversation: &mut Conversation, name: &str) -> ToolResult {
    let (suite, skill) = (setting.suite, skill(setting.suite, name)?);
    let is_exempt = skill.preload || conversation.saved().skills.contains(&skill.name);
    let filter_applies = !suite.dialect.settings_lag_a_turn() || conversation.turn().from.moves > 0;
    if filter_applies
        && !is_exempt
        && let Some(glob) = setting.at(conversation).settings_state().and_then(|state| state.skills.as_deref())
        && (glob == "none" || !glob_matches(glob, &skill.folder))
    {
        let text = format!("Tool execution failed: the skill `{name}` is not available here");
        return Err(ToolError { kind: ToolErrorKind::Refused, text });
    }
    conversation.set_skill(name, true);
    let added: Vec<_> = skill.tools.iter().filter(|tool| suite.tools.contains_key(*tool)).collect();
    Ok(json!({"instructions": skill.instructions, "added_tools": added}))
}

pub fn deactivate_skill(suite: &Suite, conversation: &mut Conversation, name: &str) -> ToolResult {
    let skill = skill(suite, name)?;
    conversation.set_skill(name, false);
    Ok(json!({"removed_tools": skill.tools}))
}

pub fn read_skill_resource(suite: &Suite, name: &str, path: &str) -> ToolResult {
    match skill(suite, name)?.resources.get(&join("", path)) {
        Some(content) => Ok(json!({"content": content})),
        None => Err(ToolError::invalid(&format!("the skill has no file `{path}`"))),
    }
}
