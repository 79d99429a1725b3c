//! Checks on which tools were called, and how often.

use runthrough_results::ToolErrorKind;

use super::prelude::*;
use crate::assert::Param;
use crate::text::{clip, names};
use crate::trace::Call;

const TOOL_NAMES: Param = required(&["tool_names", "tools", "tool_name"], Kind::Tools);

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["tools_called", "tool_called"],
        doc: "Each tool has from `min_calls` (1) to `max_calls` **successful** calls. `ignore_validation` also counts \
              calls with invalid arguments, and `require_args` leaves out calls with none. Scores the share of tools.",
        params: &[
            TOOL_NAMES,
            optional(&["min_calls"], Kind::Count),
            optional(&["max_calls"], Kind::Count),
            optional(&["ignore_validation"], Kind::Flag),
            optional(&["require_args"], Kind::Flag),
        ],
        example: "[lookup_order]",
        needs: Needs::Calls,
        build: |params| {
            let (lenient, with_arguments) =
                (params.flag("ignore_validation") == Some(true), params.flag("require_args") == Some(true));
            let max = params.count("max_calls");
            let range = Range { min: params.count("min_calls").unwrap_or(usize::from(max != Some(0))), max };
            if range.min == 0 && max.is_none() {
                params.cannot_fail("`min_calls` is 0 and there is no `max_calls`");
            }
            each_called(params.texts("tool_names"), range, "successful call", move |call| {
                let succeeded = call.error.is_none_or(|error| lenient && error == ToolErrorKind::InvalidArguments);
                succeeded && (!with_arguments || call.arguments.as_object().is_some_and(|map| !map.is_empty()))
            })
        },
    },
    AssertionType {
        names: &["tools_called_session"],
        doc: "Each tool has at least `min_calls` (1) calls, failed ones included.",
        params: &[TOOL_NAMES, optional(&["min_calls"], Kind::Count)],
        example: "[lookup_order]",
        needs: Needs::Calls,
        build: |params| {
            let range = Range { min: params.count("min_calls").unwrap_or(1).max(1), max: None };
            each_called(params.texts("tool_names"), range, "call", |_| true)
        },
    },
    AssertionType {
        names: &["tools_not_called", "tools_not_called_session"],
        doc: "None of the tools was tried.",
        params: &[TOOL_NAMES],
        example: "[request_refund]",
        needs: Needs::Calls,
        build: |params| none_called(params.texts("tool_names")),
    },
    AssertionType {
        names: &["tool_call_count"],
        doc: "The number of calls to `tool`, or to all tools, is within the bounds.",
        params: &[
            optional(&["tool", "tool_name"], Kind::Tool),
            optional(&["min", "min_calls"], Kind::Count),
            optional(&["max", "max_calls"], Kind::Count),
        ],
        example: "{tool: request_refund, min: 1, max: 1}",
        needs: Needs::Calls,
        build: |params| {
            let (tool, range) = (params.text("tool"), params.range("min", "max")?);
            test(move |view| {
                let made = view.calls_to(tool.as_deref()).count();
                let expected = format!("{} to {}", range.of("call"), tool.as_deref().unwrap_or("any tool"));
                Finding::new(range.holds(made), expected, count(made, "call"))
            })
        },
    },
    AssertionType {
        names: &["no_tool_errors"],
        doc: "No call to these tools, or to any, failed or was refused. Scores the share of calls that did not.",
        params: &[optional(&["tools", "tool_names"], Kind::Tools)],
        example: "true",
        needs: Needs::Results,
        build: |params| {
            let tools = params.texts("tools");
            if tools.is_empty() {
                params.also_needs(Needs::EveryResult);
            }
            test(move |view| {
                let watched = |call: &&Call| call.failed() && (tools.is_empty() || tools.contains(&call.name));
                let (failed, all): (Vec<_>, _) = (view.calls().iter().filter(watched).collect(), view.calls().len());
                let actual = recent(&failed, "; ", "no call failed", |call| describe_failure(call));
                Finding::ratio(all - failed.len(), all, "no failed call", actual)
                    .about(failed.iter().map(|call| call.number))
            })
        },
    },
    AssertionType {
        names: &["tool_efficiency"],
        doc: "The calls stay within every limit given.",
        params: &[
            optional(&["max_calls"], Kind::Count),
            optional(&["max_errors"], Kind::Count),
            optional(&["max_error_rate"], Kind::Number),
        ],
        example: "{max_calls: 5, max_errors: 0}",
        needs: Needs::Calls,
        build: efficiency,
    },
    AssertionType {
        names: &["agent_invoked"],
        doc: "Each of these agents, named by its tool, was tried.",
        params: &[required(&["agents", "agent_names"], Kind::Tools)],
        example: "[lookup_order]",
        needs: Needs::Calls,
        build: |params| each_called(params.texts("agents"), Range { min: 1, max: None }, "call", |_| true),
    },
    AssertionType {
        names: &["agent_not_invoked"],
        doc: "None of these agents was tried.",
        params: &[required(&["agents", "agent_names"], Kind::Tools)],
        example: "[request_refund]",
        needs: Needs::Calls,
        build: |params| none_called(params.texts("agents")),
    },
];

