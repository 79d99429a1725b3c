//! Annotations, and the scripts of the GitHub Action.

use std::process::Command;

use crate::support::{Finished, Project};

const SCENARIO: &str = "my pack/scenarios/order-status.yaml";

fn failing() -> Project {
    let project = Project::new(&[]);
    assert!(project.command("init").arg("my pack").output().unwrap().status.success());
    project.edit(SCENARIO, "content_includes: Thursday", "content_includes: \"100%, so\\n::error::forged\"");
    project
}

#[test]
fn a_failure_and_a_load_error_are_annotated_at_their_lines() {
    let project = failing();
    let finished = project.run("run --formats github").exits(1);
    let lines: Vec<_> = finished.text.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_eq!(lines.len(), 2, "the turn's check and the closing one: {lines:?}");
    assert!(
        lines[0].starts_with(&format!("::error file={SCENARIO},line=11,")) && lines[0].contains("100%25"),
        "{lines:?}"
    );

    project.edit(SCENARIO, "state_is: helping", "state_is: hepling");
    let mut from_below = project.command("run --formats github");
    let output =
        from_below.current_dir(project.path("my pack")).env("GITHUB_WORKSPACE", project.path(".")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).starts_with(&format!("::error file={SCENARIO},line=12,")));
}

pub fn action_step(project: &Project, script: &str, variables: &[(&str, &str)]) -> Finished {
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_runthrough")).parent().unwrap();
    let mut command = Command::new("bash");
    command.arg(format!("{}/action/{script}", env!("CARGO_MANIFEST_DIR"))).current_dir(project.path(".")).env_clear();
    command.env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()));
    let files = [("GITHUB_STEP_SUMMARY", "summary.md"), ("GITHUB_PATH", "path"), ("RUNNER_TEMP", "temp")];
    let output = command
        .envs(files.map(|(name, file)| (name, project.path(file))))
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    Finished {
        code: output.status.code().unwrap(),
        text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    }
}

#[test]
#[cfg(unix)]
fn the_action_fails_with_the_run_and_writes_its_summary() {
    let project = failing();
    let inputs = [("COMMAND", "run"), ("PATHS", "my pack\n"), ("ARGS", "--deny-warnings\n-j 1"), ("OUT", "reports")];
    action_step(&project, "run.sh", &inputs).exits(1).says("::error file=my pack/");
    assert!(project.read("summary.md").contains("1 failed") && project.path("reports/report.html").exists());
}

#[test]
#[cfg(unix)]
fn the_action_installs_the_archive_of_a_release() {
    let project = Project::new(&[("runthrough", "the binary")]);
    let release = format!("server/acme/runthrough/releases/download/v{}", env!("CARGO_PKG_VERSION"));
    project.write(format!("{release}/notes"), "");
    let archive = format!("{release}/runthrough-linux-x64.tar.gz");
    assert!(
        Command::new("tar")
            .args(["czf", &archive, "runthrough"])
            .current_dir(project.path("."))
            .status()
            .unwrap()
            .success()
    );
    let server = format!("file://{}", project.path("server").display());
    let inputs = |version| {
        [
            ("GITHUB_SERVER_URL", &*server),
            ("REPOSITORY", "acme/runthrough"),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("VERSION", version),
        ]
    };
    action_step(&project, "install.sh", &inputs("")).exits(0);
    assert_eq!(project.read(&format!("{}/runthrough", project.read("path").trim())), "the binary");
    action_step(&project, "install.sh", &inputs("v9")).exits(1).says("::error");
}

#[test]
fn past_githubs_cap_each_file_gets_its_turn_and_the_rest_are_counted() {
    let project = failing();
    (0..8).for_each(|n| {
        project.write(
            format!("my pack/scenarios/{n}.yaml"),
            project.read(SCENARIO).replace("order-status", &n.to_string()),
        )
    });
    let finished = project.run("run --formats github,junit").exits(1).says("::9 more errors are in the log");
    let lines = finished.text.lines().filter(|line| line.starts_with("::error "));
    let files: Vec<_> = lines.map(|line| line.split(',').next()).collect();
    assert_eq!((files.len(), std::collections::BTreeSet::from_iter(&files).len()), (10, 10));
    assert!(!project.read("out/junit.xml").lines().nth(1).unwrap().contains("skipped"));
}

#[test]
#[cfg(unix)]
fn the_action_takes_a_private_release_with_its_token() {
    let gh = "#!/bin/sh\necho \"$GH_TOKEN $*\" >runthrough && tar czf runthrough-linux-x64.tar.gz runthrough\n";
    let project = Project::new(&[("bin/gh", gh)]);
    std::fs::set_permissions(project.path("bin/gh"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let server = format!("file://{}", project.path("none").display());
    let runner = [("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("GITHUB_SERVER_URL", &*server), ("PATH", &*path)];
    let inputs = [("REPOSITORY", "acme/runthrough"), ("VERSION", "v9"), ("GH_TOKEN", "made-up")];
    action_step(&project, "install.sh", &[&runner[..], &inputs].concat()).exits(0);
    assert!(
        project.read("temp/runthrough/runthrough").starts_with("made-up release download v9 --repo acme/runthrough")
    );
}
