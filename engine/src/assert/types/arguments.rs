//! Checks on the arguments of tool calls.

use serde_json::{Value, json};

use super::prelude::*;
use crate::assert::Param;
use crate::matcher::Matcher;
use crate::pattern::Pattern;
use crate::template::go_print;
use crate::trace::Call;
use crate::yaml::Node;

const TOOL_NAME: Param = required(&["tool_name", "tool"], Kind::Tool);

const CALL_KEYS: [&str; 5] = ["name", "arguments", "result", "failed", "state"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["tool_args", "tool_args_session"],
        doc: "**Some** call to the tool has arguments that match.",
        params: &[TOOL_NAME, required(&["expected_args", "args"], Kind::Matcher)],
        example: "{tool_name: lookup_order, expected_args: {id: A1}}",
        needs: Needs::Calls,
        build: |params| {
            let (tool, wanted) =
                (params.text("tool_name")?, Expected::read(params, params.node("expected_args")?, false)?);
            test(move |view| some_call(view, &tool, &wanted.to_string(), |call| wanted.check(&call.arguments)))
        },
    },
    AssertionType {
        names: &["tool_calls_with_args"],
        doc: "The tool, or some tool, was called, and **every** such call meets all that is given: `expected_args`, a \
              regular expression for each argument in `args_match`, and the checks on its result.",
        params: &[
            optional(&["tool_name", "tool"], Kind::Tool),
            optional(&["expected_args", "args"], Kind::Matcher),
            optional(&["args_match"], Kind::Map),
            optional(&["result_includes"], Kind::Texts),
            optional(&["result_matches"], Kind::Regex),
            optional(&["no_error"], Kind::Flag),
        ],
        example: "{tool_name: request_refund, expected_args: {amount: {$lt: 200}}}",
        needs: Needs::Calls,
        build: every_call,
    },
    AssertionType {
        names: &["tool_args_excluded_session", "tools_not_called_with_args"],
        doc: "No call to the tool has an argument that matches the one of its name. A list gives alternatives.",
        params: &[TOOL_NAME, required(&["excluded_args", "forbidden_args"], Kind::Map)],
        example: "{tool_name: request_refund, excluded_args: {id: [A2, A3]}}",
        needs: Needs::Calls,
        build: excluded,
    },
    AssertionType {
        names: &["tool_calls"],
        doc: "The list of calls matches. Each is `{name, arguments, result, failed, state}`; the workflow's own tools \
              are left out.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "[{name: lookup_order, arguments: {id: A1}}, {name: request_refund}]",
        needs: Needs::Calls,
        build: |params| {
            let matcher = params.matcher(params.node("matcher")?)?;
            check_call_names(params, params.node("matcher")?);
            params.supplies_keys(&CALL_KEYS);
            test(move |view| {
                let own: Vec<_> = view.calls().iter().filter(|call| !call.name.starts_with("workflow__")).collect();
                let describe = |call: &&Call| {
                    let Call { name, arguments, result, state, .. } = call;
                    json!({"name": name, "arguments": arguments, "result": result, "failed": call.failed(), "state": state})
                };
                let calls: Value = own.iter().map(describe).collect();
                // A failure is expected only if the matcher would not also take that call as a success.
                let is_expected = |(index, call): &(usize, &&Call)| {
                    call.failed() && {
                        let mut otherwise = calls.clone();
                        otherwise[index]["failed"] = false.into();
                        otherwise[index]["result"] = Value::Null;
                        matcher.check(&otherwise).is_err()
                    }
                };
                super::business::matches(&matcher, "calls", &calls)
                    .about(own.iter().enumerate().filter(is_expected).map(|(_, call)| call.number))
            })
        },
    },
    AssertionType {
        names: &["invariant_fields_preserved"],
        doc: "Once a call to the tool has one of these arguments, every later call has it, with the same value. Scores \
              the share of fields.",
        params: &[required(&["tool", "tool_name"], Kind::Tool), required(&["fields"], Kind::Texts)],
        example: "{tool: request_refund, fields: [id]}",
        needs: Needs::Calls,
        build: |params| {
            let (tool, fields) = (params.text("tool")?, params.texts("fields"));
            params.each("fields").into_iter().for_each(|field| params.known_argument(&tool, field));
            test(move |view| {
                let breach = |field: &String| {
                    let mut values = view.calls_to(Some(&tool)).map(|call| call.arguments.get(field));
                    let first = values.find_map(|value| value)?;
                    let later = values.find(|value| value.is_none_or(|value| !crate::matcher::equal(first, value)))?;
                    Some(format!("`{field}` was {}, then {}", show(first), later.map_or("absent".to_owned(), show)))
                };
                let breaches: Vec<_> = fields.iter().filter_map(breach).collect();
                let expected = format!("`{tool}` keeps {}", crate::text::names(&fields));
                Finding::ratio(
                    fields.len() - breaches.len(),
                    fields.len(),
                    expected,
                    recent(&breaches, "; ", "kept", String::clone),
                )
            })
        },
    },
];

