//! The scenarios of a native pack as they were last read, and what it compiled, so that an edit to one costs one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_lang::Patterns;
use runthrough_lang::script::Scripts;
use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::Sink;
use runthrough_results::Diagnostic;
use runthrough_spec::Scenario;

type Read = Option<Vec<Arc<Scenario>>>;

/// It holds only while nothing but the scenarios' files changes.
#[derive(Debug, Default)]
pub struct ScenarioCache(Mutex<Kept>);

#[derive(Debug, Default)]
struct Kept {
    /// By the path of their file.
    scenarios: BTreeMap<String, (Read, Vec<Diagnostic>)>,
    scripts: Option<(Arc<Scripts>, Vec<Diagnostic>)>,
    patterns: Patterns,
}

impl ScenarioCache {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().expect("nothing panics while it is held")
    }

    /// Returns whether the file is known as a scenario. Any other may be one on which they all depend.
    pub fn note_change(&self, path: &str) -> bool {
        let mut kept = self.kept();
        let is_a_scenario = kept.scenarios.remove(path).is_some();
        if !is_a_scenario {
            *kept = Kept::default();
        }
        is_a_scenario
    }

    pub(crate) fn patterns(&self) -> Patterns {
        self.kept().patterns.clone()
    }

    pub(crate) fn scripts(&self, sources: &[Arc<SourceFile>], sink: &Sink) -> Arc<Scripts> {
        let compile = || {
            let own = Sink::default();
            (Arc::new(Scripts::compile(sources, &own)), own.take())
        };
        let (scripts, diagnostics) = self.kept().scripts.get_or_insert_with(compile).clone();
        sink.extend(diagnostics);
        scripts
    }

    /// `sink` is the file's own.
    pub(crate) fn get_or_read(&self, path: &str, sink: &Sink, read: impl FnOnce() -> Read) -> Read {
        let known = self.kept().scenarios.get(path).cloned();
        let (scenarios, diagnostics) = known.unwrap_or_else(|| {
            let entry = (read(), sink.take());
            self.kept().scenarios.insert(path.to_owned(), entry.clone());
            entry
        });
        sink.extend(diagnostics);
        scenarios
    }
}
