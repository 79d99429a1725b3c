//! The calls that a model could make at a position.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use runthrough_lang::text::stable_hash;
use runthrough_results::{Change, EdgeKind, Json, ToolCall, pointer_steps};
use runthrough_session::Session;
use runthrough_spec::trace::CallOutcome;
use runthrough_spec::{Builtin, Suite, TRANSITION, Tool};
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3Default;

use super::written::{examples, literals_of_tool, passed_on};
use crate::position::{Learned, Recent};
use crate::starts::is_contained;
use crate::values::{Pool, shape, words};
use crate::{Offer, Position, Sources, calls_for};

/// The calls that are kept for use at other positions.
const MOST_KEPT: usize = 30_000;
/// It is more than an argument takes, so a search that drops a value also says that it took a sample.
const MOST_LEARNED: usize = 32;

#[derive(Clone, Default)]
struct List {
    calls: Arc<[Arc<ToolCall>]>,
    /// Some fitting values, or some combinations, are not among those.
    is_a_sample: bool,
}

pub struct Calls<'a> {
    suite: &'a Suite,
    /// The values of the starts' stores and data.
    pool: Pool,
    clocks: Vec<String>,
    tools: BTreeMap<&'a str, ToolCalls>,
    events: BTreeMap<&'a str, Arc<ToolCall>>,
    /// Each argument that a scenario fills by a template, with a word of that template.
    passed_on: BTreeSet<(String, String)>,
    /// By a hash of the tool and of the values that the starts lack, with the number of their calls.
    kept: Mutex<(BTreeMap<u64, List>, usize)>,
}

struct ToolCalls {
    examples: Vec<Value>,
    literals: Vec<Value>,
    at_the_start: List,
    /// The names, in words, of the arguments that take values which are lying about.
    open_arguments: Vec<String>,
}

