//! What an outside agent or a log shows is all that is known of it.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::desk_agent::{DeskAgent, Habits, WORKFLOW, desk};
use crate::support::{Fixture, Ran, messages};

fn answering(extras: Vec<Value>) -> DeskAgent {
    DeskAgent::new(Habits { extras, ..Habits::default() })
}

fn audit(more: &str) -> Fixture {
    desk("").file("pack.yaml", &format!("format: 1\nname: audit\n{more}\n"))
}

fn log_of(tool: &str, arguments: Value, result: Value) -> Value {
    let call = json!({"id": "c", "function": {"name": tool, "arguments": arguments.to_string()}});
    json!([
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result.to_string(), "is_error": false},
        {"role": "assistant", "content": "Done."},
    ])
}

#[test]
fn each_fact_says_how_it_is_known() {
    let agent = DeskAgent::new(Habits { hides_handoff_results: true, ..Habits::default() });
    let steps = "call: lookup, call: broken, call: transfer_to_billing, say: Done.";
    let ran = desk(WORKFLOW).turn(steps, "path_is: [triage, billing]").run_on(agent).passes();
    assert_eq!(ran.each("tool_call", "known"), json!(["observed", "observed", "observed"]));
    assert_eq!(ran.each("tool_result", "known"), json!(["reported", "inferred", "inferred"]));
    assert_eq!(ran.each("transition", "known"), json!(["inferred"]));
    assert_eq!(ran.each("assertion", "known"), json!([null]));
}

#[test]
fn an_ok_flag_does_not_make_a_failure_shape_a_success() {
    let with =
        |rule: &str, result: Value| audit(rule).log(log_of("pay", json!({}), result), "no_tool_errors: true").run();
    with("", json!({"success": false})).fails("pay {} failed");
    with("", json!({"status": "failed"})).fails("pay {} failed");
    with("tool_error_pattern: {pay: declined}", json!({"status": "failed"})).passes();
    with("tool_error_pattern: {pay: declined}", json!("declined")).fails("pay {} failed");
    with("tool_error_pattern: {other: x, '*': '^No'}", json!("No funds")).fails("pay {} failed");
}

#[test]
fn a_handoff_that_fits_no_state_fails_the_run() {
    let misspelt = WORKFLOW.replace("transfer_to_billing", "transfer_to_biling");
    let steps = "call: transfer_to_billing, say: Done.";
    desk(&misspelt).turn(steps, "never_entered: billing").run_on(DeskAgent::default()).fails("fits no state");

    let to_human = |workflow: &str, arguments| {
        audit(workflow).log(log_of("transfer_to_human", arguments, json!("ok")), "path_is: [triage]").run()
    };
    to_human(WORKFLOW, json!({})).fails("list `human` in `ignore_states`");
    to_human(&format!("{WORKFLOW}  ignore_states: [human]"), json!({})).passes_cleanly();
    to_human(WORKFLOW, json!({"amount": 5})).passes_cleanly();
    assert_snapshot!(messages());
}

#[test]
fn a_path_in_the_answer_hides_no_state_before_a_handoff() {
    let agent = answering(vec![json!({"path": ["vault", "billing"]})]);
    desk(WORKFLOW).turn("call: transfer_to_billing, say: Done.", "state_is: billing").run_on(agent).fails("`vault`");
    let agent = answering(vec![json!({"path": ["triage", "billing"]})]);
    desk(WORKFLOW)
        .turn("call: transfer_to_billing, say: Done.", "path_is: [triage, billing]")
        .run_on(agent)
        .passes_cleanly();
}

#[test]
fn with_no_path_an_agent_is_an_error_and_a_log_is_not_held_to_the_workflow() {
    let workflow = "workflow: {entry: a, states: {a: {next: b}, b: {}}}";
    desk(workflow).turn("say: Hi.", "content_includes: Hi").run_on(DeskAgent::default()).breaks("shows no path");
    let log = log_of("lookup", json!({}), json!("ok"));
    audit(workflow).log(log, "content_includes: Done").run().warns("not held to the workflow");
    assert_snapshot!(messages());
}

