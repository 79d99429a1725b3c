//! What is read from the agent: its graph, its drift from a pack's workflow, and the snapshots of its prompts.

use super::bike_hire;
use crate::support::Project;

fn specified(workflow: &str) -> Project {
    let project = bike_hire("agents-sdk");
    project.write("pack.yaml", project.read("pack.yaml") + workflow);
    project
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_graph_is_drawn_from_the_agent() {
    let graph = bike_hire("langgraph").run("graph").exits(0);
    graph.says("s0[\"desk\"]").says("s1[\"accounts\"]").says("s0 --> s1").never_says("s1 --> s0");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn drift_in_either_direction_fails_though_no_scenario_meets_it() {
    let project = specified(
        "workflow:\n  entry: desk\n  states:\n    desk: {tools: [hire, refund], next: accounts}\n    accounts: {}\n",
    );
    project.run("run --deny-warnings").exits(0);

    project.edit("pack.yaml", "[hire, refund]", "[hire, repair]");
    project.edit("pack.yaml", "accounts: {}", "accounts: {next: desk}");
    project.edit("agents-sdk/agent.py", "handoffs=[accounts]", "handoffs=[accounts, Agent(name=\"workshop\")]");
    project
        .run("run --scenario hired-twice")
        .exits(1)
        .says("the states: only the agent has `workshop`")
        .says("the edges from `accounts`: only the pack has `desk`")
        .says("only the pack has `repair`, and only the agent has `refund`")
        .says("expected: [hire, repair]")
        .says("actual: [hire, refund]");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_snapshot_fails_when_a_prompt_or_a_schema_changes_until_it_is_updated() {
    let project = bike_hire("agents-sdk");
    project.run("run --update-snapshots").exits(0).says("snapshots/handoff.md");
    let snapshot = project.read("snapshots/handoff.md");
    let (desk, accounts) = (snapshot.find("# desk").unwrap(), snapshot.find("# accounts").unwrap());
    assert!(accounts < desk && snapshot[desk..].contains("You hire out bikes."), "{snapshot}");

    project.edit("agents-sdk/agent.py", "You explain invoices.", "You explain bills.");
    project.run("run").exits(1).says("6 passed, 1 failed").says("- You explain invoices.").says("+ You explain bills.");
    project.run("run --update-snapshots --scenario handoff").exits(0);
    assert_eq!(project.read("snapshots/handoff.md"), snapshot.replace("explain invoices", "explain bills"));

    project.edit("shop.py", "amount: int", "amount: float");
    project.run("run --scenario handoff").exits(1).says("\"type\": \"number\"");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn init_makes_a_pack_that_passes_on_the_users_own_agent() {
    let project = Project::new(&[("shop/agent.py", "from agents import Agent\ndesk = Agent(name='desk')")]);
    project.run("init tests/agent --python shop.agent:desk").exits(0);
    project.run("run tests/agent --deny-warnings").exits(0).says("1/1 states");
}
