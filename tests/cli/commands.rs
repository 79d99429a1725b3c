//! `init`, `schema`, `validate` and the ways to `run`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use runthrough_engine::lang::schema::Schema;
use runthrough_engine::lang::source::SourceFile;
use runthrough_engine::lang::yaml;
use serde_json::{Value, json};

use crate::support::Project;

const STARTER: &str = "scenarios/order-status.yaml";

const ARENA: &str = "\
apiVersion: v1
kind: Arena
metadata: {name: desk}
spec:
  defaults: {output: {dir: out, formats: [json, markdown]}}
  prompt_specs: {help: {task_type: help, system_template: Help.}}
  provider_specs: {agent: {type: mock, model: small, additional_config: {mock_config: mock.yaml}}}
  scenario_specs:
    greets: {task_type: help, turns: [{role: user, content: Hi, assertions: [{type: contains, params: {patterns: [hello]}}]}]}
    thanks: {task_type: help, turns: [{role: user, content: Hi, assertions: [{type: contains, params: {patterns: [thank]}}]}]}
";

fn starter() -> Project {
    let project = Project::new(&[]);
    project.run("init").exits(0);
    project
}

fn arena() -> Project {
    Project::new(&[("config.arena.yaml", ARENA), ("mock.yaml", "defaultResponse: Hello")])
}

#[test]
fn init_writes_a_pack_that_passes_and_names_its_schemas() {
    let project = Project::new(&[]);
    project.run("init first-pack").exits(0).says("Run it with: runthrough run first-pack");
    project.run("run first-pack --deny-warnings").exits(0).says("first-pack  order-status");
    project.run("validate first-pack --deny-warnings").exits(0);
    for (path, kind) in [("first-pack/pack.yaml", "pack"), ("first-pack/scenarios/order-status.yaml", "scenario")] {
        let text = project.read(path);
        let named = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
        let written = project.read(&format!("{}/{named}", path.rsplit_once('/').unwrap().0));
        let printed = project.run(&format!("schema {kind}")).exits(0).text;
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), serde_json::from_str::<Value>(&printed).unwrap());
    }
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::new(&[(STARTER, "mine")]);
    project.run("init").exits(2).says("already exists, so nothing was written");
    assert_eq!((project.read(STARTER).as_str(), project.path("pack.yaml").exists()), ("mine", false));
}

#[test]
fn the_schemas_take_the_example_packs_and_refuse_a_misspelt_key() {
    let project = Project::copy_of("packs");
    project.run("init starter").exits(0);
    let read = |text: String| yaml::parse(&SourceFile::new("file", text)).unwrap().root.to_json();
    for (kind, part, misspelt) in [
        ("pack", "pack.yaml", "{format: 1, name: a, workflow: {entry: a, states: {a: {promt: b}}}}"),
        ("scenario", "scenarios", "turns: [{user: a, expect: [content_include: b]}]"),
        ("checks", "checks", "[{name: a, returns: 1, arg: 2}]"),
    ] {
        let schema = Schema::new(serde_json::from_str(&project.run(&format!("schema {kind}")).text).unwrap()).unwrap();
        let paths = walkdir::WalkDir::new(project.path("")).into_iter().map(|entry| entry.unwrap().into_path());
        let paths: Vec<_> = paths.filter(|path| path.is_file() && path.iter().any(|name| name == part)).collect();
        assert!(paths.len() >= 3, "{paths:?}");
        for path in paths {
            assert_eq!(schema.check(&read(std::fs::read_to_string(&path).unwrap())), Ok(()), "{path:?}");
        }
        assert!(schema.check(&read(misspelt.to_owned())).is_err(), "{misspelt}");
    }
}

#[test]
fn validate_warns_of_the_graph_refuses_errors_and_runs_nothing() {
    let project = starter();
    project.edit(STARTER, "state_is: helping", "state_is: finished");
    project.run("validate").exits(0).says("loads: 2 states, 1 scenario, 0 service checks, 0 warnings");
    project.edit("pack.yaml", "Done: finished", "Done: helping");
    project
        .run("validate")
        .exits(0)
        .says("`finished` is unreachable")
        .says("cannot reach a terminal")
        .says("has no bound");
    project.run("validate --deny-warnings").exits(2).says("3 warnings");
    project.edit("pack.yaml", "Done: helping", "Done: finshed");
    project.run("validate").exits(2).says("pack.yaml:11:").says("did you mean `finished`?");
    assert!(!project.path("out").exists());
}

#[test]
fn a_failure_outranks_a_run_that_could_not_finish() {
    let project = starter();
    project.run("run").exits(0).says("1 passed, 0 failed");
    project.write("scenarios/outage.yaml", "turns: [{user: a, model: [error: down], expect: [completed]}]");
    project.run("run").exits(3).says("1 could not finish");
    project.edit(STARTER, "state_is: helping", "state_is: finished");
    project.run("run").exits(1);
    project.run("run --ci").exits(1);
    project.run("run --no-such-flag").exits(2);
    project.run("run nowhere").exits(2).says("cannot read nowhere");
}

#[test]
fn warnings_and_skips_fail_a_run_only_when_denied() {
    let project = starter();
    project.write("scenarios/notes.txt", "");
    project.edit(STARTER, "state_is: helping", "llm_judge: Is kind");
    project.run("run").exits(0).says("warning: scenarios/notes.txt is ignored").says("llm_judge was skipped");
    project.run("run --deny-warnings").exits(2).says("1 warning, and --deny-warnings is set");
    project.run("run --deny-skips").exits(1).says("1 skip, and --deny-skips is set");
}

