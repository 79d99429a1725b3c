//! What one script call sees and does: `store`, `data`, `now`, `fire`, `reply`, `refuse` and `new_id`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use rhai::{Dynamic, Engine, EvalAltResult, NativeCallContext, Position};
use runthrough_results::{Json, Map};
use serde_json::Value;

use super::Fallible;
use super::convert::{from_script, to_script};
use super::large::keys;
use super::memo::Touched;
use crate::clock;
use crate::text::stable_hash;
use crate::unread::{Section, Unread};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub store: &'a Json,
    /// The [`Json::bytes`] of the store when the session began.
    pub initial_bytes: u64,
    pub data: &'a Map,
    pub now: Option<&'a str>,
    /// What generated ids are derived from.
    pub seed: [&'a str; 2],
    /// How many ids each pattern has given out.
    pub ids: &'a BTreeMap<String, u32>,
    pub unread: &'a Unread,
    /// A search has one, as it makes the same calls over and over.
    pub memo: Option<&'a super::Memo>,
}

impl Inputs<'_> {
    pub(super) fn most_bytes(&self) -> u64 {
        self.initial_bytes.saturating_add(crate::limits::STORE_GROWTH_BYTES)
    }
}

/// What a finished call did.
#[derive(Debug, Default)]
pub struct Effects {
    pub result: Value,
    pub store: Json,
    /// The new [`Inputs::ids`], if it made an id.
    pub ids: Option<BTreeMap<String, u32>>,
    pub refusal: Option<String>,
    pub event: Option<String>,
    pub reply: Option<String>,
}

#[derive(Clone)]
pub struct Frame(Arc<Shared>);

struct Shared {
    effects: Mutex<Effects>,
    data: Map,
    unread: Unread,
    most_bytes: u64,
    /// `None` once the store was read whole, or if no memo asks.
    touched: Mutex<Option<Touched>>,
    first_ids: BTreeMap<String, u32>,
    now: Option<String>,
    seed: String,
    /// Each value that the name `store` has stood for, to tell afterwards whether one was assigned to.
    mentions: Mutex<Vec<Dynamic>>,
    fault: OnceLock<(String, Option<String>, Position)>,
}

impl Frame {
    pub fn new(inputs: Inputs<'_>) -> Self {
        Self(Arc::new(Shared {
            effects: Mutex::new(Effects { store: inputs.store.clone(), ..Effects::default() }),
            first_ids: inputs.ids.clone(),
            data: inputs.data.clone(),
            unread: inputs.unread.clone(),
            most_bytes: inputs.most_bytes(),
            touched: Mutex::new(inputs.memo.map(|_| Touched::default())),
            now: inputs.now.map(str::to_owned),
            seed: inputs.seed.join("\n"),
            mentions: Mutex::default(),
            fault: OnceLock::new(),
        }))
    }

