//! A result that `ui` shows is true, or is marked stale.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{SCENARIO, Shown, Ui};
use crate::fake_provider::{FakeProvider, say};
use crate::support::Project;

const GREETING: &str = "turns: [{user: Hi, expect: [content_includes: Hello]}]";

impl Ui {
    fn click(&self, reach: &str) -> Shown {
        self.run(json!({"reach": reach}))
    }

    fn after_an_edit(&self) -> Shown {
        self.run(json!({}))
    }

    fn revision(&self) -> Value {
        serde_json::from_str::<Value>(&self.post("changes", json!({})).1).unwrap()["revision"].take()
    }

    /// Presses Run, and Stop as soon as it `has_begun`.
    fn stop_halfway(&self, has_begun: impl Fn() -> bool) {
        let line = format!("POST /{}/api/run", self.secret);
        let _page = self.begin(&line, &format!("host: {}", self.host), r#"{"reach": "usual"}"#);
        wait_until(has_begun);
    }
}

impl Shown {
    fn verdicts(&self) -> Vec<String> {
        let told = |run: &Value| ["scenario", "source", "verdict"].map(|key| run[key].as_str().unwrap()).join(" ");
        self.results["runs"].as_array().unwrap().iter().map(told).collect()
    }

    fn stale(&self) -> Vec<&str> {
        self.standing["stale"].as_array().unwrap().iter().filter_map(|id| id.as_str()?.split('/').nth(1)).collect()
    }
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn with_model(url: &str, scenarios: &[(&str, &str)]) -> Ui {
    let workflow = "workflow: {entry: a, states: {a: {prompt: {file: prompt.md}}}}";
    let pack =
        format!("format: 1\nname: p\n{workflow}\nproviders: {{main: {{api: openai, model: m, base_url: '{url}'}}}}");
    Ui::serve(Project::new(&[&[("pack.yaml", &*pack), ("prompt.md", "Help.")], scenarios].concat()), ".", &[])
}

#[cfg(unix)]
fn with_agent(first: &str) -> Ui {
    let project = Project::new(&[
        ("pack/pack.yaml", "format: 1\nname: desk\nagent: {command: [sh, ../app/agent.sh], timeout: 10m}"),
        ("pack/scenarios/a.yaml", GREETING),
        ("app/agent.sh", &format!("{first}\nwhile read -r line; do echo '{{\"reply\": \"Hello\"}}'; done")),
    ]);
    Ui::serve(project, "pack", &[])
}

#[test]
fn paid_results_outlive_edits_and_are_stale_after_those_that_bear_on_them() {
    let server = FakeProvider::start(|_| say("Hello."));
    let ui = with_model(&server.url, &[("scenarios/a.yaml", GREETING), ("scenarios/b.yaml", GREETING)]);
    assert_eq!((&ui.after_an_edit().standing["unplayed"], server.requests().len()), (&json!(2), 0));
    let paid = ui.click("usual");
    assert_eq!(paid.verdicts(), ["a live passed", "b live passed"]);
    assert_eq!(ui.after_an_edit().results, paid.results);

    ui.project.write("scenarios/c.yaml", GREETING);
    ui.project.edit("scenarios/b.yaml", "Hi", "Hey");
    let shown = ui.after_an_edit();
    assert_eq!(shown.verdicts(), ["a live passed", "b live passed", "c live skipped"]);
    assert_eq!((shown.stale(), &shown.standing["changed"]), (vec!["b"], &json!(["scenarios/b.yaml"])));

    ui.project.write("prompt.md", "Be rude.");
    assert_eq!(ui.after_an_edit().stale(), ["a", "b"]);
    ui.project.write("prompt.md", "Help.");
    assert_eq!((ui.after_an_edit().stale(), server.requests().len()), (vec!["b"], 2));
}

#[test]
fn a_recording_that_fails_live_stays_red_and_one_run_is_repeated_on_its_own_source() {
    let server = FakeProvider::start(|request| say(if request.system() == "Help." { "Hello." } else { "Go away." }));
    let ui = with_model(&server.url, &[("scenarios/a.yaml", &format!("sources: [replayed]\n{GREETING}"))]);
    ui.click("record");
    let shown = ui.after_an_edit();
    assert_eq!((shown.verdicts(), shown.stale()), (vec!["a live passed".into(), "a replayed passed".into()], vec![]));

    assert_eq!(ui.run(json!({"reach": "usual", "run": "p/a/main/live/1"})).verdicts(), shown.verdicts());
    assert_eq!(server.requests().len(), 2);

    ui.project.write("prompt.md", "Be rude.");
    ui.click("record");
    let shown = ui.after_an_edit();
    assert!(shown.verdicts().contains(&"a live failed".to_owned()) && shown.standing["exit_code"] == 1);
}

#[test]
#[cfg(unix)]
fn a_change_to_the_agents_source_is_news_and_what_it_writes_is_not() {
    let ui = with_agent("echo $$ >> notes.txt");
    assert!(ui.click("usual").stale().is_empty());
    assert!(ui.click("usual").stale().is_empty());
    let revision = ui.revision();
    assert_eq!(ui.revision(), revision);
    ui.project.write("app/prompt", "Be rude.");
    assert_ne!(ui.revision(), revision);
    let shown = ui.after_an_edit();
    assert_eq!((shown.verdicts(), shown.stale()), (vec!["a live passed".into()], vec!["a"]));
}

#[test]
#[cfg(target_os = "linux")]
fn stop_ends_the_agent_and_leaves_the_earlier_result_stale() {
    let ui = with_agent("if [ -e .hang ]; then sleep 600 & echo $! > .next; mv .next .child; wait; fi");
    ui.click("usual");
    ui.project.write("pack/.hang", "");
    ui.stop_halfway(|| ui.project.path("pack/.child").exists());
    let state = format!("/proc/{}/stat", ui.project.read("pack/.child").trim());
    wait_until(|| std::fs::read_to_string(&state).map_or(true, |state| state.contains(") Z")));
    assert_eq!(ui.after_an_edit().stale(), ["a"]);
    std::fs::remove_file(ui.project.path("pack/.hang")).unwrap();
    let shown = ui.click("usual");
    assert_eq!((shown.verdicts(), shown.stale()), (vec!["a live passed".into()], vec![]));
}

#[test]
fn stop_hangs_up_on_the_model() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let ui = with_model(&format!("http://{}", silent.local_addr().unwrap()), &[("scenarios/a.yaml", GREETING)]);
    let request = std::sync::OnceLock::new();
    ui.stop_halfway(|| request.set(silent.accept().unwrap().0).is_ok());
    let mut request = request.into_inner().unwrap();
    request.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    std::io::copy(&mut request, &mut std::io::sink()).expect("it is closed");
    assert_eq!(ui.after_an_edit().standing["unplayed"], 1);
}

#[test]
fn the_list_of_suites_follows_the_disk() {
    let project = Project::new(&[]);
    project.run("init packs/one").exits(0);
    let ui = Ui::serve(project, "packs", &[]);
    let suites = || {
        ui.revision();
        serde_json::from_str::<Value>(ui.post("run", json!({})).1.lines().last().unwrap()).unwrap()["suites"].take()
    };
    ui.project.run("init packs/two").exits(0);
    assert_eq!(suites(), json!(["one/pack.yaml", "two/pack.yaml"]));
    std::fs::remove_dir_all(ui.project.path("packs/one")).unwrap();
    assert_eq!(suites(), json!(["two/pack.yaml"]));
}

#[test]
fn a_click_that_cannot_be_done_says_why() {
    assert!(Ui::start().click("live").diagnostics.to_string().contains("--live needs a provider"));
}

#[test]
fn many_logs_are_run_and_not_sent_as_files() {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: audit"),
        ("scenarios/all.yaml", "transcript: {files: logs/*.json}\nexpect: [content_includes: Hello]"),
    ]);
    let log = r#"[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]"#;
    (0..1001).for_each(|number| project.write(format!("logs/{number}.json"), log));
    let ui = Ui::serve(project, ".", &[]);
    let listing = ui.post("changes", json!({})).1;
    assert!(listing.contains("too many to show") && !listing.contains("logs/7.json"), "{listing}");
    assert_eq!(ui.after_an_edit().verdicts().len(), 1001);
    let revision = ui.revision();
    ui.project.write("logs/7.json", log.replace("Hello", "Bye"));
    assert_ne!(ui.revision(), revision);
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
    let clicked = ui.click("usual");
    assert_eq!(clicked.verdicts(), ["order-status scripted passed"]);
    assert_eq!(ui.after_an_edit().results, clicked.results);
    ui.project.edit("pack/agent.py", "'desk')", "'counter')");
    assert_eq!(ui.after_an_edit().stale(), ["order-status"]);
}
