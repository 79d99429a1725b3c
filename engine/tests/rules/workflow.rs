//! The workflow machine and the turn loop, in native packs.

use insta::assert_snapshot;
use runthrough_engine::analysis::validate::check_graph;
use serde_json::json;

use crate::support::{Fixture, explain, messages, shop};

fn with_in_intake(keys: &str) -> Fixture {
    shop().edit("pack.yaml", "      prompt: Help.\n", &format!("      prompt: Help.\n      {keys}\n"))
}

fn with_budget(budget: &str) -> Fixture {
    shop().edit("pack.yaml", "  entry: intake\n", &format!("  entry: intake\n  budget: {budget}\n"))
}

const AGAIN_TWICE: &str = "transition: Again, transition: Again, say: x";

#[test]
fn one_turn_crosses_several_states_each_with_its_own_prompt() {
    let ran =
        shop().turn("call: {request_refund: {id: A1}}, transition: Resolve, say: Bye", "completed").run().passes();
    assert_eq!(ran.results.runs[0].path(), ["intake", "adjudicate", "intake", "closed"]);
    assert_eq!(ran.each("transition", "event"), json!(["Requested", "Paid", "Resolve"]));
    assert_eq!(ran.prompts(), ["Help.", "Help.", "Say goodbye."]);
}

#[test]
fn start_pins_the_first_state() {
    let ran = shop().turn("say: x", "path_is: [adjudicate, intake]").append("scenarios/case.yaml", "start: adjudicate");
    assert_eq!(ran.run().passes().session()["store"]["refunds"][0]["amount"], 136);
}

#[test]
fn a_terminal_state_answers_later_turns_and_leads_nowhere() {
    let turns = "turns:
  - {user: a, model: [transition: Resolve, say: Bye]}
  - {user: b, model: [transition: Again, say: Bye], expect: [transition_refused: {reason: terminal}, completed]}";
    assert_eq!(shop().scenario(turns).run().passes().session()["state"], "closed");
}

#[test]
fn a_model_cannot_fire_a_scripts_event() {
    let steps = "transition: Requested, say: x";
    shop().turn(steps, "state_is: intake").run().fails("only a script can fire `Requested` in `intake`");
    let ran = shop().turn(steps, "transition_refused: Requested").run().passes();
    assert_eq!((ran.each("transition", "to"), ran.each("tool_result", "error")), (json!([]), json!(["refused"])));
    assert_snapshot!(messages());
}

#[test]
fn of_two_transitions_in_one_step_the_first_is_taken() {
    let steps = "{call: {workflow__transition: {event: Resolve}}, transition: Again}, say: x";
    shop().turn(steps, "state_is: closed, transition_refused: Again").run().passes();
}

#[test]
fn a_full_state_redirects_or_else_refuses() {
    let redirected = with_in_intake("max_visits: 2\n      on_max_visits: closed");
    let ran = redirected.turn(AGAIN_TWICE, "path_is: [intake, intake, closed]").run().passes();
    assert_eq!(ran.each("transition", "redirected_from"), json!([null, "intake"]));
    with_in_intake("max_visits: 2").turn(AGAIN_TWICE, "state_is: intake").run().fails("has had its `max_visits` of 2");
    assert_snapshot!(messages());
}

#[test]
fn a_spent_budget_fails_the_run_and_shows_the_cycle() {
    with_budget("{max_total_visits: 3}").turn(AGAIN_TWICE, "state_is: intake").run().passes();
    with_budget("{max_total_visits: 2}")
        .turn(AGAIN_TWICE, "state_is: intake")
        .run()
        .fails("`max_total_visits` is 2")
        .says("the cycle intake -[Again]-> intake");
    let lookups = "call: {lookup_order: {id: A1}}, call: {lookup_order: {id: A1}}, say: x";
    with_budget("{max_tool_calls: 2}").turn(lookups, "state_is: intake").run().passes();
    with_budget("{max_tool_calls: 1}").turn(lookups, "state_is: intake").run().fails("the cycle of calls lookup_order");
    assert_snapshot!(messages());
}

