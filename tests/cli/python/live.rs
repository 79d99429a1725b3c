//! Live runs, recordings, judges and the watcher, on a Python agent.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::bike_hire;
use crate::fake_provider::{FakeProvider, call, say};
use crate::support::Project;

const UNSCRIPTED: &str = "turns: [{user: 'B-1, please.', expect: [tools_called: hire, content_includes: yours]}]";

fn unscripted() -> (Project, FakeProvider) {
    let project = bike_hire("agents-sdk");
    std::fs::remove_dir_all(project.path("scenarios")).unwrap();
    project.write("scenarios/s.yaml", UNSCRIPTED);
    let model = FakeProvider::start(|request| match request.text.contains("hired") {
        true => say("It is yours."),
        false => call("hire", json!({"bike": "B-1"})),
    });
    (project, model)
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_live_run_is_recorded_and_replays_until_the_prompt_changes() {
    let (project, model) = unscripted();
    let provider =
        format!("providers: {{main: {{api: anthropic, model: m, base_url: '{}', key_env: KEY}}}}", model.url);
    project.write("pack.yaml", project.read("pack.yaml") + provider.as_str());
    project.run_with("record", &[("KEY", "test-key-4f9a77c1")]).exits(0);
    project.run("run --offline").exits(0).says("1 replayed");
    assert_eq!(model.requests().len(), 2);

    project.edit("agents-sdk/agent.py", "hire out bikes", "rent out bikes");
    project.run("run --offline").exits(1).says("rent out bikes");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn with_no_steps_and_no_provider_the_agent_keeps_its_own_model() {
    let (project, model) = unscripted();
    let own =
        [("OPENAI_BASE_URL", &*model.url), ("OPENAI_API_KEY", "own-4f9a77c1"), ("OPENAI_AGENTS_DISABLE_TRACING", "1")];
    project.run_with("run", &own).exits(0).says("1 live");
    assert_eq!(model.requests().len(), 2);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_watcher_runs_again_when_a_module_outside_the_pack_changes() {
    let project = Project::new(&[
        ("tests/pack.yaml", "format: 1\nname: p\nagent: {python: 'shop.agent:desk', path: [..]}"),
        (
            "tests/scenarios/s.yaml",
            "turns: [{user: Hi, model: [say: Hi], expect: [model_request: {system: Be kind.}]}]",
        ),
        ("shop/agent.py", "from agents import Agent\ndesk = Agent(name='desk', instructions='Be kind.')"),
    ]);
    let mut watcher = project.command("run tests --watch").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut round = || lines.by_ref().take_while(|line| !line.starts_with("Watching")).collect::<String>();
    let first = round();
    project.edit("shop/agent.py", "Be kind.", "Be brief.");
    let second = round();
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert!(first.contains("1 passed") && second.contains("1 failed"), "{first}\n{second}");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_judge_sees_the_calls_and_the_data() {
    let ((project, model), judge) = (unscripted(), FakeProvider::start(|_| say(r#"{"score": 0, "reason": "Curt."}"#)));
    let provider = |url: &str| format!("{{api: openai, model: m, base_url: '{url}', key_env: KEY}}");
    let providers =
        format!("providers: {{main: {}, grader: {}}}\njudge: grader", provider(&model.url), provider(&judge.url));
    project.write("pack.yaml", project.read("pack.yaml") + providers.as_str());
    project.edit("scenarios/s.yaml", "content_includes: yours", "llm_judge: Is polite");
    project.run_with("run", &[("KEY", "test-key-4f9a77c1")]).exits(1).says("Curt.");
    let asked = &judge.requests()[0].text;
    assert!(asked.contains("call hire") && asked.contains("2027-05-03"), "{asked}");
}
