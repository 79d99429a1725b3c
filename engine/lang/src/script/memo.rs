//! What calls of scripts did, by what they read, so that a search runs a call once for all stores that agree on that.

#![expect(clippy::disallowed_types, reason = "the maps have a fixed hasher, and are never iterated")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_results::Json;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Effects, Inputs, ScriptCall};

/// To hash more would take longer than to run a script.
const MOST_BYTES: u64 = 4_096;
const SHARDS: usize = 32;
const MOST_IN_A_SHARD: usize = 2_048;
const MOST_WAYS_TO_READ: usize = 8;

/// For calls that all have the same `data` and seed.
#[derive(Default)]
pub struct Memo {
    /// By question: what its calls have touched.
    ways: Table<Arc<[Touched]>>,
    /// By question, and the values of what it touched.
    answers: Table<Arc<Answer>>,
}

/// The inputs that a call read or wrote, beside its arguments.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Touched {
    /// Those of the store.
    pub keys: BTreeSet<String>,
    pub clock: bool,
    pub ids: bool,
}

struct Answer {
    writes: Vec<(String, Option<Json>)>,
    result: Value,
    ids: Option<BTreeMap<String, u32>>,
    refusal: Option<String>,
    event: Option<String>,
    reply: Option<String>,
}

/// A call with its arguments.
#[derive(Clone, Copy)]
pub(super) struct Question(u128);

impl Question {
    pub fn new(call: &ScriptCall, arguments: &[Json]) -> Option<Self> {
        if arguments.iter().map(Json::bytes).sum::<u64>() > MOST_BYTES {
            return None;
        }
        let mut hasher = Xxh3Default::new();
        (&call.name, arguments).hash(&mut hasher);
        Some(Self(hasher.digest128()))
    }

    fn with_values(self, touched: &Touched, inputs: &Inputs<'_>) -> Option<u128> {
        let (mut hasher, mut bytes) = (Xxh3Default::new(), 0);
        (self.0, touched.clock.then_some(inputs.now), touched.ids.then_some(inputs.ids)).hash(&mut hasher);
        for key in &touched.keys {
            let value = inputs.store.get(key);
            bytes += value.map_or(0, Json::bytes);
            if bytes > MOST_BYTES {
                return None;
            }
            (key, value).hash(&mut hasher);
        }
        Some(hasher.digest128())
    }
}

impl Memo {
    pub(super) fn recall(&self, question: Question, inputs: &Inputs<'_>) -> Option<Effects> {
        let ways = self.ways.get(question.0)?;
        let answer = ways.iter().find_map(|touched| self.answers.get(question.with_values(touched, inputs)?))?;
        let mut store = inputs.store.clone();
        let Json::Map(map) = &mut store else { return None };
        for (key, value) in &answer.writes {
            match value {
                Some(value) => map.insert(key, value.clone()),
                None => drop(map.remove(key)),
            }
        }
        (store.bytes() <= inputs.most_bytes()).then(|| Effects {
            result: answer.result.clone(),
            store,
            ids: answer.ids.clone(),
            refusal: answer.refusal.clone(),
            event: answer.event.clone(),
            reply: answer.reply.clone(),
        })
    }

    pub(super) fn keep(&self, question: Question, touched: Touched, inputs: &Inputs<'_>, effects: &Effects) {
        let written = touched.keys.iter().filter_map(|key| effects.store.get(key)).map(Json::bytes).sum::<u64>();
        let is_small = written.max(Json::from(&effects.result).bytes()) <= MOST_BYTES;
        let Some(hash) = question.with_values(&touched, inputs).filter(|_| is_small) else { return };
        let changed = touched.keys.iter().filter(|key| inputs.store.get(key) != effects.store.get(key));
        let answer = Answer {
            writes: changed.map(|key| (key.clone(), effects.store.get(key).cloned())).collect(),
            result: effects.result.clone(),
            ids: effects.ids.clone(),
            refusal: effects.refusal.clone(),
            event: effects.event.clone(),
            reply: effects.reply.clone(),
        };
        self.answers.insert(hash, Arc::new(answer));
        let known = self.ways.get(question.0).unwrap_or_default();
        if !known.contains(&touched) {
            let latest = known.iter().take(MOST_WAYS_TO_READ - 1).cloned();
            self.ways.insert(question.0, std::iter::once(touched).chain(latest).collect());
        }
    }
}

type Shard<T> = HashMap<u128, T, BuildHasherDefault<DefaultHasher>>;

/// Threads share it. A shard that is full starts afresh.
struct Table<T>([Mutex<Shard<T>>; SHARDS]);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }
}

impl<T: Clone> Table<T> {
    fn shard(&self, hash: u128) -> MutexGuard<'_, Shard<T>> {
        self.0[(hash >> 64) as usize % SHARDS].lock().expect("nothing panics while it is held")
    }

    fn get(&self, hash: u128) -> Option<T> {
        self.shard(hash).get(&hash).cloned()
    }

    fn insert(&self, hash: u128, value: T) {
        let mut shard = self.shard(hash);
        if shard.len() >= MOST_IN_A_SHARD {
            shard.clear();
        }
        shard.insert(hash, value);
    }
}

impl std::fmt::Debug for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Memo")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::script::Scripts;
    use crate::source::SourceFile;
    use crate::yaml::{Sink, parse};

    #[test]
    fn a_remembered_answer_is_that_of_a_fresh_run() {
        let bodies = [
            "store.a + 1",
            "now",
            r#"new_id("T-###")"#,
            r#"if store.a > 0 { store.b = new_id("T-###") } else { store.b = now }"#,
            r#"if "c" in store { store.remove("c") } else { store.c = store.a }"#,
            "store.keys().len()",
        ];
        let stores = [json!({"a": 0}), json!({"a": 1}), json!({"a": 1, "b": 2}), json!({"a": 0, "c": 3})];
        let counts = [BTreeMap::new(), BTreeMap::from([("T-###".to_owned(), 1)])];
        let (sink, memo, data, unread) = (Sink::default(), Memo::default(), Default::default(), Default::default());
        let times = ["2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z"].map(Some);
        let (scripts, seed) = (Scripts::compile(&[], &sink), ["pack", "scenario"]);
        for body in bodies {
            let file = SourceFile::new("rule.yaml", json!(body).to_string());
            let call = scripts.expression(parse(&file).unwrap().root(&sink)).unwrap();
            for store in stores.iter().chain(&stores).map(Json::from) {
                for (ids, now) in counts.iter().flat_map(|ids| times.map(|now| (ids, now))) {
                    let run = |memo| {
                        let (store, data, unread) = (&store, &data, &unread);
                        let inputs = Inputs { store, initial_bytes: 0, data, now, seed, ids, unread, memo };
                        let effects = scripts.run(&call, &[], inputs).unwrap();
                        (effects.result, effects.store, effects.ids)
                    };
                    assert_eq!(run(Some(&memo)), run(None), "{body}");
                }
            }
        }
    }
}
