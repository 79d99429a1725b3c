//! PromptArena's compositions.

use insta::assert_snapshot;
use runthrough_engine::spec::assert::{AssertionType, types};
use serde_json::json;

use crate::support::{Fixture, arena_turn, messages};

const GRAPH: &str = "  workflow:
    entry: sorting
    states: {sorting: {orchestration: composition, composition: post, terminal: true}}
  compositions:
    post:
      version: 1
      steps:
        - {id: sort, kind: prompt, prompt_task: farewell, input: '${input}', output_schema: sort.json}
        - id: route
          kind: branch
          predicate: {path: '${sort.output.kind}', op: equals, value: parcel}
          then: trace
          else: answer
        - {id: trace, kind: tool, tool: find, args: {id: '${ sort.output.id }'}}
        - {id: answer, kind: prompt, prompt_task: farewell}
        - {id: file, kind: prompt, prompt_task: farewell, depends_on: [answer]}
        - id: both
          kind: parallel
          branches:
            - {id: short, kind: prompt, prompt_task: farewell, input: 'Kind ${sort.output.kind}: ${sort.output}'}
            - {id: long, kind: agent, prompt_task: help, tools: [find], termination: {max_steps: 2}}
          reduce: {strategy: barrier, into: notes}";

const MOCK: &str = r#"
defaultResponse: Filed.
scenarios:
  case:
    steps:
      sort: '{"kind": "parcel", "id": 7}'
      short: Late.
      long: {text: Looking., tool_calls: [{name: find, arguments: {id: 8}}]}
"#;

