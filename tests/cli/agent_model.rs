//! The endpoint that an outside agent takes for its model.

use serde_json::json;

use crate::fake_provider::{APIS, FakeProvider, call, say};
use crate::support::{Project, events};

const TRACKING: &str = "
turns:
  - user: Where are P1 and P2?
    model:
      - say: One moment, while I look both of them up.
        call: [{track: {parcel: P1}}, {track: {parcel: 'P2 \"fragile\" 📦'}}]
      - say: Both are in {{ last_result.city }}, and will arrive soon.
    expect:
      - tool_calls: [{name: track, result: {parcel: P1}}, {name: track, result: {parcel: 'P2 \"fragile\" 📦'}}]
      - content_matches: ^Both are in (Oslo|Zürich), and will arrive soon\\.$
";

fn plain(scenario: &str, more: &str) -> Project {
    let pack = format!("format: 1\nname: p\nagent: {{command: [python3, agent.py]}}\n{more}");
    Project::new(&[
        ("pack.yaml", &pack),
        ("agent.py", include_str!("../agents/plain_client.py")),
        ("scenarios/s.yaml", scenario),
    ])
}

#[test]
fn a_call_seen_at_the_endpoint_and_also_reported_is_in_the_trace_once() {
    let project = plain(TRACKING, "");
    project.run("run --offline").exits(0);
    let run = &project.results()["runs"][0];
    assert_eq!(
        (events(run, "tool_call").len(), events(run, "tool_result").len(), &run["source"]),
        (2, 2, &json!("scripted"))
    );
    assert_eq!(project.results()["texts"].as_object().unwrap().values().collect::<Vec<_>>(), ["You track parcels."]);
}

#[test]
fn parallel_runs_never_get_each_others_steps() {
    let project = plain(TRACKING, "");
    for n in 0..8 {
        project.write(format!("scenarios/{n}.yaml"), TRACKING.replace("P1", &format!("Q{n}")));
    }
    project.run("run -j 8").exits(0).says("9 passed");
}

#[test]
fn a_script_that_does_not_fit_the_agent_fails() {
    let cases = [
        ("[{call: {track: {}}}]", "a script step is missing"),
        ("[{say: a}, {say: b}]", "1 step of its script left over"),
        ("[{call: {wipe: {}}}, {say: a}]", "`wipe` was called, but the agent did not offer it"),
    ];
    for (steps, message) in cases {
        plain(&format!("turns: [{{user: hi, model: {steps}, expect: [{{content_excludes: x}}]}}]"), "")
            .run("run")
            .exits(1)
            .says(message);
    }
}

#[test]
fn a_call_that_the_agent_drops_is_not_a_successful_one() {
    let project =
        plain("turns: [{user: hi, model: [{call: {track: {}}, say: done}], expect: [{tools_called: [track]}]}]", "");
    project.edit("agent.py", ".get(\"tool_calls\"):", ".get(\"nothing\"):");
    project.run("run").exits(1).says("the agent did not report running it");
}

#[test]
fn an_agents_model_is_recorded_replayed_and_noticed_when_stale() {
    for api in APIS {
        let provider = FakeProvider::start(|request| {
            if request.follows_a_call() { say("In Oslo.") } else { call("track", json!({"parcel": "P1"})) }
        });
        let scenario = "turns: [{user: Where is P1?, expect: [{content_includes: Oslo}, {tools_called: [track]}]}]";
        let project =
            plain(scenario, &format!("providers: {{main: {{api: {api}, model: fake, base_url: '{}'}}}}", provider.url));
        project.run("record").exits(0);
        assert_eq!(
            provider.requests().iter().map(|request| request.system()).collect::<Vec<_>>(),
            ["You track parcels."; 2]
        );
        drop(provider);
        project.run("run --offline").exits(0).says("1 replayed");
        project.edit("agent.py", "\"fake\"", "\"other\"");
        project.run("run").exits(1).says("differs in its model");
        project.edit("agent.py", "\"other\"", "\"fake\"");
        project.edit("agent.py", "You track parcels.", "You track pigeons.");
        project.run("run").exits(1).says("stale").says("+ You track pigeons.");
    }
}

#[test]
#[ignore = "needs the Python packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_official_clients_work_with_and_without_streaming() {
    let scenario = format!(
        "{TRACKING}  - {{user: And now?, model: [{{error: overloaded}}], expect: [{{content_includes: [ServerError, overloaded]}}]}}"
    );
    for arguments in [
        "openai, whole",
        "openai, stream",
        "responses, whole",
        "responses, stream",
        "anthropic, whole",
        "anthropic, stream",
        "gemini, whole",
        "gemini, stream",
        "interactions, whole",
        "interactions, stream",
    ] {
        let project = plain(&scenario, "");
        project.write("agent.py", include_str!("../agents/official_client.py"));
        project.edit("pack.yaml", "agent.py", &format!("agent.py, {arguments}"));
        project.run("run").exits(0);
    }
}

