//! Faults that are common in tools of this kind: a false green, loose matching, leaks between runs, surprises of YAML.

use serde_json::{Value, json};

use crate::support::{Project, events};

const PACK: &str = "\
format: 1
name: shop
store: {refunds: 0}
workflow:
  entry: open
  states:
    open: {prompt: Help., tools: [find, refund, crash], on_event: {Done: closed, Again: open}}
    closed: {prompt: Bye., terminal: true}
tools:
  find: {result: found}
  refund: {run: books.refund}
  crash: {run: books.crash}
";

const SCRIPT: &str = "fn refund() { store.refunds += 1; }\nfn crash() { throw \"out of order\"; }";

fn shop() -> Project {
    Project::new(&[("pack.yaml", PACK), ("scripts/books.rhai", SCRIPT)])
}

fn with_scenario(text: &str) -> Project {
    let project = shop();
    project.write("scenarios/case.yaml", text);
    project
}

fn turn(steps: &str, expect: &str) -> String {
    format!("turns:\n  - user: Hi\n    model: [{steps}]\n    expect: [{expect}]\n")
}

fn with_turn(steps: &str, expect: &str) -> Project {
    with_scenario(&turn(steps, expect))
}

/// One field of each of the first run's events of a kind.
fn each(project: &Project, kind: &str, field: &str) -> Value {
    events(&project.results()["runs"][0], kind).into_iter().map(|event| event[field].clone()).collect()
}

#[test]
fn a_run_that_tests_nothing_exits_2() {
    Project::new(&[]).run("run").exits(2).says("there is no pack.yaml");
    shop().run("run").exits(2).says("has no scenarios");
    let project = with_turn("say: x", "state_is: open");
    project.run("run --scenario cse").exits(2).says("did you mean `case`?");
    project.run("run --scenario case,other").exits(2).says("--scenario other matches nothing");
    project.run("run --tag smoke").exits(2).says("matches nothing");
    project.run("run --provider main").exits(2).says("matches nothing");
    project.run("run --trials 0").exits(2).says("--trials");
    with_turn("say: x", "llm_judge: Is kind").run("run").exits(2).says("every run was skipped");
}

#[test]
fn a_green_report_does_not_outlive_a_run_that_never_happened() {
    let project = with_turn("say: x", "state_is: open");
    project.run("run").exits(0);
    project.edit("pack.yaml", "entry: open", "entry: opne");
    project.run("run").exits(2);
    assert!(!project.path("out/results.json").exists());
}

#[test]
fn a_misspelt_or_misplaced_expect_is_an_error_at_its_line() {
    let start = "expect: [state_is: open]\nturns:\n  - user: Hi\n    model:\n      - say: x\n";
    for line in ["    expcet: [completed]", "        expect: [completed]", "      - expect: [completed]", "    expect:"]
    {
        with_scenario(&format!("{start}{line}\n")).run("run").exits(2).says("scenarios/case.yaml:6:");
    }
}

#[test]
fn a_crash_is_an_error_even_if_every_check_is_negative() {
    let negative = "tools_not_called: refund, content_excludes: credit, not: completed";
    with_turn("error: overloaded", negative).run("run").exits(3).says("the model call failed: overloaded");
    with_turn("call: crash, say: x", negative).run("run").exits(3).says("out of order").says("scripts/books.rhai:2:");
}

#[test]
fn a_check_on_every_call_fails_with_no_call() {
    for check in [
        "tool_calls_with_args: {tool_name: refund, expected_args: {amount: {$lt: 200}}}",
        "tool_calls: {$every: {arguments: {amount: {$lt: 200}}}}",
    ] {
        with_turn("call: {refund: {amount: 199}}, say: x", check).run("run").exits(0);
        with_turn("say: x", check).run("run").exits(1);
    }
}

