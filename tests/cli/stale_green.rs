//! No gate, report or exit code says more than what happened.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::support::Project;

const PACK: &str = "format: 1
name: p
workflow:
  entry: desk
  states:
    desk: {prompt: Help., tools: [look], on_event: {Done: closed, Quit: closed}}
    closed: {terminal: true}
tools: {look: {result: fine}}
";

fn scenario(steps: &str, expect: &str) -> String {
    format!("turns: [{{user: Hi, model: [{steps}], expect: [{expect}]}}]\n")
}

fn project(steps: &str, expect: &str) -> Project {
    Project::new(&[("p/pack.yaml", PACK), ("p/scenarios/a.yaml", &scenario(steps, expect))])
}

#[test]
fn a_missed_gate_is_a_failure_in_junit_and_a_fraction_is_no_percentage() {
    let project = project("say: Hello", "min_length: 1");
    project.run("run --min-coverage 50 --formats junit").exits(1);
    assert!(project.read("out/junit.xml").contains("<failure message=\"`p` covers 0% of its transitions"));
    project.run("run --min-coverage 0.8").exits(2).says("did you mean 80?");
    project.run("mutate --min-score 1.0").exits(2).says("did you mean 100?");
}

#[test]
fn a_check_whose_when_no_run_meets_is_named_in_every_report() {
    let project = project("say: Hello", "min_length: 1");
    project.write("p/pack.yaml", format!("{PACK}always: [{{content_includes: Found, when: {{tool_called: look}}}}]"));
    project.write("p/scenarios/b.yaml", scenario("say: Bye", "min_length: 1"));
    let idle = "broken in 0 of 2 conversations; never put to the test";
    project.run("run --deny-warnings --formats junit,markdown,html").exits(0).says("pack.yaml:9").says(idle);
    for report in ["out/junit.xml", "out/results.md", "out/report.html"] {
        assert!(project.read(report).contains(idle), "{report}");
    }

    // One run that meets it is enough, whether it comes before or after those that do not.
    for name in ["0", "z"] {
        let path = format!("p/scenarios/{name}.yaml");
        project.write(&path, scenario("call: look, say: Found", "min_length: 1"));
        project.run("run").exits(0).never_says("never put to the test");
        std::fs::remove_file(project.path(&path)).unwrap();
    }
}

#[test]
fn exit_zero_on_failure_still_tells_of_errors_and_gates() {
    let project = project("say: Hello", "content_includes: Bye");
    project.run("run --exit-zero-on-failure").exits(0).says("1 failed");
    project.run("run --exit-zero-on-failure --min-coverage 50").exits(1);
    project.write("p/scenarios/b.yaml", scenario("error: down", "min_length: 1"));
    project.run("run --exit-zero-on-failure").exits(3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_to_standard_output_is_an_error() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = project("say: Hello", "min_length: 1").command("run").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"));
}

#[test]
fn a_models_text_starts_no_line_and_turns_none_round() {
    let project = project(r#"error: "down\n::error::x\n pass  p\u202e""#, "min_length: 1");
    let text = project.run("run").exits(3).says("\\u{202e}").text;
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::") && !line.starts_with(" pass")), "{text}");
}

#[test]
fn a_diff_tells_a_dropped_call_as_that_and_gives_paths_their_events() {
    let project = project("call: look, transition: Done, say: Bye", "min_length: 1");
    project.run("run --out old").exits(0);
    project.write("p/scenarios/a.yaml", scenario("transition: Done, say: Bye", "min_length: 1"));
    project.run("run --baseline old/results.json").says("first: calls").says("new: (nothing)").never_says("old path");
    project.write("p/scenarios/a.yaml", scenario("call: look, transition: Quit, say: Bye", "min_length: 1"));
    project
        .run("run --baseline old/results.json")
        .says("old path: desk -[Done]-> closed")
        .says("new path: desk -[Quit]-> closed");
}

#[test]
fn watch_follows_a_folder_that_is_replaced_and_sees_its_env_file() {
    let project = project("say: Hello", "min_length: 1");
    let mut child = project.command("run p --watch").stdout(Stdio::piped()).spawn().unwrap();
    let (sender, lines) = mpsc::channel();
    let output = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let sees = |part: &str| {
        std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(30)).ok()).any(|line| line.contains(part))
    };
    let ends_with = |tally: &str| sees(tally) && sees("Watching");

    let mut seen = vec![ends_with("1 passed, 0 failed")];
    project.write("new/pack.yaml", PACK);
    project.write("new/scenarios/a.yaml", scenario("say: Hello", "min_length: 99"));
    std::fs::rename(project.path("p"), project.path("gone")).unwrap();
    std::fs::rename(project.path("new"), project.path("p")).unwrap();
    seen.push(ends_with("0 passed, 1 failed"));
    project.write("p/scenarios/b.yaml", scenario("say: Hello", "min_length: 1"));
    seen.push(ends_with("1 passed, 1 failed"));
    project.write("p/.env", "A=1\n");
    seen.push(ends_with("1 passed, 1 failed"));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(seen, [true; 4]);
}
