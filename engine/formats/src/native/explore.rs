//! A pack's `explore` settings.

use runthrough_lang::clock;
use runthrough_lang::matcher::conflict_with_all;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::Exploring;

use super::{Pack, keys};

pub fn read(pack: &Pack<'_>, root: Fields<'_>) -> Exploring {
    let mut exploring = Exploring::default();
    let Some(fields) = keys::EXPLORE.under(root, "explore") else { return exploring };
    if let Some(most) = fields.get("calls_per_step").and_then(|node| node.count_in(1, 8)) {
        exploring.calls_per_step = most;
    }
    for node in fields.get("advance").into_iter().flat_map(Node::each) {
        if pack.world.clock.is_none() {
            node.warn(Code::NoEffect, "the pack has no `clock`, so this is tried only from scenarios that have one");
        }
        exploring
            .advance
            .extend(node.parse(clock::parse_duration).and_then(|duration| Some((node.string()?, duration))));
    }
    let vocabulary = &pack.vocabulary;
    let knows_all_arguments = !pack.has_agent && !pack.has_mcp && !vocabulary.arguments.is_empty();
    let is_declared = |name: &str| vocabulary.schemas.values().any(|tool| has_property(&tool.parameters, name));
    for (name, key, values) in fields.entries("values") {
        if knows_all_arguments && !is_declared(name) {
            key.unknown(Severity::Warning, "argument", vocabulary.arguments.values().flat_map(|names| names.iter()));
        }
        // A value may also be meant as an item of a list.
        let schemas = vocabulary.schemas.values().map(|tool| &tool.parameters);
        let may_be_list = schemas.clone().any(|schema| schema["properties"][name].to_string().contains("\"array\""));
        for value in values.each().filter(|_| !may_be_list) {
            if let Some(conflict) = conflict_with_all(schemas.clone(), &[name.to_owned()], &value.json()) {
                value.warn(Code::NoEffect, format!("this is never tried: `{name}`{conflict}"));
            }
        }
        exploring.values.insert(name.to_owned(), values.each().map(Node::json).collect());
    }
    exploring
}

/// At any depth.
fn has_property(schema: &serde_json::Value, name: &str) -> bool {
    let mut inner =
        schema.as_object().into_iter().flat_map(|map| map.values()).chain(schema.as_array().into_iter().flatten());
    schema["properties"].get(name).is_some() || inner.any(|inner| has_property(inner, name))
}
