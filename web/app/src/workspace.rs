//! The pack being edited. The first edit of an example or a link saves a copy; the original stays as it was.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::{Bundle, Imported, path};
use runthrough_messages::{Project, Side};
use serde::{Deserialize, Serialize};

use crate::history::Operation;
use crate::storage::{self, About, Copies};
use crate::{address, bridge};

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Example(String),
    Saved(String),
    /// A share link or `?pack=`, which a reload opens again.
    Address(String),
    /// The files that `runthrough ui` serves.
    Disk,
}

impl Origin {
    /// As stored, and as the value of an option in the picker.
    pub fn key(&self) -> String {
        match self {
            Self::Example(name) => format!("example:{name}"),
            Self::Saved(id) => format!("work:{id}"),
            Self::Address(_) | Self::Disk => String::new(),
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        match key.split_once(':')? {
            ("example", name) => Some(Self::Example(name.to_owned())),
            ("work", id) => Some(Self::Saved(id.to_owned())),
            _ => None,
        }
    }
}

/// What the Compare tab holds the results against.
#[derive(Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub description: String,
    pub side: Side,
}

/// A pack with all that is saved beside it.
#[derive(Clone, Default)]
pub struct Work {
    pub bundle: Bundle,
    pub left_out: Vec<String>,
    pub last_file: Option<String>,
    /// `None` for the pack as it is.
    pub baseline: Option<Baseline>,
    pub operations: Vec<Operation>,
}

impl From<Imported> for Work {
    fn from(Imported { bundle, left_out }: Imported) -> Self {
        Self { bundle, left_out, ..Self::default() }
    }
}

