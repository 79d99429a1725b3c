//! The parts of a store that began as files. A results file holds each file once, and each run's changes to it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Change, Json, pointer_step};

/// The content of files, by id.
pub type FileContents = BTreeMap<String, Json>;

/// The keys of one store that began as files.
///
/// In memory the store is whole. As it is written, it lacks these keys, and each has its `changes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoreFiles(pub BTreeMap<String, StoreFile>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreFile {
    /// A digest of the file, and its key in [`crate::Results::store_files`].
    pub id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<Change>,
    #[serde(skip)]
    pub content: Json,
}

impl StoreFile {
    pub fn new(id: String, content: Json) -> Self {
        Self { id, changes: Vec::new(), content }
    }
}

impl StoreFiles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contents(&self) -> impl Iterator<Item = (String, Json)> {
        self.0.values().map(|file| (file.id.clone(), file.content.clone()))
    }

    /// The store without these keys, and how they differ from their files.
    pub fn split(&self, store: &Json) -> (Json, Vec<Change>) {
        let (mut files, mut rest) = (self.clone(), store.clone());
        files.take_from(&mut rest);
        (rest, files.0.into_values().flat_map(|file| file.changes).collect())
    }

    /// Takes these keys out of `store`, and keeps how they differ from their files.
    pub fn take_from(&mut self, store: &mut Json) {
        for (key, file) in &mut self.0 {
            let path = pointer_step(key);
            file.changes = Change::at(&path, Some(&file.content), store.get(key));
            store.set(&path, None);
        }
    }

    /// Undoes [`Self::take_from`]. The error is the key whose file is not among `contents`.
    pub fn restore_to(&mut self, store: &mut Json, contents: &FileContents) -> Result<(), String> {
        for (key, file) in &mut self.0 {
            file.content = contents.get(&file.id).ok_or(key)?.clone();
            store.set(&pointer_step(key), Some(file.content.clone()));
            for change in std::mem::take(&mut file.changes) {
                change.apply(store);
            }
        }
        Ok(())
    }
}
