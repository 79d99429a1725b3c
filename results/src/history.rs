//! A list that grows at its end, and whose clones share their items.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A clone costs nothing. The first write after one copies the pointers to the items, and never the items.
#[derive(Debug)]
pub struct History<T>(Option<Arc<Vec<Arc<T>>>>);

impl<T: Clone> History<T> {
    /// An empty one allocates nothing, as a search makes several for each step.
    fn items_mut(&mut self) -> &mut Vec<Arc<T>> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub fn push(&mut self, item: T) {
        self.items_mut().push(Arc::new(item));
    }

    pub fn insert(&mut self, index: usize, item: T) {
        self.items_mut().insert(index, Arc::new(item));
    }

    pub fn move_to_end(&mut self, index: usize) {
        self.items_mut()[index..].rotate_left(1);
    }

    /// The item at `index`, to be changed in this history alone.
    pub fn edit(&mut self, index: usize) -> &mut T {
        Arc::make_mut(&mut self.items_mut()[index])
    }

    pub fn into_vec(self) -> Vec<T> {
        self.0.into_iter().flat_map(Arc::unwrap_or_clone).map(Arc::unwrap_or_clone).collect()
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: PartialEq> PartialEq for History<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T> std::ops::Deref for History<T> {
    type Target = [Arc<T>];

    fn deref(&self) -> &Self::Target {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl<T: Serialize> Serialize for History<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for History<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Some(Arc::deserialize(deserializer)?)))
    }
}
