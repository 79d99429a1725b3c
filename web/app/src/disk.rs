//! Keeps the workspace and the files that `runthrough ui` serves the same.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::Bundle;
use runthrough_messages::RunRequest;
use serde::Deserialize;

use crate::bridge::{DiskClient, is_on_disk, json, parse, settled, taking_text, text_of};
use crate::workspace::{Origin, Work, Workspace};

const POLL: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Synced {
    name: String,
    left_out: Vec<String>,
    changes: Vec<(String, Option<String>)>,
    conflicts: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Disk {
    client: StoredValue<DiskClient, LocalStorage>,
    workspace: Workspace,
    /// The files that were changed both here and on disk, and so are not saved.
    pub conflicts: RwSignal<Vec<String>>,
    /// Why the latest edits could not be saved.
    pub problem: RwSignal<Option<String>>,
}

impl Disk {
    /// `None` unless `runthrough ui` serves the page.
    pub fn follow(workspace: Workspace) -> Option<Self> {
        if !is_on_disk() {
            return None;
        }
        let client = StoredValue::new_local(DiskClient::new());
        let disk = Self { client, workspace, conflicts: RwSignal::default(), problem: RwSignal::default() };
        disk.poll();
        Some(disk)
    }

    fn poll(self) {
        spawn_local(async move {
            drop(self.sync().await);
            set_timeout(move || self.poll(), POLL);
        });
    }

    /// Takes in what changed on disk, and saves what changed here.
    pub async fn sync(self) -> Result<(), String> {
        let apply = taking_text(move |synced| parse(&synced).into_iter().for_each(|synced| self.apply(synced)));
        let outcome = settled(self.client.with_value(|client| client.sync(apply))).await.map(drop);
        set_if_other(self.problem, outcome.clone().err());
        outcome
    }

    fn apply(self, Synced { name, left_out, changes, conflicts }: Synced) {
        set_if_other(self.conflicts, conflicts);
        if self.workspace.origin.read_untracked().is_none() {
            let files = changes.into_iter().filter_map(|(file, text)| Some((file, text?))).collect();
            let work = Work { bundle: Bundle { name, files, suite: None }, left_out, ..Work::default() };
            return self.workspace.show(work, Origin::Disk);
        }
        set_if_other(self.workspace.left_out, left_out);
        changes.into_iter().for_each(|(file, text)| self.take(file, text));
    }

    fn take(self, file: String, text: Option<String>) {
        match text {
            Some(text) => self.workspace.write(file, text),
            None => drop(self.workspace.remove(&file)),
        }
    }

    pub fn resolve(self, file: String, keeps_mine: bool) {
        let theirs = self.client.with_value(|client| client.resolve(&file));
        self.conflicts.write().retain(|other| *other != file);
        // The engine ran the disk's text, so it must run again in either case.
        if keeps_mine { self.workspace.bundle.notify() } else { self.take(file, theirs) }
    }

    pub fn is_saved(self) -> bool {
        self.client.with_value(DiskClient::is_saved)
    }

    pub async fn run(self, request: &RunRequest, on_update: impl Fn(String) + 'static) -> Result<(), String> {
        settled(self.client.with_value(|client| client.run(&json(request), taking_text(on_update)))).await.map(drop)
    }

    pub fn stop(self) {
        self.client.with_value(DiskClient::stop);
    }

    pub async fn results(self) -> Result<String, String> {
        text_of(self.client.with_value(DiskClient::results)).await
    }
}

/// Most polls find nothing, and should redraw nothing.
fn set_if_other<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