impl From<Bundle> for Work {
    fn from(bundle: Bundle) -> Self {
        Self { bundle, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Workspace {
    pub bundle: RwSignal<Bundle>,
    /// `None` until a pack is open.
    pub origin: RwSignal<Option<Origin>>,
    /// How many packs have been opened; what belongs to one pack starts afresh when this changes.
    pub opened: RwSignal<u32>,
    pub file: RwSignal<Option<String>>,
    /// The user's choice, when the files hold several suites.
    pub suite: Memo<Option<String>>,
    pub left_out: RwSignal<Vec<String>>,
    pub baseline: RwSignal<Option<Arc<Baseline>>>,
    /// Those of [`crate::history::History`], the oldest first.
    pub operations: RwSignal<Vec<Operation>>,
    pub copies: Copies,
    pub save_failed: RwSignal<bool>,
    edits: StoredValue<u32>,
    saved_edits: StoredValue<u32>,
}

impl Workspace {
    pub fn new() -> Self {
        let bundle = RwSignal::<Bundle>::default();
        let suite = |bundle: &Bundle| bundle.suite.clone().filter(|suite| bundle.files.contains_key(suite));
        Self {
            bundle,
            origin: RwSignal::default(),
            opened: RwSignal::default(),
            file: RwSignal::default(),
            suite: Memo::new(move |_| bundle.with(suite)),
            left_out: RwSignal::default(),
            baseline: RwSignal::default(),
            operations: RwSignal::default(),
            copies: Copies::new(),
            save_failed: RwSignal::default(),
            edits: StoredValue::default(),
            saved_edits: StoredValue::default(),
        }
    }

    pub fn project(self) -> Project {
        Project { suite: self.suite.get_untracked(), files: self.bundle.read_untracked().files.clone() }
    }

    pub fn has(self, file: &str) -> bool {
        self.bundle.read_untracked().files.contains_key(file)
    }

    /// Returns `false`, and changes nothing, if the user would rather keep edits that could not be saved.
    pub async fn open(self, work: Work, origin: Origin) -> bool {
        let question = "Your edits could not be saved in this browser. Open another pack and lose them?";
        if !self.save().await && !window().confirm_with_message(question).unwrap_or(false) {
            self.origin.notify();
            return false;
        }
        self.show(work, origin);
        true
    }

    /// As [`Self::open`], with no thought for what is open.
    pub fn show(self, Work { bundle, left_out, last_file, baseline, operations }: Work, origin: Origin) {
        self.saved_edits.set_value(self.edits.get_value());
        self.save_failed.set(false);
        bridge::clear_files();
        bundle.files.iter().for_each(|(file, text)| bridge::set_file(file, Some(text)));
        let as_opened = || Baseline {
            description: "the pack as it was opened".to_owned(),
            side: Side::Files(bundle.files.clone()),
        };
        self.use_baseline(baseline.unwrap_or_else(as_opened));
        self.file.set(last_file.filter(|file| bundle.files.contains_key(file)).or_else(|| first_file(&bundle)));
        self.left_out.set(left_out);
        self.copies.set_history(&operations);
        self.operations.set(operations);
        self.bundle.set(bundle);
        self.become_copy_of(origin);
        self.opened.update(|count| *count += 1);
    }

    /// Opens files that exist nowhere else in the browser, so they are saved at once.
    pub async fn adopt(self, work: Work) -> bool {
        let opened = self.open(work, Origin::Saved(bridge::new_id())).await;
        if opened {
            self.note_edit();
        }
        opened
    }

    fn become_copy_of(self, origin: Origin) {
        if let Origin::Saved(id) = &origin {
            self.copies.claim(id);
        }
        if !origin.key().is_empty() {
            storage::set_last_open(&origin.key());
            address::go_to("");
        }
        self.origin.set(Some(origin));
    }

    pub fn choose_suite(self, suite: String) {
        self.bundle.write().suite = Some(suite);
        self.note_edit();
    }

    pub fn rename(self, name: String) {
        self.bundle.write().name = name;
        self.note_edit();
    }

    pub fn pin(self, baseline: Baseline) {
        self.use_baseline(baseline);
        self.note_edit();
    }

    fn use_baseline(self, baseline: Baseline) {
        self.copies.set_baseline(&baseline);
        self.baseline.set(Some(Arc::new(baseline)));
    }

    pub fn write(self, file: String, text: String) {
        bridge::set_file(&file, Some(&text));
        self.bundle.write().files.insert(file, text);
        self.note_edit();
    }

    /// Returns the file's text.
    pub fn remove(self, file: &str) -> Option<String> {
        bridge::set_file(file, None);
        let text = self.bundle.write().files.remove(file);
        if self.file.read_untracked().as_deref() == Some(file) {
            self.file.set(first_file(&self.bundle.read_untracked()));
        }
        self.change_history(|operations| {
            operations.iter_mut().for_each(|done| _ = done.now.take_if(|now| now == file));
        });
        text
    }

    pub fn change_history(self, change: impl FnOnce(&mut Vec<Operation>)) {
        self.operations.update(change);
        self.copies.set_history(&self.operations.read_untracked());
        self.note_edit();
    }

    fn note_edit(self) {
        match self.origin.get_untracked() {
            Some(Origin::Disk) => return,
            Some(Origin::Saved(_)) => {}
            _ => self.become_copy_of(Origin::Saved(bridge::new_id())),
        }
        let is_saving = !self.is_saved() && !self.save_failed.get_untracked();
        *self.edits.write_value() += 1;
        if !is_saving {
            spawn_local(async move { _ = self.save().await });
        }
    }

    fn is_saved(self) -> bool {
        self.saved_edits.get_value() == self.edits.get_value()
    }

    fn about(self) -> About {
        let bundle = self.bundle.read_untracked();
        let (left_out, last_file) = (self.left_out.get_untracked(), self.file.get_untracked());
        About { name: bundle.name.clone(), suite: bundle.suite.clone(), left_out, last_file }
    }

    /// Whether every edit is now in the storage.
    pub async fn save(self) -> bool {
        while !self.is_saved() {
            let (edits, opened) = (self.edits.get_value(), self.opened.get_untracked());
            let saved = self.copies.save(&self.about()).await;
            if opened != self.opened.get_untracked() {
                continue;
            }
            self.save_failed.set(saved.is_err());
            let Ok(id) = saved else { return false };
            self.saved_edits.update_value(|saved| *saved = edits.max(*saved));
            let origin = Origin::Saved(id);
            if self.origin.read_untracked().as_ref() != Some(&origin) {
                storage::set_last_open(&origin.key());
                self.origin.set(Some(origin));
            }
        }
        true
    }

    /// For a tab that is closing. Returns whether its edits are safe.
    pub fn leave(self) -> bool {
        self.is_saved() || !self.save_failed.get_untracked() && self.copies.leave(&self.about())
    }

    /// Removes the saved copy of the open pack, and returns it; or `None` if another tab has changed it.
    pub async fn discard(self) -> Result<Option<Work>, String> {
        self.saved_edits.set_value(self.edits.get_value());
        let About { left_out, last_file, .. } = self.about();
        let baseline = self.baseline.get_untracked().as_deref().cloned();
        let operations = self.operations.get_untracked();
        let work = Work { bundle: self.bundle.get_untracked(), left_out, last_file, baseline, operations };
        Ok(self.copies.discard().await?.then_some(work))
    }
}

/// A scenario says most about a pack.
fn first_file(bundle: &Bundle) -> Option<String> {
    let files = || bundle.files.keys();
    let scenario = files().find(|file| path::folder(file).split('/').any(|part| part == "scenarios"));
    scenario.or_else(|| files().find(|file| file.ends_with(".yaml"))).or_else(|| files().next()).cloned()
}
