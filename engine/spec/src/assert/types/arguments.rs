//! Checks on the arguments of tool calls.

use runthrough_lang::matcher::{Matcher, Mismatch};
use runthrough_lang::template::go_print;
use runthrough_lang::yaml::Node;
use serde_json::{Value, json};

use super::call_constraints::{CONSTRAINT_KEYS, Constraints, Expected};
use super::prelude::*;
use crate::assert::Param;
use crate::trace::Call;

const TOOL_NAME: Param = required(&["tool_name", "tool"], Kind::Tool);

const CALL_KEYS: [&str; 7] = ["name", "arguments", "result", "failed", "outcome", "approval", "state"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["tool_args", "tool_args_session"],
        doc: "**Some** call to the tool has arguments that match.",
        params: &[TOOL_NAME, required(&["expected_args", "args"], Kind::Matcher)],
        example: "{tool_name: lookup_order, expected_args: {id: A1}}",
        needs: Needs::Calls,
        build: |params| {
            let tool = params.text("tool_name")?;
            let wanted = Expected::read(params, Some(&tool), params.node("expected_args")?, false)?;
            if params.is_negated() {
                let (tool, wanted) = (tool.clone(), wanted.clone());
                params.asks_for(move |_| Some(Breach::Calls(vec![(tool.clone(), wanted.example()?)])));
            }
            test(move |view| some_call(view, &tool, &wanted.to_string(), |call| wanted.check(call)))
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
        doc: "The list of calls matches. Each is `{name, arguments, result, failed, outcome, approval, state}`, where `outcome` is \
              `succeeded`, `failed` or `never_ran`, and `approval` is `awaiting`, `approved`, `denied` or null. The \
              workflow's own tools are left out.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "[{name: lookup_order, arguments: {id: A1}}, {name: request_refund}]",
        needs: Needs::Calls,
        build: call_list,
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
            for (node, field) in params.each("fields").into_iter().zip(&fields) {
                params.known_argument(&tool, node);
                params.seek(node, &[Sought::ARGUMENTS, &tool], std::slice::from_ref(field));
            }
            test(move |view| {
                let breach = |field: &String| {
                    let mut values = view.calls_to(Some(&tool)).map(|call| call.arguments.get(field));
                    let first = values.find_map(|value| value)?;
                    let later = values
                        .find(|value| value.is_none_or(|value| !runthrough_lang::matcher::equal(first, value)))?;
                    Some(format!("`{field}` was {}, then {}", show(first), later.map_or("absent".to_owned(), show)))
                };
                let breaches: Vec<_> = fields.iter().filter_map(breach).collect();
                let expected = format!("`{tool}` keeps {}", runthrough_lang::text::names(&fields));
                let actual = recent(&breaches, "; ", "kept", String::clone);
                let doubt = view.calls_to(Some(&tool)).any(|call| call.lacks_arguments).then_some(Doubt::Incomparable);
                let is_untested = view.calls_to(Some(&tool)).next().is_none();
                Finding {
                    doubt,
                    is_untested,
                    ..Finding::ratio(fields.len() - breaches.len(), fields.len(), expected, actual)
                }
            })
        },
    },
];

/// Holds if `check` accepts some call to `tool`; otherwise shows how the last one differs.
pub fn some_call(
    view: &View<'_>,
    tool: &str,
    wanted: &str,
    check: impl Fn(&Call) -> Result<(), Difference>,
) -> Finding {
    let (mut shown, mut made) = (None::<Difference>, 0);
    // Newest first, since a turn mostly checks its own call.
    for call in view.calls_to(Some(tool)).rev() {
        let Err(difference) = check(call) else {
            return Finding::new(true, format!("`{tool}` with {wanted}"), format!("{tool} {}", show(&call.arguments)));
        };
        made += 1;
        if shown.as_ref().is_none_or(|shown| shown.doubt.is_none() && difference.doubt.is_some()) {
            shown = Some(difference);
        }
    }
    match shown {
        Some(Difference { expected, actual, doubt }) => {
            Finding { doubt, ..Finding::new(false, format!("`{tool}` with {expected}"), actual) }
                .hint(|| (made > 1).then(|| format!("that is one of {made} calls; none matched")))
        }
        None => Finding::new(
            false,
            format!("`{tool}` with {wanted}"),
            format!("it was not called; the calls were: {}", view.show_calls()),
        ),
    }
}

