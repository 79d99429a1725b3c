//! Splits a suite's runs over machines, and joins their results again.

use std::collections::BTreeMap;

use runthrough_results::{Results, Shard};

use crate::outcome;
use crate::text::stable_hash;

/// Whether the run or service check with this id belongs to shard `index` of `count`. It depends on the id alone, so
/// adding a scenario moves no other, and it must stay the same in every release.
pub fn owns(index: u32, count: u32, id: &str) -> bool {
    stable_hash(id) % u64::from(count) + 1 == u64::from(index)
}

/// Marks results as one shard's, without what can only be said of the whole.
pub fn mark(results: &mut Results, shard: Shard) {
    results.trials.clear();
    for pack in &mut results.packs {
        pack.coverage = None;
        crate::absence::drop_derived_warnings(pack);
    }
    results.shard = Some(shard);
}

/// Joins every shard, each with a name for messages, into the results of an unsharded run.
pub fn merge(parts: Vec<(String, Results)>) -> Result<Results, String> {
    let mut by_index: BTreeMap<u32, (&String, &Shard)> = BTreeMap::new();
    for (name, results) in &parts {
        let shard =
            results.shard.as_ref().ok_or_else(|| format!("{name} is not a shard; it was not run with --shard"))?;
        let Shard { index, count, .. } = shard;
        if let Some((other, first)) =
            by_index.values().next().filter(|(_, first)| (first.count, &first.suite) != (*count, &shard.suite))
        {
            let cause = if first.count == *count {
                "other files, options or another release".to_owned()
            } else {
                format!("a split in {count}, not {}", first.count)
            };
            return Err(format!("{name} is a foreign shard: unlike {other}, it comes from {cause}"));
        }
        if !(1..=*count).contains(index) {
            return Err(format!("{name} says that it is shard {index} of {count}"));
        }
        if let Some((other, _)) = by_index.insert(*index, (name, shard)) {
            return Err(format!("shard {index}/{count} is repeated, in {other} and {name}"));
        }
    }
    let Shard { count, total, .. } = by_index.values().next().ok_or("there is no shard to merge")?.1.clone();
    let missing: Vec<_> = (1..=count)
        .filter(|index| !by_index.contains_key(index))
        .take(10)
        .map(|index| format!("{index}/{count}"))
        .collect();
    if !missing.is_empty() {
        return Err(format!("a shard is missing: {}", missing.join(", ")));
    }
    let mut whole = Results::default();
    for (_, part) in parts {
        whole.packs = part.packs;
        whole.runs.extend(part.runs);
        whole.checks.extend(part.checks);
        whole.texts.extend(part.texts);
    }
    match whole.tally().total() {
        found if found == total as usize => Ok(outcome::assemble(whole.packs, whole.runs, whole.checks, whole.texts)),
        found => Err(format!("the shards hold {found} runs and checks, but their suite has {total}")),
    }
}
