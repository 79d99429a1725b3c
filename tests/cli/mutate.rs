//! `runthrough mutate`, and the strength of the example packs.

use serde_json::{Value, json};

use crate::coverage::desk;
use crate::fake_provider::{FakeProvider, call, say, transition};
use crate::support::Project;

const ARENA: &str = "\
apiVersion: v1
kind: Arena
metadata: {name: parcels}
spec:
  prompt_specs:
    talk: {task_type: talk, system_template: Track parcels.}
  provider_specs:
    agent: {type: mock, model: small, additional_config: {mock_config: mock.yaml}}
  scenarios: [{file: trip.yaml}]
  workflow:
    entry: packing
    states:
      packing: {prompt_task: talk, on_event: {Sent: transit}}
      transit: {prompt_task: talk, on_event: {Arrived: delivered}}
      delivered: {prompt_task: talk, terminal: true}
      lost: {prompt_task: talk, terminal: true}
";

const TRIP: &str = "\
apiVersion: v1
kind: Scenario
metadata: {name: trip}
spec:
  task_type: talk
  conversation_assertions:
    - {type: tools_called, params: {tool_names: [workflow__transition], min_calls: 2}}
  turns:
    - {role: user, content: Send it.}
    - role: user
      content: Is it there?
";

const MOCK: &str = "\
scenarios:
  trip:
    turns:
      1: {tool_calls: [{name: workflow__transition, arguments: {event: Sent, context: posted}}]}
      2: It is on its way.
      3: {tool_calls: [{name: workflow__transition, arguments: {event: Arrived, context: signed}}]}
      4: It has arrived.
";

/// A PromptArena suite whose one check only counts calls.
pub fn parcel_arena() -> Project {
    Project::new(&[("config.arena.yaml", ARENA), ("trip.yaml", TRIP), ("mock.yaml", MOCK)])
}

fn report(project: &Project) -> Value {
    serde_json::from_str(&project.read("out/mutants.json")).unwrap()
}

#[track_caller]
fn mutant(project: &Project, id: &str) -> Value {
    let report = report(project);
    report["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .find(|mutant| mutant["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {report:#}"))
        .clone()
}

#[test]
fn adding_the_suggested_assertion_catches_the_fault_when_it_is_really_made() {
    let (project, id) = (parcel_arena(), "edge_redirected/transit/Arrived");
    let run_with_fault = || {
        project.edit("config.arena.yaml", "Arrived: delivered", "Arrived: lost");
        let code = project.run("run").code;
        project.write("config.arena.yaml", ARENA);
        code
    };
    project.run("mutate").exits(0).says("MISSED `Arrived` in `transit` leads to `lost`").says("config.arena.yaml:14");
    let (missed, weak_score) = (mutant(&project, id), report(&project)["score"].as_f64());
    assert_eq!((&missed["scenario"], &missed["suggestion_turn"]), (&json!("trip"), &json!(2)));
    assert_eq!(run_with_fault(), 0);

    project
        .write("trip.yaml", format!("{TRIP}      assertions:\n        - {}\n", missed["suggestion"].as_str().unwrap()));
    project.run("run --deny-warnings").exits(0);
    assert_eq!(run_with_fault(), 1);
    project.run("mutate").exits(0);
    assert_eq!(mutant(&project, id)["status"], "caught");
    assert!(report(&project)["score"].as_f64() > weak_score);
}

#[test]
fn the_example_packs_take_every_transition_and_catch_95_percent_of_faults() {
    let project = Project::copy_of("packs");
    let packs = "agent-loop orders returns-desk support";
    project.run(&format!("run {packs} --offline --min-coverage 100")).exits(0);
    project.run(&format!("mutate {packs} --min-score 95")).exits(0);
}

#[test]
fn the_counts_match_the_list_whatever_the_number_of_threads() {
    let project = desk();
    project.run("mutate -j 1").exits(0).says("NOT REACHED `b` loses `Quit`");
    let (text, report) = (project.read("out/mutants.json"), report(&project));
    for status in ["caught", "missed", "not_reached", "inconclusive"] {
        let listed = report["mutants"].as_array().unwrap().iter().filter(|mutant| mutant["status"] == status).count();
        assert!(listed > 0 && report[status] == listed, "{status} in {report:#}");
    }
    project.run("mutate -j 8").exits(0);
    assert_eq!(project.read("out/mutants.json"), text);
}

#[test]
fn a_score_below_the_gate_exits_1_and_still_writes_the_reports() {
    let project = desk();
    project.run("mutate --min-score 95 --formats markdown,html").exits(1).says("--min-score is 95");
    for path in ["out/mutants.md", "out/mutants.html"] {
        assert!(project.read(path).contains("tool_args: {tool_name: find, expected_args: {id: 1}}"), "{path}");
    }
    project.run("mutate --min-score 10").exits(0);
}

#[test]
fn a_red_suite_is_refused_with_its_failure_and_leaves_no_old_report() {
    let project = desk();
    project.run("mutate").exits(0);
    project.edit("scenarios/through.yaml", "completed: true", "completed: false");
    project.run("mutate").exits(2).says("FAIL through").says("already red");
    assert!(!project.path("out/mutants.json").exists());
}

#[test]
fn a_waiver_that_matches_nothing_is_an_error_and_one_that_is_not_needed_is_named() {
    let project = desk();
    project.edit("pack.yaml", "tools:\n", "waived_mutants:\n  edge_removed/a/Nxet: Harmless.\ntools:\n");
    project.run("mutate").exits(2).says("matches no mutant").says("pack.yaml:15:3");
    project.run("mutate scenarios/through.yaml").exits(0);
    project.edit("pack.yaml", "Nxet", "Next");
    project.run("mutate").exits(0).says("edge_removed/a/Next: the suite catches it, so its waiver can go");
}

#[test]
fn a_recording_acts_as_a_script_and_no_model_is_asked() {
    let provider = FakeProvider::start(|request| match request.number {
        1 => call("find", json!({"id": 1})),
        2 => transition("Next"),
        _ => say("Done."),
    });
    let project = desk();
    project.edit(
        "pack.yaml",
        "tools:\n",
        &format!(
            "providers: {{main: {{api: openai, model: m, base_url: '{}', key_env: KEY}}}}\ntools:\n",
            provider.url
        ),
    );
    project.write("scenarios/through.yaml", "turns: [{user: Hi, expect: [{state_is: b}]}]");
    let key = [("KEY", "test-key")];
    project.run_with("mutate", &key).exits(2).says("1 run left out: the model is live");
    project.run_with("record", &key).exits(0);
    project.run_with("mutate", &key).exits(0);
    assert_eq!(provider.requests().len(), 3);
    // Each of these faults makes the recording stale, which must not count as catching it.
    assert_eq!(mutant(&project, "call_skipped/a/find")["suggestion"], "tool_call_count: {tool: find, min: 1, max: 1}");
    assert_eq!(mutant(&project, "argument_changed/a/find/id")["status"], "missed");
    assert_eq!(mutant(&project, "transition_skipped/a/Next")["status"], "caught");
}

#[test]
fn an_outside_agent_is_left_out() {
    Project::copy_of("packs/langgraph-agent").run("mutate").exits(2).says("left out: the agent is an outside one");
}
