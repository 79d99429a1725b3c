//! Checks that a perturbed conversation ends as the plain one does.

use std::collections::BTreeSet;

use runthrough_lang::text::{fold, names, normal};

use super::prelude::*;

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["outcome_equivalent"],
        doc: "By `metric`: the set of tools called is `expected_tools`, the reply is exactly `expected_content`, or the \
              state is `expected_state`.",
        params: &[
            required(&["metric"], Kind::OneOf(&["tool_calls", "content_hash", "final_state"])),
            optional(&["expected_tools"], Kind::Tools),
            optional(&["expected_content"], Kind::Text),
            optional(&["expected_state"], Kind::State),
        ],
        example: "{metric: final_state, expected_state: closed}",
        needs: Needs::Replies,
        build: |params| match params.text("metric")?.as_str() {
            "tool_calls" => same_tools(params, "expected_tools"),
            "final_state" => same_state(params, "expected_state"),
            _ => {
                let content = needed(params, "expected_content")?;
                test(move |view| {
                    let reply = last_reply(view);
                    Finding::new(normal(reply) == normal(&content), quote(&content), quote(reply))
                })
            }
        },
    },
    AssertionType {
        names: &["directional"],
        doc: "By `check`: the set of tools called is `baseline_tools`, the state is `baseline_state`, or the reply \
              shares `threshold` of its words with `baseline_content` (Jaccard overlap, which is the score if there is \
              no threshold).",
        params: &[
            required(&["check"], Kind::OneOf(&["same_tool_calls", "same_outcome", "similar_content"])),
            optional(&["baseline_tools"], Kind::Tools),
            optional(&["baseline_state"], Kind::State),
            optional(&["baseline_content"], Kind::Text),
            optional(&["threshold"], Kind::Number),
        ],
        example: "{check: same_tool_calls, baseline_tools: [lookup_order]}",
        needs: Needs::Replies,
        build: |params| match params.text("check")?.as_str() {
            "same_tool_calls" => same_tools(params, "baseline_tools"),
            "same_outcome" => same_state(params, "baseline_state"),
            _ => similar_content(params),
        },
    },
];

/// The one value that the chosen comparison reads.
fn only<'a>(params: &Params<'a>, name: &str) -> Option<runthrough_lang::yaml::Node<'a>> {
    let all = [
        "expected_tools",
        "expected_content",
        "expected_state",
        "baseline_tools",
        "baseline_content",
        "baseline_state",
    ];
    params.unread(&all.into_iter().filter(|other| *other != name).collect::<Vec<_>>(), "by this comparison");
    params.node(name).or_else(|| params.nothing_to_check(&format!("`{name}`")))
}

fn needed(params: &Params<'_>, name: &str) -> Option<String> {
    only(params, name)?.string()
}

fn last_reply<'a>(view: &View<'a>) -> &'a str {
    view.replies().last().map_or("", |reply| &reply.text)
}

fn same_tools(params: &Params<'_>, name: &str) -> Option<Test> {
    only(params, name)?;
    params.also_needs(Needs::Calls);
    let wanted: BTreeSet<String> = params.texts(name).into_iter().collect();
    test(move |view| {
        let called: BTreeSet<String> = view.calls().iter().map(|call| call.name.clone()).collect();
        Finding::new(called == wanted, format!("calls to these tools alone: {}", names(&wanted)), view.show_calls())
    })
}

fn same_state(params: &Params<'_>, name: &str) -> Option<Test> {
    params.also_needs(Needs::Path);
    let wanted = needed(params, name)?;
    test(move |view| super::workflow::state_is(view, &wanted))
}

fn similar_content(params: &Params<'_>) -> Option<Test> {
    let words = |text: &str| fold(text).split_whitespace().map(str::to_owned).collect::<BTreeSet<_>>();
    let baseline = needed(params, "baseline_content")?;
    let threshold = params.node("threshold").and_then(|node| node.fraction());
    if threshold == Some(0.0) {
        params.cannot_fail("`threshold` is 0");
    }
    test(move |view| {
        let (ours, theirs) = (words(last_reply(view)), words(&baseline));
        let (shared, all) = (ours.intersection(&theirs).count(), ours.union(&theirs).count());
        let actual = format!("{shared} of {all} words shared with {}", quote(last_reply(view)));
        let mut finding = Finding::ratio(shared, all, format!("words like {}", quote(&baseline)), actual);
        if threshold.is_some_and(|threshold| finding.score >= threshold) {
            finding.score = 1.0;
        }
        finding
    })
}
