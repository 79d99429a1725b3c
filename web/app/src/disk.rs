//! Keeps the workspace and the files that `runthrough ui` serves the same.

use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::Bundle;
use runthrough_messages::RunRequest;
use serde::Deserialize;

use crate::bridge::{DiskClient, is_on_disk, json, parse, settled, taking_text};
use crate::storage;
use crate::workspace::{Origin, Work, Workspace};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// A large project is looked at less often: the pause is this many times as long as the look.
const REST_PER_LOOK: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Synced {
    id: String,
    name: String,
    revision: u32,
    left_out: Vec<String>,
    changes: Vec<(String, Option<String>)>,
    unsaved: Vec<Unsaved>,
}

/// An edit that the server did not write.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Unsaved {
    /// The file was changed on disk too. The diff leads from that text to the page's.
    Conflict {
        path: String,
        diff: String,
    },
    Refused {
        path: String,
        reason: String,
    },
}

#[derive(Clone, Copy)]
pub struct Disk {
    client: StoredValue<DiskClient, LocalStorage>,
    workspace: Workspace,
    /// The folder's, once it is known.
    id: StoredValue<Option<String>>,
    revision: StoredValue<Option<u32>>,
    /// It grows whenever the results on show may no longer be those of the disk.
    pub news: RwSignal<u32>,
    pub unsaved: RwSignal<Vec<Unsaved>>,
    /// Why the server cannot be used.
    pub problem: RwSignal<Option<String>>,
}

impl Disk {
    /// `None` unless `runthrough ui` serves the page.
    pub fn follow(workspace: Workspace) -> Option<Self> {
        if !is_on_disk() {
            return None;
        }
        let (id, revision, news, unsaved, problem) = Default::default();
        let disk =
            Self { client: StoredValue::new_local(DiskClient::new()), workspace, id, revision, news, unsaved, problem };
        Effect::new(move || {
            let operations = workspace.operations.read();
            disk.id.read_value().iter().for_each(|id| storage::set_disk_history(id, &operations));
        });
        disk.poll();
        Some(disk)
    }

    fn poll(self) {
        spawn_local(async move {
            let started = js_sys::Date::now();
            drop(self.sync().await);
            let look = Duration::from_millis((js_sys::Date::now() - started) as u64);
            set_timeout(move || self.poll(), (look * REST_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        });
    }

    /// Saves what changed here, and takes in what changed on disk.
    pub async fn sync(self) -> Result<(), String> {
        let apply = taking_text(move |synced| parse(&synced).into_iter().for_each(|synced| self.apply(synced)));
        let outcome = settled(self.client.with_value(|client| client.sync(apply))).await.map(drop);
        if outcome.is_ok() && self.problem.read_untracked().is_some() {
            *self.news.write() += 1;
        }
        set_if_other(self.problem, outcome.clone().err());
        outcome
    }

    fn apply(self, Synced { id, name, revision, left_out, changes, unsaved }: Synced) {
        set_if_other(self.unsaved, unsaved);
        if self.revision.write_value().replace(revision).is_some_and(|known| known != revision) {
            *self.news.write() += 1;
        }
        if self.workspace.origin.read_untracked().is_none() {
            let files = changes.into_iter().filter_map(|(file, text)| Some((file, text?))).collect();
            let (bundle, operations) = (Bundle { name, files, suite: None }, storage::disk_history(&id));
            self.id.set_value(Some(id));
            return self.workspace.show(Work { bundle, left_out, operations, ..Work::default() }, Origin::Disk);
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
        self.unsaved.write().retain(|other| !matches!(other, Unsaved::Conflict { path, .. } if *path == file));
        // The engine ran the disk's text, so it must run again in either case.
        if keeps_mine { self.workspace.bundle.notify() } else { self.take(file, theirs) }
    }

    pub fn note_move(self, old: &str, new: &str) {
        self.client.with_value(|client| client.note_move(old, new));
    }

    /// For a tab that is closing. Returns whether all its edits are on the disk.
    pub fn leave(self) -> bool {
        self.client.with_value(DiskClient::leave)
    }

    pub async fn run(self, request: &RunRequest, on_update: impl Fn(String) + 'static) -> Result<(), String> {
        settled(self.client.with_value(|client| client.run(&json(request), taking_text(on_update)))).await.map(drop)
    }

    pub fn stop(self) {
        self.client.with_value(DiskClient::stop);
    }
}

/// Most polls find nothing, and should redraw nothing.
fn set_if_other<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
