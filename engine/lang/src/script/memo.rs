//! What calls of scripts did, by what they read, so that a search runs a call once for all stores that agree on that.

#![expect(clippy::disallowed_types, reason = "the maps have a fixed hasher, and are never iterated")]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_results::Json;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use super::{Effects, Inputs, ScriptCall};
use crate::data::hash_json;

/// To hash more would take longer than to run a script.
const MOST_BYTES: u64 = 4_096;
const SHARDS: usize = 16;
const MOST_IN_A_SHARD: usize = 2_048;
const MOST_WAYS_TO_READ: usize = 8;

type Table<T> = HashMap<u128, T, BuildHasherDefault<DefaultHasher>>;

/// For calls that all have the same `data` and seed.
#[derive(Default)]
pub struct Memo {
    shards: [Mutex<Shard>; SHARDS],
}

#[derive(Default)]
struct Shard {
    /// By question: each set of keys that a call touched.
    ways: Table<Vec<BTreeSet<String>>>,
    /// By question, keys and their values.
    answers: Table<Arc<Answer>>,
}

struct Answer {
    writes: Vec<(String, Option<Json>)>,
    result: Value,
    ids: BTreeMap<String, u32>,
    refusal: Option<String>,
    event: Option<String>,
    reply: Option<String>,
}

/// A call with all that it is given but the store.
#[derive(Clone, Copy)]
pub(super) struct Question(u128);

impl Question {
    pub fn new(call: &ScriptCall, arguments: &[Json], inputs: &Inputs<'_>) -> Option<Self> {
        if arguments.iter().map(Json::bytes).sum::<u64>() > MOST_BYTES {
            return None;
        }
        let mut hasher = Xxh3Default::new();
        (&call.name, call.parameters, inputs.now, inputs.ids).hash(&mut hasher);
        arguments.iter().for_each(|argument| hash_json(argument, &mut hasher));
        Some(Self(hasher.digest128()))
    }

    fn of_store(self, keys: &BTreeSet<String>, store: &Json) -> Option<u128> {
        let (mut hasher, mut bytes) = (Xxh3Default::new(), 0);
        self.0.hash(&mut hasher);
        for key in keys {
            let value = store.get(key);
            bytes += value.map_or(0, Json::bytes);
            if bytes > MOST_BYTES {
                return None;
            }
            (key, value.is_some()).hash(&mut hasher);
            value.into_iter().for_each(|value| hash_json(value, &mut hasher));
        }
        Some(hasher.digest128())
    }
}

impl Memo {
    fn shard(&self, question: Question) -> MutexGuard<'_, Shard> {
        self.shards[question.0 as usize % SHARDS].lock().expect("nothing panics while it is held")
    }

    pub(super) fn recall(&self, question: Question, inputs: &Inputs<'_>) -> Option<Effects> {
        let answer = {
            let shard = self.shard(question);
            let mut ways = shard.ways.get(&question.0)?.iter();
            ways.find_map(|keys| shard.answers.get(&question.of_store(keys, inputs.store)?))?.clone()
        };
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

    /// `keys` are those of `before` that the call read or wrote.
    pub(super) fn keep(&self, question: Question, keys: BTreeSet<String>, before: &Json, effects: &Effects) {
        let written = keys.iter().filter_map(|key| effects.store.get(key)).map(Json::bytes).sum::<u64>();
        let is_small = written.max(Json::from(&effects.result).bytes()) <= MOST_BYTES;
        let Some(hash) = question.of_store(&keys, before).filter(|_| is_small) else { return };
        let changed = keys.iter().filter(|key| before.get(key) != effects.store.get(key));
        let answer = Answer {
            writes: changed.map(|key| (key.clone(), effects.store.get(key).cloned())).collect(),
            result: effects.result.clone(),
            ids: effects.ids.clone(),
            refusal: effects.refusal.clone(),
            event: effects.event.clone(),
            reply: effects.reply.clone(),
        };
        let mut shard = self.shard(question);
        if shard.answers.len() >= MOST_IN_A_SHARD {
            *shard = Shard::default();
        }
        let ways = shard.ways.entry(question.0).or_default();
        if !ways.contains(&keys) {
            if ways.len() == MOST_WAYS_TO_READ {
                ways.remove(0);
            }
            ways.push(keys);
        }
        shard.answers.insert(hash, Arc::new(answer));
    }
}

impl std::fmt::Debug for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Memo")
    }
}
