//! Each scenario over the entries: since when it fails, and whether it flips.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use runthrough_results::{ComparedRun, SiteEntry, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::run_anchor;

/// It broke, was mended and broke again, or the other way round.
const FLAKY_FLIPS: usize = 3;

/// How one run or service check came out in one entry. It is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    title: String,
    verdict: Verdict,
    is_red: bool,
    has_trace: bool,
}

/// By id.
pub type Standings = BTreeMap<String, Standing>;

pub fn standing(run: &ComparedRun) -> Standing {
    Standing { title: run.title.clone(), verdict: run.verdict, is_red: run.is_red, has_trace: !run.lines.is_empty() }
}

#[derive(Debug, PartialEq, Serialize)]
struct Record<'a> {
    title: &'a str,
    pack: &'a str,
    anchor: Option<String>,
    /// For each entry, the first letter of its verdict, or a space.
    verdicts: String,
    /// The indexes of the entries in which it was first red, and since which it has been red.
    first: Option<usize>,
    since: Option<usize>,
    /// How often it turned red or green.
    flips: usize,
    is_flaky: bool,
}

fn record<'a>(id: &'a str, all: &[Option<&'a Standing>]) -> Option<Record<'a>> {
    let latest = all.iter().flatten().next_back()?;
    // A skip or an absence says nothing either way.
    let judged = all.iter().enumerate().filter_map(|(index, standing)| {
        Some((index, standing.filter(|standing| standing.verdict != Verdict::Skipped)?.is_red))
    });
    let judged: Vec<_> = judged.collect();
    let streak = judged.iter().rev().take_while(|(_, is_red)| *is_red).last().map(|(index, _)| *index);
    let flips = judged.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    Some(Record {
        title: &latest.title,
        pack: id.split('/').next().unwrap_or_default(),
        anchor: all.iter().flatten().any(|standing| standing.has_trace).then(|| run_anchor(id)),
        verdicts: all.iter().map(|standing| standing.map_or(" ", |standing| &standing.verdict.as_str()[..1])).collect(),
        first: judged.iter().find(|(_, is_red)| *is_red).map(|(index, _)| *index),
        since: streak.filter(|_| all.last().is_some_and(Option::is_some)),
        flips,
        is_flaky: flips >= FLAKY_FLIPS,
    })
}

/// The JSON that `assets/js/site-history.js` draws.
pub(super) fn history(entries: &[SiteEntry], standings: &[Standings]) -> String {
    let ids: std::collections::BTreeSet<_> = standings.iter().flat_map(BTreeMap::keys).collect();
    let of = |id| standings.iter().map(|entry| entry.get::<String>(id)).collect::<Vec<_>>();
    let mut records: Vec<_> = ids.into_iter().filter_map(|id| record(id, &of(id))).collect();
    records.sort_by_key(|record| Reverse((record.since, record.flips)));
    let entries: Vec<_> = entries.iter().map(|entry| json!({"label": entry.label, "number": entry.number})).collect();
    format!(
        r#"{{"entries":{},"scenarios":{}}}"#,
        json!(entries),
        serde_json::to_string(&records).expect("it has string keys only")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skip_or_an_absence_neither_ends_a_streak_nor_flips() {
        let read = |letters: &str| {
            let verdict = |letter| {
                [Verdict::Passed, Verdict::Failed, Verdict::Skipped]
                    .into_iter()
                    .find(|verdict| verdict.as_str().starts_with(letter))
            };
            let standing = |verdict: Verdict| Standing {
                title: String::new(),
                verdict,
                is_red: verdict.is_red(),
                has_trace: true,
            };
            let all: Vec<_> = letters.chars().map(|letter| verdict(letter).map(standing)).collect();
            let record = record("p/s", &all.iter().map(Option::as_ref).collect::<Vec<_>>()).unwrap();
            (record.first, record.since, record.flips, record.is_flaky)
        };
        assert_eq!(read("ppfs f"), (Some(2), Some(2), 1, false));
        assert_eq!(read("pfpf"), (Some(1), Some(3), 3, true));
        assert_eq!(read("pfp"), (Some(1), None, 2, false));
        assert_eq!(read("pf "), (Some(1), None, 1, false));
    }
}
