//! An outside agent behind HTTP, tested by mappings alone.

use std::io::{Read, Write};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fake_provider::{Answer, FakeProvider, raw};
use crate::support::{Project, events};

/// A desk that keeps a document for each session. `fault` names what it gets wrong.
struct Desk(FakeProvider);

impl Desk {
    fn start(fault: &'static str) -> Self {
        let sessions = Mutex::new(Vec::<Value>::new());
        Self(FakeProvider::start(move |request| match request.path.strip_prefix("/sessions/s%2F") {
            _ if fault == "outage" => raw(503, json!({"error": "the database is down"})),
            Some(index) => raw(200, sessions.lock().unwrap()[index.parse::<usize>().unwrap()].clone()),
            None => raw(200, take_turn(&mut sessions.lock().unwrap(), &request.body, fault)),
        }))
    }

    fn run(&self, project: &Project, arguments: &str) -> crate::support::Finished {
        project.run_with(arguments, &[("DESK_URL", &self.0.url)])
    }
}

fn take_turn(sessions: &mut Vec<Value>, body: &Value, fault: &str) -> Value {
    assert_eq!(body["flowName"], "Desk");
    let known = if fault == "forgets" {
        None
    } else {
        body.get("sessionId").map(|id| id.as_str().unwrap()[2..].parse().unwrap())
    };
    let index = known.unwrap_or_else(|| {
        sessions.push(json!({"runStatus": "running", "flow": {"sequence": [{"stepName": "Triage"}], "steps": [{"name": "Triage", "state": {"refunds": []}}]}}));
        sessions.len() - 1
    });
    let session = &mut sessions[index];
    let is_refund = body["userMessage"].as_str().unwrap().contains("refund");
    for step in if is_refund { &["Returns", "Triage"][..] } else { &["Closing"] } {
        session["flow"]["sequence"].as_array_mut().unwrap().push(json!({"stepName": step}));
    }
    match is_refund {
        true if fault == "loses the refund" => {}
        true => session["flow"]["steps"][0]["state"]["refunds"] = json!([{"amount": 20}]),
        false => session["runStatus"] = "completed".into(),
    }
    let message =
        body["model"].as_str().map_or_else(|| if is_refund { "Refunded $20." } else { "Bye." }.to_owned(), ask_model);
    json!({"success": true, "message": message, "session": format!("s/{index}"), "completed": !is_refund})
}

fn ask_model(base_url: &str) -> String {
    let (address, path) = base_url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let body = json!({"model": "m", "messages": [{"role": "user", "content": "hi"}]}).to_string();
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    write!(stream, "POST /{path}/chat/completions HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let answer: Value = answer.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
    answer["choices"][0]["message"]["content"].as_str().unwrap().to_owned()
}

fn project() -> Project {
    Project::copy_of("tests/agents/http-desk")
}

#[test]
fn the_session_id_is_carried_and_the_saved_document_is_checked() {
    let project = project();
    Desk::start("").run(&project, "run --trials 3 --deny-warnings").exits(0);
    let results = project.results();
    let mut ids: Vec<_> =
        results["runs"].as_array().unwrap().iter().map(|run| run["session"]["id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, ["s/0", "s/1", "s/2"]);
    assert_eq!(events(&results["runs"][0], "transition").len(), 3);
}

#[test]
fn a_refund_that_is_confirmed_but_not_committed_fails() {
    Desk::start("loses the refund").run(&project(), "run").exits(1).says("store.refunds = [] (length 0)");
}

#[test]
fn an_agent_that_drops_its_session_fails() {
    Desk::start("forgets").run(&project(), "run").exits(1).says("left the session \"s/0\" and answered in \"s/1\"");
}

#[test]
fn an_outage_is_an_error() {
    Desk::start("outage").run(&project(), "run").exits(3).says("answered HTTP 503").says("the database is down");
}

#[test]
fn a_mapping_that_finds_nothing_says_what_to_map() {
    for (from, to, message) in [
        ("reply: message", "reply: mesage", "`reply: mesage` finds nothing"),
        ("flow.steps", "flow.stops", "map `store` under"),
    ] {
        let project = project();
        project.edit("pack.yaml", from, to);
        Desk::start("").run(&project, "run").exits(3).says(message);
    }
}

#[test]
fn the_model_endpoint_is_a_template_value() {
    let project = project();
    project.edit("pack.yaml", "flowName: Desk", "flowName: Desk, model: \"{{ openai_base_url }}\"");
    project.write(
        "scenarios/refund.yaml",
        "turns: [{user: refund, model: [{say: From the script.}], expect: [{content_includes: the script}]}]",
    );
    Desk::start("").run(&project, "run").exits(0).says("1 scripted");
}

#[test]
fn offline_skips_an_http_agent() {
    Desk::start("").run(&project(), "run --offline").exits(2).says("--offline forbids the network");
}

#[test]
fn an_http_agent_keeps_its_cookies_for_one_run_and_its_stream_is_a_list_of_events() {
    let server = FakeProvider::start(|request| {
        let greeting = if request.header("cookie") == Some("visit=1") { "Hello again" } else { "Hello" };
        let last = if request.body["text"] == "Crash" {
            r#"{"type": "error", "errorText": "out of memory"}"#
        } else {
            "[DONE]"
        };
        let events = format!(
            ": ping\n\nevent: token\ndata: {{\"text\": \"{greeting}\"}}\n\nevent: token\ndata: {{\"text\": \".\"}}\n\ndata: {last}\n\n"
        );
        Answer::Raw(
            200,
            vec![("content-type", "text/event-stream".to_owned()), ("set-cookie", "visit=1".to_owned())],
            events,
        )
    });
    let http = format!(
        "{{url: '{}', body: {{text: '{{{{ user }}}}'}}, map: {{reply: \"join('', [?event == 'token'].text)\"}}}}",
        server.url
    );
    let scenario = r"turns: [{user: Hi, expect: [content_matches: '^Hello\.$']}, {user: Hi, expect: [content_includes: Hello again.]}]";
    let project = Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\nagent: {{http: {http}}}")),
        ("scenarios/a.yaml", scenario),
        ("scenarios/b.yaml", scenario),
    ]);
    project.run("run -j 1 --deny-warnings").exits(0).says("2 passed");
    project.edit("scenarios/a.yaml", "user: Hi", "user: Crash");
    project.run("run").exits(3).says("out of memory");
}

#[test]
fn a_mapping_that_joins_nothing_is_no_reply() {
    let desk = FakeProvider::start(|_| raw(200, json!([{"event": "delta", "text": "I guarantee it."}])));
    let agent = format!(r#"{{url: '{}', map: {{reply: "join('', [?event == 'token'].text)"}}}}"#, desk.url);
    let project = Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\nagent: {{http: {agent}}}")),
        ("scenarios/s.yaml", "turns: [{user: Hi, expect: [content_excludes: guarantee]}]"),
    ]);
    project.run("run").exits(3).says("finds nothing in the agent's answer");
}
