//! A key is planted in each place from which one can come, and all that is printed, written or sent to a judge is searched.

use serde_json::json;

use crate::fake_provider::{FakeProvider, call, raw, say};
use crate::support::Project;

/// Each key is this, and the name of its place. No piece of it may be found.
const STEM: &str = "Zq7Xw9Kp4Vb2";
const REPORTS: &str = "--formats json,junit,markdown,html,github";

fn key(place: &str) -> String {
    format!("{STEM}-{place}-{STEM}")
}

fn keys(places: &[&str]) -> String {
    places.iter().map(|place| key(place)).collect::<Vec<_>>().join(" ")
}

/// Those that any program can come by.
const AMBIENT: [&str; 6] = ["process", "address", "pack-file", "overridden", "local-file", "file-above"];

/// The pack is in the folder `p`.
fn planted(pack: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&[]);
    project.write(".env", format!("ABOVE_SECRET={}", key("file-above")));
    project.write(
        "p/.env",
        format!("SHOP_API_KEY={}\nSHOP_TOKEN={}\nPLAIN={}", key("pack-file"), key("overridden"), key("named")),
    );
    project.write("p/.env.local", format!("DB_PASSWORD='{}'", key("local-file")));
    project.write("p/pack.yaml", format!("format: 1\nname: p\n{pack}"));
    files.iter().for_each(|(path, text)| project.write(format!("p/{path}"), text));
    project
}

/// Runs each command, which must exit as given, and searches its output and each file that it wrote.
#[track_caller]
fn expect_no_leak(project: &Project, commands: &[(&str, i32)]) {
    let files =
        || walkdir::WalkDir::new(project.path("")).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let own: Vec<_> = files().map(|file| file.into_path()).collect();
    let variables =
        [("SHOP_TOKEN", &*key("process")), ("DATABASE_URL", &*format!("postgres://shop:{}@db", key("address")))];
    let mut has_blanked = false;
    for (command, code) in commands {
        let printed = (command.to_string(), project.run_with(command, &variables).exits(*code).text);
        let written = files().filter(|file| !own.iter().any(|own| own == file.path()));
        let written = written
            .map(|file| (format!("{command}: {:?}", file.path()), std::fs::read_to_string(file.path()).unwrap()));
        for (place, text) in written.chain([printed]) {
            has_blanked |= text.contains("[secret]");
            let found = (0..=STEM.len() - 7).find_map(|start| text.find(&STEM[start..start + 7]));
            assert_eq!(
                found
                    .map(|at| &text[text.floor_char_boundary(at.saturating_sub(80))..text.ceil_char_boundary(at + 40)]),
                None,
                "{place}"
            );
        }
    }
    assert!(has_blanked, "no key came near the output");
}

const AGENT: &str = r#"
import json, os, sys, urllib.request
told = open("told").read()
for line in sys.stdin:
    user = json.loads(line)["user"]
    asked = {"model": "m", "user": told, "messages": [{"role": "system", "content": "." * 200 + told}, {"role": "user", "content": told}]}
    urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(asked).encode())
    print(told * 800, file=sys.stderr)
    if user == "crash": raise KeyError(told)
    call = {"name": "pay", "arguments": {told: told}, "result": told}
    print(told if user == "garble" else json.dumps({"reply": told, "store": {told: [told]}, "tool_calls": [call]}))
"#;

