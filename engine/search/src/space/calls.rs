//! The calls that a model could make at a position.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runthrough_lang::text::stable_hash;
use runthrough_results::{Change, EdgeKind, Json, ToolCall, pointer_steps};
use runthrough_session::Session;
use runthrough_spec::trace::CallOutcome;
use runthrough_spec::{Builtin, Suite, TRANSITION, Tool};
use serde_json::{Value, json};

use crate::starts::is_contained;
use crate::values::{Pool, shape, words};
use crate::{Position, calls_for};

/// The lists of calls that are kept for use at other positions.
const MOST_KEPT: usize = 4_096;

type List = Arc<[Arc<ToolCall>]>;

pub struct Calls<'a> {
    suite: &'a Suite,
    /// The values of the starts' stores and data.
    pool: Pool,
    tools: BTreeMap<&'a str, ToolCalls>,
    events: BTreeMap<&'a str, Arc<ToolCall>>,
    /// By a hash of the tool and of the values that the starts lack.
    kept: Mutex<BTreeMap<u64, List>>,
}

struct ToolCalls {
    examples: Vec<Value>,
    at_the_start: List,
    /// Some fitting values, or some combinations, are not among those.
    is_a_sample: bool,
    /// The names, in words, of the arguments that take values which are lying about.
    open_arguments: Vec<String>,
}

fn call(name: &str, arguments: Value) -> Arc<ToolCall> {
    Arc::new(ToolCall { name: name.to_owned(), arguments: arguments.into(), ..ToolCall::default() })
}

/// The arguments of the scenarios' calls of a tool, without those that are templates.
pub fn examples(suite: &Suite, tool: &str) -> Vec<Value> {
    let steps = suite.scenarios.iter().flat_map(|scenario| &scenario.turns).flat_map(|turn| &turn.steps);
    let calls = steps.flat_map(|step| &step.calls).filter(|call| call.name == tool);
    let literal = |call: &runthrough_spec::ScriptedCall| {
        let mut arguments = call.arguments.source();
        if let Some(map) = arguments.as_object_mut().filter(|_| !call.arguments.is_literal()) {
            map.retain(|_, value| !["{{", "{%"].iter().any(|opening| value.to_string().contains(opening)));
        }
        arguments
    };
    calls.map(literal).collect()
}

/// Those that are in `schema` at any depth and list no values of their own.
fn open_arguments(schema: &Value, names: &mut Vec<String>) {
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        if inner["type"] != "boolean"
            && ["enum", "const"].iter().all(|key| inner[key].is_null() && inner["items"][key].is_null())
        {
            names.push(words(name));
        }
    }
    let inner =
        schema.as_object().into_iter().flat_map(|map| map.values()).chain(schema.as_array().into_iter().flatten());
    inner.for_each(|inner| open_arguments(inner, names));
}

