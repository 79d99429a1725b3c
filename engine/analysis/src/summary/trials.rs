//! How the trials of one scenario, on one provider and source, went together.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{Code, EventKind, Outline, PathCount, Run, Trials, Verdict};

/// An assertion's file, line and column.
type Place = Option<(Arc<str>, u32, u32)>;

/// What the outlines of the trials do not tell.
#[derive(Default)]
pub struct TrialsMeter {
    min_pass_rate: Option<f64>,
    has_problem: bool,
    /// For each assertion: its `pass_threshold`, and the trials in which it held.
    held: BTreeMap<Place, (Option<f64>, usize)>,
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
        for result in run.assertions() {
            let place = result.detail.at.as_ref().map(|at| (at.file.clone(), at.line, at.column));
            own.entry(place).or_insert((result.pass_threshold, true)).1 &=
                !result.verdict.is_red() && result.detail.code != Code::PartialRun;
        }
        for (place, (share, holds)) in own {
            self.held.entry(place).or_insert((share, 0)).1 += usize::from(holds);
        }
    }

    /// `None` unless one ran.
    pub fn finish<'a>(self, runs: impl Iterator<Item = &'a Outline>) -> Option<Trials> {
        let ran: Vec<&Outline> = runs.filter(|run| run.verdict != Verdict::Skipped).collect();
        let key = &ran.first()?.key;
        let (trials, passed) =
            (ran.len() as u32, ran.iter().filter(|run| run.verdict == Verdict::Passed).count() as u32);
        let threshold = self.min_pass_rate.unwrap_or(1.0);
        let reaches = |passed: usize, share: f64| passed as f64 / f64::from(trials) >= share;
        // An assertion that a trial never reached did not hold in it.
        let assertions_meet_theirs =
            !self.has_problem && self.held.values().all(|(share, held)| reaches(*held, share.unwrap_or(1.0)));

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
            met: passed > 0 && (reaches(passed as usize, threshold) || assertions_meet_theirs),
            pass_hat_k: pass_hat_k.collect(),
            paths,
        })
    }
}
