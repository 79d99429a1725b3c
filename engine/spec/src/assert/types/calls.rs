//! Checks on which tools were called, and how often.

use runthrough_lang::text::{clip, names};
use runthrough_results::ToolErrorKind;

use super::prelude::*;
use crate::assert::Param;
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
            params.counts_attempts.set(true);
            let max = params.count("max_calls");
            let range = Range { min: params.count("min_calls").unwrap_or(usize::from(max != Some(0))), max };
            if range.min == 0 && max.is_none() {
                params.cannot_fail("`min_calls` is 0 and there is no `max_calls`");
            }
            let check = EachCalled::read(params, "tool_names", range, "successful call");
            test(move |view| {
                let is_counted = |call: &Call, if_unknown: bool| {
                    let succeeded = match call.outcome() {
                        CallOutcome::Unknown => if_unknown,
                        outcome => {
                            outcome == CallOutcome::Succeeded
                                || lenient && call.error == Some(ToolErrorKind::InvalidArguments)
                        }
                    };
                    succeeded && (!with_arguments || call.arguments.as_object().is_some_and(|map| !map.is_empty()))
                };
                let mut finding = check.find(view, |call| is_counted(call, false));
                let unknown = view
                    .calls()
                    .iter()
                    .filter(|call| call.outcome() == CallOutcome::Unknown && check.tools.contains(&call.name));
                if unknown.clone().next().is_some()
                    && check.find(view, |call| is_counted(call, true)).score != finding.score
                {
                    finding.doubt = Some(Doubt::UnknownOutcome);
                }
                if lenient {
                    let invalid =
                        view.calls().iter().filter(|call| call.error == Some(ToolErrorKind::InvalidArguments));
                    finding =
                        finding.about(invalid.filter(|call| check.tools.contains(&call.name)).map(|call| call.number));
                }
                finding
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
            let check = EachCalled::read(params, "tool_names", range, "call");
            test(move |view| check.find(view, |_| true))
        },
    },
    AssertionType {
        names: &["tools_not_called", "tools_not_called_session"],
        doc: "None of the tools was tried.",
        params: &[TOOL_NAMES],
        example: "[request_refund]",
        needs: Needs::Calls,
        build: |params| none_called(params, "tool_names"),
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
            if let (Some(tool), 0, Some(most @ ..1_000)) = (&tool, range.min, range.max) {
                params.forbids(calling(vec![tool.clone(); most + 1]));
            }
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
        needs: Needs::Calls,
        build: |params| {
            let tools = params.texts("tools");
            params.counts_attempts.set(true);
            let first = tools.first().or(params.vocabulary.tools.first()).cloned().unwrap_or_default();
            params.forbids(move |_| Some(Breach::FailedCall(first.clone())));
            test(move |view| {
                let watched = view.calls_to(None).filter(|call| tools.is_empty() || tools.contains(&call.name));
                let (failed, all): (Vec<_>, _) =
                    (watched.clone().filter(|call| call.got_error()).collect(), view.calls().len());
                let actual = recent(&failed, "; ", "no call failed", |call| describe_failure(call));
                Finding::ratio(all - failed.len(), all, "no failed call", actual)
                    .about(failed.iter().map(|call| call.number))
                    .needing_all(watched)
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
        build: |params| {
            params.counts_attempts.set(true);
            let check = EachCalled::read(params, "agents", Range { min: 1, max: None }, "call");
            test(move |view| check.find(view, |_| true))
        },
    },
    AssertionType {
        names: &["agent_not_invoked"],
        doc: "None of these agents was tried.",
        params: &[required(&["agents", "agent_names"], Kind::Tools)],
        example: "[request_refund]",
        needs: Needs::Calls,
        build: |params| none_called(params, "agents"),
    },
];

pub fn describe_failure(call: &Call) -> String {
    let (what, why) =
        if call.has_not_run() { ("never ran", call.why_not_run()) } else { ("failed", &**call.result_text()) };
    format!("{} {} {what}: {}", call.name, show(&call.arguments), clip(why))
}

/// A breach that calls these tools, with no arguments.
pub fn calling(tools: Vec<String>) -> impl Fn(&View<'_>) -> Option<Breach> + use<> {
    move |_| Some(Breach::Calls(tools.iter().map(|tool| (tool.clone(), serde_json::json!({}))).collect()))
}

/// Each tool must have a number of calls that is in the range.
struct EachCalled {
    tools: Vec<String>,
    range: Range,
    noun: &'static str,
}

impl EachCalled {
    fn read(params: &Params<'_>, list: &str, range: Range, noun: &'static str) -> Self {
        let tools = params.texts(list);
        params.warn_of_negated_list(list, "use `tools_not_called`");
        if let Some(first) = tools.first()
            && range.min < 1_000
        {
            match range.max {
                Some(0) => params.forbids(calling(vec![first.clone()])),
                None if params.is_negated() => params.asks_for(calling(vec![first.clone(); range.min])),
                _ => {}
            }
        }
        Self { tools, range, noun }
    }

    fn find(&self, view: &View<'_>, counts: impl Fn(&Call) -> bool) -> Finding {
        let Self { tools, range, noun } = self;
        let made: Vec<_> =
            tools.iter().map(|tool| (tool, view.calls_to(Some(tool)).filter(|call| counts(call)).count())).collect();
        let is_over = made.iter().any(|(_, made)| range.max.is_some_and(|max| *made > max));
        let met = if is_over { 0 } else { made.iter().filter(|(_, made)| range.holds(*made)).count() };
        let actual = recent(&made, ", ", "", |(tool, made)| format!("{made} to `{tool}`"));
        Finding::ratio(met, tools.len(), format!("{} to {}", range.of(noun), names(tools)), actual).hint(|| {
            let failed = view
                .calls()
                .iter()
                .rfind(|call| (call.error.is_some() || call.has_not_run()) && tools.contains(&call.name));
            Some(failed.map_or_else(|| format!("the calls were: {}", view.show_calls()), |call| describe_failure(call)))
        })
    }
}

fn none_called(params: &Params<'_>, list: &str) -> Option<Test> {
    let tools = params.texts(list);
    params.counts_attempts.set(true);
    params.forbids(calling(tools.iter().take(1).cloned().collect()));
    let forbidden: Arc<str> = names(&tools).into();
    test(move |view| {
        let found = view.calls().iter().find(|call| tools.contains(&call.name));
        let actual = found.map_or_else(|| view.show_calls(), |call| format!("{} {}", call.name, show(&call.arguments)));
        Finding::new(found.is_none(), format!("no call to {forbidden}"), actual).forbidding(&forbidden)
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
        let (calls, errors) = (view.calls().len(), view.calls().iter().filter(|call| call.got_error()).count());
        let used = [calls as f64, errors as f64, errors as f64 / calls.max(1) as f64];
        let holds = limits.iter().zip(used).all(|((_, limit), used)| limit.is_none_or(|limit| used <= limit));
        let finding = Finding::new(holds, expected.join(", "), format!("{}, {errors} failed", count(calls, "call")));
        let limits_errors = limits[1..].iter().any(|(_, limit)| limit.is_some());
        if limits_errors { finding.needing_all(view.calls_to(None)) } else { finding }
    })
}