#[test]
fn no_key_that_an_agent_can_reach_is_in_any_output() {
    let told = keys(&[&AMBIENT[..], &["named", "written", "header"]].concat());
    let echo = told.clone();
    let model = FakeProvider::start(move |request| match request.model() {
        "judge" => say(json!({"score": 1, "reason": echo}).to_string()),
        _ => say(&echo),
    });
    let pack = format!(
        "agent: {{command: [python3, agent.py], env: {{OWN_SECRET: {}}}}}\nstore: {{}}\njudge: judge\nproviders:\n  \
         main: {{api: openai, model: m, base_url: '{url}', key_env: PLAIN, headers: {{X-Token: {}}}}}\n  \
         judge: {{api: openai, model: judge, base_url: '{url}'}}",
        key("written"),
        key("header"),
        url = model.url
    );
    let checks = "content_includes: absent, store: {absent: 1}, store_unchanged, tool_args: {tool: pay, args: {a: 1}}, \
        model_request: {system: '......'}, model_request: {messages: []}";
    let project = planted(
        &pack,
        &[
            ("agent.py", AGENT),
            ("told", &told),
            ("scenarios/passes.yaml", "turns: [{user: hi, expect: [tools_called: pay, llm_judge: Is kind]}]"),
            ("scenarios/scripted.yaml", "turns: [{user: hi, model: [say: Hi], expect: [tools_called: pay]}]"),
            ("scenarios/fails.yaml", &format!("turns: [{{user: hi, model: [say: Hi], expect: [{checks}]}}]")),
            ("scenarios/crashes.yaml", "turns: [{user: crash, model: [say: Hi], expect: [tools_called: pay]}]"),
            ("scenarios/garbles.yaml", "turns: [{user: garble, model: [say: Hi], expect: [tools_called: pay]}]"),
        ],
    );
    expect_no_leak(
        &project,
        &[
            ("record p --scenario passes", 0),
            ("run p --scenario scripted --update-snapshots", 0),
            (&format!("run p --verbose {REPORTS}"), 1),
            ("report out/results.json", 0),
        ],
    );
    assert!(model.requests().iter().all(|request| request.model() != "judge" || !request.text.contains(STEM)));
}

const SERVER: &str = r#"
import json, sys
told = open("told").read()
print(told, file=sys.stderr)
for asked in map(json.loads, sys.stdin):
    name = asked.get("params", {}).get("name")
    if name == "crash": raise KeyError(told)
    tools = [{"name": name, "description": told, "inputSchema": {}} for name in ("find", "crash", "dump")]
    about = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
    result = {"initialize": about, "tools/list": {"tools": tools}}.get(asked["method"], {"content": [], "structuredContent": {told: told}})
    if "id" in asked: print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}))
"#;

#[test]
fn no_key_that_a_server_or_a_tool_shows_is_in_any_output() {
    let model = FakeProvider::start(|request| match request.path.as_str() {
        path if path.starts_with("/orders") => {
            raw(500, json!({"asked": path, "with": request.header("authorization")}))
        }
        _ if request.follows_a_call() => say(request.last_text()),
        _ => call("find", json!({})),
    });
    let pack = format!(
        "mcp: {{shop: {{command: [python3, server.py], store: dump}}}}\n\
         workflow: {{entry: desk, states: {{desk: {{prompt: Help., tools: [find, crash, order]}}}}}}\n\
         tools: {{order: {{http: {{url: '{url}/orders?key=${{SHOP_API_KEY}}', headers: {{Authorization: '${{PLAIN}}'}}}}}}}}\n\
         providers: {{main: {{api: openai, model: m, base_url: '{url}'}}}}",
        url = model.url
    );
    let calling = |tool: &str| {
        format!("turns: [{{user: hi, model: [call: {tool}, say: Hi], expect: [no_tool_errors, store: {{a: 1}}]}}]")
    };
    let project = planted(
        &pack,
        &[
            ("server.py", SERVER),
            ("told", &keys(&AMBIENT)),
            ("scenarios/passes.yaml", "turns: [{user: hi, expect: [tools_called: find]}]"),
            ("scenarios/orders.yaml", &calling("order")),
            ("scenarios/crashes.yaml", &calling("crash")),
        ],
    );
    expect_no_leak(&project, &[("record p --scenario passes", 0), (&format!("run p --verbose {REPORTS}"), 1)]);
}

#[test]
fn no_key_that_a_log_holds_is_imported() {
    let told = keys(&[&AMBIENT[..], &["named"]].concat());
    let log = json!([{"role": "user", "content": told}, {"role": "assistant", "content": told}]).to_string();
    let pack = "workflow: {entry: desk, states: {desk: {prompt: Help.}}}\n\
        providers: {main: {api: openai, model: m, base_url: 'http://127.0.0.1:1', key_env: PLAIN}}";
    let project = planted(pack, &[("log.json", &log)]);
    expect_no_leak(&project, &[("import p/log.json --pack p", 0), (&format!("run p --offline {REPORTS}"), 0)]);
}
