//! Results, with what their views share: each pack's graph, laid out once, and each run's row.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Results, Run, Summary, Verdict};
use serde_json::json;

use crate::graph::Layout;
use crate::place::run_anchor;
use crate::row::row;

#[derive(Debug, PartialEq)]
pub struct Scene {
    /// Its own list of runs is empty.
    pub results: Results,
    pub summary: Summary,
    /// The page holds each prompt and store file once, so a run need only name them.
    pub(crate) shares_texts: bool,
    layouts: BTreeMap<String, Layout>,
    /// Each with its id, in the order of the summary's outlines.
    runs: Vec<(String, Arc<Run>)>,
    rows: Vec<Arc<str>>,
    indexes: BTreeMap<String, usize>,
}

impl Scene {
    pub fn new(mut results: Results) -> Self {
        results.runs.sort_by_cached_key(Run::key);
        let runs = std::mem::take(&mut results.runs).into_iter().map(|run| (run.id(), Arc::new(run)));
        Self::of_parts(results, runs.collect(), None)
    }

    /// The runs are in the order of their keys. `previous` lends what it made of the runs and workflows that did not change.
    pub fn of_parts(results: Results, runs: Vec<(String, Arc<Run>)>, previous: Option<&Self>) -> Self {
        let layouts = results.packs.iter().filter_map(|pack| {
            let graph = pack.workflow.as_ref()?;
            let kept = previous.and_then(|scene| scene.layout(&pack.name)?.reused_for(graph));
            Some((pack.name.clone(), kept.unwrap_or_else(|| Layout::new(graph))))
        });
        let digested = runs.iter().map(|(id, run)| {
            let kept = previous.and_then(|scene| {
                let index = *scene.indexes.get(id).filter(|index| Arc::ptr_eq(&scene.runs[**index].1, run))?;
                Some((scene.summary.runs[index].clone(), scene.rows[index].clone()))
            });
            kept.unwrap_or_else(|| (run.outline(), row(run).into()))
        });
        let (outlines, rows) = digested.unzip();
        let indexes = runs.iter().enumerate().map(|(index, (id, _))| (id.clone(), index)).collect();
        let summary = Summary { runs: outlines, results: results.clone() };
        Self { layouts: layouts.collect(), runs, rows, indexes, summary, results, shares_texts: false }
    }

    /// For a page that is given its runs one at a time.
    #[cfg(feature = "ssr")]
    pub(crate) fn of_summary(summary: &Summary) -> Self {
        Self { summary: summary.clone(), shares_texts: true, ..Self::new(summary.results.clone()) }
    }

    /// The JSON that a `<run-list>` is given. `stale` has the ids of the runs whose files have changed since.
    pub fn listing(&self, stale: &BTreeSet<String>) -> String {
        self.listing_of(&self.rows, stale)
    }

    pub(crate) fn listing_of(&self, rows: &[Arc<str>], stale: &BTreeSet<String>) -> String {
        let tolerated = self.summary.runs.iter().filter(|run| self.summary.tolerates(run));
        let marks = json!({
            "within the pass rate": Vec::from_iter(tolerated.map(|run| run_anchor(&run.key.id()))),
            "stale": Vec::from_iter(stale.iter().map(|id| run_anchor(id))),
        });
        let rules = json!(Vec::from_iter(crate::rules::listed(&self.results).map(crate::rules::name_of)));
        format!(r#"{{"rules":{rules},"marks":{marks},"rows":[{}]}}"#, rows.join(","))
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
