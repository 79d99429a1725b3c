//! The little of each run that text reports need, so that the runs themselves need not be kept.

use crate::Cell;
use std::borrow::Cow;

use crate::{Detail, Diagnostic, Event, EventKind, Location, Results, Run, RunKey, Tally, Usage, Verdict};

/// Results with an outline in place of each run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// In the order of their keys.
    pub runs: Vec<Outline>,
    /// All the rest. Its own list of runs is empty.
    pub results: Results,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub key: RunKey,
    pub verdict: Verdict,
    pub skip_reason: Option<String>,
    pub variant: Option<String>,
    pub trial_of: Option<String>,
    /// The first state and each one entered after it.
    pub path: Vec<String>,
    pub assertions: Tally,
    pub faults: Vec<Fault>,
    pub skipped_checks: Vec<SkippedCheck>,
    /// Where the checks stand that a judge answered.
    pub judged: Vec<Option<Location>>,
    /// It has a pass rate, or an assertion that failed has one.
    pub has_pass_rate: bool,
    pub is_smoke_test: bool,
    pub usage: Usage,
    pub warnings: Vec<Diagnostic>,
}

impl Outline {
    /// What it shares with the other trials of its task.
    pub fn task(&self) -> Cell<'_> {
        let (pack, scenario, provider, source) = self.key.cell();
        (pack, self.trial_of.as_deref().unwrap_or(scenario), provider, source)
    }
}

/// One thing that went wrong in a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub verdict: Verdict,
    pub turn: Option<u32>,
    /// In one line.
    pub headline: String,
    pub detail: Detail,
    /// The first state, and the event and destination of each transition until then.
    pub path: Option<(String, Vec<PathStep>)>,
    /// The index of its event.
    pub event: usize,
    /// The invariant's name, or the assertion's type. `None` for a problem.
    pub check: Option<String>,
    /// The index of the event of each step that broke the invariant.
    pub breaches: Vec<usize>,
}

pub type PathStep = (Option<String>, String);

#[derive(Clone, Debug, PartialEq)]
pub struct SkippedCheck {
    pub name: String,
    pub reason: String,
    pub needed_judge: bool,
    pub at: Option<Location>,
}

impl Run {
    pub fn outline(&self) -> Outline {
        let skipped =
            self.assertions().filter(|result| result.verdict == Verdict::Skipped).map(|result| SkippedCheck {
                name: result.title(),
                reason: result.detail.message.clone().unwrap_or_default(),
                needed_judge: result.needed_judge,
                at: result.detail.at.clone(),
            });
        let judged = self.assertions().filter(|result| result.judgement.is_some());
        let red = self.assertions().filter(|result| result.verdict.is_red());
        let mut pass_rates = red.filter_map(|result| result.pass_threshold).chain(self.min_pass_rate);
        Outline {
            key: self.key(),
            verdict: self.verdict,
            skip_reason: self.skip_reason.clone(),
            variant: self.variant.clone(),
            trial_of: self.trial_of.clone(),
            path: self.path().into_iter().map(str::to_owned).collect(),
            assertions: self.assertions().map(|result| result.verdict).collect(),
            faults: if self.verdict.is_red() { self.faults() } else { Vec::new() },
            skipped_checks: skipped.collect(),
            judged: judged.map(|result| result.detail.at.clone()).collect(),
            has_pass_rate: pass_rates.any(|share| share < 1.0),
            is_smoke_test: self.is_smoke_test,
            usage: self.usage,
            warnings: self.warnings.clone(),
        }
    }

    pub fn faults(&self) -> Vec<Fault> {
        let (mut faults, mut steps) = (Vec::new(), Vec::new());
        for (index, event) in self.events.iter().enumerate() {
            if let EventKind::Transition { to, event, .. } = &event.kind {
                steps.push((event.clone(), to.clone()));
            }
            if let Some((verdict, headline, detail)) = what_went_wrong(event) {
                let path = self.start.clone().map(|start| (start, steps.clone()));
                let (rule, name) = match &event.kind {
                    EventKind::Assertion(result) => (result.invariant.as_ref(), Some(&result.name)),
                    _ => (None, None),
                };
                let breaches = self.breaches.iter().filter(|breach| Some(&breach.rule) == rule);
                faults.push(Fault {
                    verdict,
                    turn: event.turn,
                    headline,
                    detail: detail.clone(),
                    path,
                    event: index,
                    check: rule.or(name).cloned(),
                    breaches: breaches.map(|breach| breach.event).collect(),
                });
            }
        }
        faults
    }
}

