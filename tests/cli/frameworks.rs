//! Small agents on the real frameworks, each in its default configuration. Each has one bug to plant.

use crate::support::Project;

fn passes_until(name: &str, file: &str, [sound, buggy]: [&str; 2], failure: &str) {
    let project = Project::copy_of(&format!("tests/agents/{name}"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/node_modules"), project.path("node_modules"))
        .unwrap();
    project.write("package.json", r#"{"type": "module"}"#);
    project.run("run --deny-warnings --deny-skips --offline").exits(0).says("1 passed");
    project.edit(file, sound, buggy);
    project.run("run --offline").exits(1).says(failure);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn the_openai_agents_sdk_passes_until_it_forgets_the_history() {
    passes_until("openai-agents", "agent.py", ["[*history, ", "["], "every_model_request did not hold after turn 2");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn pydantic_ai_passes_until_it_takes_the_farthest_policy() {
    passes_until(
        "pydantic-ai",
        "agent.py",
        ["max(likeness)", "min(likeness)"],
        "tool_result did not hold after turn 1",
    );
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn the_vercel_ai_sdk_passes_until_it_keeps_only_the_last_piece_of_a_stream() {
    passes_until(
        "vercel-ai",
        "agent.ts",
        ["reply += piece", "reply = piece"],
        "content_includes did not hold after turn 1",
    );
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn google_adk_passes_until_its_tool_looks_in_the_wrong_place() {
    passes_until("google-adk", "agent.py", ["\"Oslo\"", "\"Bergen\""], "content_includes did not hold after turn 1");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn the_official_clients_get_embeddings_models_and_token_counts() {
    let store =
        "{sizes: [8, 4], stable: true, models: [runthrough, mine, models/runthrough], tokens: {$every: {$gt: 0}}}";
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: p\nagent: {command: [python3, agent.py]}"),
        ("agent.py", include_str!("../agents/official_extras.py")),
        ("scenarios/s.yaml", &format!("sources: [scripted]\nturns: [{{user: Hi, expect: [store: {store}]}}]")),
    ]);
    project.run("run --deny-warnings --offline").exits(0);
}
