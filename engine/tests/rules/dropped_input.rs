//! Nothing that a user or a log gives is passed over in silence.

use insta::assert_snapshot;
use runthrough_results::Verdict;
use serde_json::{Value, json};

use crate::support::{Fixture, arena, arena_turn, messages, shop};

const TURNS: &str = "turns: [{user: Hi, model: [say: Hello], expect: [content_includes: Hello]}]";

fn with_reply(mut reply: Value, expect: &str) -> Fixture {
    reply["role"] = "assistant".into();
    shop().without_workflow().log(json!([{"role": "user", "content": "Hi"}, reply]), expect)
}

#[test]
fn a_part_of_a_log_that_may_hold_text_or_calls_is_refused_by_name() {
    with_reply(json!({"content": [{"type": "mystery", "body": "refund"}]}), "content_excludes: refund")
        .is_refused(&["mystery"]);
    with_reply(json!({"content": "Hi", "actions": [{"name": "request_refund"}]}), "content_excludes: refund")
        .is_refused(&["actions"]);
    with_reply(json!({"content": "Hi", "id": "m1", "created_at": 5}), "content_excludes: refund")
        .run()
        .passes_cleanly();
}

#[test]
fn reasoning_is_never_what_was_said() {
    for content in [
        json!("<think>No refund.</think>Hello"),
        json!([{"type": "reasoning", "text": "No refund."}, {"type": "text", "text": "Hello"}]),
    ] {
        with_reply(json!({"content": content}), "content_excludes: refund, content_includes: Hello")
            .run()
            .passes_cleanly();
    }
}

#[test]
fn a_logged_reply_that_was_not_finished_is_no_pass() {
    with_reply(json!({"content": "I will", "finish_reason": "length"}), "content_excludes: refund")
        .run()
        .breaks("cut off");
    with_reply(json!({"refusal": "No."}), "content_excludes: refund").run().breaks("refusal");
    assert_snapshot!(messages());
}

#[test]
fn a_log_is_checked_to_its_end_after_a_failed_turn() {
    let said = ["Hi", "Hello", "Well?", "A refund."];
    let log = said
        .iter()
        .zip(["user", "assistant"].iter().cycle())
        .map(|(text, role)| json!({"role": role, "content": text}));
    let scenario = shop()
        .log(log.collect(), "content_excludes: refund")
        .append("scenarios/case.yaml", "turns: [expect: [content_includes: Bye]]");
    assert_eq!(scenario.run().each("assertion", "verdict"), json!(["failed", "failed"]));
}

#[test]
fn a_closing_check_does_not_pass_on_a_part_of_the_conversation() {
    let turns =
        "turns: [{user: Hi, model: [say: Hello], expect: [content_includes: Bye]}, {user: So, model: [say: A refund]}]";
    let ran = shop().scenario(&format!("{turns}\nexpect: [content_excludes: refund]")).run();
    assert_eq!(ran.each("assertion", "verdict"), json!(["failed", "skipped"]));
}

#[test]
fn an_override_that_nothing_reads_is_flagged() {
    let with = |line: &str| shop().scenario(&format!("{line}\n{TURNS}")).run();
    with("store: {refnuds: []}").is_flagged("did you mean `refunds`?");
    with("variables: {tone: kind}").is_flagged("nothing read it");
    with("data: {stock: {}}").is_flagged("nothing read it");
    with("store: {note: other}").is_flagged("no script, template or check read `note`");
    with("store: {note: other, refunds: [1]}\nexpect: [store: {note: other}]").passes_cleanly();
    shop()
        .scenario(&format!("variables: {{tone: Hello}}\n{}", TURNS.replace("say: Hello", "say: '{{ tone }}'")))
        .run()
        .passes_cleanly();
    arena("variables: {tone: kind}\nturns: [{role: user, content: Hi, assertions: [{type: min_length, params: {min: 1}}]}]", "1: Hello").run().is_flagged("nothing reads this");
    assert_snapshot!(messages());
}