/// Each type, with params that hold for [`post`] and params that do not.
pub const COMPOSITION_CASES: &[(&str, &str, &str)] = &[
    ("composition_step_output", r#"{step: sort, contains: '"kind": "parcel"'}"#, "{step: answer}"),
    ("composition_step_output", "{step: short, equals: Late.}", "{step: short, contains: late}"),
    ("composition_output", r#"{contains: '"short":"Late."'}"#, "{contains: Filed}"),
    ("composition_branch_taken", "{branch: route, expected: trace}", "{branch: route, expected: answer}"),
    ("composition_parallel_complete", "{parallel: both}", "{parallel: spare}"),
];

/// Such a type loads only in a suite that has the step.
pub fn names_a_step(kind: &AssertionType) -> bool {
    kind.params.iter().any(|param| param.required) && COMPOSITION_CASES.iter().any(|case| case.0 == kind.name())
}

pub fn post(assertion: &str) -> Fixture {
    let suite =
        arena_turn(assertion, "").append("arena.yaml", GRAPH).edit("case.yaml", "task_type: help", "task_type: ''");
    suite.file("mock.yaml", MOCK).file("sort.json", r#"{"type": "object"}"#)
}

fn sound() -> Fixture {
    post("type: composition_output")
}

#[test]
fn the_example_of_each_type_that_names_a_step_holds() {
    for kind in types().filter(|kind| names_a_step(kind)) {
        post(&format!("{}: {}", kind.name(), kind.example)).run().passes_cleanly();
    }
}

#[test]
fn each_assertion_holds_and_fails() {
    let with_a_skipped_step = "into: notes}
        - id: spare
          kind: parallel
          depends_on: [answer]
          branches: [{id: a, kind: prompt, prompt_task: farewell}, {id: b, kind: prompt, prompt_task: farewell}]
          reduce: {strategy: barrier, into: spares}";
    let post = |assertion: &str| post(assertion).edit("arena.yaml", "into: notes}", with_a_skipped_step);
    for (name, holding, failing) in COMPOSITION_CASES {
        post(&format!("{{type: {name}, params: {holding}}}")).run().passes_cleanly();
        post(&format!("{{type: {name}, params: {failing}}}")).run().fails(&format!("{name} did not hold"));
    }
    assert_snapshot!(messages());
}

#[test]
fn steps_run_in_order_and_only_their_calls_join_the_conversation() {
    let ran = sound().run().passes_cleanly();
    assert_eq!(ran.each("step", "step"), json!(["sort", "route", "trace", "answer", "file", "short", "long", "both"]));
    assert_eq!(ran.each("step", "status").as_array().unwrap()[2..5], ["completed", "skipped", "skipped"]);
    assert_eq!(ran.each("step", "calls")[2][0]["arguments"], r#"{"id":7}"#);
    assert_eq!(ran.each("step", "input")[5], r#"Kind parcel: {"id":7,"kind":"parcel"}"#);
    assert_eq!(ran.each("step", "calls")[6].as_array().unwrap().len(), 2);
    assert_eq!(ran.each("tool_call", "name"), json!(["find", "find", "find"]));
    assert_eq!(ran.each("assistant", "text"), json!([r#"{"notes":{"long":"Looking.","short":"Late."}}"#]));
    assert_eq!(ran.session()["messages"].as_array().unwrap().len(), 2);
}

#[test]
fn each_strategy_merges_and_a_text_output_keeps_its_quotes() {
    let reply =
        |from: &str, to: &str| sound().edit("arena.yaml", from, to).run().passes().each("assistant", "text")[0].clone();
    assert_eq!(reply("barrier", "append"), r#"{"notes":["Late.","Looking."]}"#);
    assert_eq!(reply("barrier", "replace"), r#"{"notes":"Looking."}"#);
    assert_eq!(reply("max_steps: 2", "tool_called: find"), r#"{"notes":{"long":"Looking.","short":"Late."}}"#);
    let of_text = sound().edit("arena.yaml", "version: 1", "output: answer").edit("mock.yaml", "parcel", "letter");
    assert_eq!(of_text.run().passes().each("assistant", "text"), json!([r#""Filed.""#]));
}

#[test]
fn each_predicate_decides() {
    let id = "path: '${sort.output.id}'";
    for (predicate, holds) in [
        (format!("{id}, op: equals, value: 7.0"), true),
        (format!("{id}, op: equals, value: '7'"), false),
        (format!("{id}, op: not_in, value: [7]"), false),
        (format!("{id}, op: less_than_or_equals, value: 7"), true),
        (format!("{id}, op: greater_than, value: 7"), false),
        ("path: '${input.absent}', exists: false".to_owned(), true),
        (format!("any_of: [{{{id}, exists: true}}, {{path: '${{input}}', op: less_than, value: 1}}]"), true),
        (format!("all_of: [{{{id}, exists: true}}, {{not: {{{id}, op: in, value: [7]}}}}]"), false),
    ] {
        let ran = sound()
            .edit("arena.yaml", "path: '${sort.output.kind}', op: equals, value: parcel", &predicate)
            .run()
            .passes();
        assert_eq!(ran.each("step", "choice")[1]["holds"], holds, "{predicate}");
    }
}

#[test]
fn branches_count_in_coverage() {
    let ran = sound().run().passes();
    let pack = &ran.results.packs[0];
    assert_eq!(runthrough_engine::report::coverage_line(pack).unwrap(), "1/1 states, 1/2 branches, 1/2 tools");
    assert_eq!(runthrough_engine::report::coverage_gaps(pack)[0].0, "branch post.route: else answer");
}

#[test]
fn a_step_that_fails_after_its_tries_makes_the_run_an_error() {
    let refused = sound().edit("mock.yaml", r#""id": 7"#, r#""id": "x""#).edit(
        "arena.yaml",
        "tool: find,",
        "tool: find, modifiers: {retry: {max_attempts: 3}},",
    );
    assert_eq!(refused.run().breaks("the step `trace` failed").each("step", "calls")[2].as_array().unwrap().len(), 3);
    sound().edit("arena.yaml", ", output_schema: sort.json", "").run().breaks("${sort.output.kind} has no value");
    sound().edit("arena.yaml", "version: 1", "output: answer").run().breaks("`answer` was skipped");
    sound().edit("arena.yaml", "equals, value: parcel", "less_than, value: 1").run().breaks("not a number");
    assert_snapshot!(messages());
}

#[test]
fn a_graph_that_could_not_run_as_written_does_not_load() {
    for (from, to, message) in [
        ("version: 1", "version: 2", "from 1 to 1"),
        ("id: file", "id: 2nd", "starts with no digit"),
        ("id: long", "id: sort", "duplicate step `sort`"),
        ("kind: tool", "kind: tools", "unknown kind of step"),
        ("tool: find,", "tool: find, then: file,", "unknown key `then`"),
        ("tool: find,", "tool: fnid,", "unknown tool"),
        ("prompt_task: help, tools", "prompt_task: hlep, tools", "unknown task type"),
        ("then: trace", "then: track", "unknown step `track`"),
        ("then: trace", "then: sort", "no cycles"),
        ("[answer]", "[file]", "earlier ones only"),
        ("version: 1", "output: route", "has no value"),
        ("version: 1", "output: short", "reached through `both`"),
        ("'${input}'", "'${inptu}'", "neither `input` nor a step"),
        ("'${input}'", "'${answer.output}'", "has not run by then"),
        (", termination: {max_steps: 2}", "", "`termination` is missing"),
        ("op: equals", "exists: true, op: equals", "exactly one of"),
        ("composition: post", "composition: past", "unknown composition"),
        ("orchestration: composition", "orchestration: internal", "only with `orchestration: composition`"),
    ] {
        sound().edit("arena.yaml", from, to).is_refused(&[message]);
    }
    assert_snapshot!(messages());
}
