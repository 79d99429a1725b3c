//! `runthrough site`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::coverage::desk;
use crate::support::Project;

/// With passing results in `green/` and failing ones in `red/`.
fn with_results() -> Project {
    let project = desk();
    project.run("run --out green").exits(0);
    project.edit("pack.yaml", "Next: c", "Next: a");
    project.run("run --out red").exits(1);
    project
}

fn history(project: &Project, keys: &[&str]) -> Value {
    let history: Value = project.read("site/history.json").parse().unwrap();
    assert_eq!(history["format"], 1);
    let entries = history["entries"].as_array().unwrap().iter();
    entries.map(|entry| keys.iter().map(|key| entry[key].clone()).collect::<Value>()).collect()
}

fn files(project: &Project, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = walkdir::WalkDir::new(project.path(folder)).into_iter().map(|found| found.unwrap().into_path());
    paths.map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())).collect()
}

#[test]
fn entries_are_added_oldest_first_and_share_their_assets() {
    let project = with_results();
    project.run("site site green/results.json --label first").exits(0).says("added first");
    project.run("site site red/results.json").exits(0);
    assert_eq!(
        history(&project, &["label", "failed", "errors", "skipped"]),
        json!([["first", 0, 0, 0], ["#2", 1, 0, 0]])
    );
    assert_eq!(project.read("site/entries/2/results.json"), project.read("red/results.json"));
    assert_eq!(project.path("site/assets").read_dir().unwrap().count(), 1);
    assert!(!project.read("site/entries/2/index.html").contains("<style>"));
}

#[test]
fn keep_removes_the_oldest_entries_and_no_file_of_the_users() {
    let project = with_results();
    project.run("site site green/results.json").exits(0);
    project.write("site/entries/notes/mine.txt", "mine");
    for _ in 0..3 {
        project.run("site site red/results.json --keep 2").exits(0);
    }
    assert_eq!(history(&project, &["number"]), json!([[3], [4]]));
    assert!(!project.path("site/entries/2").exists() && project.path("site/entries/notes/mine.txt").exists());
    project.run("site site red/results.json --keep 0").exits(2);
}

#[test]
fn the_label_commit_and_link_come_from_flags_or_else_from_the_job() {
    let project = with_results();
    let job = [
        ("GITHUB_RUN_NUMBER", "41"),
        ("GITHUB_SHA", "abc"),
        ("GITHUB_SERVER_URL", "https://git.example"),
        ("GITHUB_REPOSITORY", "a/b"),
        ("GITHUB_RUN_ID", "7"),
    ];
    project.run_with("site site green/results.json", &job).exits(0);
    project.run_with("site site green/results.json --label <b> --commit def --link http://ci.example", &job).exits(0);
    let expected =
        json!([["#41", "abc", "https://git.example/a/b/actions/runs/7"], ["<b>", "def", "http://ci.example"]]);
    assert_eq!(history(&project, &["label", "commit", "link"]), expected);
    assert!(!project.read("site/index.html").contains("<b>"));
    project.run("site site green/results.json --link javascript:alert(1)").exits(2).says("https://");
}

#[test]
fn a_foreign_or_damaged_folder_and_bad_results_change_nothing() {
    let project = with_results();
    let is_refused = |command: &str, folder: &str, reason: &str| {
        let before = files(&project, folder);
        project.run(command).exits(2).says(reason);
        assert_eq!(files(&project, folder), before, "{reason}");
    };
    is_refused("site scenarios green/results.json", "scenarios", "and no history.json");
    project.write("other/history.json", r#"{"format": 1, "visits": []}"#);
    is_refused("site other green/results.json", "other", "history.json is damaged");

    project.run("site site green/results.json").exits(0);
    is_refused("site site pack.yaml", "site", "not a Runthrough results file");
    for (file, damage, reason) in [
        ("site/history.json", "{", "history.json is damaged"),
        ("site/history.json", r#"{"format": 2}"#, "has format 2"),
        ("site/entries/1/verdicts.json", "[", "entries/1/verdicts.json is damaged"),
    ] {
        let sound = project.read(file);
        project.write(file, damage);
        is_refused("site site red/results.json", "site", reason);
        project.write(file, sound);
    }
    std::fs::remove_file(project.path("site/entries/1/index.html")).unwrap();
    is_refused("site site red/results.json", "site", "entries/1/index.html is missing");
}

#[test]
fn what_an_interrupted_add_left_is_replaced_and_jobs_at_once_all_get_in() {
    let project = with_results();
    project.write("site/.nojekyll", "");
    project.run("site site green/results.json").exits(0);
    project.write("site/entries/2/results.json", "half");
    std::thread::scope(|jobs| {
        (0..4).for_each(|_| _ = jobs.spawn(|| project.run("site site red/results.json").exits(0)))
    });
    assert_eq!(history(&project, &["number"]), json!([[1], [2], [3], [4], [5]]));
    assert_eq!(project.read("site/entries/2/results.json"), project.read("red/results.json"));
}
