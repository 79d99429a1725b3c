//! The server of `runthrough ui`. The browser tests try it with the page.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::fake_provider::{FakeProvider, say};
use crate::support::Project;

const SCENARIO: &str = "scenarios/order-status.yaml";

struct Ui {
    project: Project,
    process: Child,
    host: String,
    secret: String,
}

impl Ui {
    fn start() -> Self {
        let project = Project::new(&[
            ("site/index.html", "<head></head>"),
            ("outside.yaml", "private"),
            ("pack/notes.md", "private"),
        ]);
        project.run("init pack").exits(0);
        project.write("pack/.env", "KEY=private");
        let mut process = project.command("ui pack --site site").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (host, secret) = line.strip_prefix("Open http://").unwrap().trim_end_matches('/').split_once('/').unwrap();
        Self { project, process, host: host.to_owned(), secret: secret.to_owned() }
    }

    fn send(&self, request_line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        write!(stream, "{request_line} HTTP/1.0\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    fn post(&self, name: &str, body: Value) -> (u16, String) {
        self.send(&format!("POST /{}/api/{name}", self.secret), &format!("host: {}", self.host), &body.to_string())
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

#[test]
fn a_request_with_no_secret_or_from_elsewhere_is_refused() {
    let ui = Ui::start();
    let (own, page) = (format!("host: {}", ui.host), format!("GET /{}/", ui.secret));
    assert!(ui.host.starts_with("127.0.0.1:"));
    assert_eq!(
        ui.send(&page, &format!("{own}\r\norigin: http://{}", ui.host), ""),
        (200, r#"<head><meta name="runthrough-ui"></head>"#.to_owned())
    );
    for (line, headers) in [
        ("GET /", own.clone()),
        ("POST /api/changes", own.clone()),
        (&format!("POST /{}/api/changes", "0".repeat(32)), own.clone()),
        (&page, "host: example.test".to_owned()),
        (&page, "accept: */*".to_owned()),
        (&page, format!("{own}\r\norigin: http://example.test")),
        (&page, format!("{own}\r\norigin: null")),
    ] {
        assert_eq!(ui.send(line, &headers, "{}").0, 403, "{line} {headers}");
    }
    assert_eq!(ui.send(&format!("{page}../pack/.env"), &own, "").0, 404);
}

#[test]
fn only_the_suites_own_files_are_sent_or_changed() {
    let ui = Ui::start();
    #[cfg(unix)]
    for (target, link) in [("../.env", "key.yaml"), ("../../outside.yaml", "far.yaml"), ("../..", "up")] {
        std::os::unix::fs::symlink(target, ui.project.path("pack/scenarios").join(link)).unwrap();
    }
    let listing = ui.post("changes", json!({})).1;
    assert!(listing.contains("K-204") && !listing.contains("private"), "{listing}");
    let outside = ui.project.path("outside.yaml");
    for path in [
        "../outside.yaml",
        outside.to_str().unwrap(),
        ".env",
        "notes.md",
        "conftest.py",
        "scenarios/key.yaml",
        "scenarios/far.yaml",
        "scenarios/up/new.yaml",
    ] {
        let (status, text) = ui.post("save", json!({"path": path, "text": "changed", "before": "private"}));
        assert!(status == 403 || !cfg!(unix), "{path}: {text}");
    }
    assert_eq!(ui.project.read("outside.yaml"), "private");
}

#[test]
fn a_suite_cannot_be_edited_into_showing_the_env_file() {
    let ui = Ui::start();
    ui.project.write("pack/scenarios/log.yaml", "transcript: .env\nexpect: [completed: true]");
    ui.project.edit("pack/pack.yaml", "format: 1", "format: 1\nstore_files: {keys: .env}");
    let answers = [ui.post("run", json!({})).1, ui.post("changes", json!({})).1].concat();
    assert!(answers.contains("reads no `.env` file") && !answers.contains("private"), "{answers}");
}

#[test]
fn a_save_never_replaces_a_text_that_the_page_has_not_seen() {
    let ui = Ui::start();
    let (path, first) = (format!("pack/{SCENARIO}"), ui.project.read(&format!("pack/{SCENARIO}")));
    let save = |text: Option<&str>, before: Option<&str>| {
        ui.post("save", json!({"path": SCENARIO, "text": text, "before": before})).1
    };
    assert_eq!(save(Some("mine"), Some(&first)), "{}");
    ui.project.write(&path, "theirs");
    for (text, before) in [(Some("more"), Some("mine")), (None, Some("mine")), (Some("new"), None)] {
        assert_eq!(save(text, before), r#"{"newer":{"text":"theirs"}}"#);
    }
    assert_eq!((ui.project.read(&path), save(None, Some("theirs"))), ("theirs".to_owned(), "{}".to_owned()));
    assert!(!ui.project.path(&path).exists());
}

#[test]
fn a_model_is_asked_and_recorded_only_on_request() {
    let (ui, server) = (Ui::start(), FakeProvider::start(|_| say("Hello.")));
    let providers = format!("format: 1\nproviders: {{main: {{api: openai, model: m, base_url: '{}'}}}}", server.url);
    ui.project.edit("pack/pack.yaml", "format: 1", &providers);
    ui.project.write(
        format!("pack/{SCENARIO}"),
        "sources: [replayed, live]\nturns: [{user: Hi, expect: [content_includes: Hello]}]",
    );
    assert!(ui.post("run", json!({})).1.contains("until you press Run"));
    assert!(server.requests().is_empty());
    ui.post("run", json!({"reach": "record"}));
    assert_eq!(server.requests().len(), 1);
    ui.post("run", json!({}));
    let results: Value = serde_json::from_str(&ui.post("results", json!({})).1).unwrap();
    let replay = results["runs"].as_array().unwrap().iter().find(|run| run["source"] == "replayed").unwrap();
    assert_eq!(replay["verdict"], "passed");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_results_that_the_page_saves_are_those_of_the_files_as_they_are() {
    let ui = Ui::start();
    let verdict =
        || serde_json::from_str::<Value>(&ui.post("results", json!({})).1).unwrap()["runs"][0]["verdict"].clone();
    ui.post("run", json!({}));
    assert_eq!(verdict(), "passed");
    ui.project.edit(&format!("pack/{SCENARIO}"), "state_is: helping", "state_is: finished");
    assert_eq!(verdict(), "failed");
}

#[test]
fn a_binary_with_no_site_says_how_to_get_one() {
    Project::copy_of("packs/orders").run("ui").exits(2).says("`scripts/package`");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_python_agent_is_imported_only_on_a_click() {
    let ui = Ui::start();
    let agent = "from agents import Agent\nopen('imported', 'w').close()\ndesk = Agent(name='desk')";
    ui.project.write("pack/agent.py", agent);
    ui.project.write("pack/pack.yaml", "format: 1\nname: p\nagent: {python: 'agent:desk'}");
    ui.project.write(format!("pack/{SCENARIO}"), "turns: [{user: Hi, model: [say: Hi], expect: [state_is: desk]}]");
    assert!(ui.post("run", json!({})).1.contains("until you press Run"));
    ui.post("changes", json!({}));
    assert!(!ui.project.path("pack/imported").exists());
    ui.post("run", json!({"reach": "usual"}));
    let results: Value = serde_json::from_str(&ui.post("results", json!({})).1).unwrap();
    assert_eq!(results["runs"][0]["verdict"], "passed");
}
