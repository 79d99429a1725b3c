//! `store_files`, `store_changes`, and values that are too large to copy.

use fastrand::Rng;
use insta::assert_snapshot;
use runthrough_engine::analysis::mutate::Campaign;
use runthrough_engine::drivers::Offline;
use runthrough_results::{Change, Json, Results, Verdict};
use serde_json::{Value, json};

use crate::seeds::{each_seed, pick};
use crate::support::{Fixture, messages, shop};

const CASE: &str = "scenarios/case.yaml";
const CANCEL: &str = "call: {request_refund: {id: W7}}, say: Done";

/// The shop with a file of orders, and a tool that cancels one.
fn with_orders(count: usize) -> Fixture {
    let orders: Value = (0..count).map(|n| (format!("W{n}"), json!({"status": "pending", "total": n}))).collect();
    let script = "fn run(args) { store.orders[args.id].status = \"cancelled\"; store.refunds.push(args.id); }";
    shop()
        .append("pack.yaml", "store_files: {orders: data/orders.json}")
        .edit("pack.yaml", "refunds.request", "cancel.run")
        .file("data/orders.json", &orders.to_string())
        .file("scripts/cancel.rhai", script)
}

#[test]
fn a_store_file_is_written_once_and_every_run_is_read_back_whole() {
    let pack = with_orders(300).turn(CANCEL, "store: {orders: {W7: {status: cancelled}}}").append(CASE, "trials: 3");
    let ran = pack.run().passes();
    let text = ran.results.to_json();
    assert_eq!(text.matches("\"W299\"").count(), 1);
    let read = Results::from_json(&text).unwrap();
    assert_eq!(read, ran.results);
    assert_eq!(read.runs[2].session.store.pointer("/orders/W7/status"), Some(&"cancelled".into()));
    assert_eq!(read.runs[2].initial_store.pointer("/orders/W7/status"), Some(&"pending".into()));
}

#[test]
fn a_scenario_replaces_a_file_with_its_own_or_with_a_value() {
    let checking = |own: &str| with_orders(9).turn("say: x", "store: {orders: {$length: 1}}").append(CASE, own);
    checking("store_files: {orders: few.yaml}").file("few.yaml", "W1: {status: sent}").run().passes();
    assert!(checking("store: {orders: {W1: 1}}").run().passes().results.store_files.is_empty());
    checking("store_files: {orders: gone.json}").is_refused(&["there is no such file"]);
    checking("store_files: {orders: few.json}").file("few.json", "{\"W1\": 1,\n\"W1\": 2}").is_refused(&["few.json:2"]);
    checking("store_files: {orders: data/orders.json}\nstore: {orders: 1}").is_refused(&["keep one"]);
    assert_snapshot!(messages());
}

#[test]
fn a_saved_session_keeps_its_changes_to_a_file_and_its_last_result() {
    let first =
        with_orders(300).turn(CANCEL, "min_length: 1").edit(CASE, "say:", "call: {lookup_order: {id: W7}}, say:");
    let saved = first.run().passes().session().to_string();
    let resumed = |pack: Fixture| {
        let expect = "store: {orders: {W7: {status: cancelled}, W8: {status: pending}}}, content_includes: delivered";
        pack.file("saved.json", &saved)
            .turn("say: '{{ last_result.status }}'", expect)
            .append(CASE, "session: saved.json")
    };
    resumed(with_orders(300)).run().passes();
    resumed(with_orders(301)).is_refused(&["that `store_files` no longer has"]);
    assert_snapshot!(messages());
}

#[test]
fn store_changes_wants_a_change_at_each_pointer_and_none_elsewhere() {
    let checking = |pointers: &str| with_orders(300).turn(CANCEL, &format!("store_changes: [{pointers}]"));
    for pointers in ["/orders/W7/status, /refunds/*", "/orders/*/status, /refunds", "/orders, /refunds/0"] {
        checking(pointers).run().passes();
    }
    checking("/refunds").run().fails("/orders/W7/status went from");
    checking("/orders/W7, /refunds, /note").run().fails("/note did not change");
    checking("/orders/W7/status/code, /refunds").run().fails("/orders/W7/status/code did not change");
    checking("/orders/W, /refunds").run().fails("/orders/W did not change");
    checking("orders.W7").is_refused(&["write a JSON Pointer"]);
    checking("").is_refused(&["nothing to check"]);
    assert_snapshot!(messages());
}

