//! The Arena file, which lists all the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_lang::yaml::{Fields, Node, Sink, Tree};
use runthrough_results::Code;
use runthrough_spec::{Dialect, Suite, Vocabulary, Workflow};

use super::mocks::{
    MockPath, {self},
};
use super::scenario::{
    Context, Draft, {self},
};
use super::{
    Resource, compositions, evals, lacking, matrix, mcp, memory, personas, prompts, providers, read_spec, states, tools,
};
use crate::folder::{Folder, Recordings};
use crate::skills;

const USED: &[&str] = &[
    "prompt_configs",
    "prompt_specs",
    "providers",
    "provider_specs",
    "judges",
    "judge_specs",
    "scenarios",
    "scenario_specs",
    "evals",
    "eval_specs",
    "tools",
    "tool_specs",
    "skills",
    "globals",
    "workflow",
    "a2a_agents",
    "defaults",
    "self_play",
    "compositions",
    "memory",
    "mcp_servers",
    "tts_providers",
    "stt_providers",
    "embedding_providers",
    "image_providers",
    "voices",
];
const INERT: &[&str] = &["judge_defaults", "pack_evals", "pack_file", "runtime", "agents", "deploy", "state_store"];
const DEFAULTS_USED: &[&str] = &[
    "temperature",
    "max_tokens",
    "output",
    "config_dir",
    "verbose",
    "monitor",
    "inference",
    "html_report",
    "out_dir",
    "output_formats",
    "markdown_config",
];

/// A scenario that can be read on any thread.
enum Task<'a> {
    File(String, Span),
    Inline(&'a Tree, &'a Tree),
}

pub fn load(folder: Folder<'_>, root: Node<'_>) -> Option<Suite> {
    let arena = Resource::open(root, "Arena")?;
    let fields = read_spec(arena.spec, USED, INERT)?;
    let defaults = fields
        .get("defaults")
        .and_then(|defaults| read_spec(defaults, DEFAULTS_USED, &["fail_on", "seed", "run_timeout", "concurrency"]));
    let skills = skills::read(folder, fields.items("skills"));
    let mut vocabulary = Vocabulary::default();
    let mut tools = tools::read(folder, fields, &vocabulary.patterns);
    let (memory, servers) = (memory::switch(fields), mcp::read(fields));
    tools.extend(memory.into_iter().flat_map(memory::tools).map(|tool| (tool.name.clone(), tool)));
    vocabulary.namespaces = servers.iter().filter_map(|server| server.namespace.clone()).collect();
    let providers = providers::read(folder, fields, defaults);
    let judges = providers::judges(fields, &providers);
    vocabulary.tools = tools.keys().cloned().collect();
    vocabulary.judges = judges.iter().map(|(name, _)| name.clone()).collect();
    vocabulary.learn_workflow(fields.get("workflow"));
    vocabulary.learn_skills(&skills);
    // A suite of evals alone checks recordings of tools that it does not define.
    vocabulary.any_tool = tools.is_empty() && fields.get("scenarios").or(fields.get("scenario_specs")).is_none()
        || mcp::provisioned(fields).is_some();
    let prompts = prompts::read(folder, fields, &mut vocabulary);
    warn_of_unknown_skill_tools(&skills, &vocabulary, fields);
    let compositions = compositions::Reader { folder, prompts: &prompts, vocabulary: &vocabulary }.read(fields);
    let steps = compositions.values().flatten().flat_map(|composition| composition.all_steps());
    vocabulary.steps = steps.map(|step| (step.id.clone(), step.action.kind())).collect();
    let vocabulary = Arc::new(vocabulary);
    let workflow = fields.get("workflow").and_then(|node| states::read(node, &vocabulary, &prompts, &compositions));
    warn_of_unused_compositions(fields, workflow.as_ref().map(|(workflow, _)| workflow));
    let mut context = Context {
        vocabulary: &vocabulary,
        prompts: &prompts,
        workflow: workflow.as_ref(),
        cast: personas::read(folder, fields, &providers),
        globals: Vec::new(),
        obstacle: mcp::provisioned(fields).map(|source| lacking("a provisioned MCP server", source)),
        has_memory: memory.is_some(),
    };
    context.read_globals(fields);
    let read_mock = |mock: &MockPath| Some((mock.path.clone(), Arc::new(mocks::read(folder, mock, root.sink)?)));
    let mocks: BTreeMap<_, _> = providers::mock_paths(folder, &providers).iter().filter_map(read_mock).collect();
    let drafts = read_scenarios(folder, fields, &context);
    let providers = providers::finish(folder, providers, &mocks);
    let recordings = Recordings::find(folder);
    let drafts = drafts.flat_map(|draft| matrix::in_each_region(draft, &folder.options.regions));
    let mut scenarios: Vec<_> =
        drafts.map(|draft| Arc::new(matrix::place(draft, &providers, &recordings, root.sink))).collect();
    scenarios.extend(evals::read(folder, fields, &context, !scenarios.is_empty()).into_iter().map(Arc::new));
    mocks::warn_of_unused_scripts(&mocks, &scenarios, &vocabulary, root.sink);
    recordings.warn_of_orphans(&scenarios, root);
    let judges = judges
        .into_iter()
        .filter_map(|(name, id)| Some((name, providers.iter().find(|p| p.own.id == id)?.own.clone())));
    Some(Suite {
        name: arena.name.and_then(Node::string).unwrap_or_else(|| "arena".to_owned()),
        span: arena.name.unwrap_or(root).span(),
        dialect: Dialect::PromptArena,
        agent: None,
        mcp: servers.into(),
        explore: Arc::default(),
        blank: Arc::new(runthrough_spec::Scenario::new(String::new(), root.span())),
        workflow: workflow.map(|(workflow, _)| workflow),
        tools: Arc::new(tools),
        skills: skills.into(),
        judges: judges.collect(),
        has_default_judge: true,
        scenarios,
        checks: Arc::default(),
        scripts: None,
        masks: Default::default(),
        failures: Default::default(),
        waivers: Vec::new(),
        formats: defaults.and_then(formats).unwrap_or_default(),
        warnings: Vec::new(),
        lints: Default::default(),
        pending: Arc::default(),
    })
}

