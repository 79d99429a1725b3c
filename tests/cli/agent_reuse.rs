//! One process for many sessions that share nothing, and no process beyond our own end.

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

/// A reused agent, and a scenario for each message with its check.
fn reusing(agent: &str, turns: &[(&str, &str)]) -> Project {
    let project = project(&[]);
    project
        .write("agent.py", format!("import json, os, sys, threading, time\nopen('starts', 'a').write('.')\n{agent}"));
    for (index, (user, rest)) in turns.iter().enumerate() {
        project.write(format!("scenarios/{index}.yaml"), format!("turns: [{{user: '{user}', {rest}}}]"));
    }
    project
}

#[test]
#[cfg(unix)]
fn an_answer_too_many_is_an_error_and_never_the_next_runs() {
    let agent = r#"
for line in sys.stdin:
    print(json.dumps({"reply": "Wait." if "pay" in line else "No."}))
    if "pay" in line:
        time.sleep(0.3)
        print(json.dumps({"reply": "Paid."}))
"#;
    let (first, second) = (("pay", "expect: [content_includes: Wait]"), ("hello", "expect: [content_includes: Paid]"));
    let finished = reusing(agent, &[first, second]).run("run -j 1").exits(1);
    finished.says("fail  p  1").says(r#"wrote more answers than it was asked for; one was "{\"reply\": \"Paid.\"}""#);
    reusing(agent, &[first]).run("run").exits(3).says("wrote more answers");
}

#[test]
fn an_answer_too_many_that_comes_after_the_last_run_is_an_error() {
    let agent = r#"
for line in sys.stdin:
    print(json.dumps({"reply": "Done."}))
print(json.dumps({"reply": "Done again."}))
"#;
    let project = reusing(agent, &[("a", "expect: [content_includes: Done]"); 2]);
    project.run("run -j 1").exits(3).says("ERROR agent.reuse: the agent wrote more answers").says("pack.yaml:3");
    for shard in ["1", "2"] {
        project.run(&format!("run --shard {shard}/2 --out {shard}"));
    }
    project.run("merge 1/results.json 2/results.json").exits(3).says("wrote more answers");
}

#[test]
fn a_run_finds_its_scratch_folder_empty_and_only_a_process_that_used_it_is_replaced() {
    let agent = r#"
for line in sys.stdin:
    found = len(os.listdir(os.environ["RUNTHROUGH_SCRATCH"]))
    if "save" in line:
        open(os.environ["RUNTHROUGH_SCRATCH"] + "/data", "w").close()
    print(json.dumps({"reply": f"{found} files"}))
"#;
    let project =
        reusing(agent, &["look", "save", "look", "look"].map(|user| (user, "expect: [content_includes: 0 files]")));
    project.run("run -j 1").exits(0).says("4 passed");
    assert_eq!(project.read("starts"), "..");
}

#[test]
fn a_request_that_one_run_left_behind_takes_no_step_of_the_next() {
    let agent = r#"
import urllib.request
def ask(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    answer = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return json.load(answer)["choices"][0]["message"]["content"]
last = None
for line in sys.stdin:
    if last:
        late = threading.Thread(target=ask, args=["Give a title to: " + last], daemon=True)
        late.start()
        late.join(0.5)
    last = json.loads(line)["user"]
    print(json.dumps({"reply": ask(last)}))
"#;
    let turn = "model: [say: Certainly.], expect: [content_includes: Certainly]";
    reusing(agent, &[("Where is my order?", turn), ("Please cancel it.", turn)])
        .run("run -j 1")
        .exits(0)
        .says("2 passed");
}

const SERVER: &str = r#"
import json, os, sys
open("starts", "a").write(".")
paid = {}
for request in map(json.loads, sys.stdin):
    params, result = request.get("params") or {}, {"tools": [{"name": n, "inputSchema": {}} for n in ["pay", "all"]]}
    if request["method"] == "initialize":
        result = {"protocolVersion": params["protocolVersion"], "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
    if request["method"] == "tools/call":
        own = params["_meta"]["runthrough/session"] if os.environ.get("APART") else "everyone"
        paid[own] = paid.get(own, 0) + (params["name"] == "pay")
        result = {"content": [{"type": "text", "text": json.dumps({"paid": paid[own]})}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}))
"#;

fn paying_server(settings: &str) -> Project {
    let pack = format!(
        "format: 1\nname: p\nmcp: {{s: {{command: [python3, server.py], {settings}}}}}\n\
         workflow: {{entry: a, states: {{a: {{prompt: Help., tools: [pay]}}}}}}"
    );
    let scenario = r#"turns: [{user: Pay., model: [call: pay, say: Done.], expect: [tool_result_matches: {tool: pay, pattern: '"paid": ?1'}]}]"#;
    Project::new(&[
        ("pack.yaml", &pack),
        ("server.py", SERVER),
        ("scenarios/a.yaml", scenario),
        ("scenarios/b.yaml", scenario),
    ])
}

#[test]
fn a_server_is_reused_only_where_its_store_shows_nothing_of_another_run() {
    for (settings, apart, starts) in
        [("reuse: true, store: all", "1", "."), ("reuse: true, store: all", "", ".."), ("reuse: true", "1", "..")]
    {
        let project = paying_server(settings);
        let finished = project.run_with("run -j 1", &[("APART", apart)]).exits(0).says("2 passed");
        assert_eq!(project.read("starts"), starts);
        assert_eq!(finished.text.contains("`reuse` has no effect without `store`"), !settings.contains("store"));
    }
}

#[test]
fn a_write_that_tool_exec_leaves_on_a_server_is_an_error() {
    let project = paying_server("store: all");
    project.write("scenarios/b.yaml", "turns: [{user: Hi, model: [say: Hello], expect: [tool_exec: pay]}]");
    project.run("run").exits(3).says("`pay` changed /paid on its MCP server").says("1 passed");
    project.edit("server.py", r#"(params["name"] == "pay")"#, "0");
    project.run("run --scenario b").exits(0);
}
