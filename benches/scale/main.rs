//! Times the whole process against the cost of only parsing its YAML: `cargo bench --bench scale`.
//!
//! An argument names one group of figures, such as `logs`, or the folder of a suite to measure in place of ours.

mod logs;
mod packs;
mod workload;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use runthrough_results::Exploration;
use serde_json::Value;
use wait4::Wait4;

use crate::packs::Home;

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

const RUN: &str = "run --ci --formats json,junit";

/// `arguments` are split at spaces.
fn measure(folder: &Path, arguments: &str, repeats: usize) -> Measure {
    let mut mebibytes = 0.0_f64;
    let milliseconds = median(repeats, || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runthrough"));
        command.args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null());
        let started = Instant::now();
        let ended = command.spawn().unwrap().wait4().unwrap();
        assert!(ended.status.success(), "`{arguments}` failed in {}", folder.display());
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

fn generated(write: impl Fn(&Path)) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path());
    folder
}

/// Prints each figure beside its target.
#[derive(Default)]
struct Table {
    has_miss: bool,
}

impl Table {
    fn row(&mut self, what: &str, figure: f64, target: f64, unit: &str) {
        self.print(what, figure, target, unit, figure <= target);
    }

    fn at_least(&mut self, what: &str, figure: f64, target: f64) {
        self.print(what, figure, target, "×", figure >= target);
    }

    fn print(&mut self, what: &str, figure: f64, target: f64, unit: &str, is_met: bool) {
        self.has_miss |= !is_met;
        let outcome = if is_met { "met" } else { "MISSED" };
        println!("{what:<64} {figure:>6.1} {unit:<3}  target {target:>3} {unit:<3}  {outcome}");
    }

    fn ratio(&mut self, what: &str, milliseconds: f64, against: f64, target: f64) {
        self.row(
            &format!("{what}: {milliseconds:.1} ms, against {against:.1} ms"),
            milliseconds / against,
            target,
            "×",
        );
    }

    fn memory(&mut self, what: &str, measured: &Measure, target: f64) {
        self.row(
            &format!("{what}: peak memory, in {:.0} ms", measured.milliseconds),
            measured.mebibytes,
            target,
            "MiB",
        );
    }
}

fn many_scenarios(table: &mut Table) {
    let [one, thousand, many] =
        [1, 1_000, 10_000].map(|count| generated(|folder| workload::many_scenarios(folder, count)));
    table.row("1 scenario", measure(one.path(), RUN, 51).milliseconds, 10.0, "ms");
    let (small, large) = (measure(thousand.path(), RUN, 11), measure(many.path(), RUN, 3));
    table.ratio("1,000 scenarios to the floor", small.milliseconds, floor(thousand.path()), 1.2);
    table.memory("1,000 scenarios", &small, 100.0);
    table.ratio("10,000 scenarios to 1,000", large.milliseconds, small.milliseconds, 12.0);
    table.memory("run of 10,000", &large, 250.0);
    for shard in 1..=2 {
        measure(many.path(), &format!("run --ci --shard {shard}/2 --out {shard}"), 1);
    }
    let readers = [
        ("merge", "1/results.json 2/results.json --out merged"),
        ("diff", "out/results.json merged/results.json"),
        ("report", "out/results.json"),
    ];
    for (command, arguments) in readers {
        table.memory(
            &format!("{command} of 10,000"),
            &measure(many.path(), &format!("{command} {arguments}"), 1),
            250.0,
        );
    }
}

fn long_conversations(table: &mut Table) {
    type Writer = fn(&Path, usize);
    let kinds: [(&str, Writer); 2] =
        [("1,000 turns to 100", workload::one_long_scenario), ("the same, with a growing store", packs::growing_store)];
    for (what, write) in kinds {
        let [long, short] = [1_000, 100].map(|turns| measure(generated(|folder| write(folder, turns)).path(), RUN, 21));
        table.ratio(what, long.milliseconds, short.milliseconds, 12.0);
    }
}

fn large_databases(table: &mut Table) {
    let run = |home, loans, scenarios| {
        measure(generated(|folder| packs::database(folder, home, loans, scenarios)).path(), RUN, 5)
    };
    for (what, home) in [("2 MB in store_files", Home::StoreFiles), ("2 MB in data", Home::Data)] {
        let (large, small) = (run(home, 4_500, 1_000), run(home, 5, 1_000));
        table.ratio(&format!("{what} to 5 records"), large.milliseconds, small.milliseconds, 3.0);
        table.memory(what, &large, 150.0);
    }
    table.memory("2 MB in store, 40 scenarios", &run(Home::Store, 4_500, 40), 200.0);
}

fn large_workflows(table: &mut Table) {
    let time = |states, arguments| {
        measure(generated(|folder| packs::many_states(folder, states)).path(), arguments, 7).milliseconds
    };
    table.ratio("3,000 states: validate to run", time(3_000, "validate"), time(3_000, RUN), 1.0);
    table.ratio(
        "generate: 1,000 states to 100",
        time(1_000, "generate --dry-run"),
        time(100, "generate --dry-run"),
        12.0,
    );
}

fn reused_agent(table: &mut Table) {
    let [many, one] =
        [200, 1].map(|count| measure(generated(|folder| packs::slow_agent(folder, count)).path(), RUN, 3));
    table.ratio("200 scenarios on a reused agent to 1", many.milliseconds, one.milliseconds, 5.0);
}

