//! `run --watch` follows all that a result rests on, and nothing that a run writes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::fake_provider::{FakeProvider, say};
use crate::support::Project;

const GREETING: &str = "turns: [{user: Hi, expect: [content_includes: Hello]}]";

pub struct Watcher {
    process: Child,
    runs: Receiver<String>,
}

impl Watcher {
    pub fn start(command: &mut Command) -> Self {
        let ((reader, writer), (sender, runs)) = (std::io::pipe().unwrap(), mpsc::channel());
        let process = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        std::thread::spawn(move || {
            let mut output = String::new();
            for line in BufReader::new(reader).lines().map_while(Result::ok) {
                output = format!("{output}{line}\n");
                if line.starts_with("Watching") {
                    drop(sender.send(std::mem::take(&mut output)));
                }
            }
        });
        Self { process, runs }
    }

    #[track_caller]
    pub fn next_run(&self) -> String {
        self.runs.recv_timeout(Duration::from_secs(60)).expect("another run")
    }

    #[track_caller]
    fn comes_to(&self, words: &str) {
        while !self.next_run().contains(words) {}
    }

    fn runs_until_at_rest(&self) -> usize {
        std::iter::from_fn(|| self.runs.recv_timeout(Duration::from_millis(1500)).ok()).take(10).count()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// Its script is in `app/`, beside the pack, and takes its reply from a file there.
fn shell_agent(first: &str) -> Project {
    let script = format!(
        r#"{first}
while read -r line; do echo "{{\"reply\": \"$(cat ../app/prompts/reply)\"}}"; done"#
    );
    Project::new(&[
        ("pack/pack.yaml", "format: 1\nname: desk\nagent: {command: [sh, ../app/agent.sh]}"),
        ("pack/scenarios/greeting.yaml", GREETING),
        ("app/agent.sh", &script),
        ("app/prompts/reply", "Hello"),
    ])
}

#[test]
#[cfg(unix)]
fn an_agent_is_followed_outside_the_pack_in_any_language() {
    let project = shell_agent("");
    let watcher = Watcher::start(&mut project.command("run pack --watch"));
    watcher.comes_to("1 passed");
    project.write("app/prompts/reply", "Go away");
    watcher.comes_to("1 failed");
    project.edit("app/agent.sh", "$(cat", "Hello $(cat");
    watcher.comes_to("1 passed");
}

#[test]
#[cfg(unix)]
fn what_a_run_writes_starts_one_more_run_at_most() {
    let project = shell_agent("echo $$ >> notes.txt; echo $$ > state.json; echo > ../app/trace-$$.txt");
    project.write("pack/notes.txt", "");
    let watcher = Watcher::start(&mut project.command("run pack --watch --out pack/reports --formats json,html"));
    watcher.comes_to("1 passed");
    assert!(watcher.runs_until_at_rest() <= 1);
    project.write("app/prompts/reply", "Go away");
    watcher.comes_to("1 failed");
    assert_eq!(watcher.runs_until_at_rest(), 0);
}

#[test]
#[cfg(unix)]
fn a_run_that_rewrites_its_own_input_is_called_stale_and_not_repeated_for_ever() {
    let project = shell_agent(r"printf '\n# %s' $$ >> pack.yaml");
    let watcher = Watcher::start(&mut project.command("run pack --watch"));
    watcher.comes_to("may be stale: pack.yaml changed");
    assert_eq!(watcher.runs_until_at_rest(), 0);
    project.edit("pack/pack.yaml", "name: desk", "name: counter");
    watcher.comes_to("counter");
}

#[test]
fn a_new_log_or_a_new_suite_starts_a_run() {
    let log =
        |reply| format!(r#"[{{"role": "user", "content": "Hi"}}, {{"role": "assistant", "content": "{reply}"}}]"#);
    let project = Project::new(&[
        ("audit/pack.yaml", "format: 1\nname: audit"),
        ("audit/scenarios/all.yaml", "transcript: {files: logs/*.ndjson}\nexpect: [content_includes: Hello]"),
        ("audit/logs/monday.ndjson", &log("Hello")),
    ]);
    let watcher = Watcher::start(&mut project.command("run --watch"));
    watcher.comes_to("1 passed, 0 failed");
    project.write("audit/logs/tuesday.ndjson", log("Go away"));
    watcher.comes_to("1 passed, 1 failed");
    project.run("init other").exits(0);
    watcher.comes_to("2 passed, 1 failed");
}

#[test]
fn a_cap_holds_for_all_runs_together() {
    let server = FakeProvider::start(|_| say("Hello"));
    let providers = format!("providers: {{main: {{api: openai, model: m, base_url: '{}'}}}}", server.url);
    let pack = format!("format: 1\nname: p\nworkflow: {{entry: a, states: {{a: {{prompt: Help.}}}}}}\n{providers}");
    let project = Project::new(&[("pack.yaml", &pack), ("scenarios/greeting.yaml", GREETING)]);
    let watcher = Watcher::start(&mut project.command("run --watch --token-cap 1"));
    watcher.comes_to("1 passed");
    project.edit("pack.yaml", "Help.", "Be brief.");
    watcher.comes_to("the cap of 1 tokens is reached");
    assert_eq!(server.requests().len(), 1);
}
