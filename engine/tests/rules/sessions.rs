//! The store, the clock, ids, saved sessions and PicoFlow's scenario shape.

use insta::assert_snapshot;
use runthrough_engine::analysis::summary::skips;
use runthrough_engine::lang::clock::parse_time;
use serde_json::json;

use crate::support::{Fixture, messages, shop};

const CASE: &str = "scenarios/case.yaml";
const REFUND: &str = "call: {request_refund: {id: A1}}, say: x";

fn telling_the_time() -> Fixture {
    shop().turn("say: '{{ now }}'", "min_length: 1")
}

#[test]
fn each_store_change_names_what_made_it() {
    let ran = shop().turn(REFUND, "store: {refunds: {$length: 1}}").run().passes();
    assert_eq!(ran.each("store_change", "by"), json!(["adjudicate"]));
    assert_eq!(ran.each("store_change", "changes")[0][0]["after"], ran.session()["store"]["refunds"][0]);
}

#[test]
fn a_scenario_replaces_the_store_data_and_tools_key_by_key() {
    let steps = format!("call: {{lookup_order: {{id: A1}}}}, {REFUND}");
    let expect = "store: {note: mine, refunds: [amount: 5]}, tool_failed: {tool: lookup_order, patterns: timeout}";
    let own = "store: {note: mine}\ndata: {prices: {A1: 5}}\ntools: {lookup_order: {error: timeout}}";
    shop().turn(&steps, expect).append(CASE, own).run().passes();
}

#[test]
fn store_unchanged_on_a_key_that_does_not_exist_is_an_error() {
    shop().turn("say: x", "store_unchanged: [refund]").run().breaks("the store has no key `refund`");
    assert_snapshot!(messages());
}

#[test]
fn the_clock_is_the_hosts_or_else_the_scenarios_or_else_the_packs() {
    let time = |fixture: &Fixture| fixture.run().passes().each("assistant", "text")[0].clone();
    assert_eq!(time(&telling_the_time()), "2027-07-15T00:00:00Z");
    let mut own = telling_the_time().append(CASE, "clock: 2030-01-02");
    assert_eq!(time(&own), "2030-01-02T00:00:00Z");
    own.options.clock = Some(parse_time("2031-01-01T09:00:00+01:00").unwrap());
    assert_eq!(time(&own), "2031-01-01T08:00:00Z");
}

#[test]
fn advance_moves_the_one_clock_for_templates_scripts_and_the_trace() {
    let turns = "turns:
  - {user: a, advance: 11m, model: [say: x]}
  - {user: b, advance: 2d, model: [call: {request_refund: {id: A1}}, say: x], expect: [store: {note: '{{ now }}'}]}";
    let pack = shop().edit("scripts/refunds.rhai", "fire(\"Paid\")", "store.note = now; fire(\"Paid\")");
    let ran = pack.scenario(turns).run().passes();
    assert_eq!(ran.each("user", "now"), json!(["2027-07-15T00:11:00Z", "2027-07-17T00:11:00Z"]));
    assert_eq!(ran.session()["store"]["note"], "2027-07-17T00:11:00Z");
}

#[test]
fn now_with_no_clock_is_an_error() {
    let timeless = |fixture: Fixture| fixture.edit("pack.yaml", "clock: 2027-07-15T00:00:00Z\n", "");
    timeless(telling_the_time()).run().breaks("no clock is set");
    timeless(shop().file("checks/it.yaml", "[{name: it, eval: now, returns: 1}]")).run().breaks("no clock is set");
    timeless(telling_the_time().edit(CASE, "user: Hi", "user: Hi\n    advance: 1m"))
        .is_refused(&["no clock to advance"]);
    assert_snapshot!(messages());
}

#[test]
fn ids_depend_on_the_pack_and_scenario_alone() {
    let rmas = |keys| {
        let runs = shop().turn(REFUND, "completed: false").append(CASE, keys).run().passes().results.runs;
        runs.iter().map(|run| run.session.store.to_value()["refunds"][0]["rma"].clone()).collect::<Vec<_>>()
    };
    let first = rmas("").remove(0);
    assert_eq!(rmas("trials: 2\nclock: 2030-01-01"), [first.clone(), first.clone()]);
    assert_ne!(rmas("name: other"), [first]);
}

#[test]
fn a_restored_session_goes_on_as_if_it_had_never_stopped() {
    let turn = format!("{{user: a, advance: 5m, model: [{REFUND}], expect: [session: {{now: {{$length: 20}}}}]}}");
    let whole = shop().scenario(&format!("turns: [{turn}, {turn}]")).run().passes();
    let first = shop().scenario(&format!("turns: [{turn}]")).run().passes();
    let second = shop()
        .file("saved.json", &first.session().to_string())
        .scenario(&format!("session: saved.json\nturns: [{turn}]"))
        .run()
        .passes();
    assert_eq!(second.session(), whole.session());
    assert_eq!(second.session()["store"]["refunds"].as_array().unwrap().len(), 2);
}

#[test]
fn a_saved_session_must_fit_the_pack() {
    let restoring = |keys| telling_the_time().append(CASE, keys);
    restoring("session: {state: gone, store: {}}").is_refused(&["a `state` of this pack"]);
    restoring("session: {state: intake, store: {}}\nstart: closed").is_refused(&["already sets this"]);
    restoring("session: {state: intake, store: {}, visits: 3}").is_refused(&["not a saved session"]);
    assert_snapshot!(messages());
}

#[test]
fn a_picoflow_scenario_checks_completed_and_reports_its_judge_checks_as_skipped() {
    let picoflow = |completed: bool| {
        let turn = json!({
            "label": "leaves", "input": "Bye {{", "expectedResponse": "Says goodbye", "minScore": 0.8,
            "completed": completed, "model": [{"transition": "Resolve"}, {"say": "Goodbye"}],
        });
        shop().file("scenarios/leaving.scenario.json", &json!({"flowName": "Shop", "turns": [turn]}).to_string()).run()
    };
    let ran = picoflow(true).passes();
    assert_eq!((ran.results.runs[0].scenario.as_str(), ran.each("user", "text")), ("leaving", json!(["Bye {{"])));
    assert_eq!(ran.each("assertion", "verdict"), json!(["passed", "skipped"]));
    assert_eq!(skips(&ran.results.summary())[0].reason, "llm_judge was skipped: no judge is set");
    picoflow(false).fails("completed did not hold after turn 1").says("leaving.scenario.json:1:");
    assert_snapshot!(messages());
}
