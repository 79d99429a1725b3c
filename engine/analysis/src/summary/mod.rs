//! Folds runs into a summary as they finish, and decides what it comes to.

mod ledger;
mod rules;
mod seen;
mod sought;
mod trials;
mod unmet;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Check, Diagnostic, Outline, Pack, Results, Run, RunKey, Summary, Verdict};

use self::ledger::Ledger;
use self::rules::RuleMeter;
use self::trials::TrialsMeter;
use self::unmet::UnmetMeter;
use crate::coverage::CoverageMeter;

/// Works out all that depends on more than one run, and keeps no run.
pub struct Summarizer<'a> {
    packs: BTreeMap<&'a str, PackMeters<'a>>,
    summary: Summary,
    /// The trials under way: the index of the first one's outline, and their meter.
    cell: (usize, TrialsMeter),
    /// The runs that name a task in `trial_of`: by the task's key, the indexes of their outlines and their meter.
    tasks: BTreeMap<RunKey, (Vec<usize>, TrialsMeter)>,
}

struct PackMeters<'a> {
    pack: &'a Pack,
    coverage: CoverageMeter<'a>,
    ledger: Ledger,
    rules: RuleMeter,
    unmet: UnmetMeter,
}

impl<'a> PackMeters<'a> {
    fn new(pack: &'a Pack) -> Self {
        let (rules, unmet) = Default::default();
        Self { pack, coverage: CoverageMeter::new(pack), ledger: Ledger::new(pack), rules, unmet }
    }
}

/// How much of their suites the runs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// A filter, a shard or a single test. What only all runs can tell is not judged.
    Part,
}

impl<'a> Summarizer<'a> {
    pub fn new(packs: &'a [Pack]) -> Self {
        let packs = packs.iter().map(|pack| (pack.name.as_str(), PackMeters::new(pack)));
        Self { packs: packs.collect(), summary: Summary::default(), cell: Default::default(), tasks: BTreeMap::new() }
    }

    pub fn add_check(&mut self, check: Check) {
        if let Some(PackMeters { ledger, .. }) = self.packs.get_mut(check.pack.as_str()) {
            ledger.add_check(&check);
        }
        self.summary.results.checks.push(check);
    }

    /// The trials of a scenario must come together.
    pub fn add_run(&mut self, run: &Run) {
        if self.summary.runs.last().is_some_and(|last| last.key.cell() != run.cell()) {
            self.close_cell();
        }
        match &run.trial_of {
            Some(task) => {
                let (indexes, meter) =
                    self.tasks.entry(RunKey { scenario: task.clone(), trial: 1, ..run.key() }).or_default();
                indexes.push(self.summary.runs.len());
                meter.add(run);
            }
            None => self.cell.1.add(run),
        }
        if let Some(PackMeters { coverage, ledger, rules, unmet, .. }) = self.packs.get_mut(run.pack.as_str()) {
            coverage.add(run);
            ledger.add_run(run);
            rules.add(run);
            unmet.add(run);
        }
        self.summary.results.store_files.extend(run.initial_store_files.contents());
        self.summary.runs.push(run.outline());
    }

    fn close_cell(&mut self) {
        let (first, meter) = std::mem::replace(&mut self.cell, (self.summary.runs.len(), TrialsMeter::default()));
        let cell = &self.summary.runs[first..];
        if cell.len() > 1 && cell[0].trial_of.is_none() {
            self.summary.results.trials.extend(meter.finish(cell.iter()));
        }
    }

    pub fn finish(mut self, texts: BTreeMap<String, Arc<str>>, extent: Extent) -> Summary {
        self.close_cell();
        let results = &mut self.summary.results;
        for (indexes, meter) in self.tasks.into_values() {
            results.trials.extend(meter.finish(indexes.into_iter().map(|index| &self.summary.runs[index])));
        }
        results.texts = texts;
        results.checks.sort_by(|a, b| (&a.pack, &a.name).cmp(&(&b.pack, &b.name)));
        self.summary.runs.sort_by(|a, b| a.key.cmp(&b.key));
        for PackMeters { pack, coverage, ledger, rules, unmet } in self.packs.into_values() {
            let mut pack = Pack { coverage: coverage.finish(), ..pack.clone() };
            // A red run may be the very reason why a name or an input was never met.
            match extent == Extent::Whole && !is_red(&self.summary, &pack.name) {
                true => ledger.settle(&mut pack),
                false => ledger.leave_open(&mut pack),
            }
            self.summary.results.packs.push(pack);
            self.summary.results.rules.extend(rules.finish().chain(unmet.finish()));
        }
        if extent == Extent::Whole {
            settle_flags(&mut self.summary);
        }
        self.summary
    }
}

