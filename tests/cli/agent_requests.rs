//! The endpoint is as strict and as faithful as the vendor.

use serde_json::{Value, json};

use crate::fake_provider::{FakeProvider, raw, say};
use crate::support::{Project, events};

const CHAT: &str = "/v1/chat/completions";

/// An agent that posts these requests, each `[path, body]`, and reports the answers as its store.
fn posting(requests: impl ToString, turn: &str, more: &str) -> Project {
    Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\nagent: {{command: [python3, agent.py]}}\n{more}")),
        ("agent.py", include_str!("../agents/relay.py")),
        ("requests.json", &requests.to_string()),
        ("scenarios/s.yaml", &format!("turns: [{{user: Hi, {turn}}}]")),
    ])
}

fn chat(system: &str) -> Value {
    json!([CHAT, {"model": "m", "messages": [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]}])
}

fn answers(project: &Project) -> Value {
    project.results()["runs"][0]["session"]["store"]["answers"].clone()
}

fn provider(api: &str, server: &FakeProvider) -> String {
    format!("providers: {{main: {{api: {api}, model: m, base_url: '{}'}}}}", server.url)
}

#[test]
fn a_history_that_the_vendor_would_refuse_gets_a_400_and_is_an_error() {
    let user = json!({"role": "user", "content": "Hi"});
    let requests = json!([
        [CHAT, {"messages": [user, {"role": "tool", "tool_call_id": "x", "content": "1"}]}],
        ["/v1/messages", {"messages": [user, {"role": "assistant", "content": [{"type": "tool_use", "id": "x", "name": "f"}]}, user]}],
        ["/v1/responses", {"input": [user, {"type": "function_call", "call_id": "x", "name": "f", "arguments": "{}"}]}],
        ["/v1/responses", {"input": "Hi", "previous_response_id": "resp_unknown"}],
        ["/v1beta/models/m:generateContent", {"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "f", "response": {}}}]}]}],
    ]);
    let project =
        posting(requests, "model: [{say: x, optional: true}], expect: [store: {answers: {$every: {status: 400}}}]", "");
    project.run("run").exits(3).says("answers no call").says("has no result").says("resp_unknown");
}

#[test]
fn a_step_with_for_answers_its_request_whenever_it_comes() {
    let steps = "model: [{for: {system: guard}, say: safe}, {say: hello}, {say: spare, optional: true}], expect: [min_length: 1]";
    for (order, expected) in [(["guard", "main"], ["safe", "hello"]), (["main", "guard"], ["hello", "safe"])] {
        let project = posting(json!(order.map(chat)), steps, "");
        project.run("run --deny-warnings").exits(0);
        assert_eq!(
            [0, 1].map(|index| answers(&project)[index]["body"]["choices"][0]["message"]["content"].clone()),
            expected
        );
    }
    posting(json!([chat("main")]), steps, "").run("run").exits(1).says("1 step of its script left over");
}

#[test]
fn a_failure_says_which_of_two_unrelated_requests_got_which_step() {
    let project = posting(
        json!([chat("main"), chat("guard")]),
        "model: [say: safe, say: hello], expect: [content_includes: hello]",
        "",
    );
    project
        .run("run")
        .exits(1)
        .says("give their steps a `for`")
        .says(r#"system text "guard" and the last message "Hi" got the step at scenarios/s.yaml:1"#);
}

#[test]
fn an_error_step_has_its_status_and_its_wait_and_no_two_calls_share_an_id() {
    let request = json!([CHAT, {"messages": [], "tools": [{"type": "function", "function": {"name": "f"}}]}]);
    let steps =
        "model: [error: {status: 429, message: Slow down, retry_after: 2s}, call: f, call: f], expect: [min_length: 1]";
    let project = posting(json!([request, request, request]), steps, "");
    project.run("run").exits(0);
    let answers = answers(&project);
    assert_eq!(
        (&answers[0]["status"], &answers[0]["retry_after"], &answers[0]["body"]["error"]["message"]),
        (&json!(429), &json!("2"), &json!("Slow down"))
    );
    let id = |index: usize| &answers[index]["body"]["choices"][0]["message"]["tool_calls"][0]["id"];
    assert_ne!(id(1), id(2));
}

#[test]
fn a_request_in_the_providers_own_api_is_passed_on_whole_and_so_is_its_answer() {
    let answer = json!({"id": "r", "status": "completed", "surprise": 1, "output": [
        {"type": "web_search_call", "id": "w", "action": {"query": "hours"}},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Nine."}]},
    ]});
    let sent = answer.clone();
    let server = FakeProvider::start(move |_| raw(200, sent.clone()));
    let body = r#"{"tools":[{"type":"web_search"}],"model":"m","text":{"format":{"schema":{"properties":{"z":{},"a":{}}}}},"input":"Hi"}"#;
    let project = posting(
        format!(r#"[["/v1/responses", {body}]]"#),
        "expect: [tools_called: web_search]",
        &provider("openai-responses", &server),
    );
    project.run("record").exits(0).never_says("warning");
    assert_eq!(server.requests()[0].text, body);
    project.run("run --offline --deny-warnings").exits(0);
    assert_eq!(answers(&project)[0]["body"], answer);

    let other = FakeProvider::start(|_| say("Nine."));
    let project =
        posting(format!(r#"[["/v1/responses", {body}]]"#), "expect: [min_length: 1]", &provider("anthropic", &other));
    project.run("run").exits(0).says("has `text`, which is lost").says("a tool of the type `web_search`");
}

#[test]
fn a_recording_matches_by_content_and_holds_embeddings() {
    let server = FakeProvider::start(|request| match request.path.as_str() {
        "/embeddings" => raw(200, json!({"data": [{"embedding": [0.5]}]})),
        _ => say(request.system()),
    });
    let embed = json!(["/v1/embeddings", {"model": "e", "input": "Hi"}]);
    let project =
        posting(json!([chat("guard"), embed, chat("main")]), "expect: [min_length: 1]", &provider("openai", &server));
    project.run("record").exits(0);
    project.write("requests.json", json!([chat("main"), chat("guard"), embed]).to_string());
    project.run("run --offline --deny-warnings").exits(0);
    assert_eq!(answers(&project)[0]["body"]["choices"][0]["message"]["content"], "main");
    assert_eq!(answers(&project)[2]["body"]["data"][0]["embedding"], json!([0.5]));
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_replay_is_stale_once_a_signed_block_is_not_sent_back() {
    let server = FakeProvider::start(|_| say("Hello."));
    let with = |content: Value| {
        let user = json!({"role": "user", "content": "Hi"});
        json!([["/v1/messages", {"model": "m", "messages": [user, {"role": "assistant", "content": content}, user]}]])
    };
    let text = json!({"type": "text", "text": "Hello."});
    let project = posting(
        with(json!([{"type": "thinking", "thinking": "", "signature": "s"}, text])),
        "expect: [min_length: 1]",
        &provider("anthropic", &server),
    );
    project.run("record").exits(0);
    project.write("requests.json", with(json!([text])).to_string());
    project.run("run").exits(1).says("differs in its number of signed blocks");
}

#[test]
fn each_request_is_in_the_results_and_the_report() {
    let project = posting(
        json!([chat("Greet Ada.")]),
        "model: [say: x], expect: [model_request: {api: openai, model: m, system: {$contains: Ada}}]",
        "",
    );
    project.run("run --formats json,html").exits(0);
    assert_eq!(
        events(&project.results()["runs"][0], "assistant")[0]["request"]["messages"],
        json!([{"role": "user", "text": "Hi"}])
    );
    assert!(project.read("out/report.html").contains("openai, m, 1 message, 0 tools"));
    posting(json!([]), "model: [{say: x, optional: true}], expect: [not: {model_request: {model: m}}]", "")
        .run("run")
        .exits(3)
        .says("no request to a model was seen");
}

#[test]
fn a_delayed_step_holds_up_no_other_request_and_is_not_the_agents_time() {
    let agent = r#"
import json, os, sys, threading, urllib.request
def ask(text, heard):
    body = json.dumps({"model": "m", "messages": [{"role": "system", "content": text}, {"role": "user", "content": "Go"}]})
    answer = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body.encode())
    heard.append(json.load(answer)["choices"][0]["message"]["content"])
for line in sys.stdin:
    heard = []
    slow = threading.Thread(target=ask, args=["slow", heard])
    slow.start()
    slow.join(0.3)
    ask("quick", heard)
    slow.join()
    print(json.dumps({"reply": " then ".join(heard)}))
"#;
    let scenario = "turns:
  - user: Go
    model: [{for: {system: slow}, say: tortoise, delay: 6s}, {for: {system: quick}, say: hare}]
    expect: [content_includes: hare then tortoise]";
    let pack = "format: 1\nname: p\nagent: {command: [python3, agent.py], timeout: 5s}";
    Project::new(&[("pack.yaml", pack), ("agent.py", agent), ("scenarios/a.yaml", scenario)]).run("run").exits(0);
}

#[test]
fn text_outside_a_messages_own_is_seen_in_every_api() {
    let document =
        json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Card 4111"}});
    let (call, encoded) = (json!({"type": "tool_use", "id": "x", "name": "f", "input": {}}), "Q2FyZCA0MTEx");
    let of_user = |content: Value| json!({"role": "user", "content": [content]});
    let result = of_user(json!({"type": "tool_result", "tool_use_id": "x", "content": [document]}));
    let file = format!("data:text/plain;base64,{encoded}");
    let requests = [
        json!(["/v1/messages", {"messages": [of_user(document.clone())]}]),
        json!(["/v1/messages", {"messages": [of_user("Hi".into()), {"role": "assistant", "content": [call]}, result]}]),
        json!([CHAT, {"messages": [of_user(json!({"type": "file", "file": {"file_data": file}}))]}]),
        json!(["/v1/responses", {"input": [of_user(json!({"type": "input_file", "file_data": file}))]}]),
        json!(["/v1beta/models/m:generateContent", {"contents": [{"parts": [{"inlineData": {"mimeType": "text/plain", "data": encoded}}]}]}]),
    ];
    let steps = ["say: x"; 5].join(", ");
    let expect = "every_model_request: {messages: {$contains: {text: {$contains: Card 4111}}}}";
    posting(json!(requests), &format!("model: [{steps}], expect: [{expect}]"), "").run("run").exits(0);

    let older = json!([[CHAT, {"messages": [of_user("Hi".into())], "functions": [{"name": "refund"}]}]]);
    posting(older, "model: [say: x], expect: [model_request: {tools: [refund]}]", "").run("run").exits(0);
}
