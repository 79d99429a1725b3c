//! `agent.python`. The agent is imported as the pack loads, as its states and tools are the names that scenarios use.

mod drift;
mod workflow;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::files::join;
use runthrough_lang::source::Span;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Diagnostic};
use runthrough_spec::python::{Import, Problem, PythonAgent, PythonNames, PythonStore};
use runthrough_spec::{Behavior, Rule, Scenario, Suite, Tool, Workflow};

pub use workflow::learn;

use crate::folder::Folder;

pub const KEYS: [&str; 6] = ["path", "context", "store", "interpreter", "working_folder", "fork"];

pub const ONLY_FOR_PYTHON: &str = "this is for a `python` agent";

/// For a pack that has one.
pub fn read(folder: Folder<'_>, pack: Fields<'_>) -> Option<PythonAgent> {
    let errors = pack.node.sink.errors();
    let fields = super::keys::AGENT.under(pack, "agent")?;
    if let Some(key) = fields.key("command").or(fields.key("http")) {
        key.error(Code::Conflict, super::agent::ONE_TRANSPORT);
    }
    for (key, reason) in [("reuse", "it is imported once anyway"), ("requires", "an import that fails is an error")] {
        if let Some(key) = fields.key(key) {
            key.error(Code::NoEffect, format!("this is not for a `python` agent, as {reason}"));
        }
    }
    let import = Import {
        object: reference(fields.require("python")?)?,
        interpreter: fields.string("interpreter").unwrap_or_else(|| "python3".to_owned()),
        path: fields.strings("path"),
        working_folder: fields.string("working_folder").unwrap_or_default(),
        context: fields.get("context").and_then(reference),
        store: fields.string("store").map(store),
        variables: fields.pairs("env"),
        may_fork: fields.flag("fork") != Some(false),
        timeout_ms: super::timeout(fields).unwrap_or(super::agent::DEFAULT_TIMEOUT_MS),
    };
    if fields.node.sink.errors() > errors {
        return None;
    }
    match folder.options.python.as_ref().map(|importer| importer.import(&import)).transpose() {
        Ok(imported) => Some(PythonAgent {
            import,
            imported,
            is_specified: pack.get("workflow").is_some(),
            drift: Vec::new(),
            planted: None,
        }),
        Err(problem) => {
            note_inputs(folder, &problem.files);
            let at = fields.get(&problem.key).or(fields.get("python"))?;
            at.sink.push(diagnostic(problem, &at.span()));
            None
        }
    }
}

/// Compares the pack's workflow and tools with the agent's, and completes them. Returns the suite's workflow.
pub fn join_with_pack(
    agent: &mut PythonAgent,
    written: Option<Workflow>,
    tools: &mut BTreeMap<String, Tool>,
    pack: Fields<'_>,
) -> Option<Workflow> {
    let Some(imported) = agent.imported.clone() else { return written };
    let (outline, at) = (imported.outline(), pack.get("agent")?.peek("python")?.span());
    agent.drift = drift::drift(outline, written.as_ref(), pack);
    workflow::add_tools(tools, outline, &at);
    Some(workflow::workflow(outline, written, &at))
}

/// `MODULE:OBJECT`.
pub fn reference(node: Node<'_>) -> Option<String> {
    let written = node.string()?;
    if is_reference(&written) && !written.contains(".py:") {
        return Some(written);
    }
    node.refuse(Code::WrongValue, "write MODULE:OBJECT, as in `shop.agent:desk` for `desk` in shop/agent.py")
}

fn is_reference(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    text.split_once(':').is_some_and(|(module, object)| module.split('.').chain(object.split('.')).all(is_name))
}

fn store(written: String) -> PythonStore {
    if is_reference(&written) { PythonStore::Object(written) } else { PythonStore::Sqlite(written) }
}

/// Has the agent's process load the rules and exceptions that the suite names, so that a wrong one is refused at its line.
pub fn check_names(folder: Folder<'_>, suite: &Suite, at: Node<'_>) {
    let Some(agent) = suite.agent.as_ref().and_then(|agent| agent.python()) else { return };
    let Some(imported) = &agent.imported else { return };
    let scenarios = || suite.scenarios.iter().chain([&suite.blank]);
    let rules: Vec<_> = scenarios().flat_map(rules_of).collect();
    let behaviors = scenarios().flat_map(|scenario| scenario.tools.values());
    let exceptions: Vec<_> =
        behaviors.chain(suite.tools.values().map(|tool| &tool.behavior)).flat_map(exceptions_of).collect();
    let distinct = |named: &[(&String, &Span)]| {
        named.iter().map(|(name, _)| (*name).clone()).collect::<BTreeSet<_>>().into_iter().collect()
    };
    match imported.check(&PythonNames { rules: distinct(&rules), exceptions: distinct(&exceptions) }) {
        Ok(checked) => {
            note_inputs(folder, &checked.files);
            for (name, span) in rules.into_iter().chain(exceptions) {
                at.sink.extend(checked.problems.get(name).map(|problem| diagnostic(problem.clone(), span)));
            }
        }
        Err(problem) => at.sink.push(diagnostic(problem, &at.span())),
    }
    if let Some(PythonStore::Sqlite(file)) = &agent.import.store {
        drop(folder.files.open(&join("", file)));
    }
}

fn rules_of(scenario: &Arc<Scenario>) -> impl Iterator<Item = (&String, &Span)> {
    scenario.invariants.iter().filter_map(|invariant| match &invariant.rule {
        Rule::Python(function) => Some((function, &invariant.span)),
        _ => None,
    })
}

fn exceptions_of(behavior: &Behavior) -> Vec<(&String, &Span)> {
    match behavior {
        Behavior::Raises(class, span) => vec![(class, span)],
        Behavior::Sequence(answers) => answers.iter().flat_map(exceptions_of).collect(),
        _ => Vec::new(),
    }
}

/// A suite knows the files that it read, so that a change to one loads it again.
fn note_inputs(folder: Folder<'_>, files: &[String]) {
    files.iter().for_each(|file| drop(folder.files.read(file)));
}

fn diagnostic(problem: Problem, at: &Span) -> Diagnostic {
    Diagnostic { hint: problem.detail, ..at.error(Code::PythonAgent, problem.message) }
}