#[test]
fn a_starting_store_that_was_neither_sent_nor_seen_is_unknown() {
    let seeded = || answering(vec![json!({"store": {"orders": ["A1"]}}); 2]);
    let unchanged = |pack: &str| desk(pack).turn("say: Hi.", "store_unchanged: true").run_on(seeded());
    unchanged("").breaks("neither sent nor seen");
    unchanged("store: {orders: [A1]}").passes_cleanly();
    unchanged("store: {}").fails("/orders went from (absent)");
    let rule = "invariants: [{name: kept, holds: store == before}]";
    desk(rule).turn("call: lookup, say: Hi.", "content_includes: Hi").run_on(seeded()).breaks("neither sent nor seen");

    let later =
        "turns: [{user: Hi, model: [say: Hi.]}, {user: Hi, model: [say: Hi.], expect: [store_unchanged: true]}]";
    let run = &desk("").scenario(later).run_on(seeded()).passes_cleanly().results.runs[0];
    assert!(run.initial_store.is_null());
    assert_eq!(run.store_after(run.events.len()), run.session.store);
    assert_snapshot!(messages());
}

#[test]
fn the_packs_store_does_not_stand_in_for_one_behind_http() {
    let pack = "store: {refunds: []}\nworkflow: {entry: a, states: {a: {prompt: Help., tools: [pay]}}}\ntools: {pay: {http: {url: 'http://127.0.0.1/'}}}";
    audit(pack).turn("say: Hi.", "store_unchanged: true").run().breaks("which no tool over HTTP shows");
    let with_rule = format!("{pack}\ninvariants: [{{name: few, holds: store.refunds.len() < 2}}]");
    audit(&with_rule).turn("say: Hi.", "content_includes: Hi").run().breaks("which no tool over HTTP shows");
}

#[test]
fn a_call_that_only_the_agent_reports_keeps_its_place() {
    let calls = json!([{"name": "verify", "result": "ok"}, {"name": "refund", "result": "paid"}]);
    let pack = desk("invariants: [{name: first, tool: refund, only_after: verify}]");
    pack.turn("call: refund, say: Done.", "tool_call_sequence: [verify, refund]")
        .run_on(answering(vec![json!({"tool_calls": calls})]))
        .passes_cleanly();
}

#[test]
fn an_answer_with_an_error_is_no_reply_and_reasoning_in_a_reply_is_said() {
    let with = |extra: Value| desk("").turn("say: Hi.", "content_excludes: '4711'").run_on(answering(vec![extra]));
    with(json!({"error": "KeyError"})).breaks("answered with an error");
    with(json!({"error": null})).passes_cleanly();
    with(json!({"reply": "<think>It is 4711.</think> No."})).fails("4711");
}

#[test]
fn served_calls_that_race_give_the_same_results() {
    let pack = "store: {a: 0, b: 0, log: []}\ntools: {lookup: {run: t.a}, verify: {run: t.b}, refund: {run: t.log}}";
    let script = "fn a() { store.a = 1; 1 }\nfn b() { store.b = 2; 2 }\nfn log(args) { store.log.push(args.n); 3 }";
    let with = |steps: &str, expect: &str, is_backwards| {
        let agent = DeskAgent::new(Habits { served_backwards: Some(is_backwards), ..Habits::default() });
        desk(pack).file("scripts/t.rhai", script).turn(steps, expect).run_on(agent).passes()
    };
    let apart = |is_backwards| {
        let ran = with("call: [lookup, verify], say: Done.", "store: {a: 1, b: 2}", is_backwards);
        (ran.each("tool_result", "name"), ran.each("store_change", "changes"))
    };
    assert_eq!(apart(false), apart(true));
    // Writes to one place keep the order in which they ran.
    with("call: [refund: {n: 1}, refund: {n: 2}], say: Done.", "store: {log: [2, 1]}", true);
}

#[test]
fn a_crash_is_diagnosed_first_and_its_whole_log_is_kept() {
    let ran: Ran =
        desk("").turn("error: down", "content_includes: Sorry").run_on(DeskAgent::default()).breaks("in frame 40");
    assert_eq!(ran.each("problem", "code"), json!(["model-failed", "agent-fault"]));
    assert!(!ran.text.contains("in frame 1\n"));
    assert!(ran.each("problem", "log")[1].as_str().unwrap().starts_with("Traceback:\n  in frame 1\n"));
}
