//! The script API, which packs rely on from release to release.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::{Fixture, messages, shop};

fn evaluating(expression: &str, returns: &Value) -> Fixture {
    let store = json!({"n": 1, "order": {"lines": [1, 2, 3]}});
    let check = json!([{"name": expression, "store": store, "eval": expression, "returns": {"$exact": returns}}]);
    shop().file("checks/it.json", &check.to_string())
}

#[track_caller]
fn assert_values<const N: usize>(cases: [(&str, Value); N]) {
    for (expression, value) in cases {
        evaluating(expression, &value).run().passes();
    }
}

#[track_caller]
fn assert_errors<const N: usize>(cases: [(&str, &str); N]) {
    for (expression, part) in cases {
        evaluating(expression, &json!(0)).run().breaks(part);
    }
}

/// The shop, with this as the body of its tool `request_refund`, from line 2 of scripts/tool.rhai.
fn with_tool(body: &str) -> Fixture {
    shop()
        .edit("pack.yaml", "refunds.request", "tool.run")
        .file("scripts/tool.rhai", &format!("fn run(args) {{\n{body}\n}}"))
}

const CALL: &str = "call: request_refund, say: x";

#[test]
fn writes_reach_the_store_at_any_depth() {
    assert_values([
        ("store.order.id = 7; store.order.id", json!(7)),
        ("store.order.lines.push(4); store.order.lines[0] = 9; store.order.lines", json!([9, 2, 3, 4])),
        ("store.n += 0.5; store[\"n\"] *= 2; store.n", json!(3)),
        ("store.order.lines.for_each(|| store.n += this); store.n", json!(7)),
        ("store.order.lines.filter(|line| line > store.n)", json!([2, 3])),
        ("let items = [1, 2]; let all = items; items.filter(|item| item < all.len())", json!([1])),
        ("let same = store; same.n = 8; store.n", json!(8)),
        ("[store.remove(\"n\"), \"n\" in store, store.n]", json!([1, false, null])),
        ("store.missing?.id; store.keys()", json!(["n", "note", "order", "refunds"])),
        ("let copy = store.order; copy.lines = []; store.order.lines", json!([1, 2, 3])),
    ]);
}

#[test]
fn data_the_clock_and_the_store_as_a_whole_cannot_be_assigned() {
    assert_errors([
        ("data.prices.A1 = 1", "Cannot modify constant data"),
        ("data.prices.sizes.push(1)", "cannot be called on constant"),
        ("data.prices = 1", "No writable property"),
        ("data.price", "the pack has no data named `price`"),
        ("now = \"x\"", "Cannot modify constant now"),
        ("store = #{ n: 2 }; 0", "`store` cannot be replaced as a whole"),
    ]);
    assert_values([("let sizes = data.prices.sizes; sizes.sort(); [sizes[0], data.prices.sizes[0]]", json!([1, 3]))]);
    assert_snapshot!(messages());
}

#[test]
fn a_misspelt_key_is_never_compared_or_put_in_a_text() {
    assert_errors([
        ("300 > data.prices.limt", "`>` was given `()`"),
        ("store.missing <= 1.5", "`<=` was given `()`"),
        ("\"300\" > 250", "a text and a number"),
        ("`Your number is ${store.rma}`", "`()` cannot be put in a text"),
        ("\"Your number is \" + store.rma", "`()` cannot be put in a text"),
        ("let text = \"a\"; text += store.rma; text", "`()` cannot be put in a text"),
        ("[store.rma].join(\", \")", "`()` cannot be put in a text"),
    ]);
    assert_values([(
        "`${store.rma ?? \"none\"} ${store.rma == ()} ${1 < 1.5} ${\"a\" < \"b\"}`",
        json!("none true true true"),
    )]);
    assert_snapshot!(messages());
}

#[test]
fn money_is_exact() {
    assert_values([
        ("0.1 + 0.2 == 0.3", json!(true)),
        ("289 + 2 * 68 + 14.95", json!(439.95)),
        ("289 * 15 / 100", json!(43.35)),
        ("[\"a\", \"b\", \"c\"][4 / 2]", json!("c")),
        ("[cents(28.485), cents(-0.005), cents(1 / 3)]", json!([28.49, -0.01, 0.33])),
        ("[round(2.5), 0.125.round(2), round(3)]", json!([3, 0.13, 3])),
        ("[money(1289), money(-5.5), money(0.004, \"€\")]", json!(["$1,289.00", "-$5.50", "€0.00"])),
        ("let amounts = [289, 14.95, 68]; amounts.sort(); amounts", json!([14.95, 68, 289])),
    ]);
    assert_errors([
        ("1 / 0", "division by zero"),
        ("1 / 3", "round it first"),
        ("let x = 7; x /= 2; x", "write `x = x / y`"),
        ("9223372036854775807 + 1", "overflow"),
        ("money(\"3\")", "must be a number"),
    ]);
    assert_snapshot!(messages());
}

