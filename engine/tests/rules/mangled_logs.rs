//! However a log is mangled, reading it never panics, and never loses a call in silence.

use std::sync::Arc;

use fastrand::Rng;
use runthrough_engine::session::reconcile::{Rules, reconcile};
use runthrough_engine::wire::log::{Log, find, observations};
use runthrough_engine::wire::observation::Vantage;
use serde_json::{Value, json};

use crate::seeds::{each_seed, pick};

macro_rules! logs {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../tests/logs/", $name, ".json"))),*] };
}

const MESSAGE_LISTS: [&str; 12] = logs!(
    "adk",
    "anthropic",
    "bedrock",
    "gemini",
    "langchain",
    "langchain-dict",
    "langchain-dumps",
    "openai",
    "pydantic-ai",
    "responses",
    "vercel",
    "vercel-ui"
);
const SPANS: [&str; 4] = logs!("otel-indexed", "otel-jaeger", "otel-openinference", "otel-otlp");

fn read(bytes: Vec<u8>) -> Option<Vec<Log>> {
    find("log.json", Arc::new(bytes), None).ok()?.iter().map(|found| found.open().ok().filter(is_coherent)).collect()
}

fn is_coherent(log: &Log) -> bool {
    let seen: Vec<_> = Vantage::Log.saw(log.entries.iter().flat_map(observations)).collect();
    let rules = Rules { workflow: None, tools: &Default::default(), failures: &Default::default() };
    reconcile(rules, &Default::default(), &seen).conflict.is_none()
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let keys = value.as_object().into_iter().flatten().map(|(key, inner)| (key.replace('/', "~1"), inner));
    let indexes = value.as_array().into_iter().flatten().enumerate().map(|(index, inner)| (index.to_string(), inner));
    for (step, inner) in keys.chain(indexes) {
        all.push(format!("{at}/{step}"));
        pointers(inner, &format!("{at}/{step}"), all);
    }
}

/// It renames, wraps or replaces one part, and never takes away a call's name with its arguments.
fn mangle(log: &mut Value, rng: &mut Rng) -> String {
    let mut all = Vec::new();
    pointers(log, "", &mut all);
    let pointer = &all[rng.usize(..all.len())];
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let part = log.pointer(pointer).unwrap().clone();
    let new = match rng.u8(..5) {
        0 => json!([part]),
        1 => json!({pick(rng, &["data", "value", "content"]): part}),
        2 if log.pointer(parent).unwrap().is_object() => {
            let map = log.pointer_mut(parent).unwrap().as_object_mut().unwrap();
            map.remove(key);
            map.insert(format!("{key}_v2"), part);
            return format!("{pointer} is renamed");
        }
        _ if part.is_object() || part.is_array() => json!([[part]]),
        3 => [json!(null), json!(7), json!(true), json!({})][rng.usize(..4)].clone(),
        _ => pick(rng, &["", "text", "system", "user", "tool", "reasoning", "image"]).into(),
    };
    let told = format!("{pointer} is now {new}");
    *log.pointer_mut(pointer).unwrap() = new;
    told
}

fn calls(logs: &[Log]) -> usize {
    logs.iter().flat_map(|log| &log.entries).map(|entry| entry.message.calls.len()).sum()
}

#[test]
fn a_mangled_log_is_refused_or_keeps_its_calls() {
    each_seed(3_000, |rng| {
        let text = if rng.u8(..20) == 0 { pick(rng, &SPANS) } else { pick(rng, &MESSAGE_LISTS) };
        let mut log: Value = serde_json::from_str(text).unwrap();
        let told = mangle(&mut log, rng);
        if let Some(mangled) = read(log.to_string().into()) {
            assert!(calls(&mangled) >= calls(&read(text.into()).unwrap()), "{told}");
        }
    });
}

#[test]
fn a_log_that_is_cut_short_is_refused() {
    each_seed(200, |rng| {
        let text = pick(rng, &MESSAGE_LISTS).trim_end().as_bytes();
        assert!(read(text[..rng.usize(..text.len())].to_vec()).is_none());
    });
}
