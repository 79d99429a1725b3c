//! The ledger of a run's own inputs. Each is struck off where a script, a template or a check reads it.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Section {
    Store,
    Data,
    Variables,
    /// Its keys are the turns that moved the clock.
    Clock,
}

#[derive(Debug, Serialize, Deserialize)]
struct Key {
    section: Section,
    name: String,
    /// Reading its whole section is not enough.
    needs_its_name: bool,
}

type Keys = Vec<Key>;

/// The top-level keys that nothing has read yet. Clones share it, and one that watches nothing costs nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unread(Option<Arc<Mutex<Keys>>>);

impl Unread {
    fn keys(&self) -> Option<MutexGuard<'_, Keys>> {
        Some(self.0.as_ref()?.lock().expect("nothing panics while it is held"))
    }

    /// With `needs_its_name`, only a read of this very key strikes it off.
    pub fn watch(&mut self, section: Section, name: &str, needs_its_name: bool) {
        self.0.get_or_insert_default();
        self.keys().into_iter().for_each(|mut keys| keys.push(Key { section, name: name.to_owned(), needs_its_name }));
    }

    pub fn read(&self, section: Section, name: &str) {
        self.keys().into_iter().for_each(|mut keys| keys.retain(|key| key.section != section || key.name != name));
    }

    pub fn read_all(&self, section: Section) {
        self.keys().into_iter().for_each(|mut keys| keys.retain(|key| key.section != section || key.needs_its_name));
    }

    pub fn has(&self, section: Section, name: &str) -> bool {
        self.keys().is_some_and(|keys| keys.iter().any(|key| key.section == section && key.name == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_strikes_off_for_all_and_a_likely_slip_only_by_its_name() {
        let mut unread = Unread::default();
        unread.watch(Section::Store, "orders", false);
        unread.watch(Section::Store, "refnuds", true);
        unread.watch(Section::Data, "orders", false);
        unread.clone().read_all(Section::Store);
        assert!(!unread.has(Section::Store, "orders"));
        assert!(unread.has(Section::Store, "refnuds") && unread.has(Section::Data, "orders"));
        unread.read(Section::Store, "refnuds");
        assert!(!unread.has(Section::Store, "refnuds"));
    }
}
