//! Times `runthrough mutate packs/returns-desk` on one thread, from the start of the process to its end.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

const TARGET: Duration = Duration::from_secs(2);
const REPEATS: usize = 9;

fn main() -> ExitCode {
    let out = tempfile::tempdir().expect("a scratch folder can be made");
    let mut command = Command::new(env!("CARGO_BIN_EXE_runthrough"));
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["mutate", "packs/returns-desk", "-j", "1", "--out"])
        .arg(out.path());
    let mut time = || {
        let started = Instant::now();
        let output = command.output().expect("the binary starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..REPEATS).map(|_| time()).collect();
    times.sort();
    let written = std::fs::read(out.path().join("mutants.json")).expect("the report was written");
    let report: runthrough_results::Mutants = serde_json::from_slice(&written).expect("the report can be read");
    let median = times[REPEATS / 2];
    println!(
        "mutate returns-desk: {} mutants in {median:.2?} (median of {REPEATS}; target {TARGET:?})",
        report.mutants.len()
    );
    if median < TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
