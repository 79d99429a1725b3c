//! What a pack sets and a scenario or service check may replace: store, data, clock, variables and limits.

use runthrough_lang::template::warn_of_our_template;
use runthrough_lang::text::is_near_name;
use runthrough_lang::unread::Section;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_lang::{clock, data, limits};
use runthrough_results::{Code, Json, pointer_step};
use runthrough_spec::{Input, Limit, Policy, World};
use serde_json::Value;

use super::{Pack, keys};
use crate::data_files;
use crate::folder::Folder;

pub fn read(folder: Folder<'_>, fields: Fields<'_>, base: &World) -> World {
    let mut world = base.clone();
    world.is_store_written |= fields.get("store").or(fields.get("store_files")).is_some();
    ["store", "data"].into_iter().filter_map(|key| fields.get(key)).for_each(warn_of_our_template);
    for (name, _, value) in fields.entries("store") {
        world.store.set(&pointer_step(name), Some(data::from_tree(value.tree)));
        world.store_files.0.remove(name);
    }
    for (name, key, path) in fields.entries("store_files") {
        if fields.get("store").is_some_and(|store| store.peek(name).is_some()) {
            key.error(Code::Conflict, format!("`{name}` is in both `store` and `store_files`; keep one"));
        }
        if let Some(file) = data_files::read(folder, path) {
            world.store.set(&pointer_step(name), Some(file.content.clone()));
            world.store_files.0.insert(name.to_owned(), file);
        }
    }
    for (name, _, node) in fields.entries("data") {
        if let Some(value) = value_or_file(folder, node) {
            world.data.insert(name, value);
        }
    }
    let own_clock = fields.get("clock").and_then(|node| node.parse(clock::parse_time));
    world.clock = folder.options.clock.or(own_clock).or(base.clock);
    world.has_repeatable_ids = fields.flag("repeatable_ids").unwrap_or(false);
    world
}

/// The keys of the store, the data and the variables that a scenario or a service check sets.
pub fn own_inputs(pack: &Pack<'_>, fields: Fields<'_>) -> Vec<Input> {
    let of_pack = |section| -> Vec<&str> {
        match section {
            Section::Store => pack.world.store.as_map().into_iter().flat_map(|store| store.keys()).collect(),
            Section::Data => pack.world.data.keys().collect(),
            _ => pack.variables.as_object().into_iter().flat_map(|map| map.keys()).map(String::as_str).collect(),
        }
    };
    let sections = [
        ("store", Section::Store),
        ("store_files", Section::Store),
        ("data", Section::Data),
        ("variables", Section::Variables),
    ];
    let mut inputs = Vec::new();
    for (written, section) in sections {
        let entries = fields.get(written).filter(|node| node.is_map()).into_iter().flat_map(Node::entries);
        inputs.extend(entries.map(|(name, key, _)| {
            let known = of_pack(section);
            let is_new = !known.contains(&name);
            let meant = known.into_iter().find(|known| is_new && is_near_name(name, known)).map(str::to_owned);
            Input { section, key: name.to_owned(), span: key.span(), is_new, meant }
        }));
    }
    inputs
}

fn overlay(base: &Value, replacements: Node<'_>) -> Value {
    let mut map = base.as_object().cloned().unwrap_or_default();
    map.extend(replacements.entries().map(|(name, _, value)| (name.to_owned(), value.json())));
    map.sort_keys();
    Value::Object(map)
}

/// A file's content if `node` is a path, and otherwise the value itself.
pub fn value_or_file(folder: Folder<'_>, node: Node<'_>) -> Option<Json> {
    match node.json() {
        Value::String(_) => data_files::read(folder, node).map(|file| file.content),
        value => Some(data::from_value(value)),
    }
}

pub fn variables(fields: Fields<'_>, base: &Value) -> Value {
    const TAKEN: [&str; 7] = ["store", "data", "now", "last_result", "artifacts", "workflow_context", "args"];
    for (name, key, _) in fields.entries("variables").filter(|(name, ..)| TAKEN.contains(name)) {
        key.error(Code::Conflict, format!("`{name}` already has a meaning in templates"));
    }
    fields.get("variables").into_iter().for_each(warn_of_our_template);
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
