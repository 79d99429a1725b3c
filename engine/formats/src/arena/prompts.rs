//! PromptConfig files.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::files::{join, parent};
use runthrough_lang::template::{Template, unresolved};
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::Dialect;
use runthrough_spec::assert::{
    Place, Scope, {self},
};
use runthrough_spec::{Builtin, Guardrail, Prompt, Vocabulary, names_tool};

use super::{Resource, each_resource, read_spec};
use crate::folder::Folder;

const USED: &[&str] = &[
    "task_type",
    "version",
    "description",
    "system_template",
    "variables",
    "allowed_tools",
    "validators",
    "fragments",
    "template_engine",
    "media",
    "tested_models",
    "metadata",
    "compilation",
];
const INERT: &[&str] = &["tool_policy", "parameters", "model_overrides", "evals"];

pub struct Config {
    pub prompt: Arc<Prompt>,
    /// The variables' defaults, under the Arena's `vars`.
    pub values: BTreeMap<String, String>,
    /// The names that the Arena's `vars` set.
    pub fixed: Vec<String>,
    /// Placeholders that only a scenario can fill.
    pub open: Vec<String>,
}

/// By task type.
pub type Prompts = BTreeMap<String, Config>;

pub fn read(folder: Folder<'_>, arena: Fields<'_>, vocabulary: &mut Vocabulary) -> Prompts {
    let known = Arc::new(vocabulary.clone());
    let mut prompts = Prompts::new();
    each_resource(folder, arena, ("prompt_configs", "prompt_specs", "PromptConfig"), |resource, item| {
        let (task, config) = config(folder, resource, item, &known)?;
        config.prompt.guardrails.iter().for_each(|guardrail| vocabulary.guardrails.add(&guardrail.assertion.name));
        vocabulary.has_input_guardrails |= config.prompt.guardrails.iter().any(|guardrail| guardrail.on_input);
        for label in item.and_then(|item| item.get("id")).into_iter().chain([task]) {
            vocabulary.judge_prompts.insert(label.string()?, config.prompt.template.clone());
        }
        prompts
            .insert(task.string()?, config)
            .and_then(|_| task.refuse::<()>(Code::Duplicate, "another prompt has this `task_type`"))
    });
    prompts
}

fn config<'a>(
    folder: Folder<'_>,
    resource: Resource<'a>,
    item: Option<Fields<'_>>,
    vocabulary: &Arc<Vocabulary>,
) -> Option<(Node<'a>, Config)> {
    let fields = read_spec(resource.spec, USED, INERT)?;
    let (task, system) = (fields.require("task_type")?, fields.require("system_template")?);
    let mut values = BTreeMap::from([("region".to_owned(), "default".to_owned())]);
    values.extend(fields.items("variables").filter_map(default_value));
    values.extend(fields.items("fragments").filter_map(|node| fragment(folder, node)));
    let vars = item.map(|item| item.pairs("vars")).unwrap_or_default();
    let fixed = vars.iter().map(|(name, _)| name.clone()).collect();
    values.extend(vars);
    let text = system.text()?;
    let open = unresolved(text, &values).into_iter().map(str::to_owned).collect();
    let prompt = Prompt {
        template: Template::placeholders(text, system.span(), values.clone()),
        tools: fields.items("allowed_tools").filter_map(|name| allowed(name, vocabulary)).flatten().collect(),
        guardrails: fields.items("validators").filter_map(|node| guardrail(node, vocabulary)).collect(),
    };
    Some((task, Config { prompt: Arc::new(prompt), values, fixed, open }))
}

/// An optional variable with no default is empty.
fn default_value(node: Node<'_>) -> Option<(String, String)> {
    let fields =
        node.fields(&["name", "type", "required", "default", "description", "example", "validation", "binding"])?;
    let default =
        fields.get("default").map(|value| value.tree.text().map_or_else(|| value.json().to_string(), str::to_owned));
    Some((fields.require("name")?.string()?, default.or((fields.flag("required") != Some(true)).then(String::new))?))
}

fn fragment(folder: Folder<'_>, node: Node<'_>) -> Option<(String, String)> {
    let fields = node.fields(&["name", "path", "required"])?;
    let name = fields.require("name")?.string()?;
    let path = fields
        .text("path")
        .map(|path| join(parent(&node.file.path), path))
        .filter(|path| folder.files.read(path).is_ok());
    let Some(path) = path else {
        let severity = if fields.flag("required") == Some(true) { Severity::Error } else { Severity::Warning };
        node.report(
            severity,
            Code::Missing,
            format!("the fragment `{name}` has no file"),
            Some("give it a `path`, relative to this file".to_owned()),
        );
        return Some((name, String::new()));
    };
    if !runthrough_lang::files::has_extension(&path, &["yaml", "yml"]) {
        return Some((name, folder.source(&path, Some(&node.span()), node.sink)?.text.clone()));
    }
    let document = folder.document(&path, Some(&node.span()), node.sink)?;
    let root = document.root(node.sink);
    let content = root
        .peek("spec")
        .unwrap_or(root)
        .peek("content")
        .or_else(|| root.refuse(Code::Missing, "the fragment has no `content`"))?;
    Some((name, content.string()?))
}

/// The tools of an MCP server are not known yet, so a pattern for those is kept.
fn allowed(node: Node<'_>, vocabulary: &Vocabulary) -> Option<Vec<String>> {
    let pattern = node.text()?;
    let mut found: Vec<String> = vocabulary.tools.iter().filter(|tool| names_tool(pattern, tool)).cloned().collect();
    for namespace in &vocabulary.namespaces {
        if names_tool(pattern, &namespace.prefix) {
            found.push(format!("{}*", namespace.prefix));
        } else if namespace.own_name(pattern).is_some()
            || pattern.starts_with(&namespace.prefix) && pattern.ends_with('*')
        {
            found.push(pattern.to_owned());
        }
    }
    if found.is_empty() {
        node.unknown(Severity::Warning, "tool", vocabulary.tools.iter());
    }
    Some(found.into_iter().filter(|tool| !Builtin::is_reserved(tool)).collect())
}

fn guardrail(node: Node<'_>, vocabulary: &Arc<Vocabulary>) -> Option<Guardrail> {
    if node.peek("enabled").and_then(Node::flag) == Some(false) {
        return None;
    }
    if let Some(inert) = node.peek("fail_on_violation") {
        inert.warn(Code::NoEffect, "`fail_on_violation` has no effect on a run");
    }
    let place = Place {
        scope: Scope::Turn,
        dialect: Dialect::PromptArena,
        vocabulary,
        extra_keys: &["enabled", "fail_on_violation"],
    };
    Guardrail::new(assert::read(node, place)?, node.peek("params").and_then(|params| params.peek("direction")))
}
