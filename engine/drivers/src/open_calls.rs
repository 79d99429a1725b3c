//! Pairs results with calls, by the model's id for them.

use std::collections::{BTreeMap, VecDeque};

/// The numbers of the calls that have no result yet.
#[derive(Default)]
pub struct OpenCalls(BTreeMap<String, VecDeque<u32>>);

impl OpenCalls {
    pub fn open(&mut self, id: &str, number: u32) {
        self.0.entry(id.to_owned()).or_default().push_back(number);
    }

    /// The earliest with this id, since some sources reuse ids.
    pub fn close(&mut self, id: &str) -> Option<u32> {
        self.0.get_mut(id)?.pop_front()
    }

    pub fn close_latest(&mut self, id: &str) -> Option<u32> {
        self.0.get_mut(id)?.pop_back()
    }
}