fn is_red(summary: &Summary, pack: &str) -> bool {
    summary.runs.iter().any(|run| run.verdict.is_red() && run.key.pack == pack && !summary.tolerates(run))
        || summary.results.checks.iter().any(|check| check.verdict.is_red() && check.pack == pack)
}

/// One `--allow` serves all the suites that take it, so it is unused only if it is idle in each.
fn settle_flags(summary: &mut Summary) {
    let is_any_red = summary.results.packs.iter().any(|pack| is_red(summary, &pack.name));
    let packs = &mut summary.results.packs;
    let idle =
        packs.iter().filter(|pack| pack.allows_by_flag).map(|pack| BTreeSet::from_iter(pack.idle_allowances.clone()));
    let unused = idle.reduce(|so_far, own| &so_far & &own).filter(|_| !is_any_red).unwrap_or_default();
    if let Some(first) = packs.iter_mut().find(|pack| pack.allows_by_flag) {
        first.errors.extend(unused.iter().map(ledger::unused));
    }
    packs.iter_mut().for_each(|pack| (pack.idle_allowances, pack.sought) = Default::default());
}

/// Joins some runs that are all in memory, in any order.
pub fn assemble(packs: &[Pack], mut runs: Vec<Run>, checks: Vec<Check>, texts: BTreeMap<String, Arc<str>>) -> Results {
    runs.sort_by_cached_key(Run::key);
    let mut summarizer = Summarizer::new(packs);
    checks.into_iter().for_each(|check| summarizer.add_check(check));
    runs.iter().for_each(|run| summarizer.add_run(run));
    Results { runs, ..summarizer.finish(texts, Extent::Part).results }
}

/// What a set of results comes to. The numbers are the exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Passed = 0,
    Failed = 1,
    NothingRan = 2,
    Unfinished = 3,
}

pub fn conclude(summary: &Summary) -> Conclusion {
    let counted = summary.runs.iter().filter(|run| !summary.tolerates(run)).map(|run| run.verdict);
    let of_packs = summary.results.pack_errors().map(|_| Verdict::Error);
    match counted.chain(summary.results.checks.iter().map(|check| check.verdict)).chain(of_packs).max() {
        Some(Verdict::Failed) => Conclusion::Failed,
        Some(Verdict::Error) => Conclusion::Unfinished,
        Some(Verdict::Passed) => Conclusion::Passed,
        Some(Verdict::Skipped) | None if summary.results.shard.is_some() => Conclusion::Passed,
        Some(Verdict::Skipped) | None => Conclusion::NothingRan,
    }
}

/// Every warning, once, with its pack's name.
pub fn warnings(summary: &Summary) -> BTreeSet<(&str, &Diagnostic)> {
    let of_packs = summary.results.packs.iter().map(|pack| (&pack.name, &pack.warnings));
    let lists = of_packs.chain(summary.runs.iter().map(|run| (&run.key.pack, &run.warnings)));
    lists.flat_map(|(pack, warnings)| warnings.iter().map(|warning| (pack.as_str(), warning))).collect()
}

/// Something that could not be done here.
pub struct Skip<'a> {
    pub run: &'a Outline,
    pub reason: String,
    /// It is the run that was skipped, and not a judge check in it.
    pub is_whole_run: bool,
}

/// An unmet `when` is no such skip: it is what the scenario asked for. Nor is a judge check of a scripted run, if
/// another run of the scenario made it.
pub fn skips(summary: &Summary) -> Vec<Skip<'_>> {
    let mut skips = Vec::new();
    for scenario in summary.runs.chunk_by(|a, b| (&a.key.pack, &a.key.scenario) == (&b.key.pack, &b.key.scenario)) {
        let judged: BTreeSet<_> = scenario.iter().flat_map(|run| &run.judged).collect();
        for run in scenario {
            let unjudged = run.skipped_checks.iter().filter(|check| check.needed_judge && !judged.contains(&check.at));
            let reasons: BTreeSet<_> =
                unjudged.map(|check| format!("{} was skipped: {}", check.name, check.reason)).collect();
            if reasons.is_empty() {
                skips.extend(run.skip_reason.clone().map(|reason| Skip { run, reason, is_whole_run: true }));
            }
            skips.extend(reasons.into_iter().map(|reason| Skip { run, reason, is_whole_run: false }));
        }
    }
    skips
}
