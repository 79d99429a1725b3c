//! Results, with what their views share: each pack's graph, laid out once.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{Results, Run, Summary, Verdict};

use crate::graph::Layout;

#[derive(Debug, PartialEq)]
pub struct Scene {
    /// Its own list of runs is empty.
    pub results: Results,
    pub summary: Summary,
    /// The page shows the content of each store file once, so a run need show only its changes.
    pub(crate) lists_store_files: bool,
    layouts: BTreeMap<String, Layout>,
    /// Each with its id, in the order of the summary's outlines.
    runs: Vec<(String, Arc<Run>)>,
    indexes: BTreeMap<String, usize>,
}

impl Scene {
    pub fn new(mut results: Results) -> Self {
        results.runs.sort_by_cached_key(Run::key);
        let runs = std::mem::take(&mut results.runs).into_iter().map(|run| (run.id(), Arc::new(run)));
        Self::of_parts(results, runs.collect(), None)
    }

    /// The runs are in the order of their keys. `previous` lends its layouts to the workflows whose shape did not change.
    pub fn of_parts(results: Results, runs: Vec<(String, Arc<Run>)>, previous: Option<&Self>) -> Self {
        let layouts = results.packs.iter().filter_map(|pack| {
            let graph = pack.workflow.as_ref()?;
            let kept = previous.and_then(|scene| scene.layout(&pack.name)?.reused_for(graph));
            Some((pack.name.clone(), kept.unwrap_or_else(|| Layout::new(graph))))
        });
        let indexes = runs.iter().enumerate().map(|(index, (id, _))| (id.clone(), index)).collect();
        let summary = Summary { runs: runs.iter().map(|(_, run)| run.outline()).collect(), results: results.clone() };
        Self { layouts: layouts.collect(), runs, indexes, summary, results, lists_store_files: false }
    }

    /// For a page that is given its runs one at a time.
    #[cfg(feature = "ssr")]
    pub(crate) fn of_summary(summary: &Summary) -> Self {
        Self { summary: summary.clone(), lists_store_files: true, ..Self::new(summary.results.clone()) }
    }

    pub(crate) fn tolerates(&self, run: &Run) -> bool {
        self.summary.index_of(&run.key()).is_some_and(|index| self.summary.tolerates(&self.summary.runs[index]))
    }

    pub fn run(&self, id: &str) -> Option<&Arc<Run>> {
        Some(&self.runs[*self.indexes.get(id)?].1)
    }

    pub fn layout(&self, pack: &str) -> Option<&Layout> {
        self.layouts.get(pack)
    }

    /// Failures, then errors, skips and passes, each in the order of their ids.
    pub fn runs_worst_first(&self) -> Vec<(&str, &Run)> {
        let mut runs: Vec<_> = self.runs.iter().map(|(id, run)| (id.as_str(), &**run)).collect();
        runs.sort_by_key(|(_, run)| worst_first(run.verdict));
        runs
    }

    pub(crate) fn has_several_packs(&self) -> bool {
        self.results.packs.len() > 1
    }
}

pub(crate) fn worst_first(verdict: Verdict) -> impl Ord {
    (verdict == Verdict::Passed, Reverse(verdict))
}
