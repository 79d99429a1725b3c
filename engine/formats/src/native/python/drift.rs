//! Where a pack's `workflow` and `tools` differ from what is read from the agent.

use std::collections::BTreeSet;

use runthrough_lang::source::Span;
use runthrough_lang::text::names;
use runthrough_lang::yaml::Fields;
use runthrough_spec::python::{Drift, Outline, OutlinedState};
use runthrough_spec::{State, Workflow};

use super::super::tools;
use super::workflow::Visible;

type Names<'a> = BTreeSet<&'a str>;

pub fn drift(outline: &Outline, workflow: Option<&Workflow>, pack: Fields<'_>) -> Vec<Drift> {
    let specified = workflow.zip(pack.key("workflow"));
    let of_workflow = specified.map(|(workflow, key)| of_workflow(outline, workflow, &key.span()));
    of_workflow.into_iter().flatten().chain(of_tools(outline, pack)).collect()
}

fn of_workflow(outline: &Outline, workflow: &Workflow, at: &Span) -> Vec<Drift> {
    let visible = Visible { outline, ignored: &workflow.ignored };
    let states = Sides {
        pack: workflow.states().iter().map(|state| state.name.as_str()).collect(),
        agent: visible.states().map(|state| state.name.as_str()).collect(),
    };
    let mut found = Vec::from_iter(states.differ("the states", at));
    let entries = visible.entries();
    if states.agent.contains(workflow.entry.as_str()) && !entries.contains(workflow.entry.as_str()) {
        found.extend(Sides { pack: [workflow.entry.as_str()].into(), agent: entries }.differ("the entry", at));
    }
    for state in workflow.states() {
        if let Some(own) = outline.state(&state.name) {
            found.extend(edges(&visible, state, own).differ(&format!("the edges from `{}`", state.name), &state.span));
            found.extend(tools_in(&visible, state, own).differ(&format!("the tools of `{}`", state.name), &state.span));
        }
    }
    found
}

fn edges<'a>(visible: &Visible<'a>, state: &'a State, own: &'a OutlinedState) -> Sides<'a> {
    let pack: Names<'_> = state.exits().map(|edge| edge.to.as_str()).collect();
    let mut agent = visible.next(own);
    // Coming back through a state that is ignored is staying, so the pack may list that edge or not.
    if !own.next.contains(&own.name) && !pack.contains(own.name.as_str()) {
        agent.remove(own.name.as_str());
    }
    if !visible.with_hidden(own).iter().all(|state| state.lists_all_edges) {
        agent.extend(&pack);
    }
    Sides { pack, agent }
}

fn tools_in<'a>(visible: &Visible<'a>, state: &'a State, own: &'a OutlinedState) -> Sides<'a> {
    let Some(prompt) = state.prompt.as_ref().filter(|_| state.lists_tools) else { return Sides::default() };
    Sides::of_tools(prompt.tools.iter().map(String::as_str).collect(), &visible.with_hidden(own))
}

fn of_tools(outline: &Outline, pack: Fields<'_>) -> Option<Drift> {
    let at = pack.key("tools")?.span();
    let listed = tools::written(pack).filter_map(|(name, _)| name.tree.text()).collect();
    let mut sides = Sides::of_tools(listed, &outline.states.iter().collect::<Vec<_>>());
    // Stand-ins alone are no list of the agent's tools.
    if tools::written(pack).all(|(_, tool)| tools::has_behavior(tool)) && sides.pack.is_subset(&sides.agent) {
        sides.agent.clone_from(&sides.pack);
    }
    sides.differ("the tools", &at)
}

#[derive(Default)]
struct Sides<'a> {
    pack: Names<'a>,
    agent: Names<'a>,
}

impl<'a> Sides<'a> {
    /// A pack need not list handoffs or the tools of nested agents.
    fn of_tools(pack: Names<'a>, states: &[&'a OutlinedState]) -> Self {
        let may_have = |name: &&str| {
            states.iter().any(|state| !state.lists_all_tools || state.other_calls.iter().any(|other| other == name))
        };
        let own = states.iter().flat_map(|state| &state.tools).map(String::as_str);
        Self { agent: own.chain(pack.iter().copied().filter(may_have)).collect(), pack }
    }

    fn differ(&self, subject: &str, at: &Span) -> Option<Drift> {
        let only = |side: &str, own: &Names<'_>, other: &Names<'_>| {
            (!own.is_subset(other)).then(|| format!("only the {side} has {}", names(own.difference(other))))
        };
        let parts = [only("pack", &self.pack, &self.agent), only("agent", &self.agent, &self.pack)];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        let list = |side: &Names<'_>| format!("[{}]", Vec::from_iter(side.iter().copied()).join(", "));
        (!parts.is_empty()).then(|| Drift {
            subject: subject.to_owned(),
            summary: parts.join(", and "),
            in_pack: list(&self.pack),
            in_agent: list(&self.agent),
            span: at.clone(),
        })
    }
}
