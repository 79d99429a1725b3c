//! The files under `snapshots/`, each with what an outside agent asked its model in one scenario.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_lang::yaml::{Fields, Node, Sink};
use runthrough_results::Code;
use runthrough_spec::{Scenario, Snapshot, Target};

use crate::folder::Folder;

pub struct Snapshots<'a> {
    folder: Folder<'a>,
    paths: BTreeSet<String>,
}

impl<'a> Snapshots<'a> {
    pub fn find(folder: Folder<'a>, pack: Fields<'_>) -> Self {
        let listed = pack.get("agent").into_iter().flat_map(|_| folder.list("snapshots"));
        Self { folder, paths: listed.filter(|path| path.ends_with(".md")).collect() }
    }

    pub fn of(&self, scenario: &Scenario, sink: &Sink) -> Option<Snapshot> {
        match (self.folder.options.updates_snapshots, self.paths.is_empty()) {
            (true, _) => Some(Snapshot::Wanted),
            (_, true) => None,
            _ => self.folder.source(self.paths.get(&scenario.snapshot_path())?, None, sink).map(Snapshot::Kept),
        }
    }

    /// Renaming or adding a scenario must not silently leave its prompts unchecked.
    pub fn warn_of_gaps(&self, scenarios: &[Arc<Scenario>], at: Node<'_>) {
        if self.paths.is_empty() || at.sink.errors() > 0 || self.folder.options.updates_snapshots {
            return;
        }
        let mut orphans = self.paths.clone();
        let is_scripted =
            |scenario: &&Arc<Scenario>| scenario.targets.iter().any(|target| matches!(target, Target::Steps));
        for scenario in scenarios.iter().filter(is_scripted) {
            if !orphans.remove(&scenario.snapshot_path()) {
                let warning = scenario.span.warning(Code::NoSnapshot, "this scenario has no snapshot of its prompts");
                at.sink.push(warning.with_hint("make one with `runthrough run --update-snapshots`".to_owned()));
            }
        }
        for path in orphans {
            at.warn(Code::IgnoredFile, format!("{path} belongs to no scripted scenario, so it is never compared"));
        }
    }
}
