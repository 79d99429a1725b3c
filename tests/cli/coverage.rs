//! Coverage in the reports, and its gate.

use crate::support::Project;

const PACK: &str = "\
format: 1
name: desk
workflow:
  entry: a
  states:
    a: {prompt: A, tools: [find], on_event: {Next: b}}
    b:
      prompt: B
      on_event:
        Next: c
        Quit: d
    c: {terminal: true}
    d: {terminal: true}
tools:
  find: {result: found}
  erase: {result: gone}
";

const THROUGH: &str = "\
turns:
  - user: Hi
    model: [{call: {find: {id: 1}}}, {transition: Next}, {transition: Next}, {say: Done.}]
    expect: [{completed: true}]
";

/// One scenario goes from `a` through `b` to `c` in one turn. Nothing takes `Quit`, on line 11.
pub fn desk() -> Project {
    Project::new(&[("pack.yaml", PACK), ("scenarios/through.yaml", THROUGH)])
}

#[test]
fn a_state_crossed_within_a_turn_is_covered_and_each_miss_has_its_line() {
    let project = desk();
    project
        .run("run --formats json,markdown")
        .exits(0)
        .says("coverage of desk: 3/4 states, 2/3 transitions (66.6%), 1/2 tools")
        .says("missed transition b -[Quit]-> d (pack.yaml:11)")
        .says("missed state d (pack.yaml:13)")
        .says("missed tool erase (pack.yaml:16)");
    assert_eq!(project.results()["packs"][0]["coverage"]["states"]["missed"], serde_json::json!([3]));
    assert!(project.read("out/results.md").contains("missed state d (pack.yaml:13)"));
}

#[test]
fn a_failing_run_covers_nothing() {
    let project = desk();
    project.edit("scenarios/through.yaml", "completed: true", "completed: false");
    project.run("run").exits(1).says("0/4 states, 0/3 transitions (0%), 0/2 tools");
}

#[test]
fn a_call_that_never_reached_its_tool_does_not_cover_it() {
    let project = desk();
    project.edit("scenarios/through.yaml", "{call: {find: {id: 1}}}", "{call: erase}");
    project.edit("scenarios/through.yaml", "{completed: true}", "{tool_failed: erase}");
    project.run("run").exits(0).says("0/2 tools");
}

#[test]
fn the_gate_is_on_transitions_and_does_not_round_up() {
    let project = desk();
    project.run("run --min-coverage 66.6").exits(0);
    project.run("run --min-coverage 66.7").exits(1).says("`desk` covers 66.6% of its transitions");
    project.run("run --min-coverage 101").exits(2);
}

#[test]
fn a_gate_with_no_transition_to_cover_is_refused() {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: flat\nworkflow: {entry: a, states: {a: {prompt: A}}}"),
        ("scenarios/hi.yaml", "turns: [{user: Hi, model: [{say: Hi}], expect: [{min_length: 1}]}]"),
    ]);
    project.run("run --min-coverage 50").exits(2).says("no suite has a transition to cover");
}

#[test]
fn a_report_is_not_green_when_a_gate_was_missed() {
    let project = Project::new(&[("pack.yaml", PACK), ("scenarios/through.yaml", THROUGH)]);
    for command in ["run --min-coverage 100", "mutate --min-score 100"] {
        project.run(&format!("{command} --formats markdown,html")).exits(1);
    }
    for report in ["out/report.html", "out/mutants.html"] {
        assert!(project.read(report).contains(r#"class="summary failed""#), "{report}");
    }
    assert!(project.read("out/results.md").contains("Missed gate"));
}
