//! The file formats. Each loader lowers one to the spec, and reports every error that it can find in one go.

mod arena;
mod folder;

mod data_files;
mod declared;
mod logs;
mod native;
mod pending;
mod scenario_cache;
mod skills;
mod snippet;
mod workflow;
pub mod write;

pub use native::{SchemaKind, json_schema, key_reference};
use runthrough_lang::files;
use runthrough_lang::files::Files;
use runthrough_lang::yaml::Sink;
use runthrough_results::{Allowance, Code, Diagnostic, Severity};
use runthrough_spec::Suite;
pub use scenario_cache::ScenarioCache;
pub use snippet::read_assertion;

/// What the command line, or a test harness, changes about a suite.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// Outranks the pack's and the scenarios' clocks.
    pub clock: Option<jiff::Timestamp>,
    /// Replace a PromptArena suite's tested providers with mocks.
    pub mock_provider: bool,
    /// The replies of those mocks, as a path that the host's [`Files`] can read.
    pub mock_config: Option<String>,
    /// In order: a PromptArena provider's id, and that of the one whose settings it takes.
    pub provider_overrides: Vec<(String, String)>,
    /// Each scenario of a PromptArena suite runs once for each, as `{{region}}`.
    pub regions: Vec<String>,
    /// Outranks a PromptArena suite's own.
    pub max_tokens: Option<u32>,
    /// As a path that the host's [`Files`] can read.
    pub current_folder: Option<String>,
    /// The host's own functions, which `run:` and `call:` may name, and which stand in for tools of the same name.
    pub functions: Vec<String>,
    /// Without it a Python agent is not imported, so any name of a state or tool is taken and its runs are skipped.
    pub python: Option<std::sync::Arc<dyn runthrough_spec::python::Importer>>,
    /// Runs make new snapshots of their prompts, and are not compared with the old.
    pub updates_snapshots: bool,
    /// The lints to let pass in a PromptArena suite, whose files cannot take `allow`.
    pub allow: Vec<Code>,
    /// For a host that loads the same pack again and again.
    pub scenario_cache: Option<std::sync::Arc<ScenarioCache>>,
}

impl LoadOptions {
    /// From codes with commas between them. The error is a message for the user.
    pub fn lints_named(codes: &str) -> Result<Vec<Code>, String> {
        let unknown = |name: &str| {
            let hint = runthrough_lang::text::suggest(name, Code::LINTS.iter().map(|(code, _)| code.as_str()));
            let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
            format!("--allow or RUNTHROUGH_ALLOW: there is no lint `{name}`{hint}")
        };
        let names = codes.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.map(|name| Code::lint_named(name).ok_or_else(|| unknown(name))).collect()
    }
}

/// Whether a file of this name is the root of a suite.
pub fn is_entry(file_name: &str) -> bool {
    let stem = files::stem(file_name);
    files::has_extension(file_name, &["yaml", "yml"]) && (stem == "pack" || stem == "arena" || stem.ends_with(".arena"))
}

/// Whether a file of any name is an Arena config.
pub fn is_arena(text: &str) -> bool {
    text.contains("kind: Arena") && text.lines().any(|line| line.trim_end() == "kind: Arena")
}

/// Loads the suite whose root file, in the host's folder, is named `entry`. On failure the diagnostics hold at least
/// one error.
pub fn load(files: &dyn Files, entry: &str, options: &LoadOptions) -> Result<Suite, Vec<Diagnostic>> {
    let sink = Sink::default();
    let folder = folder::Folder { files, options, data_files: &Default::default() };
    let suite = folder.document(entry, None, &sink).and_then(|document| {
        let root = document.root(&sink);
        if root.peek("apiVersion").or(root.peek("kind")).is_some() {
            arena::load(folder, root)
        } else {
            native::load(folder, root)
        }
    });
    if let Some(suite) = &suite {
        refuse_duplicate_ids(suite, &sink);
    }
    let failed = sink.errors() > 0;
    let mut diagnostics = sink.take();
    diagnostics.sort();
    diagnostics.dedup();
    match suite {
        Some(mut suite) if !failed => {
            (suite.lints.found, suite.warnings) = diagnostics.into_iter().partition(|found| found.code.is_lint());
            if suite.allows_by_flag() {
                let allowance = |code: &Code| Allowance { at: None, code: *code, reason: "--allow".to_owned() };
                suite.lints.allowed.extend(options.allow.iter().map(allowance));
            }
            pending::gather(&mut suite);
            Ok(suite)
        }
        _ => Err(diagnostics),
    }
}

fn refuse_duplicate_ids(suite: &Suite, sink: &Sink) {
    let scenarios = suite.scenarios.iter().map(|scenario| ("scenario", &scenario.id, &scenario.span));
    let checks = suite.checks.iter().map(|check| ("service check", &check.name, &check.returns_span));
    let mut seen = std::collections::BTreeMap::new();
    for (noun, id, span) in scenarios.chain(checks) {
        if let Some(first) = seen.insert((noun, id), span) {
            sink.push(span.diagnostic(
                Severity::Error,
                Code::Duplicate,
                format!("duplicate {noun} `{id}`; it is also at {first}"),
            ));
        }
    }
}

/// For the short lists of which a large suite holds thousands, where spare room would be half the memory.
fn exactly_sized<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<Box<[T]>>().into_vec()
}
