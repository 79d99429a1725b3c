//! The Arena's workflow.

use runthrough_results::Severity;

use super::prompts::Prompts;
use crate::load::Vocabulary;
use crate::load::workflow::{self, BUDGET_KEYS, known_name};
use crate::model::{State, Workflow};
use crate::yaml::Node;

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

pub fn read(node: Node<'_>, vocabulary: &Vocabulary, prompts: &Prompts) -> Option<Tasks> {
    let fields = node.fields_or(Severity::Warning, &["version", "entry", "states", "engine"])?;
    fields.get("version").and_then(|version| version.count_in(1, 2));
    let task_types: Vec<String> = prompts.keys().cloned().collect();
    let read = |(_, name, node)| state(name, node, vocabulary, prompts, &task_types);
    let (states, tasks) = fields.require("states")?.entries().filter_map(read).unzip();
    let engine = fields.get("engine").and_then(|engine| engine.fields_or(Severity::Warning, &["budget"]));
    let budget = engine.and_then(|engine| engine.get("budget")?.fields_or(Severity::Warning, &BUDGET_KEYS));
    let entry = known_name(fields.require("entry")?, "state", &vocabulary.states)?;
    Some((Workflow { ignored: Vec::new(), entry, states, budget: workflow::budget(budget, 0) }, tasks))
}

fn state(
    name: Node<'_>,
    node: Node<'_>,
    vocabulary: &Vocabulary,
    prompts: &Prompts,
    task_types: &[String],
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
        inert.warn("`persistence` has no effect on a run: the history is never reset");
    }
    let task =
        if fields.get("composition").is_some() { fields.get("prompt_task") } else { fields.require("prompt_task") };
    let task = task.and_then(|task| known_name(task, "task type", task_types));
    state.prompt = task.as_ref().map(|task| prompts[task].prompt.clone());
    Some((state, task))
}
