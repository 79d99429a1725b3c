//! Input that would make a check pass for the wrong reason.

use crate::support::{arena, arena_turn, shop};

const LOOKUP: &str = "{call: {lookup_order: {id: A1}}}, {say: '5'}";

#[test]
fn excluded_arguments_are_matchers() {
    let with = |matcher: &str| {
        shop().turn(
            LOOKUP,
            &format!("{{tools_not_called_with_args: {{tool_name: lookup_order, excluded_args: {{id: {matcher}}}}}}}"),
        )
    };
    with("{$matches: ^A}").run().fails("A1");
    with("[B1, {$length: 2}]").run().fails("A1");
    with("{$matches: ^B}").run().passes();
}

#[test]
fn a_check_that_a_slip_has_emptied_does_not_load() {
    let cases = [
        ("{tools_not_called_with_args: {tool_name: lookup_order, excluded_args: {idd: A1}}}", "did you mean `id`?"),
        ("{tools_not_called_with_args: {tool_name: lookup_order, excluded_args: {id: []}}}", "cannot fail"),
        ("{invariant_fields_preserved: {tool: lookup_order, fields: [idd]}}", "unknown argument `idd`"),
        ("{content_includes: x, when: {tool_called_pattern: nosuch}}", "matches no tool"),
        ("{tool_efficiency: {max_error_rate: 20}}", "a number from 0 to 1"),
        ("{directional: {check: similar_content, baseline_content: x, threshold: 0}}", "cannot fail"),
        (
            "{outcome_equivalent: {metric: final_state, expected_state: intake, expected_content: x}}",
            "`expected_content` is not read",
        ),
        ("{json_schema: {schema: {typ: object, requird: [a]}}}", "rules nothing out"),
    ];
    for (assertion, message) in cases {
        shop().turn(LOOKUP, assertion).is_refused(&[message]);
    }
}

#[test]
fn a_key_under_a_negation_that_never_existed_gets_a_warning() {
    for assertion in
        ["{store: {refundz: {$not: {$length: 1}}}}", "{not: {store: {refundz: []}}}", "{store: {$not: {refundz: []}}}"]
    {
        shop().turn(LOOKUP, assertion).run().warns("`refundz` never existed");
    }
    assert_eq!(shop().turn(LOOKUP, "{not: {store: {note: other}}}, {not: {session: {state: closed}}}").run().text, "");
}

#[test]
fn misplaced_input_and_a_budget_on_a_scripted_run_get_a_warning() {
    shop().turn(LOOKUP, "{min_length: 1}").file("check/a.yaml", "[]").run().warns("did you mean checks/?");
    shop()
        .turn(LOOKUP, "{min_length: 1}")
        .append("scenarios/case.yaml", "data: {price: [1]}")
        .run()
        .warns("does not replace the pack's `prices`");
    shop().turn(LOOKUP, "{cost_budget: {max_total_tokens: 1}}").run().warns("cannot fail");
}

#[test]
fn a_mock_entry_may_give_its_text_in_parts() {
    let check = "{type: content_excludes, params: {patterns: [guarantee]}}";
    arena_turn(check, "1: {parts: [{type: text, text: I guarantee it}]}").run().fails("I guarantee it");
}

#[test]
fn arena_settings_that_name_nothing_get_a_warning() {
    let turns = "turns: [{role: user, content: Hi, assertions: [{type: min_length, params: {min: 1}}]}]";
    arena(&format!("tool_policy: {{blocklist: [fnd]}}\n{turns}"), "1: ok").run().warns("unknown tool `fnd`");
    arena(turns, "1: ok")
        .append("arena.yaml", "  defaults: {output: {formats: [jsn]}}")
        .run()
        .warns("unknown format `jsn`");
}
