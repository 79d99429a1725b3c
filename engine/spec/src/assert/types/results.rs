//! Checks on what tools answered.

use runthrough_results::json;
use serde_json::Value;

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
        needs: Needs::Calls,
        build: |params| {
            let tool = params.text("tool")?;
            let node = params.node("result")?;
            let matcher = params.matcher_of_call(node, false, (Sought::RESULT, Some(&tool)), &[])?;
            params.expect_possible(node, &matcher, false, &params.schemas(Some(&tool)).returns, "result");
            test(move |view| {
                let wanted = format!("the result {matcher}");
                let check = |call: &Call| match (call.outcome(), &call.result) {
                    (CallOutcome::Succeeded, Some(result)) => {
                        matcher.check(result).map_err(|found| Difference::of(&found, "result"))
                    }
                    (CallOutcome::Unknown, _) => Err(Difference::new(&wanted, "no result")),
                    _ => Err(Difference::new(&wanted, describe_failure(call))),
                };
                some_call(view, &tool, &wanted, check).needing_some(view.calls_to(Some(&tool)))
            })
        },
    },
    AssertionType {
        names: &["tool_failed"],
        doc: "A call to the tool failed or was refused, with all of `patterns` in its error. This is how a scenario \
              expects a scripted call that is not offered, or that has invalid arguments.",
        params: &[TOOL, optional(&["patterns"], Kind::Texts)],
        example: "{tool: request_refund, patterns: [not verified]}",
        needs: Needs::Calls,
        build: |params| {
            let needles = params.needles("patterns", false);
            let wanted = if needles.is_empty() {
                "an error".to_owned()
            } else {
                format!("an error with {}", Needle::list(&needles, " and "))
            };
            params.counts_attempts.set(true);
            params.warn_of_negated_list("patterns", "write one `not` for each");
            let tool = params.text("tool")?;
            if needles.is_empty() {
                let tool = tool.clone();
                params.asks_for(move |_| Some(Breach::FailedCall(tool.clone())));
            }
            test(move |view| {
                let fits = |call: &Call| call.got_error() && all_in(&needles, call.result_text());
                let expected_calls = view.calls_to(Some(&tool)).filter(|call| fits(call)).map(|call| call.number);
                find_results(view, Some(&tool), 1, &wanted, &fits).about(expected_calls)
            })
        },
    },
    AssertionType {
        names: &["tool_result_includes"],
        doc: "At least `occurrence` (1) results, of the tool or of any, have all the patterns, ignoring case.",
        params: &[required(&["patterns"], Kind::Texts), ANY_TOOL, OCCURRENCE],
        example: "{tool: lookup_order, patterns: [delivered]}",
        needs: Needs::Calls,
        build: |params| {
            let needles = params.needles("patterns", false);
            params.warn_of_negated_list("patterns", "write one `not` for each");
            let wanted = format!("a result with {}", Needle::list(&needles, " and "));
            results_that(params.text("tool"), occurrence(params), wanted, move |text| all_in(&needles, text))
        },
    },
    AssertionType {
        names: &["tool_result_matches"],
        doc: "At least `occurrence` (1) results, of the tool or of any, match the regular expression.",
        params: &[required(&["pattern"], Kind::Regex), ANY_TOOL, OCCURRENCE],
        example: r#"{tool: lookup_order, pattern: '"status": "\w+"'}"#,
        needs: Needs::Calls,
        build: |params| {
            let pattern = params.pattern("pattern")?;
            if !params.is_negated() && pattern.matches_everything() {
                params.node("pattern")?.warn(Code::CannotFail, format!("{pattern} matches every result"));
            }
            let wanted = format!("a result that matches {pattern}");
            results_that(params.text("tool"), occurrence(params), wanted, move |text| pattern.is_match(text))
        },
    },
    AssertionType {
        names: &["agent_response_contains"],
        doc: "Some result of that agent's tool has the text, with its case.",
        params: &[required(&["agent"], Kind::Tool), optional(&["contains"], Kind::Text)],
        example: "{agent: lookup_order, contains: delivered}",
        needs: Needs::Calls,
        build: |params| {
            let needles = params.needles("contains", true);
            let wanted = format!("a result with {}", Needle::list(&needles, " and "));
            results_that(params.text("agent"), 1, wanted, move |text| all_in(&needles, text))
        },
    },
    AssertionType {
        names: &["tool_exec"],
        doc: "Runs the tool now, outside the conversation, keeping none of its writes. It must succeed, and its result, \
              as one line of JSON, must match `success_pattern` and not `failure_pattern`. \
              A real tool's writes cannot be taken back, so it is an error if an MCP server's `store` shows one.",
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

/// Only what a tool itself answered is a result.
fn results_that(
    tool: Option<String>,
    least: usize,
    wanted: String,
    fits: impl Fn(&Searchable) -> bool + Send + Sync + 'static,
) -> Option<Test> {
    let names_a_key = wanted.contains("\":");
    test(move |view| {
        let has_it = |call: &Call| call.own_result().is_some() && fits(call.result_text());
        let finding = find_results(view, tool.as_deref(), least, &wanted, &has_it);
        let has_it_on_one_line = |call: &Call| {
            let result = call.own_result().filter(|result| !result.is_string());
            result.is_some_and(|result| !has_it(call) && fits(&Searchable::new(json::compact(result))))
        };
        let hidden = (names_a_key && finding.score < 1.0 && view.calls_to(tool.as_deref()).any(has_it_on_one_line))
            .then(|| "a result has this, but it is searched as indented JSON, with a space after each `:`".to_owned());
        finding.flagged(Code::NearMiss, hidden)
    })
}

fn find_results(
    view: &View<'_>,
    tool: Option<&str>,
    least: usize,
    wanted: &str,
    fits: &dyn Fn(&Call) -> bool,
) -> Finding {
    let from = tool.map(|tool| format!(" from `{tool}`")).unwrap_or_default();
    let expected = if least > 1 { format!("{wanted}{from}, {least} times") } else { format!("{wanted}{from}") };
    let calls = view.calls_to(tool);
    let found: Vec<_> = calls.clone().filter(|call| fits(call)).take(least).collect();
    let actual = match found.last().copied().or_else(|| calls.clone().next_back()) {
        Some(call) if found.is_empty() && call.has_not_run() => describe_failure(call),
        Some(call) if least > 1 => format!("{} of them; the last was {}", found.len(), show_result(call)),
        Some(call) => show_result(call),
        None => format!("no result; the calls were: {}", view.show_calls()),
    };
    Finding::new(found.len() >= least, expected, actual).needing_some(calls)
}

fn show_result(call: &Call) -> String {
    call.result.as_deref().map_or_else(|| "no result".to_owned(), show)
}

fn execute(params: &Params<'_>) -> Option<Test> {
    let name = params.text("tool")?;
    let arguments = params.node("args").map_or(Some(Value::Object(Default::default())), |node| node.object())?;
    let patterns = (
        params.pattern("success_pattern"),
        params.node("failure_pattern").and_then(|node| params.pattern_at(node, true)),
    );
    test(move |_| {
        let ((success, failure), expected) = (patterns.clone(), format!("`{name}` succeeds"));
        let then = Box::new(move |answer: Result<String, String>| match answer {
            Ok(text) => {
                let shows_failure = |text: &str| failure.as_ref().is_some_and(|pattern| pattern.is_match(text));
                let holds = success.is_none_or(|pattern| pattern.is_match(&text)) && !shows_failure(&text);
                let hidden = (holds && shows_failure(&text.replace("\":", "\": ")))
                    .then(|| "the result has this, but it is searched with no space after a `:`".to_owned());
                let expected = format!("{expected}, with a result as given");
                Finding::new(holds, expected, runthrough_lang::text::clip(&text)).flagged(Code::NearMiss, hidden)
            }
            Err(error) => Finding::new(false, expected, error),
        });
        Tested::RunTool { name: name.clone(), arguments: arguments.clone(), then }
    })
}