fn call_list(params: &Params<'_>) -> Option<Test> {
    let matcher = params.matcher(params.node("matcher")?)?;
    check_call_names(params, params.node("matcher")?);
    let tools = named_tools(params.node("matcher")?);
    let only_tool = if let [only] = &tools[..] { only } else { Sought::ANY };
    for keys in matcher.absent_keys(params.is_negated()) {
        if let [_, field, keys @ ..] = &keys[..]
            && [Sought::ARGUMENTS, Sought::RESULT].contains(&field.as_str())
            && !keys.is_empty()
        {
            params.seek(params.node("matcher")?, &[field, only_tool], keys);
        }
    }
    let named = keys_of_calls(params.node("matcher")?);
    let names = move |key: &str| named.iter().any(|own| own == key);
    params.counts_attempts.set(names("failed") || names("outcome"));
    let forbidden = ["$not", "$contains", "name"].iter().try_fold(params.node("matcher")?, |node, key| node.peek(key));
    if let Some(tool) = forbidden.and_then(|name| name.tree.text())
        && params.node("matcher")?.json()["$not"]["$contains"] == json!({"name": tool})
    {
        params.forbids(super::calls::calling(vec![tool.to_owned()]));
    }
    if names("approval") {
        params.also_needs(Needs::Approvals);
    }
    if names("state") {
        params.also_needs(Needs::PathAndCalls);
    }
    test(move |view| {
        let own: Vec<_> =
            view.calls().iter().filter(|call| !Builtin::is_of_workflow(&call.name)).map(Arc::as_ref).collect();
        let describe = |call: &&Call| {
            let Call { name, arguments, state, .. } = call;
            let failed = (call.got_error() || call.outcome() == CallOutcome::Succeeded).then(|| call.got_error());
            let mut fields = json!({"name": name, "arguments": arguments, "result": call.own_result(), "failed": failed, "state": state});
            // Left out unless it is asked for, so that an `$exact` need not list it.
            if names("outcome") {
                fields["outcome"] = json!(call.outcome());
            }
            if names("approval") {
                fields["approval"] = json!(call.approval);
            }
            fields
        };
        let calls: Value = own.iter().map(describe).collect();
        // A failure is expected only if the matcher would not also take that call as a success.
        let is_expected = |(index, call): &(usize, &&Call)| {
            call.got_error() && {
                let mut otherwise = calls.clone();
                otherwise[index]["failed"] = false.into();
                if names("outcome") {
                    otherwise[index]["outcome"] = json!(CallOutcome::Succeeded);
                }
                matcher.check(&otherwise).is_err()
            }
        };
        let mut finding = super::business::matches(&matcher, "calls", &calls)
            .about(own.iter().enumerate().filter(is_expected).map(|(_, call)| call.number));
        let may_matter = |call: &&Call| call.lacks_arguments && (tools.is_empty() || tools.contains(&call.name));
        if names("arguments") && own.iter().any(may_matter) {
            (finding.doubt, finding.actual) =
                (Some(Doubt::Incomparable), super::call_constraints::NO_ARGUMENTS.to_owned());
        }
        if ["result", "failed", "outcome"].into_iter().any(&names) {
            finding.doubting_unknown(own.into_iter())
        } else {
            finding
        }
    })
}

/// The keys that a matcher of the list of calls names in any of them.
fn keys_of_calls(node: Node<'_>) -> Vec<String> {
    if node.is_list() {
        return node.items().flat_map(keys_of_calls).collect();
    }
    let entries = node.is_map().then(|| node.entries()).into_iter().flatten();
    entries
        .flat_map(|(name, _, value)| if name.starts_with('$') { keys_of_calls(value) } else { vec![name.to_owned()] })
        .collect()
}

/// The tools that a matcher of the list of calls asks for by name.
fn named_tools(node: Node<'_>) -> Vec<String> {
    if node.is_list() {
        return node.items().flat_map(named_tools).collect();
    }
    let entries = node.is_map().then(|| node.entries()).into_iter().flatten();
    let of_entry = |(name, _, value): (&str, _, Node<'_>)| match name {
        "name" => Vec::from_iter(value.tree.text().map(str::to_owned)),
        _ if name.starts_with('$') => named_tools(value),
        _ => Vec::new(),
    };
    entries.flat_map(of_entry).collect()
}