#[test]
fn store_faults_go_by_the_shape_of_the_path_and_a_waiver_may_name_a_record() {
    let steps = "call: [{request_refund: {id: W7}}, {request_refund: {id: W8}}], say: Done";
    let pack = with_orders(300).turn(steps, "min_length: 1");
    let dropped_writes = |pack: &Fixture| {
        let campaign = Campaign::new(&pack.load(), &Offline).unwrap();
        let mutants = (0..campaign.len()).map(|index| campaign.run(index, &Offline));
        mutants
            .filter(|mutant| mutant.kind == "write_dropped")
            .map(|mutant| json!([mutant.id, mutant.status]))
            .collect::<Value>()
    };
    let waived = pack.append("pack.yaml", "waived_mutants: {write_dropped/request_refund/orders/W7/status: Why not.}");
    assert_eq!(
        dropped_writes(&waived),
        json!([
            ["write_dropped/request_refund/orders/*/status", "waived"],
            ["write_dropped/request_refund/refunds/*", "missed"]
        ])
    );
}

#[test]
fn many_reads_of_a_large_map_are_no_endless_loop() {
    let sum = "let sum = 0; for n in 0..4000 { sum += store.orders[`W${n}`].total; } sum";
    with_orders(4000)
        .file("checks/c.json", &json!([{"name": "sum", "eval": sum, "returns": 7_998_000}]).to_string())
        .run()
        .passes();
}

/// Each is run on a large list or map `x`, and on the same one built by the script itself.
const ON_A_LIST: &str = "x.len(); x.len; x.is_empty(); x[3]; x[-1]; x[900]; x.get(900); x.get(-2); x[2] = 5; x.push(1); \
    x.pop(); x.shift(); x += [1]; x + [1]; [1] + x; x == x; x == (); x != [1]; x.contains(7); 7 in x; x.index_of(9); \
    x.filter(|n| n > 397); x.map(|n| n * 2); x.find(|n| n > 5); x.some(|n| n > 5); x.all(|n| n > 5); \
    x.reduce(|sum, n| sum + n, 0); x.extract(1..3); x.insert(1, 0); x.remove(2); x.reverse(); x.sort(|a, b| b - a); \
    x.retain(|n| n < 3); x.drain(2..399); x.truncate(2); x.chop(2); x.clear(); x.append(x + []); x.set(1, 0); \
    x.for_each(|| this += 1); x.join(\"\"); `${x}`; x.to_string(); type_of(x); x.split(398); x.order_desc(); \
    let sum = 0;for (n, i) in x { sum += n * i } sum; #{ a: x }.to_json()";
const ON_A_MAP: &str = "x.len(); x.is_empty(); x.k3; x.none; x[\"k4\"]; x.get(\"k4\"); x.k3 += 1; x.other = [1]; \
    x.remove(\"k1\"); x.remove(\"none\"); \"k1\" in x; x.contains(\"none\"); x.keys(); x.values(); x + #{ a: 1 }; \
    #{ a: 1 } + x; x += #{ k1: 0 }; x.mixin(#{ k1: 0 }); x.fill_with(#{ k1: 0, a: 1 }); x.clear(); x == x; x == (); \
    x.to_json(); `${x}`; type_of(x); x.set(\"a\", 1); x.filter(|key, n| n > 397); x?.k1";

#[test]
fn a_script_cannot_tell_a_large_list_or_map_from_its_own() {
    let list: Value = (0..400).collect();
    let map: Value = (0..400).map(|n| (format!("k{n}"), n)).collect();
    let kinds = [
        (list, "let x = []; for n in 0..400 { x.push(n); }", ON_A_LIST),
        (map, "let x = #{}; for n in 0..400 { x[`k${n}`] = n; }", ON_A_MAP),
    ];
    for (value, own, expressions) in kinds {
        let expressions: Vec<String> = expressions.split("; ").map(str::to_owned).collect();
        let outcomes = |start: &str| {
            let check = |text: &String| {
                let eval = format!("{start} let result = {{ {text} }}; [result, x]");
                json!({"name": text, "store": {"x": value}, "eval": eval, "returns": {"$length": 2}})
            };
            shop()
                .file("checks/c.json", &expressions.iter().map(check).collect::<Value>().to_string())
                .run()
                .results
                .checks
        };
        let (large, small) = (outcomes("let x = store.x;"), outcomes(own));
        assert_eq!(small.iter().filter(|check| check.verdict != Verdict::Passed && check.name != "x[900]").count(), 0);
        for (large, small) in large.iter().zip(&small) {
            assert_eq!(
                (large.verdict, &large.result),
                (small.verdict, &small.result),
                "{}: {:?}",
                large.name,
                large.detail.message
            );
        }
    }
}