/// What was wanted and what was found.
pub type Difference = (String, String);

/// Holds if `check` accepts some call to `tool`; otherwise shows how the last one differs.
pub fn some_call(
    view: &View<'_>,
    tool: &str,
    wanted: &str,
    check: impl Fn(&Call) -> Result<(), Difference>,
) -> Finding {
    let calls = view.calls_to(Some(tool));
    let expected = format!("`{tool}` with {wanted}");
    // Newest first, since a turn mostly checks its own call.
    match (calls.clone().rfind(|call| check(call).is_ok()), calls.clone().next_back().map(&check)) {
        (Some(call), _) => Finding::new(true, expected, format!("{tool} {}", show(&call.arguments))),
        (None, Some(Err((wanted, found)))) => {
            Finding::new(false, format!("`{tool}` with {wanted}"), found).hint(|| {
                Some(calls.count()).filter(|n| *n > 1).map(|n| format!("that is the last of {n} calls; none matched"))
            })
        }
        _ => Finding::new(false, expected, format!("it was not called; the calls were: {}", view.show_calls())),
    }
}

enum Expected {
    Matcher(Matcher),
    /// Top-level values compare as they print.
    Printed {
        wanted: Value,
        null_is_any: bool,
    },
}

impl Expected {
    fn read(params: &Params<'_>, node: Node<'_>, null_is_any: bool) -> Option<Self> {
        if params.dialect.compare_as_printed {
            if node.is_map() && node.entries().next().is_none() {
                node.warn("this checks no argument");
            }
            node.object().map(|wanted| Self::Printed { wanted, null_is_any })
        } else {
            params.matcher(node).map(Self::Matcher)
        }
    }

    fn check(&self, arguments: &Value) -> Result<(), Difference> {
        let (wanted, null_is_any) = match self {
            Self::Matcher(matcher) => return matcher.check(arguments).map_err(|found| found.describe("arguments")),
            Self::Printed { wanted, null_is_any } => (wanted.as_object().into_iter().flatten(), *null_is_any),
        };
        for (key, wanted) in wanted {
            let found = arguments.get(key);
            if !found.is_some_and(|found| null_is_any && wanted.is_null() || go_print(found) == go_print(wanted)) {
                return Err(difference(key, &show(wanted), found));
            }
        }
        Ok(())
    }
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Matcher(matcher) => matcher.fmt(f),
            Self::Printed { wanted, .. } => f.write_str(&show(wanted)),
        }
    }
}

fn difference(key: &str, wanted: &str, found: Option<&Value>) -> Difference {
    (format!("arguments.{key} = {wanted}"), format!("arguments.{key} = {}", found.map_or("(absent)".to_owned(), show)))
}

pub const CONSTRAINT_KEYS: [&str; 5] = ["expected_args", "args_match", "result_includes", "result_matches", "no_error"];

/// What one call must be like.
pub struct Constraints {
    arguments: Option<Expected>,
    argument_patterns: Vec<(String, Pattern)>,
    result_needles: Vec<Needle>,
    result_pattern: Option<Pattern>,
    no_error: bool,
}

