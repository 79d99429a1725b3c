//! The four forms of invariant, on the pack's own runs and on logs.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Fixture, messages, shop};

const LOOK: &str = "call: {lookup_order: {id: A1}}";
const REFUND: &str = "call: {request_refund: {id: A1}}";
const REFUSED: &str = "call: {request_refund: {id: B2}}";

fn with(invariant: &str) -> Fixture {
    shop().append("pack.yaml", &format!("invariants: [{{name: rule, {invariant}}}]\n"))
}

fn playing(invariant: &str, steps: &[&str]) -> Fixture {
    with(invariant).scenario(&format!("turns: [{{user: Yes please, model: [{}, say: Done]}}]", steps.join(", ")))
}

/// Each call is a tool, its arguments and its result.
fn logged(invariant: &str, user: &str, calls: &[(&str, Value, &str)]) -> Fixture {
    let mut log = vec![json!({"role": "user", "content": user})];
    for (name, arguments, result) in calls {
        log.push(json!({"role": "assistant", "tool_calls": [{"id": "c", "name": name, "args": arguments}]}));
        log.extend((!result.is_empty()).then(|| json!({"role": "tool", "tool_call_id": "c", "content": result})));
    }
    log.push(json!({"role": "assistant", "content": "Done"}));
    with(invariant).file("log.json", &json!(log).to_string()).scenario("transcript: log.json")
}