fn read_scenarios(
    folder: Folder<'_>,
    fields: Fields<'_>,
    context: &Context<'_>,
) -> impl Iterator<Item = Draft> + use<> {
    let listed = fields.items("scenarios").filter_map(|item| item.fields(&["file"])?.require("file"));
    let files = listed.filter_map(|path| Some(Task::File(runthrough_lang::files::join("", path.name()?), path.span())));
    let inline = fields.entries("scenario_specs").map(|(_, key, spec)| Task::Inline(key.tree, spec.tree));
    let (tasks, file): (Vec<_>, _) = (files.chain(inline).collect(), fields.node.file);
    let read = |task: &Task<'_>, sink: &Sink| match task {
        Task::File(path, at) => {
            scenario::read(context, Resource::open(folder.document(path, Some(at), sink)?.root(sink), "Scenario")?)
        }
        Task::Inline(key, spec) => {
            scenario::read(context, Resource::inline(Node { tree: key, file, sink }, Node { tree: spec, file, sink }))
        }
    };
    // In boxes, so that no list of thousands of them is ever copied.
    folder.each(&tasks, fields.node.sink, |task, sink| read(task, sink).map(Box::new)).into_iter().map(|draft| *draft)
}

fn warn_of_unused_compositions(fields: Fields<'_>, workflow: Option<&Workflow>) {
    let used = || workflow.into_iter().flat_map(Workflow::states).filter_map(|state| state.composition.as_ref());
    for (name, key, _) in fields.entries("compositions") {
        if key.sink.errors() == 0 && used().all(|composition| composition.name != name) {
            key.warn(Code::NeverRuns, "no state runs this composition");
        }
    }
}

fn warn_of_unknown_skill_tools(skills: &[runthrough_spec::Skill], vocabulary: &Vocabulary, fields: Fields<'_>) {
    for skill in skills {
        for tool in skill.tools.iter().filter(|tool| !vocabulary.may_have_tool(tool)) {
            fields.key("skills").into_iter().for_each(|key| {
                key.warn(Code::UnknownName, format!("the skill `{}` names the unknown tool `{tool}`", skill.name))
            });
        }
    }
}

fn formats(defaults: Fields<'_>) -> Option<Vec<String>> {
    let files = ["junit", "markdown", "html"]
        .into_iter()
        .filter_map(|format| defaults.get("output")?.peek(format)?.peek("file"));
    files.for_each(|file| {
        file.warn(Code::NoEffect, "reports go to --out, --junit-file and --markdown-file, not to this file")
    });
    let listed = defaults.get("output").and_then(|output| output.peek("formats")).or(defaults.get("output_formats"))?;
    const KNOWN: [&str; 4] = ["json", "junit", "markdown", "html"];
    let listed = Some(listed).filter(|listed| !listed.tree.is_null())?;
    for format in listed.each().filter(|format| format.tree.text().is_some_and(|name| !KNOWN.contains(&name))) {
        format.unknown(runthrough_results::Severity::Warning, "format", KNOWN);
    }
    Some(listed.strings())
}