#[test]
fn each_limit_of_a_turn_fails_the_run_when_it_is_passed() {
    for (limit, needed) in [("max_rounds", 3), ("max_tool_calls_per_turn", 2), ("max_total_tool_calls", 2)] {
        let limited = |most| shop().append("pack.yaml", &format!("limits: {{{limit}: {most}}}"));
        limited(needed).turn(AGAIN_TWICE, "state_is: intake").run().passes();
        limited(needed - 1).turn(AGAIN_TWICE, "state_is: intake").run().fails(limit);
    }
    assert_snapshot!(messages());
}

#[test]
fn logic_states_that_go_round_stop_at_the_hop_limit() {
    shop()
        .edit("pack.yaml", "{Paid: intake}", "{Paid: adjudicate}")
        .turn("call: {request_refund: {id: A1}}", "completed: false")
        .run()
        .fails("32 logic states, its `max_hops` limit")
        .says("adjudicate -[Paid]-> adjudicate");
    assert_snapshot!(messages());
}

#[test]
fn artifacts_append_or_replace_and_reach_the_prompt() {
    let set = |name, value| format!("call: {{workflow__set_artifact: {{name: {name}, value: {value}}}}}, ");
    let steps = [set("notes", "a"), set("notes", "b"), set("draft", "c"), set("draft", "d")].concat();
    let pack = shop().edit(
        "pack.yaml",
        "Say goodbye.",
        "'{{ artifacts.notes }} {{ artifacts.draft }} {{ workflow_context }}'",
    );
    let ran = pack.turn(&format!("{steps}transition: {{event: Resolve, context: e}}, say: x"), "completed").run();
    assert_eq!(ran.passes().prompts().last(), Some(&"ab d e"));
}

#[test]
fn a_missing_or_leftover_step_fails_the_run() {
    shop().turn("call: {lookup_order: {id: A1}}", "state_is: intake").run().fails("a script step is missing");
    shop().turn("say: x, say: y", "state_is: intake").run().fails("1 step of its script left over");
    assert_snapshot!(messages());
}

#[test]
fn a_call_that_the_state_does_not_offer_fails_unless_its_refusal_is_expected() {
    let run = |expect| shop().turn("transition: Resolve, call: {request_refund: {id: A1}}, say: x", expect).run();
    for silent in
        ["completed", "tool_args: {tool: request_refund, args: {id: A1}}", "tool_calls: [name: request_refund]"]
    {
        run(silent).fails("`request_refund` was called, but `closed` does not offer it");
    }
    for expecting in ["tool_failed: request_refund", "tool_calls: [failed: true]", "not: no_tool_errors"] {
        assert_eq!(run(expecting).passes().session()["store"]["refunds"], json!([]));
    }
    assert_snapshot!(messages());
}

#[test]
fn invalid_arguments_and_results_are_errors_for_the_model() {
    let call = |id| format!("call: {{lookup_order: {{id: {id}}}}}, say: x");
    shop().turn(&call("7"), "tool_failed: {tool: lookup_order, patterns: invalid arguments}").run().passes();
    shop()
        .edit("pack.yaml", "    result: {status", "    returns: {required: [total]}\n    result: {status")
        .turn(&call("A1"), "tool_failed: {tool: lookup_order, patterns: does not fit its schema}")
        .run()
        .passes();
}

#[test]
fn a_guardrail_replaces_the_reply_and_drops_its_calls() {
    let ran = shop().turn("{say: You idiot, call: {request_refund: {id: A1}}}", "store_unchanged").run().passes();
    assert_eq!(ran.each("assistant", "text"), json!(["Let me put that another way."]));
    assert_eq!((ran.each("guardrail", "blocked"), ran.each("tool_call", "name")), (json!(["You idiot"]), json!([])));
}

#[test]
fn the_graph_check_finds_lost_states_dead_ends_and_unbounded_cycles() {
    let findings = |pack: Fixture| explain(&check_graph(pack.load().workflow.as_ref().unwrap()));
    assert!(findings(shop()).contains("the cycle intake -> intake has no bound"));
    assert_eq!(findings(with_in_intake("max_visits: 9")), "");
    let text = findings(with_budget("{max_total_visits: 9}").edit("pack.yaml", "Resolve: closed, ", ""));
    assert!(text.contains("`closed` is unreachable from `intake`"), "{text}");
    assert!(text.contains("`intake` cannot reach a terminal state"), "{text}");
}
