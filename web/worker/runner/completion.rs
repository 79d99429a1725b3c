//! What the editor completes from, in the shape of `Schemas` in `web/app/js/completion.ts`.

use runthrough_engine::formats::{SchemaKind, json_schema};
use runthrough_engine::spec::assert::{
    AssertionType, Kind, {self},
};
use serde_json::{Map, Value, json};

pub fn schemas() -> Value {
    let types = assert::types().flat_map(|kind| kind.names.iter().map(|name| ((*name).to_owned(), named_params(kind))));
    let assertions: Map<_, _> = types.collect();
    let [pack, scenario, checks] = [SchemaKind::Pack, SchemaKind::Scenario, SchemaKind::Checks].map(json_schema);
    json!({"pack": pack, "scenario": scenario, "checks": checks, "assertions": assertions})
}

/// The params that name a state, event or tool. The empty name stands for the short form's value.
fn named_params(kind: &AssertionType) -> Value {
    let by_name = kind.params.iter().flat_map(|param| param.names.iter().map(|name| (*name, param.kind)));
    let params = by_name.chain(kind.params.first().map(|param| ("", param.kind)));
    let named = params.filter_map(|(name, kind)| match kind {
        Kind::State | Kind::States => Some((name, "states")),
        Kind::Event => Some((name, "events")),
        Kind::Tool | Kind::Tools => Some((name, "tools")),
        _ => None,
    });
    named.collect()
}
