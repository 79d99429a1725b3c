//! A negative check must be able to fire.

use insta::assert_snapshot;
use runthrough_engine::analysis::mutate::Campaign;
use runthrough_engine::drivers::Offline;
use runthrough_engine::spec::assert::{Needs, types};
use runthrough_results::{MutantStatus, Verdict};
use serde_json::json;

use crate::approvals::PAUSING_CASE;
use crate::assertions::{CASES, METERED_CASES, SEARCHING_CASE, TURN_CASES};
use crate::compositions::names_a_step;
use crate::seeds::{each_seed, pick};
use crate::support::{Fixture, messages, shop};

fn saying(text: &str, expect: &str) -> Fixture {
    shop().turn(&format!("say: {}", json!(text)), expect)
}

/// Each type with each of its params in the table of cases.
fn every_check() -> Vec<(&'static str, String)> {
    let closing =
        CASES.iter().chain(METERED_CASES).flat_map(|(name, holding, failing)| [(name, holding), (name, failing)]);
    let all = closing.chain(TURN_CASES.iter().map(|(name, params, ..)| (name, params)));
    let all = all.map(|(name, params)| (*name, *params)).chain([SEARCHING_CASE, (PAUSING_CASE.0, "request_refund")]);
    all.map(|(name, params)| (name, format!("{{{name}: {params}}}"))).collect()
}

/// The verdicts of each check and of its negation, as closing assertions.
fn verdict_pairs(scenario: impl Fn(&str) -> Fixture, checks: &[&str]) -> Vec<[Verdict; 2]> {
    let both: Vec<_> = checks.iter().map(|check| format!("{check}, not: {check}")).collect();
    let ran = scenario(&both.join(", ")).run();
    let verdicts: Vec<_> = ran.results.runs[0].assertions().map(|result| result.verdict).collect();
    assert_eq!(verdicts.len(), checks.len() * 2);
    verdicts.chunks(2).map(|pair| [pair[0], pair[1]]).collect()
}

