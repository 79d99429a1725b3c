//! `spec.compositions`.

mod order;
mod predicate;

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::limits;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::composition::{Action, Ask, Composition, CompositionStep, Merge, Reference, ToolLoop};
use runthrough_spec::{Vocabulary, names_tool};
use serde_json::json;

use super::prompts::Prompts;
use super::read_spec;
use crate::folder::Folder;

/// By name. One that does not load is `None`.
pub type Compositions = BTreeMap<String, Option<Arc<Composition>>>;

const OF_ANY_STEP: [&str; 5] = ["id", "kind", "description", "depends_on", "modifiers"];
const KINDS: [(&str, &[&str]); 5] = [
    ("prompt", &["prompt_task", "input", "output_schema"]),
    ("agent", &["prompt_task", "input", "output_schema", "tools", "termination"]),
    ("tool", &["tool", "args"]),
    ("branch", &["predicate", "then", "else"]),
    ("parallel", &["branches", "reduce"]),
];

#[derive(Clone, Copy)]
pub struct Reader<'r> {
    pub folder: Folder<'r>,
    pub prompts: &'r Prompts,
    pub vocabulary: &'r Vocabulary,
}

impl Reader<'_> {
    pub fn read(self, arena: Fields<'_>) -> Compositions {
        let read = |(name, key, node): (&str, _, _)| (name.to_owned(), self.composition(key, node).map(Arc::new));
        arena.entries("compositions").map(read).collect()
    }

    fn composition(self, name: Node<'_>, node: Node<'_>) -> Option<Composition> {
        let fields = read_spec(
            node,
            &["version", "steps", "output", "description"],
            &["input_schema", "output_schema", "engine"],
        )?;
        fields.get("version").and_then(|version| version.count_in(1, 1));
        let written = fields.require("steps")?;
        let steps: Vec<_> = written.items().map(|node| self.step(node)).collect();
        let steps: Vec<CompositionStep> = steps.into_iter().collect::<Option<_>>()?;
        if steps.is_empty() {
            return written.refuse(Code::Missing, "a composition needs a step");
        }
        order::check(fields);
        Some(Composition { name: name.string()?, span: name.span(), steps, output: fields.string("output") })
    }

    fn step(self, node: Node<'_>) -> Option<CompositionStep> {
        let kind = node.peek("kind").or_else(|| node.refuse(Code::Missing, "a step needs a `kind`"))?;
        let fields = node.fields(&[&OF_ANY_STEP[..], kind.choice("kind of step", &KINDS)?].concat())?;
        let id = fields.require("id")?;
        let name = id.name()?;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !name.starts_with(|c: char| c.is_ascii_digit());
        if !is_word || name == Reference::INPUT {
            id.error(Code::WrongValue, "an id has letters, digits and `_`, starts with no digit, and is not `input`");
        }
        let action = match kind.text()? {
            "tool" => Action::Tool {
                name: self.tool(fields.require("tool")?)?,
                arguments: fields.get("args").map_or_else(|| json!({}), Node::json),
            },
            "branch" => Action::Branch {
                predicate: predicate::read(fields.require("predicate")?)?,
                then: fields.require("then")?.string()?,
                otherwise: fields.string("else"),
            },
            "parallel" => self.parallel(fields)?,
            kind => Action::Ask(Box::new(self.ask(fields, kind == "agent")?)),
        };
        let attempts = attempts(fields, &action).unwrap_or(1);
        Some(CompositionStep {
            id: name.to_owned(),
            span: id.span(),
            depends_on: fields.strings("depends_on"),
            attempts,
            action,
        })
    }

    fn tool(self, node: Node<'_>) -> Option<String> {
        if !self.vocabulary.may_have_tool(node.text()?) {
            node.unknown(Severity::Error, "tool", self.vocabulary.tools.iter());
        }
        node.string()
    }

    fn ask(self, fields: Fields<'_>, is_agent: bool) -> Option<Ask> {
        let task = fields.require("prompt_task")?;
        let Some(config) = self.prompts.get(task.text()?) else {
            task.unknown(Severity::Error, "task type", self.prompts.keys());
            return None;
        };
        if !config.prompt.guardrails.is_empty() {
            task.warn(Code::NoEffect, "this prompt's validators are not applied in a step");
        }
        let output_schema = match fields.get("output_schema") {
            Some(path) => Some(self.folder.named_document(path)?.root.to_json()),
            None => None,
        };
        let agent = if is_agent { Some(self.tool_loop(fields, &config.prompt.tools)?) } else { None };
        Some(Ask {
            prompt: config.prompt.clone(),
            input: fields.get("input").map(Node::json).unwrap_or_default(),
            output_schema,
            agent,
        })
    }

    fn tool_loop(self, fields: Fields<'_>, allowed: &[String]) -> Option<ToolLoop> {
        let mut tools = Vec::new();
        for node in fields.items("tools") {
            let name = self.tool(node)?;
            match allowed.iter().any(|pattern| names_tool(pattern, &name)) {
                true => tools.push(name),
                false => node.warn(Code::NoEffect, "this tool is not offered, as the prompt's `allowed_tools` lack it"),
            }
        }
        let termination = fields.require("termination")?.fields(&["max_steps", "tool_called"])?;
        if termination.get("max_steps").or(termination.get("tool_called")).is_none() {
            return termination.node.refuse(Code::Missing, "a termination needs `max_steps` or `tool_called`");
        }
        Some(ToolLoop {
            tools,
            max_rounds: termination.get("max_steps").and_then(|node| node.count_in(1, limits::REPEATS)),
            ends_on: termination.get("tool_called").and_then(|node| self.tool(node)),
        })
    }

    fn parallel(self, fields: Fields<'_>) -> Option<Action> {
        let written = fields.require("branches")?;
        let branch = |node: Node<'_>| match self.step(node)? {
            CompositionStep { action: Action::Branch { .. } | Action::Parallel { .. }, .. } => {
                node.peek("kind")?.refuse(Code::WrongValue, "a parallel step holds prompt, agent and tool steps only")
            }
            step => Some(step),
        };
        let branches: Vec<CompositionStep> = written.items().map(branch).collect::<Option<_>>()?;
        if branches.len() < 2 {
            return written.refuse(Code::Missing, "a parallel step needs two branches or more");
        }
        let reduce = fields.require("reduce")?.fields(&["strategy", "into"])?;
        let strategies = [("append", Merge::List), ("replace", Merge::Last), ("barrier", Merge::ById)];
        let merge = reduce.require("strategy")?.choice("strategy", &strategies)?;
        Some(Action::Parallel { branches, merge, into: reduce.require("into")?.string()? })
    }
}

fn attempts(step: Fields<'_>, action: &Action) -> Option<u32> {
    let retry = read_spec(step.get("modifiers")?, &["retry"], &["eval"])?.fields("retry", &["max_attempts"])?;
    if matches!(action, Action::Branch { .. } | Action::Parallel { .. }) {
        retry.node.warn(Code::NoEffect, "only prompt, agent and tool steps are tried again");
        return None;
    }
    retry.require("max_attempts")?.count_in(0, limits::REPEATS)
}