    fn effects(&self) -> MutexGuard<'_, Effects> {
        self.0.effects.lock().expect("nothing panics while it is held")
    }

    fn touched(&self) -> MutexGuard<'_, Option<Touched>> {
        self.0.touched.lock().expect("nothing panics while it is held")
    }

    fn touch(&self, key: &str) {
        self.0.unread.read(Section::Store, key);
        self.touched().iter_mut().for_each(|touched| _ = touched.keys.insert(key.to_owned()));
    }

    pub fn take_touched(&self) -> Option<Touched> {
        self.touched().take()
    }

    pub fn of(context: &NativeCallContext<'_>) -> Fallible<Self> {
        let frame = context.tag().and_then(|tag| tag.clone().try_cast());
        frame.ok_or_else(|| format!("`{}` can only be called inside a function", context.fn_name()).into())
    }

    /// Makes the call an error when it ends, for a fault that cannot be raised where it is found.
    pub fn spoil(&self, context: &NativeCallContext<'_>, message: &str) {
        let source = context.call_source().map(str::to_owned);
        self.0.fault.get_or_init(|| (message.to_owned(), source, context.call_position()));
    }

    /// Ends the call, and returns any fault that did not stop it.
    pub fn close(&self) -> Option<Box<EvalAltResult>> {
        let mentions = std::mem::take(&mut *self.0.mentions.lock().expect("nothing panics while it is held"));
        if let Some((message, source, position)) = self.0.fault.get().cloned() {
            let cause = EvalAltResult::ErrorRuntime(message.into(), position).into();
            let source = source.unwrap_or_default();
            return Some(EvalAltResult::ErrorInFunctionCall(String::new(), source, cause, Position::NONE).into());
        }
        let is_replaced = mentions.iter().any(|mention| !mention.flatten_clone().is::<StoreHandle>());
        is_replaced.then(|| "`store` cannot be replaced as a whole; set its keys, as in `store.total = 0`".into())
    }

    fn mention_store(&self) -> Dynamic {
        // What a resolver returns is constant unless it is shared.
        let store = Dynamic::from(StoreHandle(self.clone())).into_shared();
        self.0.mentions.lock().expect("nothing panics while it is held").push(store.clone());
        store
    }

    pub fn is_refused(&self) -> bool {
        self.effects().refusal.is_some()
    }

    pub fn finish(&self, result: Value) -> Effects {
        Effects { result, ..std::mem::take(&mut *self.effects()) }
    }

    /// The same in every source and trial, and never the same twice until the pattern is used up.
    fn new_id(&self, pattern: &str) -> Fallible<String> {
        let digits = pattern.matches('#').count() as u32;
        if !(1..=18).contains(&digits) {
            return Err("an id pattern needs from 1 to 18 `#`, each of which stands for a digit".into());
        }
        let lowest = 10_u128.pow(digits - 1);
        self.touched().iter_mut().for_each(|touched| touched.ids = true);
        let mut effects = self.effects();
        let given = effects.ids.get_or_insert_with(|| self.0.first_ids.clone()).entry(pattern.to_owned()).or_default();
        if u128::from(*given) >= 9 * lowest {
            return Err(format!("the pattern {pattern} has no ids left").into());
        }
        // A prime stride above 5 shares no factor with 9 × 10^n, so it visits every number once.
        const STRIDE: u128 = 2_147_483_647;
        let first = u128::from(stable_hash(format!("{}\n{pattern}", self.0.seed)));
        let number = (lowest + (first + u128::from(*given) * STRIDE) % (9 * lowest)).to_string();
        *given += 1;
        let mut number = number.chars();
        Ok(pattern.chars().map(|c| if c == '#' { number.next().unwrap_or(c) } else { c }).collect())
    }
}

/// `store` and `data` are handles that give out one key at a time. A shared map would be locked for the whole of
/// `store.refunds.filter(|r| r.order == store.order)`, and the closure could not read it.
#[derive(Clone)]
pub struct StoreHandle(Frame);

#[derive(Clone)]
pub struct DataHandle(Map, Unread);

impl StoreHandle {
    pub fn whole(&self) -> Json {
        self.0.0.unread.read_all(Section::Store);
        *self.0.touched() = None;
        self.0.effects().store.clone()
    }

    fn get(&self, key: &str) -> Option<Json> {
        self.0.touch(key);
        self.0.effects().store.get(key).cloned()
    }
}

impl DataHandle {
    pub fn whole(&self) -> Json {
        self.1.read_all(Section::Data);
        Json::Map(self.0.clone())
    }

    fn get(&self, key: &str) -> Option<&Json> {
        self.1.read(Section::Data, key);
        self.0.get(key)
    }
}

