//! The files that results were made from. `--watch` and `ui` both ask this whether the results are still true.

mod program;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use runthrough_engine::service::{Inputs, Unloaded};

use self::program::Program;
use crate::discover::{Loaded, inputs_of};
use crate::disk::{Disk, Stamp, slashed};

/// A file system may give two writes the same time if they are as close as this.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

pub struct Basis {
    disk: Disk,
    inputs: Inputs,
    /// Of the inputs that were at rest before the load. While its stamp stays, one need not be read again.
    at_rest: BTreeMap<String, Stamp>,
    program: Option<Program>,
}

impl Basis {
    /// For runs that start nothing. The load read the `disk`, and `began` then.
    pub fn of_load(disk: Disk, attempt: &Result<Loaded, Unloaded>, began: SystemTime) -> Self {
        let inputs = inputs_of(attempt).clone();
        let at_rest = inputs.paths().filter_map(|path| {
            let stamp = Stamp::of(&disk.root().join(path)).filter(|stamp| stamp.modified + COARSEST_CLOCK < began)?;
            Some((path.to_owned(), stamp))
        });
        Self { at_rest: at_rest.collect(), disk, inputs, program: None }
    }

    /// Also the files that no load reads: the `.env` files, and the code of the suite's agent and servers.
    pub fn with_program(self, attempt: &Result<Loaded, Unloaded>) -> Self {
        let suite = attempt.as_ref().ok().map(|loaded| &loaded.suite);
        Self { program: Some(Program::of(self.disk.root(), suite, &self.inputs)), ..self }
    }

    /// The files and folders that differ now, by their paths from the suite's folder if they are in it.
    pub fn changed(&self, outputs: &Outputs) -> Vec<String> {
        let may_have_changed = |path: &str| {
            self.at_rest.get(path).is_none_or(|stamp| Stamp::of(&self.disk.root().join(path)) != Some(*stamp))
        };
        let mut changed: Vec<_> = self.inputs.outdated(&self.disk, may_have_changed).map(str::to_owned).collect();
        if let Some(program) = &self.program {
            let edited = program.changed().into_iter().filter(|path| !outputs.hold(path, program));
            changed.extend(edited.map(|path| slashed(path.strip_prefix(&program.root).unwrap_or(&path))));
        }
        changed
    }
}

/// Tells what runs write beside their agent's code from what the user edits there, by when it is written.
#[derive(Default)]
pub struct Outputs {
    /// The command's own.
    reports: Vec<PathBuf>,
    /// A run cannot have rested on a file that came to be during it.
    made: BTreeSet<PathBuf>,
    during_last_run: BTreeSet<PathBuf>,
    during_last_two: BTreeSet<PathBuf>,
}

impl Outputs {
    pub fn with_reports(reports: Vec<PathBuf>) -> Self {
        Self { reports, ..Self::default() }
    }

    /// For when the runs on these bases have just ended.
    pub fn learn<'a>(&mut self, bases: impl IntoIterator<Item = &'a Basis>) {
        let mut written = BTreeSet::new();
        for program in bases.into_iter().filter_map(|basis| basis.program.as_ref()) {
            let changed = Vec::from_iter(program.changed().into_iter().filter(|path| !program::is_hand_written(path)));
            self.made.extend(changed.iter().filter(|path| !program.had(path)).cloned());
            written.extend(changed);
        }
        self.during_last_two = &written & &self.during_last_run;
        self.during_last_run = written;
    }

    fn hold(&self, path: &Path, program: &Program) -> bool {
        self.during_last_two.contains(path)
            || self.made.contains(path) && !program.had(path)
            || self.reports.iter().any(|report| path.ends_with(report))
    }
}
