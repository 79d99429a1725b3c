//! Runs in a form that a page can compare by itself.

use runthrough_lang::text::digest;
use runthrough_results::{ComparedLine, ComparedRun, Entry, EntryKind, Run, StoredRuns};

use super::volatile::Volatile;
use super::{Body, Item, fact};

pub(super) fn of(run: &Run, volatile: &Volatile) -> Vec<ComparedLine> {
    let line = |Entry { events, main, kind, name, text, verdict }: Entry| {
        let facts = events.iter().filter_map(|index| fact(&run.events[*index], true, volatile));
        let mut said: Vec<String> = facts.map(|fact| fact.text).collect();
        // What a check that holds has read differs whenever anything before it does.
        if said.is_empty() && kind != EntryKind::Check {
            said.push(volatile.text(&text));
        }
        let key = digest(&format!("{kind:?} {} {verdict:?} {said:?}", volatile.text(&name)));
        ComparedLine { turn: run.events[main].turn, event: main, kind, name, text, verdict, key }
    };
    run.timeline().into_iter().map(line).collect()
}

/// Hands over each run and service check. Two with the same verdict and digest are no difference for [`super::compare`].
pub fn each_compared(
    stored: &dyn StoredRuns,
    mut take: impl FnMut(ComparedRun) -> Result<(), String>,
) -> Result<(), String> {
    let summary = stored.summary();
    let (volatile, none) = (Volatile::of_packs(summary)?, Volatile::default());
    let runs = summary.runs.iter().map(|run| Item::run(stored, &run.key));
    let checks = summary.results.checks.iter().map(|check| Ok(Item::check(summary, (&check.pack, &check.name))));
    for item in runs.chain(checks) {
        let Some(item) = item? else { continue };
        let volatile = volatile.get(item.pack).unwrap_or(&none);
        let mut facts: Vec<_> = item.facts(false, volatile).into_iter().map(|fact| (fact.turn, fact.text)).collect();
        let mut lines = Vec::new();
        if let Body::Run(run) = &item.body {
            // A file's id is its digest, so a large store costs no more than its changes.
            let files = &run.session.store_files;
            let (rest, changes) = files.split(&run.session.store);
            let ids: Vec<_> = files.0.values().map(|file| &file.id).collect();
            facts.push((None, format!("{} {ids:?} {}", volatile.value(&rest.to_value()), volatile.writes(&changes))));
            lines = of(run, volatile);
        }
        let Item { id, title, verdict, is_red, .. } = item;
        take(ComparedRun { id, title, verdict, is_red, digest: digest(&format!("{facts:?}")), lines })?;
    }
    Ok(())
}
