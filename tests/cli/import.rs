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
