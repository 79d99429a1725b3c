//! Splits a suite's runs over machines, and joins their results again.

use std::collections::BTreeMap;

use runthrough_analysis::summary::{Extent, Summarizer};
use runthrough_lang::text::stable_hash;
use runthrough_results::{Code, Results, Run, Shard, StoredRuns, Summary};

/// Whether the run or service check with this id belongs to shard `index` of `count`. It depends on the id alone, so
/// adding a scenario moves no other, and it must stay the same in every release.
pub fn owns(index: u32, count: u32, id: &str) -> bool {
    stable_hash(id) % u64::from(count) + 1 == u64::from(index)
}

/// Marks results as one shard's, without what can only be said of the whole.
pub(crate) fn mark(results: &mut Results, shard: Shard) {
    results.trials.clear();
    results.rules.clear();
    results.packs.iter_mut().for_each(|pack| pack.coverage = None);
    results.shard = Some(shard);
}

/// A shard's results, with a name for messages.
pub type Part<'a> = (String, &'a dyn StoredRuns);

/// Joins every shard into what an unsharded run would give, and hands each run to `take` in order.
pub fn merge(parts: &[Part<'_>], mut take: impl FnMut(&Run) -> Result<(), String>) -> Result<Summary, String> {
    let total = expect_complete(parts)?;
    let summaries = || parts.iter().map(|(_, part)| part.summary());
    // What a reused agent did between runs is told as a check, which no plan holds.
    let planned =
        summaries().flat_map(|summary| &summary.results.checks).filter(|check| check.detail.code != Code::AgentFault);
    let found = planned.count() + summaries().map(|summary| summary.runs.len()).sum::<usize>();
    if found != total as usize {
        return Err(format!("the shards hold {found} runs and checks, but their suite has {total}"));
    }

    let mut order = Vec::new();
    for (_, part) in parts {
        order.extend(part.summary().runs.iter().enumerate().map(|(index, run)| (&run.key, *part, index)));
    }
    order.sort_by_key(|(key, ..)| *key);
    let mut summarizer = Summarizer::new(&parts[0].1.summary().results.packs);
    summaries().flat_map(|summary| &summary.results.checks).for_each(|check| summarizer.add_check(check.clone()));
    for (_, part, index) in order {
        let run = part.run(index)?;
        summarizer.add_run(&run);
        take(&run)?;
    }
    let is_filtered = summaries().flat_map(|summary| &summary.results.shard).any(|shard| shard.is_filtered);
    let texts = summaries().flat_map(|summary| summary.results.texts.clone()).collect();
    Ok(summarizer.finish(texts, if is_filtered { Extent::Part } else { Extent::Whole }))
}

/// Returns how many runs and checks they should hold.
fn expect_complete(parts: &[Part<'_>]) -> Result<u32, String> {
    let mut by_index: BTreeMap<u32, (&String, &Shard)> = BTreeMap::new();
    for (name, part) in parts {
        let shard = part
            .summary()
            .results
            .shard
            .as_ref()
            .ok_or_else(|| format!("{name} is not a shard; it was not run with --shard"))?;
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
    Ok(total)
}