fn some_value(rng: &mut Rng, depth: usize) -> Value {
    // Past 64 items a collection has several chunks, of which two versions share most.
    let length = if depth == 0 { rng.usize(..200) } else { rng.usize(..3) };
    match rng.u8(..if depth < 3 { 4 } else { 2 }) {
        0 if depth > 0 => rng.u8(..3).into(),
        1 if depth > 0 => Value::Null,
        0 | 2 => (0..length).map(|_| some_value(rng, depth + 1)).collect(),
        _ => (0..length).map(|n| (n.to_string(), some_value(rng, depth + 1))).collect(),
    }
}

#[test]
fn changes_between_values_that_share_structure_are_those_between_plain_copies() {
    each_seed(200, |rng| {
        let before = Json::from(&some_value(rng, 0));
        let mut after = before.clone();
        for _ in 0..rng.usize(..6) {
            let pointer = format!("/{}{}", rng.usize(..200), pick(rng, &["", "/0", "/1/0"]));
            let value = if rng.bool() { Some(Json::from(&some_value(rng, 2))) } else { None };
            after.set(&pointer, value);
        }
        let [plain_before, plain_after] = [&before, &after].map(|value| Json::from(&value.to_value()));
        let changes = Change::between(&before, &after);
        assert_eq!(changes, Change::between(&plain_before, &plain_after));
        assert_eq!((before == after, after.bytes()), (before.to_value() == after.to_value(), plain_after.bytes()));
        let mut rebuilt = plain_before;
        changes.iter().for_each(|change| change.apply(&mut rebuilt));
        assert_eq!(rebuilt.to_value(), after.to_value());
    });
}

#[test]
fn a_large_pack_on_one_line_loads_and_its_errors_keep_their_columns() {
    let rows: Vec<_> = (0..20_000).map(|row| row.to_string()).collect();
    let pack = |key: &str| {
        let workflow = r#""workflow": {"entry": "a", "states": {"a": {"prompt": "Help."}}}"#;
        let text =
            format!("{{\"format\": 1, \"{key}\": \"p\", {workflow},\n\"store\": {{\"rows\": [{}]}}}}", rows.join(", "));
        shop().file("pack.yaml", &text).turn("say: Hi", "min_length: 1")
    };
    assert_eq!(pack("name").run().passes().session()["store"]["rows"][19_999], 19_999);
    pack("nmae").is_refused(&["pack.yaml:1:15"]);
}

#[test]
fn checks_that_are_written_alike_are_each_told_at_their_own_place() {
    let scenario = |check: &str| format!("turns: [{{user: Hi, model: [say: '5'], expect: [{check}]}}]");
    let pack = |first: &str, second: &str| {
        shop().file("scenarios/a.yaml", &scenario(first)).file("scenarios/b.yaml", &scenario(second))
    };
    let verdicts = |first, second| {
        let results = runthrough_engine::run_offline(&pack(first, second).load(), &Default::default());
        let told = |run: &runthrough_results::Run| {
            let result = run.assertions().next().unwrap();
            format!("{} in {}", result.verdict.as_str(), result.detail.at.as_ref().unwrap().file)
        };
        results.runs.iter().map(told).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(verdicts("min_length: 9", "min_length: 9"), "failed in scenarios/a.yaml, failed in scenarios/b.yaml");
    assert_eq!(verdicts("min_length: 9", "max_length: 9"), "failed in scenarios/a.yaml, passed in scenarios/b.yaml");
    assert_eq!(
        verdicts("min_length: 9", "not: {min_length: 9}"),
        "failed in scenarios/a.yaml, passed in scenarios/b.yaml"
    );
    pack("state_is: nowhere", "state_is: nowhere").is_refused(&["scenarios/a.yaml", "scenarios/b.yaml"]);
}
