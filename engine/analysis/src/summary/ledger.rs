//! The lints that only all the runs of a pack together can settle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Allowance, Check, Code, Diagnostic, Doubt, Location, Pack, Reach, Run, Severity, Verdict};

use super::rules::is_log;
use super::sought::SoughtMeter;

/// The runs that a doubt must be common to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Scenario(Option<Location>),
    Provider(String),
    Played,
    Pack,
}

impl Group {
    fn of(run: &Run, reach: Reach) -> Option<Self> {
        match reach {
            Reach::Scenario => Some(Self::Scenario(run.at.clone())),
            Reach::Provider => Some(Self::Provider(run.provider.clone())),
            Reach::Played => (!is_log(run)).then_some(Self::Played),
            Reach::Pack => Some(Self::Pack),
        }
    }
}

pub struct Ledger {
    sought: SoughtMeter,
    runs: BTreeMap<Group, usize>,
    doubts: BTreeMap<(Group, Doubt), usize>,
    allowed: BTreeSet<Allowance>,
    /// For the file of each scenario: whether all of its runs were played to their end.
    files: BTreeMap<Arc<str>, bool>,
}

impl Ledger {
    pub fn new(pack: &Pack) -> Self {
        let (runs, doubts, files) = Default::default();
        Self {
            sought: SoughtMeter::new(&pack.sought),
            runs,
            doubts,
            allowed: pack.allowed.iter().cloned().collect(),
            files,
        }
    }

    pub fn add_check(&mut self, check: &Check) {
        self.sought.add_returned(&check.result);
        self.allowed.extend(check.allowed.iter().cloned());
    }

    pub fn add_run(&mut self, run: &Run) {
        self.sought.add_run(run);
        self.allowed.extend(run.allowed.iter().cloned());
        for reach in [Reach::Scenario, Reach::Provider, Reach::Played, Reach::Pack] {
            Group::of(run, reach).into_iter().for_each(|group| *self.runs.entry(group).or_default() += 1);
        }
        for doubt in &run.doubts {
            let group = Group::of(run, doubt.reach);
            group.into_iter().for_each(|group| *self.doubts.entry((group, doubt.clone())).or_default() += 1);
        }
        let is_whole = !run.events.is_empty() && run.verdict <= Verdict::Passed;
        run.at.iter().for_each(|at| *self.files.entry(at.file.clone()).or_insert(true) &= is_whole);
    }

    /// For a part of the suite, or one that is red anyway. What waits for the whole stays in the pack.
    pub fn leave_open(self, pack: &mut Pack) {
        pack.idle_allowances.retain(|allowance| !self.allowed.contains(allowance));
        pack.allowed = self.allowed.into_iter().collect();
    }

    /// Adds the errors to the pack. It leaves there the idle allowances of the command line, which may serve another.
    pub fn settle(mut self, pack: &mut Pack) {
        let mut lints: Vec<(Diagnostic, Option<Allowance>)> = Vec::new();
        let common = self.doubts.iter().filter(|((group, _), count)| self.runs.get(group) == Some(count));
        lints.extend(common.map(|((_, doubt), _)| (doubt.diagnostic.clone(), doubt.allowed_by.clone())));

        let mut flagged: BTreeSet<&[String]> = BTreeSet::new();
        for name in &pack.sought {
            // Of the keys of one path, the first that is missing is the slip.
            let is_below_one = (1..name.path.len()).any(|length| flagged.contains(&name.path[..length]));
            let Some(unseen) = self.sought.judge(pack, name).filter(|_| !is_below_one) else { continue };
            // A run that did not take place may have had it.
            let is_sure = self.files.values().all(|is_whole| *is_whole);
            let has_run = self.files.get(&name.at.file).is_none_or(|is_whole| *is_whole);
            if is_sure || unseen.is_near && (has_run || name.code() != Code::MisnamedTool) {
                flagged.insert(&name.path);
                lints.push((unseen.diagnostic, name.allowed_by.clone()));
            } else {
                self.allowed.extend(name.allowed_by.clone());
            }
        }
        for (lint, allowed_by) in lints {
            match allowed_by {
                Some(allowance) => _ = self.allowed.insert(allowance),
                None => pack.errors.push(lint.denied(pack.allows_by_flag)),
            }
        }

        let idle =
            std::mem::take(&mut pack.idle_allowances).into_iter().filter(|allowance| !self.allowed.contains(allowance));
        for allowance in idle.filter(|allowance| self.all_ran_under(allowance)) {
            match allowance.at {
                Some(_) => pack.errors.push(unused(&allowance)),
                None => pack.idle_allowances.push(allowance),
            }
        }
        pack.errors.sort();
        pack.errors.dedup();
        (pack.sought, pack.allowed) = (Vec::new(), self.allowed.into_iter().collect());
    }

    fn all_ran_under(&self, allowance: &Allowance) -> bool {
        let of_its_scenario = allowance.at.as_ref().and_then(|at| self.files.get(&at.file));
        of_its_scenario.copied().unwrap_or_else(|| self.files.values().all(|is_whole| *is_whole))
    }
}

pub fn unused(allowance: &Allowance) -> Diagnostic {
    let code = allowance.code.as_str();
    let written = if allowance.at.is_some() { format!("`allow` of `{code}`") } else { format!("`--allow {code}`") };
    Diagnostic::new(
        Severity::Error,
        Code::UnusedAllow,
        allowance.at.clone(),
        format!("this {written} silences nothing"),
    )
    .with_hint("remove it".to_owned())
}
