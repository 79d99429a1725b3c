//! Counts the conversations that broke each invariant, and each assertion on logs.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{AssertionResult, RuleCount, Run, Verdict};

/// A rule's file, line and column.
pub type Place = Option<(Arc<str>, u32, u32)>;

pub fn place(result: &AssertionResult) -> Place {
    result.detail.at.as_ref().map(|at| (at.file.clone(), at.line, at.column))
}

pub fn is_counted(run: &Run, result: &AssertionResult) -> bool {
    is_log(run) || result.invariant.is_some()
}

pub fn empty_count(run: &Run, result: &AssertionResult) -> RuleCount {
    RuleCount {
        pack: run.pack.clone(),
        name: result.invariant.clone().unwrap_or_else(|| result.name.clone()),
        is_invariant: result.invariant.is_some(),
        at: result.detail.at.clone(),
        ..RuleCount::default()
    }
}

pub fn is_log(run: &Run) -> bool {
    run.provider == "transcript"
}

#[derive(Default)]
pub struct RuleMeter(BTreeMap<Place, RuleCount>);

impl RuleMeter {
    pub fn add(&mut self, run: &Run) {
        // An assertion on every turn counts once, by its worst verdict.
        let mut worst = BTreeMap::<Place, &AssertionResult>::new();
        for result in run.assertions().filter(|result| is_counted(run, result)) {
            let known = worst.entry(place(result)).or_insert(result);
            if result.verdict > known.verdict {
                *known = result;
            }
        }
        for (place, result) in worst {
            let rule = self.0.entry(place).or_insert_with(|| empty_count(run, result));
            rule.runs += 1;
            rule.logs += u32::from(is_log(run));
            match result.verdict {
                Verdict::Failed => rule.broken_by.push(run.id()),
                Verdict::Error => rule.errors += 1,
                Verdict::Skipped => rule.skipped += 1,
                Verdict::Passed => rule.untested += u32::from(result.untested),
            }
        }
    }

    pub fn finish(self) -> impl Iterator<Item = RuleCount> {
        self.0.into_values()
    }
}
