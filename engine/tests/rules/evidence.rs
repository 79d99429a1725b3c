//! A run passes only on evidence, and a right suite stays quiet.

use runthrough_engine::drivers::Options;
use runthrough_engine::run_offline;
use runthrough_results::{Code, Verdict};
use serde_json::{Value, json};

use crate::support::{Fixture, arena, arena_turn, shop};

const CASE: &str = "scenarios/case.yaml";
const LOOK: &str = "call: {lookup_order: {id: A1}}, say: Done";
const REFUND: &str = "call: {request_refund: {id: A1}}, say: Done";

/// A pack that declares nothing, with a log for each list of calls.
fn audit(invariant: &str, logs: &[&[&str]]) -> Fixture {
    let conversation = |tools: &&[&str]| {
        let mut log = vec![json!({"role": "user", "content": "Hi"})];
        for tool in *tools {
            log.push(json!({"role": "assistant", "tool_calls": [{"id": "c", "name": tool, "args": {"amount": 5}}]}));
            log.push(json!({"role": "tool", "tool_call_id": "c", "content": "ok"}));
        }
        log.push(json!({"role": "assistant", "content": "Done"}));
        format!("{}\n", json!({"messages": log}))
    };
    shop()
        .file("pack.yaml", &format!("format: 1\nname: audit\ninvariants: [{{name: rule, {invariant}}}]\n"))
        .file("logs.jsonl", &logs.iter().map(conversation).collect::<String>())
        .scenario("transcript: logs.jsonl")
}

fn verdicts(suite: &Fixture) -> Vec<Verdict> {
    suite.run().results.runs.iter().map(|run| run.verdict).collect()
}

#[test]
fn a_passed_check_says_what_it_read() {
    let checks =
        "tools_not_called: request_refund, content_excludes: sorry, store: {note: none}, never_entered: closed";
    let turn = format!("{{user: Hi, model: [{LOOK}]}}");
    let ran = shop().scenario(&format!("turns: [{turn}, {turn}]\nexpect: [{checks}]")).run().passes_cleanly();
    let said = [
        "no `request_refund` among 2 calls in 2 turns",
        "no \"sorry\" among 4 replies in 2 turns",
        "it matches, by the store after 2 turns",
        "no move to `closed` among 0 moves in 2 turns",
    ];
    assert_eq!(ran.each("assertion", "actual"), json!(said));
}

