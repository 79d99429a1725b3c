//! `runthrough import`.

use serde_json::json;

use crate::logs::{LOGS, assert_is_the_conversation};
use crate::support::{Project, events};

#[test]
fn each_format_drafts_a_pack_that_plays_the_conversation() {
    let project = Project::copy_of("tests/logs");
    for (index, (file, calls)) in LOGS.into_iter().enumerate() {
        project.run(&format!("import {file} --pack {index}")).exits(0).says("imported 1 of 1");
        project.run(&format!("run {index} --deny-warnings")).exits(0);
        let run = &project.results()["runs"][0];
        assert_eq!(run["source"], "scripted");
        assert_is_the_conversation(run, calls, file);
        assert_eq!(events(run, "transition").len(), calls - 2, "{file}");
    }
    assert!(project.read("1/pack.yaml").contains("required: [order]"));
}

#[test]
fn text_stays_text_and_a_log_may_end_on_a_call() {
    let text = "{{ 1 + 1 }} {% if x %} {# ${HOME} \"é\": \u{2028}😀\u{7f}\n  # two\n";
    let call = |id: &str| json!({"id": id, "name": "note", "args": {"text": text, "{{ k }}": ["{{ a }}", "007", 1.5]}});
    let log = json!([
        {"role": "assistant", "content": "Welcome."},
        {"role": "user", "content": text},
        {"role": "assistant", "content": text, "tool_calls": [call("a"), call("b")]},
        {"role": "tool", "tool_call_id": "b", "content": "second"},
        {"role": "tool", "tool_call_id": "a", "content": text},
        {"role": "assistant", "tool_calls": [call("c")]},
    ]);
    let project = Project::new(&[("log.json", &log.to_string())]);
    project.run("import log.json").exits(0);
    project.run("run --deny-warnings").exits(0);
    let run = &project.results()["runs"][0];
    assert_eq!([&events(run, "user")[0]["text"], &events(run, "assistant")[1]["text"]], [text, text]);
    assert_eq!(events(run, "tool_call")[2]["arguments"], call("c")["args"]);
    assert_eq!([0, 1].map(|index| &events(run, "tool_result")[index]["result"]), [text, "second"]);
}

#[test]
fn nothing_is_overwritten_and_redacted_text_is_written_nowhere() {
    let pack =
        "format: 1\nname: p\nrecordings: {redact: ['A\\d']}\ninvariants: [{name: none, tool: lookup, at_most: 0}]";
    let project = Project::copy_of("tests/logs");
    project.write("pack.yaml", pack);
    project.write("scenarios/imported/openai.yaml", "transcript: openai.json");
    project.run("import openai.json").exits(0).says("imported/openai-2.yaml is red").says("the invariant `none`");
    assert_eq!(
        [project.read("pack.yaml"), project.read("scenarios/imported/openai.yaml")],
        [pack, "transcript: openai.json"]
    );
    let written = project.read("scenarios/imported/openai-2.yaml");
    assert!(written.contains("[redacted 1]") && !written.contains("A1"), "{written}");
}

