//! An outside agent that is a process.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Project, events};

const SPECIFICATION: &str = "
workflow:
  entry: ask
  ignore_states: [router]
  states:
    ask: {next: [pay, done], tools: [look]}
    pay: {next: [ask, pay], tools: [refund], max_visits: 2}
    done: {terminal: true}
tools: {look: , refund: {}}
";

/// A pack whose agent answers with the JSON that each user message holds.
fn echoing(scenario: &str) -> Project {
    let pack = format!("format: 1\nname: p\nagent: {{command: [python3, agent.py]}}\n{SPECIFICATION}");
    Project::new(&[
        ("pack.yaml", &pack),
        ("agent.py", include_str!("../agents/echo.py")),
        ("scenarios/s.yaml", scenario),
    ])
}

fn one_turn(answer: &str, expect: &str) -> Project {
    echoing(&format!("turns:\n  - user: '{answer}'\n    expect:\n      - {expect}\n"))
}

fn running(program: &str, settings: &str) -> Project {
    let pack = format!("format: 1\nname: p\nagent:\n  command: [python3, agent.py]\n{settings}");
    let scenario = "turns:\n  - {user: hi, expect: [{content_excludes: refund}]}\n";
    Project::new(&[("pack.yaml", &pack), ("agent.py", program), ("scenarios/s.yaml", scenario)])
}

#[test]
fn an_answer_fills_the_trace_and_the_session() {
    let project = echoing(
        r#"
turns:
  - user: '{"path": ["ask", "router", "pay"], "store": {"paid": 5.0}, "tool_calls": [{"name": "refund", "arguments": {"n": 5}, "result": "{\"ok\": true}"}]}'
    expect: [{path_is: [ask, pay]}, {tool_result: {tool: refund, result: {ok: true}}}, {completed: false}]
  - user: '{"path": ["ask", "done"], "store": {"paid": 5}}'
    expect: [{tools_not_called: [refund]}, store_unchanged, completed]
"#,
    );
    project.run("run").exits(0);
    let run = &project.results()["runs"][0];
    assert_eq!((&run["provider"], &run["source"]), (&json!("agent"), &json!("live")));
    let moves: Vec<_> =
        events(run, "transition").iter().map(|event| json!([event["from"], event["to"], event["event"]])).collect();
    assert_eq!(moves, [json!(["ask", "pay", null]), json!(["pay", "ask", null]), json!(["ask", "done", null])]);
    assert_eq!(run["session"]["store"], json!({"paid": 5}));
    assert_eq!(run["session"]["status"], "completed");
}

#[test]
fn the_agent_gets_one_session_id_the_clock_and_the_store_once() {
    let program = "import json, sys\nfor line in sys.stdin:\n    print(json.dumps({'reply': line}))\n";
    let project = running(program, "clock: 2027-01-01\nstore: {n: 1}\n");
    project.write("scenarios/s.yaml", "turns: [{user: a}, {user: b, advance: 1h}]\nexpect: [{min_length: 1}]");
    project.run("run").exits(0);
    let run = &project.results()["runs"][0];
    let sent: Vec<serde_json::Value> =
        events(run, "assistant").iter().map(|event| event["text"].as_str().unwrap().parse().unwrap()).collect();
    let session = &run["session"]["id"];
    assert_eq!(sent[0], json!({"session": session, "user": "a", "now": "2027-01-01T00:00:00Z", "store": {"n": 1}}));
    assert_eq!(sent[1], json!({"session": session, "user": "b", "now": "2027-01-01T01:00:00Z"}));
    assert_eq!((&run["session"]["store"], &run["session"]["state"]), (&json!(null), &json!(null)));
}

