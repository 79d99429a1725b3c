//! An outside agent that uses the vendors' rarer features, or tries to go past its endpoint.

use serde_json::{Value, json};

use crate::fake_provider::{FakeProvider, raw, say};
use crate::support::Project;

/// It posts each body of requests.json, and replies with the last answer.
const POSTER: &str = r#"
import json, os, urllib.request
input()
for path, body in json.load(open("requests.json")):
    data = body and json.dumps(body).encode()
    path = path.replace("LAST", answer["id"]) if "LAST" in path else path
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, data, {"anthropic-version": "2030-01-01"})
    answer = json.load(urllib.request.urlopen(request))
print(json.dumps({"reply": json.dumps(answer)}))
"#;

fn posting(requests: Value, turn: &str, more: &str) -> Project {
    Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\nagent: {{command: [python3, agent.py]}}\n{more}")),
        ("agent.py", POSTER),
        ("requests.json", &requests.to_string()),
        ("scenarios/s.yaml", &format!("turns: [{{user: Hi, {turn}}}]")),
    ])
}

fn provider(server: &FakeProvider, settings: &str) -> String {
    format!("providers: {{main: {{model: m, base_url: '{}', {settings}}}}}", server.url)
}

const HEARD: &str = "expect: [content_includes: Hello]";

#[test]
fn a_forwarded_request_keeps_its_version_and_what_the_provider_does_not_set() {
    let server = FakeProvider::start(|_| say("Hello."));
    let format = json!({"type": "json_schema", "schema": {"const": null}});
    let body = json!({"model": "m", "messages": [], "output_config": {"format": format}});
    let settings = provider(&server, "api: anthropic, parameters: {output_config: {effort: low}}");
    posting(json!([["/messages", body]]), HEARD, &settings).run("run").exits(0);
    let sent = &server.requests()[0];
    assert_eq!(sent.body["output_config"], json!({"format": format, "effort": "low"}));
    assert_eq!(sent.header("anthropic-version"), Some("2030-01-01"));
}

#[test]
fn an_agents_token_limit_is_replaced_or_translated_and_never_sent_twice() {
    let requests = json!([["/chat/completions", {"model": "m", "messages": [], "max_completion_tokens": 5}]]);
    for (settings, limits) in [("api: openai, max_tokens: 9", json!([null, 9])), ("api: anthropic", json!([5, null]))] {
        let server = FakeProvider::start(|_| say("Hello."));
        posting(requests.clone(), HEARD, &provider(&server, settings)).run("run").exits(0);
        let sent = &server.requests()[0].body;
        assert_eq!(json!([sent["max_tokens"], sent["max_completion_tokens"]]), limits);
    }
}

#[test]
fn another_speakers_name_makes_a_recording_stale() {
    let server = FakeProvider::start(|_| say("Hello."));
    let body = json!({"model": "m", "messages": [{"role": "user", "name": "customer", "content": "Hi"}]});
    let project = posting(json!([["/chat/completions", body]]), HEARD, &provider(&server, "api: openai"));
    project.run("record").exits(0);
    project.edit("requests.json", "customer", "manager");
    project.run("run").exits(1).says("differs in its speakers' names");
}

#[test]
fn anthropics_status_says_whether_a_call_failed_and_one_that_still_runs_is_refused() {
    let with_status = |status: &str| {
        let (tools, call) =
            (json!([{"name": "pay", "input_schema": {}}]), json!({"type": "tool_use", "id": "1", "name": "pay"}));
        let result = json!({"type": "tool_result", "tool_use_id": "1", "content": "So.", "status": status});
        let messages = json!([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]);
        let requests = json!([["/messages", {"tools": tools, "messages": []}], ["/messages", {"tools": tools, "messages": messages}]]);
        posting(requests, "model: [call: pay, say: Paid], expect: [tools_called: pay, no_tool_errors]", "").run("run")
    };
    with_status("completed").exits(0);
    with_status("failed").exits(1).says("no_tool_errors");
    with_status("running").exits(3).says("the `status` `running`");
}

#[test]
fn a_call_comes_in_the_form_of_its_tool_on_responses() {
    let inner = json!([{"type": "function", "name": "find"}, {"type": "custom", "name": "sql"}]);
    let asking = |tools: Value, turn: &str| posting(json!([["/responses", {"input": "Hi", "tools": tools}]]), turn, "");
    let turn = "model: [call: [find, sql: {input: SELECT 1}]], expect: [\
        json_path: {expression: 'output[0].namespace', expected: crm}, json_path: {expression: 'output[1].input', expected: SELECT 1}]";
    let crm = json!({"type": "namespace", "name": "crm", "tools": inner});
    asking(json!([crm]), turn).run("run").exits(0);
    asking(json!([crm, inner[0]]), turn).run("run").exits(3).says("`find` in more than one namespace");
    asking(json!([{"type": "function", "name": "find", "async": true}]), turn).run("run").exits(3).says("`async` tool");
}

