//! Compiles each regular expression and schema of a suite once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runthrough_results::{Code, json};

use crate::pattern::Pattern;
use crate::pattern::slips::{self, Stake};
use crate::schema::Schema;
use crate::yaml::Node;

#[derive(Clone, Debug, Default)]
pub struct Patterns {
    regexes: Cache<Pattern>,
    schemas: Cache<Schema>,
}

type Cache<T> = Arc<Mutex<BTreeMap<String, Result<T, String>>>>;

fn cached<T: Clone>(cache: &Cache<T>, key: &str, compile: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let lock = || cache.lock().expect("nothing panics while it is held");
    let known = lock().get(key).cloned();
    known.unwrap_or_else(|| {
        let compiled = compile();
        lock().insert(key.to_owned(), compiled.clone());
        compiled
    })
}

impl Patterns {
    /// One that can miss with no failure to show for it, such as a `when` or a mask.
    pub fn read(&self, node: Node<'_>) -> Option<Pattern> {
        self.read_with(node, Stake::MayMiss)
    }

    pub fn read_with(&self, node: Node<'_>, stake: Stake) -> Option<Pattern> {
        match node.text()? {
            "" => {
                node.refuse(Code::CannotFail, "the empty regular expression matches every text, so this checks nothing")
            }
            source => node
                .accept(cached(&self.regexes, source, || Pattern::new(source)))
                .inspect(|pattern| slips::warn_of_regex(node, pattern, stake)),
        }
    }

    pub fn schema(&self, node: Node<'_>) -> Option<Schema> {
        let schema = node.object()?;
        crate::schema::warn_of_idle_keywords(node);
        node.accept(cached(&self.schemas, &json::compact(&schema), || Schema::new(schema)))
    }
}
