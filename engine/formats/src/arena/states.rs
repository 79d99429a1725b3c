//! The Arena's workflow.

use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Severity};
use runthrough_spec::{Budget, Names, State, Vocabulary, Workflow};

use super::compositions::Compositions;
use super::prompts::Prompts;
use crate::workflow::{
    BUDGET_KEYS, known_name, {self},
};

const STATE_KEYS: &[&str] = &[
    "prompt_task",
    "description",
    "on_event",
    "terminal",
    "max_visits",
    "on_max_visits",
    "artifacts",
    "orchestration",
    "persistence",
    "skills",
    "composition",
];

/// The workflow, and each state's task type in the same order.
pub type Tasks = (Workflow, Vec<Option<String>>);

pub fn read(node: Node<'_>, vocabulary: &Vocabulary, prompts: &Prompts, compositions: &Compositions) -> Option<Tasks> {
    let fields = node.fields_or(Severity::Warning, &["version", "entry", "states", "engine"])?;
    fields.get("version").and_then(|version| version.count_in(1, 2));
    let task_types: Names = prompts.keys().collect();
    let read = |(_, name, node)| state(name, node, vocabulary, prompts, &task_types, compositions);
    let (states, tasks) = fields.require("states")?.entries().filter_map(read).unzip();
    let engine = fields.get("engine").and_then(|engine| engine.fields_or(Severity::Warning, &["budget"]));
    let budget = engine.and_then(|engine| engine.get("budget")?.fields_or(Severity::Warning, &BUDGET_KEYS));
    let entry = known_name(fields.require("entry")?, "state", &vocabulary.states)?;
    Some((
        Workflow::new(entry, states, Budget { needs_a_spare_call: true, ..workflow::budget(budget, 0) }, Vec::new()),
        tasks,
    ))
}

fn state(
    name: Node<'_>,
    node: Node<'_>,
    vocabulary: &Vocabulary,
    prompts: &Prompts,
    task_types: &Names,
    compositions: &Compositions,
) -> Option<(State, Option<String>)> {
    let fields = node.fields_or(Severity::Warning, STATE_KEYS)?;
    let mut state = workflow::state(name, fields, &vocabulary.states, 0)?;
    state.edges.retain(|edge| {
        matches!(edge.kind, runthrough_results::EdgeKind::Event | runthrough_results::EdgeKind::Redirect)
    });
    state.terminal |= fields.entries("on_event").next().is_none();
    let modes = [("internal", false), ("hybrid", false), ("external", true), ("composition", true)];
    state.ends_turn = fields.get("orchestration").and_then(|mode| mode.choice("orchestration", &modes)) == Some(true);
    if let Some(inert) = fields
        .get("persistence")
        .filter(|mode| mode.choice("persistence", &[("transient", true), ("persistent", false)]) == Some(true))
    {
        inert.warn(Code::NoEffect, "`persistence` has no effect on a run: the history is never reset");
    }
    let is_composed = fields.text("orchestration") == Some("composition");
    match fields.get("composition") {
        Some(name) if is_composed => {
            state.composition = compositions[&known_name(name, "composition", &compositions.keys().collect())?].clone();
        }
        Some(name) => {
            name.error(Code::NoEffect, "a state runs its `composition` only with `orchestration: composition`")
        }
        None if is_composed => drop(fields.require("composition")?),
        None => {}
    }
    let task =
        if fields.get("composition").is_some() { fields.get("prompt_task") } else { fields.require("prompt_task") };
    let task = task.and_then(|task| known_name(task, "task type", task_types));
    state.prompt = task.as_ref().map(|task| prompts[task].prompt.clone());
    Some((state, task))
}
