//! Approvals over a real pipe and over HTTP.

use serde_json::json;

use crate::fake_provider::{FakeProvider, raw};
use crate::support::Project;

const SCENARIO: &str = "
turns:
  - user: Refund A1.
    expect: [awaits_approval: {tool: refund, args: {amount: 50}}]
  - approve: {refund: {amount: 80}}
    expect: [tool_calls: [{name: refund, arguments: {order: A1, amount: 80}, approval: approved, outcome: succeeded}]]
";

const ADAPTER: &str = r#"
import runthrough

def answer(turn):
    if turn.user:
        return {"awaiting": [{"id": "c1", "name": "refund", "arguments": {"order": "A1", "amount": 50}}]}
    ran = [{"name": "refund", "arguments": said["arguments"], "result": "paid"} for said in turn.approvals]
    return {"reply": "Done.", "tool_calls": ran}

runthrough.serve(answer)
"#;

#[test]
fn an_adapter_is_given_the_decisions() {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: p\nagent: {command: [python3, -B, adapter.py]}"),
        ("adapter.py", ADAPTER),
        ("scenarios/s.yaml", SCENARIO),
    ]);
    let package = concat!(env!("CARGO_MANIFEST_DIR"), "/packages/python");
    project.run_with("run --deny-warnings --html", &[("PYTHONPATH", package)]).exits(0);
    assert!(project.read("out/report.html").contains("edited to"));
}

#[test]
fn an_http_agent_maps_the_calls_that_wait_and_is_sent_the_decisions() {
    let desk = FakeProvider::start(|request| match &request.body["decisions"][0] {
        decision if decision["id"] == "c1" && decision["approved"] == true => raw(
            200,
            json!({"text": "Done.", "ran": [{"name": "refund", "arguments": decision["arguments"], "result": "paid"}]}),
        ),
        _ => raw(200, json!({"paused": [{"id": "c1", "name": "refund", "arguments": {"order": "A1", "amount": 50}}]})),
    });
    let body = r#"{message: "{{ user }}", decisions: "{{ approvals }}"}"#;
    let agent =
        format!("{{url: '{}', body: {body}, map: {{reply: text, awaiting: paused, tool_calls: ran}}}}", desk.url);
    let pack = format!("format: 1\nname: p\nagent: {{http: {agent}}}");
    let project = Project::new(&[("pack.yaml", &pack), ("scenarios/s.yaml", SCENARIO)]);
    project.run("run --deny-warnings").exits(0);
    project.edit("pack.yaml", "{{ approvals }}", "none");
    project.run("run").exits(3).says("would never reach the agent");
}