impl<'a> Calls<'a> {
    pub fn new(suite: &'a Suite, starts: &[Session<'a>]) -> Self {
        let mut pool = Pool::default();
        starts.iter().for_each(|start| pool.add("", "", &start.conversation().saved().store));
        starts.iter().for_each(|start| pool.add("", "", &Json::Map(start.now().setting.scenario.world.data.clone())));
        let events = suite.workflow.iter().flat_map(|workflow| workflow.events());
        let events =
            events.map(|event| (event.as_str(), call(TRANSITION, transition_arguments(suite, event)))).collect();
        let mut calls = Self { suite, pool, tools: BTreeMap::new(), events, kept: Mutex::default() };
        for tool in suite.tools.values() {
            let (examples, mut open) = (examples(suite, &tool.name), Vec::new());
            match &tool.parameters {
                Some(schema) => open_arguments(&schema.json, &mut open),
                None => {
                    open.extend(examples.iter().filter_map(Value::as_object).flatten().map(|(name, _)| words(name)))
                }
            }
            let (at_the_start, is_a_sample) = calls.list(tool, &examples, &Pool::default());
            calls.tools.insert(&tool.name, ToolCalls { examples, at_the_start, is_a_sample, open_arguments: open });
        }
        calls
    }

    /// Also says whether it is a sample.
    fn list(&self, tool: &Tool, examples: &[Value], recent: &Pool) -> (List, bool) {
        let schema = tool.parameters.as_ref();
        let chosen = calls_for(
            schema.map_or(&Value::Null, |schema| &schema.json),
            examples,
            &self.suite.explore.values,
            &[recent, &self.pool],
        );
        let valid =
            chosen.calls.into_iter().filter(|arguments| schema.is_none_or(|schema| schema.check(arguments).is_ok()));
        (valid.map(|arguments| call(&tool.name, arguments)).collect(), chosen.is_a_sample)
    }

    pub fn sampled_tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter(|(_, calls)| calls.is_a_sample).map(|(name, _)| *name)
    }

    pub fn at_the_start(&self) -> impl Iterator<Item = (&str, &[Arc<ToolCall>])> {
        self.tools.iter().map(|(name, calls)| (*name, &*calls.at_the_start))
    }

    /// The suite's own copy of a call's name.
    pub fn name(&self, call: &ToolCall) -> &'a str {
        self.tools.get_key_value(call.name.as_str()).map_or(TRANSITION, |(name, _)| name)
    }

    fn offered(&self, position: &Position<'a>) -> impl Iterator<Item = (&'a Tool, bool)> {
        let scenario = position.session.now().setting.scenario;
        let tools = position.session.offered_tools().into_iter().filter_map(|name| self.suite.tools.get(name));
        tools.map(move |tool| (tool, is_contained(scenario.behavior_of(tool))))
    }

    /// Those that are outside the pack, and those for which no valid arguments were found.
    pub fn untried(&self, position: &Position<'a>) -> Vec<&'a str> {
        let has_no_call = |tool: &Tool| self.of_tool(tool, &self.recent_values(position)).is_empty();
        let is_untried = |(tool, is_contained): &(&Tool, bool)| {
            !is_contained || self.tools[&*tool.name].at_the_start.is_empty() && has_no_call(tool)
        };
        self.offered(position).filter(is_untried).map(|(tool, _)| tool.name.as_str()).collect()
    }

    pub fn at(&self, position: &Position<'a>) -> Vec<Arc<ToolCall>> {
        let (mut calls, recent) = (Vec::new(), std::cell::LazyCell::new(|| self.recent_values(position)));
        for (tool, _) in self.offered(position).filter(|(_, is_contained)| *is_contained) {
            match &self.tools[&*tool.name] {
                known if known.open_arguments.is_empty() => calls.extend(known.at_the_start.iter().cloned()),
                _ => calls.extend(self.of_tool(tool, &recent).iter().cloned()),
            }
        }
        // A step's second transition is refused, and changes nothing.
        let is_moving = position.open.as_ref().is_some_and(|(step, _)| step.leads_to().is_some());
        let state = position.session.now().state().filter(|state| !is_moving && !state.terminal);
        calls.extend(
            state.into_iter().flat_map(|state| state.events(EdgeKind::Event)).map(|event| self.events[event].clone()),
        );
        let active = &position.session.conversation().saved().skills;
        let skills = self.suite.skills.iter().filter(|skill| !skill.tools.is_empty() && !active.contains(&skill.name));
        calls.extend(skills.map(|skill| call(Builtin::ActivateSkill.name(), json!({"name": skill.name}))));
        calls
    }

    fn of_tool(&self, tool: &Tool, recent: &Pool) -> List {
        let known = &self.tools[&*tool.name];
        if recent.items().is_empty() {
            return known.at_the_start.clone();
        }
        let key = stable_hash(format!("{} {:?}", tool.name, recent.items()));
        let kept = || self.kept.lock().expect("nothing panics while it is held");
        if let Some(list) = kept().get(&key) {
            return list.clone();
        }
        let (list, mut kept) = (self.list(tool, &known.examples, recent).0, kept());
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.entry(key).or_insert(list).clone()
    }

    /// What the store and the results have shown since the start, and may be an argument.
    fn recent_values(&self, position: &Position<'a>) -> Pool {
        let (conversation, mut pool) = (position.session.conversation(), Pool::default());
        for change in Change::between(conversation.first_store(), &conversation.saved().store) {
            let steps: Vec<String> = pointer_steps(&change.path).collect();
            let mut names = steps.iter().rev().filter(|step| shape(step).is_none());
            let (key, outer) = (names.next().map_or("", String::as_str), names.next().map_or("", String::as_str));
            change.after.iter().for_each(|after| pool.add(outer, key, after));
            // It may be the id of a new record.
            if let [.., table, id] = &steps[..]
                && change.before.is_none()
                && id.parse::<usize>().is_err()
            {
                pool.add(table, "id", &id.as_str().into());
            }
        }
        position.learned.iter().for_each(|(key, value)| pool.add("", key, &value.into()));
        pool.retain(|item| self.is_of_use(&item.name, &item.value) && !self.pool.has(&item.value));
        pool
    }

    /// Whether it looks like an id, or has the name of an argument.
    fn is_of_use(&self, name: &str, value: &Value) -> bool {
        let mut arguments = self.tools.values().flat_map(|tool| &tool.open_arguments).peekable();
        arguments.peek().is_some() && value.as_str().and_then(shape).is_some()
            || arguments.any(|argument| name.ends_with(argument))
    }

    /// Keeps what the latest call's result shows and neither the starts nor the store do.
    pub fn learn(&self, position: &mut Position<'a>) {
        let conversation = position.session.conversation();
        let latest = conversation
            .trace()
            .calls()
            .last()
            .filter(|call| call.outcome() == CallOutcome::Succeeded && call.name != TRANSITION);
        let Some((call, result)) =
            latest.and_then(|call| Some((call, call.result.as_deref().filter(|result| !result.is_null())?)))
        else {
            return;
        };
        if self.tools.values().all(|tool| tool.open_arguments.is_empty()) {
            return;
        }
        let mut shown = Pool::default();
        shown.add("", &call.name, &result.into());
        let is_echo = |value: &Value| {
            call.arguments.as_object().is_some_and(|arguments| arguments.values().any(|own| own == value))
        };
        shown.retain(|item| {
            self.is_of_use(&item.name, &item.value) && !self.pool.has(&item.value) && !is_echo(&item.value)
        });
        if !shown.items().is_empty() {
            let stored = self.recent_values(position);
            for item in shown.items().iter().filter(|item| !stored.has(&item.value)) {
                Arc::make_mut(&mut position.learned).insert(item.name.clone(), item.value.clone());
            }
        }
    }
}

fn transition_arguments(suite: &Suite, event: &str) -> Value {
    if suite.rules.one_transition_tool {
        json!({"event": event, "context": "Explored."})
    } else {
        json!({"event": event})
    }
}
