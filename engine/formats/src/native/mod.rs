//! The native format: `pack.yaml`, with its scenarios, checks and scripts beside it. It is strict.

mod agent;
mod checks;
mod condition;
mod explore;
mod invariants;
mod keys;
mod mcp;
mod misplaced;
mod picoflow;
mod providers;
mod python;
mod reference;
mod roles;
mod saved_session;
mod scenario;
mod schema;
mod snapshots;
mod states;
mod tools;
mod transcript;
mod turn;
mod world;

use runthrough_spec::Invariant;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use reference::key_reference;
use runthrough_lang::files::has_extension;
use runthrough_lang::script::Scripts;
use runthrough_lang::source::Span;
use runthrough_lang::yaml::{Fields, Node, Sink};
use runthrough_results::Code;
use runthrough_spec::assert::{
    Assertion, Place, Scope, {self},
};
use runthrough_spec::{
    Callable, Dialect, Lints, Policy, Provider, Scenario, Suite, ToolSchemas, Vocabulary, Waiver, World,
};
use runthrough_wire::recording::Masks;
pub use schema::{SchemaKind, json_schema};
use serde_json::Value;

use super::folder::{Folder, Recordings};
use super::skills;

const FORMAT: u32 = 1;

/// What the files of one pack share while they load.
struct Pack<'a> {
    folder: Folder<'a>,
    vocabulary: Arc<Vocabulary>,
    /// Built on first use, so that a pack with no script never starts Rhai.
    scripts: OnceLock<Arc<Scripts>>,
    providers: Vec<Arc<Provider>>,
    /// Those on which a scenario runs unless it names its own.
    tested_providers: Vec<Arc<Provider>>,
    recordings: Recordings<'a>,
    world: World,
    variables: Value,
    policy: Policy,
    always: Arc<[Assertion]>,
    invariants: Arc<[Invariant]>,
    side_requests: Arc<[runthrough_spec::ScriptedStep]>,
    has_agent: bool,
    has_python: bool,
    snapshots: snapshots::Snapshots<'a>,
    has_mcp: bool,
    judge: Option<String>,
}