#[test]
fn a_folder_a_scenario_file_or_a_tag_selects_the_runs() {
    let project = Project::copy_of("packs");
    let ran = |arguments| {
        project.run(arguments).exits(0);
        project.results()["runs"].as_array().unwrap().iter().map(|run| run["scenario"].clone()).collect::<Value>()
    };
    assert_eq!(ran("run support/scenarios/direct.yaml"), json!(["direct"]));
    assert_eq!(ran("run support orders --tag smoke"), json!(["full-flow", "direct", "escalation"]));
}

#[test]
fn service_checks_come_first_and_are_in_every_report() {
    let project = Project::copy_of("packs/returns-desk");
    let text = project.run("run --ci -j 1 --formats json,junit,markdown,html").exits(0).text;
    assert!(text.rfind("check: ").unwrap() < text.find("full-case").unwrap(), "{text}");
    for name in ["results.json", "junit.xml", "results.md", "report.html"] {
        assert!(project.read(&format!("out/{name}")).contains("the last day of a window counts"), "{name}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    let project = starter();
    project.run("run").never_says("\x1b");
    project.run_with("run", &[("CLICOLOR_FORCE", "1")]).says("\x1b[1;32m");
    project.run_with("run", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).never_says("\x1b");
}

/// Ends the process also when the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn watch_runs_again_after_each_save_and_outlives_a_load_error() {
    let project = starter();
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = project.command("run --watch");
    let _running =
        Running(command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap());
    let (sender, lines) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let wait_for = |part: &str| {
        while !lines.recv_timeout(Duration::from_secs(60)).unwrap_or_else(|_| panic!("no {part:?}")).contains(part) {}
    };
    wait_for("1 passed");
    project.edit(STARTER, "state_is: helping", "state_is: lost");
    wait_for("unknown state `lost`");
    project.edit(STARTER, "state_is: lost", "state_is: finished");
    wait_for("1 failed");
    let elsewhere = Project::new(&[("rates.json", "[1]")]);
    elsewhere.write("more/second.yaml", "turns: [{user: a, model: [say: b], expect: [content_includes: c]}]");
    std::fs::rename(elsewhere.path("more"), project.path("scenarios/more")).unwrap();
    wait_for("2 failed");
    let data = format!("data: {{rates: '{}'}}\n", elsewhere.path("rates.json").display());
    project.write(
        "scenarios/more/second.yaml",
        data + "turns: [{user: a, model: [say: '{{ data.rates }}!'], expect: [content_includes: '1']}]",
    );
    wait_for("1 passed, 1 failed");
    elsewhere.write("rates.json", "[2]");
    wait_for("2 failed");
}

#[test]
fn an_arena_folder_gets_no_starter_pack_and_its_shards_get_results() {
    let project = arena();
    project.run("init").exits(2).says("already holds the suite");
    assert!(!project.path("pack.yaml").exists());
    let config = project.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    project.edit(&config.filter(|name| name.contains("arena")).collect::<String>(), "json, markdown", "junit");
    project.run("run --shard 1/1").says("wrote out/results.json, out/junit.xml");
}

#[test]
fn a_pack_inside_another_is_found() {
    let project = starter();
    project.run("init teams/billing").exits(0);
    project.write("data/pack.yaml", "size: 3");
    project.edit(&format!("teams/billing/{STARTER}"), "state_is: helping", "state_is: finished");
    project.run("run").exits(1).says("1 passed, 1 failed");
}

#[test]
fn a_scenario_that_a_path_left_out_was_not_removed() {
    let project = starter();
    project.write("scenarios/other.yaml", "turns: [{user: a, model: [say: b], expect: [content_includes: b]}]");
    project.run("run --out old").exits(0);
    project.run(&format!("run {STARTER} --baseline old/results.json")).exits(0).never_says("REMOVED");
}

#[test]
fn a_shard_is_not_taken_for_the_whole() {
    let project = starter();
    project.run("run --shard 1/2 --formats json,markdown").exits(0);
    assert!(project.read("out/results.md").contains("in shard 1 of 2"));
    project.run("graph --coverage out/results.json").exits(2).says("is one shard");
}

#[test]
fn an_arena_suite_gets_its_own_formats_and_an_index() {
    let project = arena();
    project.run("run").exits(1).says("wrote out/results.json, out/results.md");
    let index: Value = serde_json::from_str(&project.read("out/index.json")).unwrap();
    let keys = ["total_runs", "successful", "errors", "scenarios", "providers", "config_file"];
    let wanted = json!([2, 1, 1, ["greets", "thanks"], ["agent"], "config.arena.yaml"]);
    assert_eq!(keys.iter().map(|key| index[key].clone()).collect::<Value>(), wanted);
    project.run("run --scenario none").exits(2);
    assert!(!project.path("out/index.json").exists());
}

#[test]
fn promptarenas_flags_work() {
    let project = arena();
    project.write("other.yaml", "defaultResponse: Hello, and thank you");
    let flags = "--mock-provider --mock-config other.yaml --format json --junit-file a.xml --markdown-file b.md";
    project.run(&format!("run --config config.arena.yaml --ci {flags}")).exits(0);
    assert!(project.read("a.xml").contains("thanks") && project.read("b.md").contains("2 passed"));
}
