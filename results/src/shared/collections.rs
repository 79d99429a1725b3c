//! Lists and maps that share structure and know their size. No other module knows the library behind them.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use imbl::{OrdMap, Vector};

use super::Json;

/// Of a collection's content. It is kept up to date, so that a limit can be checked after each write.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub bytes: u64,
    pub height: usize,
}

impl Size {
    fn add(&mut self, key: &str, value: &Json) {
        self.bytes = self.bytes.saturating_add(value.bytes()).saturating_add(key.len() as u64);
        self.height = self.height.max(value.height());
    }

    fn subtract(&mut self, key: &str, value: &Json) {
        self.bytes = self.bytes.saturating_sub(value.bytes()).saturating_sub(key.len() as u64);
    }
}

#[derive(Clone, Debug, Default)]
pub struct List(Arc<(Vector<Json>, Size)>);

impl List {
    fn items(&self) -> &Vector<Json> {
        &self.0.0
    }

    pub(super) fn size(&self) -> Size {
        self.0.1
    }

    pub fn len(&self) -> usize {
        self.items().len()
    }

    pub fn is_empty(&self) -> bool {
        self.items().is_empty()
    }

    pub fn get(&self, index: usize) -> Option<&Json> {
        self.items().get(index)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Json> + ExactSizeIterator {
        self.items().iter()
    }

    pub fn push(&mut self, value: Json) {
        let (items, size) = Arc::make_mut(&mut self.0);
        size.add("", &value);
        items.push_back(value);
    }

    /// `index` must be in the list.
    pub fn set(&mut self, index: usize, value: Json) {
        let (items, size) = Arc::make_mut(&mut self.0);
        size.add("", &value);
        size.subtract("", &items.set(index, value));
    }

    /// `index` must be in the list.
    pub fn remove(&mut self, index: usize) -> Json {
        let (items, size) = Arc::make_mut(&mut self.0);
        let removed = items.remove(index);
        size.subtract("", &removed);
        removed
    }

    /// The indexes that both lists have, with different values. Parts that they share are not read.
    pub fn differing_indexes(&self, other: &Self) -> Vec<usize> {
        let (mut our_leaves, mut their_leaves) = (self.items().leaves(), other.items().leaves());
        let (mut ours, mut theirs): (&[Json], &[Json]) = (&[], &[]);
        let (mut start, mut indexes) = (0, Vec::new());
        while start < self.len().min(other.len()) {
            if ours.is_empty() {
                ours = our_leaves.next().expect("the list has more items");
            }
            if theirs.is_empty() {
                theirs = their_leaves.next().expect("the list has more items");
            }
            let length = ours.len().min(theirs.len());
            if ours.as_ptr() != theirs.as_ptr() {
                indexes.extend((0..length).filter(|at| ours[*at] != theirs[*at]).map(|at| start + at));
            }
            (ours, theirs, start) = (&ours[length..], &theirs[length..], start + length);
        }
        indexes
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.len() == other.len()
                && self.size().bytes == other.size().bytes
                && self.differing_indexes(other).is_empty()
    }
}

impl FromIterator<Json> for List {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let mut list = Self::default();
        for item in items {
            list.push(item);
        }
        list
    }
}

/// Its keys are sorted.
#[derive(Clone, Debug, Default)]
pub struct Map(Arc<(OrdMap<Arc<str>, Json>, Size)>);

impl Map {
    fn entries(&self) -> &OrdMap<Arc<str>, Json> {
        &self.0.0
    }

    pub(super) fn size(&self) -> Size {
        self.0.1
    }

    pub fn len(&self) -> usize {
        self.entries().len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.entries().get(key)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &Json)> {
        self.entries().iter().map(|(key, value)| (&**key, value))
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn insert(&mut self, key: &str, value: Json) {
        let (entries, size) = Arc::make_mut(&mut self.0);
        size.add(key, &value);
        if let Some(replaced) = entries.insert(key.into(), value) {
            size.subtract(key, &replaced);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.get(key)?;
        let (entries, size) = Arc::make_mut(&mut self.0);
        entries.remove(key).inspect(|removed| size.subtract(key, removed))
    }

    /// The keys that one map lacks or that have different values, in order. Parts that they share are not read.
    pub fn differing_keys<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.entries().diff(other.entries()).map(|difference| match difference {
            DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. } => &**key,
        })
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.size().bytes == other.size().bytes && self.entries() == other.entries()
    }
}

impl<K: AsRef<str>> FromIterator<(K, Json)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Self {
        let mut map = Self::default();
        for (key, value) in entries {
            map.insert(key.as_ref(), value);
        }
        map
    }
}
