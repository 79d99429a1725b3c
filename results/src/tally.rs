//! Counts by verdict.

use std::fmt;

use crate::{Diagnostic, Results, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub skipped: usize,
    /// Of those that passed.
    pub smoke_tests: usize,
    /// The errors of packs, which are no runs.
    pub pack_errors: usize,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.passed + self.failed + self.errors + self.skipped
    }
}

impl FromIterator<Verdict> for Tally {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Passed => &mut tally.passed,
                Verdict::Failed => &mut tally.failed,
                Verdict::Error => &mut tally.errors,
                Verdict::Skipped => &mut tally.skipped,
            } += 1;
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed", self.passed)?;
        match self.smoke_tests {
            0 => {}
            1 => write!(f, " (1 only as a smoke test)")?,
            several => write!(f, " ({several} only as smoke tests)")?,
        }
        write!(f, ", {} failed", self.failed)?;
        if self.errors > 0 {
            write!(f, ", {} could not finish", self.errors)?;
        }
        if self.skipped > 0 {
            write!(f, ", {} skipped", self.skipped)?;
        }
        match self.pack_errors {
            0 => Ok(()),
            1 => write!(f, ", 1 error in the suite"),
            several => write!(f, ", {several} errors in the suite"),
        }
    }
}

impl Results {
    /// Runs and service checks together.
    pub fn tally(&self) -> Tally {
        self.tally_with(self.runs.iter().map(|run| (run.verdict, run.is_smoke_test)))
    }

    /// For runs that are given as their verdicts, each with whether it is a smoke test.
    pub(crate) fn tally_with(&self, runs: impl Iterator<Item = (Verdict, bool)> + Clone) -> Tally {
        let smoke_tests = runs.clone().filter(|run| *run == (Verdict::Passed, true)).count();
        let verdicts = runs.map(|(verdict, _)| verdict).chain(self.checks.iter().map(|check| check.verdict));
        Tally { smoke_tests, pack_errors: self.pack_errors().count(), ..verdicts.collect() }
    }

    /// Each with its pack's name.
    pub fn pack_errors(&self) -> impl Iterator<Item = (&str, &Diagnostic)> {
        self.packs.iter().flat_map(|pack| pack.errors.iter().map(|error| (pack.name.as_str(), error)))
    }
}