pub fn load(folder: Folder<'_>, root: Node<'_>) -> Option<Suite> {
    if let Some(format) = root.peek("format").filter(|format| format.count().is_some_and(|number| number != FORMAT)) {
        return format.refuse(
            Code::Unsupported,
            format!("this Runthrough reads packs of format {FORMAT}; a later format needs a later release"),
        );
    }
    let fields = keys::PACK.read(root)?;
    fields.require("format");
    let name = fields.require("name").and_then(Node::name);
    let skills = skills::read(folder, fields.items("skills"));
    let providers = providers::read(fields);
    let script_paths = folder.list("scripts").into_iter().filter(|path| has_extension(path, &["rhai"]));
    let scripts: Vec<_> = script_paths.filter_map(|path| folder.source(&path, None, root.sink)).collect();
    let cache = folder.options.scenario_cache.clone().unwrap_or_default();
    let compiled = (!scripts.is_empty()).then(|| cache.scripts(&scripts, root.sink));
    let has_python = fields.get("agent").is_some_and(|agent| agent.peek("python").is_some());
    // Without the agent's names, every scenario would seem wrong too.
    let mut python = if has_python { Some(python::read(folder, fields)?) } else { None };
    let mut vocabulary =
        Vocabulary { scripts: compiled.clone(), patterns: cache.patterns(), ..vocabulary(fields, &skills) };
    python.iter().for_each(|python| python::learn(&mut vocabulary, python, fields));
    let mut pack = Pack {
        folder,
        vocabulary: Arc::new(vocabulary),
        scripts: compiled.map(OnceLock::from).unwrap_or_default(),
        tested_providers: providers::tested(&providers, fields),
        providers,
        recordings: Recordings::find(folder),
        world: world::read(folder, fields, &World::default()),
        variables: world::variables(fields, &Value::Null),
        policy: world::policy(fields, &Policy::default()),
        always: Arc::default(),
        invariants: Arc::default(),
        side_requests: Arc::default(),
        has_agent: fields.get("agent").is_some(),
        has_python,
        snapshots: snapshots::Snapshots::find(folder, fields),
        has_mcp: fields.get("mcp").is_some(),
        judge: fields.string("judge"),
    };
    misplaced::warn(folder, root);

    let (mut tools, servers) = (tools::read(&pack, fields), mcp::servers(fields));
    for tool in mcp::listed_names(fields).into_iter().filter_map(|name| mcp::tool(name, &servers)) {
        tools.entry(tool.name.clone()).or_insert(tool);
    }
    let workflow = keys::WORKFLOW.under(fields, "workflow").and_then(|workflow| states::read(&pack, workflow, fields));
    pack.always = pack.assertions(fields, "always", Scope::Turn).into();
    pack.invariants = invariants::read(&pack, fields);
    pack.side_requests = turn::side_requests(&pack, fields);
    let checks = checks::read(&pack, root);
    let paths = pack.files_in("scenarios", &["yaml", "yml", "json"], root);
    let read = |path: &String, sink: &Sink| {
        let read = || Some(scenario::read(&pack, path, sink)?.into_iter().map(Arc::new).collect::<Vec<_>>());
        match &folder.options.scenario_cache {
            Some(cache) => cache.get_or_read(path, sink, read),
            None => read(),
        }
    };
    let scenarios = folder.each(&paths, root.sink, read).concat();
    let workflow = match &mut python {
        Some(python) => python::join_with_pack(python, workflow, &mut tools, fields),
        None => workflow,
    };
    for (name, tool) in tools::of_stand_ins(&scenarios).filter(|_| pack.vocabulary.any_tool || has_python) {
        tools.entry(name).or_insert(tool);
    }
    tools.values_mut().for_each(|tool| tool.everywhere = workflow.is_none());

    pack.recordings.warn_of_orphans(&scenarios, root);
    pack.snapshots.warn_of_gaps(&scenarios, root);
    let judge = fields.get("judge").and_then(|name| pack.provider(name));
    let others = pack.providers.iter().filter(|provider| judge.as_ref().is_none_or(|judge| judge.id != provider.id));
    let mut lints = Lints::default();
    lints.read_allow(root);
    let suite = Suite {
        agent: agent::read(fields, python).map(Arc::new),
        name: name?.to_owned(),
        span: fields.get("name")?.span(),
        dialect: Dialect::Native,
        workflow,
        tools: Arc::new(tools),
        mcp: servers.into(),
        blank: Arc::new(pack.blank_scenario(String::new(), root.span())),
        skills: skills.into(),
        has_default_judge: judge.is_some(),
        explore: Arc::new(explore::read(&pack, fields)),
        judges: judge.iter().chain(others).map(|provider| (provider.id.clone(), provider.clone())).collect(),
        scenarios,
        checks: checks.into(),
        masks: pack.masks(fields),
        failures: tools::failure_rule(&pack, fields),
        scripts: pack.scripts.into_inner(),
        waivers: waivers(fields),
        formats: Vec::new(),
        warnings: Vec::new(),
        lints,
        pending: Arc::default(),
    };
    roles::check(&suite, fields);
    python::check_names(folder, &suite, root);
    Some(suite)
}

fn waivers(fields: Fields<'_>) -> Vec<Waiver> {
    let read = |(id, key, reason): (&str, Node<'_>, Node<'_>)| {
        if reason.tree.is_null() || reason.text()?.trim().is_empty() {
            return key.refuse(Code::Missing, "a waiver needs a reason: say why this mutant is no fault");
        }
        Some(Waiver { id: id.to_owned(), reason: reason.string()?.trim().to_owned(), span: key.span() })
    };
    fields.entries("waived_mutants").filter_map(read).collect()
}

fn vocabulary(fields: Fields<'_>, skills: &[runthrough_spec::Skill]) -> Vocabulary {
    let names = |key| fields.entries(key).map(|(name, ..)| name.to_owned()).collect();
    let mut vocabulary = Vocabulary {
        tools: tools::written(fields).filter_map(|(name, _)| name.string()).collect(),
        any_tool: fields.get("tools").is_none() && (fields.get("agent").is_some() || fields.get("workflow").is_none()),
        judges: names("providers"),
        judge_prompts: BTreeMap::new(),
        ..Vocabulary::default()
    };
    vocabulary.learn_workflow(fields.get("workflow"));
    vocabulary.learn_skills(skills);
    for name in mcp::listed_names(fields).into_iter().chain(states::handoff_tools(fields)).filter_map(Node::string) {
        if !vocabulary.tools.has(&name) {
            vocabulary.tools.add(name);
        }
    }
    for (name, tool) in tools::written(fields) {
        let declared = tool
            .peek("parameters")
            .and_then(|schema| schema.peek("properties"))
            .filter(|properties| properties.is_map());
        let names = declared.map(|properties| properties.entries().map(|(name, ..)| name.to_owned()).collect());
        vocabulary.arguments.extend(name.string().zip(names));
        let [parameters, returns] =
            ["parameters", "returns"].map(|key| tool.peek(key).map(Node::json).unwrap_or_default());
        vocabulary.schemas.extend(name.string().map(|name| (name, ToolSchemas { parameters, returns })));
    }
    states::learn_guardrails(&mut vocabulary, fields);
    vocabulary
}

