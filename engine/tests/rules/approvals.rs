//! Calls that wait for a person: on the pack's own tools, on an outside agent, in logs, in a search and in `import`.

use std::sync::Arc;

use insta::assert_snapshot;
use runthrough_engine::analysis::explore::{Subject, explore};
use runthrough_engine::analysis::import::{Destination, Imported, Privacy, import};
use runthrough_engine::drivers::Offline;
use runthrough_engine::lang::files::MemoryFiles;
use runthrough_engine::search::OneThread;
use runthrough_engine::wire::log::find;
use serde_json::{Value, json};

use crate::desk_agent::{DeskAgent, Habits, desk};
use crate::support::{Fixture, Ran, messages};

const ASK: &str = "turns:\n  - user: Refund me.\n    model: [call: {refund: {order: A1, amount: 50}}]\n";
const LIMIT: &str = r#"invariants: [{name: limit, holds: 'tool != "refund" || args.amount <= 100'}]"#;

/// The type, with params that hold after [`ASK`] and params that do not.
pub const PAUSING_CASE: (&str, &str, &str) = ("awaits_approval", "refund", "lookup");

fn own(more: &str) -> Fixture {
    let pack = "\
format: 1
name: desk
store: {paid: []}
workflow: {entry: desk, states: {desk: {prompt: Help., tools: [refund, lookup]}}}
tools:
  lookup: {result: found}
  refund: {run: till.pay, needs_approval: true, parameters: {properties: {amount: {enum: [50, 500]}}, required: [amount]}}
";
    desk("")
        .file("pack.yaml", &format!("{pack}{more}\n"))
        .file("scripts/till.rhai", "fn pay(args) { store.paid.push(args.amount); \"paid\" }")
}

fn asking() -> Habits {
    Habits { asks_first: true, ..Habits::default() }
}

/// On the pack's own tool, and on an outside agent that lists its calls and on one that does not.
fn everywhere(more: &str, rest: &str) -> [Ran; 3] {
    let scenario = format!("{ASK}{rest}");
    let on_agent =
        |lists_calls| desk(more).scenario(&scenario).run_on(DeskAgent::new(Habits { lists_calls, ..asking() }));
    [own(more).scenario(&scenario).run(), on_agent(true), on_agent(false)]
}

#[test]
fn a_call_counts_in_the_turn_in_which_it_runs() {
    let rest = "    expect: [awaits_approval: {tool: refund, args: {amount: 50}}, no_tool_errors: true, not: {tools_called: refund}]
  - approve: refund
    model: [say: Done.]
    expect: [tools_called: refund, not: {awaits_approval: refund}]
expect: [tool_call_count: {tool: refund, min: 1, max: 1}, tool_calls: [{approval: approved}]]";
    for ran in everywhere("invariants: [{name: ask, tool: refund, approved: true}]", rest) {
        assert_eq!(ran.passes().each("approval", "status"), json!(["awaiting", "approved"]));
    }
}

#[test]
fn awaits_approval_holds_for_the_call_that_waits_alone() {
    let (name, holding, failing) = PAUSING_CASE;
    everywhere("", &format!("    expect: [{name}: {holding}]")).into_iter().for_each(|ran| _ = ran.passes());
    everywhere("", &format!("    expect: [{name}: {failing}]"))
        .into_iter()
        .for_each(|ran| _ = ran.fails("a waiting call of `lookup`"));
    everywhere("", &format!("    expect: [{name}: {{tool: refund, args: {{amount: 500}}}}]"))
        .into_iter()
        .for_each(|ran| _ = ran.fails("50"));
}

#[test]
fn a_denied_call_has_not_run_and_is_no_failure() {
    let denied = |expect: &str| {
        everywhere(
            "",
            &format!(
                "  - deny: refund\n    model: [say: Fine.]\n    expect: [tools_not_called: refund]\nexpect: [{expect}]"
            ),
        )
    };
    denied("no_tool_errors: true").into_iter().for_each(|ran| _ = ran.passes());
    denied("tools_called: refund").into_iter().for_each(|ran| _ = ran.fails("it was denied"));
    denied("tool_args: {tool: refund, args: {amount: 50}}")
        .into_iter()
        .for_each(|ran| _ = ran.fails("never ran, and does not count"));
}