#[test]
fn sorting_takes_decimals_and_hides_no_error() {
    let lines =
        "let lines = [#{ id: 1, price: 0.5 }, #{ id: 2, price: 3 }, #{ id: 3, price: 0.25 }, #{ id: 4, price: 3 }];";
    assert_values([
        (&format!("{lines} lines.sort(|a, b| a.price - b.price); lines.map(|line| line.id)"), json!([3, 1, 2, 4])),
        (&format!("{lines} lines.order_by(|a, b| a.price > b.price).map(|line| line.id)"), json!([2, 4, 1, 3])),
        ("let all = [1, 3, 2, 5]; all.dedup(|a, b| a % 2 == b % 2); all", json!([1, 2, 5])),
        ("[1, 2.5, 2].order_desc()", json!([2.5, 2, 1])),
        ("let all = []; for n in 0..200 { all.push(n); } all.sort(|a, b| (a + b) % 3 - 1); all.len()", json!(200)),
    ]);
    assert_errors([
        (&format!("{lines} lines.sort(|a, b| a.prise - b.prise)"), "is not there"),
        (&format!("{lines} lines.sort(|a, b| a)"), "must return a number"),
        ("[1, 1].dedup(|a, b| { throw \"no\" })", "threw: no"),
        (&format!("{lines} lines.sort()"), "only numbers or texts"),
        ("data.prices.sizes.sort()", "cannot be called on constant"),
    ]);
    assert_snapshot!(messages());
}

#[test]
fn dates_count_in_utc_calendar_days() {
    assert_values([
        ("[now, date(now)]", json!(["2027-07-15T00:00:00Z", "2027-07-15"])),
        ("[days_between(\"2027-07-14T23:59:00Z\", now), days_between(now, \"2027-02-09\")]", json!([1, -156])),
        ("minutes_between(now, \"2027-07-15T02:09:59+02:00\")", json!(9)),
        ("[add_days(\"2028-02-28\", 1), add_days(now, -1)]", json!(["2028-02-29", "2027-07-14T00:00:00Z"])),
        ("format_date(now, \"%-d %B %Y\")", json!("15 July 2027")),
    ]);
    assert_errors([("date(\"15/07/2027\")", "is not a time")]);
    assert_snapshot!(messages());
}

#[test]
fn ids_fit_their_pattern_and_never_repeat() {
    let nine = "let ids = []; for n in 0..9 { ids.push(new_id(\"T#\")); }";
    assert_values([(&format!("{nine} ids.sort(); ids.join(\"\")"), json!("T1T2T3T4T5T6T7T8T9"))]);
    assert_errors([(&format!("{nine} new_id(\"T#\")"), "no ids left"), ("new_id(\"T\")", "needs from 1 to 18 `#`")]);
    assert_snapshot!(messages());
}

#[test]
fn files_share_functions_and_the_store_and_keep_their_own_constants() {
    let other = "const RATE = 2;\nfn scale() { store.n = [store.n].map(|n| twice(n))[0]; }\nfn twice(n) { n * global::RATE }\nfn bare() { RATE }";
    let calling = |expression| evaluating(expression, &json!(4)).file("scripts/other.rhai", other).run();
    calling("store.n += 1; other::scale(); store.n").passes();
    calling("other::bare()").breaks("as `global::RATE`").says("scripts/other.rhai:4:");
    assert_snapshot!(messages());
}

#[test]
fn an_error_points_at_the_innermost_line_in_any_file() {
    for (body, place) in [
        ("let a = 1;\n    throw \"no\";", "other.rhai:4:5"),
        ("[1].map(|n|\n    n / 0)", "other.rhai:4:7"),
        ("let a = 1;\n    `${store.rma}`", "other.rhai:4:"),
        ("let all = [1];\n    all.filter(|n| all.len() > n)", "other.rhai:2:1"),
    ] {
        let other = format!("// Helpers.\nfn help() {{\n    {body}\n}}");
        let pack = with_tool("other::help()").file("scripts/other.rhai", &other);
        pack.turn(CALL, "store_unchanged").run().breaks(&format!("--> scripts/{place}"));
    }
    assert_snapshot!(messages());
}

#[test]
fn a_script_that_throws_changes_nothing() {
    let ran = with_tool("store.note = 1; new_id(\"#\"); fire(\"Requested\"); throw \"no\";")
        .turn(CALL, "store_unchanged")
        .run();
    let ran = ran.breaks("the script `tool.run` threw: no");
    assert_eq!(ran.session()["store"], json!({"refunds": [], "note": "none"}));
    assert_eq!((&ran.session()["state"], &ran.session()["ids"]), (&json!("intake"), &Value::Null));
    assert_snapshot!(messages());
}