#[test]
fn what_the_workflow_does_not_allow_fails_the_run() {
    let cases = [
        (r#"{"path": ["pay", "done"]}"#, "moved from `pay` to `done`, which the workflow does not allow"),
        (r#"{"path": ["done", "ask"]}"#, "nothing follows `done`"),
        (r#"{"path": ["ask", "ask"]}"#, "moved from `ask` to `ask`"),
        (r#"{"path": ["pai"]}"#, "did you mean `pay`?"),
        (r#"{"path": ["pay", "pay", "pay"]}"#, "`pay` has had its `max_visits` of 2"),
        (
            r#"{"path": [], "tool_calls": [{"name": "refund"}]}"#,
            "called `refund`, which is not among the `tools` of `ask`",
        ),
    ];
    for (answer, message) in cases {
        one_turn(answer, "content_includes: ok").run("run").exits(1).says(message);
    }
}

#[test]
fn a_check_on_what_is_not_reported_is_an_error_that_names_the_field() {
    let cases = [
        ("{}", "never_entered: [pay]", "add \"path\""),
        ("{}", "not: {state_is: pay}", "add \"path\""),
        ("{}", "tools_not_called: [refund]", "add \"tool_calls\""),
        ("{}", "{content_includes: x, when: {any_tool_called: true}}", "add \"tool_calls\""),
        ("{}", "store_unchanged: true", "add \"store\""),
        (r#"{"store": null}"#, "session: {store: {n: {$absent: true}}}", "add \"store\""),
        ("{}", "completed: false", "add \"completed\""),
        (r#"{"tool_calls": [{"name": "look"}]}"#, "no_tool_errors: true", "add `result` to each item"),
        (
            r#"{"path": ["pay"], "tool_calls": [{"name": "look"}]}"#,
            "workflow_tool_access: [{state: pay, allowed: []}]",
            "add `state` to each item",
        ),
        (r#"{"path": []}"#, "not: {transition_refused: true}", "only an agent that Runthrough plays itself"),
    ];
    for (answer, expect, message) in cases {
        one_turn(answer, expect).run("run").exits(3).says(message);
    }
}

#[test]
fn a_store_from_an_earlier_turn_does_not_stand_for_this_one() {
    echoing("turns:\n  - user: '{\"store\": {}}'\n  - {user: '{}', expect: [store_unchanged]}")
        .run("run")
        .exits(3)
        .says("it needs `store`");
}

#[test]
fn a_crash_a_hang_or_a_garbled_answer_is_an_error_with_the_end_of_the_log() {
    let start = "import sys, time\ninput()\nprint('first line', *range(40), 'last line', sep='\\n', file=sys.stderr)\n";
    let cases = [
        ("sys.exit(7)", "ended before it answered (exit status: 7)"),
        ("time.sleep(60)", "no answer within its timeout of 3s"),
        ("print('Loading...')", "\"Loading...\", which is not a JSON object"),
        ("print('{\"text\": \"hi\"}')", "`reply` is missing"),
        ("print('{\"reply\": \"hi\", \"path\": \"ask\"}')", "`path` is wrong"),
        ("print('x' * 17_000_000)", "over the limit of 16 MiB"),
    ];
    for (end, message) in cases {
        running(&format!("{start}{end}"), "  timeout: 3s\n")
            .run("run")
            .exits(3)
            .says(message)
            .says("last line")
            .never_says("first line");
    }
}

#[test]
fn a_command_that_does_not_exist_is_an_error() {
    let project = running("", "");
    project.edit("pack.yaml", "python3", "no-such-program");
    project.run("run").exits(3).says("cannot run `no-such-program`").says("pack.yaml:3");
}

#[test]
fn parallel_runs_get_scratch_folders_of_their_own_which_are_then_removed() {
    let program = "import json, os\ninput()\nopen(os.environ['DB'], 'x')\nprint(json.dumps({'reply': os.environ['DB'] + os.environ['WHO']}))";
    let project = running(program, "  env: {DB: '${RUNTHROUGH_SCRATCH}/db', WHO: '-${NAME}'}\n");
    project.run_with("run --trials 4 -j 4", &[("NAME", "me")]).exits(0);
    for run in project.results()["runs"].as_array().unwrap() {
        let file = events(run, "assistant")[0]["text"].as_str().unwrap().strip_suffix("-me").unwrap();
        assert!(!std::path::Path::new(file).parent().unwrap().exists());
    }
    project.run("run").exits(3).says("NAME is not set");
}

#[test]
fn an_unmet_requirement_skips_with_its_reason() {
    let project = running("", "  requires: [python3, -c, 'raise SystemExit(\"install the thing\")']\n");
    project.run("run").exits(2).says("the agent cannot run here: install the thing");
    project.run("run --deny-skips").exits(1);
}

#[cfg(unix)]
mod leftovers {
    use super::*;

    const SPAWNS: &str = "import os, subprocess, time\ninput()\nchild = subprocess.Popen(['sleep', '60'])\n\
                          open('pids.tmp', 'w').write(f'{os.getpid()} {child.pid}')\nos.rename('pids.tmp', 'pids')\n";

    fn eventually(what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !holds() {
            assert!(Instant::now() < deadline, "never happened: {what}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn expect_all_gone(project: &Project) {
        for pid in project.read("pids").split(' ') {
            let state = || std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            eventually("the process ends", || matches!(state().trim_ascii().first(), None | Some(b'Z')));
        }
    }

    #[test]
    fn nothing_that_the_agent_started_outlives_its_run() {
        let project = running(&format!("{SPAWNS}print('{{\"reply\": \"hi\"}}')\ntime.sleep(60)"), "");
        project.run("run").exits(0);
        expect_all_gone(&project);
    }

    #[test]
    fn nothing_outlives_ctrl_c() {
        let project = running(&format!("{SPAWNS}time.sleep(60)"), "");
        // A shell's background job ignores these signals, and hands that down to all that it starts.
        let as_in_a_terminal = "import os, signal, sys
for name in 'SIGINT', 'SIGHUP', 'SIGTERM': signal.signal(getattr(signal, name), signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])";
        let mut runthrough = std::process::Command::new("python3")
            .args(["-c", as_in_a_terminal, env!("CARGO_BIN_EXE_runthrough"), "run"])
            .current_dir(project.path("."))
            .spawn()
            .unwrap();
        eventually("the agent starts", || project.path("pids").exists());
        std::process::Command::new("kill").args(["-INT", &runthrough.id().to_string()]).status().unwrap();
        assert_eq!(runthrough.wait().unwrap().code(), Some(130));
        expect_all_gone(&project);
    }
}

#[test]
fn keys_for_an_outside_agent_are_refused_in_a_pack_that_has_none() {
    let project = one_turn("{}", "content_includes: ok");
    project.edit("pack.yaml", "agent: {command: [python3, agent.py]}\n", "");
    project
        .run("run")
        .exits(2)
        .says("this is for a pack with an `agent`")
        .says("this state needs a `prompt`")
        .says("this tool needs one of");
}

#[test]
fn an_answer_too_many_is_an_error_and_a_bad_exit_a_warning() {
    let answer = "print('{\"reply\": \"hi\"}')\n";
    running(&format!("input()\n{answer}{answer}"), "").run("run").exits(3).says("more answers than it was asked for");
    running(&format!("input()\n{answer}raise SystemExit(9)"), "")
        .run("run")
        .exits(0)
        .says("ended badly (exit status: 9)");
}

#[test]
fn nothing_of_the_packs_own_stands_in_for_what_the_agent_did() {
    let project = one_turn("{}", "content_includes: \"{{ store.word }}\"");
    project.edit("pack.yaml", "name: p", "name: p\nstore: {word: ok}");
    project.run("run").exits(3).says("only if the agent reports it");
    let project = one_turn(r#"{"path": [], "tool_calls": [{"name": "look", "input": {}}]}"#, "min_length: 1");
    project.run("run").exits(0).says("the field `input`, which is not read");
    project.edit("pack.yaml", "tools: [look]", "tools: []");
    project.run("run").exits(1).says("not among the `tools` of `ask`");
}

#[test]
fn a_path_that_is_never_reported_or_is_rewritten_is_noticed() {
    one_turn("{}", "min_length: 1").run("run").exits(3).says("nothing holds it to the workflow");
    let turns = r#"turns: [{user: '{"whole_path": ["ask", "pay"]}'}, {user: '{"whole_path": ["ask", "done", "ask"]}', expect: [min_length: 1]}]"#;
    echoing(turns).run("run").exits(3).says("does not go on from");
}

#[test]
fn no_key_in_an_agents_log_is_shown() {
    let settings = "providers: {main: {api: openai, model: m, base_url: 'http://127.0.0.1:1', key_env: LLM}}\n";
    let project = running(
        "import os, sys\nsys.exit(os.environ['LLM'] + os.environ['DB_PASSWORD'] + open('.env').read())",
        settings,
    );
    project.write(".env", "OTHER_TOKEN=third-secret\nAPI_KEYS=fourth-secret");
    let finished = project.run_with("run", &[("LLM", "first-secret"), ("DB_PASSWORD", "second-secret")]);
    finished.exits(3).says("[secret][secret]OTHER_TOKEN=[secret]").says("API_KEYS=[secret]");
}

#[test]
fn the_state_that_a_call_names_must_be_one_that_the_agent_was_in() {
    let calling = |tool: &str, state: &str, path: &str| {
        let answer = format!(r#"{{{path}"tool_calls": [{{"name": "{tool}", "result": 1, "state": "{state}"}}]}}"#);
        one_turn(&answer, "min_length: 1").run("run")
    };
    let stayed = r#""path": ["ask"], "#;
    calling("refund", "pay", stayed).exits(1).says("`refund` in `pay`, which is not on its path in this turn");
    calling("refund", "Ask", stayed).exits(1).says("did you mean `ask`?");
    calling("refund", "Pay", "").exits(1).says("which is not in the workflow");
    calling("refund", "router", stayed).exits(1).says("not among the `tools` of `ask`");
    calling("look", "router", stayed).exits(0);
    calling("look", "ask", r#""path": ["pay"], "#).exits(0);
}

#[test]
fn an_answer_that_contradicts_itself_or_is_not_quite_json_is_named_so() {
    one_turn(r#"{"path": ["ask"], "whole_path": ["ask", "pay"]}"#, "min_length: 1")
        .run("run")
        .exits(3)
        .says("disagree");
    one_turn(r#"{"path": ["ask", "pay"], "whole_path": ["pay"]}"#, "state_is: pay").run("run").exits(0);
    let program = "import json\ninput()\nprint(json.dumps({'reply': 'Hi', 'store': {'total': float('nan')}}))";
    running(program, "").run("run").exits(3).says("which is not valid JSON").never_says("logs belong");
}
