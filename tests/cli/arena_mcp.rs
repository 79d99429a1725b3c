//! PromptArena's `mcp_servers`. The other side is the official Python library.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::fake_provider::{FakeProvider, call, say};
use crate::support::{Project, events};

const CONFIG: &str = "config.arena.yaml";
const COMMAND: &str = "command: python3\n      args: [server.py]\n      working_dir: loans";

fn library() -> Project {
    Project::copy_of("tests/agents/arena-mcp")
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn each_run_starts_only_the_server_that_it_calls() {
    let project = library();
    project.run("run --deny-warnings").exits(0).says("2 passed");
    project.edit("replies.yaml", "\"7\"", "700");
    project.run("run").exits(1);
    let told = events(&project.results()["runs"][0], "tool_result")[0]["result"].to_string();
    assert!(told.starts_with("\"Tool execution failed: ") && told.contains("no such book"), "{told}");
    for (name, error) in
        [("lend", "not available"), ("mcp__loans__wipe_loans", "not available"), ("mcp__loans__lned", "tool not found")]
    {
        let project = library();
        project.edit("replies.yaml", "mcp__loans__lend", name);
        project.run("run -v").exits(1).says(error);
    }
}

#[test]
fn a_server_that_does_not_start_makes_the_run_that_calls_it_an_error() {
    let project = library();
    project.edit("replies.yaml", "mcp__loans__lend", "mcp__unused__lend");
    project.run("run").exits(3).says("the MCP server `unused` did not start");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_server_is_reached_by_either_transport_over_http() {
    for (transport, path, key) in [("sse", "sse", ""), ("streamable-http", "mcp", "transport: streamable_http")] {
        let (project, port) = (library(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let mut command = Command::new("python3");
        command.arg(project.path("loans/server.py")).args([transport, &port.to_string()]);
        let mut server = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        (0..600).find(|_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        });
        project.edit(CONFIG, COMMAND, &format!("url: http://127.0.0.1:{port}/{path}\n      {key}"));
        let finished = project.run("run --deny-warnings --trials 1");
        server.kill().and_then(|()| server.wait()).unwrap();
        finished.exits(0).says("1 passed");
    }
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt and package.json; scripts/test installs them"]
fn a_live_model_is_offered_what_the_filter_and_the_prompt_allow() {
    let provider = FakeProvider::start(|request| {
        if request.follows_a_call() { say("Done.") } else { call("mcp__loans__lend", json!({"book": 7})) }
    });
    let project = library();
    project.edit(
        CONFIG,
        "type: mock, additional_config: {mock_config: replies.yaml}",
        &format!("type: vllm, model: m, base_url: '{}'", provider.url),
    );
    project.run("record").exits(0);
    let offered = &provider.requests()[0].body["tools"];
    assert_eq!(
        offered.as_array().unwrap().iter().map(|tool| &tool["function"]["name"]).collect::<Vec<_>>(),
        ["mcp__loans__lend"]
    );
    project.write("loans/server.py", "raise SystemExit('gone')");
    project.run("run").exits(0).says("1 replayed");
}
