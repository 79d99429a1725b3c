//! How the trials of one scenario, on one provider and source, went together.

use std::collections::BTreeMap;

use runthrough_results::{Code, EventKind, Outline, PathCount, Run, Trials, Verdict};

use super::rules::{Place, place};

/// What the outlines of the trials do not tell.
#[derive(Default)]
pub struct TrialsMeter {
    min_pass_rate: Option<f64>,
    has_problem: bool,
    assertions: BTreeMap<Place, Record>,
}

/// How one assertion went.
#[derive(Default)]
struct Record {
    pass_threshold: Option<f64>,
    /// The trials in which it held, in which it was broken, and to which it did not apply.
    held: usize,
    broken: usize,
    idle: usize,
}

impl Record {
    /// Of the trials in which it was decided. No pass rate of the scenario excuses falling short of this.
    fn misses_its_threshold(&self) -> bool {
        self.pass_threshold.is_some_and(|share| !reaches(self.held, self.held + self.broken, share))
    }

    /// One that a trial never reached did not hold in it.
    fn is_enough_alone(&self, trials: usize) -> bool {
        reaches(self.held, trials - self.idle, self.pass_threshold.unwrap_or(1.0))
    }
}

fn reaches(passed: usize, of: usize, share: f64) -> bool {
    of == 0 || passed as f64 / of as f64 >= share
}

impl TrialsMeter {
    pub fn add(&mut self, run: &Run) {
        if run.verdict == Verdict::Skipped {
            return;
        }
        // Of the scenarios of one task, the strictest counts.
        self.min_pass_rate = Some(run.min_pass_rate.unwrap_or(1.0).max(self.min_pass_rate.unwrap_or(0.0)));
        self.has_problem |= run.trial_of.is_some() && run.verdict.is_red();
        self.has_problem |= run.events.iter().any(|event| matches!(event.kind, EventKind::Problem { .. }));
        let mut own = BTreeMap::new();
        for result in
            run.assertions().filter(|result| result.detail.code != Code::PartialRun || result.verdict.is_red())
        {
            let verdict = if result.untested { Verdict::Skipped } else { result.verdict };
            let (_, worst) = own.entry(place(result)).or_insert((result.pass_threshold, verdict));
            *worst = verdict.max(*worst);
        }
        for (place, (pass_threshold, verdict)) in own {
            let record = self.assertions.entry(place).or_insert(Record { pass_threshold, ..Record::default() });
            *match verdict {
                Verdict::Passed => &mut record.held,
                Verdict::Skipped => &mut record.idle,
                Verdict::Failed | Verdict::Error => &mut record.broken,
            } += 1;
        }
    }

    /// `None` unless one ran.
    pub fn finish<'a>(self, runs: impl Iterator<Item = &'a Outline>) -> Option<Trials> {
        let ran: Vec<&Outline> = runs.filter(|run| run.verdict != Verdict::Skipped).collect();
        let key = &ran.first()?.key;
        let (trials, passed) =
            (ran.len() as u32, ran.iter().filter(|run| run.verdict == Verdict::Passed).count() as u32);
        let threshold = self.min_pass_rate.unwrap_or(1.0);
        let records = || self.assertions.values();
        let assertions_meet_theirs = !self.has_problem && records().all(|record| record.is_enough_alone(ran.len()));
        let is_excused = reaches(passed as usize, ran.len(), threshold) || assertions_meet_theirs;

        let mut paths = BTreeMap::new();
        ran.iter().for_each(|run| *paths.entry(&run.path).or_insert(0) += 1);
        let mut paths: Vec<_> =
            paths.into_iter().map(|(path, count)| PathCount { path: path.clone(), count }).collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.count));
        // C(passed, k) / C(trials, k), one factor at a time.
        let pass_hat_k = (0..trials).scan(1.0, |chance, drawn| {
            *chance *= f64::from(passed.saturating_sub(drawn)) / f64::from(trials - drawn);
            Some(*chance)
        });
        Some(Trials {
            pack: key.pack.clone(),
            scenario: ran[0].task().1.to_owned(),
            provider: key.provider.clone(),
            source: key.source,
            trials,
            passed,
            threshold,
            met: passed > 0 && is_excused && !records().any(Record::misses_its_threshold),
            pass_hat_k: pass_hat_k.collect(),
            paths,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_to_which_an_assertion_did_not_apply_counts_neither_way() {
        let record = |held, broken, idle| Record { pass_threshold: Some(0.75), held, broken, idle };
        assert!(record(1, 1, 8).misses_its_threshold());
        assert!(!record(3, 1, 6).misses_its_threshold() && record(3, 1, 6).is_enough_alone(10));
        // Six trials never reached it.
        assert!(!record(3, 1, 0).is_enough_alone(10));
    }
}