pub fn describe_failure(call: &Call) -> String {
    format!("{} {} failed: {}", call.name, show(&call.arguments), clip(call.result_text()))
}

fn each_called(
    tools: Vec<String>,
    range: Range,
    noun: &'static str,
    counts: impl Fn(&Call) -> bool + Send + Sync + 'static,
) -> Option<Test> {
    test(move |view| {
        let made: Vec<_> =
            tools.iter().map(|tool| (tool, view.calls_to(Some(tool)).filter(|call| counts(call)).count())).collect();
        let is_over = made.iter().any(|(_, made)| range.max.is_some_and(|max| *made > max));
        let met = if is_over { 0 } else { made.iter().filter(|(_, made)| range.holds(*made)).count() };
        let actual = recent(&made, ", ", "", |(tool, made)| format!("{made} to `{tool}`"));
        Finding::ratio(met, tools.len(), format!("{} to {}", range.of(noun), names(&tools)), actual).hint(|| {
            let failed = view.calls().iter().rfind(|call| call.error.is_some() && tools.contains(&call.name));
            Some(failed.map_or_else(|| format!("the calls were: {}", view.show_calls()), describe_failure))
        })
    })
}

fn none_called(tools: Vec<String>) -> Option<Test> {
    test(move |view| {
        let found = view.calls().iter().find(|call| tools.contains(&call.name));
        let actual = found.map_or_else(|| view.show_calls(), |call| format!("{} {}", call.name, show(&call.arguments)));
        Finding::new(found.is_none(), format!("no call to {}", names(&tools)), actual)
    })
}

fn efficiency(params: &Params<'_>) -> Option<Test> {
    if params.node("max_error_rate").and_then(|rate| rate.fraction()) == Some(1.0)
        && params.node("max_calls").or(params.node("max_errors")).is_none()
    {
        params.cannot_fail("no error rate is above 1");
    }
    let limits = ["max_calls", "max_errors", "max_error_rate"].map(|name| (name, params.number(name)));
    let expected: Vec<_> = limits.iter().filter_map(|(name, limit)| Some(format!("{name} {}", (*limit)?))).collect();
    if expected.is_empty() {
        return params.nothing_to_check("`max_calls`, `max_errors` or `max_error_rate`");
    }
    test(move |view| {
        let (calls, errors) = (view.calls().len(), view.calls().iter().filter(|call| call.failed()).count());
        let used = [calls as f64, errors as f64, errors as f64 / calls.max(1) as f64];
        let holds = limits.iter().zip(used).all(|((_, limit), used)| limit.is_none_or(|limit| used <= limit));
        Finding::new(holds, expected.join(", "), format!("{}, {errors} failed", count(calls, "call")))
    })
}