impl Pack<'_> {
    /// The files of a folder that loads by itself. Any other file there would be ignored, so it gets a warning.
    fn files_in(&self, folder: &str, extensions: &[&str], at: Node<'_>) -> Vec<String> {
        let (paths, others): (Vec<_>, Vec<_>) =
            self.folder.list(folder).into_iter().partition(|path| has_extension(path, extensions));
        for path in others.iter().filter(|path| !has_extension(path, &["md"]) && !path.ends_with('~')) {
            let is_a_test =
                self.folder.files.read(path).is_ok_and(|bytes| misplaced::sort_of_test(path, &bytes).is_some());
            at.warn(
                if is_a_test { Code::IgnoredFile } else { Code::NoEffect },
                format!("{path} is ignored, as its name does not end in .{}", extensions.join(" or .")),
            );
        }
        paths
    }

    fn blank_scenario(&self, id: String, span: Span) -> Scenario {
        Scenario {
            world: self.world.clone(),
            variables: self.variables.clone(),
            policy: self.policy.clone(),
            always: self.always.clone(),
            invariants: self.invariants.clone(),
            side_requests: self.side_requests.clone(),
            live_providers: self.tested_providers.clone(),
            ..Scenario::new(id, span)
        }
    }

    fn scripts(&self) -> &Scripts {
        self.scripts.get_or_init(|| Arc::new(Scripts::compile(&[], &Sink::default())))
    }

    /// The function that `node` names: the host's if it has one, or else a script's with one of `counts` parameters.
    fn callable(&self, node: Node<'_>, counts: &[usize]) -> Option<Callable> {
        match node.name()? {
            name if self.folder.options.functions.iter().any(|known| known == name) => {
                Some(Callable::Host(name.to_owned(), node.span()))
            }
            _ => self.scripts().function(node, counts).map(Callable::Script),
        }
    }

    fn tool_name(&self, name: Node<'_>) -> Option<String> {
        if self.vocabulary.any_tool {
            name.string()
        } else {
            super::workflow::known_name(name, "tool", &self.vocabulary.tools)
        }
    }

    fn for_python<'n>(&self, node: Node<'n>) -> Option<Node<'n>> {
        if self.has_python { Some(node) } else { node.refuse(Code::NoEffect, python::ONLY_FOR_PYTHON) }
    }

    fn provider(&self, name: Node<'_>) -> Option<Arc<Provider>> {
        let id = super::workflow::known_name(name, "provider", &self.vocabulary.judges)?;
        self.providers.iter().find(|provider| provider.id == id).cloned()
    }

    fn place(&self, scope: Scope) -> Place<'_> {
        Place { scope, dialect: Dialect::Native, vocabulary: &self.vocabulary, extra_keys: &[] }
    }

    fn assertions(&self, fields: Fields<'_>, key: &str, scope: Scope) -> Vec<Assertion> {
        if let Some(empty) = fields.node.peek(key).filter(|list| list.tree.is_null()) {
            empty.error(Code::Missing, format!("`{key}` has nothing under it; check the indentation of what follows"));
        }
        super::exactly_sized(fields.items(key).filter_map(|node| assert::read(node, self.place(scope))))
    }

    fn masks(&self, fields: Fields<'_>) -> Masks {
        let recordings = keys::RECORDINGS.under(fields, "recordings");
        let read = |key| {
            let patterns = recordings.and_then(|fields| fields.get(key)).into_iter().flat_map(Node::each);
            patterns.filter_map(|node| self.vocabulary.patterns.read(node)).collect()
        };
        Masks { volatile: read("volatile"), redact: read("redact") }
    }
}

/// A length of time, in milliseconds.
fn timeout(fields: Fields<'_>) -> Option<u64> {
    let node = fields.get("timeout")?;
    let bare_seconds = node.json().as_f64().map(|seconds| (seconds * 1000.0) as u64);
    let milliseconds = bare_seconds
        .or_else(|| node.parse(runthrough_lang::clock::parse_duration).map(|duration| duration.as_millis() as u64))?;
    if (1..=86_400_000).contains(&milliseconds) {
        Some(milliseconds)
    } else {
        node.refuse(Code::WrongValue, "a timeout is from 1ms to 24h")
    }
}
