//! The names that a suite defines, against which its scenarios are checked.

use runthrough_lang::script::Scripts;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::Patterns;
use runthrough_lang::template::Template;
use runthrough_lang::yaml::Node;
use serde_json::{Value, json};

use crate::{Builtin, Skill, TRANSITION};

/// Names in the order in which they were given, for hints, and quick to look up.
#[derive(Clone, Debug, Default)]
pub struct Names {
    in_order: Vec<String>,
    sorted: BTreeSet<String>,
    /// They are not known, so no name is wrong.
    pub is_open: bool,
}

impl Names {
    pub fn any() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.is_open || self.sorted.contains(name)
    }

    pub fn add(&mut self, name: impl Into<String>) {
        let name = name.into();
        self.sorted.insert(name.clone());
        self.in_order.push(name);
    }
}

impl std::ops::Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.in_order
    }
}

impl<S: Into<String>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(all: I) -> Self {
        let mut names = Self::default();
        all.into_iter().for_each(|name| names.add(name));
        names
    }
}

#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub states: Names,
    pub events: Names,
    pub tools: Names,
    /// The suite does not list its tools, so no name is wrong.
    pub any_tool: bool,
    /// The declared arguments of each tool that declares any.
    pub arguments: BTreeMap<String, Names>,
    /// The JSON Schemas of each tool's arguments and result; null where it has none.
    pub schemas: BTreeMap<String, ToolSchemas>,
    /// MCP servers whose tools are known only once they run.
    pub namespaces: Vec<crate::Namespace>,
    /// The id and the kind of each step of a composition.
    pub steps: Vec<(String, &'static str)>,
    pub skills: Names,
    pub artifacts: Names,
    pub guardrails: Names,
    pub has_input_guardrails: bool,
    pub judges: Names,
    pub judge_prompts: BTreeMap<String, Template>,
    pub patterns: Patterns,
    pub scripts: Option<Arc<Scripts>>,
    pub checks: crate::assert::AlikeChecks,
}

#[derive(Clone, Debug)]
pub struct ToolSchemas {
    pub parameters: Value,
    pub returns: Value,
}

impl Vocabulary {
    pub fn may_have_tool(&self, name: &str) -> bool {
        self.any_tool
            || self.tools.has(name)
            || self.namespaces.iter().any(|namespace| namespace.own_name(name).is_some())
    }

    /// Takes the names as they are written, so that one broken state does not make its name unknown everywhere.
    pub fn learn_workflow(&mut self, workflow: Option<Node<'_>>) {
        let keys = |node: Option<Node<'_>>| -> Vec<String> {
            node.filter(|node| node.is_map())
                .into_iter()
                .flat_map(Node::entries)
                .map(|(name, ..)| name.to_owned())
                .collect()
        };
        let Some(states) = workflow.and_then(|workflow| workflow.peek("states")).filter(|states| states.is_map())
        else {
            return;
        };
        let (mut events, mut artifacts) = (BTreeSet::new(), BTreeSet::new());
        for (name, _, state) in states.entries() {
            self.states.add(name);
            events.extend(keys(state.peek("on_event")).into_iter().chain(keys(state.peek("on_outcome"))));
            artifacts.extend(keys(state.peek("artifacts")));
        }
        (self.events, self.artifacts) = (events.into_iter().collect(), artifacts.into_iter().collect());
        self.tools.add(TRANSITION);
        let parameters = json!({"properties": {"event": {"enum": &*self.events}}});
        self.schemas.insert(TRANSITION.to_owned(), ToolSchemas { parameters, returns: Value::Null });
        if !self.artifacts.is_empty() {
            self.tools.add(Builtin::SetArtifact.name());
        }
    }

    pub fn learn_skills(&mut self, skills: &[Skill]) {
        self.skills = skills.iter().map(|skill| skill.name.clone()).collect();
        if !skills.is_empty() {
            Builtin::OF_SKILLS.iter().for_each(|builtin| self.tools.add(builtin.name()));
        }
    }
}
