//! What a pack's scenarios, scripts and rules say that a search should try.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use runthrough_lang::script::Literals;
use runthrough_spec::{Behavior, Callable, Condition, Rule, ScriptedCall, Speaker, Suite, Tool};
use serde_json::Value;

use crate::values::words;

/// A move of the clock, with its text.
pub type Advance = (String, SignedDuration);

const MINUTES_IN_A_DAY: i64 = 24 * 60;
/// For a pack that compares times, and names no length of time.
const LONG_WHILE_DAYS: i64 = 400;

fn scripted_calls(suite: &Suite) -> impl Iterator<Item = &ScriptedCall> {
    let steps = suite.scenarios.iter().flat_map(|scenario| &scenario.turns).flat_map(|turn| &turn.steps);
    steps.flat_map(|step| &step.calls)
}

fn is_a_template(value: &Value) -> bool {
    ["{{", "{%"].iter().any(|opening| value.to_string().contains(opening))
}

/// The arguments of the scenarios' calls of a tool, without those that are templates.
pub fn examples(suite: &Suite, tool: &str) -> Vec<Value> {
    let literal = |call: &ScriptedCall| {
        let mut arguments = call.arguments.source();
        if let Some(map) = arguments.as_object_mut().filter(|_| !call.arguments.is_literal()) {
            map.retain(|_, value| !is_a_template(value));
        }
        arguments
    };
    scripted_calls(suite).filter(|call| call.name == tool).map(literal).collect()
}

/// Each argument that a scenario fills by a template, with each name in that template, both in words.
pub fn passed_on(suite: &Suite) -> BTreeSet<(String, String)> {
    let mut pairs = BTreeSet::new();
    for arguments in
        scripted_calls(suite).filter(|call| !call.arguments.is_literal()).map(|call| call.arguments.source())
    {
        for (name, template) in arguments.as_object().into_iter().flatten().filter(|(_, value)| is_a_template(value)) {
            let template = template.to_string();
            let keys = template.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|key| !key.is_empty());
            pairs.extend(keys.map(|key| (words(name), words(key))).filter(|(_, key)| !key.is_empty()));
        }
    }
    pairs
}

/// Those of the scenarios that are no templates, each once.
pub fn user_messages(suite: &Suite) -> Vec<String> {
    let (turns, mut seen) = (suite.scenarios.iter().flat_map(|scenario| &scenario.turns), BTreeSet::new());
    let texts = turns.filter_map(|turn| if let Speaker::User(text) = &turn.speaker { text.as_literal() } else { None });
    texts.filter(|text| seen.insert(*text)).map(str::to_owned).collect()
}

fn of_callable(suite: &Suite, callable: &Callable) -> Option<Literals> {
    let Callable::Script(call) = callable else { return None };
    Some(suite.scripts.as_ref()?.literals(call))
}

fn of_behavior(suite: &Suite, behavior: &Behavior) -> Option<Literals> {
    let Behavior::Call(callable) = behavior else { return None };
    of_callable(suite, callable)
}

/// Those of the pack and of its scenarios, each once.
fn conditions(suite: &Suite) -> impl Iterator<Item = (&Condition, Literals)> {
    let (scenarios, mut seen) = (suite.scenarios.iter().chain([&suite.blank]), BTreeSet::new());
    scenarios.flat_map(|scenario| &*scenario.invariants).filter_map(move |invariant| match &invariant.rule {
        Rule::Holds(condition) if seen.insert(&condition.expression.name) => {
            Some((condition, suite.scripts.as_ref()?.literals(&condition.expression)))
        }
        _ => None,
    })
}

/// Those of the rules that may be about a call of this tool. Names of tools and states are no arguments.
pub fn literals_of_rules(suite: &Suite, tool: &str) -> Vec<Value> {
    let is_about_it = |condition: &Condition| {
        condition.only_for_tools.as_ref().is_none_or(|tools| tools.iter().any(|own| own == tool))
    };
    let is_a_name = |text: &str| {
        text == tool || suite.tools.contains_key(text) || suite.workflow.iter().any(|own| own.state(text).is_some())
    };
    let values = conditions(suite).filter(|(condition, _)| is_about_it(condition)).flat_map(|(_, own)| own.values);
    values.filter(|value| !value.as_str().is_some_and(is_a_name)).collect()
}

pub fn literals_of_tool(suite: &Suite, tool: &Tool) -> Vec<Value> {
    let stand_ins = suite.scenarios.iter().filter_map(|scenario| scenario.tools.get(&tool.name));
    let own = [&tool.behavior].into_iter().chain(stand_ins).filter_map(|behavior| of_behavior(suite, behavior));
    literals_of_rules(suite, &tool.name).into_iter().chain(own.flat_map(|literals| literals.values)).collect()
}

/// Those that these scripts look for, each once.
pub fn texts_of<'a>(suite: &Suite, scripts: impl Iterator<Item = &'a Callable>) -> BTreeSet<String> {
    let values = scripts.filter_map(|script| of_callable(suite, script)).flat_map(|literals| literals.values);
    values.filter_map(|value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)).collect()
}

/// Those of `explore.advance`, and then those of the scenarios. With neither, those that outlast what the scripts measure.
pub fn advances(suite: &Suite) -> Vec<Advance> {
    let turns = suite.scenarios.iter().flat_map(|scenario| &scenario.turns);
    let mut lengths: BTreeSet<SignedDuration> = turns.filter_map(|turn| turn.advance).collect();
    let has_clock = suite.scenarios.iter().chain([&suite.blank]).any(|scenario| scenario.world.clock.is_some());
    if lengths.is_empty() && suite.explore.advance.is_empty() && has_clock {
        lengths = measured_minutes(suite).into_iter().map(SignedDuration::from_mins).collect();
    }
    lengths.retain(|length| !length.is_zero() && suite.explore.advance.iter().all(|(_, own)| own != length));
    suite.explore.advance.iter().cloned().chain(lengths.into_iter().map(|length| (text_of(length), length))).collect()
}

fn measured_minutes(suite: &Suite) -> Vec<i64> {
    let states = suite.workflow.iter().flat_map(|workflow| workflow.states());
    let of_states = states.flat_map(|state| state.run.iter().chain(&state.before_turn));
    let all = (of_states.filter_map(|script| of_callable(suite, script)))
        .chain(suite.tools.values().filter_map(|tool| of_behavior(suite, &tool.behavior)))
        .chain(conditions(suite).map(|(_, literals)| literals));
    let mut lengths = Vec::new();
    for literals in all.filter(|literals| literals.compares_now || !literals.time_units.is_empty()) {
        let limits = literals.values.iter().filter_map(Value::as_i64).filter(|limit| (2..100_000).contains(limit));
        let in_units = |limit: i64| {
            literals.time_units.iter().map(move |unit| (limit + 1) * if *unit == 'd' { MINUTES_IN_A_DAY } else { 1 })
        };
        let own: Vec<i64> = limits.flat_map(in_units).collect();
        lengths.extend(if own.is_empty() { vec![LONG_WHILE_DAYS * MINUTES_IN_A_DAY] } else { own });
    }
    lengths
}

fn text_of(length: SignedDuration) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1_000, "s")];
    let (size, unit) = units.into_iter().find(|(size, _)| length.as_millis() % size == 0).unwrap_or((1, "ms"));
    format!("{}{unit}", length.as_millis() / size)
}