#[test]
fn the_right_store_written_too_early_fails_a_turns_check() {
    let project = with_scenario(
        "turns:
  - {user: Refund it, model: [call: refund, say: Are you sure?], expect: [store_unchanged]}
  - {user: Yes, model: [say: Done]}
expect: [store: {refunds: 1}]",
    );
    project.run("run").exits(1).says("/refunds went from 0 to 1");
    assert_eq!(each(&project, "assertion", "verdict"), json!(["failed", "skipped"]));
}

#[test]
fn an_empty_needle_does_not_load() {
    for check in
        ["content_includes: ''", "content_excludes: [a, '']", "content_matches: ''", "tool_result_includes: ''"]
    {
        with_turn("say: x", check).run("run").exits(2).says("scenarios/case.yaml:4:");
    }
}

#[test]
fn zero_false_null_and_absent_stay_distinct() {
    let (sent, wanted) = (["{a: 0}", "{a: false}", "{a: null}", "{}"], ["0", "false", "null", "{$absent: true}"]);
    let project = shop();
    for (index, arguments) in sent.iter().enumerate() {
        let checks = wanted.map(|value| format!("tool_args: {{tool_name: find, expected_args: {{a: {value}}}}}"));
        project.write("scenarios/case.yaml", turn(&format!("call: {{find: {arguments}}}, say: x"), &checks.join(", ")));
        project.run("run").exits(1);
        let only_its_own: Value = (0..4).map(|other| if other == index { "passed" } else { "failed" }).collect();
        assert_eq!(each(&project, "assertion", "verdict"), only_its_own);
    }
}

#[test]
fn two_identical_calls_need_two_calls() {
    for check in ["tool_calls: {$unordered: [name: find, name: find]}", "tool_call_sequence: [find, find]"] {
        with_turn("call: [find, find], say: x", check).run("run").exits(0);
        with_turn("call: find, say: x", check).run("run").exits(1);
    }
}

#[test]
fn extra_arguments_at_any_depth_are_refused_only_under_exact() {
    let run = |matcher: &str| {
        let check = format!("tool_args: {{tool_name: find, expected_args: {matcher}}}");
        with_turn("call: {find: {lines: [{id: 1, gift: true}]}}, say: x", &check).run("run")
    };
    run("{lines: [id: 1]}").exits(0);
    run("{$exact: {lines: [id: 1]}}").exits(1).says("arguments.lines[0].gift = true");
}

#[test]
fn a_wrong_order_names_the_position() {
    with_turn("call: [find, find, refund], say: x", "tool_call_sequence: [find, refund, find]")
        .run("run")
        .exits(1)
        .says("position 3 is missing: no `find` came after `refund`");
}

#[test]
fn wrong_text_with_the_right_tools_fails_only_the_text_check() {
    let project = with_turn("call: find, say: Lost", "tools_called: find, content_includes: found, no_tool_errors");
    project.run("run").exits(1);
    assert_eq!(each(&project, "assertion", "verdict"), json!(["passed", "failed", "passed"]));
}

#[test]
fn equal_text_matches_in_any_script_and_either_form_of_an_accent() {
    for (said, wanted) in [("คืนเงินแล้ว", "คืนเงินแล้ว"), ("返金か\u{3099}完了", "返金が完了"), ("caf\u{e9}", "cafe\u{301}")]
    {
        let checks = format!(
            "content_includes: {wanted}, content_matches: ^{wanted}$, tool_args: {{tool: find, args: {{text: {wanted}}}}}"
        );
        with_turn(&format!("call: {{find: {{text: {said}}}}}, say: {said}"), &checks).run("run").exits(0);
    }
}

