//! The run service, as its front doors use it.

use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::drivers::{Offline, Options};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::files::MemoryFiles;
use runthrough_engine::report::Explainer;
use runthrough_engine::service::{Cases, Ending, Loaded, Order, Place, Plan, Unloaded, load};
use runthrough_results::Gates;

const PACK: &str = "format: 1\nname: p\nworkflow: {entry: a, states: {a: {prompt: Help.}}}\nstore: {open: 1}\n";
const GREETS: &str = "turns: [{user: Hi, model: [say: Hello], expect: [content_includes: Hello]}]";
const FAILS: &str = "turns: [{user: Hi, model: [say: Hello], expect: [content_includes: Goodbye]}]";
const IS_JUDGED: &str = "turns: [{user: Hi, model: [say: Hello], expect: [llm_judge: Is kind]}]";
const LACKS_A_KEY: &str = "turns: [{user: Hi, model: [say: Hello], expect: [store: {refunds: {$absent: true}}]}]";

fn files(scenarios: &[&str]) -> MemoryFiles {
    let scenarios = scenarios.iter().enumerate().map(|(index, text)| (format!("scenarios/{index}.yaml"), *text));
    scenarios.chain([("pack.yaml".to_owned(), PACK)]).collect()
}

fn attempt(files: &MemoryFiles) -> Result<Loaded<()>, Unloaded> {
    load(files, Place { root: (), folder: "", entry: "pack.yaml", only: &[] }, &LoadOptions::default())
}

fn gated(deny_skips: bool, deny_warnings: bool) -> Order {
    Order { gates: Gates { deny_skips, deny_warnings, min_coverage: None }, ..Order::default() }
}

/// Each test's ending, and then that of closing.
fn endings(files: &MemoryFiles, order: Order, most_tests: usize) -> Vec<Ending> {
    let (cases, explainer) = (Cases::new(attempt(files).unwrap(), order).unwrap(), Explainer::default());
    let mut endings: Vec<_> =
        (0..cases.list().len().min(most_tests)).map(|index| cases.run(index, &Offline, &explainer)).collect();
    endings.push(cases.close(&Offline, &explainer));
    endings
}

fn is_red(endings: &[Ending]) -> bool {
    endings.iter().any(|ending| matches!(ending, Ending::Failed(_)))
}

#[test]
fn the_tests_of_a_suite_are_red_exactly_when_the_command_is() {
    let mut seen = Vec::new();
    for second in [GREETS, FAILS, IS_JUDGED, LACKS_A_KEY] {
        for order in [gated(false, false), gated(true, false), gated(false, true)] {
            let files = files(&[GREETS, second]);
            let loaded = [attempt(&files).unwrap()];
            let conclusion = Plan::new(&loaded, order.clone()).run(&Offline, |_| (), |_| {}).conclusion;
            let endings = endings(&files, order, usize::MAX);
            assert_eq!(is_red(&endings), conclusion != Conclusion::Passed, "{second}: {endings:?}");
            seen.push(conclusion);
        }
    }
    assert!(seen.contains(&Conclusion::Passed) && seen.contains(&Conclusion::Failed));
}

#[test]
fn what_only_all_runs_show_is_told_once_all_have_run() {
    let (files, explainer) = (files(&[LACKS_A_KEY, GREETS]), Explainer::default());
    let is_told = |ending: &Ending| matches!(ending, Ending::Failed(text) if text.contains("no run had `refunds`"));
    let all = endings(&files, gated(false, true), 2);
    assert!(!is_red(&all[..2]) && is_told(&all[2]), "{all:?}");
    assert!(!is_red(&endings(&files, gated(false, true), 1)));
    let cases = Cases::new(attempt(&files).unwrap(), gated(false, true)).unwrap();
    assert!(is_told(&cases.play_all_and_close(&Offline, &explainer)));

    let loaded = [attempt(&files).unwrap()];
    let filtered =
        Order { options: Options { scenarios: vec!["0".to_owned()], ..Options::default() }, ..gated(false, true) };
    assert_eq!(Plan::new(&loaded, filtered).run(&Offline, |_| (), |_| {}).conclusion, Conclusion::Passed);
}

#[test]
fn a_load_knows_which_changes_outdate_it() {
    let log = r#"[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]"#;
    let mut before = files(&[GREETS, "transcript: log.json\nexpect: [content_includes: Hello]"]);
    before.0.insert("log.json".to_owned(), log.into());
    let inputs = attempt(&before).unwrap().inputs;
    let same_size_log = log.replace("Hello", "Hallo");
    for (path, text, holds) in [
        ("notes.md", Some("Not read."), true),
        ("scenarios/0.yaml", Some(GREETS), true),
        ("scenarios/0.yaml", Some(FAILS), false),
        ("scenarios/0.yaml", None, false),
        ("scenarios/new.yaml", Some(GREETS), false),
        ("log.json", Some(&same_size_log), false),
    ] {
        let mut after = before.clone();
        after.0.remove(path);
        after.0.extend(text.map(|text| (path.to_owned(), text.into())));
        assert_eq!(inputs.outdated(&after, |_| true).next().is_none(), holds, "{path}");
    }
}

#[test]
fn a_load_that_failed_is_outdated_once_its_missing_file_is_there() {
    let mut files = files(&[&format!("data: {{rates: rates.json}}\n{GREETS}")]);
    let inputs = attempt(&files).err().unwrap().inputs;
    assert_eq!(inputs.outdated(&files, |_| true).count(), 0);
    files.0.insert("rates.json".to_owned(), "[1]".into());
    assert_eq!(inputs.outdated(&files, |_| true).count(), 1);
}