fn call(name: &str, arguments: Value) -> Arc<ToolCall> {
    Arc::new(ToolCall { name: name.to_owned(), arguments: arguments.into(), ..ToolCall::default() })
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
        let clocks: BTreeSet<_> = starts.iter().filter_map(|start| start.conversation().saved().now.clone()).collect();
        let (clocks, passed_on, (tools, kept)) = (Vec::from_iter(clocks), passed_on(suite), Default::default());
        let mut calls = Self { suite, pool, clocks, tools, events, passed_on, kept };
        for tool in suite.tools.values() {
            let (examples, mut open) = (examples(suite, &tool.name), Vec::new());
            match &tool.parameters {
                Some(schema) => open_arguments(&schema.json, &mut open),
                None => {
                    open.extend(examples.iter().filter_map(Value::as_object).flatten().map(|(name, _)| words(name)))
                }
            }
            let literals = literals_of_tool(suite, tool);
            let mut own = ToolCalls { examples, literals, at_the_start: List::default(), open_arguments: open };
            own.at_the_start = calls.list(tool, &own, &Pool::default());
            calls.tools.insert(&tool.name, own);
        }
        calls
    }

    fn list(&self, tool: &Tool, own: &ToolCalls, recent: &Pool) -> List {
        let (schema, extra) = (tool.parameters.as_ref(), &self.suite.explore.values);
        let sources = Sources { extra, literals: &own.literals, clocks: &self.clocks, recent, first: &self.pool };
        let chosen = calls_for(schema.map_or(&Value::Null, |schema| &schema.json), &own.examples, sources);
        let valid =
            chosen.calls.into_iter().filter(|arguments| schema.is_none_or(|schema| schema.check(arguments).is_ok()));
        let calls: Arc<[_]> = valid.map(|arguments| call(&tool.name, arguments)).collect();
        let mut declared = schema.into_iter().filter_map(|schema| schema.json["properties"].as_object()).flatten();
        let lacks_one = declared.any(|(name, _)| calls.iter().all(|call| call.arguments.get(name).is_none()));
        List { is_a_sample: chosen.is_a_sample || lacks_one && !calls.is_empty(), calls }
    }

    pub fn at_the_start(&self) -> impl Iterator<Item = (&str, &[Arc<ToolCall>])> {
        self.tools.iter().map(|(name, own)| (*name, &*own.at_the_start.calls))
    }

    /// The suite's own copy of a call's name.
    pub fn name(&self, call: &ToolCall) -> &'a str {
        self.tools.get_key_value(call.name.as_str()).map_or(TRANSITION, |(name, _)| name)
    }

    pub fn at(&self, position: &Position<'a>) -> Offer {
        let mut offer = Offer::default();
        let scenario = position.session.now().setting.scenario;
        for tool in position.session.offered_tools().into_iter().filter_map(|name| self.suite.tools.get(name)) {
            let list = match &self.tools[&*tool.name] {
                _ if !is_contained(scenario.behavior_of(tool)) => List::default(),
                own if own.open_arguments.is_empty() => own.at_the_start.clone(),
                _ => self.of_tool(tool, self.recent(position)),
            };
            offer.untried.extend(list.calls.is_empty().then(|| tool.name.clone()));
            offer.sampled.extend(list.is_a_sample.then(|| tool.name.clone()));
            offer.calls.extend(list.calls.iter().cloned());
        }
        let calls = &mut offer.calls;
        // A step's second transition is refused, and changes nothing.
        let is_moving = position.open.as_ref().is_some_and(|(step, _)| step.leads_to().is_some());
        let state = position.session.now().state().filter(|state| !is_moving && !state.terminal);
        calls.extend(
            state.into_iter().flat_map(|state| state.events(EdgeKind::Event)).map(|event| self.events[event].clone()),
        );
        let active = &position.session.conversation().saved().skills;
        let skills = self.suite.skills.iter().filter(|skill| !skill.tools.is_empty() && !active.contains(&skill.name));
        calls.extend(skills.map(|skill| call(Builtin::ActivateSkill.name(), json!({"name": skill.name}))));
        offer
    }

    fn of_tool(&self, tool: &Tool, recent: &Recent) -> List {
        let own = &self.tools[&*tool.name];
        if recent.values.items().is_empty() {
            return own.at_the_start.clone();
        }
        let key = stable_hash(&tool.name) ^ recent.hash;
        let kept = || self.kept.lock().expect("nothing panics while it is held");
        if let Some(list) = kept().0.get(&key) {
            return list.clone();
        }
        let (list, mut kept) = (self.list(tool, own, &recent.values), kept());
        if kept.1 >= MOST_KEPT {
            *kept = Default::default();
        }
        kept.1 += list.calls.len();
        kept.0.entry(key).or_insert(list).clone()
    }

    fn recent<'p>(&self, position: &'p Position<'a>) -> &'p Recent {
        position.recent.get_or_init(|| {
            let (values, mut hasher) = (self.recent_values(position), Xxh3Default::new());
            values.items().hash(&mut hasher);
            let sources = (position.session.conversation().saved().store.clone(), position.learned.clone());
            Arc::new(Recent { values, hash: hasher.digest(), sources })
        })
    }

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
        position.learned.iter().for_each(|Learned { name, value, .. }| pool.add("", name, &value.into()));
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
    pub fn learn(&self, position: &mut Position<'a>, is_generated: bool) {
        position.drop_stale_values();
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
        shown.retain(|item| !self.pool.has(&item.value) && !is_echo(&item.value));
        let mut new = Vec::new();
        for item in shown.items() {
            let is_passed_on = |(_, word): &&(String, String)| item.name.ends_with(word);
            let as_arguments = self.passed_on.iter().filter(is_passed_on).map(|(argument, _)| argument);
            let names = as_arguments.chain(self.is_of_use(&item.name, &item.value).then_some(&item.name));
            let learned = |name: &String| Learned { name: name.clone(), value: item.value.clone(), is_generated };
            new.extend(names.filter(|_| !self.recent(position).values.has(&item.value)).map(learned));
        }
        if !new.is_empty() {
            let learned = Arc::make_mut(&mut position.learned);
            learned.retain(|old| !old.is_generated || new.iter().all(|own| own.name != old.name));
            learned.extend(new);
            learned.sort_by_cached_key(|own| (own.name.clone(), own.value.to_string()));
            learned.dedup();
            learned.truncate(MOST_LEARNED);
        }
    }
}

fn transition_arguments(suite: &Suite, event: &str) -> Value {
    if suite.dialect.has_one_transition_tool() {
        json!({"event": event, "context": "Explored."})
    } else {
        json!({"event": event})
    }
}
