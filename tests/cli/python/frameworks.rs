//! One agent on each framework under the same scenarios, and then what only one framework has.

use serde_json::json;

use super::{assert_verdicts, bike_hire, fixture, not_passed};
use crate::fake_provider::{FakeProvider, raw};

/// The bugs are a lost approval gate, given here, and a hire that is not saved.
fn passes_until_bugs_are_planted(framework: &str, [gate, no_gate]: [&str; 2]) {
    let project = bike_hire(framework);
    project.run("run --offline --deny-warnings").exits(0).says("7 passed");
    let coverage = &project.results()["packs"][0]["coverage"];
    assert_eq!((&coverage["states"]["covered"], &coverage["states"]["total"]), (&json!(2), &json!(2)));
    assert_eq!(coverage["transitions"]["covered"], 1);
    assert_eq!(coverage["tools"]["covered"], coverage["tools"]["total"]);

    project.edit(&format!("{framework}/agent.py"), gate, no_gate);
    project.edit("shop.py", "BIKES[bike][\"out_since\"] = ", "since = ");
    project.run("run").exits(1).says("store did not hold after turn 1");
    assert_eq!(not_passed(&project), ["hired-twice", "refund-approved", "refund-denied", "refund-edited", "seeded"]);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_agents_sdk_passes_until_bugs_are_planted() {
    passes_until_bugs_are_planted("agents-sdk", ["needs_approval=True", "needs_approval=False"]);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn langgraph_passes_until_bugs_are_planted() {
    passes_until_bugs_are_planted("langgraph", ["\"refund\": True", "\"refund\": False"]);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn pydantic_ai_passes_until_bugs_are_planted() {
    passes_until_bugs_are_planted("pydantic-ai", ["requires_approval=True", "requires_approval=False"]);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn adk_passes_until_bugs_are_planted() {
    passes_until_bugs_are_planted("adk", ["require_confirmation=True", "require_confirmation=False"]);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_agents_sdk_shows_guardrails_and_nested_agents_and_its_own_clients_reach_no_vendor() {
    let (project, elsewhere) = (fixture("agents-sdk"), FakeProvider::start(|_| raw(200, json!({}))));
    assert_verdicts(&project, project.run_with("run", &[("ELSEWHERE", &elsewhere.url)]));
    let reached: Vec<_> = elsewhere.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(reached, ["/messages"], "only the tool's own request goes where it was sent");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn langgraph_shows_interrupts_routes_and_crashes() {
    let project = fixture("langgraph");
    assert_verdicts(&project, project.run("run")).never_says("site-packages");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn pydantic_ai_shows_structured_answers_delegates_and_skipped_calls() {
    let project = fixture("pydantic-ai");
    assert_verdicts(&project, project.run("run"));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn adk_shows_session_state_callbacks_and_sequences() {
    let project = fixture("adk");
    assert_verdicts(&project, project.run("run"));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn langchain_shows_each_attempt_a_structured_answer_and_a_pause_before_its_tools() {
    let project = fixture("langchain");
    assert_verdicts(&project, project.run("run"));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn an_adk_workflow_shows_its_nodes() {
    let project = fixture("adk-workflow");
    assert_verdicts(&project, project.run("run"));
}