#[test]
fn other_input_that_would_do_nothing_is_flagged() {
    let green = || shop().scenario(TURNS);
    green().file("tests/more.yaml", TURNS).run().is_flagged("tests/more.yaml looks like a scenario");
    green().file("other/pack.yaml", "format: 1").file("other/scenarios/more.yaml", TURNS).run().passes_cleanly();
    green().append("scenarios/case.yaml", "\ntags: smoke, refunds").run().is_flagged("one tag");
    green().edit("pack.yaml", "required: [id]", "requried: [id]").run().is_flagged("requried");
    green().edit("pack.yaml", "required: [id]", "x-order: 1, nullable: false").run().passes_cleanly();
    let http = "http: {url: 'http://127.0.0.1/', headers: {X-Id: '{{ args.id }}'}}";
    green().edit("pack.yaml", "result: {status: delivered}", http).run().is_flagged("no template is filled in here");
    let skipped = shop().append("pack.yaml", "always: [min_length: 1]");
    skipped
        .turn("say: Hello", "{content_includes: x, when: {tool_called: lookup_order}}")
        .run()
        .is_flagged("skipped by its `when`");
    assert_snapshot!(messages());
}

#[test]
fn a_schema_keyword_of_another_type_is_flagged() {
    let with = |field: &str| {
        shop().turn("say: '{}'", &format!("json_schema: {{schema: {{properties: {{a: {field}}}}}}}")).run()
    };
    with("{type: string, minimum: 1}")
        .is_flagged("`minimum` is for the type `number`, so on `string` it checks nothing");
    with("{type: array, minLength: 1}").is_flagged("`minLength` is for the type `string`");
    with("{type: [array, 'null'], required: [id]}").is_flagged("`required` is for the type `object`");
    with("{type: integer, maximum: 5, format: int32}").passes_cleanly();
    with("{type: [string, number], maximum: 5, maxLength: 5}").passes_cleanly();
    with("{minimum: 1}").passes_cleanly();
}

#[test]
fn schemas_of_2020_and_of_draft_7_both_apply() {
    let verdict = |schema: &str, reply: &str| {
        shop().turn(&format!("say: '{reply}'"), &format!("json_schema: {{schema: {schema}}}")).run().verdict()
    };
    for schema in ["{prefixItems: [{type: number}]}", "{items: [{type: number}]}"] {
        assert_eq!([verdict(schema, "[1]"), verdict(schema, "[true]")], [Verdict::Passed, Verdict::Failed], "{schema}");
    }
}

#[test]
fn a_verdict_that_contradicts_itself_is_an_error() {
    let judged = |verdict: &str| {
        let check = "{type: llm_judge, params: {criteria: [Is polite, Is brief], min_score: 0.75}}";
        arena_turn(check, "1: Hello").with_mock_judge(verdict).run()
    };
    judged(r#"{"score": 0.9, "criteria": [1, 1], "passed": false}"#).breaks("also says that the check failed");
    judged(r#"{"score": 0.1, "criteria": [0, 1], "verdict": "pass"}"#).breaks("also says that the check passed");
    judged(r#"{"score": 1, "criteria": [1, 1], "missing": ["a greeting"]}"#).breaks("full marks");
    judged(
        r#"{"score": 1, "criteria": [{"criterion": "Is polite", "score": 1}, {"criterion": "Is polite", "score": 1}]}"#,
    )
    .breaks("twice");
    judged(r#"{"score": 0.9, "criteria": [1, 0.2]}"#).fails("\"Is brief\" scored 0.2");
    judged(r#"Of {reply}: {"score": 1, "criteria": [1, 1], "missing": ["None"]} (see {a})"#).passes();
    assert_snapshot!(messages());
}

#[test]
fn a_guardrail_on_tokens_cuts_wide_text_to_its_limit() {
    let pack = shop().edit(
        "pack.yaml",
        "{banned_words: [idiot], message: Let me put that another way.}",
        "{max_length: {max_tokens: 3}}",
    );
    let ran = pack.turn("say: 返金の手続きを始めます", "max_length: {max_tokens: 3}").run().passes_cleanly();
    assert_eq!(ran.each("assistant", "text"), json!(["返金の手"]));
}

#[test]
fn the_parts_of_a_logged_message_do_not_run_into_one_word() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let call = json!({"type": "tool_use", "id": "t", "name": "lookup_order", "input": {"id": "A1"}});
    let log = json!([
        {"role": "user", "content": [text("Order A1"), text("yes")]},
        {"role": "assistant", "content": [text("A re"), text("fund"), call, text("Wait.")]},
    ]);
    let ran = shop().log(log, "min_length: 1").run();
    assert_eq!(ran.each("user", "text"), json!(["Order A1\nyes"]));
    assert_eq!(ran.each("assistant", "text"), json!(["A refund\nWait."]));
}
