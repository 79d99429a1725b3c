//! `runthrough graph`.

use crate::coverage::desk;
use crate::support::Project;

#[test]
fn mermaid_is_the_default_and_the_extension_of_out_picks_the_format() {
    let project = desk();
    project
        .run("graph")
        .exits(0)
        .says("flowchart TD")
        .says("s1 -->|\"Quit\"| s3")
        .says("s3([\"d\"])")
        .says("start --> s0");
    project.run("graph --out flow.dot").exits(0);
    assert!(project.read("flow.dot").contains("s1 -> s3 [label=\"Quit\"];"));
}

#[test]
fn names_stay_text_in_every_format() {
    let workflow =
        r#"{entry: end, states: {end: {prompt: A, on_event: {'a|"b"': '<i>\"]'}}, '<i>\"]': {terminal: true}}}"#;
    let project = Project::new(&[("pack.yaml", &format!("format: 1\nname: odd\nworkflow: {workflow}"))]);
    project
        .run("graph")
        .exits(0)
        .says("s0[\"end\"]")
        .says("([\"#60;i#62;#92;#34;#93;\"])")
        .says("|\"a#124;#34;b#34;\"|");
    project.run("graph --format dot").exits(0).says(r#"label="<i>\\\"]""#);
    let svg = project.run("graph --format svg").exits(0).text;
    assert!(roxmltree::Document::parse(&svg).unwrap().descendants().any(|node| node.text() == Some("<i>\\\"]")));
}

#[test]
fn coverage_marks_what_was_missed_unless_the_workflow_has_changed() {
    let (project, command) = (desk(), "graph --coverage out/results.json");
    project.run("run").exits(0);
    project.run(command).exits(0).says("style s3 stroke").says("linkStyle 2 stroke").never_says("linkStyle 1");
    project.edit("pack.yaml", "Quit: d", "Quit: a");
    project.run(command).exits(2).says("the workflow has changed");
}

#[test]
fn several_workflows_are_not_drawn_as_one() {
    Project::copy_of("packs").run("graph orders support").exits(2).says("`orders`, `support`");
}