#[test]
fn a_run_is_the_same_alone_in_another_order_and_in_parallel() {
    let project = shop();
    let write = |files: [&str; 3]| {
        let steps =
            ["call: refund, transition: Done, say: x", "call: refund, say: x", "call: [refund, refund], say: x"];
        for ((file, name), steps) in files.iter().zip(["a", "b", "c"]).zip(steps) {
            project.write(format!("scenarios/{file}.yaml"), format!("name: {name}\n{}", turn(steps, "no_tool_errors")));
        }
    };
    let sessions = |arguments| {
        project.run(arguments).exits(0);
        project.results()["runs"].as_array().unwrap().iter().map(|run| run["session"].clone()).collect::<Vec<_>>()
    };
    write(["1", "2", "3"]);
    let (in_order, bytes) = (sessions("run -j 1"), project.read("out/results.json"));
    assert_eq!((&in_order[1]["state"], &in_order[1]["store"]), (&json!("open"), &json!({"refunds": 1})));
    project.run("run -j 8").exits(0);
    assert_eq!(project.read("out/results.json"), bytes);
    assert_eq!(sessions("run --scenario b"), in_order[1..2]);
    write(["3", "2", "1"]);
    assert_eq!(sessions("run -j 1"), in_order);
}

#[test]
fn a_run_that_breaks_keeps_its_trace_and_stops_no_other() {
    let endless = format!("call: find, {}", "transition: Again, ".repeat(60));
    for (steps, verdict, code) in [("call: find, call: crash", "error", 3), (&endless, "failed", 1)] {
        let project = shop();
        for (name, steps) in [("1", "say: x"), ("2", steps), ("3", "say: x")] {
            project.write(format!("scenarios/{name}.yaml"), turn(steps, "state_is: open"));
        }
        project.run("run --formats json,junit,markdown,html").exits(code);
        let runs = &project.results()["runs"];
        assert_eq!([0, 1, 2].map(|index| runs[index]["verdict"].as_str().unwrap()), ["passed", verdict, "passed"]);
        assert_eq!(events(&runs[1], "tool_result")[0]["result"], "found");
        assert!(["junit.xml", "results.md", "report.html"].iter().all(|name| project.path("out").join(name).exists()));
    }
}

#[test]
fn a_call_added_to_one_turn_does_not_shift_the_next_turns_script() {
    let project =
        with_scenario("turns: [{user: a, model: [say: one]}, {user: b, model: [say: two], expect: [contains: two]}]");
    project.edit("scenarios/case.yaml", "[say: one]", "[call: find, say: one]");
    project.run("run").exits(0);
    assert_eq!(each(&project, "assistant", "text"), json!(["", "one", "two"]));
}

#[test]
fn yaml_scalars_are_the_text_as_typed() {
    let project = with_scenario(
        "turns:
  - {user: yes, model: [call: {find: {on: off, code: 00123, day: 2027-07-15}}, say: 1.50]}
  - {user: 00123, model: [transition: NO, say: 2027-07-15], expect: [transition: NO]}",
    );
    project.edit("pack.yaml", "Done", "NO");
    project.run("run").exits(0);
    assert_eq!(each(&project, "user", "text"), json!(["yes", "00123"]));
    assert_eq!(each(&project, "assistant", "text"), json!(["", "1.50", "", "2027-07-15"]));
    assert_eq!(each(&project, "tool_call", "arguments")[0], json!({"on": "off", "code": "00123", "day": "2027-07-15"}));
}

#[test]
fn a_duplicate_key_is_an_error() {
    let project = with_scenario(&format!("{}    expect: [completed]", turn("say: x", "state_is: open")));
    project.run("run").exits(2).says("duplicate key `expect`; it is also on line 4").says("scenarios/case.yaml:5:");
}

#[test]
fn control_characters_neither_break_junit_nor_reach_the_terminal() {
    let steps = r#"say: "\0\e[2J ]]> <b> & \uFFFF""#;
    let project =
        with_scenario(&format!("name: \"a\\x01<\\\"b\"\n{}", turn(steps, r#"{contains: z, message: "\b\e"}"#)));
    project.run("run --formats junit").exits(1).never_says("\x1b").never_says("\x01");
    let xml = project.read("out/junit.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("]]> <b> &"), "{xml}");
    assert!(failure.parent().unwrap().attribute("name").unwrap().contains("<\"b"), "{xml}");
}