fn what_went_wrong(event: &Event) -> Option<(Verdict, String, &Detail)> {
    match &event.kind {
        EventKind::Assertion(result) if result.verdict.is_red() => {
            let word = if result.invariant.is_some() { "in" } else { "after" };
            let when = event.turn.map_or("at the end".to_owned(), |turn| format!("{word} turn {turn}"));
            let what = match result.verdict {
                Verdict::Failed => "did not hold",
                _ if result.detail.code.is_lint() => "proves nothing",
                _ => "could not be checked",
            };
            let name = if result.name == "not" { "`not`".to_owned() } else { result.title() };
            let message = result.detail.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
            Some((result.verdict, format!("{name} {what} {when}{message}"), &result.detail))
        }
        EventKind::Problem { verdict, detail } => {
            let when = event.turn.map(|turn| format!("in turn {turn}, ")).unwrap_or_default();
            Some((*verdict, when + detail.message.as_deref().unwrap_or_default(), detail))
        }
        _ => None,
    }
}

impl Summary {
    /// Runs and service checks together.
    pub fn tally(&self) -> Tally {
        self.results.tally_with(self.runs.iter().map(|run| (run.verdict, run.is_smoke_test)))
    }

    /// Whether a failed run is one of several trials that together met their pass rate. A shard has only some of the
    /// trials, so it leaves a run with a pass rate for the merge to decide.
    pub fn tolerates(&self, run: &Outline) -> bool {
        if run.verdict != Verdict::Failed {
            return false;
        }
        match self.results.shard {
            Some(_) => run.has_pass_rate,
            // A task may have the name of a scenario that is not one of its trials.
            None if run.trial_of.is_none() && !self.has_other_trials(run) => false,
            None => {
                let mut own = self.results.trials.iter().filter(|trials| trials.cell() == run.task()).peekable();
                own.peek().is_some() && own.all(|trials| trials.met)
            }
        }
    }

    fn has_other_trials(&self, run: &Outline) -> bool {
        let first = self.runs.partition_point(|other| other.key.cell() < run.key.cell());
        self.runs.get(first + 1).is_some_and(|second| second.key.cell() == run.key.cell())
    }

    pub fn index_of(&self, key: &RunKey) -> Option<usize> {
        self.runs.binary_search_by(|run| run.key.cmp(key)).ok()
    }
}

impl Results {
    pub fn summary(&self) -> Summary {
        let mut runs: Vec<Outline> = self.runs.iter().map(Run::outline).collect();
        runs.sort_by(|a, b| a.key.cmp(&b.key));
        Summary { runs, results: self.without_runs() }
    }
}

/// Results whose runs can be had one at a time, whether they are in memory or on disk.
pub trait StoredRuns {
    fn summary(&self) -> &Summary;

    /// The run of the summary's outline with this index. The error is a message for the user.
    fn run(&self, index: usize) -> Result<Cow<'_, Run>, String>;
}

/// [`StoredRuns`] for results that are in memory.
pub struct InMemory<'a> {
    summary: Summary,
    runs: Vec<&'a Run>,
}

impl<'a> InMemory<'a> {
    pub fn new(results: &'a Results) -> Self {
        let mut runs: Vec<&Run> = results.runs.iter().collect();
        runs.sort_by_key(|run| (run.cell(), run.trial));
        Self { summary: results.summary(), runs }
    }
}

impl StoredRuns for InMemory<'_> {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn run(&self, index: usize) -> Result<Cow<'_, Run>, String> {
        Ok(Cow::Borrowed(self.runs[index]))
    }
}