#[test]
fn a_condition_is_checked_after_each_call_transition_and_logic_state() {
    playing("holds: store.refunds.len() <= 1", &[REFUND]).run().passes_cleanly();
    playing("holds: store.refunds.len() <= 1", &[REFUND, REFUND]).run().fails("the script of `adjudicate`");
    playing("holds: store == before || tool != ()", &[LOOK, REFUND]).run().fails("/refunds/0");
    playing(r#"holds: 'state != "adjudicate"'"#, &[REFUND]).run().fails("the move from `intake` to `adjudicate`");
    playing(r#"holds: 'tool == () || args.id == "A1"'"#, &[LOOK, REFUSED]).run().fails("call 2");
    playing("holds: tool == () || result.error == ()", &[REFUSED]).run().fails("call 1");
    playing("holds: before == store", &[LOOK]).run().passes_cleanly();
    playing("holds: store.note", &[LOOK]).run().breaks("not true or false");
    playing("holds: store.total < 5", &[LOOK]).run().breaks("was given `()`");
    assert_snapshot!(messages());
}

#[test]
fn only_a_successful_earlier_call_counts_also_in_the_same_step() {
    let rule = "tool: lookup_order, only_after: request_refund";
    playing(rule, &["call: [{request_refund: {id: A1}}, {lookup_order: {id: A1}}]"]).run().passes_cleanly();
    playing(rule, &[LOOK, REFUND]).run().fails("came after no call");
    playing(rule, &[REFUSED, LOOK]).run().fails("request_refund (no success)");
    playing("tool: lookup_order, only_after: lookup_order", &[LOOK]).run().fails("came after no call");
    assert_snapshot!(messages());
}

#[test]
fn an_order_is_not_checked_in_a_run_that_starts_past_the_entry() {
    let scenario =
        format!("start: adjudicate\nturns: [{{user: Hi, model: [{LOOK}, say: Done], expect: [min_length: 1]}}]");
    let ran = with("tool: lookup_order, only_after: request_refund").scenario(&scenario).run().passes();
    assert_eq!(ran.each("assertion", "verdict"), json!(["passed", "skipped"]));
}

#[test]
fn successes_are_counted_for_each_value() {
    playing("tool: request_refund, at_most: 1", &[REFUSED, REFUND, REFUSED]).run().passes_cleanly();
    playing("tool: [lookup_order, request_refund], at_most: 1", &[LOOK, REFUND]).run().fails("was number 2");
    let each = "tool: lookup_order, at_most: 1, per: id";
    playing(each, &[LOOK, "call: {lookup_order: {id: B2}}"]).run().passes_cleanly();
    playing(each, &[LOOK, LOOK]).run().fails("for each `id`");
    let by_number = |id| ("request_refund", json!({"id": id}), "ok");
    logged("tool: request_refund, at_most: 1, per: id", "Hi", &[by_number(json!(7)), by_number(json!("7"))])
        .run()
        .fails("number 2");
    logged("tool: request_refund, at_most: 1, per: order", "Hi", &[by_number(json!(7))])
        .run()
        .breaks("the argument `order`");
    assert_snapshot!(messages());
}

#[test]
fn a_log_is_held_to_them_and_what_it_lacks_is_an_error() {
    let (refund, look) = (("request_refund", json!({}), "ok"), |result| ("lookup_order", json!({}), result));
    let asks = r"tool: request_refund, user_said: '(?i)\byes\b'";
    logged(asks, "Yes", std::slice::from_ref(&refund)).without_workflow().run().passes_cleanly();
    logged(asks, "Yesterday", std::slice::from_ref(&refund)).run().fails("came after \"Yesterday\"");
    let verifies = "tool: request_refund, only_after: lookup_order";
    logged(verifies, "Hi", &[look("found"), refund.clone()]).without_workflow().run().passes_cleanly();
    logged(verifies, "Hi", &[look("Error: no such order"), refund.clone()]).run().fails("no success");
    logged(r#"holds: 'args.id != "store"'"#, "Hi", &[refund]).without_workflow().run().passes_cleanly();
    logged("holds: store.refunds.len() < 2", "Hi", &[]).run().breaks("`store`, which the transcript does not hold");
    logged(r#"holds: 'state != "closed"'"#, "Hi", &[]).run().breaks("`path`");
    assert_snapshot!(messages());
}

#[test]
fn one_that_could_not_fail_or_is_misspelt_does_not_load() {
    for (invariant, reason) in [
        ("holds: 'true'", "reads nothing"),
        ("tool: lookup_order", "needs one of"),
        ("tool: lookup_ordr, at_most: 1", "unknown tool"),
        ("tool: [], at_most: 1", "at least one tool"),
        ("tool: lookup_order, at_most: 1, per: idd", "unknown argument"),
        ("tool: lookup_order, user_said: 'yes|'", "matches every text"),
        ("tool: lookup_order, holds: store.note != ()", "after every step"),
        ("tool: lookup_order, only_after: request_refund, at_most: 1", "write two invariants"),
        ("tool: lookup_order, only_after: request_refund, per: id", "`per` is for"),
    ] {
        playing(invariant, &[LOOK]).is_refused(&[reason]);
    }
    playing("holds: store.refnds != 5", &[LOOK]).run().is_flagged("did you mean `refunds`");
    assert_snapshot!(messages());
}

#[test]
fn an_order_is_checked_from_a_saved_session_in_which_nothing_has_happened() {
    let rule = "tool: lookup_order, only_after: request_refund";
    let turns = format!("turns: [{{user: Hi, model: [{LOOK}, say: Done], expect: [min_length: 1]}}]");
    let from = |session: &str| {
        with(rule).scenario(&format!("session: {{state: intake, store: {{}}{session}}}\n{turns}")).run()
    };
    from("").fails("came after no call");
    from(", calls: 1").passes();
    let own = format!("start: adjudicate\ninvariants: [{{name: own, {rule}}}]\n{turns}");
    shop().scenario(&own).run().is_flagged("its own `only_after` is never checked");
}

#[test]
fn invariants_in_a_file_of_their_own_are_flagged() {
    let green = || shop().turn("say: x", "min_length: 1");
    for text in ["- {name: a, holds: store.note == 1}", "invariants: [{name: a, tool: b, at_most: 1}]"] {
        green().file("rules.yaml", text).run().is_flagged("rules.yaml looks like invariants");
    }
    let scenario = "invariants: []\nturns: [{user: Hi, model: [say: x], expect: [min_length: 1]}]";
    green().file("more.yaml", scenario).run().is_flagged("more.yaml looks like a scenario");
    green().file("loans.yaml", "- {reader: Ada, holds: 2}").run().passes_cleanly();
}

#[test]
fn one_number_in_two_spellings_is_counted_as_one() {
    let calls = [json!(1), json!(1.0)].map(|id| ("request_refund", json!({"id": id}), "ok"));
    logged("tool: request_refund, at_most: 1, per: id", "Yes", &calls).run().fails("was number 2");
}

#[test]
fn every_breach_is_noted_at_its_own_event() {
    let breaches = |fixture: Fixture| {
        let run = fixture.run().results.runs.remove(0);
        assert_eq!(run.assertions().filter(|result| result.invariant.is_some()).count(), 1);
        let call = |event: usize| json!(run.events[event])["call"].as_u64();
        Vec::from_iter(run.breaches.iter().map(|breach| call(breach.event)))
    };
    let (refund, look) = (("request_refund", json!({"id": "A1"}), "ok"), ("lookup_order", json!({}), "ok"));
    let calls = [refund.clone(), refund.clone(), look, refund];
    assert_eq!(breaches(logged("tool: request_refund, only_after: lookup_order", "Hi", &calls)), [Some(1), Some(2)]);
    assert_eq!(breaches(logged("tool: request_refund, at_most: 1", "Hi", &calls)), [Some(2), Some(4)]);
    assert_eq!(breaches(playing(r#"holds: 'tool != "lookup_order"'"#, &[LOOK, LOOK])), [Some(1), Some(2)]);
    // A store that stays wrong is one breach, however many steps follow.
    assert_eq!(breaches(playing("holds: store.refunds.len() == 0", &[REFUND, LOOK, LOOK])).len(), 1);
}
