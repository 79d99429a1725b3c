//! What one call must be like.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::pattern::Pattern;
use runthrough_lang::template::go_print;
use runthrough_lang::yaml::Node;
use serde_json::Value;

use super::prelude::*;
use crate::trace::Call;

#[derive(Clone)]
pub enum Expected {
    Matcher(Matcher),
    /// Top-level values compare as they print.
    Printed {
        wanted: Value,
        null_is_any: bool,
    },
}

impl Expected {
    pub fn read(params: &Params<'_>, tool: Option<&str>, node: Node<'_>, null_is_any: bool) -> Option<Self> {
        if params.dialect.compares_as_printed() {
            if node.is_map() && node.entries().next().is_none() {
                node.warn(Code::CannotFail, "this checks no argument");
            }
            let wanted = node.object()?;
            node.entries().for_each(|(name, key, _)| seek_if_negated(params, tool, name, key));
            Some(Self::Printed { wanted, null_is_any })
        } else {
            let matcher = params.matcher_of_call(node, false, (Sought::ARGUMENTS, tool), &[])?;
            params.expect_possible(node, &matcher, false, &params.schemas(tool).parameters, "arguments");
            Some(Self::Matcher(matcher))
        }
    }

    /// Arguments that it takes.
    pub fn example(&self) -> Option<Value> {
        match self {
            Self::Matcher(matcher) => matcher.make_hold(None).map(|arguments| arguments.to_value()),
            Self::Printed { wanted, .. } => Some(wanted.clone()),
        }
    }

    pub fn check(&self, call: &Call) -> Result<(), Difference> {
        let arguments = &*call.arguments;
        if call.lacks_arguments {
            return Err(Difference {
                doubt: Some(Doubt::Incomparable),
                ..Difference::new(self.to_string(), NO_ARGUMENTS)
            });
        }
        let (wanted, null_is_any) = match self {
            Self::Matcher(matcher) => {
                return matcher.check(arguments).map_err(|found| Difference::of(&found, "arguments"));
            }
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

fn seek_if_negated(params: &Params<'_>, tool: Option<&str>, argument: &str, key: Node<'_>) {
    if params.is_negated() {
        params.seek(key, &[Sought::ARGUMENTS, tool.unwrap_or(Sought::ANY)], &[argument.to_owned()]);
    }
}

fn difference(key: &str, wanted: &str, found: Option<&Value>) -> Difference {
    Difference::new(
        format!("arguments.{key} = {wanted}"),
        format!("arguments.{key} = {}", found.map_or("(absent)".to_owned(), show)),
    )
}

pub const NO_ARGUMENTS: &str = "arguments that were not reported";

pub const CONSTRAINT_KEYS: [&str; 5] = ["expected_args", "args_match", "result_includes", "result_matches", "no_error"];

pub struct Constraints {
    arguments: Option<Expected>,
    argument_patterns: Vec<(String, Pattern)>,
    result_needles: Vec<Needle>,
    result_pattern: Option<Pattern>,
    no_error: bool,
}

impl Constraints {
    pub fn read<'a>(params: &Params<'_>, tool: Option<&str>, get: impl Fn(&str) -> Option<Node<'a>>) -> Self {
        let argument_patterns = get("args_match").into_iter().flat_map(Node::entries);
        argument_patterns.clone().for_each(|(name, key, _)| seek_if_negated(params, tool, name, key));
        Self {
            arguments: get("expected_args").and_then(|node| Expected::read(params, tool, node, true)),
            argument_patterns: argument_patterns
                .filter_map(|(key, _, node)| Some((key.to_owned(), params.pattern_at(node, false)?)))
                .collect(),
            result_needles: get("result_includes")
                .into_iter()
                .flat_map(Node::each)
                .filter_map(|node| params.needle(node, false, false))
                .collect(),
            result_pattern: get("result_matches").and_then(|node| params.pattern_at(node, false)),
            no_error: get("no_error").and_then(Node::flag) == Some(true),
        }
    }

    pub fn check(&self, call: &Call) -> Result<(), Difference> {
        self.arguments.iter().try_for_each(|expected| expected.check(call))?;
        for (key, pattern) in &self.argument_patterns {
            let found = call.arguments.get(key);
            if !found.is_some_and(|found| pattern.is_match(&go_print(found))) {
                let doubt = call.lacks_arguments.then_some(Doubt::Incomparable);
                return Err(Difference { doubt, ..difference(key, &pattern.to_string(), found) });
            }
        }
        let reads_result = !self.result_needles.is_empty() || self.result_pattern.is_some() || self.no_error;
        match call.outcome() {
            CallOutcome::Unknown if reads_result => {
                return Err(Difference {
                    doubt: Some(Doubt::UnknownOutcome),
                    ..Difference::new("a result", "none is known")
                });
            }
            _ if reads_result && call.has_not_run() => {
                return Err(Difference::new("a result", super::calls::describe_failure(call)));
            }
            _ => {}
        }
        let result = || quote(call.result_text());
        if let Some(needle) = self.result_needles.iter().find(|needle| !needle.is_in(call.result_text())) {
            return Err(Difference::new(format!("a result with {}", Needle::list([needle], "")), result()));
        }
        if let Some(pattern) = self.result_pattern.as_ref().filter(|pattern| !pattern.is_match(call.result_text())) {
            return Err(Difference::new(format!("a result that matches {pattern}"), result()));
        }
        if self.no_error && call.got_error() { Err(Difference::new("no error", result())) } else { Ok(()) }
    }
}
