//! The rendered prompts of all runs, each kept once.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

#[derive(Default)]
pub struct Texts(RwLock<BTreeMap<String, Arc<str>>>);

impl Texts {
    pub(crate) fn add(&self, id: &str, text: &str) {
        if !self.0.read().expect("nothing panics while it is held").contains_key(id) {
            self.0.write().expect("nothing panics while it is held").insert(id.to_owned(), text.into());
        }
    }

    pub fn into_map(self) -> BTreeMap<String, Arc<str>> {
        self.0.into_inner().expect("nothing panics while it is held")
    }
}
