//! One process for many sessions, and no process beyond our own end.

use crate::support::Project;

const AGENT: &str = r#"
import json, os, sys, time
open("starts", "a").write(f"{os.getpid()}\n")
turns = {}
for line in sys.stdin:
    turn = json.loads(line)
    if turn["user"] == "crash":
        sys.exit("it broke")
    if turn["user"] == "hang":
        time.sleep(600)
    turns[turn["session"]] = turns.get(turn["session"], 0) + 1
    print(json.dumps({"reply": f"turn {turns[turn['session']]}"}))
"#;

fn project(messages: &[&str]) -> Project {
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: p\nagent: {command: [python3, agent.py], reuse: true}"),
        ("agent.py", AGENT),
    ]);
    for (index, text) in messages.iter().enumerate() {
        project.write(
            format!("scenarios/{index}.yaml"),
            format!("turns: [{{user: {text}, expect: [content_includes: turn 1]}}]"),
        );
    }
    project
}

#[test]
fn one_process_serves_many_sessions_and_a_crash_costs_one_run() {
    let project = project(&["hi", "hi", "crash", "hi", "hi"]);
    project.run("run -j 1").exits(3).says("4 passed, 0 failed, 1 could not finish").says("it broke");
    assert_eq!(project.read("starts").lines().count(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn an_agent_ends_when_runthrough_is_killed_outright() {
    let comes_true = |condition: &dyn Fn() -> bool| {
        (0..600).any(|_| {
            condition() || {
                std::thread::sleep(std::time::Duration::from_millis(50));
                false
            }
        })
    };
    let project = project(&["hang"]);
    let mut child = project.command("run").spawn().unwrap();
    assert!(comes_true(&|| std::fs::read_to_string(project.path("starts")).is_ok_and(|text| text.ends_with('\n'))));
    child.kill().and_then(|()| child.wait()).unwrap();
    let status = format!("/proc/{}/status", project.read("starts").trim());
    assert!(comes_true(&|| std::fs::read_to_string(&status).map_or(true, |status| status.contains("zombie"))));
}
