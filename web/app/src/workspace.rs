//! The pack being edited. The first edit of an example or a link saves a copy; the original stays as it was.

use std::time::Duration;

use leptos::prelude::*;
use runthrough_files::{Bundle, path};
use runthrough_messages::Project;

use crate::storage::{self, SavedWork};

const SAVE_DELAY: Duration = Duration::from_millis(400);

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Example(String),
    Saved(String),
    /// A share link or `?pack=`, which a reload opens again.
    Address,
}

impl Origin {
    /// As stored, and as the value of an option in the picker.
    pub fn key(&self) -> String {
        match self {
            Self::Example(name) => format!("example:{name}"),
            Self::Saved(id) => format!("work:{id}"),
            Self::Address => String::new(),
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

#[derive(Clone, Copy)]
pub struct Workspace {
    pub bundle: RwSignal<Bundle>,
    /// `None` until a pack is open.
    pub origin: RwSignal<Option<Origin>>,
    /// How many packs have been opened; what belongs to one pack starts afresh when this changes.
    pub opened: RwSignal<u32>,
    pub file: RwSignal<Option<String>>,
    /// The user's choice, when the files hold several suites.
    pub suite: RwSignal<Option<String>>,
    pub saved: RwSignal<Vec<SavedWork>>,
    pub save_failed: RwSignal<bool>,
    /// What this tab last read from the storage or wrote to it.
    stored: StoredValue<Option<String>>,
    unsaved: StoredValue<bool>,
}

impl Workspace {
    pub fn new() -> Self {
        Self {
            bundle: RwSignal::default(),
            origin: RwSignal::default(),
            opened: RwSignal::default(),
            file: RwSignal::default(),
            suite: RwSignal::default(),
            saved: RwSignal::new(storage::list()),
            save_failed: RwSignal::default(),
            stored: StoredValue::default(),
            unsaved: StoredValue::default(),
        }
    }

    pub fn project(self) -> Project {
        let files = self.bundle.read_untracked().files.clone();
        Project { suite: self.suite.get_untracked().filter(|suite| files.contains_key(suite)), files }
    }

    pub fn choose_suite(self, suite: String) {
        self.suite.set(Some(suite));
        self.remember_suite();
    }

    fn remember_suite(self) {
        if let Some((origin, suite)) = self.origin.get_untracked().zip(self.suite.get_untracked()) {
            storage::set_last_suite(&origin.key(), &suite);
        }
    }

    /// Returns `false`, and changes nothing, if the user would rather keep edits that could not be saved.
    pub fn open(self, bundle: Bundle, origin: Origin) -> bool {
        let question = "Your edits could not be saved in this browser. Open another pack and lose them?";
        if !self.save() && !window().confirm_with_message(question).unwrap_or(false) {
            self.origin.notify();
            return false;
        }
        self.stored.set_value(if let Origin::Saved(id) = &origin { storage::read(id) } else { None });
        self.unsaved.set_value(false);
        self.save_failed.set(false);
        self.file.set(first_file(&bundle));
        self.suite.set(storage::last_suite(&origin.key()));
        self.bundle.set(bundle);
        self.set_origin(origin);
        self.opened.update(|count| *count += 1);
        true
    }

    /// Opens files that exist nowhere else in the browser, so they are saved at once.
    pub fn adopt(self, bundle: Bundle) -> bool {
        let opened = self.open(bundle, Origin::Saved(storage::new_id()));
        if opened {
            self.unsaved.set_value(true);
            self.save();
        }
        opened
    }

    fn set_origin(self, origin: Origin) {
        if origin != Origin::Address {
            storage::set_last_open(&origin.key());
            forget_address();
        }
        self.origin.set(Some(origin));
        self.remember_suite();
    }

    /// Changes the files, and saves them soon.
    pub fn edit(self, change: impl FnOnce(&mut Bundle)) {
        self.bundle.update(change);
        let save_is_due = self.unsaved.get_value() && !self.save_failed.get_untracked();
        self.unsaved.set_value(true);
        if !matches!(self.origin.get_untracked(), Some(Origin::Saved(_))) {
            self.set_origin(Origin::Saved(storage::new_id()));
            self.save();
        } else if !save_is_due {
            set_timeout(move || _ = self.save(), SAVE_DELAY);
        }
    }

    pub fn write(self, file: String, text: String) {
        self.edit(|bundle| drop(bundle.files.insert(file, text)));
    }

    /// Returns the file's text.
    pub fn remove(self, file: &str) -> String {
        let mut text = None;
        self.edit(|bundle| text = bundle.files.remove(file));
        self.file.set(first_file(&self.bundle.read_untracked()));
        text.unwrap_or_default()
    }

    /// Whether every edit is now in the storage.
    pub fn save(self) -> bool {
        let Some(Origin::Saved(mut id)) = self.origin.get_untracked().filter(|_| self.unsaved.get_value()) else {
            return true;
        };
        // Another tab changed or discarded this work, so the two go separate ways.
        if storage::read(&id) != self.stored.get_value() {
            id = storage::new_id();
            self.stored.set_value(None);
            self.set_origin(Origin::Saved(id.clone()));
        }
        let json = self.bundle.read_untracked().to_json();
        let written = storage::write(&id, &json);
        if written {
            if self.stored.read_value().is_none() {
                self.saved.set(storage::list());
            }
            self.stored.set_value(Some(json));
        }
        self.unsaved.set_value(!written);
        self.save_failed.set(!written);
        written
    }

    /// Removes the saved copy of the open pack.
    pub fn discard(self) {
        if let Some(Origin::Saved(id)) = self.origin.get_untracked() {
            storage::remove(&id);
            self.unsaved.set_value(false);
            self.saved.set(storage::list());
        }
    }
}

/// Takes the query and the fragment off the page's address, once they no longer say what is open.
pub fn forget_address() {
    if let (Ok(history), Ok(path)) = (window().history(), window().location().pathname()) {
        history.replace_state_with_url(&wasm_bindgen::JsValue::NULL, "", Some(&path)).ok();
    }
}

/// A scenario says most about a pack.
fn first_file(bundle: &Bundle) -> Option<String> {
    let files = || bundle.files.keys();
    let scenario = files().find(|file| path::folder(file).split('/').any(|part| part == "scenarios"));
    scenario.or_else(|| files().find(|file| file.ends_with(".yaml"))).or_else(|| files().next()).cloned()
}
