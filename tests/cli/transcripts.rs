//! Conversations that already happened.

use serde_json::{Value, json};

use crate::support::{Project, events};

fn chat() -> Value {
    let call = |id: &str, name: &str, arguments: Value| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    json!([
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "Welcome."},
        {"role": "user", "content": [{"type": "text", "text": "Refund A1"}]},
        {"role": "assistant", "content": null, "tool_calls": [call("c1", "refund", json!({"id": "A1"}))]},
        {"role": "tool", "tool_call_id": "c1", "content": "{\"paid\": 12}"},
        {"role": "assistant", "content": "Paid 12."},
        {"role": "user", "content": "Bye"},
        {"role": "assistant", "tool_calls": [call("c2", "workflow__transition", json!({"event": "Done"}))]},
        {"role": "tool", "tool_call_id": "c2", "content": "ok"},
        {"role": "assistant", "content": "Bye 😀"},
    ])
}

const WORKFLOW: &str = "workflow: {entry: open, states: {open: {on_event: {Done: closed, Wait: open}}, closed: {terminal: true}}}\ntools: [refund]";

fn checking(transcript: &Value, pack: &str, scenario: &str) -> Project {
    Project::new(&[
        ("pack.yaml", &format!("format: 1\nname: p\n{pack}")),
        ("chat.json", &serde_json::to_string_pretty(transcript).unwrap()),
        ("scenarios/s.yaml", &format!("transcript: chat.json\n{scenario}")),
    ])
}

#[test]
fn an_openai_message_list_is_checked_turn_by_turn() {
    let scenario = "turns:\n  - expect: [{tool_result: {tool: refund, result: {paid: 12}}}, {state_is: open}]\n  - expect: [{tools_not_called: [refund]}, completed]\nexpect: [{path_is: [open, closed]}]";
    for transcript in [chat(), json!({"messages": chat()})] {
        let project = checking(&transcript, WORKFLOW, scenario);
        project.run("run").exits(0);
        let run = &project.results()["runs"][0];
        assert_eq!((&run["provider"], &run["source"]), (&json!("transcript"), &json!("replayed")));
        assert_eq!(events(run, "user").iter().map(|event| &event["text"]).collect::<Vec<_>>(), ["Refund A1", "Bye"]);
    }
    checking(&chat(), "", "expect: [{content_excludes: paid}]").run("run").exits(1).says("Paid 12.");
}

#[test]
fn what_a_transcript_does_not_hold_cannot_be_checked() {
    let without_moves: Value = chat().as_array().unwrap()[..6].into();
    checking(&without_moves, WORKFLOW, "expect: [{never_entered: [closed]}]")
        .run("run")
        .exits(3)
        .says("`path`, which the transcript does not hold");
    checking(&chat(), WORKFLOW, "expect: [store_unchanged]")
        .run("run")
        .exits(3)
        .says("`store`, which the transcript does not hold");
}

#[test]
fn a_move_that_the_workflow_lacks_fails() {
    checking(&chat(), &WORKFLOW.replace("Done", "Finish"), "expect: [{content_includes: bye}]")
        .run("run")
        .exits(1)
        .says("`open` has no event `Done`");
}

#[test]
fn a_transcript_that_would_be_misread_does_not_load() {
    let expect = "expect: [{content_excludes: x}]";
    checking(&json!([]), "", expect).run("run").exits(2).says("has no message of the user");
    checking(&json!([{"role": "robot", "content": "hi"}]), "", expect)
        .run("run")
        .exits(2)
        .says("unknown role `robot`")
        .says("chat.json:4");
    checking(&json!([{"role": "assistant", "content": [{"type": "mystery", "name": "refund"}]}]), "", expect)
        .run("run")
        .exits(2)
        .says("would be missed");
    checking(&chat(), "", "turns: [{}, {}, {expect: [{min_length: 1}]}]")
        .run("run")
        .exits(2)
        .says("the transcript has only 2 turns");
    checking(&chat(), "", &format!("turns: [{{user: hi}}]\n{expect}"))
        .run("run")
        .exits(2)
        .says("comes from the `transcript`");
}

fn arena(eval_turns: &str, more: &str) -> Project {
    let result = json!({"RunID": "x", "Messages": [
        {"role": "user", "content": "Pay"},
        {"role": "assistant", "content": "Trying, darn.", "tool_calls": [{"id": "call_0_pay", "name": "pay", "args": {"n": 1}}]},
        {"role": "tool", "tool_result": {"id": "call_0_pay", "name": "pay", "error": "declined"}},
        {"role": "assistant", "tool_calls": [{"id": "call_0_pay", "name": "pay", "args": {"n": 2}}]},
        {"role": "tool", "tool_result": {"id": "call_0_pay", "name": "pay", "parts": [{"type": "text", "text": "{\"ok\": true}"}]}},
        {"role": "assistant", "parts": [{"type": "text", "text": "Paid."}], "cost_info": {"input_tokens": 9, "output_tokens": 1}},
        {"role": "user", "content": "Thanks"},
        {"role": "assistant", "content": "Goodbye."},
    ]});
    let envelope =
        |kind: &str, spec: &str| format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: audit}}\nspec:\n{spec}");
    let eval = format!("  description: d\n  recording: {{path: ../run.arena.json, type: arena_output}}\n{eval_turns}");
    Project::new(&[
        (
            "config.arena.yaml",
            &envelope("Arena", &format!("  providers: []\n  evals: [{{file: evals/audit.yaml}}]\n{more}")),
        ),
        ("evals/audit.yaml", &envelope("Eval", &eval)),
        ("run.arena.json", &result.to_string()),
    ])
}

#[test]
fn an_eval_suite_checks_a_promptarena_result() {
    let closing = |assertion: &str| arena(&format!("  conversation_assertions: [{assertion}]"), "");
    let project = closing(
        "{type: tools_called, params: {tool_names: [pay], max_calls: 1}}, {type: cost_budget, params: {max_total_tokens: 10}}",
    );
    project.run("run --deny-warnings").exits(0);
    assert_eq!(project.results()["runs"][0]["provider"], "eval");
    closing("{type: no_tool_errors}").run("run").exits(1).says("pay {\"n\":1} failed: declined");
}

#[test]
fn all_turns_assertions_are_checked_on_each_turn() {
    arena("  turns: [{all_turns: {assertions: [{type: content_includes, params: {patterns: [goodbye]}}]}}]", "")
        .run("run")
        .exits(1)
        .says("after turn 1");
}

#[test]
fn beside_scenarios_an_eval_runs_only_when_named() {
    let scenario = "  provider_specs: {m: {type: mock, additional_config: {mock_config: mock.yaml}}}\n  scenario_specs: {s: {turns: [{role: user, content: hi}]}}";
    let project = arena("  conversation_assertions: [{type: content_excludes, params: {patterns: [darn]}}]", scenario);
    project.write("mock.yaml", "defaultResponse: Hello");
    project.run("run").exits(0).says("only when --eval names it");
    project.run("run --eval audit").exits(1);
}

#[test]
fn a_message_of_another_shape_is_refused() {
    for (key, value) in [("tool_calls", json!({"function": {"name": "refund"}})), ("content", json!({"text": "Paid"}))]
    {
        let mut transcript = chat();
        transcript[5][key] = value;
        checking(&transcript, "", "expect: [{content_excludes: x}]")
            .run("run")
            .exits(2)
            .says("chat.json:")
            .says("a list");
    }
}
