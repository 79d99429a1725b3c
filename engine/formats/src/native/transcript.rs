//! A scenario that checks a conversation which already happened.

use crate::logs;
use runthrough_lang::query::Query;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::Speaker;
use runthrough_spec::assert::Scope;
use runthrough_spec::{Scenario, Target, Turn};
use runthrough_wire::log::Found;

use super::{Pack, keys};

/// Returns its conversations.
pub fn read(pack: &Pack<'_>, node: Node<'_>, fields: Fields<'_>, scenario: &mut Scenario) -> Option<Vec<Found>> {
    const WHY: &str = "the conversation comes from the `transcript`, so this would do nothing";
    let of_a_played_run = ["sources", "providers", "trials", "tools", "session", "store", "store_files", "adversarial"];
    let idle = of_a_played_run.into_iter().chain(scenario.trial_of.is_none().then_some("min_pass_rate"));
    idle.filter_map(|key| fields.key(key)).for_each(|key| key.error(Code::NoEffect, WHY));
    scenario.targets = vec![Target::Transcript("transcript")];
    scenario.live_providers.clear();
    for node in fields.items("turns") {
        let mut turn = Turn::new(node.span(), Speaker::Nobody);
        if let Some(written) = node.unless_null().and_then(|node| keys::TURN.read(node)) {
            let idle = ["user", "persona", "model", "advance", "approve", "deny"]
                .into_iter()
                .filter_map(|key| written.key(key));
            idle.for_each(|key| key.error(Code::NoEffect, WHY));
            (turn.label, turn.expect) = (written.string("label"), pack.assertions(written, "expect", Scope::Turn));
        }
        scenario.turns.push(turn);
    }

    let (files, select) = match node.is_map() {
        true => {
            let source = keys::TRANSCRIPT.read(node)?;
            let select = source.get("select").map(|query| query.parse(Query::new).ok_or(())).transpose().ok()?;
            (source.require("files")?, select)
        }
        false => (node, None),
    };
    let paths: Option<Vec<_>> = files.each().map(|named| logs::paths(pack.folder, named)).collect();
    let mut paths = paths?.concat();
    paths.sort();
    paths.dedup();
    if paths.is_empty() {
        return files.refuse(Code::Missing, "this needs at least one file");
    }
    logs::find(pack.folder, &paths, select.as_ref(), files)
}
