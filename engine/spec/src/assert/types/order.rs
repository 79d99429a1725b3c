//! Checks on the order of tool calls.

use super::call_constraints::{CONSTRAINT_KEYS, Constraints};
use super::calls::calling;
use super::prelude::*;

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["tool_call_sequence"],
        doc: "These tools were called in this order; other calls may come between. Scores the share reached.",
        params: &[required(&["sequence"], Kind::Tools)],
        example: "[lookup_order, request_refund]",
        needs: Needs::Calls,
        build: |params| {
            let sequence = params.texts("sequence");
            params.asks_for(calling(sequence.clone()));
            test(move |view| in_order(&sequence, view.calls().iter().map(|call| call.name.as_str()), view.show_calls()))
        },
    },
    AssertionType {
        names: &["tool_call_chain"],
        doc: "Each step takes the next call to its `tool`, which must meet the step's `expected_args`, `args_match`, \
              `result_includes`, `result_matches` and `no_error`. Scores the share of steps met.",
        params: &[required(&["steps"], Kind::Maps)],
        example: "[{tool: lookup_order, no_error: true}, {tool: request_refund, args_match: {id: '^A'}}]",
        needs: Needs::Calls,
        build: chain,
    },
    AssertionType {
        names: &["tool_anti_pattern"],
        doc: "No pattern's `sequence` of tools occurs, even with other calls between. Its `message` is shown if it does.",
        params: &[required(&["patterns"], Kind::Maps)],
        example: "[{sequence: [request_refund, lookup_order], message: Look the order up first}]",
        needs: Needs::Calls,
        build: anti_pattern,
    },
    AssertionType {
        names: &["tool_no_repeat"],
        doc: "None of these tools, or of all, is called more than `max_repeats` (1) times in a row.",
        params: &[optional(&["tools", "tool_names"], Kind::Tools), optional(&["max_repeats"], Kind::Count)],
        example: "{max_repeats: 2}",
        needs: Needs::Calls,
        build: |params| {
            let (tools, most) = (params.texts("tools"), params.count("max_repeats").unwrap_or(1));
            if let Some(tool) = tools.first().or(params.vocabulary.tools.first())
                && most < 1_000
            {
                params.forbids(calling(vec![tool.clone(); most + 1]));
            }
            test(move |view| {
                let mut runs = view.calls().chunk_by(|a, b| a.name == b.name);
                let found = runs.find(|run| run.len() > most && (tools.is_empty() || tools.contains(&run[0].name)));
                let actual = found.map_or_else(
                    || view.show_calls(),
                    |run| format!("`{}` {} in a row", run[0].name, count(run.len(), "time")),
                );
                Finding::new(found.is_none(), format!("no tool more than {} in a row", count(most, "time")), actual)
            })
        },
    },
];

/// How much of `wanted` is a subsequence of `seen`.
fn reached<'a>(wanted: &[String], mut seen: impl Iterator<Item = &'a str>) -> usize {
    wanted.iter().take_while(|name| seen.any(|seen| seen == *name)).count()
}

pub fn in_order<'a>(wanted: &[String], seen: impl Iterator<Item = &'a str>, actual: String) -> Finding {
    let met = reached(wanted, seen);
    Finding::ratio(met, wanted.len(), format!("in this order: {}", wanted.join(", ")), actual).hint(|| {
        let after = met.checked_sub(1).map(|last| format!(" after `{}`", wanted[last])).unwrap_or_default();
        Some(format!("position {} is missing: no `{}` came{after}", met + 1, wanted[met]))
    })
}

fn chain(params: &Params<'_>) -> Option<Test> {
    let known = [&["tool"][..], &CONSTRAINT_KEYS].concat();
    let read = |node| {
        let fields = params.fields(node, &known)?;
        params.known_tool(fields.require("tool")?);
        Some((fields.string("tool")?, Constraints::read(params, fields.text("tool"), |key| fields.get(key))))
    };
    let steps: Vec<_> = params.each("steps").into_iter().filter_map(read).collect();
    let expected = format!("in this order: {}", recent(&steps, ", ", "", |(tool, _)| tool.clone()));
    test(move |view| {
        let mut calls = view.calls().iter();
        let broken = steps.iter().enumerate().find_map(|(index, (tool, constraints))| {
            let (fault, doubt) = match calls.find(|call| call.name == *tool) {
                Some(call) => {
                    let Difference { expected, actual, doubt } = constraints.check(call).err()?;
                    (format!("wanted {expected}, found {actual}"), doubt)
                }
                None => (format!("no further call; the calls were: {}", view.show_calls()), None),
            };
            Some((index, format!("position {} (`{tool}`): {fault}", index + 1), doubt))
        });
        let (met, actual, doubt) = broken.unwrap_or_else(|| (steps.len(), view.show_calls(), None));
        Finding { doubt, ..Finding::ratio(met, steps.len(), &expected, actual) }
    })
}

fn anti_pattern(params: &Params<'_>) -> Option<Test> {
    let read = |node| {
        let fields = params.fields(node, &["sequence", "message"])?;
        let sequence =
            fields.get("sequence").or_else(|| node.refuse(Code::Missing, "this pattern has no `sequence`"))?;
        sequence.each().for_each(|tool| params.known_tool(tool));
        let tools = Some(sequence.strings()).filter(|tools| !tools.is_empty());
        Some((tools.or_else(|| sequence.refuse(Code::Missing, "this sequence is empty"))?, fields.string("message")))
    };
    let patterns: Vec<_> = params.each("patterns").into_iter().filter_map(read).collect();
    params.forbids(calling(patterns.first().map(|(tools, _)| tools.clone()).unwrap_or_default()));
    let expected = format!("never {}", recent(&patterns, " nor ", "", |(tools, _)| tools.join(" then ")));
    test(move |view| {
        let called = || view.calls().iter().map(|call| call.name.as_str());
        let found = patterns.iter().find(|(tools, _)| reached(tools, called()) == tools.len());
        Finding::new(found.is_none(), &expected, view.show_calls()).hint(|| found?.1.clone())
    })
}
