//! Lints and `allow` at the command line.

use crate::support::Project;

fn with_a_misspelt_key() -> Project {
    let project = Project::new(&[]);
    project.run("init").exits(0);
    let scenario = "tags: [negative]
turns:
  - user: Where is K-1?
    model: [call: {find_order: {number: K-1}}, say: On its way.]
    expect: [not: {tool_result: {tool: find_order, result: {staus: lost}}}]
";
    project.write("scenarios/misspelt.yaml", scenario);
    project
}

#[test]
fn an_error_of_the_whole_suite_is_in_every_report() {
    let project = with_a_misspelt_key();
    project.run("run --formats json,junit,markdown").exits(3).says("did you mean `status`?");
    for report in ["results.json", "junit.xml", "results.md"] {
        assert!(project.read(&format!("out/{report}")).contains("key-never-present"), "{report}");
    }
    assert!(project.read("out/junit.xml").contains(r#"errors="1""#));
    project.run("run --exit-zero-on-failure").exits(3);
}

#[test]
fn merge_judges_what_no_shard_can_unless_they_were_filtered() {
    let project = with_a_misspelt_key();
    for (filter, code) in [("", 3), (" --tag negative", 0)] {
        project.run(&format!("run --shard 1/2 --out one{filter}")).exits(0);
        project.run(&format!("run --shard 2/2 --out two{filter}")).exits(0);
        project.run("merge one/results.json two/results.json").exits(code);
    }
}

#[test]
fn the_flag_allows_a_lint_in_a_promptarena_suite_alone() {
    let config = "apiVersion: promptkit.altairalabs.ai/v1alpha1
kind: Arena
spec:
  prompt_specs: {help: {task_type: help, system_template: Help.}}
  provider_specs: {mock: {type: mock, model: mock, additional_config: {mock_config: mock.yaml}}}
  scenario_specs:
    case:
      task_type: help
      turns: [{role: user, content: Hi, assertions: [{type: content_excludes, params: {patterns: [a|b]}}]}]
";
    let project = Project::new(&[("arena.yaml", config), ("mock.yaml", "defaultResponse: Hello")]);
    project.run("run").exits(3).says("--allow regex-as-text");
    project.run("run --allow regex-as-text").exits(0).says("allowed regex-as-text");
    project.run("run --allow regex-as-text,near-miss").exits(3).says("`--allow near-miss` silences nothing");
    project.run("run --allow regex-as-txt").exits(2).says("did you mean `regex-as-text`?");
    with_a_misspelt_key().run("run --allow key-never-present").exits(3).says("--allow has no effect");
}
