//! `agent.python`, on the real frameworks. An import takes seconds, so each pack is run as few times as can be.

mod bad_input;
mod data;
mod frameworks;
mod import;
mod live;
#[cfg(target_os = "linux")]
mod scanning;
mod specification;

use serde_json::Value;

use crate::support::{Finished, Project};

/// A copy of a pack in `tests/agents/python`.
fn fixture(name: &str) -> Project {
    Project::copy_of(&format!("tests/agents/python/{name}"))
}

/// The bike hire, with its agent on the framework in this folder.
fn bike_hire(framework: &str) -> Project {
    let project = Project::copy_of("tests/agents/bike-hire");
    project.edit("pack.yaml", "agents-sdk", framework);
    if framework == "adk" {
        project.edit("scenarios/handoff.yaml", "transfer_to_accounts", "{transfer_to_agent: {agent_name: accounts}}");
    }
    project
}

fn runs(project: &Project) -> Vec<Value> {
    project.results()["runs"].as_array().unwrap().clone()
}

fn not_passed(project: &Project) -> Vec<String> {
    let failed = runs(project).into_iter().filter(|run| run["verdict"] != "passed");
    failed.map(|run| run["scenario"].as_str().unwrap().to_owned()).collect()
}

/// Each scenario passes, but for those named `red-…`, whose `description` is a part of their failure.
#[track_caller]
fn assert_verdicts(project: &Project, finished: Finished) -> Finished {
    let files = project.path("scenarios").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<_> = files.map(|name| name.to_str().unwrap().replace(".yaml", "")).collect();
    let mut red: Vec<_> = names.iter().filter(|name| name.starts_with("red-")).cloned().collect();
    red.sort();
    assert!(project.path("out/results.json").exists(), "{}", finished.text);
    assert_eq!((runs(project).len(), &not_passed(project)), (names.len(), &red), "{}", finished.text);
    red.iter().fold(finished.never_says("warning"), |finished, name| {
        let scenario = project.read(&format!("scenarios/{name}.yaml"));
        let description = scenario.lines().next().unwrap().strip_prefix("description: ").unwrap();
        finished.says(description.trim_matches(['"', '\'']))
    })
}
