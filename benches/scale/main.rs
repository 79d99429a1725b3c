//! Times the whole process against the cost of only parsing its YAML: `cargo bench --bench scale`.
//!
//! With a suite's folder as an argument, it measures that suite in place of the generated ones.

mod workload;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use wait4::Wait4;

struct Measure {
    milliseconds: f64,
    mebibytes: f64,
}

fn median(repeats: usize, sample: impl FnMut() -> f64) -> f64 {
    // The first sample only warms the file cache.
    let mut samples: Vec<f64> = std::iter::repeat_with(sample).skip(1).take(repeats).collect();
    samples.sort_by(f64::total_cmp);
    samples[repeats / 2]
}

fn run(folder: &Path, repeats: usize) -> Measure {
    let (out, mut mebibytes) = (tempfile::tempdir().unwrap(), 0.0_f64);
    let milliseconds = median(repeats, || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runthrough"));
        command
            .args(["run", "--ci", "--formats", "json,junit", "--out"])
            .arg(out.path())
            .current_dir(folder)
            .stdout(Stdio::null());
        let started = Instant::now();
        let ended = command.spawn().unwrap().wait4().unwrap();
        assert!(ended.status.success(), "the suite in {} did not pass", folder.display());
        mebibytes = mebibytes.max(ended.rusage.maxrss as f64 / f64::from(1 << 20));
        started.elapsed().as_secs_f64() * 1000.0
    });
    Measure { milliseconds, mebibytes }
}

/// One thread takes the parser's events from text that is already in memory, and does nothing with them.
fn floor(folder: &Path) -> f64 {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let texts: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "yaml"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    median(11, || {
        let started = Instant::now();
        std::hint::black_box(
            texts.iter().flat_map(|text| saphyr_parser::Parser::new_from_str(text)).map(Result::unwrap).count(),
        );
        started.elapsed().as_secs_f64() * 1000.0
    })
}

fn generated(write: fn(&Path, usize), size: usize) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), size);
    folder
}

fn main() -> ExitCode {
    if let Some(folder) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        let (whole, floor) = (run(Path::new(&folder), 11), floor(Path::new(&folder)));
        println!(
            "{:.1} ms, {:.0} MiB; {:.2} × the floor of {floor:.1} ms",
            whole.milliseconds,
            whole.mebibytes,
            whole.milliseconds / floor
        );
        return ExitCode::SUCCESS;
    }
    let scenarios = |count| generated(workload::many_scenarios, count);
    let turns = |count| run(generated(workload::one_long_scenario, count).path(), 21).milliseconds;
    let (one, suite) = (run(scenarios(1).path(), 51), scenarios(1_000));
    let (thousand, floor) = (run(suite.path(), 11), floor(suite.path()));
    let (ten_thousand, short, long) = (run(scenarios(10_000).path(), 5), turns(100), turns(1_000));
    let rows = [
        (
            format!("1,000 scenarios: {:.0} ms, against a floor of {floor:.0} ms", thousand.milliseconds),
            thousand.milliseconds / floor,
            3.0,
            "×",
        ),
        ("1,000 scenarios: peak memory".to_owned(), thousand.mebibytes, 100.0, "MiB"),
        (
            format!("10,000 scenarios: {:.0} ms, {:.0} MiB", ten_thousand.milliseconds, ten_thousand.mebibytes),
            ten_thousand.milliseconds / thousand.milliseconds,
            12.0,
            "×",
        ),
        ("1 scenario".to_owned(), one.milliseconds, 10.0, "ms"),
        (format!("1,000 turns: {long:.1} ms, against {short:.1} ms for 100"), long / short, 12.0, "×"),
    ];
    for (what, figure, target, unit) in &rows {
        println!(
            "{what:<56} {figure:>6.1} {unit:<3}  target {target:>3} {unit:<3}  {}",
            if figure <= target { "met" } else { "MISSED" }
        );
    }
    if rows.iter().all(|(_, figure, target, _)| figure <= target) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
