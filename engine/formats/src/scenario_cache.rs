//! The scenarios of a native pack as they were last read, so that an edit to one costs one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_lang::yaml::Sink;
use runthrough_results::Diagnostic;
use runthrough_spec::Scenario;

type Read = Option<Vec<Arc<Scenario>>>;

/// By the path of their file. It holds only while nothing but those files changes.
#[derive(Debug, Default)]
pub struct ScenarioCache(Mutex<BTreeMap<String, (Read, Vec<Diagnostic>)>>);

impl ScenarioCache {
    fn entries(&self) -> MutexGuard<'_, BTreeMap<String, (Read, Vec<Diagnostic>)>> {
        self.0.lock().expect("nothing panics while it is held")
    }

    /// Any file that is not known as a scenario may be one on which they all depend.
    pub fn note_change(&self, path: &str) {
        let mut entries = self.entries();
        if entries.remove(path).is_none() {
            entries.clear();
        }
    }

    /// `sink` is the file's own.
    pub(crate) fn get_or_read(&self, path: &str, sink: &Sink, read: impl FnOnce() -> Read) -> Read {
        let known = self.entries().get(path).cloned();
        let (scenarios, diagnostics) = known.unwrap_or_else(|| {
            let entry = (read(), sink.take());
            self.entries().insert(path.to_owned(), entry.clone());
            entry
        });
        sink.extend(diagnostics);
        scenarios
    }
}
