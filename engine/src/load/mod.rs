//! Loaders. Each lowers one file format to the model, and reports every error that it can find in one go.

mod arena;
mod folder;
mod graph_checks;
mod native;
mod skills;
mod snippet;
mod vocabulary;
mod workflow;

use runthrough_results::{Diagnostic, Severity};

use crate::model::Suite;
use crate::yaml::Sink;
use crate::{Files, files};
pub use graph_checks::check_graph;
pub use native::{SchemaKind, json_schema, key_reference};
pub(crate) use snippet::read_assertion;
pub use vocabulary::{Patterns, Vocabulary};

/// What the command line, or a test harness, changes about a suite.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    /// Outranks the pack's and the scenarios' clocks.
    pub clock: Option<jiff::Timestamp>,
    /// Replace a PromptArena suite's tested providers with mocks.
    pub mock_provider: bool,
    /// The replies of those mocks, as a path that the host's [`Files`] can read.
    pub mock_config: Option<String>,
    /// The host's own functions, which `run:` and `call:` may name, and which stand in for tools of the same name.
    pub functions: Vec<String>,
}

/// Whether a file of this name is the root of a suite.
pub fn is_entry(file_name: &str) -> bool {
    let stem = files::stem(file_name);
    files::has_extension(file_name, &["yaml", "yml"]) && (stem == "pack" || stem == "arena" || stem.ends_with(".arena"))
}

/// Whether a file of any name is an Arena config.
pub fn is_arena(text: &str) -> bool {
    text.lines().any(|line| line.trim_end() == "kind: Arena")
}

/// Loads the suite whose root file, in the host's folder, is named `entry`. On failure the diagnostics hold at least
/// one error.
pub fn load(files: &dyn Files, entry: &str, options: &LoadOptions) -> Result<Suite, Vec<Diagnostic>> {
    let sink = Sink::default();
    let folder = folder::Folder { files, options };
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
        Some(suite) if !failed => Ok(Suite { warnings: diagnostics, ..suite }),
        _ => Err(diagnostics),
    }
}

fn refuse_duplicate_ids(suite: &Suite, sink: &Sink) {
    let scenarios = suite.scenarios.iter().map(|scenario| ("scenario", &scenario.id, &scenario.span));
    let checks = suite.checks.iter().map(|check| ("service check", &check.name, &check.returns_span));
    let mut seen = std::collections::BTreeMap::new();
    for (noun, id, span) in scenarios.chain(checks) {
        if let Some(first) = seen.insert((noun, id), span) {
            sink.push(span.diagnostic(Severity::Error, format!("duplicate {noun} `{id}`; it is also at {first}")));
        }
    }
}

/// For the short lists of which a large suite holds thousands, where spare room would be half the memory.
fn exactly_sized<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<Box<[T]>>().into_vec()
}
