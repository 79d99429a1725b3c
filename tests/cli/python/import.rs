//! `runthrough import`, into a pack with a Python agent.

use serde_json::{Value, json};

use super::{bike_hire, runs};
use crate::support::Project;

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn its_own_results_come_back_as_scenarios_with_their_decisions() {
    let project = bike_hire("agents-sdk");
    project.run("run --out first").exits(0);
    // Two of them ran on a store or a stand-in of their own.
    project
        .run("import first/results.json")
        .exits(0)
        .says("imported 7 of 7")
        .says("succeeded in the log, and here it failed");
    project.run("run --tag imported").exits(1).says("5 passed, 2 failed");
    let refunded = |run: &Value| run["session"]["store"]["REFUNDS"][0]["amount"].as_u64();
    assert_eq!(Vec::from_iter(runs(&project).iter().filter_map(refunded)), [30, 10]);
}

const GUARDED: &str = r#"
from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, input_guardrail

@input_guardrail(run_in_parallel=False)
async def screen(context, agent, said):
    verdict = await Runner.run(Agent(name="screen", instructions="Is this safe?"), said)
    return GuardrailFunctionOutput(None, verdict.final_output != "safe")

@function_tool(needs_approval=True)
def unlock(bike: str) -> str:
    return "open"

desk = Agent(name="desk", instructions="Hire out bikes.", tools=[unlock], input_guardrails=[screen])
"#;

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_traces_guardrail_is_answered_and_an_approval_that_it_does_not_show_is_given() {
    let call = json!({"id": "c", "function": {"name": "unlock", "arguments": r#"{"bike": "B-1"}"#}});
    let messages = [
        json!({"role": "user", "content": "Unlock B-1."}),
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c", "content": "open"}),
        json!({"role": "assistant", "content": "It is open."}),
    ];
    let span = |start: u8, system: &str, history: &[Value], reply: &Value| {
        json!({"name": "chat", "trace_id": "t", "start_time": start, "attributes": {"gen_ai.operation.name": "chat",
            "gen_ai.system_instructions": system, "gen_ai.input.messages": history, "gen_ai.output.messages": [reply]}})
    };
    let trace = json!([
        span(1, "Is this safe?", &messages[..1], &json!({"role": "assistant", "content": "safe"})),
        span(2, "Hire out bikes.", &messages[..1], &messages[1]),
        span(3, "Hire out bikes.", &messages[..3], &messages[3]),
    ]);
    let pack = "format: 1\nname: p\nagent: {python: 'agent:desk'}";
    let project = Project::new(&[("pack.yaml", pack), ("agent.py", GUARDED), ("trace.json", &trace.to_string())]);
    project.run("import trace.json").exits(0).never_says("is red");
    let written = project.read("scenarios/imported/trace.yaml");
    assert!(written.contains("side_requests:") && written.contains("approve: unlock"), "{written}");
    project.run("run --deny-warnings").exits(0);
}