pub fn register(engine: &mut Engine) {
    #[expect(deprecated, reason = "Rhai marks this API as volatile, not as deprecated")]
    engine.on_var(|name, index, context| {
        if index > 0 || !matches!(name, "store" | "data" | "now") || context.scope().contains(name) {
            return Ok(None);
        }
        let Some(frame) = context.tag().clone().try_cast::<Frame>() else { return Ok(None) };
        Ok(Some(match name {
            "store" if frame.effects().store.is_null() => return Err("the agent or the log shows no `store`".into()),
            "store" => frame.mention_store(),
            "data" => Dynamic::from(DataHandle(frame.0.data.clone(), frame.0.unread.clone())),
            _ => {
                frame.0.unread.read_all(Section::Clock);
                frame.touched().iter_mut().for_each(|touched| touched.clock = true);
                frame.0.now.clone().ok_or(clock::UNSET)?.into()
            }
        }))
    });
    register_store(engine);
    register_data(engine);
    engine.register_fn("new_id", |context: NativeCallContext<'_>, pattern: &str| Frame::of(&context)?.new_id(pattern));
    engine.register_fn("fire", |context: NativeCallContext<'_>, event: &str| -> Fallible<()> {
        match Frame::of(&context)?.effects().event.replace(event.to_owned()) {
            Some(first) => Err(format!("`{event}` was fired after `{first}`; a call fires one event at most").into()),
            None => Ok(()),
        }
    });
    engine.register_fn("reply", |context: NativeCallContext<'_>, text: &str| -> Fallible<()> {
        match Frame::of(&context)?.effects().reply.replace(text.to_owned()) {
            Some(_) => Err("`reply` was called twice; a call gives one reply at most".into()),
            None => Ok(()),
        }
    });
    engine.register_fn("refuse", |context: NativeCallContext<'_>, feedback: &str| -> Fallible<()> {
        let frame = Frame::of(&context)?;
        let mut effects = frame.effects();
        (effects.refusal, effects.event) = (Some(feedback.to_owned()), None);
        // Unlike a throw, this cannot be caught.
        Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into())
    });
}

fn register_store(engine: &mut Engine) {
    engine.register_type_with_name::<StoreHandle>("store");
    engine.register_indexer_get(|store: &mut StoreHandle, key: &str| -> Fallible<Dynamic> {
        Ok(to_script(&store.get(key).unwrap_or_default())?)
    });
    engine.register_indexer_set(|store: &mut StoreHandle, key: &str, value: Dynamic| -> Fallible<()> {
        let value = from_script(&value, 1)?;
        store.0.touch(key);
        let mut effects = store.0.effects();
        // Rhai writes a value back after any method call on it, which must not create a missing key.
        if let Json::Map(map) = &mut effects.store
            && *map.get(key).unwrap_or(&Json::Null) != value
        {
            map.insert(key, value);
        }
        if effects.store.bytes() > store.0.0.most_bytes {
            return Err(EvalAltResult::ErrorDataTooLarge("the store".to_owned(), Position::NONE).into());
        }
        Ok(())
    });
    // Rhai holds values of two types to differ, so an invariant's `store != before` would always be true.
    for (operator, when_equal) in [("==", true), ("!=", false)] {
        let compare = move |store: StoreHandle, other: Dynamic| -> Fallible<bool> {
            Ok((store.whole() == from_script(&other, 0)?) == when_equal)
        };
        engine.register_fn(operator, compare);
        engine.register_fn(operator, move |other: rhai::Map, store: StoreHandle| compare(store, other.into()));
    }
    engine.register_fn("contains", |store: StoreHandle, key: &str| store.get(key).is_some());
    engine.register_fn("keys", |store: StoreHandle| store.whole().as_map().map(keys).unwrap_or_default());
    engine.register_fn("to_string", |store: StoreHandle| runthrough_results::json::compact(&store.whole().to_value()));
    engine.register_fn("remove", |store: StoreHandle, key: &str| -> Fallible<Dynamic> {
        store.0.touch(key);
        let removed = match &mut store.0.effects().store {
            Json::Map(map) => map.remove(key),
            _ => None,
        };
        Ok(to_script(&removed.unwrap_or_default())?)
    });
}

fn register_data(engine: &mut Engine) {
    engine.register_type_with_name::<DataHandle>("data");
    engine.register_indexer_get(|data: &mut DataHandle, key: &str| -> Fallible<Dynamic> {
        let value = data.get(key).ok_or_else(|| format!("the pack has no data named `{key}`"))?;
        Ok(to_script(value)?.into_read_only())
    });
    engine.register_fn("contains", |data: DataHandle, key: &str| data.get(key).is_some());
    engine.register_fn("keys", |data: DataHandle| data.whole().as_map().map(keys).unwrap_or_default());
}