impl Constraints {
    pub fn read<'a>(params: &Params<'_>, get: impl Fn(&str) -> Option<Node<'a>>) -> Self {
        if ["result_includes", "result_matches", "no_error"].into_iter().any(|key| get(key).is_some()) {
            params.also_needs(Needs::Results);
        }
        let patterns = &params.vocabulary.patterns;
        let argument_patterns = get("args_match").into_iter().flat_map(Node::entries);
        Self {
            arguments: get("expected_args").and_then(|node| Expected::read(params, node, true)),
            argument_patterns: argument_patterns
                .filter_map(|(key, _, node)| Some((key.to_owned(), patterns.read(node)?)))
                .collect(),
            result_needles: get("result_includes")
                .into_iter()
                .flat_map(Node::each)
                .filter_map(|n| Needle::read(n, false))
                .collect(),
            result_pattern: get("result_matches").and_then(|node| patterns.read(node)),
            no_error: get("no_error").and_then(Node::flag) == Some(true),
        }
    }

    pub fn check(&self, call: &Call) -> Result<(), Difference> {
        self.arguments.iter().try_for_each(|expected| expected.check(&call.arguments))?;
        for (key, pattern) in &self.argument_patterns {
            let found = call.arguments.get(key);
            if !found.is_some_and(|found| pattern.is_match(&go_print(found))) {
                return Err(difference(key, &pattern.to_string(), found));
            }
        }
        let result = || quote(call.result_text());
        if let Some(needle) = self.result_needles.iter().find(|needle| !needle.is_in(call.result_text())) {
            return Err((format!("a result with {}", Needle::list([needle], "")), result()));
        }
        if let Some(pattern) = self.result_pattern.as_ref().filter(|pattern| !pattern.is_match(call.result_text())) {
            return Err((format!("a result that matches {pattern}"), result()));
        }
        if self.no_error && call.failed() { Err(("no error".to_owned(), result())) } else { Ok(()) }
    }
}

fn every_call(params: &Params<'_>) -> Option<Test> {
    let tool = params.text("tool_name");
    if tool.is_none() && CONSTRAINT_KEYS.iter().all(|key| params.node(key).is_none()) {
        return params.nothing_to_check("`tool_name`, or something that the calls must meet");
    }
    let constraints = Constraints::read(params, |key| params.node(key));
    let every = format!("every call to {}", tool.as_deref().map_or("any tool".to_owned(), |tool| format!("`{tool}`")));
    test(move |view| {
        let calls = view.calls_to(tool.as_deref());
        match calls.clone().enumerate().find_map(|(index, call)| Some((index, constraints.check(call).err()?))) {
            Some((index, (wanted, found))) => {
                Finding::new(false, format!("{every} with {wanted}"), format!("call {}: {found}", index + 1))
            }
            None => {
                let made = calls.count();
                Finding::new(made > 0, format!("{every} as given, and at least one"), count(made, "call"))
            }
        }
    })
}

/// Goes down through lists and operators to each matcher of one call.
fn check_call_names(params: &Params<'_>, node: Node<'_>) {
    if node.is_list() {
        node.items().for_each(|item| check_call_names(params, item));
    }
    for (name, key, value) in Some(node).filter(|node| node.is_map()).into_iter().flat_map(Node::entries) {
        match name {
            "name" => params.known_tool(value),
            "state" if !value.tree.is_null() => params.known(value, "state", &params.vocabulary.states),
            "$length" => {}
            _ if name.starts_with('$') => check_call_names(params, value),
            _ => params.known(key, "key of a call", &CALL_KEYS.map(str::to_owned)),
        }
    }
}

fn excluded(params: &Params<'_>) -> Option<Test> {
    let (tool, node) = (params.text("tool_name")?, params.node("excluded_args")?);
    let mut forbidden = Vec::new();
    for (name, key, values) in node.entries() {
        params.known_argument(&tool, key);
        if values.each().next().is_none() {
            params.cannot_fail(&format!("no value of `{name}` is listed"));
        }
        for value in values.each().chain(values.is_list().then_some(values)) {
            let matcher = if params.dialect.compare_as_printed {
                None
            } else {
                Matcher::read(value, &params.vocabulary.patterns)
            };
            forbidden.push((name.to_owned(), go_print(&value.json()), matcher));
        }
    }
    if node.entries().next().is_none() {
        return params.nothing_to_check("an argument in `excluded_args`");
    }
    let expected = format!("no call to `{tool}` with any of {}", show(&node.json()));
    test(move |view| {
        let is_forbidden = |call: &&Call| {
            forbidden.iter().any(|(name, printed, matcher)| {
                call.arguments.get(name).is_some_and(|sent| {
                    matcher.as_ref().map_or_else(|| go_print(sent) == *printed, |matcher| matcher.check(sent).is_ok())
                })
            })
        };
        let found = view.calls_to(Some(&tool)).find(is_forbidden);
        Finding::new(found.is_none(), &expected, found.map_or("none".to_owned(), |call| show(&call.arguments)))
    })
}