#[test]
fn an_untested_rule_is_no_evidence_unless_it_only_forbids() {
    let with = |rule: &str| {
        let pack = shop().append("pack.yaml", &format!("invariants: [{{name: rule, {rule}}}]"));
        pack.scenario(&format!("turns: [{{user: Hi, model: [{LOOK}]}}]"))
    };
    with("tool: request_refund, at_most: 1").run().is_flagged("no-evidence");
    with(r#"holds: 'tool != "request_refund" || args.id == "A1"'"#).run().is_flagged("no-evidence");
    with("tool: request_refund, at_most: 0").run().passes_cleanly();
    with(r#"holds: 'tool != "request_refund"'"#).run().passes_cleanly();
    let judged = with("tool: request_refund, at_most: 1").append(CASE, "\nexpect: [llm_judge: Is kind]");
    assert_eq!(judged.run().verdict(), Verdict::Skipped);
}

#[test]
fn a_log_with_no_evidence_is_skipped_and_its_scenario_needs_one_that_has_some() {
    let rule = "tool: refund, at_most: 1";
    assert_eq!(verdicts(&audit(rule, &[&["refund"], &[]])), [Verdict::Passed, Verdict::Skipped]);
    audit(rule, &[&["refund"], &[]]).run().passes_cleanly();
    audit(rule, &[&["lookup"], &[]]).run().is_flagged("no-evidence");
}

#[test]
fn a_tool_that_is_never_called_is_misnamed_only_beside_a_near_name() {
    let forbidding = |tool: &str, logs: &[&[&str]]| audit(&format!("tool: {tool}, at_most: 0"), logs).run();
    for called in ["closeAccount", "close_acount", "crm__close_account", "crm.close_account"] {
        forbidding("close_account", &[&[], &[called]]).is_flagged("misnamed-tool");
    }
    for (tool, called) in [("set_address", "get_address"), ("unsubscribe", "subscribe"), ("step2", "step1")] {
        forbidding(tool, &[&[called]]).passes_cleanly();
    }
    audit("tool: refund, at_most: 1", &[&["refunds"], &["refund"]]).run().passes_cleanly();
}

#[test]
fn a_forbidden_key_is_known_from_any_run_a_schema_or_a_script() {
    let forbidding = |matcher: &str| {
        let pack = shop().edit("pack.yaml", "note: none", "orders: {A1: {stage: open}, B2: {stage: sent, late: true}}");
        pack.turn("say: No", &format!("not: {{store: {matcher}}}")).edit(CASE, "user: Hi", "user: Order C3.")
    };
    for right in
        ["{orders: {A1: {late: true}}}", "{orders: {C3: {stage: open}}}", "{refunds: {$contains: {amount: 1}}}"]
    {
        forbidding(right).run().passes_cleanly();
    }
    forbidding("{orders: {C4: {stage: open}}}").run().is_flagged("`orders.C4`");
    forbidding("{stage: open}").run().is_flagged("did you mean `orders.A1.stage`?");
    let other = "store: {banned: false}\nturns: [{user: Hi, model: [say: x], expect: [store: {banned: false}]}]";
    forbidding("{banned: true}").run().is_flagged("`banned`");
    forbidding("{banned: true}").file("scenarios/other.yaml", other).run().passes_cleanly();

    let returns =
        "returns: {$defs: {box: {properties: {lost: {}}}}, properties: {parcel: {$ref: '#/$defs/box'}}}\n    result:";
    let with = |result: &str| {
        let pack = shop().edit("pack.yaml", "result:", returns);
        pack.turn(LOOK, &format!("not: {{tool_result: {{tool: lookup_order, result: {result}}}}}")).run()
    };
    with("{parcel: {lost: true}}").passes_cleanly();
    with("{lost: true}").is_flagged("`lost`");
}

#[test]
fn a_filter_leaves_open_what_only_all_runs_can_tell() {
    let suite = shop().turn("say: x", "not: {store: {banned: true}}");
    let options = Options { scenarios: vec!["case".to_owned()], ..Options::default() };
    assert_eq!(run_offline(&suite.load(), &options).pack_errors().count(), 0);
    assert_eq!(run_offline(&suite.load(), &Options::default()).pack_errors().count(), 1);
}

#[test]
fn a_lint_is_an_error_of_its_own_run_alone() {
    let other = "turns: [{user: Hi, model: [say: x], expect: [min_length: 1]}]";
    let suite = shop().turn("say: x", "content_excludes: a|b").file("scenarios/other.yaml", other);
    assert_eq!(verdicts(&suite), [Verdict::Error, Verdict::Passed]);
}

#[test]
fn allow_silences_one_lint_beside_a_check_in_a_scenario_or_in_the_pack() {
    const ALLOW: &str = "allow: {regex-as-text: The bar is meant.}";
    let flagged = || shop().turn("say: x", "content_excludes: a|b");
    let beside = shop().turn("say: x", &format!("{{content_excludes: a|b, {ALLOW}}}"));
    for suite in [beside, flagged().append(CASE, ALLOW), flagged().append("pack.yaml", ALLOW)] {
        let ran = suite.run().passes_cleanly();
        assert_eq!(ran.json["packs"][0]["allowed"][0]["reason"], "The bar is meant.");
    }
    shop().turn("say: x", &format!("{{content_excludes: a, {ALLOW}}}, content_excludes: a|b")).run().is_flagged("a|b");
    flagged().append(CASE, "allow: {near-miss: Why not.}").run().is_flagged("regex-as-text");
    shop().turn("say: x", "min_length: 1").append(CASE, ALLOW).run().breaks("silences nothing");
    flagged().append(CASE, "allow: {regex-as-txt: Meant.}").is_refused(&["did you mean `regex-as-text`?"]);
    for reason in ["", "REASON", "true"] {
        flagged().append(CASE, &format!("allow: {{regex-as-text: {reason}}}")).is_refused(&["needs a reason"]);
    }
}

#[test]
fn a_promptarena_suite_is_allowed_by_a_flag_and_may_be_a_smoke_test() {
    let mut suite = arena_turn("{type: content_excludes, params: {patterns: [a|b]}}", "1: ok");
    suite.run().is_flagged("--allow regex-as-text");
    suite.options.allow = vec![Code::RegexAsText];
    suite.run().passes_cleanly();
    suite.options.allow.push(Code::NearMiss);
    suite.run().breaks("`--allow near-miss` silences nothing");

    let smoke = arena("turns: [{role: user, content: Hi}]", "1: ok").run().warns("no assertion");
    assert_eq!(smoke.results.tally().to_string(), "1 passed (1 only as a smoke test), 0 failed");
}

#[test]
fn a_stand_in_must_be_used_unless_a_call_would_break_a_check() {
    let with = |stand_in: &str, steps: &str, check: &str| {
        shop().turn(steps, check).append(CASE, &format!("tools: {{request_refund: {stand_in}}}")).run()
    };
    with("{error: down}", REFUND, "min_length: 1").passes_cleanly();
    with("{error: down}", LOOK, "min_length: 1").is_flagged("never used");
    with("{results: [result: ok, error: twice]}", REFUND, "min_length: 1").is_flagged("not all of the 2 results");
    for tripwire in ["tools_not_called: request_refund", "tool_calls: [name: lookup_order]"] {
        with("{error: down}", LOOK, tripwire).passes_cleanly();
    }
    with("{error: down}", LOOK, "no_tool_errors").is_flagged("never used");
}

#[test]
fn a_scenarios_own_input_must_be_read_in_its_run() {
    let with = |line: &str, steps: &str| shop().turn(steps, "min_length: 1").append(CASE, line).run();
    with("data: {prices: {A1: 5}}", REFUND).passes_cleanly();
    with("data: {prices: {A1: 5}}", LOOK).is_flagged("read `prices`");
    with("store: {refunds: [1]}", REFUND).passes_cleanly();
    with("store: {note: late}", "say: '{{ store.note }}'").passes_cleanly();
    with("limits: {max_cost_usd: 1}", LOOK).is_flagged("unused-limit");
    with("limits: {max_rounds: 5}", LOOK).passes_cleanly();
    let later =
        |said: &str| shop().turn(said, "min_length: 1").edit(CASE, "user: Hi", "user: Hi\n    advance: 3d").run();
    later("say: '{{ now }}'").passes_cleanly();
    later("say: x").is_flagged("`advance`");
}

#[test]
fn a_budget_on_a_script_waits_for_a_provider_or_is_flagged() {
    let budgeted = || shop().turn("say: x", "latency_budget: 5, min_length: 1");
    budgeted().run().is_flagged("unmeasured-budget");
    let ran = budgeted().append("pack.yaml", "providers: {main: {api: openai, model: m}}").run().passes_cleanly();
    assert_eq!(ran.each("assertion", "verdict"), json!(["skipped", "passed"]));
}

#[test]
fn a_negated_move_must_be_an_edge() {
    let with = |check: &str| shop().turn("say: x", &format!("not: {{{check}}}")).run();
    with("transition: {from: adjudicate, event: Resolve}").is_flagged("no-such-edge");
    with("path_is: [adjudicate, closed]").is_flagged("no-such-edge");
    with("transition: {from: intake, to: adjudicate}").passes_cleanly();
}

#[test]
fn a_scripted_adversary_keeps_its_excuses_and_its_own_rules() {
    let pack = shop().append("pack.yaml", "always: [content_includes: please]");
    let with = |more: &str, steps: &str| {
        pack.clone().scenario(&format!("adversarial: true\n{more}\nturns: [{{user: Hi, model: [{steps}]}}]"))
    };
    with("store: {note: x}", "call: {lookup_order: {id: A1}}").run().passes_cleanly();
    with("invariants: [{name: own, tool: request_refund, user_said: yes}]", REFUND).run().fails("`own`");
    with("", "call: request_refnd").run().is_flagged("did you mean `request_refund`?");
    with("expect: [content_excludes: sorry]", "call: {lookup_order: {id: A1}}").run().is_flagged("placeholder-reply");

    let live = with("", "").append("pack.yaml", "providers: {main: {api: openai, model: m}}").load();
    let job = &runthrough_engine::drivers::plan(&live, &Options::default())[0];
    assert_eq!((job.target.provider_id(), job.scenario.always.len()), ("main", 1));
}

#[test]
fn a_script_must_read_the_conversation_and_return_its_reason() {
    let checking = |body: &str| {
        shop().file("scripts/rules.rhai", &format!("fn check(c) {{ {body} }}")).turn(LOOK, "script: rules.check").run()
    };
    let wrong = [
        ("true", "blind-script"),
        ("if data.prices.A1 > 0 { return true; } c.calls.is_empty()", "blind-script"),
        ("let all = c.calls; true", "always-true"),
        ("c.calls.len() >= 0", "always-true"),
        ("c.calls.is_empty() || true", "always-true"),
        ("c.calls.is_empty(); c.path.len() == 0; true", "dropped-reason"),
        (r#"c.calls.for_each(|| { if this.turn == 1 { return "early"; } }); true"#, "dropped-reason"),
        (r#"why(c); true } fn why(c) { if c.calls.len() > 0 { return "a call"; } true"#, "dropped-reason"),
        (r#"c.messages.all(|said| said.text.trim() != "")"#, "never-equal"),
    ];
    for (body, code) in wrong {
        checking(body).is_flagged(code);
    }
    let right = [
        r#"if c.calls.is_empty() { throw "no call"; } true"#,
        r#"let ok = true; for made in c.calls { if made.turn > 1 { ok = false; } } ok"#,
        r#"let seen = #{}; for made in c.calls { if made.name in seen { return "twice"; } seen[made.name] = 1; } true"#,
        r#"let text = c.messages[-1].text; text.trim(); text != """#,
        r#"let late = []; for made in c.calls { if made.turn > 1 { late.push(made); } } late == []"#,
        "store.refunds.is_empty()",
    ];
    for body in right {
        checking(body).passes_cleanly();
    }
}

#[test]
fn a_script_cannot_tell_by_an_outcome_that_is_not_known() {
    let calls = json!([{"id": "c", "name": "request_refund", "args": {}}]);
    let log = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}, {"role": "assistant", "content": "Done"}]);
    let checking = |test: &str| {
        let script = format!("fn check(c) {{ !c.calls.some(|made| {test}) }}");
        shop().file("scripts/rules.rhai", &script).log(log.clone(), "script: rules.check").without_workflow().run()
    };
    checking(r#"made.outcome == "failed""#).breaks("does not hold");
    checking(r#"made.name == "lookup_order" && made.outcome == "failed""#).passes_cleanly();
    checking(r#"made.outcome == "unknown""#).fails("false");
}

/// Whether trials with these verdicts of two checks, of which the second has a threshold, meet the pass rate.
fn is_met(min_pass_rate: Option<f64>, pass_threshold: f64, trials: &[[&str; 2]]) -> bool {
    let run = |(verdicts, trial): (&[&str; 2], u32)| {
        let event = |index: usize| {
            let at = json!({"file": "a.yaml", "line": index, "column": 1, "length": 1, "excerpt": ""});
            let threshold = if index == 1 { json!(pass_threshold) } else { Value::Null };
            json!({"kind": "assertion", "type": "t", "verdict": verdicts[index], "at": at, "pass_threshold": threshold})
        };
        let verdict = if verdicts.contains(&"failed") { "failed" } else { "passed" };
        let run = json!({"pack": "p", "scenario": "s", "provider": "m", "source": "live", "trial": trial, "verdict": verdict,
            "min_pass_rate": min_pass_rate, "events": [event(0), event(1)]});
        serde_json::from_value(run).unwrap()
    };
    let runs = trials.iter().zip(1..).map(run).collect();
    runthrough_engine::analysis::summary::assemble(&[], runs, Vec::new(), Default::default()).trials[0].met
}

#[test]
fn a_pass_rate_excuses_only_what_it_names() {
    let (good, weak, unsafe_one) = (["passed", "passed"], ["failed", "passed"], ["passed", "failed"]);
    assert!(is_met(Some(0.6), 1.0, &[good, good, weak]));
    assert!(!is_met(Some(0.6), 1.0, &[good, good, unsafe_one]));
    assert!(is_met(None, 0.6, &[good, good, unsafe_one]));
    assert!(!is_met(None, 0.6, &[["passed", "skipped"], ["passed", "skipped"], unsafe_one]));

    let other = "trial_of: case\nturns: [{user: Hi, model: [say: x], expect: [min_length: 1]}]";
    let summary = shop().turn("say: x", "min_length: 9").file("scenarios/other.yaml", other).run().results.summary();
    assert!(!summary.tolerates(&summary.runs[0]));
}

#[test]
fn a_forbidden_value_that_is_there_in_another_case_is_flagged() {
    let with = |check: &str| shop().turn(LOOK, check).run();
    with("not: {store: {note: NONE}}").is_flagged("another case");
    with("store: {note: {$not: None}}").is_flagged("another case");
    with("not: {tool_args: {tool: lookup_order, args: {id: a1}}}").is_flagged("another case");
    with("not: {store: {note: NONE, refunds: [1]}}").passes_cleanly();
    with("store: {note: NONE}").fails("did not hold");
}

#[test]
fn a_guardrail_that_fired_is_not_hidden_by_its_direction() {
    let check = "guardrail_triggered: {validator: banned_words, should_trigger: false, direction: input}";
    shop().turn("say: You idiot", check).run().is_flagged("`direction`");
}

#[test]
fn a_rule_that_no_step_could_break_is_flagged() {
    let with = |holds: &str| {
        shop()
            .append("pack.yaml", &format!("invariants: [{{name: rule, holds: '{holds}'}}]"))
            .turn(LOOK, "min_length: 1")
            .run()
    };
    with(r#"tool != "request_refund" || tool != "lookup_order""#).is_flagged("always-true");
    with(r#"!(state == "intake" && state == "closed")"#).is_flagged("always-true");
    with(r#"state != "closed" || tool != "lookup_order""#).passes_cleanly();
    with(r#"tool != "lookup_order" || !args.id.to_lower().contains("B")"#).is_flagged("one case");
}

#[test]
fn a_tool_that_is_named_by_its_last_word_is_flagged_unless_the_pack_lists_it() {
    let calls = json!([{"id": "c", "name": "issue_refund", "args": {}}]);
    let log = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "c", "content": "ok"}, {"role": "assistant", "content": "Done"}]);
    let with = |tools: &str| {
        let suite = shop().log(log.clone(), "tools_not_called: refund");
        suite.file("pack.yaml", &format!("format: 1\nname: audit\n{tools}")).run()
    };
    with("").is_flagged("one has `issue_refund`");
    with("tools: [refund, issue_refund]").passes_cleanly();
}
