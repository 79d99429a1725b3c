//! `--shard` and `merge`.

use crate::support::Project;

fn run_shards(project: &Project, count: u32, flags: &str) -> String {
    let files = (1..=count).map(|index| {
        project.run(&format!("run --shard {index}/{count} --out .shards/{index} {flags}")).exits(0);
        format!(".shards/{index}/results.json")
    });
    files.collect::<Vec<_>>().join(" ")
}

#[test]
fn merged_shards_are_the_unsharded_results_byte_for_byte() {
    let project = Project::copy_of("packs/returns-desk");
    project.run("run --trials 2").exits(0);
    let files = run_shards(&project, 3, "--trials 2");
    for file in files.split(' ') {
        let shard: serde_json::Value = project.read(file).parse().unwrap();
        assert!(shard["runs"][0].is_object() && shard["checks"][0].is_object(), "{file} has no share of the work");
    }
    let reversed: Vec<_> = files.split(' ').rev().collect();
    project.run(&format!("merge {} --out merged", reversed.join(" "))).exits(0).says("coverage of returns-desk");
    assert!(project.read("merged/results.json") == project.read("out/results.json"));
}

#[test]
fn a_run_keeps_its_shard_in_every_release() {
    let owner = |id: &str| (1..=7).find(|index| runthrough_engine::shard::owns(*index, 7, id)).unwrap();
    assert_eq!(["a/b/scripted/scripted/1", "a/b/scripted/scripted/2", "a/check"].map(owner), [5, 5, 4]);
}

#[test]
fn an_empty_shard_exits_0_but_an_empty_selection_does_not() {
    let project = Project::new(&[]);
    project.run("init").exits(0);
    let files = run_shards(&project, 4, "");
    project.run(&format!("merge {files}")).exits(0).says("1 passed");
    project.run("run --shard 1/4 --scenario nothing").exits(2);
    for shard in ["0/4", "5/4", "1/0", "2"] {
        project.run(&format!("run --shard {shard}")).exits(2);
    }
}

#[test]
fn a_missing_repeated_or_foreign_shard_is_refused() {
    let project = Project::copy_of("packs/support");
    let files = run_shards(&project, 3, "");
    let (first, rest) = files.split_once(' ').unwrap();
    project.run(&format!("merge {rest}")).exits(2).says("a shard is missing: 1/3");
    project.run(&format!("merge {files} {first}")).exits(2).says("shard 1/3 is repeated");
    for (flags, message) in
        [("", "is not a shard"), ("--shard 1/2", "a split in 2"), ("--shard 1/3 --trials 2", "foreign shard")]
    {
        project.run(&format!("run --out other {flags}")).exits(0);
        project.run(&format!("merge {rest} other/results.json")).exits(2).says(message);
    }
    project.edit("pack.yaml", "format: 1", "format: 1 # edited");
    project.run("run --shard 1/3 --out other").exits(0);
    project.run(&format!("merge {rest} other/results.json")).exits(2).says("foreign shard");
    assert!(!project.path("out/results.json").exists());
}

#[test]
fn gates_apply_at_the_merge_whichever_command_was_given_them() {
    let project = Project::new(&[]);
    project.run("init").exits(0);
    project.edit("pack.yaml", "{Done: finished}", "{Done: finished, GiveUp: finished}");
    let files = run_shards(&project, 2, "");
    project.run(&format!("merge {files} --min-coverage 50")).exits(0);
    project.run(&format!("merge {files} --min-coverage 51")).exits(1);
    let files = run_shards(&project, 2, "--min-coverage 100");
    project.run(&format!("merge {files}")).exits(1).says("--min-coverage is 100");
}

#[test]
fn a_pass_rate_is_decided_over_the_trials_of_all_shards() {
    let project = Project::new(&[]);
    project.run("init").exits(0);
    project.edit("scenarios/order-status.yaml", "content_includes: Thursday", "content_includes: Friday");
    let files = run_shards(&project, 2, "--trials 4 --min-pass-rate 50");
    project.run(&format!("merge {files}")).exits(1).says("0 of 4 trials passed");
}
