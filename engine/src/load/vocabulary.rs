//! The names that a suite defines, against which its scenarios are checked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runthrough_results::json;

use crate::json_schema::Schema;
use crate::model::{ACTIVATE_SKILL, DEACTIVATE_SKILL, READ_SKILL_RESOURCE, SET_ARTIFACT, Skill, TRANSITION};
use crate::pattern::Pattern;
use crate::template::Template;
use crate::yaml::Node;

#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub states: Vec<String>,
    pub events: Vec<String>,
    pub tools: Vec<String>,
    /// The suite does not list its tools, so no name is wrong.
    pub any_tool: bool,
    /// The declared arguments of each tool that declares any.
    pub arguments: BTreeMap<String, Vec<String>>,
    pub skills: Vec<String>,
    pub artifacts: Vec<String>,
    pub guardrails: Vec<String>,
    pub judges: Vec<String>,
    pub judge_prompts: BTreeMap<String, Template>,
    pub patterns: Patterns,
}

impl Vocabulary {
    /// Takes the names as they are written, so that one broken state does not make its name unknown everywhere.
    pub(super) fn learn_workflow(&mut self, workflow: Option<Node<'_>>) {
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
        for (name, _, state) in states.entries() {
            self.states.push(name.to_owned());
            self.events.extend(keys(state.peek("on_event")).into_iter().chain(keys(state.peek("on_outcome"))));
            self.artifacts.extend(keys(state.peek("artifacts")));
        }
        for names in [&mut self.events, &mut self.artifacts] {
            names.sort();
            names.dedup();
        }
        self.tools.push(TRANSITION.to_owned());
        self.tools.extend((!self.artifacts.is_empty()).then(|| SET_ARTIFACT.to_owned()));
    }

    pub(super) fn learn_skills(&mut self, skills: &[Skill]) {
        self.skills = skills.iter().map(|skill| skill.name.clone()).collect();
        if !skills.is_empty() {
            self.tools.extend([ACTIVATE_SKILL, DEACTIVATE_SKILL, READ_SKILL_RESOURCE].map(str::to_owned));
        }
    }
}

/// Compiles each regular expression and schema of a suite once.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    regexes: Cache<Pattern>,
    schemas: Cache<Schema>,
}

type Cache<T> = Arc<Mutex<BTreeMap<String, Result<T, String>>>>;

fn cached<T: Clone>(cache: &Cache<T>, key: &str, compile: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let lock = || cache.lock().expect("nothing panics while it is held");
    let known = lock().get(key).cloned();
    known.unwrap_or_else(|| {
        let compiled = compile();
        lock().insert(key.to_owned(), compiled.clone());
        compiled
    })
}

impl Patterns {
    pub fn read(&self, node: Node<'_>) -> Option<Pattern> {
        match node.text()? {
            "" => node.refuse("the empty regular expression matches every text, so this checks nothing"),
            source => node.accept(cached(&self.regexes, source, || Pattern::new(source))),
        }
    }

    pub fn schema(&self, node: Node<'_>) -> Option<Schema> {
        let schema = node.object()?;
        node.accept(cached(&self.schemas, &json::compact(&schema), || Schema::new(schema)))
    }
}
