//! The native format: `pack.yaml`, with its scenarios, checks and scripts beside it. It is strict.

mod agent;
mod checks;
mod keys;
mod picoflow;
mod providers;
mod reference;
mod roles;
mod scenario;
mod schema;
mod states;
mod tools;
mod transcript;
mod turn;
mod world;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::folder::{Folder, Recordings};
use super::{Vocabulary, skills};
use crate::assert::{self, Assertion, Dialect, Place, Scope};
use crate::files::has_extension;
use crate::model::{Callable, Format, Policy, Provider, Rules, Suite, Waiver, World};
use crate::replay::Masks;
use crate::script::Scripts;
use crate::yaml::{Fields, Node, Sink};
pub use reference::key_reference;
pub use schema::{SchemaKind, json_schema};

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
    has_agent: bool,
    judge: Option<String>,
}

pub fn load(folder: Folder<'_>, root: Node<'_>) -> Option<Suite> {
    if let Some(format) = root.peek("format").filter(|format| format.count().is_some_and(|number| number != FORMAT)) {
        return format
            .refuse(format!("this Runthrough reads packs of format {FORMAT}; a later format needs a later release"));
    }
    let fields = keys::PACK.read(root)?;
    fields.require("format");
    let name = fields.require("name").and_then(Node::name);
    let skills = skills::read(folder, fields.items("skills"));
    let providers = providers::read(fields);
    let mut pack = Pack {
        folder,
        vocabulary: Arc::new(vocabulary(fields, &skills)),
        scripts: OnceLock::new(),
        tested_providers: providers::tested(&providers, fields),
        providers,
        recordings: Recordings::find(folder),
        world: world::read(folder, fields, &World::default()),
        variables: world::variables(fields, &Value::Null),
        policy: world::policy(fields, &Policy::default()),
        always: Arc::default(),
        has_agent: fields.get("agent").is_some(),
        judge: fields.string("judge"),
    };
    warn_of_misplaced_tests(folder, root);
    pack.compile_scripts(root.sink);
    let tools = tools::read(&pack, fields);
    let workflow = keys::WORKFLOW.under(fields, "workflow").and_then(|workflow| states::read(&pack, workflow, fields));
    pack.always = pack.assertions(fields, "always", Scope::Turn).into();
    let checks = checks::read(&pack, root);
    let paths = pack.files_in("scenarios", &["yaml", "yml", "json"], root);
    let scenarios = folder.each(&paths, root.sink, |path, sink| scenario::read(&pack, path, sink).map(Arc::new));

    pack.recordings.warn_of_orphans(&scenarios, root);
    let judge = fields.get("judge").and_then(|name| pack.provider(name));
    let others = pack.providers.iter().filter(|provider| judge.as_ref().is_none_or(|judge| judge.id != provider.id));
    let suite = Suite {
        agent: agent::read(fields).map(Arc::new),
        name: name?.to_owned(),
        span: fields.get("name")?.span(),
        format: Format::Native,
        workflow,
        tools: Arc::new(tools),
        skills: skills.into(),
        has_default_judge: judge.is_some(),
        judges: judge.iter().chain(others).map(|provider| (provider.id.clone(), provider.clone())).collect(),
        scenarios,
        checks: checks.into(),
        masks: pack.masks(fields),
        scripts: pack.scripts.into_inner(),
        waivers: waivers(fields),
        rules: Rules::default(),
        formats: Vec::new(),
        warnings: Vec::new(),
    };
    roles::check(&suite, fields);
    Some(suite)
}

fn waivers(fields: Fields<'_>) -> Vec<Waiver> {
    let read = |(id, key, reason): (&str, Node<'_>, Node<'_>)| {
        if reason.tree.is_null() || reason.text()?.trim().is_empty() {
            return key.refuse("a waiver needs a reason: say why this mutant is no fault");
        }
        Some(Waiver { id: id.to_owned(), reason: reason.string()?.trim().to_owned(), span: key.span() })
    };
    fields.entries("waived_mutants").filter_map(read).collect()
}

fn warn_of_misplaced_tests(folder: Folder<'_>, root: Node<'_>) {
    for (right, singular, capital) in [("scenarios", "scenario", "Scenarios"), ("checks", "check", "Checks")] {
        // Where file names ignore case, both spellings list the same files.
        let is_apart = |slip: &&str| match folder.files.list(slip).first() {
            Some(path) => *slip == singular || folder.files.read(&path.replacen(slip, right, 1)).is_err(),
            None => false,
        };
        let folders = [singular, capital].into_iter().filter(is_apart).map(|slip| format!("the folder {slip}/"));
        let files = ["yaml", "yml"].map(|ending| format!("{right}.{ending}"));
        for slip in folders.chain(files.into_iter().filter(|path| folder.files.read(path).is_ok())) {
            root.warn(format!("{slip} is ignored; did you mean {right}/?"));
        }
    }
}

fn vocabulary(fields: Fields<'_>, skills: &[crate::model::Skill]) -> Vocabulary {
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
    for (name, tool) in tools::written(fields) {
        let declared = tool
            .peek("parameters")
            .and_then(|schema| schema.peek("properties"))
            .filter(|properties| properties.is_map());
        let names = declared.map(|properties| properties.entries().map(|(name, ..)| name.to_owned()).collect());
        vocabulary.arguments.extend(name.string().zip(names));
    }
    vocabulary.guardrails = states::guardrail_names(fields);
    vocabulary
}

impl Pack<'_> {
    /// The files of a folder that loads by itself. Any other file there would be ignored, so it gets a warning.
    fn files_in(&self, folder: &str, extensions: &[&str], at: Node<'_>) -> Vec<String> {
        let (paths, others): (Vec<_>, Vec<_>) =
            self.folder.list(folder).into_iter().partition(|path| has_extension(path, extensions));
        for path in others.iter().filter(|path| !has_extension(path, &["md"]) && !path.ends_with('~')) {
            at.warn(format!("{path} is ignored, as its name does not end in .{}", extensions.join(" or .")));
        }
        paths
    }

    fn compile_scripts(&self, sink: &Sink) {
        let paths = self.folder.list("scripts").into_iter().filter(|path| has_extension(path, &["rhai"]));
        let sources: Vec<_> = paths.filter_map(|path| self.folder.source(&path, None, sink)).collect();
        if !sources.is_empty() {
            self.scripts.get_or_init(|| Arc::new(Scripts::compile(&sources, sink)));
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

    fn provider(&self, name: Node<'_>) -> Option<Arc<Provider>> {
        let id = super::workflow::known_name(name, "provider", &self.vocabulary.judges)?;
        self.providers.iter().find(|provider| provider.id == id).cloned()
    }

    fn place(&self, scope: Scope) -> Place<'_> {
        Place { scope, dialect: Dialect::default(), vocabulary: &self.vocabulary, extra_keys: &[] }
    }

    fn assertions(&self, fields: Fields<'_>, key: &str, scope: Scope) -> Vec<Assertion> {
        if let Some(empty) = fields.node.peek(key).filter(|list| list.tree.is_null()) {
            empty.error(format!("`{key}` has nothing under it; check the indentation of what follows"));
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
        .or_else(|| node.parse(crate::clock::parse_duration).map(|duration| duration.as_millis() as u64))?;
    if (1..=86_400_000).contains(&milliseconds) {
        Some(milliseconds)
    } else {
        node.refuse("a timeout is from 1ms to 24h")
    }
}
