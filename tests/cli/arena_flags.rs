//! The flags that PromptArena's users have in their scripts.

use serde_json::json;

use crate::fake_provider::{FakeProvider, say};
use crate::support::Project;

const CONFIG: &str = "\
apiVersion: v1
kind: Arena
metadata: {name: desk}
spec:
  prompt_configs: [{file: prompt.yaml}]
  provider_specs:
    main: {type: mock, additional_config: {mock_config: replies.yaml}}
  providers: [{file: spare.yaml, group: spare}]
  scenario_specs:
    hello:
      task_type: desk
      turns: [{role: user, content: Hi, assertions: [{type: content_includes, params: {patterns: [Hello]}}]}]
";

fn desk() -> (Project, FakeProvider) {
    let server = FakeProvider::start(|request| say(if request.system() == "Serve eu." { "Hello." } else { "{}" }));
    let project = Project::new(&[
        ("config.arena.yaml", CONFIG),
        ("replies.yaml", "scenarios: {hello: {turns: {1: Hello.}}}"),
        ("prompt.yaml", "kind: PromptConfig\nspec: {task_type: desk, system_template: 'Serve {{region}}.'}"),
        (
            "spare.yaml",
            &format!(
                "kind: Provider\nmetadata: {{name: spare}}\nspec: {{type: vllm, model: m, base_url: '{}'}}",
                server.url
            ),
        ),
    ]);
    (project, server)
}

#[test]
fn a_provider_takes_anothers_settings_and_runs_in_each_region() {
    let (project, server) = desk();
    let finished = project.run("run --override-provider main=spare --region eu,us --max-tokens 77 --provider main");
    finished.exits(1).says("pass  desk  hello/eu").says("fail  desk  hello/us");
    assert_eq!(server.requests()[0].body["max_tokens"], 77);
    assert!(project.read("out/index.json").contains("\"us\""));
    project.run("run --region eu --region us --scenario hello --deny-warnings").exits(0).says("2 passed");
    project.run("run --override-provider main=sapre").exits(2).says("did you mean `spare`");
    project.run("run --override-provider main").exits(2).says("FROM=TO");
}

#[test]
fn a_live_step_of_a_composition_is_sent_its_schema_and_can_be_recorded() {
    let (project, server) = desk();
    let graph = "  workflow: {entry: only, states: {only: {orchestration: composition, composition: greet}}}
  compositions: {greet: {steps: [{id: say, kind: prompt, prompt_task: desk, input: 'To ${input}', output_schema: any.json}]}}\n";
    project.write("any.json", r#"{"type": "object"}"#);
    let config = CONFIG.replace("      task_type: desk\n", "      providers: [spare]\n").replace("[Hello]", "['{}']");
    project.write("config.arena.yaml", config + graph);
    project.run("record").exits(0);
    let request = &server.requests()[0];
    assert_eq!(
        (request.last_text(), &request.body["response_format"]["json_schema"]["schema"]),
        ("To Hi", &json!({"type": "object"}))
    );
    project.run("run --offline --formats html").exits(0).says("1 replayed");
    assert!(project.read("out/report.html").contains("To Hi"));
}

#[test]
fn switches_take_a_value_and_may_be_repeated() {
    let (project, _) = desk();
    project
        .run("run --ci --simple --ci=true -j 1 -j 2 --out a --out b --verbose=1")
        .exits(0)
        .says("b/results.json")
        .says("| agent    Hello.");
    project.run("run -v --verbose --verbose=false --html").exits(0).says("report.html");
    project.run("run --ci=perhaps").exits(2);
}

#[test]
fn an_inert_flag_gets_a_warning() {
    let (project, _) = desk();
    for flag in [
        "--temperature 1",
        "--seed 4",
        "--selfplay",
        "--roles a,b",
        "--skip-pack-evals",
        "--eval-types x",
        "--audio-monitor off",
        "--audio-rate 8",
    ] {
        project
            .run(&format!("run {flag}"))
            .exits(0)
            .says(&format!("warning: {} has no effect", flag.split(' ').next().unwrap()));
    }
    project.run("run -s 4 --deny-warnings").exits(2);
    Project::copy_of("packs/orders").run("run --region eu").exits(0).says("--region has no effect");
}

#[test]
fn validate_takes_any_file_of_a_suite_and_can_check_its_form_alone() {
    let (project, _) = desk();
    project
        .run("validate prompt.yaml --verbose --type promptconfig")
        .exits(0)
        .says("desk loads")
        .says("read ./spare.yaml");
    project.edit("config.arena.yaml", "task_type: desk", "task_type: dsek");
    project.run("validate config.arena.yaml --json").exits(2).says("\"valid\": false").says("unknown-name");
    project.run("validate config.arena.yaml --schema-only").exits(0);
    project.edit("prompt.yaml", "task_type", "task_typo");
    project.run("validate prompt.yaml --schema-only").exits(2).says("unknown key `task_typo`");
}