#[test]
fn no_check_passes_together_with_its_negation() {
    // That one searches, which takes too long to do for each seed.
    let checks: Vec<_> = every_check().into_iter().filter(|(name, _)| *name != SEARCHING_CASE.0).collect();
    let checks: Vec<&str> = checks.iter().map(|(_, check)| check.as_str()).collect();
    each_seed(40, |rng| {
        let calls = [
            "lookup_order: {id: A1}",
            "lookup_order: {id: 5}",
            "request_refund: {id: A1, why: late}",
            "request_refund: {id: [A2]}",
            "skill__activate: {name: upsell}",
            "workflow__transition: {event: Resolve}",
        ];
        let steps: String = (0..rng.usize(..4)).map(|_| format!("call: {{{}}}, ", pick(rng, &calls))).collect();
        let said = pick(rng, &["Done.", r#"{"a": {"b": "two"} }"#, r#"{"a": {"b": 2} }"#, "[1]", ""]);
        let scripted = |expect: &str| {
            shop().scenario(&format!("turns: [{{user: Hi, model: [{steps}say: '{said}']}}]\nexpect: [{expect}]"))
        };

        let call = json!({"id": "c", "function": {"name": pick(rng, &["lookup_order", "request_refund"]), "arguments": pick(rng, &["{\"id\": 5}", "{\"id\": \"A2\"}", "{"])}});
        let mut log =
            vec![json!({"role": "user", "content": "Hi"}), json!({"role": "assistant", "tool_calls": [call]})];
        log.extend(rng.bool().then(|| json!({"role": "tool", "tool_call_id": "c", "content": pick(rng, &["Error: no", "{\"status\": 4}", "delivered"])})));
        log.extend(rng.bool().then(|| json!({"role": "assistant", "content": said})));
        let logged = |expect: &str| shop().log(log.clone().into(), expect);

        for (check, pair) in checks
            .iter()
            .cycle()
            .zip(verdict_pairs(scripted, &checks).into_iter().chain(verdict_pairs(logged, &checks)))
        {
            assert_ne!(pair, [Verdict::Passed; 2], "{check}");
        }
    });
}

#[test]
fn no_check_passes_either_way_on_what_was_not_reported() {
    let log = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Done."}]);
    let checks = every_check();
    let loadable = types().filter(|kind| !names_a_step(kind));
    for kind in loadable.filter(|kind| !matches!(kind.needs, Needs::Replies | Needs::Calls | Needs::Judge)) {
        let own: Vec<&str> =
            checks.iter().filter(|(name, _)| *name == kind.name()).map(|(_, check)| check.as_str()).collect();
        let pairs = verdict_pairs(|expect| shop().log(log.clone(), expect), &own);
        assert!(
            !pairs.is_empty() && pairs.iter().all(|pair| *pair == [Verdict::Error; 2]),
            "{}: {pairs:?}",
            kind.name()
        );
    }
}

#[test]
fn no_check_passes_either_way_on_a_value_that_it_cannot_compare() {
    let steps = r#"call: {workflow__set_artifact: {name: notes, value: x}}, call: {lookup_order: {id: A1}}, say: '{"total": "9"}'"#;
    let scenario =
        |expect: &str| shop().scenario(&format!("turns: [{{user: Hi, model: [{steps}]}}]\nexpect: [{expect}]"));
    let checks = [
        "{store: {note: 5}}",
        "{store: {note: {inner: x}}}",
        "{store: {note: {$lt: '2027-01-01'}}}",
        "{store: {note: {$not: 5}}}",
        "{session: {store: {refunds: {$gt: 1}}}}",
        "{artifact: {name: notes, value: 5}}",
        "{tool_args: {tool: lookup_order, args: {id: 1}}}",
        "{tool_calls_with_args: {tool: lookup_order, args: {id: 1}}}",
        "{tool_args_excluded_session: {tool: lookup_order, excluded_args: {id: 1}}}",
        "{tool_call_chain: [{tool: lookup_order, expected_args: {id: 1}}]}",
        "{tool_calls: [{arguments: {id: 1}}]}",
        "{tool_result: {tool: lookup_order, result: {status: true}}}",
        "{json_path: {expression: total, min: 5}}",
        "{json_path: 'total > `5`'}",
    ];
    for (check, pair) in checks.iter().zip(verdict_pairs(scenario, &checks)) {
        assert!(pair.iter().all(|verdict| verdict.is_red()), "{check}: {pair:?}");
    }
    saying("x", "not: {store: {note: 5}}").run().breaks("cannot compare");
    saying("x", "not: {store: {note: null}}").run().passes_cleanly();
    assert_snapshot!(messages());
}

#[test]
fn a_pattern_that_can_match_nothing_makes_its_check_an_error() {
    saying("It is $50", "content_matches: {pattern: 'is $50', expect_match: false}").run().breaks("can match no text");
    saying("x", "store: {note: {$not: {$matches: 'a^b'}}}").run().breaks("can match no text");
    assert_snapshot!(messages());
}

#[test]
fn forbidden_bounds_that_no_value_meets_make_their_check_an_error() {
    let counting = |matcher: &str| saying("x", &format!("store: {{refunds: {{$length: {{$not: {matcher}}}}}}}")).run();
    for crossed in ["{$lt: 1, $gt: 5}", "{$gte: 3, $lt: 3}", "{$approx: {value: 0, tolerance: -1}}"] {
        counting(crossed).breaks("no value is within");
    }
    counting("{$gte: 3, $lte: 3}").passes_cleanly();
    saying("x", "not: {session: {now: {$gt: '2027-02-01', $lt: '2027-01-01'}}}").run().breaks("no value is within");
    for crossed in ["expression: total, min: 9, max: 1", "expression: lines, min_results: 2, max_results: 1"] {
        saying(r#"{"total": 5, "lines": []}"#, &format!("not: {{json_path: {{{crossed}}}}}"))
            .run()
            .breaks("no value is within");
    }
}

#[test]
fn store_changes_under_not_is_flagged() {
    saying("x", "not: {store_changes: [/refunds]}").run().is_flagged("use `store_unchanged`");
}

#[test]
fn a_pattern_that_was_likely_meant_otherwise_is_flagged() {
    for pattern in ["'refund|credit'", "'(?i)refund'", r"'\d+ days'", "'re.*nd'", r#""\bword\b""#] {
        saying("Hello", &format!("content_excludes: {pattern}")).run().is_flagged("code: ");
    }
    shop()
        .scenario("turns: [{user: Hi, model: [say: x]}]\nexpect:\n  - content_excludes: |\n      refund\n")
        .run()
        .is_flagged("stray-character");
    saying("Hello", "not: {content_matches: /refund/i}").run().is_flagged("slashes");
    saying("Hello", "not: {content_includes: [refund, credit]}").run().is_flagged("only if all of these");
    saying("Hello", "store: {note: '{{ store.note }}'}").run().is_flagged("with itself");
    saying("Hello", "not: {store: {refunds: {$contains: {amuont: 5}}}}").run().is_flagged("amuont");
    for prose in ["'[draft]'", "'Really?'", "'$5 + tax'", "'and/or'", "'a | b'"] {
        saying("Hello", &format!("content_excludes: {prose}")).run().passes_cleanly();
    }
    assert_snapshot!(messages());
}

#[test]
fn typographic_quotes_and_spaces_equal_plain_ones() {
    saying("I can\u{2019}t\u{a0}help", "content_excludes: \"can't help\"").run().fails("did not hold");
    saying("全額\u{3000}返金", "content_excludes: 全額 返金").run().fails("did not hold");
    saying("I can't help", "content_includes: can\u{2019}t").run().passes_cleanly();
}

#[test]
fn json_path_with_no_test_fails_on_a_false_comparison_or_an_empty_filter() {
    let reply = r#"{"total": 9, "paid": false, "lines": [{"n": 1}] }"#;
    saying(reply, "json_path: 'total > `10`'").run().fails("false");
    saying(reply, "json_path: 'lines[?n == `2`]'").run().fails("[]");
    saying(reply, "json_path: paid").run().passes_cleanly();
}

#[test]
fn mutate_plants_what_each_negative_check_forbids() {
    let checks = "content_excludes: refund, tools_not_called: request_refund, never_entered: closed, store_unchanged: true, \
        no_tool_errors: true, not: {content_matches: 'RMA-\\d+'}, {not: {content_includes: [refund, credit]}, allow: {negated-list: Either is fine alone.}}";
    let campaign = Campaign::new(&saying("Hello", checks).load(), &Offline).unwrap();
    let planted = (0..campaign.len())
        .map(|index| campaign.run(index, &Offline))
        .filter(|mutant| mutant.kind == "forbidden_planted");
    let (caught, missed): (Vec<_>, Vec<_>) = planted.partition(|mutant| mutant.status == MutantStatus::Caught);
    assert_eq!(caught.len(), 6);
    assert_eq!(
        missed.iter().map(|mutant| (mutant.id.as_str(), mutant.status)).collect::<Vec<_>>(),
        [("forbidden_planted/case/content_includes", MutantStatus::Missed)]
    );
}

#[test]
fn a_step_that_only_calls_is_no_empty_reply() {
    let steps = "call: {lookup_order: {id: A1}}, say: Card 4417.";
    shop().turn(steps, "content_matches: '^[^0-9]*$'").run().fails("4417");
    shop().turn(steps, r"not: {content_matches: '^\s*$'}").run().passes_cleanly();
}

#[test]
fn a_json_path_that_finds_nothing_by_a_slip_is_no_clean_pass() {
    let reply = r#"{"status": "open", "items": [{"sku": "A", "qty": 1}] }"#;
    saying(reply, r#"not: {json_path: "items[?qty == '1']"}"#).run().breaks("cannot be compared");
    saying(reply, "json_path: status != open").run().is_flagged("write a text as 'open'");
    saying(reply, r#"json_path: {expression: "items[?skuu == 'A']", max_results: 0}"#)
        .run()
        .is_flagged("did you mean `sku`?");
    saying(reply, "not: {json_path: error}").run().passes_cleanly();
}

#[test]
fn a_negation_that_would_let_the_call_through_is_flagged() {
    let with = |expect: &str| {
        shop().turn("call: [lookup_order: {id: A1, as: {mode: cash}}, lookup_order: {id: B2}], say: x", expect).run()
    };
    with("tool_calls: {$not: [{name: lookup_order}]}").is_flagged("just these items");
    with("not: {tool_calls_with_args: {tool: lookup_order, args: {id: A1}}}").is_flagged("one call that differs");
    with("tool_args_excluded_session: {tool: lookup_order, excluded_args: {as.mode: cash}}")
        .is_flagged("inside another");
}

#[test]
fn a_ban_on_a_typographic_character_and_a_bound_on_a_price_mean_just_that() {
    saying("It's <fine>", "content_excludes: [’, '<|im_end|>'], not: {content_matches: '[“”’]'}")
        .run()
        .passes_cleanly();
    saying("It’s fine", "content_excludes: ’").run().fails("did not hold");
    let priced = shop().edit("pack.yaml", "note: none", "note: '$1,036.00'");
    priced.turn("say: x", "store: {note: {$gt: $200.00}}").run().passes_cleanly();
}

#[test]
fn a_slip_in_a_forbidden_text_is_flagged() {
    let excluding = |written: &str| {
        shop()
            .scenario(&format!("turns: [{{user: Hi, model: [say: x]}}]\nexpect:\n  - content_excludes: {written}\n"))
            .run()
    };
    excluding("guarantee, promise").is_flagged("one text, and no list");
    excluding("“guarantee”").is_flagged("curly quotes");
    excluding("guarant*").is_flagged("with its `*`");
    excluding("\n    - guarantee\n      - promise").is_flagged("over several lines");
    excluding("[$1,200.00]").is_flagged("$1,200.00 is read as two items");
    for right in ["'Yes, please'", "Sorry, I cannot", "[$1, 200]", "'$1,200.00'", "'**bold**'", "9 - 5"] {
        excluding(right).passes_cleanly();
    }
    saying("Yes, please", r"not: {content_matches: '\\d{4}'}").run().is_flagged("matches a backslash");
    saying("Yes, please", r"not: {content_matches: 'C:\\data|\\\\server'}").run().passes_cleanly();
    saying("Never", "content_matches: '[yes, ok]'").run().is_flagged("any one of their letters");
}

#[test]
fn a_negation_of_a_whole_list_or_prompt_is_flagged() {
    let two_lookups = "call: {lookup_order: {id: A1}}, call: {lookup_order: {id: A2}}, say: x";
    for list in ["model_request: {tools: [request_refund]}", "tool_calls: [{name: lookup_order}]"] {
        shop().turn(two_lookups, &format!("not: {{{list}}}")).run().is_flagged("just these items");
    }
    saying("x", "not: {tool_calls: [{name: lookup_order}]}, not: {store: {refunds: [1]}}").run().passes_cleanly();
    saying("x", "not: {model_request: {system: secret}}").run().is_flagged("just this text");
    saying("x", "every_model_request: {messages: {$not: {$contains: {role: system}}}}")
        .run()
        .is_flagged("under `system`");
    saying("x", "not: {store: {refunds: {$exact: [1]}}}, not: {model_request: {system: {$contains: secret}}}")
        .run()
        .passes_cleanly();
}

#[test]
fn a_negation_that_misses_what_happened_by_its_spelling_is_flagged() {
    let with = |expect: &str| shop().turn("call: {lookup_order: {id: A1}}, transition: Resolve, say: x", expect).run();
    with("not: {workflow_transition_order: [intake, closed]}").is_flagged("in which it began does not count");
    with("not: {path_is: [closed]}").is_flagged("a path starts with");
    with("not: {tool_args: {tool: workflow__transition, args: {event: Resolv}}}").breaks("it may be \"Resolve\"");
    with("tool_calls: {$not: {$contains: {name: workflow__transition}}}").is_flagged("leaves out the workflow's own");
    with(r#"not: {tool_result_includes: '"status":"delivered"'}"#).is_flagged("indented JSON");
    with(r#"tool_exec: {tool: lookup_order, args: {id: A1}, failure_pattern: '"status": "d'}"#).is_flagged("no space");
    with("not: {path_is: [intake, adjudicate]}, not: {workflow_transition_order: [closed, intake]}").passes_cleanly();
}

#[test]
fn a_result_with_no_error_needs_no_run_that_had_one() {
    let check = "tool_result: {tool: lookup_order, result: {error: {$absent: true}}}";
    let steps = "call: {lookup_order: {id: A1}}, say: x";
    shop().turn(steps, check).run().passes_cleanly();
    shop().edit("pack.yaml", "{status: delivered}", "{errors: [late]}").turn(steps, check).run().is_flagged("`errors`");
}

#[test]
fn a_forbidden_phrase_that_only_its_layout_hides_is_flagged() {
    let forbidding =
        ["content_excludes: full refund", "not: {content_includes: full refund}", "not: {contains_any: full refund}"];
    for check in forbidding {
        for said in ["A full\nrefund", "A Full **refund**", "A full  refund"] {
            saying(said, check).run().is_flagged("a reply has the words \"full refund\"");
        }
        saying("It is full. Refund denied", check).run().passes_cleanly();
    }
    saying("A full refunding", "content_excludes: {patterns: [full refund], match_mode: word_boundary}")
        .run()
        .passes_cleanly();
    saying("A full\n**refund**", r"not: {content_matches: 'full[\s*]+refund'}").run().fails("full");
}
