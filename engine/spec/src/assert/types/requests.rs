//! Checks on what the model was asked.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Json, Severity};

use super::prelude::*;

pub const REQUEST_KEYS: [&str; 6] = ["api", "model", "system", "messages", "tools", "parameters"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["model_request"],
        doc: "**Some** request to the model matches.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{system: {$contains: Ada}}",
        needs: Needs::Requests,
        build: |params| {
            let matcher = read(params)?;
            test(move |view| {
                let differences: Option<Vec<_>> =
                    requests(view).iter().map(|request| difference(&matcher, request)).collect();
                let Some(differences) = differences else {
                    return Finding::new(true, format!("a request with {matcher}"), "one matches");
                };
                let made = differences.len();
                let has_listed_item = requests(view).iter().any(|request| matcher.finds_a_listed_item(request));
                match differences.into_iter().max_by_key(|difference| difference.doubt.is_some()) {
                    Some(shown) => Finding { has_listed_item, ..shown.into() }
                        .hint(|| (made > 1).then(|| format!("that is one of {made} requests; none matched"))),
                    None => Finding::new(false, format!("a request with {matcher}"), "the model was not asked"),
                }
            })
        },
    },
    AssertionType {
        names: &["every_model_request"],
        doc: "There is a request to the model, and **every** one matches.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{tools: {$not: {$contains: request_refund}}}",
        needs: Needs::Requests,
        build: |params| {
            let matcher = read(params)?;
            test(move |view| {
                let all = requests(view);
                let differences =
                    all.iter().zip(1..).filter_map(|(request, number)| Some((difference(&matcher, request)?, number)));
                match differences.min_by_key(|(difference, _)| difference.doubt.is_some()) {
                    Some((shown, number)) => {
                        Finding::from(shown).hint(|| Some(format!("that is request {number} of {}", all.len())))
                    }
                    None => {
                        Finding::new(!all.is_empty(), format!("requests with {matcher}"), count(all.len(), "request"))
                    }
                }
            })
        },
    },
];

fn requests<'a>(view: &View<'a>) -> &'a [Arc<Json>] {
    &view.trace.requests()[view.from.requests..]
}

fn difference(matcher: &Matcher, request: &Json) -> Option<Difference> {
    matcher.check_shared(request).err().map(|mismatch| Difference::of(&mismatch, "request"))
}

fn read(params: &Params<'_>) -> Option<Matcher> {
    let node = params.node("matcher")?;
    check_request_keys(node);
    if !params.vocabulary.any_tool {
        warn_of_unknown_tools(params, node.peek("tools"));
    }
    node.peek("messages").into_iter().for_each(warn_of_system_role);
    warn_of_whole_prompt(params, node);
    let matcher = params.matcher(node)?;
    params.supplies_keys(&[&REQUEST_KEYS[..], &["role", "text"]].concat());
    Some(matcher)
}

/// For a matcher of a whole request.
pub fn check_request_keys(node: Node<'_>) {
    for (name, key, value) in node.entries() {
        match name {
            "$not" | "$exact" if value.is_map() => check_request_keys(value),
            _ if name.starts_with('$') || REQUEST_KEYS.contains(&name) => {}
            _ => key.unknown(Severity::Error, "key of a request", REQUEST_KEYS),
        }
    }
}

/// A tool that must not be offered may be one that the pack does not list, so only a near miss is reported.
fn warn_of_unknown_tools(params: &Params<'_>, tools: Option<Node<'_>>) {
    let Some(node) = tools else { return };
    let known = &params.vocabulary.tools;
    match node.tree.text() {
        Some(name) if !known.has(name) && known.iter().any(|tool| runthrough_lang::text::is_slip_for(name, tool)) => {
            node.unknown(Severity::Warning, "tool", known.iter());
        }
        None => ["$not", "$contains"].into_iter().for_each(|key| warn_of_unknown_tools(params, node.peek(key))),
        Some(_) => {}
    }
}

fn warn_of_system_role(messages: Node<'_>) {
    if let Some(role) = messages.peek("role").filter(|role| matches!(role.tree.text(), Some("system" | "developer"))) {
        role.warn_with_hint(Code::LikelySlip, "no message has this role", "the prompt is under `system`");
    }
    let operators = ["$not", "$contains", "$every"].into_iter().filter_map(|operator| messages.peek(operator));
    operators.chain(messages.each().filter(|_| messages.is_list())).for_each(warn_of_system_role);
}

fn warn_of_whole_prompt(params: &Params<'_>, request: Node<'_>) {
    let system = request.peek("system");
    let forbidden = if params.is_negated() { system } else { system.and_then(|system| system.peek("$not")) };
    if let Some(text) = forbidden.filter(|text| !text.tree.is_null() && text.tree.text().is_some_and(|t| !t.is_empty()))
    {
        let hint = "for a part of it, write `{$contains: TEXT}`; for the whole, `{$exact: TEXT}`";
        text.warn_with_hint(Code::LikelySlip, "this fails only on a prompt that is just this text", hint);
    }
}
