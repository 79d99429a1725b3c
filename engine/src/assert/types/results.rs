//! Checks on what tools answered.

use serde_json::{Value, json};

use super::arguments::some_call;
use super::calls::describe_failure;
use super::prelude::*;
use crate::assert::Param;
use crate::trace::{Call, Searchable};

const ANY_TOOL: Param = optional(&["tool", "tool_name"], Kind::Tool);
const TOOL: Param = required(&["tool", "tool_name"], Kind::Tool);
const OCCURRENCE: Param = optional(&["occurrence"], Kind::Count);

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["tool_result"],
        doc: "Some successful call to the tool has a result that matches.",
        params: &[TOOL, required(&["result"], Kind::Matcher)],
        example: "{tool: lookup_order, result: {status: delivered}}",
        needs: Needs::Results,
        build: |params| {
            let (tool, matcher) = (params.text("tool")?, params.matcher(params.node("result")?)?);
            test(move |view| {
                some_call(view, &tool, &format!("the result {matcher}"), |call| match call.error {
                    Some(_) => Err((format!("the result {matcher}"), describe_failure(call))),
                    None => matcher
                        .check(call.result.as_ref().unwrap_or(&Value::Null))
                        .map_err(|found| found.describe("result")),
                })
            })
        },
    },
    AssertionType {
        names: &["tool_failed"],
        doc: "A call to the tool failed or was refused, with all of `patterns` in its error. This is how a scenario \
              expects a scripted call to a tool that the state does not offer.",
        params: &[TOOL, optional(&["patterns"], Kind::Texts)],
        example: "{tool: request_refund, patterns: [not verified]}",
        needs: Needs::Results,
        build: |params| {
            let needles = params.needles("patterns", false);
            let wanted = if needles.is_empty() {
                "an error".to_owned()
            } else {
                format!("an error with {}", Needle::list(&needles, " and "))
            };
            results_that(params.text("tool"), 1, wanted, move |call| {
                call.failed() && all_in(&needles, call.result_text())
            })
        },
    },
    AssertionType {
        names: &["tool_result_includes"],
        doc: "At least `occurrence` (1) results, of the tool or of any, have all the patterns, ignoring case.",
        params: &[required(&["patterns"], Kind::Texts), ANY_TOOL, OCCURRENCE],
        example: "{tool: lookup_order, patterns: [delivered]}",
        needs: Needs::Results,
        build: |params| {
            let needles = params.needles("patterns", false);
            let wanted = format!("a result with {}", Needle::list(&needles, " and "));
            results_that(params.text("tool"), occurrence(params), wanted, move |call| {
                all_in(&needles, call.result_text())
            })
        },
    },
    AssertionType {
        names: &["tool_result_matches"],
        doc: "At least `occurrence` (1) results, of the tool or of any, match the regular expression.",
        params: &[required(&["pattern"], Kind::Regex), ANY_TOOL, OCCURRENCE],
        example: r#"{tool: lookup_order, pattern: '"status": "\w+"'}"#,
        needs: Needs::Results,
        build: |params| {
            let pattern = params.pattern("pattern")?;
            let wanted = format!("a result that matches {pattern}");
            results_that(params.text("tool"), occurrence(params), wanted, move |call| {
                pattern.is_match(call.result_text())
            })
        },
    },
    AssertionType {
        names: &["agent_response_contains"],
        doc: "Some result of that agent's tool has the text, with its case.",
        params: &[required(&["agent"], Kind::Tool), optional(&["contains"], Kind::Text)],
        example: "{agent: lookup_order, contains: delivered}",
        needs: Needs::Results,
        build: |params| {
            let needles = params.needles("contains", true);
            let wanted = format!("a result with {}", Needle::list(&needles, " and "));
            results_that(params.text("agent"), 1, wanted, move |call| all_in(&needles, call.result_text()))
        },
    },
    AssertionType {
        names: &["tool_exec"],
        doc: "Runs the tool now, outside the conversation, keeping none of its writes. It must succeed, and its result, \
              as one line of JSON, must match `success_pattern` and not `failure_pattern`.",
        params: &[
            TOOL,
            optional(&["args"], Kind::Map),
            optional(&["success_pattern"], Kind::Regex),
            optional(&["failure_pattern"], Kind::Regex),
            optional(&["timeout_seconds"], Kind::Number),
        ],
        example: "{tool: lookup_order, args: {id: A1}, success_pattern: delivered}",
        needs: Needs::Engine,
        build: execute,
    },
];

fn all_in(needles: &[Needle], text: &Searchable) -> bool {
    needles.iter().all(|needle| needle.is_in(text))
}

fn occurrence(params: &Params<'_>) -> usize {
    params.count("occurrence").unwrap_or(1).max(1)
}

fn results_that(
    tool: Option<String>,
    least: usize,
    wanted: String,
    fits: impl Fn(&Call) -> bool + Send + Sync + 'static,
) -> Option<Test> {
    let from = tool.as_deref().map(|tool| format!(" from `{tool}`")).unwrap_or_default();
    let expected = if least > 1 { format!("{wanted}{from}, {least} times") } else { format!("{wanted}{from}") };
    test(move |view| {
        let mut calls = view.calls_to(tool.as_deref());
        let found: Vec<_> = calls.clone().filter(|call| fits(call)).take(least).collect();
        let actual = match found.last().copied().or_else(|| calls.next_back()) {
            Some(call) if least > 1 => format!("{} of them; the last was {}", found.len(), show_result(call)),
            Some(call) => show_result(call),
            None => format!("no result; the calls were: {}", view.show_calls()),
        };
        Finding::new(found.len() >= least, &expected, actual).about(found.iter().map(|call| call.number))
    })
}

fn show_result(call: &Call) -> String {
    call.result.as_ref().map_or_else(|| "no result".to_owned(), show)
}

fn execute(params: &Params<'_>) -> Option<Test> {
    let name = params.text("tool")?;
    let arguments = params.node("args").map_or(Some(json!({})), |node| node.object())?;
    let patterns = (params.pattern("success_pattern"), params.pattern("failure_pattern"));
    test(move |_| {
        let ((success, failure), expected) = (patterns.clone(), format!("`{name}` succeeds"));
        let then = Box::new(move |answer: Result<String, String>| match answer {
            Ok(text) => {
                let holds = success.is_none_or(|p| p.is_match(&text)) && !failure.is_some_and(|p| p.is_match(&text));
                Finding::new(holds, format!("{expected}, with a result as given"), crate::text::clip(&text))
            }
            Err(error) => Finding::new(false, expected, error),
        });
        Outcome::RunTool { name: name.clone(), arguments: arguments.clone(), then }
    })
}
