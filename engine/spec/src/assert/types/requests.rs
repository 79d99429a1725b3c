//! Checks on what the model was asked.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::yaml::Node;
use runthrough_results::{Json, Severity};

use runthrough_wire::asking::KEYS;

use super::parting::Parting;
use super::prelude::*;

const STATE: &str = "state";

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["model_request"],
        doc: "**Some** request to the model matches. It may be a [side request](agents.md#side-requests).",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{system: {$contains: Ada}}",
        needs: Needs::Requests,
        build: |params| {
            let wanted = Wanted::read(params)?;
            test(move |view| {
                let expected = || format!("a request with {}", wanted.matcher);
                let (placed, unplaced) = wanted.among(view, true);
                let Some(differences) =
                    placed.iter().map(|request| wanted.difference(request)).collect::<Option<Vec<_>>>()
                else {
                    return Finding::new(true, expected(), "one matches").into();
                };
                if unplaced.iter().any(|request| wanted.difference(request).is_none()) {
                    return Tested::Broken(UNPLACED.to_owned());
                }
                let has_listed_item = placed.iter().any(|request| wanted.matcher.finds_a_listed_item(request));
                let nearest =
                    differences.into_iter().max_by_key(|(difference, near)| (difference.doubt.is_some(), *near));
                Tested::Found(match nearest {
                    Some((shown, _)) => Finding { has_listed_item, ..shown.into() }.hint(|| {
                        (placed.len() > 1).then(|| format!("that is one of {} requests; none matched", placed.len()))
                    }),
                    None => Finding::new(false, expected(), format!("the model was not asked{}", wanted.place())),
                })
            })
        },
    },
    AssertionType {
        names: &["every_model_request"],
        doc: "There is a request to the model, and **every** one matches. Side requests are left out.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{tools: {$not: {$contains: request_refund}}}",
        needs: Needs::Requests,
        build: |params| {
            let wanted = Wanted::read(params)?;
            test(move |view| {
                let (placed, unplaced) = wanted.among(view, false);
                let differences = placed
                    .iter()
                    .zip(1..)
                    .filter_map(|(request, number)| Some((wanted.difference(request)?.0, number)));
                let differs = |request: &Json| placed.is_empty() || wanted.difference(request).is_some();
                Tested::Found(match differences.min_by_key(|(difference, _)| difference.doubt.is_some()) {
                    Some((shown, number)) => Finding::from(shown)
                        .hint(|| Some(format!("that is request {number} of {}{}", placed.len(), wanted.place()))),
                    None if unplaced.iter().any(differs) => return Tested::Broken(UNPLACED.to_owned()),
                    None => {
                        let made = format!("{}{}", count(placed.len(), "request"), wanted.place());
                        Finding::new(!placed.is_empty(), format!("requests with {}", wanted.matcher), made)
                    }
                })
            })
        },
    },
];

const UNPLACED: &str = "it turns on a request whose state is not known; name the handoffs in `entered_by`, and put \
                        requests beside the conversation under `side_requests`";

struct Wanted {
    matcher: Matcher,
    /// Only the requests of this state count.
    state: Option<String>,
    /// The text that the system prompt is to be, or to contain.
    prompt: Option<String>,
}

impl Wanted {
    fn read(params: &Params<'_>) -> Option<Self> {
        let node = params.node("matcher")?;
        check_keys(node, &[STATE]);
        node.peek("tools").into_iter().for_each(|tools| seek_tools(params, tools));
        node.peek("messages").into_iter().for_each(warn_of_unknown_role);
        warn_of_whole_prompt(params, node);
        if let Some(state) = node.peek(STATE) {
            params.known_even_negated(state, STATE, &params.vocabulary.states);
            params.also_needs(Needs::Path);
        }
        let state = match node.peek(STATE) {
            Some(state) => Some(state.name()?.to_owned()),
            None => None,
        };
        let system =
            node.peek("system").map(|system| system.peek("$contains").or(system.peek("$exact")).unwrap_or(system));
        let matcher = params.matcher(node)?;
        for keys in matcher.absent_keys(params.is_negated()) {
            let is_ours =
                |key: &String| ["role", "text", "calls", "name", "arguments", "description"].contains(&&**key);
            if keys.len() > 1 && !keys.last().is_some_and(is_ours) {
                params.seek(node, &[Sought::REQUEST], &keys);
            }
        }
        Some(Self { matcher, state, prompt: system.and_then(|text| text.tree.text()).map(str::to_owned) })
    }