#[test]
#[ignore = "needs the Python packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_langgraph_agent_passes_until_it_confirms_a_refund_that_it_did_not_write() {
    let project = Project::copy_of("packs/langgraph-agent");
    project.run("run --deny-skips --deny-warnings --offline").exits(0).says("2 passed");
    project.edit("agent.py", "database.commit()", "database.rollback()");
    project
        .run("run")
        .exits(1)
        .says("FAIL refund: store did not hold after turn 1")
        .says("store.refunds = [] (length 0)")
        .never_says("content_includes");
}

#[test]
fn the_langgraph_agent_is_skipped_where_its_packages_are_missing() {
    let project = Project::copy_of("packs/langgraph-agent");
    project.edit("pack.yaml", "[python3, check_packages.py]", "[python3, -S, check_packages.py]");
    project.run("run").says("0 passed, 0 failed, 2 skipped").says("Python lacks langgraph and openai");
}

#[test]
fn the_arguments_that_the_agent_ran_outrank_those_that_its_model_sent() {
    let expect = "{tool_args: {tool_name: track, expected_args: {parcel: P1}}}";
    let project = plain(
        &format!("turns: [{{user: hi, model: [{{call: {{track: {{parcel: P1}}}}}}, {{say: a}}], expect: [{expect}]}}]"),
        "",
    );
    project.run("run").exits(0);
    project.edit("agent.py", "\"arguments\": arguments", "\"arguments\": {\"parcel\": \"P9\"}");
    project.run("run").exits(1).says("P9");
    assert_eq!(events(&project.results()["runs"][0], "tool_call")[0]["arguments"]["parcel"], "P9");
}

#[test]
fn what_goes_past_the_endpoint_is_reported() {
    let provider = FakeProvider::start(|_| say("Hello."));
    let providers = format!("providers: {{main: {{api: openai, model: fake, base_url: '{}'}}}}", provider.url);
    let changed = |from: &str, to: &str| {
        let project = plain("turns: [{user: hi, expect: [{content_includes: hello}]}]", &providers);
        project.edit("agent.py", from, to);
        project.run("record")
    };
    changed("os.environ[\"OPENAI_BASE_URL\"]", &format!("'{}'", provider.url))
        .exits(0)
        .says("never sends a request to the model endpoint");
    changed("/chat/completions", "/audio/speech").exits(3).says("not /v1/audio/speech");
}

#[test]
fn a_burst_of_connections_is_answered() {
    let program = r#"
import http.client, os
from concurrent.futures import ThreadPoolExecutor

def ask(connection):
    connection.request("POST", "/v1/chat/completions", '{"messages": []}')
    return connection.getresponse().read()

input()
connections = [http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2]) for _ in range(12)]
for connection in connections:
    connection.connect()
list(ThreadPoolExecutor(12).map(ask, connections))
print('{"reply": "done"}')
"#;
    let project = plain(
        &format!("turns: [{{user: hi, model: [{}], expect: [content_includes: done]}}]", "say: a, ".repeat(12)),
        "",
    );
    project.write("agent.py", program);
    project.run("run --trials 5").exits(0);
}

#[test]
fn a_call_may_wait_a_turn_for_approval() {
    let program = r#"
import json, os, urllib.request
input()
body = json.dumps({"messages": [], "tools": [{"function": {"name": "refund"}}]}).encode()
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
print(json.dumps({"reply": os.environ["KEYSPACE"], "tool_calls": []}))
approved = "yes" in input()
print(json.dumps({"reply": "Done.", "tool_calls": [{"name": "refund", "result": "ok"}] * approved}))
"#;
    let turns = "turns: [{user: hi, model: [call: {refund: {}}], expect: [content_includes: delivery]}, {user: 'yes'}]";
    let project = plain(&format!("{turns}\nexpect: [no_tool_errors]"), "");
    project.write("agent.py", program);
    project.edit("pack.yaml", "agent.py]", "agent.py], env: {KEYSPACE: '${SHOP}'}");
    project.run_with("run --deny-warnings", &[("SHOP", "delivery")]).exits(0);
    project.edit("scenarios/s.yaml", "'yes'", "'no'");
    project.run_with("run", &[("SHOP", "delivery")]).exits(0).says("the model asked for `refund`, but");
}