#[test]
fn an_answer_in_the_background_is_waited_for_and_can_be_fetched() {
    let said =
        json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello."}]}]);
    let server = FakeProvider::start(move |_| raw(200, json!({"id": "resp_1", "status": "completed", "output": said})));
    let requests =
        json!([["/responses", {"model": "m", "input": "Hi", "background": true}], ["/responses/LAST", null]]);
    posting(requests, HEARD, &provider(&server, "api: openai-responses")).run("run").exits(0);
    assert_eq!(server.requests()[0].body.get("background"), None);
}

#[test]
fn a_compaction_goes_back_to_the_agent_and_checks_see_its_summary() {
    let summary = json!({"type": "compaction", "content": "Hello, the card is 4111."});
    let answer = json!({"content": [summary], "stop_reason": "compaction"});
    let server = FakeProvider::start(move |_| raw(200, answer.clone()));
    let requests = json!([["/messages", {"model": "m", "messages": [{"role": "assistant", "content": [summary]}]}]]);
    let turn = "expect: [content_includes: compaction, model_request: {messages: [{text: {$contains: '4111'}}]}]";
    posting(requests, turn, &provider(&server, "api: anthropic")).run("run").exits(0);
}

/// The test's own server, under the name `localhost`, plays the vendor.
fn fenced(command: &str, (file, program): (&str, &str), server: &FakeProvider, turn: &str) -> Project {
    let port = server.url.rsplit(':').next().unwrap();
    let variables = format!("{{RUNTHROUGH_VENDORS: localhost, PORT: '{port}', NODE_OPTIONS: --no-warnings}}");
    Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\nagent: {{command: [{command}, {file}], env: {variables}}}")),
        (file, program),
        ("scenarios/s.yaml", &format!("turns: [{{user: Hi, {turn}}}]")),
    ])
}

#[test]
#[ignore = "needs Node.js; scripts/test has it"]
fn in_node_a_fetch_from_a_vendor_reaches_the_script_and_any_other_way_is_closed() {
    let program = r#"
import { get } from "node:http";
const vendor = `http://localhost:${process.env.PORT}/v1beta/models/m:generateContent`;
const answer = await fetch(new Request(vendor, { method: "POST", body: '{"contents": []}' }));
const other = await new Promise((done) => get(vendor, () => done("reached")).on("error", done));
console.log(JSON.stringify({ reply: `${await answer.text()} ${other}` }));
"#;
    let vendor = FakeProvider::start(|_| say("From the vendor."));
    let turn = "model: [say: Scripted.], expect: [content_includes: [Scripted., is not reached]]";
    fenced("node", ("agent.mjs", program), &vendor, turn).run("run").exits(0);
    assert!(vendor.requests().is_empty());
}

#[test]
fn the_proxy_stops_a_tunnel_to_a_vendor_and_lets_any_other_through() {
    let program = r#"
import http.client, json, os, urllib.parse, urllib.request
input()
urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"messages": []}')
connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc)
connection.set_tunnel("127.0.0.1", int(os.environ["PORT"]))
connection.request("POST", "/chat/completions", "{}")
print(json.dumps({"reply": connection.getresponse().read().decode()}))
"#;
    let (server, earlier) = (FakeProvider::start(|_| say("Hello.")), FakeProvider::start(|_| raw(407, json!({}))));
    let project = fenced("python3", ("agent.py", program), &server, &format!("model: [say: Hi], {HEARD}"));
    project.run("run").exits(0);
    project.run_with("run", &[("HTTPS_PROXY", &earlier.url)]).exits(3);
    assert_eq!(earlier.requests()[0].method, "CONNECT");
    project.edit("agent.py", "127.0.0.1", "localhost");
    project.run("run").exits(3).says("tried to reach localhost, though its model is served");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_result_that_the_vercel_ai_sdk_wraps_for_gemini_is_read_bare() {
    let tools = json!([{"functionDeclarations": [{"name": "pay"}]}]);
    let result = json!({"name": "pay", "response": {"name": "pay", "content": "Error: declined"}});
    let contents = json!([{"role": "model", "parts": [{"functionCall": {"name": "pay"}}]}, {"parts": [{"functionResponse": result}]}]);
    let path = "/models/m:generateContent";
    let requests = json!([[path, {"tools": tools, "contents": []}], [path, {"tools": tools, "contents": contents}]]);
    posting(requests, "model: [call: pay, say: Paid], expect: [no_tool_errors]", "")
        .run("run")
        .exits(1)
        .says("declined");
}
