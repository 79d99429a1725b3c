//! What the model is given in the current state: its prompt and its tools.

use std::borrow::Cow;
use std::collections::BTreeSet;

use runthrough_lang::text::digest;
use runthrough_results::EdgeKind;
use runthrough_spec::{Builtin, Provider, Suite, TRANSITION, Tool};
use runthrough_wire::ToolSpec;
use runthrough_wire::asking::{Asking, definitions};
use serde_json::{Value, json};

use crate::{Conversation, Flow, Moment};

/// What the model is asked, beside the messages so far.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub prompt: Cow<'a, str>,
    /// Under which results store the prompt.
    pub prompt_id: String,
    /// By name, sorted.
    pub tools: Vec<&'a str>,
    /// `None` for a script.
    pub provider: Option<&'a Provider>,
}

pub fn request<'a>(now: Moment<'a, '_>) -> Flow<Request<'a>> {
    let mut prompt = match now.prompt() {
        Some(prompt) => prompt.template.render(&now.scope())?,
        None => Cow::Borrowed(""),
    };
    for skill in now.setting.suite.skills.iter().filter(|skill| skill.preload) {
        *prompt.to_mut() += &format!("\n\n{}", skill.instructions);
    }
    let is_live = now.setting.provider.is_some_and(|provider| !provider.is_canned());
    let of_state = if is_live { now.state().and_then(|state| state.provider.as_deref()) } else { None };
    Ok(Request {
        prompt_id: digest(&prompt),
        prompt,
        tools: offered_tools(now),
        provider: of_state.or(now.setting.provider),
    })
}

pub fn offered_tools<'a>(now: Moment<'a, '_>) -> Vec<&'a str> {
    let (suite, conversation) = (now.setting.suite, now.conversation);
    if now.setting.scenario.policy.tool_choice.as_deref() == Some("none") {
        return Vec::new();
    }
    let of_prompt = now.prompt().into_iter().flat_map(|prompt| &prompt.tools);
    let active_skills = suite.skills.iter().filter(|skill| conversation.saved().skills.contains(&skill.name));
    let of_skills = active_skills.flat_map(|skill| &skill.tools).filter(|tool| suite.tools.contains_key(*tool));
    let everywhere = suite.tools.values().filter(|tool| tool.everywhere).map(|tool| &tool.name);
    let mut names: Vec<&str> = of_prompt.chain(of_skills).chain(everywhere).map(String::as_str).collect();

    names.extend(
        Builtin::ALL.into_iter().filter(|builtin| has_builtin(suite, *builtin)).map(|builtin| builtin.name() as &str),
    );
    if !suite.dialect.has_one_transition_tool() && listed_events(now).is_empty() {
        names.retain(|name| *name != TRANSITION);
    }
    if suite.dialect.retires_failing_tools() {
        let this_turn = &conversation.trace().calls()[conversation.turn().from.calls..];
        names.retain(|name| this_turn.iter().filter(|call| call.got_error() && call.name == *name).count() < 2);
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Whether the suite has a use for it. If so, it answers in every state.
pub fn has_builtin(suite: &Suite, builtin: Builtin) -> bool {
    match builtin {
        Builtin::Transition => suite.workflow.is_some(),
        Builtin::SetArtifact => artifact_names(suite).next().is_some(),
        Builtin::ActivateSkill | Builtin::DeactivateSkill | Builtin::ReadSkillResource => !suite.skills.is_empty(),
    }
}

pub fn required_arguments(suite: &Suite, builtin: Builtin) -> &'static [&'static str] {
    match builtin {
        Builtin::Transition if suite.dialect.has_one_transition_tool() => &["event", "context"],
        Builtin::Transition => &["event"],
        Builtin::SetArtifact => &["name", "value"],
        Builtin::ActivateSkill | Builtin::DeactivateSkill => &["name"],
        Builtin::ReadSkillResource => &["skill_name", "path"],
    }
}

pub fn artifact_names(suite: &Suite) -> impl Iterator<Item = &str> {
    suite.workflow.iter().flat_map(|workflow| workflow.artifacts()).map(|artifact| artifact.name.as_str())
}

/// The events that the transition tool lists.
fn listed_events<'a>(now: Moment<'a, '_>) -> Vec<&'a str> {
    let suite = now.setting.suite;
    match (&suite.workflow, now.state()) {
        (Some(workflow), _) if suite.dialect.has_one_transition_tool() => {
            workflow.events().iter().map(String::as_str).collect()
        }
        (_, Some(state)) if !state.terminal => state.events(EdgeKind::Event).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Request<'a> {
    /// As reports keep it, without what its tools are said to be.
    pub(crate) fn asking<'r>(&'r self, conversation: &'r Conversation) -> Asking<'r> {
        let endpoint = self.provider.and_then(|provider| provider.endpoint());
        let parameters =
            endpoint.into_iter().flat_map(|endpoint| &endpoint.parameters).filter(|(_, value)| !value.is_null());
        Asking {
            api: endpoint.map(|endpoint| endpoint.api),
            model: self.provider.map(|provider| provider.model.as_str()),
            system: &self.prompt,
            messages: &conversation.saved().messages,
            tools: self.tools.clone(),
            parameters: parameters.map(|(name, value)| (name.clone(), value.clone())).collect(),
            ..Asking::default()
        }
    }

    /// As matchers see it.
    pub fn to_json(&self, now: Moment<'a, '_>) -> Value {
        Asking { definitions: definitions(&self.tool_specs(now)), ..self.asking(now.conversation) }.to_json()
    }

    /// Its tools as a model is told of them. The wording is part of every recording, so a change makes them all stale.
    pub fn tool_specs(&self, now: Moment<'a, '_>) -> Vec<ToolSpec<'a>> {
        let spec = |name: &&'a str| match now.setting.suite.tools.get(*name) {
            Some(tool) => Some(tool_spec(tool)),
            None => Builtin::named(name).map(|builtin| builtin_spec(now, builtin)),
        };
        self.tools.iter().filter_map(spec).collect()
    }
}

