//! Checks that a second model decides.

use super::*;
use crate::fake_provider::{APIS, raw};
use crate::support::events;

fn judging(api: &str, assertion: &str, verdict: &'static str) -> Desk {
    let desk = Desk::on(api, move |request| if is_judge(request) { say(verdict) } else { clerk(request) });
    desk.expect(assertion);
    desk
}

#[test]
fn the_judge_sees_the_conversation_calls_and_store_and_its_findings_are_shown() {
    let verdict = r#"{"score": 0.74, "reason": "Curt.", "missing": ["a greeting"], "contradicted": ["the tone"]}"#;
    for api in APIS {
        let desk = judging(api, "llm_judge: Is polite", verdict);
        let failed = desk.run_order().exits(1).says("at least 0.75").says("a score of 0.74: Curt.");
        failed.says("missing: a greeting. contradicted: the tone");
        let request = &desk.server.requests()[2];
        for part in ["Where is order A1?", r#"call lookup: {"id":"A1"}"#, r#"{"plan":"gold"}"#, "Is polite"] {
            assert!(request.last_text().contains(part), "{part}");
        }
        assert_eq!(request.body.get("temperature"), None);
    }
}

#[test]
fn a_verdict_at_the_threshold_passes_also_inside_a_fence_or_after_reasoning() {
    for verdict in [r#"{"score": 0.75}"#, "```json\n{\"score\": 1}\n```", r#"<think>{"score": 0}?</think>{"score": 1}"#]
    {
        judging("openai", "llm_judge: Is polite", verdict).run("run --scenario order --deny-skips").exits(0);
    }
}

#[test]
fn an_unreadable_verdict_is_an_error() {
    for verdict in [
        "{}",
        "Looks good!",
        r#"{"reason": "x"}"#,
        r#"{"score": 1, "reason": "It is fi"#,
        r#"{"score": 1} {"score": 0}"#,
        r#"{"score": 1} No, wait: {"score": 0"#,
        r#"{"score": 0, "score": 1}"#,
        r#"{"score": 8}"#,
        r#"{"score": 1, "passed": false}"#,
        r#"<think>Perhaps {"score": 1}</think>"#,
    ] {
        judging("openai", "llm_judge: Is polite", verdict).run_order().exits(3).says("verdict is unreadable");
    }
}

#[test]
fn every_criterion_must_be_scored_and_the_lowest_counts() {
    let run = |verdict| judging("openai", "llm_judge: [Is polite, Is short]", verdict).run_order();
    run(r#"{"score": 1, "criteria": [1]}"#).exits(3).says("it scores 1 of the 2 criteria");
    run(r#"{"score": 1, "criteria": [1, 0.5]}"#).exits(1).says("a score of 0.5");
    run(r#"{"score": 1, "criteria": [1, 0.8]}"#).exits(0);
}

#[test]
fn an_outage_under_a_negated_check_is_an_error() {
    let desk = Desk::new(|request| if is_judge(request) { raw(503, json!({})) } else { clerk(request) });
    desk.project.edit("pack.yaml", "model: fake-judge", "model: fake-judge, retries: 0");
    desk.expect("not: {llm_judge: Is rude}");
    desk.run_order().exits(3).says("the provider `grader` failed: HTTP 503");
}

#[test]
fn the_judge_sees_the_calls_of_a_turn_with_no_text() {
    let desk = Desk::new(|request| if request.follows_a_call() { say("") } else { clerk(request) });
    desk.project.edit("scenarios/order.yaml", "content_includes: delivered", "llm_judge: Looks the order up");
    desk.run_order().exits(0);
    assert!(desk.server.requests()[2].last_text().contains(r#"call lookup: {"id":"A1"}"#));
}

#[test]
fn with_no_judge_the_check_is_skipped_and_the_others_decide() {
    let desk = Desk::new(clerk);
    desk.project.edit("pack.yaml", "key_env: FAKE_KEY}", "key_env: JUDGE_KEY}");
    desk.expect("llm_judge: Is polite");
    desk.run(&format!("run --scenario order {ALL_REPORTS}")).exits(0).says("JUDGE_KEY is not set");
    assert_eq!(events(&desk.first_run(), "assertion")[1]["verdict"], "skipped");
    for report in REPORTS {
        assert!(desk.project.read(report).contains("JUDGE_KEY is not set"), "{report}");
    }
    desk.run("run --scenario order --deny-skips").exits(1);
    desk.run("run --scenario order --live").exits(3);
    desk.run("record --scenario order").exits(3).says("0 recordings written");
    desk.project.edit("scenarios/order.yaml", "delivered", "lost");
    desk.run_order().exits(1);
    desk.project.edit("scenarios/order.yaml", "      - content_includes: lost\n", "");
    desk.run(&format!("run --scenario order {ALL_REPORTS}")).exits(2).says("every check in it was skipped");
    for report in REPORTS {
        assert!(desk.project.read(report).contains("JUDGE_KEY is not set"), "{report}");
    }
}
