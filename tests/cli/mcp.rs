//! Real tools over MCP, and the pack's own tools served over it. The other side is the official Python library.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::fake_provider::{FakeProvider, call, say};
use crate::support::{Project, events};

fn shop() -> Project {
    Project::copy_of("tests/agents/python-tools")
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_servers_tools_and_store_are_tested_apart_in_each_run() {
    let project = shop();
    project.write("scenarios/again.yaml", project.read("scenarios/refund.yaml"));
    project.run("run -j 1 --deny-warnings --offline").exits(0).says("3 passed");
    project.edit("pack.yaml", ", reuse: true", "");
    project.edit("server.py", "data[\"orders\"][order]}", "0}");
    project.run("run").exits(1).says("store.refunds[0].amount = 0");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_server_is_reached_over_streamable_http() {
    let (project, port) = (shop(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let mut command = Command::new("python3");
    let mut server = command
        .arg(project.path("server.py"))
        .arg(port.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    (0..600).find(|_| {
        TcpStream::connect(("127.0.0.1", port)).inspect_err(|_| std::thread::sleep(Duration::from_millis(100))).is_ok()
    });
    project.edit("pack.yaml", "command: [python3, server.py]", &format!("url: 'http://127.0.0.1:{port}/mcp'"));
    let finished = project.run("run --deny-warnings");
    server.kill().and_then(|()| server.wait()).unwrap();
    finished.exits(0).says("2 passed");
    project.run("run").exits(3).says("the MCP server `shop` did not start");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_live_model_is_told_of_the_servers_tools_and_a_replay_needs_no_server() {
    let provider = FakeProvider::start(|request| {
        if request.follows_a_call() { say("Done.") } else { call("refund", json!({"order": "A1"})) }
    });
    let project = shop();
    project.write(
        "pack.yaml",
        format!(
            "{}providers: {{main: {{api: openai, model: m, base_url: '{}'}}}}",
            project.read("pack.yaml"),
            provider.url
        ),
    );
    project.run("record --scenario refund").exits(0);
    let offered = &provider.requests()[0].body["tools"];
    assert_eq!(offered.as_array().unwrap().len(), 1);
    assert_eq!(offered[0]["function"]["description"], "Pay an order back.");
    project.write("server.py", "raise SystemExit('gone')");
    project.run("run --provider main").exits(0).says("1 replayed");
    project.run("run --provider scripted").exits(3).says("gone");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_model_gets_the_required_arguments_in_the_order_of_the_python_function() {
    let (project, provider) = (shop(), FakeProvider::start(|_| say("Hello.")));
    project.edit("server.py", "refund(order: str,", "refund(why: str, order: str, amount: int,");
    let providers = format!("providers: {{main: {{api: openai, model: m, base_url: '{}'}}}}", provider.url);
    project.write("pack.yaml", project.read("pack.yaml") + providers.as_str());
    project.run("run --live --scenario refund").exits(1);
    let sent = &provider.requests()[0].text;
    let places = ["why", "order", "amount"].map(|name| sent.find(&format!("\"{name}\":{{")).unwrap());
    assert!(places.is_sorted(), "{sent}");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn faults_are_planted_in_the_calls_and_the_writes_of_real_tools() {
    let project = shop();
    project.run("mutate").exits(0).says("mutation score");
    let mutants: serde_json::Value = serde_json::from_str(&project.read("out/mutants.json")).unwrap();
    for id in ["call_repeated/desk/refund", "number_changed/refund/refunds/*/amount"] {
        let mutant = mutants["mutants"].as_array().unwrap().iter().find(|mutant| mutant["id"] == id).unwrap();
        assert_eq!(mutant["status"], "caught", "{id}");
    }
}

/// It lists one tool on each page, and counts its calls in a file before it crashes.
const PAGED_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    params = asked.get("params") or {}
    if asked["method"] == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    elif asked["method"] == "tools/list":
        name, more = ("refund", {}) if params.get("cursor") else ("find", {"nextCursor": "2"})
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}}], **more}
    elif asked["method"] == "tools/call":
        open("calls", "a").write("x")
        sys.exit("the disk is full")
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"#;

#[test]
fn pages_are_followed_a_lost_call_is_not_repeated_and_an_unknown_tool_is_named() {
    let project = shop();
    project.write("server.py", PAGED_SERVER);
    project.edit("pack.yaml", "store: dump_database, ", "");
    project.run("run --scenario refund").exits(3).says("gave no result for `refund`").says("the disk is full");
    assert_eq!(project.read("calls"), "x");
    project.edit("pack.yaml", "[refund]", "[refund, fnid]");
    project.run("run --scenario refund").exits(3).says("did you mean `find`?");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn an_agent_finds_the_packs_tools_at_the_url_and_through_the_command() {
    let scenario = r#"
tools: {look: {error: offline}}
turns:
  - user: 'pay {"amount": 5}'
    expect: [content_includes: "['look', 'pay'] gave", store: {paid: 5}, tool_args: {tool: pay, args: {amount: 5}}]
  - user: 'look {}'
    expect: [content_includes: failed, tool_failed: {tool: look, patterns: offline}, store_unchanged]
"#;
    for relay in [String::new(), format!(", {}, mcp", json!(env!("CARGO_BIN_EXE_runthrough")))] {
        let pack = format!(
            "format: 1\nname: p\nagent: {{command: [python3, agent.py{relay}]}}\nstore: {{paid: 0}}\ntools: {{pay: {{run: shop.pay}}, look: {{result: fine}}}}"
        );
        let project = Project::new(&[
            ("pack.yaml", &pack),
            ("scripts/shop.rhai", "fn pay(args) { store.paid += args.amount; #{ paid: store.paid } }"),
            ("agent.py", include_str!("../agents/mcp_client.py")),
            ("scenarios/s.yaml", scenario),
        ]);
        project.run("run --deny-warnings").exits(0);
        assert_eq!(events(&project.results()["runs"][0], "tool_call").len(), 2);

        if !relay.is_empty() {
            let mut alone = Command::new("python3");
            alone.args(["agent.py", env!("CARGO_BIN_EXE_runthrough"), "mcp"]).current_dir(project.path(""));
            project.write("turn", json!({"user": "pay {\"amount\": 7}"}).to_string());
            let output = alone.stdin(std::fs::File::open(project.path("turn")).unwrap()).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains(r#"gave {\"paid\":7}"#), "{output:?}");
        }
    }
}
