//! The `session` from which a scenario goes on.

use runthrough_lang::clock;
use runthrough_lang::text::suggest;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, SavedSession, Severity};
use runthrough_spec::World;

use super::{Pack, world};

const KEYS: [&str; 15] = [
    "id",
    "status",
    "state",
    "store",
    "store_files",
    "now",
    "visits",
    "artifacts",
    "context",
    "ids",
    "skills",
    "messages",
    "last_result",
    "calls",
    "usage",
];

pub fn read(pack: &Pack<'_>, node: Node<'_>, fields: Fields<'_>, world: &World) -> Option<SavedSession> {
    for key in ["start", "store"].into_iter().filter_map(|key| fields.key(key)) {
        key.error(Code::NoEffect, "the saved `session` already sets this");
    }
    let written = world::value_or_file(pack.folder, node)?;
    if let Some(key) = written.as_map().and_then(|map| map.keys().find(|key| !KEYS.contains(key))) {
        node.report(Severity::Error, Code::UnknownKey, format!("a saved session has no `{key}`"), suggest(key, KEYS));
    }
    let saved = serde_json::from_value::<SavedSession>(written.to_value());
    let mut session = node.accept(saved.map_err(|error| format!("this is not a saved session: {error}")))?;
    let has_state = session.state.as_ref().is_some_and(|state| pack.vocabulary.states.has(state));
    if !has_state || session.store.as_map().is_none() {
        return node.refuse(Code::Missing, "a saved session needs a `store`, and a `state` of this pack");
    }

    let contents = pack.world.store_files.contents().chain(world.store_files.contents()).collect();
    if let Err(key) = session.store_files.restore_to(&mut session.store, &contents) {
        let message = format!("this session holds changes to a file of `{key}` that `store_files` no longer has");
        let hint = "save the session again, or name the earlier file in this scenario's `store_files`";
        node.report(Severity::Error, Code::Missing, message, Some(hint.to_owned()));
        return None;
    }
    for (name, key, _) in fields.entries("store_files").filter(|(name, ..)| !session.store_files.0.contains_key(*name))
    {
        key.error(Code::NoEffect, format!("the saved `session` does not take `{name}` from a file"));
    }

    if fields.get("clock").is_some() || pack.folder.options.clock.is_some() || session.now.is_none() {
        session.now = world.clock.map(|time| time.to_string());
    }
    node.accept(session.now.as_deref().map(clock::parse_time).transpose())?;
    Some(session)
}