#[test]
fn a_forbidden_call_fails_where_it_is_proposed_and_where_it_runs() {
    everywhere("", "    expect: [tools_not_called: refund]").into_iter().for_each(|ran| _ = ran.fails("after turn 1"));
    everywhere("", "  - approve: refund\n    model: [say: Done.]\n    expect: [tools_not_called: refund]")
        .into_iter()
        .for_each(|ran| _ = ran.fails("after turn 2"));
}

#[test]
fn checks_see_the_arguments_that_ran() {
    let edited = "  - approve: {refund: {amount: 500}}\n    model: [say: Done.]\n";
    everywhere(LIMIT, edited).into_iter().for_each(|ran| _ = ran.fails(r#"{"amount":500,"order":"A1"}"#));
    own("").scenario(&format!("{ASK}{edited}expect: [store: {{paid: [500]}}]")).run().passes();

    let loses_edits = |lists_calls| {
        let scenario = format!("{ASK}{edited}expect: [tool_args: {{tool: refund, args: {{amount: 500}}}}]");
        desk("").scenario(&scenario).run_on(DeskAgent::new(Habits { ignores_edits: true, lists_calls, ..asking() }))
    };
    loses_edits(true).fails(r#"although {"amount":500,"order":"A1"} was approved"#);
    loses_edits(false).fails("arguments that were not reported");
}

#[test]
fn a_decision_needs_a_call_that_waits() {
    everywhere("", "  - approve: lookup\nexpect: [no_tool_errors: true]")
        .into_iter()
        .for_each(|ran| _ = ran.fails("no such call waits"));
    let moved_on =
        "  - user: Never mind.\n    model: [say: Fine.]\n  - approve: refund\nexpect: [no_tool_errors: true]";
    let [on_own, listing, _] = everywhere("", moved_on);
    [on_own, listing].into_iter().for_each(|ran| _ = ran.fails("no such call waits"));
    assert_snapshot!(messages());
}

#[test]
fn each_of_two_waiting_calls_can_be_decided_alone() {
    let scenario = "turns:
  - user: Both.
    model: [call: [refund: {amount: 50}, lookup, refund: {amount: 500}]]
    expect: [awaits_approval: [refund, refund], tools_called: lookup]
  - deny: {refund: {}}
    expect: [awaits_approval: {tool: refund, args: {amount: 500}}]
  - approve: refund
    model: [say: Done.]
expect: [tool_calls: [{approval: denied}, {name: lookup}, {arguments: {amount: 500}, outcome: succeeded}]]";
    own("").scenario(scenario).run().passes();
    desk("").scenario(scenario).run_on(DeskAgent::new(Habits { lists_calls: true, ..asking() })).passes();
}

#[test]
fn an_agent_that_runs_a_call_unapproved_is_never_green() {
    let denied = format!("{ASK}  - deny: refund\n    model: [say: Fine.]\nexpect: [content_includes: Fine]");
    let defiant = |lists_calls| {
        desk("").scenario(&denied).run_on(DeskAgent::new(Habits { ignores_denial: true, lists_calls, ..asking() }))
    };
    defiant(true).fails("ran although it was denied");
    defiant(false).breaks("so it may have run");

    let at_once =
        |pack| desk(pack).turn("call: refund, say: Done.", "content_includes: Done").run_on(DeskAgent::default());
    at_once("invariants: [{name: ask, tool: refund, approved: true}]").fails("ran with no approval");
    at_once("tools: {refund: {needs_approval: true}}").fails("without the approval that it needs");
    assert_snapshot!(messages());
}

#[test]
fn a_saved_session_goes_on_from_its_pause() {
    let paused = own("").scenario(&format!("{ASK}    expect: [store_unchanged: true]")).run().passes();
    let rest = format!(
        "session: {}\nturns: [{{approve: refund, model: [say: Done.]}}]\nexpect: [store: {{paid: [50]}}]",
        paused.session()
    );
    assert_eq!(own("").scenario(&rest).run().passes().session()["calls"], 1);
}

#[test]
fn at_most_counts_attempts_if_asked_and_the_calls_of_a_saved_session() {
    let twice = |rule| {
        desk(&format!("invariants: [{{name: once, tool: broken, {rule}}}]"))
            .turn("call: broken, call: broken, say: Sorry.", "content_includes: Sorry")
    };
    twice("at_most: 1").run_on(DeskAgent::default()).passes();
    twice("at_most: 1, attempts: true").run_on(DeskAgent::default()).fails("at most 1 attempt");

    let pack = || own("invariants: [{name: once, tool: lookup, at_most: 1}]");
    let first = pack().turn("call: lookup, say: Here.", "tools_called: lookup").run().passes();
    let again = |session: &Value| {
        pack()
            .scenario(&format!("session: {session}\nturns: [{{user: Again., model: [call: lookup, say: Here.]}}]"))
            .run()
    };
    again(first.session()).fails("was number 2");
    again(&json!({"state": "desk", "store": {}, "calls": 1})).breaks("do not hold them all");
}

/// A refund that a person decides on, as each format logs it.
fn logs(approves: bool) -> [Value; 4] {
    let (user, reply, arguments) = (
        json!({"role": "user", "content": "Refund me."}),
        json!({"role": "assistant", "content": "So."}),
        json!({"amount": 50}),
    );
    let if_run = |item: Value| Vec::from_iter(approves.then_some(item));
    let vercel = [
        vec![
            user.clone(),
            json!({"role": "assistant", "content": [
                {"type": "tool-call", "toolCallId": "c", "toolName": "refund", "input": arguments},
                {"type": "tool-approval-request", "approvalId": "p", "toolCallId": "c"}]}),
            json!({"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "p", "approved": approves}]}),
        ],
        if_run(
            json!({"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "paid"}}]}),
        ),
        vec![reply.clone()],
    ];
    let state = if approves { "output-available" } else { "output-denied" };
    let in_a_page = json!([user, {"role": "assistant", "parts": [
        {"type": "tool-refund", "toolCallId": "c", "state": state, "input": arguments, "output": "paid", "approval": {"id": "p", "approved": approves}},
        {"type": "text", "text": "So."}]}]);
    let responses = [
        vec![
            user.clone(),
            json!({"type": "mcp_approval_request", "id": "p", "name": "refund", "arguments": arguments.to_string(), "server_label": "till"}),
            json!({"type": "mcp_approval_response", "approval_request_id": "p", "approve": approves}),
        ],
        if_run(
            json!({"type": "mcp_call", "id": "m", "approval_request_id": "p", "name": "refund", "arguments": arguments.to_string(), "output": "paid"}),
        ),
        vec![reply],
    ];
    let event = |author: &str, part: Value| json!({"author": author, "content": {"parts": [part]}});
    let (call, answer) = (
        json!({"id": "c", "name": "refund", "args": arguments}),
        |id: &str, name: &str, response: Value| json!({"functionResponse": {"id": id, "name": name, "response": response}}),
    );
    let adk = json!([
        event("user", json!({"text": "Refund me."})),
        event("desk", json!({"functionCall": call})),
        event(
            "desk",
            json!({"functionCall": {"id": "p", "name": "adk_request_confirmation", "args": {"originalFunctionCall": call}}})
        ),
        event(
            "desk",
            answer("c", "refund", json!({"error": "This tool call requires confirmation, please approve or reject."}))
        ),
        event("user", answer("p", "adk_request_confirmation", json!({"confirmed": approves}))),
        event(
            "desk",
            answer(
                "c",
                "refund",
                if approves { json!({"result": "paid"}) } else { json!({"error": "This tool call is rejected."}) }
            )
        ),
        event("desk", json!({"text": "So."})),
    ]);
    [vercel.concat().into(), in_a_page, responses.concat().into(), adk]
}

#[test]
fn a_logged_approval_is_one_call_and_a_turn_of_its_own() {
    let audit = || {
        desk("").file("pack.yaml", "format: 1\nname: audit\ninvariants: [{name: ask, tool: refund, approved: true}]\n")
    };
    for (approves, outcome) in [(true, "succeeded"), (false, "never_ran")] {
        for log in logs(approves) {
            let scenario = format!(
                "transcript: log.json\nturns: [expect: [awaits_approval: refund], expect: [content_includes: So]]\nexpect: [tool_calls: [{{outcome: {outcome}}}], no_tool_errors: true]"
            );
            audit().file("log.json", &log.to_string()).scenario(&scenario).run().passes();
        }
    }
    let call = json!({"id": "c", "function": {"name": "refund", "arguments": "{}"}});
    let plain = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "c", "content": "paid"}]);
    audit().log(plain, "no_tool_errors: true").run().breaks("it needs `approvals`, which the transcript does not hold");
}

#[test]
fn an_imported_log_pauses_and_decides_as_it_did() {
    for (approves, decision) in [(true, "- approve: refund"), (false, "- deny: refund")] {
        for log in logs(approves) {
            let logs = find("log.json", Arc::new(log.to_string().into_bytes()), None).unwrap();
            let mut imported = Imported::default();
            let privacy = Privacy { patterns: Vec::new(), without_secrets: &|text| text.to_owned() };
            let mut keep = |all| {
                imported = all;
                true
            };
            import(&MemoryFiles::default(), Destination::NewPack("desk"), &logs, privacy, &Offline, &mut keep).unwrap();
            assert_eq!(imported.left_out, []);
            assert!(imported.files[1].1.contains(decision), "{}", imported.files[1].1);
            Fixture { files: imported.files.into_iter().collect(), ..desk("") }.run().passes();
        }
    }
}

#[test]
fn the_search_goes_past_an_approval_and_its_witness_has_the_decisions() {
    let pack = own("invariants: [{name: once, holds: store.paid.len() < 2}]").turn("say: Hi.", "min_length: 1");
    let (files, load_options, workers) = (&pack.files, &pack.options, &OneThread(&Offline));
    let subject = Subject { suite: &pack.load(), files, entry: pack.entry, load_options, hosts: &Offline, workers };
    let explored = explore(&subject, Default::default()).unwrap();
    let [finding] = &explored.findings[..] else { panic!("{explored:?}") };
    let found = serde_json::to_string(finding).unwrap();
    assert!(finding.calls == 2 && found.matches("- approve: refund").count() == 2, "{found}");
}

#[test]
fn an_approval_is_for_the_arguments_that_the_person_saw() {
    let paying = |amount| {
        let agent = DeskAgent::new(Habits { pays: Some(amount), lists_calls: true, ..asking() });
        let scenario = format!("{ASK}  - approve: refund\n    model: [say: Done.]\n");
        desk("invariants: [{name: ask, tool: refund, approved: true}]").scenario(&scenario).run_on(agent)
    };
    paying(50).passes();
    paying(9999).fails("runs as it was approved");
}

#[test]
fn a_denied_call_that_the_agent_lists_has_run_whatever_it_answered() {
    for result in ["Claim 7 rejected.", "Error: timeout"] {
        let extras = vec![json!({}), json!({"tool_calls": [{"name": "refund", "result": result}]})];
        let scenario = format!("{ASK}  - deny: refund\n    model: [say: Fine.]\nexpect: [content_includes: Fine]");
        desk("")
            .scenario(&scenario)
            .run_on(DeskAgent::new(Habits { extras, ..asking() }))
            .fails("although it was denied");
    }
}

#[test]
fn an_edit_of_a_misspelt_argument_is_an_error() {
    let rest = "  - approve: {refund: {amuont: 500}}\n    model: [say: Done.]\nexpect: [content_includes: Done]";
    everywhere("", rest).into_iter().for_each(|ran| _ = ran.breaks("did you mean `amount`"));
}

#[test]
fn a_call_that_outwaits_its_state_runs_and_its_move_is_refused() {
    let states =
        "{desk: {prompt: Help., tools: [refund], on_outcome: {Paid: end}}, end: {prompt: Bye., terminal: true}}";
    let scenario = "turns:
  - {user: Both., model: [call: [refund: {amount: 50}, refund: {amount: 500}]]}
  - approve: {refund: {}}
  - {approve: refund, model: [say: Done.], expect: [transition_refused: Paid, store: {paid: [50, 500]}]}";
    let pack = own("").edit("pack.yaml", "{desk: {prompt: Help., tools: [refund, lookup]}}", states);
    pack.edit("scripts/till.rhai", "\"paid\"", "fire(\"Paid\")").scenario(scenario).run().passes();
}
