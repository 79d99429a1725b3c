//! Work saved in the browser. Each copy has an id of its own, so nothing that is opened replaces another.

use std::collections::BTreeMap;

use leptos::prelude::*;
use runthrough_files::{Bundle, path};
use serde::{Deserialize, Serialize};
use web_sys::Storage;

use crate::bridge::{Keeper, json, parse, settled, taking_text, text_of};
use crate::history::Operation;
use crate::workspace::{Baseline, Work};

const LAST_OPEN: &str = "runthrough.last-open";
const DISK_HISTORY: &str = "runthrough.history.";

/// What is saved beside a copy's files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub name: String,
    pub suite: Option<String>,
    pub left_out: Vec<String>,
    /// The one in the editor.
    pub last_file: Option<String>,
}

#[derive(Deserialize)]
struct Stored {
    about: About,
    files: BTreeMap<String, String>,
    baseline: Option<String>,
    history: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Listed {
    pub id: String,
    name: String,
    last_file: Option<String>,
    /// In milliseconds since 1970.
    changed: f64,
}

impl Listed {
    pub fn label(&self) -> String {
        let time = js_sys::Date::new(&self.changed.into());
        let (year, month, day) = (time.get_full_year(), time.get_month() + 1, time.get_date());
        let clock = format!("{:02}:{:02}:{:02}", time.get_hours(), time.get_minutes(), time.get_seconds());
        let file = self.last_file.as_deref().map(|file| format!("{}, ", path::file_name(file))).unwrap_or_default();
        format!("{} ({file}{year}-{month:02}-{day:02} {clock})", self.name)
    }
}

#[derive(Clone, Copy)]
pub struct Copies {
    keeper: StoredValue<Keeper, LocalStorage>,
    /// The latest change first.
    pub list: RwSignal<Vec<Listed>>,
}

impl Copies {
    pub fn new() -> Self {
        let list = RwSignal::default();
        let keeper = Keeper::new(taking_text(move |works| list.set(parse(&works).unwrap_or_default())));
        Self { keeper: StoredValue::new_local(keeper), list }
    }

    /// Waits until the list is known.
    pub async fn ready(self) {
        drop(settled(self.keeper.with_value(Keeper::ready)).await);
    }

    pub async fn read(self, id: &str) -> Result<Work, String> {
        let stored: Option<Stored> = parse(&text_of(self.keeper.with_value(|keeper| keeper.read(id))).await?)?;
        let Stored { about, files, baseline, history } = stored.ok_or("it was discarded in another tab")?;
        Ok(Work {
            bundle: Bundle { name: about.name, files, suite: about.suite },
            left_out: about.left_out,
            last_file: about.last_file,
            baseline: baseline.and_then(|baseline| parse(&baseline).ok()),
            operations: history.and_then(|history| parse(&history).ok()).unwrap_or_default(),
        })
    }

    /// The open files are from now on this copy.
    pub fn claim(self, id: &str) {
        self.keeper.with_value(|keeper| keeper.claim(id));
    }

    pub fn set_baseline(self, baseline: &Baseline) {
        self.keeper.with_value(|keeper| keeper.set_baseline(&json(baseline)));
    }

    pub fn set_history(self, operations: &[Operation]) {
        self.keeper.with_value(|keeper| keeper.set_history(&json(&operations)));
    }

    /// Returns the copy's id, which is a new one if another tab has changed the old.
    pub async fn save(self, about: &About) -> Result<String, String> {
        text_of(self.keeper.with_value(|keeper| keeper.save(&json(about)))).await
    }

    /// For a tab that closes during a save. Returns whether the edits are safe.
    pub fn leave(self, about: &About) -> bool {
        self.keeper.with_value(|keeper| keeper.leave(&json(about)))
    }

    /// Returns `false` if the copy was kept, as another tab has changed it.
    pub async fn discard(self) -> Result<bool, String> {
        Ok(settled(self.keeper.with_value(Keeper::discard)).await?.is_truthy())
    }
}

/// This tab's storage first, so that a reload shows what this tab had.
fn both() -> impl Iterator<Item = Storage> {
    [window().session_storage(), window().local_storage()].into_iter().flatten().flatten()
}

pub fn last_open() -> Option<String> {
    both().find_map(|storage| storage.get_item(LAST_OPEN).ok()?)
}

/// A failure loses no work: the next visit opens on an example.
pub fn set_last_open(key: &str) {
    both().for_each(|storage| drop(storage.set_item(LAST_OPEN, key)));
}

/// That of the folder with this id, which `runthrough ui` serves.
pub fn disk_history(id: &str) -> Vec<Operation> {
    let stored = || window().local_storage().ok()??.get_item(&format!("{DISK_HISTORY}{id}")).ok()?;
    stored().and_then(|history| parse(&history).ok()).unwrap_or_default()
}

/// If the storage has no room for all, it gets the latest.
pub fn set_disk_history(id: &str, operations: &[Operation]) {
    let (Ok(Some(storage)), key) = (window().local_storage(), format!("{DISK_HISTORY}{id}")) else { return };
    (0..=operations.len()).find(|first| storage.set_item(&key, &json(&&operations[*first..])).is_ok());
}
