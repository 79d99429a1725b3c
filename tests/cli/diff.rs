//! `runthrough diff` and `run --baseline`.

use crate::coverage::desk;
use crate::support::Project;

const THROUGH: &str = "scenarios/through.yaml";
const COMPARE: &str = "diff old/results.json out/results.json";

/// The desk, with its results in `old/` before `change` and in `out/` after it.
fn changed(change: impl FnOnce(&Project)) -> Project {
    let project = desk();
    project.run("run --out old").exits(0);
    change(&project);
    project.run("run");
    project
}

#[test]
fn a_new_failure_exits_1_with_its_first_divergence_and_the_reverse_is_a_fix() {
    let project = changed(|project| project.edit("pack.yaml", "Next: c", "Next: a"));
    project
        .run(COMPARE)
        .exits(1)
        .says("NEWLY FAILING desk: through (passed, now failed)")
        .says("first: path, in turn 1")
        .says("old: b -[Next]-> c")
        .says("new: b -[Next]-> a");
    project.run("diff out/results.json old/results.json").exits(0).says("1 fixed");
    project.run("diff out/results.json out/results.json").exits(0).says("baseline: 1 unchanged");
}

#[test]
fn a_run_that_still_passes_is_listed_if_its_path_calls_or_store_changed() {
    let cases = [
        ("pack.yaml", "Next: c", "Next: d", "first: path, in turn 1"),
        (THROUGH, "id: 1", "id: 2", "new: find {\"id\":2}"),
        ("pack.yaml", "workflow:", "store: {open: 1}\nworkflow:", "first: store, at the end"),
    ];
    for (path, from, to, shown) in cases {
        changed(|project| project.edit(path, from, to)).run(COMPARE).exits(0).says("CHANGED desk: through").says(shown);
    }
}

#[test]
fn a_reworded_reply_or_one_more_assertion_is_no_change() {
    let project = changed(|project| {
        project.edit(THROUGH, "Done.", "Finished.");
        project.edit(THROUGH, "{completed: true}", "{completed: true}, {state_is: c}");
    });
    project.run(COMPARE).exits(0).says("baseline: 1 unchanged");
}

#[test]
fn a_failure_with_the_same_behaviour_points_at_the_assertion() {
    let project = changed(|project| project.edit(THROUGH, "completed: true", "state_is: d"));
    project.run(COMPARE).exits(1).says("old: (no failure)").says("new: state_is fails: expected d; actual c");
}

#[test]
fn an_added_run_is_a_new_failure_only_if_it_is_red() {
    let renamed = |project: &Project| project.edit(THROUGH, "turns:", "name: other\nturns:");
    changed(renamed).run(COMPARE).exits(0).says("1 added, 1 removed, 0 unchanged");
    let project = changed(|project| {
        renamed(project);
        project.edit(THROUGH, "completed: true", "completed: false");
    });
    project.run(COMPARE).exits(1).says("ADDED desk: other (failed)");
}

#[test]
fn a_service_check_is_compared_too() {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: sums"),
        ("scripts/sum.rhai", "fn two() { 2 }"),
        ("checks/sum.yaml", "- {name: two, call: sum.two, returns: 2}"),
    ]);
    project.run("run --out old").exits(0);
    project.edit("scripts/sum.rhai", "{ 2 }", "{ 3 }");
    project.run("run --baseline old/results.json").exits(1).says("NEWLY FAILING sums: check: two");
}

#[test]
fn the_markdown_keeps_names_as_text_and_the_html_has_both_paths() {
    let project = desk();
    project.edit(THROUGH, "turns:", "name: '<b>@all'\nturns:");
    project.run("run --out old").exits(0);
    project.edit("pack.yaml", "Next: c", "Next: d");
    project.run("run").exits(0);
    project.run(&format!("{COMPARE} --formats json,markdown,html")).exits(0);
    assert!(project.read("out/diff.md").contains("- desk: &lt;b&gt;\\@all (passed)"));
    assert!(project.read("out/diff.html").contains("the old path dashed and the new path solid"));
    assert!(project.read("out/diff.json").contains("\"kind\": \"changed\""));
}

#[test]
fn the_baseline_may_be_the_file_that_the_run_replaces_and_a_refused_run_keeps_it() {
    let project = desk();
    project.run("run").exits(0);
    project.edit("pack.yaml", "Next: c", "Next: nowhere");
    project.run("run --baseline out/results.json").exits(2);
    project.edit("pack.yaml", "Next: nowhere", "Next: d");
    project.run("run --baseline ./out/results.json --formats json,markdown,html").exits(0).says("1 changed");
    assert!(project.read("out/results.md").starts_with("# Compared with the baseline"));
    assert!(project.read("out/report.html").contains("Compared with the baseline"));
    project.run("run --baseline out/results.json").exits(0).says("baseline: 1 unchanged");
}

#[test]
fn runs_that_a_filter_leaves_out_are_not_called_removed() {
    let project = desk();
    project.write("scenarios/second.yaml", project.read(THROUGH));
    project.run("run --out old").exits(0);
    project.run("run --baseline old/results.json --scenario second").exits(0).says("baseline: 1 unchanged");
}

#[test]
fn a_file_that_is_missing_or_holds_no_results_exits_2() {
    let project = desk();
    project.run("run --baseline none.json").exits(2).says("cannot read none.json");
    project.run("run").exits(0);
    project.run("diff pack.yaml out/results.json").exits(2).says("not a Runthrough results file");
    project.write("empty.json", r#"{"format": 1, "runs": []}"#);
    project.run("diff out/results.json empty.json").exits(2).says("holds no run");
}

const RANDOM_AGENT: &str = r#"
import json, os, sys, uuid
for line in sys.stdin:
    ids = [str(uuid.uuid4()) for _ in range(6)]
    refunds = {id: {"id": id, "amount": int(os.environ["AMOUNT"]) + n} for n, id in enumerate(ids)}
    call = {"name": "refund", "arguments": {"key": ids[0], "all": refunds}, "result": "ok"}
    print(json.dumps({"reply": f"It is {ids[0]}.", "tool_calls": [call], "store": {"refunds": refunds}}))
"#;

#[test]
fn what_the_pack_calls_volatile_is_no_difference_and_all_beside_it_is() {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: p\nagent: {command: [python3, agent.py]}\n"),
        ("agent.py", RANDOM_AGENT),
        ("scenarios/a.yaml", "turns: [{user: Refund it., expect: [tools_called: refund]}]"),
    ]);
    let run = |arguments: &str, amount| project.run_with(arguments, &[("AMOUNT", amount)]).exits(0);
    run("run --out old", "10");
    run("run --baseline old/results.json", "10").says("CHANGED p: a");
    // The baseline was made before the pattern was added.
    project.write("pack.yaml", project.read("pack.yaml") + "recordings: {volatile: ['^[0-9a-f-]{36}$']}");
    run("run --baseline old/results.json", "10").says("baseline: 1 unchanged");
    project.run(COMPARE).exits(0).says("baseline: 1 unchanged");
    run("run --baseline old/results.json", "11").says("CHANGED p: a").says(r#""<volatile>":{"amount":11"#);
}
