//! `runthrough generate`.

use crate::coverage::desk;
use crate::mutate::parcel_arena;
use crate::support::Project;

#[test]
fn generating_completes_the_coverage_and_a_second_time_writes_nothing() {
    let project = desk();
    project.run("generate").exits(0).says("wrote scenarios/generated/cover-b-quit.yaml").says("cover 1 of 1");
    project.run("run --min-coverage 100 --deny-warnings").exits(0).says("2 passed");
    project.run("generate").exits(0).says("nothing to generate").never_says("wrote");
}

#[test]
fn a_generated_scenario_fails_when_its_edge_is_redirected() {
    let project = desk();
    project.run("generate").exits(0);
    project.edit("pack.yaml", "Quit: d", "Quit: c");
    project.run("run --tag generated").exits(1);
}

#[test]
fn a_file_of_the_same_name_is_kept() {
    let (project, path) = (desk(), "scenarios/generated/cover-b-quit.yaml");
    let mine = format!("name: mine\n{}", project.read("scenarios/through.yaml"));
    project.write(path, &mine);
    project.run("generate").exits(0).says("cover-b-quit-2.yaml");
    assert_eq!(project.read(path), mine);
}

#[test]
fn a_dry_run_shows_the_files_and_writes_none() {
    let project = desk();
    project.run("generate --dry-run").exits(0).says("- transition: Quit");
    assert!(!project.path("scenarios/generated").exists());
}

#[test]
fn an_arena_gets_files_of_its_own_format_and_keeps_its_own_as_they_are() {
    let project = parcel_arena();
    project.edit("config.arena.yaml", "{Sent: transit}", "{Sent: transit, Cancel: lost}");
    let before = ["config.arena.yaml", "mock.yaml"].map(|path| project.read(path));
    project.run("generate").exits(0).says("runthrough run config.generated.yaml");
    assert_eq!(["config.arena.yaml", "mock.yaml"].map(|path| project.read(path)), before);
    assert!(project.read("scenarios/cover-packing-cancel.scenario.yaml").contains("kind: Scenario"));
    project.run("run config.generated.yaml --min-coverage 100 --deny-warnings").exits(0).says("2 passed");
    project.run("run").exits(0).says("1 passed");
}

#[test]
fn nothing_is_generated_for_an_outside_agent() {
    Project::copy_of("packs/langgraph-agent")
        .run("generate")
        .exits(2)
        .says("an outside agent makes its own transitions");
}
