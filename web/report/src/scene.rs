//! Results, with what their views share: each pack's graph, laid out once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use runthrough_results::{Results, Run, Verdict};

use crate::graph::Layout;

#[derive(Debug, PartialEq)]
pub struct Scene {
    pub results: Results,
    layouts: BTreeMap<String, Layout>,
    /// Each run's index, by its id.
    runs: BTreeMap<String, usize>,
}

impl Scene {
    /// `previous` lends its layouts to the workflows whose shape did not change.
    pub fn new(results: Results, previous: Option<&Self>) -> Self {
        let layouts = results.packs.iter().filter_map(|pack| {
            let graph = pack.workflow.as_ref()?;
            let kept = previous.and_then(|scene| scene.layout(&pack.name)?.reused_for(graph));
            Some((pack.name.clone(), kept.unwrap_or_else(|| Layout::new(graph))))
        });
        let runs = results.runs.iter().enumerate().map(|(index, run)| (run.id(), index)).collect();
        Self { layouts: layouts.collect(), runs, results }
    }

    pub fn run(&self, id: &str) -> Option<&Run> {
        self.results.runs.get(*self.runs.get(id)?)
    }

    pub fn layout(&self, pack: &str) -> Option<&Layout> {
        self.layouts.get(pack)
    }

    /// Failures, then errors, skips and passes, each in the order of their ids.
    pub fn runs_worst_first(&self) -> Vec<&Run> {
        let mut runs: Vec<_> = self.results.runs.iter().collect();
        runs.sort_by_key(|run| worst_first(run.verdict));
        runs
    }

    pub(crate) fn has_several_packs(&self) -> bool {
        self.results.packs.len() > 1
    }
}

pub(crate) fn worst_first(verdict: Verdict) -> impl Ord {
    (verdict == Verdict::Passed, Reverse(verdict))
}
