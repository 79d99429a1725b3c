//! `runthrough run --watch`.

use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::args::RunArgs;
use super::basis::{Basis, Outputs};
use super::terminal::Terminal;
use super::{CommandResult, run};
use crate::discover::Found;
use crate::disk::Disk;

/// Between two looks at the files. It is also the time that an editor gets to finish its save.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A large project is looked at less often: the pause is this many times as long as the look.
const REST_PER_LOOK: u32 = 10;
/// So many runs in a row may be started by what changed during the one before, as that may be its own doing.
const MOST_ECHOES: u32 = 3;

pub fn watch(args: &RunArgs, terminal: &Terminal) -> CommandResult {
    let home = std::env::current_dir().map_err(|error| format!("cannot find the current folder: {error}"))?;
    let find = || {
        // The current folder may be among those that were replaced.
        let _ = std::env::set_current_dir(&home);
        args.suites.find()
    };
    let (network, mut outputs) = (args.caps.network(), Outputs::with_reports(reports(args)));
    let (mut suites, mut echoes) = (find()?, 0);
    loop {
        let (started, began, attempts) = (Instant::now(), SystemTime::now(), run::load(args, &suites)?);
        let basis = |(found, (_, attempt)): (&Found, &(String, _))| {
            Basis::of_load(Disk::new(&found.root, 1), attempt, began).with_program(attempt)
        };
        let bases: Vec<_> = suites.iter().zip(&attempts).map(basis).collect();
        let mut loaded = attempts.iter().flat_map(|(_, attempt)| attempt);
        let may_write = loaded.any(|loaded| loaded.suite.agent.is_some() || !loaded.suite.mcp.is_empty());
        terminal.settle(run::run_loaded(args, attempts, &network, started, terminal));
        outputs.learn(&bases);

        let changed = || changed(&suites, &bases, &outputs);
        let mut excused = changed();
        echoes = if may_write && !excused.is_empty() { echoes + 1 } else { 0 };
        if echoes > MOST_ECHOES {
            let paths = Vec::from_iter(excused.iter().map(|(path, _)| path.as_str())).join(", ");
            terminal.note(&format!("these results may be stale: {paths} changed during the run once more"));
        } else {
            excused.clear();
        }
        terminal.line("\nWatching for changes. Ctrl-C stops.");
        wait_until(|| find().is_ok_and(|found| found != suites) || changed() != excused);
        // If none is found, loading the old ones says what is missing.
        suites = find().unwrap_or(suites);
        terminal.clear_screen();
    }
}

/// Each with the time of its latest change.
fn changed(suites: &[Found], bases: &[Basis], outputs: &Outputs) -> Vec<(String, Option<SystemTime>)> {
    let timed = |found: &Found, path: String| {
        let modified = found.root.join(&path).metadata().and_then(|metadata| metadata.modified()).ok();
        (path, modified)
    };
    let of_suite = |(found, basis): (_, &Basis)| basis.changed(outputs).into_iter().map(move |path| timed(found, path));
    suites.iter().zip(bases).flat_map(of_suite).collect()
}

fn wait_until(has_changed: impl Fn() -> bool) {
    loop {
        let started = Instant::now();
        if has_changed() {
            return std::thread::sleep(SHORTEST_PAUSE);
        }
        std::thread::sleep(SHORTEST_PAUSE.max(started.elapsed() * REST_PER_LOOK));
    }
}

/// The end of the path of each file that the command may write.
fn reports(args: &RunArgs) -> Vec<PathBuf> {
    const IN_OUT: [&str; 5] = ["results.json", "results.md", "report.html", "junit.xml", "index.json"];
    let output = &args.output;
    let named = [&output.junit_file, &output.markdown_file].into_iter().flatten().cloned();
    let end = |path: &Path| path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    IN_OUT.iter().map(|name| output.out.join(name)).chain(named).map(|path| end(&path)).collect()
}
