//! Joins runs into results, and decides what they come to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Check, Diagnostic, EventKind, Pack, PathCount, Results, Run, Trials, Verdict};

/// Sorts the parts and works out all that depends on more than one run, so the order of the input does not matter.
pub fn assemble(
    mut packs: Vec<Pack>,
    mut runs: Vec<Run>,
    mut checks: Vec<Check>,
    texts: BTreeMap<String, Arc<str>>,
) -> Results {
    packs.sort_by(|a, b| a.name.cmp(&b.name));
    runs.sort_by(|a, b| a.key().cmp(&b.key()));
    checks.sort_by(|a, b| (&a.pack, &a.name).cmp(&(&b.pack, &b.name)));
    for pack in &mut packs {
        let own: Vec<&Run> = runs.iter().filter(|run| run.pack == pack.name).collect();

        let own_checks: Vec<&Check> = checks.iter().filter(|check| check.pack == pack.name).collect();
        pack.warnings.extend(crate::absence::keys_never_present(&own, &own_checks));
        pack.coverage = crate::coverage::measure(pack, &own);
    }
    let same_cell = |a: &Run, b: &Run| {
        (&a.pack, &a.scenario, &a.provider, a.source) == (&b.pack, &b.scenario, &b.provider, b.source)
    };
    let trials = runs.chunk_by(same_cell).filter_map(summarize).collect();
    Results { runs, checks, packs, trials, texts, ..Results::default() }
}

/// What a set of results comes to. The numbers are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Passed = 0,
    Failed = 1,
    NothingRan = 2,
    Unfinished = 3,
}

pub fn conclude(results: &Results) -> Conclusion {
    let counted = results.runs.iter().filter(|run| !results.tolerates(run)).map(|run| run.verdict);
    match counted.chain(results.checks.iter().map(|check| check.verdict)).max() {
        Some(Verdict::Failed) => Conclusion::Failed,
        Some(Verdict::Error) => Conclusion::Unfinished,
        Some(Verdict::Passed) => Conclusion::Passed,
        Some(Verdict::Skipped) | None if results.shard.is_some() => Conclusion::Passed,
        Some(Verdict::Skipped) | None => Conclusion::NothingRan,
    }
}

/// Every warning in the results, once, with its pack's name.
pub fn warnings(results: &Results) -> BTreeSet<(&str, &Diagnostic)> {
    let of_packs = results.packs.iter().map(|pack| (&pack.name, &pack.warnings));
    let lists = of_packs.chain(results.runs.iter().map(|run| (&run.pack, &run.warnings)));
    lists.flat_map(|(pack, warnings)| warnings.iter().map(|warning| (pack.as_str(), warning))).collect()
}

/// Each run, and each judge check, that could not be made here, with the reason. An unmet `when` is no such skip: it
/// is what the scenario asked for. Nor is a judge check of a scripted run, if another run of the scenario made it.
pub fn skips(results: &Results) -> Vec<(&Run, String)> {
    let mut skips = Vec::new();
    for scenario in results.runs.chunk_by(|a, b| (&a.pack, &a.scenario) == (&b.pack, &b.scenario)) {
        let judged: BTreeSet<_> = scenario
            .iter()
            .flat_map(assertions)
            .filter(|result| result.judgement.is_some())
            .map(|result| &result.detail.at)
            .collect();
        for run in scenario {
            let unjudged = assertions(run).filter(|result| result.needed_judge && !judged.contains(&result.detail.at));
            let reasons: BTreeSet<_> = unjudged
                .filter_map(|result| Some(format!("{} was skipped: {}", result.name, result.detail.message.as_ref()?)))
                .collect();
            let whole = run.skip_reason.clone().filter(|_| reasons.is_empty());
            skips.extend(whole.into_iter().chain(reasons).map(|reason| (run, reason)));
        }
    }
    skips
}

pub(crate) fn assertions(run: &Run) -> impl Iterator<Item = &runthrough_results::AssertionResult> {
    run.events
        .iter()
        .filter_map(|event| if let EventKind::Assertion(result) = &event.kind { Some(&**result) } else { None })
}

fn summarize(cell: &[Run]) -> Option<Trials> {
    let ran: Vec<&Run> = cell.iter().filter(|run| run.verdict != Verdict::Skipped).collect();
    let first = ran.first().filter(|_| cell.len() > 1)?;
    let (trials, passed) = (ran.len() as u32, ran.iter().filter(|run| run.verdict == Verdict::Passed).count() as u32);
    let threshold = first.min_pass_rate.unwrap_or(1.0);
    let mut paths = BTreeMap::new();
    ran.iter().for_each(|run| *paths.entry(run.path()).or_insert(0) += 1);
    let mut paths: Vec<_> = paths
        .into_iter()
        .map(|(path, count)| PathCount { path: path.into_iter().map(str::to_owned).collect(), count })
        .collect();
    paths.sort_by_key(|path| std::cmp::Reverse(path.count));
    // C(passed, k) / C(trials, k), one factor at a time.
    let pass_hat_k = (0..trials).scan(1.0, |chance, drawn| {
        *chance *= f64::from(passed.saturating_sub(drawn)) / f64::from(trials - drawn);
        Some(*chance)
    });
    Some(Trials {
        pack: first.pack.clone(),
        scenario: first.scenario.clone(),
        provider: first.provider.clone(),
        source: first.source,
        trials,
        passed,
        threshold,
        met: passed > 0 && (reaches(passed as usize, ran.len(), threshold) || assertions_meet_their_thresholds(&ran)),
        pass_hat_k: pass_hat_k.collect(),
        paths,
    })
}

fn reaches(passed: usize, of: usize, share: f64) -> bool {
    passed as f64 / of as f64 >= share
}

/// Whether every assertion held in its `pass_threshold` of the trials, or in all. One that a trial never reached did
/// not hold in it.
fn assertions_meet_their_thresholds(runs: &[&Run]) -> bool {
    let mut held = BTreeMap::new();
    for run in runs {
        if run.events.iter().any(|event| matches!(event.kind, EventKind::Problem { .. })) {
            return false;
        }
        let mut own = BTreeMap::new();
        for result in assertions(run) {
            own.entry(&result.detail.at).or_insert((result.pass_threshold, true)).1 &= !result.verdict.is_red();
        }
        for (at, (share, holds)) in own {
            held.entry(at).or_insert((share, 0)).1 += usize::from(holds);
        }
    }
    held.values().all(|(share, trials)| reaches(*trials, runs.len(), share.unwrap_or(1.0)))
}
