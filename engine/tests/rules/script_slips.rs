//! In a script, a missing key or a value of another type differs from everything. Such a slip must not pass for a check.

use serde_json::json;

use crate::support::{Fixture, shop};

const STEPS: &str = "call: {lookup_order: {id: A1, method: cash}}, say: Done";

fn holding(expression: &str) -> Fixture {
    shop()
        .edit("pack.yaml", "id: {type: string}", "id: {type: string}, method: {enum: [card, cash]}")
        .edit("pack.yaml", "note: none", "note: none, orders: {A1: {stage: open}}")
        .append("pack.yaml", &format!("invariants: [{{name: rule, holds: {}}}]\n", json!(expression)))
        .turn(STEPS, "min_length: 1")
}

#[test]
fn a_condition_is_checked_against_the_names_and_schemas_of_the_pack() {
    let slips = [
        (r#"tool != "lookup_ordr""#, "did you mean `lookup_order`?"),
        (r#"tool !in ["request_refund", "lookup"]"#, "no tool \"lookup\""),
        (r#""intak" != state"#, "did you mean `intake`?"),
        (r#"tool == () || args.method != "Cash""#, r#"`method` is never "Cash""#),
        ("tool == () || args.id != 1", "`id` is declared as string"),
        (r#"tool == () || args.methd != "cash""#, "did you mean `method`?"),
        (r#"tool == () || result.staus != "delivered""#, "did you mean `status`?"),
        (r#"store.orders.A1.stge != "open""#, "did you mean `stage`?"),
        (r#"store.orders.values().all(|order| order.stge != "open")"#, "did you mean `stage`?"),
    ];
    for (expression, warning) in slips {
        holding(expression).run().is_flagged(warning);
    }
}

#[test]
fn a_condition_on_what_no_run_has_shown_yet_is_not_flagged() {
    let right = [
        r#"tool != "request_refund" || args.id != ()"#,
        "tool == () || result.error == ()",
        "store.orders.A1 != () && store.refunds.len == 0",
        r#"tool == () || args.method != "card" && data.prices.sizes.len() > 0"#,
    ];
    for expression in right {
        holding(expression).run().passes_cleanly();
    }
}

#[test]
fn a_misspelt_tool_in_a_condition_is_told_by_the_logs_of_a_pack_that_lists_none() {
    let call = json!({"id": "c", "name": "refund", "args": {}});
    let log = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"}]);
    let pack = "format: 1\nname: p\ninvariants: [{name: rule, holds: 'tool != \"refnud\"'}]";
    shop().file("pack.yaml", pack).log(log, "tools_called: refund").run().is_flagged("but one has `refund`");
}

fn checking(body: &str) -> Fixture {
    shop()
        .file("scripts/rules.rhai", &format!("fn check(c) {{\n{body}\n}}\nfn other(c) {{ if true {{ \"no\" }} true }}"))
        .turn(STEPS, "script: rules.check")
}

#[test]
fn a_script_check_that_could_not_fail_is_flagged() {
    let slips = [
        (r#"for x in c.calls { if x.name == "lookup_order" { "it looked" } } true"#, "return this"),
        (r#"if c.calls.len() > 0 { false; } true"#, "return this"),
        (r#"!c.calls.some(|x| x.tool == "lookup_order")"#, "the field `tool`"),
        (r#"!c.calls.some(|x| x.name == "lookup_ordr")"#, "did you mean `lookup_order`?"),
        (r#"c.calls.all(|x| x.outcome != "success")"#, "`succeeded`"),
        (r#"for m in c.messages { if m.role == "agent" { return "it spoke"; } } true"#, "`assistant`"),
        (r#"!("lookup_order" in c.calls)"#, "are maps"),
    ];
    for (body, warning) in slips {
        checking(body).run().is_flagged(warning);
    }
}

#[test]
fn a_right_script_check_is_not_flagged() {
    let right = [
        r#"for x in c.calls { if x.outcome == "failed" { return "it failed"; } } true"#,
        r#"if c.calls.is_empty() { "no call" } else if c.path.is_empty() { "no path" } else { true }"#,
        r#"c.calls.find_map(|x| { if x.args.id == "admin" { "an admin" } }) ?? true"#,
        r#"c.calls.all(|x| x.turn == 1) && c.store.refunds.all(|x| x.amount < 5)"#,
        r#""Done" in c.messages.map(|m| m.text)"#,
    ];
    for body in right {
        checking(body).run().passes_cleanly();
    }
}
