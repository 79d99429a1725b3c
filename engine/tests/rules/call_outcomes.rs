//! Whether a call succeeded, failed, never ran or is not known, and how assertions read that.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Fixture, messages, shop};

/// A log with one call to `lookup_order`, and then these messages.
fn after_a_call(rest: &[Value], expect: &str) -> Fixture {
    let call = json!({"id": "c", "function": {"name": "lookup_order", "arguments": "{\"id\": \"A1\"}"}});
    let opening = [json!({"role": "user", "content": "Hi"}), json!({"role": "assistant", "tool_calls": [call]})];
    shop().without_workflow().log([&opening, rest].concat().into(), expect)
}

fn answered(mut result: Value, expect: &str) -> Fixture {
    (result["role"], result["tool_call_id"]) = ("tool".into(), "c".into());
    after_a_call(&[result, json!({"role": "assistant", "content": "Done."})], expect)
}

#[test]
fn a_scripted_call_with_invalid_arguments_fails_unless_it_is_expected() {
    let steps = "call: {lookup_order: {id: 5}}, say: Done";
    shop().turn(steps, "content_includes: Done").run().fails("its arguments are invalid");
    shop().turn(steps, "tool_failed: lookup_order").run().passes_cleanly();
    shop().turn(steps, "tools_called: {tools: lookup_order, ignore_validation: true}").run().passes_cleanly();
    assert_snapshot!(messages());
}

#[test]
fn the_engines_refusal_is_no_result() {
    let steps = "transition: Resolve, call: {lookup_order: {id: A1}}, say: Done";
    for check in [
        "tool_result_includes: available",
        "tool_result_matches: available",
        "tool_calls: [{result: {$contains: available}}]",
    ] {
        shop().turn(steps, &format!("tool_failed: lookup_order, {check}")).run().fails("did not hold");
    }
    shop().turn(steps, "tool_calls: [{name: lookup_order, outcome: never_ran}]").run().passes_cleanly();
}

#[test]
fn last_result_is_that_of_the_packs_own_tool() {
    let steps =
        "call: {lookup_order: {id: A1}}, call: {skill__activate: {name: upsell}}, say: '{{ last_result.status }}'";
    shop().turn(steps, "content_includes: delivered").run().passes_cleanly();
}

#[test]
fn a_logged_error_is_known_by_its_flag_or_else_by_its_text() {
    let flags = [
        json!({"is_error": true}),
        json!({"isError": true}),
        json!({"status": "error"}),
        json!({"success": false}),
        json!({"error": "down"}),
    ];
    let texts = [
        "Error: down",
        "Error executing tool lookup_order: down",
        "An error occurred while running the tool. Please try again.",
        r#"{"error": "down"}"#,
    ];
    for result in flags.into_iter().chain(texts.map(|text| json!({"content": text}))) {
        answered(result.clone(), "no_tool_errors: true").run().fails("failed");
        answered(result, "tool_failed: lookup_order").run().passes_cleanly();
    }
    let fine = [
        json!({"content": r#"{"error": null}"#}),
        json!({"content": "No errors: all well"}),
        json!({"content": "Paid", "is_error": false}),
    ];
    for result in fine {
        answered(result, "no_tool_errors: true").run().passes_cleanly();
    }
}

#[test]
fn the_packs_own_pattern_replaces_the_stock_errors() {
    let with = |text: &str| {
        answered(json!({"content": text}), "no_tool_errors: true")
            .append("pack.yaml", "tool_error_pattern: '^Fault:'")
            .run()
    };
    with("Fault: down").fails("Fault: down");
    with("Error: a title").passes_cleanly();
}

#[test]
fn a_check_on_a_result_that_the_log_lacks_is_an_error() {
    let rest = [json!({"role": "assistant", "content": "Done."})];
    for check in [
        "no_tool_errors: true",
        "tools_called: lookup_order",
        "not: {tool_failed: lookup_order}",
        "not: {tool_result_includes: lost}",
    ] {
        after_a_call(&rest, check).run().breaks("the transcript does not hold");
    }
    after_a_call(&rest, "tools_not_called: request_refund").run().passes_cleanly();
    assert_snapshot!(messages());
}

#[test]
fn a_call_that_was_still_waiting_counts_only_as_an_attempt() {
    after_a_call(&[], "tools_called: lookup_order").run().fails("never ran");
    after_a_call(&[], "tool_args: {tool: lookup_order, args: {id: A1}}").run().fails("never ran, and does not count");
    after_a_call(&[], "tools_not_called: lookup_order").run().fails("did not hold");
    assert_snapshot!(messages());
}

#[test]
fn a_budget_that_is_met_exactly_is_kept() {
    let with = |most: u32| {
        shop().edit("pack.yaml", "  entry: intake", &format!("  entry: intake\n  budget: {{max_tool_calls: {most}}}"))
    };
    let steps = "call: {lookup_order: {id: A1}}, transition: Resolve, say: Bye";
    with(2).turn(steps, "completed: true").run().passes_cleanly();
    with(1).turn(steps, "completed: true").run().fails("budget ran out");
}
