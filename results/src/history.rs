//! A list that grows at its end, and whose clones share their items.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A clone costs nothing. The first write after one copies the pointers to the items, and never the items.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct History<T>(Arc<Vec<Arc<T>>>);

impl<T: Clone> History<T> {
    pub fn push(&mut self, item: T) {
        Arc::make_mut(&mut self.0).push(Arc::new(item));
    }

    pub fn insert(&mut self, index: usize, item: T) {
        Arc::make_mut(&mut self.0).insert(index, Arc::new(item));
    }

    pub fn move_to_end(&mut self, index: usize) {
        Arc::make_mut(&mut self.0)[index..].rotate_left(1);
    }

    /// The item at `index`, to be changed in this history alone.
    pub fn edit(&mut self, index: usize) -> &mut T {
        Arc::make_mut(&mut Arc::make_mut(&mut self.0)[index])
    }

    pub fn into_vec(self) -> Vec<T> {
        Arc::unwrap_or_clone(self.0).into_iter().map(Arc::unwrap_or_clone).collect()
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> std::ops::Deref for History<T> {
    type Target = [Arc<T>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