#[test]
fn a_packs_own_tools_run_and_a_log_that_does_not_fit_is_left_out() {
    let project = Project::copy_of("packs/returns-desk");
    project.run("run --scenario full-case --offline --out first").exits(0);
    project.run("import first/results.json --select runs[?verdict=='passed']").exits(0);
    project.run("run --tag imported --deny-warnings").exits(0);
    assert_eq!(project.results()["runs"][0]["session"]["store"]["refunds"][0]["amount"], 136);

    project.write("other.json", include_str!("../logs/openai.json"));
    project
        .run("import other.json")
        .exits(1)
        .says("other.json was left out, as it names what the pack lacks")
        .says("imported 0 of 1");
    assert!(!project.path("scenarios/imported/other.yaml").exists());
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_frameworks_trace_of_a_buggy_run_is_red_until_the_agent_is_mended() {
    let project = Project::copy_of("tests/agents/traced");
    project.run_with("run", &[("TRACE_FILE", "trace.json")]).exits(0);
    project.run("import trace.json").exits(0);
    let (path, one_more) = ("scenarios/imported/trace.yaml", "expect:\n  - store: {refunds: [A1]}\n");
    project.run("run --tag imported --deny-warnings").exits(0);
    project.write(path, project.read(path) + one_more);
    project.run("run --tag imported").exits(1).says("store did not hold");
    project.edit(
        "agent.py",
        "    refunds.append(order)",
        "    if order not in refunds:\n        refunds.append(order)",
    );
    project.run("run --tag imported --deny-warnings").exits(0);
}

#[test]
fn redacted_text_is_not_drafted_into_a_tools_schema() {
    let schema = serde_json::json!({"type": "object", "properties": {"to": {"enum": ["ada@shop.test"]}}});
    let log = serde_json::json!({
        "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}],
        "tools": [{"name": "mail", "input_schema": schema}],
    });
    let project = Project::new(&[("log.json", &log.to_string())]);
    project.run(r"import log.json --pack new --redact \w+@shop\.test").exits(0);
    let pack = project.read("new/pack.yaml");
    assert!(pack.contains("[redacted 1]") && !pack.contains("ada@"), "{pack}");
}

const SHOP: &str = "
format: 1
name: shop
store: {paid: []}
workflow: {entry: desk, states: {desk: {prompt: Help., tools: [pay]}}}
tools: {pay: {description: Pay., run: shop.pay}}
";
const PAYS_ONCE: &str =
    r#"fn pay(args) { if args.id in store.paid { refuse("paid already"); } store.paid.push(args.id); "sent" }"#;

/// The user says each of `asked`, and the agent then calls `pay` once for each of the `results`.
fn paying(asked: &[&str], results: &[&str]) -> String {
    let asked = asked.iter().map(|text| json!({"role": "user", "content": text}));
    let call = json!({"role": "assistant", "function_call": {"name": "pay", "arguments": r#"{"id": "P1"}"#}});
    let calls =
        results.iter().flat_map(|result| [call.clone(), json!({"role": "function", "name": "pay", "content": result})]);
    json!({"messages": Vec::from_iter(asked.chain(calls).chain([json!({"role": "assistant", "content": "Done."})]))})
        .to_string()
}

fn shop(more: &str, log: &str) -> Project {
    Project::new(&[("pack.yaml", &format!("{SHOP}{more}")), ("scripts/shop.rhai", PAYS_ONCE), ("log.json", log)])
}

#[test]
fn a_call_that_goes_otherwise_than_in_the_log_leaves_a_red_scenario() {
    for (results, difference) in [
        (&["sent", "sent"][..], "`pay` succeeded in the log, and here it failed"),
        (&["Error: down"], "in the log, and here it succeeded"),
        (&["Error: down", "sent"], "in the log, and here it succeeded"),
    ] {
        let project = shop("", &paying(&["Pay."], results));
        project.run("import log.json").exits(0).says("is red").says(difference);
        project.run("run").exits(1);
    }
    let project = shop("", &paying(&["Pay."], &["sent", "Error: paid already"]));
    project.run("import log.json").exits(0).never_says("is red");
    project.run("run").exits(0);
}

#[test]
fn a_log_that_breaks_a_rule_never_becomes_a_green_scenario() {
    let project =
        shop("invariants: [{name: ask, tool: pay, user_said: Yes}]", &paying(&["Yes", "No, wait."], &["sent"]));
    project.run("import log.json").exits(0).says("is red until the agent is mended");
    project.run("run").exits(1);

    // The rule reads what was hidden.
    let project = shop(
        "invariants: [{name: limit, holds: 'tool != \"pay\" || args.id != \"P1\"'}]",
        &paying(&["Pay."], &["sent"]),
    );
    project
        .run("import log.json --redact P1")
        .exits(1)
        .says("it would be green, although in the log the invariant `limit`");
    assert!(!project.path("scenarios").exists());
}

#[test]
fn importing_again_adds_only_what_is_new() {
    let project = Project::new(&[("a.jsonl", &[paying(&["One"], &["sent"]), paying(&["Two"], &[])].join("\n"))]);
    project.run("import a.jsonl").exits(0).says("imported 2 of 2");
    project.write("b.jsonl", [paying(&["Three"], &[]), project.read("a.jsonl")].join("\n"));
    project.run("import b.jsonl").exits(0).says("imported 1 of 3 conversations; the pack has 2 already");
    project.run("run").exits(0).says("3 passed");
}

#[test]
fn nothing_is_imported_into_a_pack_that_does_not_load() {
    let project = shop("", &paying(&["Pay."], &["sent"]));
    project.write("scenarios/broken.yaml", "turns: [{usr: Hi}]");
    project.run("import log.json").exits(2).says("usr");
    assert!(!project.path("scenarios/imported").exists());
}

#[test]
fn what_cannot_be_kept_as_it_was_logged_is_named() {
    let log = paying(&["Pay."], &["sent"]);
    let project = Project::new(&[("raw.json", &log.replace(r#"{\"id\": \"P1\"}"#, "id=P1"))]);
    project.run("import raw.json").exits(1).says("the arguments of `pay` are not JSON");
    project.write("odd.json", log.replacen('{', r#"{"tools": [{"name": "pay", "parameters": {"type": "dict"}}], "#, 1));
    project.run("import odd.json").exits(0).says("the logged schema of `pay` is left out");
}

#[test]
fn no_secret_and_no_redacted_word_reaches_a_file_or_a_message() {
    let lines = [paying(&["I am Wren, with k-0123456789."], &[]), r#"{"Wren": 1}"#.to_owned()];
    let project = Project::new(&[("a.jsonl", &lines.join("\n"))]);
    project
        .run_with(r"import a.jsonl --redact \bWren\b", &[("SHOP_TOKEN", "k-0123456789")])
        .exits(1)
        .never_says("Wren");
    assert!(project.read("scenarios/imported/a-1.yaml").contains("I am [redacted 1], with [secret]."));
    assert!(!project.read("pack.yaml").contains("Wren"));
}

#[test]
fn our_own_results_keep_their_approvals_and_edits() {
    let project = shop("", "");
    project.edit("pack.yaml", "run: shop.pay", "run: shop.pay, needs_approval: true");
    let turns = "[{user: Pay., model: [call: {pay: {id: P1}}]}, {approve: {pay: {id: P2}}, model: [say: Done.]}]";
    project.write("scenarios/s.yaml", format!("turns: {turns}\nexpect: [store: {{paid: [P2]}}]"));
    project.run("run --out first").exits(0);
    project.run("import first/results.json").exits(0).never_says("is red");
    project.run("run --tag imported").exits(0);
    assert_eq!(project.results()["runs"][0]["session"]["store"]["paid"], json!(["P2"]));
}
