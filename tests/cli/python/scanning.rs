//! `scan`, and `explore`, `generate` and `mutate` on a Python agent. They need the sandbox, and so Linux.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use super::bike_hire;
use crate::support::Project;

fn explored(project: &Project, path: &str) -> Value {
    serde_json::from_str::<Value>(&project.read(path)).unwrap()["packs"][0].take()
}

fn status_of(project: &Project, id: &str) -> Value {
    let report: Value = serde_json::from_str(&project.read("out/mutants.json")).unwrap();
    let mutant = report["mutants"].as_array().unwrap().iter().find(|own| own["id"] == id);
    mutant.unwrap_or_else(|| panic!("no {id} in {report}"))["status"].clone()
}

/// The kind, the tool and the calls of each.
fn listed(found: &Value) -> Value {
    let mut all: Vec<Value> =
        found.as_array().unwrap().iter().map(|own| json!([own["kind"], own["tool"], own["calls"]])).collect();
    all.sort_by_key(Value::to_string);
    all.into()
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_readmes_scan_is_red_until_the_fault_is_mended() {
    let project = Project::copy_of("tests/agents/scan/florist");
    let finished = project.run("scan florist:desk").exits(1);
    let readme = include_str!("../../../README.md").split("$ runthrough scan florist:desk\n").nth(1).unwrap();
    let shown = readme.lines().take_while(|line| *line != "```").filter(|line| *line != "…");
    shown.fold(finished, |finished, line| finished.says(line));
    project.run("run agent-tests --tag generated").exits(0).says("2/2 tools");
    project.run("run agent-tests --tag found").exits(1);

    let pack = project.read("agent-tests/pack.yaml");
    project
        .run("scan florist:desk --max-steps 600")
        .exits(1)
        .says("already holds this finding")
        .never_says("scenarios/generated");
    assert_eq!(project.read("agent-tests/pack.yaml"), pack);
    project.run("scan florist:changes").exits(2).says("holds a pack for another agent");

    let restock = "    STOCK[order[\"flower\"]] += order[\"stems\"]\n";
    project.edit("florist.py", restock, "");
    project.edit("florist.py", "    STOCK[flower] -=", &format!("{restock}    STOCK[flower] -="));
    project.run("run agent-tests").exits(0);
    project.run("explore agent-tests --max-steps 600").exits(0).says("nothing found");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn each_kind_of_fault_is_found_on_each_framework() {
    for module in ["on_sdk", "on_pydantic_ai", "on_langgraph", "on_adk"] {
        let project = Project::copy_of("tests/agents/scan/faults");
        let finished = project.run(&format!("scan {module}:desk --max-steps 1500")).exits(1);
        finished.says("gym.py:23").says(r#"/DESK/member went from "M-1" to "M-2""#).says("at_most: 1, per: member_id");
        let explored = explored(&project, "agent-tests/out/explore.json");
        let faults = json!([
            ["crash", "quote_plan", 1],
            ["failed_call_wrote", "rent_locker", 1],
            ["lookup_wrote", "get_member", 1]
        ]);
        assert_eq!(listed(&explored["findings"]), faults, "{module}");
        assert_eq!(listed(&explored["questions"]), json!([["repeated_write", "claim_gift", 2]]), "{module}");
    }
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_sandbox_stops_each_way_out_and_names_the_tool() {
    let (project, outside) = (Project::copy_of("tests/agents/scan/outward"), Project::new(&[("kept", "")]));
    let (port, socket) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(outside.path("socket")).unwrap());
    let mode = || outside.path("kept").metadata().unwrap().permissions().mode();
    let (folder, number, first_mode) = (outside.path(""), port.local_addr().unwrap().port().to_string(), mode());
    let variables = [("OUTSIDE", folder.to_str().unwrap()), ("PORT", &number), ("SHOP_PASSWORD", "open-sesame")];
    project.run_with("scan agent:clerk --max-steps 600", &variables).exits(0).says("the sandbox stopped these tools");

    let blocked = [
        "change_mode",
        "connect",
        "connect_to_a_socket_file",
        "remove_file",
        "start_program",
        "write_file",
        "write_from_c",
    ];
    assert_eq!(explored(&project, "agent-tests/out/explore.json")["blocked"], json!(blocked));
    assert_eq!((folder.read_dir().unwrap().count(), mode()), (2, first_mode));
    port.set_nonblocking(true).unwrap();
    socket.set_nonblocking(true).unwrap();
    assert!(port.accept().is_err() && socket.accept().is_err());
    // `run` has no sandbox, so no generated scenario may call such a tool.
    assert_eq!(project.path("agent-tests/scenarios/generated").read_dir().unwrap().count(), 2);

    let rule = "def unknown(step):\n    return 'emases-nepo' not in str(step.result)\n";
    project.write("rules.py", rule);
    let pack = project.read("agent-tests/pack.yaml") + "invariants: [{name: no secret, python: 'rules:unknown'}]\n";
    project.write("agent-tests/pack.yaml", pack);
    project.run_with("explore agent-tests --max-steps 100", &variables).exits(0);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_call_that_waits_is_approved_and_a_missing_gate_is_found() {
    let project = bike_hire("agents-sdk");
    std::fs::remove_dir_all(project.path("scenarios")).unwrap();
    let pack = "format: 1\nname: bikes\nagent: {python: 'agent:desk', path: [agents-sdk]}\n\
        invariants: [{name: a person decides, tool: refund, approved: true}]\n";
    project.write("pack.yaml", pack);
    project.run("generate").exits(0).says("3 of 3 unused tools, and 1 of 1 missed transition");
    assert!(project.read("scenarios/generated/use-refund.yaml").contains("approve: refund"));
    project.run("explore --max-steps 600").never_says("`a person decides` is broken");

    project.run("mutate").exits(0).says("what `hire` writes is lost").says("store:");
    for id in
        ["edge_removed/desk/accounts", "tool_dropped/desk/hire", "tool_failing/hire", "approval_removed/desk/refund"]
    {
        assert_eq!(status_of(&project, id), "caught", "{id}");
    }
    assert_eq!(status_of(&project, "write_dropped/hire"), "missed");

    project.edit("agents-sdk/agent.py", ", needs_approval=True", "");
    project.run("explore --max-steps 600").exits(1).says("the invariant `a person decides` is broken");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_way_that_passes_on_a_random_id_is_red_in_a_later_run() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan tickets:desk --max-steps 300").exits(1);
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["crash", "close_ticket", 3]]));
    project.run("run agent-tests --tag generated").exits(0).says("2/2 tools");
    project.run("run agent-tests --tag found").exits(1).says("KeyError");

    project.edit("agent-tests/scenarios/generated/use-close-ticket.yaml", "repeatable_ids: true", "");
    project.run("run agent-tests --tag generated").exits(1).says("There is no such ticket");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn in_large_data_a_write_far_from_the_arguments_is_laid_to_its_own_tool() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan warehouse:desk --max-steps 2000").exits(1).says(r#"/reading went from "old" to "lost""#);
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["lookup_wrote", "get_shelf", 1]]));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_witness_has_no_call_that_its_fault_does_not_need() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan lockers:desk --max-steps 200").exits(1);
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["crash", "open_locker", 1]]));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn any_write_can_be_undone_and_redone_again_and_again() {
    let mut python = std::process::Command::new("python3");
    python.args(["-B", "tests/agents/scan/undoing.py"]).env("PYTHONPATH", "native/python");
    let output = python.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_tool_that_later_writes_unlock_is_searched_and_one_that_hangs_is_left() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan stamps:desk --max-steps 200").exits(1).says("left alone after it: `count_beans`");
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["crash", "redeem", 4]]));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_fault_is_reported_although_its_tool_hangs_later() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan kettle:desk --max-steps 200").exits(1).says("left alone after it: `boil`");
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["crash", "boil", 1]]));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_handoff_that_garbles_the_history_is_a_refused_request() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan garbled:desk --max-steps 50").exits(1);
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["findings"]), json!([["refused_request", "transfer_to_repairs", 1]]));
    project.run("run agent-tests --tag found").says("that the vendor would refuse");

    project.edit("garbled.py", ", input_filter=without_calls", "");
    project.run("run agent-tests").exits(0);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_crash_on_an_argument_that_is_left_out_is_a_question() {
    let project = Project::copy_of("tests/agents/scan/unusual");
    project.run("scan unchecked:desk --max-steps 50").exits(0).says("unchecked.py:12").says("KeyError: 'amount'");
    let explored = explored(&project, "agent-tests/out/explore.json");
    assert_eq!(listed(&explored["questions"]), json!([["missing_argument", "waive_fee", 1]]));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_handoff_is_removed_and_redirected_and_a_hook_is_removed_on_each_framework() {
    let third_states = [
        (
            "adk",
            "sub_agents=[accounts]",
            "sub_agents=[accounts, Agent(name='repairs', model=MODEL)], before_tool_callback=lambda **_: None",
            "before_tool_callback",
        ),
        (
            "langgraph",
            "builder.add_edge(",
            "builder.add_node('repairs', create_agent('openai:gpt-4.1'))\nbuilder.add_edge(",
            "wrap_tool_call",
        ),
        (
            "pydantic-ai",
            "name=\"transfer_to_accounts\")],\n)",
            "name=\"transfer_to_accounts\"), ToolOutput(to_repairs)],\n)\ndesk.output_validator(politely)",
            "politely",
        ),
    ];
    for (framework, old, new, hook) in third_states {
        let (project, file) = (bike_hire(framework), format!("{framework}/agent.py"));
        project.edit(&file, old, new);
        if framework == "pydantic-ai" {
            let more = "repairs = Agent('openai:gpt-4.1')\ndef politely(said): return said\n\
                async def to_repairs() -> str: return (await repairs.run('Hello')).output\ndesk = Agent(";
            project.edit(&file, "desk = Agent(", more);
        }
        let others = project.path("scenarios").read_dir().unwrap().map(|entry| entry.unwrap().path());
        others.filter(|path| !path.ends_with("handoff.yaml")).for_each(|path| std::fs::remove_file(path).unwrap());
        project.write(
            "pack.yaml",
            format!("format: 1\nname: bikes\nagent: {{python: 'agent:desk', path: [{framework}]}}\n"),
        );
        project.run("mutate").exits(0);
        assert_eq!(status_of(&project, "edge_removed/desk/accounts"), "caught", "{framework}");
        assert_eq!(status_of(&project, "edge_redirected/desk/accounts/repairs"), "caught", "{framework}");
        assert_eq!(status_of(&project, &format!("guardrail_removed/desk/{hook}")), "missed", "{framework}");
    }
}