#[test]
fn a_refusal_keeps_its_writes_stays_in_the_state_and_cannot_be_caught() {
    let body = "store.note = 1; fire(\"Requested\"); try { refuse(\"Try again.\"); } catch {} store.note = 2;";
    let ran = with_tool(body).turn(CALL, "store: {note: 1}, path_is: [intake]").run().passes();
    assert_eq!(ran.each("tool_result", "result"), json!(["Try again."]));
}

#[test]
fn a_reply_by_code_ends_the_turn_with_no_model_call() {
    let ran = with_tool("reply(`Paid ${money(5)}`)").turn("call: request_refund", "content_includes: $5.00").run();
    assert_eq!(ran.passes().each("assistant", "by"), json!([null, "request_refund"]));
}

#[test]
fn a_call_fires_one_known_event_and_gives_one_reply() {
    let run = |body| with_tool(body).turn(CALL, "store_unchanged").run();
    run("fire(\"Requestd\")").breaks("not in the `on_outcome` of `intake`").says("did you mean `Requested`?");
    run("fire(\"Resolve\")").breaks("not in the `on_outcome`");
    run("fire(\"Requested\"); fire(\"Requested\")").breaks("one event at most");
    run("reply(\"a\"); reply(\"b\")").breaks("one reply at most");
    assert_snapshot!(messages());
}

#[test]
fn a_logic_state_must_move_on_or_reply() {
    let pack = shop().edit("scripts/refunds.rhai", "fire(\"Paid\");", "");
    pack.turn("call: {request_refund: {id: A1}}", "completed: false")
        .run()
        .breaks("neither fired an event nor gave a reply");
    assert_snapshot!(messages());
}

#[test]
fn before_turn_sees_the_message_and_runs_ahead_of_the_model() {
    let pack = with_tool("store.note = args.message;");
    let pack = pack.edit("pack.yaml", "prompt: Help.", "prompt: '{{ store.note }}'\n      before_turn: tool.run");
    let ran = pack.turn("say: x", "store: {note: Hi}").run().passes();
    assert_eq!((ran.prompts(), ran.each("store_change", "by")), (vec!["Hi"], json!(["intake"])));
}

#[test]
fn work_depth_and_size_are_limited() {
    let run = |body| with_tool(body).turn(CALL, "store_unchanged").run();
    run("try { loop {} } catch {}").breaks("look for an endless loop").says("scripts/tool.rhai:1:");
    run("run(args)").breaks("32 nested calls");
    run("let text = \"a\"; loop { text += text; }").breaks("limit on a value's size");
    assert_snapshot!(messages());
}

#[test]
fn a_script_has_no_way_out() {
    for body in ["import \"x\" as x;", "eval(\"1\")", "print(1)"] {
        with_tool(body).is_refused(&["does not compile", "scripts/tool.rhai:2:"]);
    }
    assert_errors([("timestamp()", "Function not found"), ("sleep(1)", "cannot sleep")]);
    assert_snapshot!(messages());
}

#[test]
fn a_service_check_matches_a_result_or_a_refusal() {
    let checking = |check: &str| shop().file("checks/it.yaml", &format!("- name: it\n  {check}"));
    checking("call: refunds.request\n  args: {id: A2}\n  returns: {refused: {$contains: not verified}}").run().passes();
    checking("eval: data.prices\n  data: {prices: {A1: 5}}\n  returns: {A1: 136}")
        .run()
        .fails("expected: result.A1 = 136\n    actual: result.A1 = 5")
        .says("checks/it.yaml:4:");
    checking("call: refunds.request\n  args: [1, 2]\n  returns: 1").is_refused(&["takes 1 parameter, and is given 2"]);
    checking("call: refunds.request\n  args: {id: A1}").is_refused(&["`returns`"]);
    assert_snapshot!(messages());
}

#[test]
fn service_checks_leave_no_mark_on_each_other_or_on_scenarios() {
    let check = |name| format!("- {{name: {name}, eval: 'refunds::adjudicate(); store.refunds.len()', returns: 1}}\n");
    let pack = shop().file("checks/it.yaml", &[check("a"), check("b")].concat());
    assert_eq!(pack.turn("say: x", "store: {refunds: []}").run().passes().results.checks.len(), 2);
}

#[test]
fn what_would_hang_or_panic_in_rhai_is_an_error() {
    let evaluating =
        |code: &str| shop().file("checks/c.yaml", &format!("[{{name: a, eval: '{code}', returns: axyx}}]")).run();
    evaluating(r#"{ let s = "a"; s.pad(4, "xy"); s }"#).passes();
    evaluating(r#"{ let s = "a"; s.pad(4, ""); s }"#).breaks("cannot be padded");
    evaluating("(1.5707963267948966192313216916).tan()").breaks("`tan` is not available");
    assert_snapshot!(messages());
}
