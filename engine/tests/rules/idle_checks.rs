//! Input that would make a check pass for the wrong reason.

use insta::assert_snapshot;

use crate::support::{arena, arena_turn, messages, shop};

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
    assert_snapshot!(messages());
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
        ("{tool_calls: {$not: {$contains: {name: lookup_ordr}}}}", "did you mean `lookup_order`?"),
        ("{not: {tool_calls: [{argumnts: {id: A1}}]}}", "did you mean `arguments`?"),
        ("{content_matches: 'refund|'}", "matches every text"),
    ];
    for (assertion, message) in cases {
        shop().turn(LOOKUP, assertion).is_refused(&[message]);
    }
    assert_snapshot!(messages());
}

#[test]
fn a_key_under_a_negation_that_never_existed_is_flagged() {
    for assertion in
        ["{store: {refundz: {$not: {$length: 1}}}}", "{not: {store: {refundz: []}}}", "{store: {$not: {refundz: []}}}"]
    {
        shop().turn(LOOKUP, assertion).run().is_flagged("no run had `refundz`");
    }
    assert_eq!(
        shop()
            .turn(
                LOOKUP,
                "{not: {store: {note: other}}}, {not: {session: {state: closed}}}, {session: {state: {$not: closed}}}"
            )
            .run()
            .text,
        ""
    );
    for assertion in ["{not: {store: {amont: 1}}}", "{store: {refunds: {$not: {$contains: {amont: 1}}}}}"] {
        shop().turn(LOOKUP, assertion).run().is_flagged("amont` in the store");
    }
    let check = |key| {
        format!(
            "[{{name: a, eval: '#{{ok: 1}}', returns: {{{key}: {{$absent: true}}}}}}, {{name: b, eval: '#{{late: 1}}', returns: {{late: 1}}}}]"
        )
    };
    shop().file("checks/c.yaml", &check("lat")).run().is_flagged("no run had `lat`");
    assert_eq!(shop().file("checks/c.yaml", &check("late")).run().text, "");
    assert_snapshot!(messages());
}

#[test]
fn misplaced_input_and_a_budget_on_a_scripted_run_are_flagged() {
    shop().turn(LOOKUP, "{min_length: 1}").file("check/a.yaml", "[]").run().is_flagged("did you mean checks/?");
    for path in ["checks.yaml", "Scenarios/other.yaml"] {
        shop().turn(LOOKUP, "{min_length: 1}").file(path, "[]").run().is_flagged("is ignored");
    }
    shop()
        .turn(LOOKUP, "{min_length: 1}")
        .append("scenarios/case.yaml", "data: {price: [1]}")
        .run()
        .is_flagged("did you mean `prices`?");
    shop().turn(LOOKUP, "{cost_budget: {max_total_tokens: 1}}").run().is_flagged("cannot fail");
    assert_snapshot!(messages());
}

#[test]
fn a_mock_entry_may_give_its_text_in_parts() {
    let check = "{type: content_excludes, params: {patterns: [guarantee]}}";
    arena_turn(check, "1: {parts: [{type: text, text: I guarantee it}]}").run().fails("I guarantee it");
    assert_snapshot!(messages());
}

#[test]
fn arena_settings_that_name_nothing_are_reported() {
    let turns = "turns: [{role: user, content: Hi, assertions: [{type: min_length, params: {min: 1}}]}]";
    arena(&format!("tool_policy: {{blocklist: [fnd]}}\n{turns}"), "1: ok").run().is_flagged("unknown tool `fnd`");
    arena(turns, "1: ok")
        .append("arena.yaml", "  defaults: {output: {formats: [jsn]}}")
        .run()
        .warns("unknown format `jsn`");
    assert_snapshot!(messages());
}

#[test]
fn a_misspelt_name_is_an_error_inside_a_filter_or_a_list_too() {
    let saying = |expression: &str| {
        shop()
            .edit("pack.yaml", "refunds: []", "refunds: [{amount: 136}]")
            .turn(&format!("{{say: \"It is {{{{ {expression} }}}}\"}}"), "{content_includes: '136'}")
            .run()
    };
    for expression in ["store.refunds | map(attribute='amout') | sum", "[store.nope]", "{'a': store.nope} | tojson"] {
        saying(expression).breaks("undefined");
    }
    saying("store.refunds | selectattr('amout', 'gt', 1) | list").breaks("no item has `amout`");
    saying("store.refunds | selectattr('amount', 'gt', 1) | rejectattr('void') | map(attribute='amount') | sum")
        .passes();
    saying("store.refunds | map(attribute='fee', default=136) | list | tojson").passes();
    assert_snapshot!(messages());
}

#[test]
fn a_logic_state_whose_transition_is_refused_fails_even_if_it_replies() {
    let refusing = |expect| {
        shop()
            .edit("pack.yaml", "prompt: Help.", "prompt: Help.\n      max_visits: 1")
            .edit("scripts/refunds.rhai", "fire(\"Paid\");", "reply(\"Paid.\"); fire(\"Paid\");")
            .turn("{call: {request_refund: {id: A1}}}", expect)
            .run()
    };
    refusing("{content_includes: paid}").fails("a script's transition was refused");
    refusing("{transition_refused: Paid}").passes();
    assert_snapshot!(messages());
}

#[test]
fn a_written_session_is_strict_and_is_completed_in_a_terminal_state() {
    let from = |session: &str| {
        shop().turn("{say: Bye}", "completed").append("scenarios/case.yaml", &format!("session: {session}"))
    };
    from("{state: closed, store: {}}").run().passes();
    from("{state: closed, store: {}, mesages: []}").is_refused(&["did you mean `messages`?"]);
    assert_snapshot!(messages());
}

#[test]
fn what_only_looks_like_a_slip_is_not_flagged() {
    let assertions = [
        "{session: {visits: {intake: {$not: 2}, closed: {$absent: true}}}}",
        "{tools_not_called_with_args: {tool_name: lookup_order, excluded_args: {id: B2}}}",
        "{json_schema: {schema: {uniqueItems: true}}}",
    ];
    let suite = shop()
        .edit("pack.yaml", "data: {", "data: {q1: [1], ")
        .turn(LOOKUP, &assertions.join(", "))
        .append("scenarios/case.yaml", "data: {q2: [2]}\nexpect: [content_excludes: '{{ data.q2[0] }}']")
        .file("checks/c.yaml", "[{name: a, eval: '#{ok: 1}', returns: {refused: {$absent: true}}}]");
    assert_eq!(suite.run().passes().text, "");
}
