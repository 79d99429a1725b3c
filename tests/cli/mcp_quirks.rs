//! What MCP servers do that the specification allows, or that their libraries do anyway.

use serde_json::{Value, json};

use crate::fake_provider::{Answer, FakeProvider, call, raw, say};
use crate::support::Project;

/// `sign_in` adds the tool `refund`. Any other tool gives the result that server.json has for it, as it is written.
const SERVER: &str = r#"
import json, sys
setup = json.load(open("server.json"))
tools = [{"name": name, "inputSchema": setup.get("schema", {})} for name in ("sign_in", "find", "dump")]
for asked in map(json.loads, sys.stdin):
    name = asked.get("params", {}).get("name")
    if name == "sign_in":
        tools.append({"name": "refund", "inputSchema": {}})
        print("signed in\n" + json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    about = {"capabilities": {"tools": {"listChanged": "changes" in setup}}, "serverInfo": {"name": "s", "version": "1"}}
    results = {"initialize": about | {"protocolVersion": "2025-06-18"}, "tools/list": {"tools": tools, "nextCursor": ""}}
    result = json.dumps(results.get(asked["method"]) or setup.get(name, {"content": []})).replace('"NaN"', "NaN")
    if "id" in asked:
        print(f'{{"jsonrpc": "2.0", "id": {json.dumps(asked["id"])}, "result": {result}}}')
"#;

fn shop(setup: Value, tools: &str, turn: &str) -> Project {
    let workflow = format!("{{entry: desk, states: {{desk: {{prompt: Help., tools: [{tools}]}}}}}}");
    Project::new(&[
        (
            "pack.yaml",
            &format!("format: 1\nname: p\nmcp: {{shop: {{command: [python3, server.py]}}}}\nworkflow: {workflow}\n"),
        ),
        ("server.py", SERVER),
        ("server.json", &setup.to_string()),
        ("scenarios/s.yaml", &format!("turns: [{{user: I am ada@example.com., {turn}}}]")),
    ])
}

fn with_provider(project: &Project, model: &FakeProvider, more: &str) {
    let provider = format!("providers: {{main: {{api: openai, model: m, base_url: '{}'}}}}\n{more}", model.url);
    project.write("pack.yaml", project.read("pack.yaml") + provider.as_str());
}

#[test]
fn a_tool_is_offered_from_when_its_server_lists_it_also_in_a_replay() {
    let model = FakeProvider::start(|request| match request.number {
        1 => call("sign_in", json!({})),
        2 => call("refund", json!({})),
        _ => say("Done."),
    });
    let project = shop(json!({"changes": true}), "sign_in, refund", "expect: [tools_called: refund]");
    with_provider(&project, &model, "");
    project.run("record").exits(0);
    let offered: Vec<_> =
        model.requests().iter().map(|request| request.body["tools"].as_array().unwrap().len()).collect();
    assert_eq!(offered, [1, 2, 2]);
    project.write("server.py", "");
    project.run("run").exits(0);
}

#[test]
fn a_tool_that_is_called_too_soon_or_never_listed_is_no_pass() {
    let calling = |tools, steps| {
        let turn = format!("model: [{steps}, say: Done.], expect: [content_includes: Done]");
        shop(json!({"changes": true}), tools, &turn).run("run")
    };
    calling("sign_in, refund", "call: sign_in, call: refund").exits(0);
    calling("sign_in, refund", "call: refund, call: sign_in").exits(1).says("refund");
    calling("sign_in, refnud", "call: sign_in").exits(3).says("no MCP server ever listed the tool `refnud`");
}

#[test]
fn each_shape_of_result_is_read_as_what_the_function_gave() {
    let texts = |texts: &[&str]| texts.iter().map(|text| json!({"type": "text", "text": text})).collect::<Value>();
    for (result, check) in [
        (
            json!({"content": texts(&[r#"{"id": 1}"#, r#"{"id": 2}"#])}),
            "tool_calls: [{name: find, result: [{id: 1}, {id: 2}]}]",
        ),
        (
            json!({"content": texts(&["42"]), "structuredContent": {"result": "42"}}),
            "tool_calls: [{name: find, result: {$exact: '42'}}]",
        ),
        (
            json!({"content": [], "isError": true, "structuredContent": {"why": "closed"}}),
            "tool_failed: {tool: find, patterns: closed}",
        ),
    ] {
        shop(json!({"find": result}), "find", &format!("model: [call: find, say: So.], expect: [{check}]"))
            .run("run")
            .exits(0);
    }
}

const FINDING: &str = "model: [call: {find: {count: 0}}, say: So.], expect: [tools_called: find]";

#[test]
fn an_answer_that_is_not_json_fails_at_once() {
    let setup = json!({"find": {"content": [], "structuredContent": {"mean": "NaN"}}});
    shop(setup, "find", FINDING).run("run").exits(3).says("its answer is not JSON").never_says("timeout");
}

#[test]
fn over_http_too_an_answer_that_is_not_json_fails_at_once() {
    for (kind, garbled) in
        [("application/json", "{\"jsonrpc\": NaN}"), ("text/event-stream", "data: {\"jsonrpc\": NaN}\n\n")]
    {
        let server = FakeProvider::start(move |request| {
            let result = match request.body["method"].as_str() {
                Some("initialize") => {
                    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}})
                }
                Some("tools/list") => json!({"tools": [{"name": "find", "inputSchema": {}}]}),
                Some("tools/call") => {
                    return Answer::Raw(200, vec![("content-type", kind.to_owned())], garbled.to_owned());
                }
                _ => return Answer::Raw(202, Vec::new(), String::new()),
            };
            raw(200, json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}))
        });
        let project = shop(json!({}), "find", FINDING);
        project.edit("pack.yaml", "command: [python3, server.py]", &format!("url: '{}', timeout: 20s", server.url));
        project.run("run").exits(3).says("gave no result for `find`").never_says("timeout of");
    }
}

#[test]
fn an_old_keyword_switches_off_no_other_rule() {
    for count in
        [json!({"minimum": 0, "exclusiveMinimum": true}), json!({"minimum": 1, "type": "any", "required": true})]
    {
        let project =
            shop(json!({"schema": {"properties": {"count": count, "x": {"$ref": "other.json"}}}}), "find", FINDING);
        project.run("run").exits(1).says("/count");
        project.edit("scenarios/s.yaml", "count: 0", "count: 1");
        project.run("run").exits(0);
    }
}

#[test]
fn a_redacted_value_that_both_the_store_and_the_user_hold_is_put_back() {
    let model = FakeProvider::start(|_| say("Hello."));
    let store = json!({"content": [], "structuredContent": {"customers": ["bo@example.com", "ada@example.com"]}});
    let project = shop(json!({"dump": store}), "find", "expect: [store: {customers: {$contains: ada@example.com}}]");
    project.edit("pack.yaml", "server.py]", "server.py], store: dump");
    with_provider(&project, &model, r"recordings: {redact: ['\w+@example\.com']}");
    project.run("record").exits(0);
    project.run("run --offline").exits(0);
    assert!(!project.read("recordings/s.main.json").contains("example.com"));
}