pub fn tool_spec(tool: &Tool) -> ToolSpec<'_> {
    let no_parameters = || Cow::Owned(json!({"type": "object", "properties": {}}));
    let parameters = tool.parameters.as_ref().map_or_else(no_parameters, |schema| Cow::Borrowed(&*schema.json));
    ToolSpec {
        name: Cow::Borrowed(&tool.name),
        description: Cow::Borrowed(&tool.description),
        parameters,
        key_order: Cow::Borrowed(&tool.key_order),
    }
}

fn builtin_spec(now: Moment<'_, '_>, builtin: Builtin) -> ToolSpec<'static> {
    fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
        json!({"type": "string", "enum": names.into_iter().collect::<BTreeSet<_>>()})
    }
    let suite = now.setting.suite;
    let text = |description: &str| json!({"type": "string", "description": description});
    let skills = || one_of(suite.skills.iter().map(|skill| skill.name.as_str()));
    let (description, properties) = match builtin {
        Builtin::Transition => (
            "Move the conversation to its next state.".to_owned(),
            json!({"event": one_of(listed_events(now)), "context": text("What the next state needs to know.")}),
        ),
        Builtin::SetArtifact => (
            "Save a note that later states can read.".to_owned(),
            json!({"name": one_of(artifact_names(suite)), "value": text("The note.")}),
        ),
        Builtin::ActivateSkill => {
            let list: String =
                suite.skills.iter().map(|skill| format!("\n- {}: {}", skill.name, skill.description)).collect();
            (format!("Get a skill's instructions and tools. The skills are:{list}"), json!({"name": skills()}))
        }
        Builtin::DeactivateSkill => ("Put a skill away.".to_owned(), json!({"name": skills()})),
        Builtin::ReadSkillResource => (
            "Read a file of a skill.".to_owned(),
            json!({"skill_name": skills(), "path": text("The file's path in the skill.")}),
        ),
    };
    let parameters =
        json!({"type": "object", "properties": properties, "required": required_arguments(suite, builtin)});
    ToolSpec {
        name: builtin.name().into(),
        description: description.into(),
        parameters: Cow::Owned(parameters),
        key_order: Cow::default(),
    }
}
