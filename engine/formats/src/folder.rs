//! Reads a suite's files, reporting at the line that names them.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_lang::files::Files;
use runthrough_lang::source::{SourceFile, Span};
use runthrough_lang::yaml::{
    Document, Node, Sink, {self},
};
use runthrough_results::{Code, Diagnostic, Severity};
use runthrough_spec::{Provider, Target};
use runthrough_wire::recording::Recording;

use super::LoadOptions;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub files: &'a dyn Files,
    pub options: &'a LoadOptions,
    pub data_files: &'a crate::data_files::DataFiles,
}

impl Folder<'_> {
    pub fn source(self, path: &str, named_at: Option<&Span>, sink: &Sink) -> Option<Arc<SourceFile>> {
        let unreadable = |reason| {
            Diagnostic::new(
                Severity::Error,
                Code::UnreadableFile,
                named_at.map(Span::location),
                format!("cannot read {path}: {reason}"),
            )
        };
        let bytes = self.files.read(path).map_err(|reason| sink.push(unreadable(reason))).ok()?;
        SourceFile::decode(path, bytes).map_err(|diagnostic| sink.push(*diagnostic)).ok()
    }

    pub fn document(self, path: &str, named_at: Option<&Span>, sink: &Sink) -> Option<Document> {
        yaml::parse(&self.source(path, named_at, sink)?).map_err(|diagnostic| sink.push(*diagnostic)).ok()
    }

    /// The file that a scalar names, relative to the suite's folder.
    pub fn named_source(self, path: Node<'_>) -> Option<Arc<SourceFile>> {
        self.source(&runthrough_lang::files::join("", path.name()?), Some(&path.span()), path.sink)
    }

    pub fn named_document(self, path: Node<'_>) -> Option<Document> {
        self.document(&runthrough_lang::files::join("", path.name()?), Some(&path.span()), path.sink)
    }

    /// Sorted, so that nothing depends on the host's order.
    pub fn list(self, folder: &str) -> Vec<String> {
        let mut paths = self.files.list(folder);
        paths.sort();
        paths
    }

    /// Runs `read` on each item, in parallel if the host likes, and gathers their diagnostics in order.
    pub fn each<T: Sync, R: Send>(
        self,
        items: &[T],
        sink: &Sink,
        read: impl Fn(&T, &Sink) -> Option<R> + Sync,
    ) -> Vec<R> {
        let outcomes = runthrough_lang::files::map_each(self.files, items, |item| {
            let own = Sink::default();
            (read(item, &own), own.take())
        });
        let gather = |(value, diagnostics)| {
            sink.extend(diagnostics);
            value
        };
        outcomes.into_iter().filter_map(gather).collect()
    }
}

/// The files under `recordings/`.
pub struct Recordings<'a> {
    folder: Folder<'a>,
    paths: BTreeSet<String>,
}

impl<'a> Recordings<'a> {
    pub fn find(folder: Folder<'a>) -> Self {
        Self { folder, paths: folder.list("recordings").into_iter().collect() }
    }

    pub fn has(&self, scenario: &str, provider: &Provider) -> bool {
        !self.paths.is_empty() && self.paths.contains(&Recording::path(scenario, &provider.id))
    }

    /// A recording that is missing or damaged fails its own run, not the load, so that `record` can replace it.
    pub fn target(&self, scenario: &str, provider: &Arc<Provider>) -> Target {
        Target::Replay(provider.clone(), self.read(&Recording::path(scenario, &provider.id)).map(Arc::new))
    }

    fn read(&self, path: &str) -> Result<Recording, String> {
        let explain = |diagnostic: Box<Diagnostic>| {
            format!("{path}:{}: {}", diagnostic.at.map_or(1, |at| at.line), diagnostic.message)
        };
        let bytes = self.folder.files.read(path).map_err(|reason| match self.paths.contains(path) {
            true => format!("cannot read {path}: {reason}"),
            false => format!("the recording {path} is missing"),
        });
        SourceFile::decode(path, bytes?).and_then(|file| Recording::parse(&file)).map_err(explain)
    }

    /// Renaming a scenario must not silently end its replays.
    pub fn warn_of_orphans(&self, scenarios: &[Arc<runthrough_spec::Scenario>], at: Node<'_>) {
        if self.paths.is_empty() || at.sink.errors() > 0 {
            return;
        }
        let paths = scenarios.iter().flat_map(|scenario| {
            scenario.live_providers.iter().map(move |provider| (Recording::path(&scenario.id, &provider.id), scenario))
        });
        let mut claimed = BTreeSet::new();
        for (path, scenario) in paths {
            if !scenario.may_replay && self.paths.contains(&path) {
                let message = format!("{path} is never replayed, as this scenario's `sources` lack `replayed`");
                at.sink.push(scenario.span.diagnostic(Severity::Warning, Code::UnusedRecording, message));
            }
            claimed.insert(path);
        }
        // PromptArena keeps recordings of its own in this folder.
        for path in self.paths.difference(&claimed).filter(|path| path.ends_with(".json") && self.read(path).is_ok()) {
            at.warn(
                Code::UnusedRecording,
                format!("{path} belongs to no scenario and provider, so it is never replayed"),
            );
        }
    }
}
