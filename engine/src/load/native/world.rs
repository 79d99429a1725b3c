//! What a pack sets and a scenario or service check may replace: store, data, clock, variables and limits.

use std::sync::Arc;

use serde_json::Value;

use super::keys;
use crate::files::has_extension;
use crate::load::folder::Folder;
use crate::model::{Limit, Policy, World};
use crate::script::with_whole_numbers;
use crate::template::Data;
use crate::yaml::{Fields, Node};
use crate::{clock, limits};

pub fn read(folder: Folder<'_>, fields: Fields<'_>, base: &World) -> World {
    let mut world = base.clone();
    if let Some(store) = fields.get("store") {
        world.store = Arc::new(with_whole_numbers(overlay(&base.store, store)));
    }
    if fields.get("data").is_some() {
        let mut files = base.data.files.clone();
        for (name, key, _) in fields.entries("data").filter(|(name, ..)| !files.contains_key(*name)) {
            if let Some(close) =
                files.keys().find(|known| strsim::osa_distance(unnumbered(name), unnumbered(known)) == 1)
            {
                key.warn(format!("this adds `{name}`, and does not replace the pack's `{close}`"));
            }
        }
        files.extend(fields.entries("data").filter_map(|(name, _, node)| Some((name.to_owned(), data(folder, node)?))));
        world.data = Data::new(files);
    }
    let own_clock = fields.get("clock").and_then(|node| node.parse(clock::parse_time));
    world.clock = folder.options.clock.or(own_clock).or(base.clock);
    world
}

fn overlay(base: &Value, replacements: Node<'_>) -> Value {
    let mut map = base.as_object().cloned().unwrap_or_default();
    map.extend(replacements.entries().map(|(name, _, value)| (name.to_owned(), value.json())));
    map.sort_keys();
    Value::Object(map)
}

/// A file's content if `node` is a path, and otherwise the value itself.
pub fn data(folder: Folder<'_>, node: Node<'_>) -> Option<Value> {
    match node.json() {
        Value::String(path) if has_extension(&path, &["json", "yaml", "yml"]) => {
            let document = folder.named_document(node)?;
            Some(with_whole_numbers(document.root.to_json()))
        }
        Value::String(path) => node.refuse(format!("`{path}` is not the path of a .json or .yaml file")),
        value => Some(with_whole_numbers(value)),
    }
}

pub fn variables(fields: Fields<'_>, base: &Value) -> Value {
    const TAKEN: [&str; 7] = ["store", "data", "now", "last_result", "artifacts", "workflow_context", "args"];
    for (name, key, _) in fields.entries("variables").filter(|(name, ..)| TAKEN.contains(name)) {
        key.error(format!("`{name}` already has a meaning in templates"));
    }
    fields.get("variables").map_or_else(|| base.clone(), |variables| overlay(base, variables))
}

pub fn policy(fields: Fields<'_>, base: &Policy) -> Policy {
    let Some(limits) = keys::LIMITS.under(fields, "limits") else { return base.clone() };
    let limit = |key, least, most, base: &Option<Limit>| {
        let own = limits.get(key).and_then(|node| Some(Limit { most: node.count_in(least, most)?, span: node.span() }));
        own.or_else(|| base.clone())
    };
    Policy {
        max_rounds: limit("max_rounds", 1, limits::REPEATS, &base.max_rounds),
        max_hops: limit("max_hops", 1, limits::REPEATS, &base.max_hops),
        max_tool_calls_per_turn: limit("max_tool_calls_per_turn", 0, u32::MAX, &base.max_tool_calls_per_turn),
        max_total_tool_calls: limit("max_total_tool_calls", 0, u32::MAX, &base.max_total_tool_calls),
        max_cost_usd: limits.number("max_cost_usd").or(base.max_cost_usd),
        ..base.clone()
    }
}

/// `q2` beside `q1` is no slip.
fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}