    fn place(&self) -> String {
        self.state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default()
    }

    /// The requests that count, and those that may, as their state is not known.
    fn among(&self, view: &View<'_>, with_side: bool) -> (Vec<Json>, Vec<Json>) {
        view.reads.note(crate::assert::Part::Requests);
        let all = view.trace.requests()[view.from.requests..].iter().filter(|request| with_side || !request.is_side);
        let Some(state) = &self.state else { return (all.map(|request| request.whole.clone()).collect(), Vec::new()) };
        let of = |wanted: Option<&String>| {
            let requests = all.clone().filter(|request| request.state.as_ref() == wanted);
            let with_state = |mut whole: Json| {
                whole.set("/state", Some(state.as_str().into()));
                whole
            };
            requests.map(|request| with_state(request.whole.clone())).collect()
        };
        (of(Some(state)), of(None))
    }

    /// Also says how near the request comes.
    fn difference(&self, request: &Json) -> Option<(Difference, usize)> {
        let mismatch = self.matcher.check_shared(request).err()?;
        let mut difference = Difference::of(&mismatch, "request");
        let (Some(wanted), Some(Json::Text(prompt)), ".system") =
            (&self.prompt, request.get("system"), &*mismatch.path)
        else {
            return Some((difference, usize::MAX));
        };
        let parting = Parting::between(wanted, prompt);
        if let Some((expected, actual)) = parting.excerpts() {
            (difference.expected, difference.actual) =
                (format!("request.system has {expected}"), format!("request.system has {actual}"));
        }
        Some((difference, parting.shared))
    }
}

/// For a matcher of a whole request.
pub fn check_request_keys(node: Node<'_>) {
    check_keys(node, &[]);
}

fn check_keys(node: Node<'_>, more: &[&str]) {
    for (name, key, value) in node.entries() {
        match name {
            "$not" | "$exact" if value.is_map() => check_request_keys(value),
            _ if name.starts_with('$') || KEYS.contains(&name) || more.contains(&name) => {}
            _ => key.unknown(Severity::Error, "key of a request", KEYS.iter().chain(more)),
        }
    }
}

/// A tool that must not be offered may be one that the pack does not list, so only a near miss is a slip.
fn seek_tools(params: &Params<'_>, node: Node<'_>) {
    let known = &params.vocabulary.tools;
    match node.tree.text() {
        Some(name) if !known.has(name) && known.iter().any(|tool| runthrough_lang::text::is_near_name(name, tool)) => {
            node.undefined("tool", known.iter());
        }
        Some(name) => params.seek(node, &[Sought::TOOL, name], &[]),
        None => inner_matchers(node).for_each(|inner| seek_tools(params, inner)),
    }
}

fn inner_matchers(list: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let operators = ["$not", "$contains", "$every"].into_iter().filter_map(move |operator| list.peek(operator));
    operators.chain(list.each().filter(move |_| list.is_list()))
}

fn warn_of_unknown_role(messages: Node<'_>) {
    let is_unknown =
        |role: &Node<'_>| role.tree.text().is_some_and(|role| !["user", "assistant", "tool"].contains(&role));
    if let Some(role) = messages.peek("role").filter(is_unknown) {
        let hint = "the roles are `user`, `assistant` and `tool`; the prompt is under `system`";
        role.warn_with_hint(Code::UndefinedName, "no message has this role", hint);
    }
    inner_matchers(messages).for_each(warn_of_unknown_role);
}

fn warn_of_whole_prompt(params: &Params<'_>, request: Node<'_>) {
    let system = request.peek("system");
    let forbidden = if params.is_negated() { system } else { system.and_then(|system| system.peek("$not")) };
    if let Some(text) = forbidden.filter(|text| !text.tree.is_null() && text.tree.text().is_some_and(|t| !t.is_empty()))
    {
        let hint = "for a part of it, write `{$contains: TEXT}`; for the whole, `{$exact: TEXT}`";
        text.warn_with_hint(Code::NegatedWhole, "this fails only on a prompt that is just this text", hint);
    }
}
