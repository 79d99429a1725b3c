//! Finds the assertions whose `when` no run met. Each skip alone is what the suite asked for.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::{RuleCount, Run, Verdict};

use super::rules::{Place, empty_count, is_counted, place};

#[derive(Default)]
pub struct UnmetMeter {
    applied: BTreeSet<Place>,
    skipped: BTreeMap<Place, RuleCount>,
}

impl UnmetMeter {
    pub fn add(&mut self, run: &Run) {
        let mut skipped = BTreeMap::new();
        for result in run.assertions().filter(|result| !is_counted(run, result)) {
            if result.verdict != Verdict::Skipped || result.needed_judge {
                self.applied.insert(place(result));
            } else if run.verdict == Verdict::Passed {
                // A run that did not pass also skips the checks that it never reached.
                skipped.insert(place(result), result);
            }
        }
        for (place, result) in skipped {
            let rule = self.skipped.entry(place).or_insert_with(|| empty_count(run, result));
            rule.runs += 1;
            rule.untested += 1;
        }
    }

    pub fn finish(self) -> impl Iterator<Item = RuleCount> {
        self.skipped.into_iter().filter(move |(place, _)| !self.applied.contains(place)).map(|(_, rule)| rule)
    }
}
