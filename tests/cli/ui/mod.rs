//! The server of `runthrough ui`. The browser tests try it with the page.

mod runs;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::Project;

const SCENARIO: &str = "scenarios/order-status.yaml";

const DONE: &str = r#"{"outcome":"done"}"#;

/// What the page holds after a run.
pub struct Shown {
    /// As `results.json`, or null if the suite does not load.
    pub results: Value,
    pub standing: Value,
    diagnostics: Value,
}

pub struct Ui {
    project: Project,
    process: Child,
    host: String,
    secret: String,
}

impl Ui {
    fn start() -> Self {
        let project = Project::new(&[("outside.yaml", "private"), ("pack/notes.md", "private")]);
        project.run("init pack").exits(0);
        project.write("pack/.env", "KEY=private");
        Self::serve(project, "pack", &[])
    }

    pub fn serve(project: Project, path: &str, variables: &[(&str, &str)]) -> Self {
        project.write("site/index.html", "<head></head>");
        let mut command = project.command(&format!("ui {path} --site site"));
        let mut process = command.envs(variables.iter().copied()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (host, secret) = line.strip_prefix("Open http://").unwrap().trim_end_matches('/').split_once('/').unwrap();
        Self { project, process, host: host.to_owned(), secret: secret.to_owned() }
    }

    fn begin(&self, request_line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        write!(stream, "{request_line} HTTP/1.0\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream
    }

    pub fn run(&self, request: Value) -> Shown {
        let (mut texts, mut last) = (BTreeMap::new(), Value::Null);
        let parse = |text: &Value| text.as_str().map(|text| serde_json::from_str::<Value>(text).unwrap());
        for line in self.post("run", request).1.lines() {
            last = serde_json::from_str(line).unwrap();
            let runs = last["ran"]["runs"].as_array().into_iter().flatten();
            texts.extend(runs.filter_map(|run| Some((run[0].to_string(), parse(&run[1])?))));
        }
        let mut results = parse(&last["ran"]["results"]).unwrap_or_default();
        if let Some(runs) = last["ran"]["runs"].as_array() {
            results["runs"] = runs.iter().map(|run| texts[&run[0].to_string()].clone()).collect();
        }
        Shown { results, standing: last["ran"]["standing"].take(), diagnostics: last["diagnostics"].take() }
    }

    fn send(&self, request_line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (self.begin(request_line, headers, body), String::new());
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
        for save in
            [json!({"path": path, "text": "changed", "before": "private"}), json!({"path": "a.yaml", "from": path})]
        {
            let answer = ui.post("save", save).1;
            assert!(!answer.contains("private") && answer != DONE || !cfg!(unix), "{path}: {answer}");
        }
    }
    assert_eq!(ui.project.read("outside.yaml"), "private");
}

#[test]
fn a_suite_cannot_be_edited_into_showing_a_hidden_file() {
    let ui = Ui::start();
    let (pack, mut hidden) = (ui.project.read("pack/pack.yaml"), vec![".env", ".config/keys.txt", "../.secrets"]);
    hidden.iter().for_each(|file| ui.project.write(format!("pack/{file}"), "private"));
    #[cfg(unix)]
    hidden.extend(std::os::unix::fs::symlink(".config", ui.project.path("pack/plain")).map(|()| "plain/keys.txt"));
    for file in hidden {
        ui.project.write("pack/scenarios/log.yaml", format!("transcript: {file}\nexpect: [completed: true]"));
        ui.project.write("pack/pack.yaml", pack.replace("Say goodbye in one sentence.", &format!("{{file: {file}}}")));
        let answers = [ui.post("run", json!({})).1, ui.post("changes", json!({})).1].concat();
        assert!(answers.contains("reads no hidden file") && !answers.contains("private"), "{answers}");
    }
}

#[test]
fn a_save_never_replaces_a_text_that_the_page_has_not_seen() {
    let ui = Ui::start();
    let (path, first) = (format!("pack/{SCENARIO}"), ui.project.read(&format!("pack/{SCENARIO}")));
    let save = |text: Option<&str>, before: Option<&str>| {
        ui.post("save", json!({"path": SCENARIO, "text": text, "before": before})).1
    };
    assert_eq!(save(Some("mine"), Some(&first)), DONE);
    ui.project.write(&path, "theirs");
    for (text, before) in [(Some("more"), Some("mine")), (None, Some("mine")), (Some("new"), None)] {
        let answer: Value = serde_json::from_str(&save(text, before)).unwrap();
        assert!(answer["theirs"] == "theirs" && answer["diff"].as_str().unwrap().contains("\n-theirs\n"), "{answer}");
    }
    assert_eq!((ui.project.read(&path), save(None, Some("theirs"))), ("theirs".to_owned(), DONE.to_owned()));
    assert!(!ui.project.path(&path).exists());
}

#[test]
#[cfg(unix)]
fn a_rename_keeps_the_mode_and_the_link() {
    use std::os::unix::fs::PermissionsExt;
    let ui = Ui::start();
    let path = |file: &str| ui.project.path("pack").join(file);
    std::fs::set_permissions(path(SCENARIO), std::fs::Permissions::from_mode(0o640)).unwrap();
    ui.project.write("pack/data/shared.yaml", "a: 1");
    std::os::unix::fs::symlink("../data/shared.yaml", path("prompts.yaml").with_file_name("data/link.yaml")).unwrap();
    for (from, to) in [(SCENARIO, "scenarios/moved.yaml"), ("data/link.yaml", "prompts/deep/link.yaml")] {
        assert_eq!(ui.post("save", json!({"path": to, "from": from})).1, DONE);
        assert!(path(from).symlink_metadata().is_err());
    }
    assert_eq!(path("scenarios/moved.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(path("prompts/deep/link.yaml").read_link().unwrap().to_str(), Some("../../data/shared.yaml"));
}

#[test]
fn a_restart_keeps_the_port_and_changes_the_secret() {
    let mut first = Ui::start();
    first.process.kill().and_then(|()| first.process.wait()).unwrap();
    let second = Ui::serve(std::mem::replace(&mut first.project, Project::new(&[])), "pack", &[]);
    // Another program may have had the usual port.
    assert!(first.host == second.host || !first.host.starts_with("127.0.0.1:2"));
    assert_ne!(first.secret, second.secret);
}

#[test]
fn a_binary_with_no_site_says_how_to_get_one() {
    Project::copy_of("packs/orders").run("ui").exits(2).says("`scripts/package`");
}
