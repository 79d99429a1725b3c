//! The names, workflow and tools that are read from a Python agent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_lang::template::Template;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::EdgeKind;
use runthrough_spec::ToolSchemas;
use runthrough_spec::python::{Outline, OutlinedState, PythonAgent};
use runthrough_spec::{Budget, Edge, Names, Prompt, State, Tool, Unlisted, Vocabulary, Workflow};

use super::super::tools::unimplemented;

pub fn learn(vocabulary: &mut Vocabulary, agent: &PythonAgent, pack: Fields<'_>) {
    let is_specified = pack.get("workflow").is_some();
    let Some(outline) = agent.outline() else {
        (vocabulary.any_tool, vocabulary.guardrails) = (true, Names::any());
        if !is_specified {
            vocabulary.states = Names::any();
        }
        return;
    };
    if !is_specified {
        vocabulary.states = outline.states.iter().map(|state| &state.name).collect();
    }
    vocabulary.any_tool = !outline.lists_all_tools();
    vocabulary.guardrails = outline.guardrails.iter().collect::<BTreeSet<_>>().into_iter().collect();
    // A tool that only the pack has is drift, which fails a run, and no misspelling.
    for name in outline.tools.iter().map(|tool| tool.name.clone()).chain(tools_of_states(pack)) {
        if !vocabulary.tools.has(&name) {
            vocabulary.tools.add(name);
        }
    }
    for tool in &outline.tools {
        let declared = tool.parameters["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let known = vocabulary.arguments.entry(tool.name.clone()).or_default();
        declared.for_each(|name| known.add(name));
        let unknown = || ToolSchemas { parameters: Default::default(), returns: Default::default() };
        let schemas = vocabulary.schemas.entry(tool.name.clone()).or_insert_with(unknown);
        if schemas.parameters.is_null() {
            schemas.parameters = tool.parameters.clone();
        }
    }
}

fn tools_of_states(pack: Fields<'_>) -> Vec<String> {
    let states = pack.get("workflow").and_then(|workflow| workflow.peek("states")).filter(|states| states.is_map());
    let lists = states.into_iter().flat_map(Node::entries).filter_map(|(.., state)| state.peek("tools")?.unless_null());
    lists.flat_map(Node::each).filter_map(|name| name.tree.text().map(str::to_owned)).collect()
}

/// Those that coverage counts. The framework checks their arguments, so they need no schema here.
pub fn add_tools(tools: &mut BTreeMap<String, Tool>, outline: &Outline, at: &Span) {
    let is_own = |name: &String| outline.states.iter().any(|state| state.tools.contains(name));
    for own in outline.tools.iter().filter(|tool| is_own(&tool.name)) {
        let tool = || Tool {
            description: own.description.clone(),
            ..Tool::named(own.name.clone(), at.clone(), unimplemented())
        };
        tools.entry(own.name.clone()).or_insert_with(tool);
    }
}

/// The pack's own, which then allows what it need not list, or else the agent's.
pub fn workflow(outline: &Outline, written: Option<Workflow>, at: &Span) -> Workflow {
    let Some(written) = written else { return of_agent(outline, at) };
    let visible = Visible { outline, ignored: &written.ignored };
    let with_unlisted = |state: &State| {
        let own = outline.state(&state.name).map(|own| visible.with_hidden(own)).unwrap_or_default();
        let later = own.iter().flat_map(|own| &own.followed_by).filter_map(|name| outline.state(name));
        let unlisted = Unlisted {
            moves: later.flat_map(|later| visible.reached_by(later)).map(str::to_owned).collect(),
            calls: own.iter().flat_map(|own| own.other_calls.clone()).collect(),
        };
        State { unlisted, ..state.clone() }
    };
    let states = written.states().iter().map(with_unlisted).collect();
    Workflow::new(written.entry.clone(), states, written.budget.clone(), written.ignored.clone())
}

/// It only describes the agent, so it forbids no move and no call.
fn of_agent(outline: &Outline, at: &Span) -> Workflow {
    let all: Vec<_> = outline.states.iter().map(|state| state.name.clone()).collect();
    let state = |own: &OutlinedState| {
        let edge = |to: &String| Edge { kind: EdgeKind::Next, event: None, to: to.clone(), span: at.clone() };
        let prompt =
            Prompt { template: Template::literal("", at.clone()), tools: own.tools.clone(), guardrails: Vec::new() };
        State {
            prompt: Some(Arc::new(prompt)),
            edges: all.iter().filter(|to| own.next.contains(to)).map(edge).collect(),
            unlisted: Unlisted { moves: all.clone(), calls: Vec::new() },
            ..State::named(own.name.clone(), at.clone())
        }
    };
    Workflow::new(all[0].clone(), outline.states.iter().map(state).collect(), Budget::default(), Vec::new())
}

/// The agent's states without those that the pack ignores.
pub struct Visible<'a> {
    pub outline: &'a Outline,
    pub ignored: &'a [String],
}

impl<'a> Visible<'a> {
    pub fn states(&self) -> impl Iterator<Item = &'a OutlinedState> {
        self.outline.states.iter().filter(|state| !self.ignored.contains(&state.name))
    }

    pub fn entries(&self) -> BTreeSet<&'a str> {
        self.reached_by(&self.outline.states[0])
    }

    /// The state itself, or where it leads if it is ignored.
    fn reached_by(&self, state: &'a OutlinedState) -> BTreeSet<&'a str> {
        if self.ignored.contains(&state.name) { self.next(state) } else { [state.name.as_str()].into() }
    }

    /// The state, and the ignored ones that it leads through.
    pub fn with_hidden(&self, state: &'a OutlinedState) -> Vec<&'a OutlinedState> {
        let (mut found, mut done) = (vec![state], 0);
        while let Some(state) = found.get(done).copied() {
            for name in state.next.iter().filter(|name| self.ignored.contains(name)) {
                if found.iter().all(|known| known.name != *name) {
                    found.extend(self.outline.state(name));
                }
            }
            done += 1;
        }
        found
    }

    pub fn next(&self, state: &'a OutlinedState) -> BTreeSet<&'a str> {
        let next = self.with_hidden(state).into_iter().flat_map(|state| &state.next);
        next.filter(|name| !self.ignored.contains(name)).map(String::as_str).collect()
    }
}
