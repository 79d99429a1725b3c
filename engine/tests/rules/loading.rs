//! What keeps a native pack from loading, and how that is told.

use insta::assert_snapshot;

use crate::support::{Fixture, messages, shop};

const SCENARIO: &str = "\
start: intake
turns:
  - user: Hi
    model:
      - call: {lookup_order: {id: A1}}
      - transition: Resolve
      - say: Bye
    expect:
      - state_is: closed
      - tools_called: {tool_names: [lookup_order], min_calls: 1}
";
const CASE: &str = "scenarios/case.yaml";

fn sound() -> Fixture {
    shop().scenario(SCENARIO)
}

#[test]
fn a_misspelt_name_is_refused_at_its_line_with_the_right_one() {
    sound().run().passes();
    let cases = [
        ("pack.yaml", "workflow", "worklfow", "key", 6),
        ("pack.yaml", "entry: intake", "entry: intak", "state", 7),
        ("pack.yaml", "[lookup_order", "[lookup_ordr", "tool", 11),
        ("pack.yaml", "Resolve: closed", "Resolve: close", "state", 13),
        ("pack.yaml", "refunds.adjudicate", "refunds.adjudicat", "script function", 16),
        (CASE, "start: intake", "start: intak", "state", 1),
        (CASE, "{lookup_order", "{lookup_ordr", "tool", 5),
        (CASE, "Resolve", "Resolv", "event", 6),
        (CASE, "expect", "expects", "key", 8),
        (CASE, "state_is", "state_si", "assertion type", 9),
        (CASE, "is: closed", "is: clsoed", "state", 9),
        (CASE, "min_calls", "min_call", "param", 10),
    ];
    for (path, right, wrong, noun, line) in cases {
        let word = |text: &'static str| text.rsplit([' ', '[', '{']).next().unwrap();
        sound().edit(path, right, wrong).is_refused(&[
            &format!("unknown {noun} `{}`", word(wrong)),
            &format!("--> {path}:{line}:"),
            &format!("did you mean `{}`?", word(right)),
        ]);
    }
    assert_snapshot!(messages());
}

#[test]
fn every_error_is_reported_in_one_go() {
    let pack = sound().edit("pack.yaml", "Again: intake", "Again: nowhere").edit(CASE, "Resolve", "Solve");
    let text =
        pack.file("scripts/broken.rhai", "fn f( {").is_refused(&["pack.yaml:13", "case.yaml:6", "broken.rhai:1"]);
    assert_eq!(text.matches("error: ").count(), 3, "{text}");
    assert_snapshot!(messages());
}

#[test]
fn an_assertion_that_cannot_fail_is_refused() {
    for assertion in [
        "content_includes: []",
        "content_excludes: ''",
        "min_length: 0",
        "visits: {state: intake, min: 0}",
        "tool_call_count: {tool: lookup_order}",
        "tools_called: {tools: lookup_order, min_calls: 0}",
        "content_includes: {patterns: a, min_score: 0}",
        "json_schema: {schema: {}}",
        "store: {}",
    ] {
        let text = shop().turn("say: x", assertion).is_refused(&["case.yaml:4:"]);
        assert!(["cannot fail", "nothing"].iter().any(|reason| text.contains(reason)), "{text}");
    }
    shop().turn("say: x", "").is_refused(&["no assertion, so it could not fail"]);
    assert_snapshot!(messages());
}

#[test]
fn input_that_would_be_ignored_is_refused() {
    let in_pack = |from, to, part| sound().edit("pack.yaml", from, to).is_refused(&[part]);
    in_pack(
        "run: refunds.adjudicate",
        "run: refunds.adjudicate\n      prompt: Decide.",
        "a logic state calls no model",
    );
    in_pack("{run: refunds.request}", "{run: refunds.request, result: 1}", "keep one");
    in_pack("{Requested: adjudicate}", "{Resolve: adjudicate}", "in both `on_event` and `on_outcome`");
    sound().edit(CASE, "      - tools_called", "        tools_called").is_refused(&["a second assertion in one item"]);
    assert_snapshot!(messages());
}

#[test]
fn a_file_that_is_missing_or_does_not_compile_is_named() {
    let in_pack = |from, to, parts| sound().edit("pack.yaml", from, to).is_refused(parts);
    in_pack("prompt: Help.", "prompt: {file: help.md}", &["help.md", "pack.yaml:10:"]);
    in_pack("prompt: Help.", "prompt: 'Help {{ store'", &["the template does not compile", "pack.yaml:10:"]);
    in_pack("type: object", "type: thing", &["schema", "pack.yaml:21:"]);
    in_pack("format: 1", "format: 2", &["needs a later release", "pack.yaml:1:"]);
    assert_snapshot!(messages());
}

#[test]
fn a_script_file_that_no_script_could_name_is_refused() {
    for name in ["my-rules", "case"] {
        sound().file(&format!("scripts/{name}.rhai"), "fn f() { 1 }").is_refused(&["a script's file name", name]);
    }
    assert_snapshot!(messages());
}

#[test]
fn two_scenarios_cannot_share_an_id() {
    sound().file("scenarios/more/case.yml", SCENARIO).is_refused(&["duplicate scenario `case`"]);
    assert_snapshot!(messages());
}

#[test]
fn a_stray_file_or_a_text_cut_by_a_comment_is_flagged() {
    sound().file("scenarios/other.ymal", SCENARIO).run().is_flagged("scenarios/other.ymal is ignored");
    sound().edit(CASE, "user: Hi", "user: Where is order #12?").run().is_flagged("as a comment");
    assert_snapshot!(messages());
}

#[test]
fn a_slip_far_along_one_line_is_not_shown_under_the_start_of_that_line() {
    let line = format!("{{description: {}, turns: [{{user: Hi, model: [say: Bye]}}], strat: intake}}", "x".repeat(300));
    let column = line.find("strat").unwrap() + 1;
    let message = shop().scenario(&line).is_refused(&[&format!("case.yaml:1:{column}")]);
    assert!(!message.contains("xxx"), "{message}");
}