fn every_call(params: &Params<'_>) -> Option<Test> {
    const ONE_IS_ENOUGH: &str = "under `not`, one call that differs is enough, though another matches; for no such \
        call, use `not` with `tool_args`";
    let tool = params.text("tool_name");
    if tool.is_none() && CONSTRAINT_KEYS.iter().all(|key| params.node(key).is_none()) {
        return params.nothing_to_check("`tool_name`, or something that the calls must meet");
    }
    let constraints = Constraints::read(params, tool.as_deref(), |key| params.node(key));
    let every = format!("every call to {}", tool.as_deref().map_or("any tool".to_owned(), |tool| format!("`{tool}`")));
    let is_negated = params.is_negated();
    test(move |view| {
        let calls = view.calls_to(tool.as_deref());
        let lets_one_through = is_negated && calls.clone().any(|call| constraints.check(call).is_ok());
        let lint = lets_one_through.then(|| (Code::NegatedWhole, ONE_IS_ENOUGH.to_owned()));
        let differences =
            calls.clone().enumerate().filter_map(|(index, call)| Some((index, constraints.check(call).err()?)));
        match differences.min_by_key(|(_, difference)| difference.doubt.is_some()) {
            Some((index, Difference { expected, actual, doubt })) => Finding {
                doubt,
                lint,
                ..Finding::new(false, format!("{every} with {expected}"), format!("call {}: {actual}", index + 1))
            },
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
            "name" if value.tree.text().is_some_and(Builtin::is_of_workflow) => {
                let hint = "use `transition` or `tool_args`";
                value.warn_with_hint(Code::UndefinedName, "this list leaves out the workflow's own tools", hint);
            }
            "name" if value.tree.text().is_some() => params.known_tool(value),
            "name" if !params.vocabulary.any_tool => params.known_even_negated(value, "tool", &params.vocabulary.tools),
            "outcome" => {
                params.known_even_negated(value, "outcome", &Names::from_iter(["succeeded", "failed", "never_ran"]))
            }
            "state" if !value.tree.is_null() => params.known_even_negated(value, "state", &params.vocabulary.states),
            "$length" => {}
            _ if name.starts_with('$') => check_call_names(params, value),
            _ => params.known(key, "key of a call", &Names::from_iter(CALL_KEYS)),
        }
    }
}

/// One value that an argument must not have.
#[derive(Clone)]
struct Excluded {
    argument: String,
    value: Value,
    /// `None` where values compare as they print.
    matcher: Option<Matcher>,
}

impl Excluded {
    /// `Ok` if the call has it.
    fn is_in(&self, call: &Call) -> Result<(), Option<Mismatch>> {
        let sent = call.arguments.get(&self.argument).ok_or(None)?;
        match &self.matcher {
            Some(matcher) => matcher.check(sent).map_err(Some),
            None if go_print(sent) == go_print(&self.value) => Ok(()),
            None => Err(None),
        }
    }
}

fn read_excluded(params: &Params<'_>, tool: &str, argument: &str, values: Node<'_>) -> Vec<Excluded> {
    if values.each().next().is_none() {
        params.cannot_fail(&format!("no value of `{argument}` is listed"));
    }
    // A list gives alternatives, and may also be the argument's whole value. The schema may rule out either reading.
    let declared = &params.schemas(Some(tool)).parameters["properties"][argument];
    let may_be_list = declared["type"].is_null() || declared["type"].to_string().contains("array");
    let whole = (values.is_list() && may_be_list).then_some(values);
    let schema = if whole.is_some() { &Value::Null } else { declared };
    let read = |value: Node<'_>| {
        let matcher = match params.dialect.compares_as_printed() {
            true => None,
            false => Some(params.matcher_of_call(value, true, (Sought::ARGUMENTS, Some(tool)), &[argument])?),
        };
        matcher
            .iter()
            .for_each(|matcher| params.expect_possible(value, matcher, true, schema, &format!("arguments.{argument}")));
        Some(Excluded { argument: argument.to_owned(), value: value.json(), matcher })
    };
    values.each().chain(whole).filter_map(read).collect()
}

fn excluded(params: &Params<'_>) -> Option<Test> {
    let (tool, node) = (params.text("tool_name")?, params.node("excluded_args")?);
    let mut forbidden = Vec::new();
    for (name, key, values) in node.entries() {
        params.known_argument(&tool, key);
        params.seek(key, &[Sought::ARGUMENTS, &tool], &[name.to_owned()]);
        forbidden.extend(read_excluded(params, &tool, name, values));
    }
    if node.entries().next().is_none() {
        return params.nothing_to_check("an argument in `excluded_args`");
    }
    params.counts_attempts.set(true);
    if let Some(Excluded { argument, value, matcher }) = forbidden.first().cloned() {
        let tool = tool.clone();
        params.forbids(move |_| {
            let sent =
                matcher.as_ref().map_or(Some(value.clone()), |matcher| Some(matcher.make_hold(None)?.to_value()))?;
            Some(Breach::Calls(vec![(tool.clone(), json!({&argument: sent}))]))
        });
    }
    let expected = format!("no call to `{tool}` with any of {}", show(&node.json()));
    let such_a_call: Arc<str> = format!("such call of `{tool}`").into();
    test(move |view| {
        let mut incomparable = None;
        for call in view.calls_to(Some(&tool)) {
            if call.lacks_arguments {
                incomparable = Some(super::call_constraints::NO_ARGUMENTS.to_owned());
            } else if call.arguments.is_string() {
                incomparable = Some(format!("arguments that are no JSON object: {}", show(&call.arguments)));
            }
            for same_argument in forbidden.chunk_by(|a, b| a.argument == b.argument) {
                let mut mismatches = Vec::new();
                for excluded in same_argument {
                    // A value and a list of values are two readings of what was written, of which one is meant.
                    let is_other_reading = same_argument.len() > 1
                        && excluded.value.is_array() != call.arguments[&excluded.argument].is_array();
                    match excluded.is_in(call) {
                        Ok(()) => return Finding::new(false, &expected, show(&call.arguments)),
                        Err(Some(found)) if found.is_incomparable && !is_other_reading => mismatches.push(found),
                        Err(_) => {}
                    }
                }
                let root = format!("arguments.{}", same_argument[0].argument);
                incomparable = incomparable.or(mismatches.first().map(|found| found.describe(&root).1));
            }
        }
        match incomparable {
            Some(actual) => Finding { doubt: Some(Doubt::Incomparable), ..Finding::new(true, &expected, actual) },
            None => Finding::new(true, &expected, "").forbidding(&such_a_call),
        }
    })
}