fn many_logs(table: &mut Table) {
    let texts = logs::texts(10_000);
    let bare_parse = median(5, || {
        let started = Instant::now();
        texts.iter().for_each(|text| drop(std::hint::black_box(serde_json::from_str::<Value>(text).unwrap())));
        started.elapsed().as_secs_f64() * 1000.0
    });
    let folders =
        [generated(|folder| logs::as_files(folder, &texts)), generated(|folder| logs::as_lines(folder, &texts))];
    println!("the logs hold {} MB", texts.iter().map(String::len).sum::<usize>() / 1_000_000);
    // A child's peak memory is never less than its parent's was when it started.
    drop(texts);
    for (what, folder) in ["10,000 log files", "10,000 logs in one file"].into_iter().zip(folders) {
        let measured = measure(folder.path(), RUN, 3);
        table.ratio(&format!("{what} to a bare parse"), measured.milliseconds, bare_parse, 4.0);
        table.memory(what, &measured, 200.0);
    }
}

fn exploring(table: &mut Table) {
    let (wallet, out) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/wallet"), tempfile::tempdir().unwrap());
    let explore = |more: &str| measure(out.path(), &format!("explore {} {more}", wallet.display()), 3);
    let (empty, whole) = (explore("-j 1 --max-steps 200"), explore("-j 1 --require-complete"));
    let report: Exploration =
        serde_json::from_slice(&std::fs::read(out.path().join("out/explore.json")).unwrap()).unwrap();
    let (steps, positions) = (report.packs[0].steps as f64, report.packs[0].positions as f64);

    let python = Command::new("python3").arg(wallet.join("stateful.py")).current_dir(out.path()).output().unwrap();
    let theirs: f64 = String::from_utf8_lossy(&python.stdout).trim().parse().expect("python3 has hypothesis");
    let ours = steps / whole.milliseconds * 1000.0;
    table.at_least(
        &format!("explore: {ours:.0} steps a second, against Hypothesis's {theirs:.0}"),
        ours / theirs,
        25.0,
    );
    let each = (whole.mebibytes - empty.mebibytes) * 1024.0 / positions;
    table.row(&format!("explore: memory for each of {positions} positions"), each, 1.0, "KiB");
    exploring_much_data(table);
    exploring_python(table);
}

/// Its one tool writes to one order, in a store of so many.
fn with_orders(orders: usize, files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let order =
        |number| format!(r#""W{number}": {{"status": "delivered", "notes": 0, "text": "{}"}}"#, "word ".repeat(30));
    let data = format!("{{{}}}", Vec::from_iter((0..orders).map(order)).join(","));
    for (path, text) in files.iter().copied().chain([("orders.json", data.as_str())]) {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn exploring_much_data(table: &mut Table) {
    const PACK: &str = "format: 1\nname: orders\nstore_files: {orders: orders.json}\n\
        workflow: {entry: desk, states: {desk: {prompt: Help., tools: [note]}}}\n\
        tools: {note: {run: desk.note, parameters: {properties: {order_id: {type: string}}, required: [order_id]}}}\n";
    const SCRIPT: &str =
        "fn note(args) { if args.order_id in store.orders { store.orders[args.order_id].notes += 1; } }";
    let pack = with_orders(10_000, &[("pack.yaml", PACK), ("scripts/desk.rhai", SCRIPT)]);
    let peak = measure(pack.path(), "explore -j 1 --max-steps 200000", 1).mebibytes;
    table.row("explore: 200,000 steps on a store of 2 MB", peak, 250.0, "MiB");
}

fn exploring_python(table: &mut Table) {
    const PACK: &str = "format: 1\nname: orders\nagent: {python: 'agent:desk'}\n";
    const STEPS: f64 = 20_000.0;
    for (orders, size, least) in [(10, "little data", 2_000.0), (15_000, "3 MB", 300.0)] {
        let pack = with_orders(orders, &[("pack.yaml", PACK), ("agent.py", include_str!("orders.py"))]);
        let time = |steps: f64| measure(pack.path(), &format!("explore -j 1 --max-steps {steps}"), 1).milliseconds;
        let tries = STEPS / (time(STEPS + 1_000.0) - time(1_000.0)) * 1_000.0;
        table.print(&format!("explore: a Python agent on {size}"), tries, least, "tries/s", tries >= least);
    }
}

fn users_suite(folder: &Path) {
    let out = tempfile::tempdir().unwrap();
    let (whole, floor) = (measure(folder, &format!("{RUN} --out {}", out.path().display()), 11), floor(folder));
    let times = whole.milliseconds / floor;
    println!("{:.1} ms, {:.0} MiB; {times:.2} × the floor of {floor:.1} ms", whole.milliseconds, whole.mebibytes);
}

fn main() -> ExitCode {
    type Group = fn(&mut Table);
    let groups: [(&str, Group); 7] = [
        ("explore", exploring),
        ("scenarios", many_scenarios),
        ("turns", long_conversations),
        ("databases", large_databases),
        ("workflows", large_workflows),
        ("reuse", reused_agent),
        ("logs", many_logs),
    ];
    let mut table = Table::default();
    match std::env::args().skip(1).find(|argument| !argument.starts_with("--")) {
        None => groups.iter().for_each(|(_, group)| group(&mut table)),
        Some(argument) => match groups.iter().find(|(name, _)| *name == argument) {
            Some((_, group)) => group(&mut table),
            None => users_suite(Path::new(&argument)),
        },
    }
    if table.has_miss { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
