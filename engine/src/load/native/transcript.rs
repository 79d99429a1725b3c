//! A scenario that checks a conversation which already happened.

use super::{Pack, keys};
use crate::assert::Scope;
use crate::model::{Scenario, Target, Turn};
use crate::text::count;
use crate::yaml::{Fields, Node};

pub fn read(pack: &Pack<'_>, path: Node<'_>, fields: Fields<'_>, scenario: &mut Scenario) -> Option<()> {
    const WHY: &str = "the conversation comes from the `transcript`, so this would do nothing";
    let of_a_played_run = ["sources", "providers", "trials", "min_pass_rate", "tools", "session", "store"];
    of_a_played_run.into_iter().filter_map(|key| fields.key(key)).for_each(|key| key.error(WHY));
    scenario.targets = vec![Target::Transcript("transcript")];
    scenario.live_providers.clear();
    let document = pack.folder.named_document(path)?;
    scenario.turns = Turn::of_transcript(crate::transcript::read(document.root(path.sink))?, &path.span());
    let turns = scenario.turns.len();
    for (index, node) in fields.items("turns").enumerate() {
        let Some(turn) = scenario.turns.get_mut(index) else {
            return node.refuse(format!("the transcript has only {}", count(turns, "turn")));
        };
        let Some(written) = Some(node).filter(|node| !node.tree.is_null()).and_then(|node| keys::TURN.read(node))
        else {
            continue;
        };
        ["user", "persona", "model", "advance"]
            .into_iter()
            .filter_map(|key| written.key(key))
            .for_each(|key| key.error(WHY));
        (turn.span, turn.label, turn.expect) =
            (node.span(), written.string("label"), pack.assertions(written, "expect", Scope::Turn));
    }
    Some(())
}
